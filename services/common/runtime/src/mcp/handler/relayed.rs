//! Serves resources, prompts and completions: a toolset's own, or those that it relays.

use futures::FutureExt;
use rmcp::{
    ErrorData,
    model::{ErrorCode, InputResponses, PaginatedRequestParams},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use toolyard_tools::{CallContext, Errand, ErrorKind, Relay, Shelf, Toolset};
use tracing::Instrument;

use super::{Request, ToolsetHandler};
use crate::mcp::{
    OwnResources,
    connect_link::Asking,
    protocol_error,
    questions::{Dialogue, Reply, Step},
    span, typed,
};

impl ToolsetHandler {
    pub(super) fn has_resources(&self) -> bool {
        self.tools.resources().is_some() || self.tools.relay().is_some()
    }

    /// An entry that strict clients would refuse is left out, so that it costs them no other.
    pub(super) async fn browse<T: DeserializeOwned>(
        &self,
        shelf: Shelf,
        params: Option<PaginatedRequestParams>,
        request: &Request,
    ) -> Result<(Vec<T>, Option<String>), ErrorData> {
        let own = self.tools.resources().map(OwnResources);
        let relay = relay_of(&*self.tools, &own, shelf != Shelf::Prompts, shelf.method())?;
        let (context, cursor) = (self.context(request), params.and_then(|params| params.cursor));
        let page = context.bound(relay.browse(shelf, cursor, &context));
        let page = page.instrument(span::of(request, shelf.method(), None)).await;
        let page = page.map_err(protocol_error)?;
        let items = page.items.iter().flatten().filter_map(|item| typed(item).ok());
        Ok((items.collect(), page.next_cursor))
    }

    pub(super) async fn fetch<T: Serialize + DeserializeOwned + Send + 'static>(
        &self,
        errand: Errand,
        params: Value,
        (state, answers): (Option<String>, Option<InputResponses>),
        request: &Request,
    ) -> Reply<T> {
        let subject = json!([errand, params["uri"], params["name"]]).to_string();
        let (tools, asking) = (self.tools.clone(), Asking::of(request, answers.is_some()));
        let work = |context: CallContext| async move {
            let own = tools.resources().map(OwnResources);
            let relay = relay_of(&*tools, &own, errand == Errand::ReadResource, errand.method())?;
            let given = params.as_object().cloned().unwrap_or_default();
            let fetched = context.bound(relay.fetch(errand, given, &context)).await;
            let error = match fetched.and_then(|result| typed(&result)) {
                Ok(result) => return Ok(Step::Complete(result)),
                Err(error) => error,
            };
            asking.and_then(|asking| asking.reply_to(&error)).unwrap_or_else(|| {
                Err(match (error.kind, params.get("uri")) {
                    (ErrorKind::NotFound, Some(uri)) => {
                        ErrorData::resource_not_found(error.message, Some(json!({"uri": uri})))
                    }
                    _ => protocol_error(error),
                })
            })
        };
        let (mail, span) = (self.host.mail.as_ref(), span::of(request, errand.method(), None));
        let dialogue = Dialogue { request, mail, subject: &subject, state, answers };
        let context = self.lasting_context(request);
        dialogue.run(context, |context| work(context).instrument(span).boxed()).await
    }
}

fn relay_of<'a>(
    tools: &'a dyn Toolset,
    own: &'a Option<OwnResources<'a>>,
    is_of_resources: bool,
    method: &'static str,
) -> Result<&'a dyn Relay, ErrorData> {
    let own = own.as_ref().filter(|_| is_of_resources).map(|own| own as &dyn Relay);
    tools.relay().or(own).ok_or_else(|| ErrorData::new(ErrorCode::METHOD_NOT_FOUND, method, None))
}
