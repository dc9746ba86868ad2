//! Takes the questions that a server asks in a session to the user whose call they belong to.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use rmcp::{
    ErrorData, RoleClient, Service,
    model::{
        ClientCapabilities, ClientConfig, ClientResult, CustomResult, ErrorCode, Implementation,
        ProtocolVersion, RequestId, ServerNotification, ServerRequest,
    },
    service::{InboundStreamOrigin, NotificationContext, RequestContext},
};
use serde_json::json;
use tokio::time::Instant;
use toolyard_tools::{Asker, JsonObject};

use super::notifications::Following;

/// A server may go on with a call for a while after it was told to stop.
const AFTERLIFE: Duration = Duration::from_secs(30);

/// Offers elicitation, but neither roots nor sampling: a session serves all callers, and a server
/// would take one caller's roots for everyone's.
pub(super) struct Client;

/// The requests that the server has not answered.
#[derive(Default)]
pub(super) struct OpenCalls(HashMap<RequestId, OpenCall>);

struct OpenCall {
    following: Weak<Following>,
    caller: String,
    sent: Instant,
    abandoned: Option<Instant>,
}

/// In a question's extensions. `None` if it is not certain whose question it is.
#[derive(Clone)]
pub(super) struct Addressee(Option<Asker>);

impl OpenCalls {
    pub(super) fn add(&mut self, id: RequestId, following: &Arc<Following>) {
        self.forget_abandoned();
        let (caller, following) = (following.caller.clone(), Arc::downgrade(following));
        self.0.insert(id, OpenCall { following, caller, sent: Instant::now(), abandoned: None });
    }

    pub(super) fn remove(&mut self, id: &RequestId) {
        self.0.remove(id);
    }

    /// Only Streamable HTTP ties a question to its call. Elsewhere it goes to the one caller whose
    /// calls are at work, and to nobody if there are several.
    pub(super) fn addressee(&mut self, origin: Option<&InboundStreamOrigin>) -> Addressee {
        let asker = |call: &OpenCall| Some(call.following.upgrade()?.asker.clone());
        if let Some(InboundStreamOrigin::OutboundRequest(id)) = origin {
            return Addressee(Some(self.0.get(id).and_then(asker).unwrap_or_default()));
        }
        self.forget_abandoned();
        let waits = |call: &OpenCall| {
            asker(call).and_then(|it| it.open_rounds()).is_some_and(|open| *open.borrow() > 0)
        };
        let all_wait = self.0.values().all(waits);
        let mut calls: Vec<_> = self.0.values().filter(|call| all_wait || !waits(call)).collect();
        if calls.iter().any(|call| call.caller != calls[0].caller) {
            return Addressee(None);
        }
        calls.sort_by_key(|call| call.sent);
        let can_elicit =
            |it: &Asker| it.capabilities().is_some_and(|it| it["elicitation"].is_object());
        Addressee(Some(calls.into_iter().filter_map(asker).find(can_elicit).unwrap_or_default()))
    }

    fn forget_abandoned(&mut self) {
        self.0.retain(|_, call| {
            call.following.strong_count() > 0
                || call.abandoned.get_or_insert_with(Instant::now).elapsed() < AFTERLIFE
        });
    }
}

impl Service<RoleClient> for Client {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        let failed = |message: String| ErrorData::internal_error(message, None);
        match request.method() {
            "ping" => return Ok(ClientResult::empty(())),
            "elicitation/create" => {}
            other => {
                return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, other.to_owned(), None));
            }
        }
        let Some(Addressee(Some(asker))) = context.extensions.get() else {
            let message = "Several people are using this server at once, and it does not say whom \
                           its question is for. Try again.";
            return Err(failed(message.to_owned()));
        };
        let mut question = json!(request);
        question["params"].as_object_mut().map(|params| params.shift_remove("_meta"));
        let questions = JsonObject::from_iter([("question".to_owned(), question)]);
        let answers = context.ct.run_until_cancelled(asker.ask(questions)).await;
        let answers = answers.transpose().map_err(|error| failed(error.message))?;
        let answer = answers.and_then(|mut answers| answers.shift_remove("question"));
        let answer = answer.ok_or_else(|| failed("The user gave no answer.".to_owned()))?;
        Ok(ClientResult::CustomResult(CustomResult(answer)))
    }

    /// The transport has already acted on it.
    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        let elicitation = capabilities.elicitation.insert(Default::default());
        (elicitation.form, elicitation.url) = (Some(Default::default()), Some(Default::default()));
        ClientConfig::new(capabilities, Implementation::new("toolyard", crate::VERSION))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}

#[cfg(test)]
mod tests {
    use toolyard_tools::{CallContext, Caller};

    use super::*;

    fn call_of(name: &str) -> Arc<Following> {
        let mut context = CallContext::new(Duration::ZERO);
        context.caller = Some(Arc::new(Caller::new(name, name, Vec::new())));
        context.asker = Asker::new(json!({"elicitation": {}, "name": name})).0;
        Following::of(&context)
    }

    #[tokio::test(start_paused = true)]
    async fn a_question_goes_to_nobody_unless_it_is_certain_whose_it_is() {
        let (mut calls, ann, bob) = (OpenCalls::default(), call_of("ann"), call_of("bob"));
        let mut asked = |origin| {
            let asker = calls.addressee(origin).0?;
            Some(asker.capabilities()?["name"].clone())
        };
        assert_eq!(asked(None), None);
        calls.add(RequestId::Number(1), &ann);
        calls.add(RequestId::Number(2), &bob);
        let name = |to: Addressee| to.0.and_then(|it| Some(it.capabilities()?["name"].clone()));
        assert_eq!(name(calls.addressee(None)), None);
        let stream = InboundStreamOrigin::OutboundRequest(RequestId::Number(1));
        assert_eq!(name(calls.addressee(Some(&stream))), Some(json!("ann")));

        drop(ann);
        assert_eq!(name(calls.addressee(None)), None);
        tokio::time::advance(AFTERLIFE).await;
        assert_eq!(name(calls.addressee(None)), Some(json!("bob")));
    }
}
