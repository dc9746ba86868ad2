//! The tool behind a name, once its caller has been admitted.

use std::{borrow::Cow, sync::Arc, time::Duration};

use sha2::{Digest, Sha256};
use tokio::time::Instant;
use toolyard_tools::{
    ArgumentNames, CallContext, Caller, Effect, Errand, JsonObject, RUN_SCRIPT, ToolError,
    ToolOutput, admission::Admission,
};

use super::{Snapshot, patience::Patience, snapshot::Owner};
use crate::{
    scripts::{self, Script, ScriptTools},
    source::source_of,
};

/// It keeps no other source's tools alive.
pub(crate) struct Target {
    pub(crate) name: String,
    pub(crate) writes: bool,
    pub(crate) admission: Admission,
    /// With the groups and rights that it had when it was admitted.
    caller: Option<Arc<Caller>>,
    owner: Owner,
    argument_names: ArgumentNames,
    /// Set if it is no tool, but a server's prompt or resources.
    errand: Option<Errand>,
    time_limit: Duration,
    pub(crate) is_of_server: bool,
    pub(super) must_list_first: bool,
}

impl Target {
    pub(super) fn new(
        snapshot: &Snapshot,
        position: usize,
        admission: Admission,
        context: &CallContext,
        usual_time: Duration,
    ) -> Self {
        let (spec, owner) = (&snapshot.specs[position], snapshot.owner(position));
        let source = source_of(&spec.name).and_then(|name| snapshot.contents.sources.get(name));
        Self {
            name: spec.name.clone(),
            writes: !spec.annotations.read_only,
            admission,
            caller: context.caller.clone(),
            owner: owner.clone(),
            argument_names: snapshot.argument_names(position),
            errand: None,
            time_limit: source.and_then(|source| source.timeout()).unwrap_or(usual_time),
            is_of_server: source.is_some_and(|source| !source.is_api()),
            must_list_first: source.is_some_and(|it| it.is_pinned())
                || owner.tools.may_be_outdated(),
        }
    }

    /// `None` if `name` does not start with a server's.
    pub(super) fn of_errand(
        snapshot: &Snapshot,
        errand: Errand,
        name: &str,
        admission: Admission,
        context: &CallContext,
        usual_time: Duration,
    ) -> Option<Self> {
        let (server, source) = snapshot.contents.sources.get_key_value(source_of(name)?)?;
        let tools = source.tools.clone().ok().filter(|tools| tools.relay().is_some())?;
        Some(Self {
            errand: Some(errand),
            time_limit: source.timeout().unwrap_or(usual_time),
            is_of_server: true,
            ..Self::unlisted(
                name,
                Owner { name: server.as_str().into(), tools, readers: None },
                admission,
                context,
            )
        })
    }

    /// It counts as no write, as each of its writes is admitted by itself.
    pub(super) fn of_run_script(admission: Admission, context: &CallContext) -> Self {
        let owner = Owner {
            name: scripts::SOURCE.into(),
            tools: Arc::new(ScriptTools::default()),
            readers: None,
        };
        Self::unlisted(RUN_SCRIPT, owner, admission, context)
    }

    fn unlisted(name: &str, owner: Owner, admission: Admission, context: &CallContext) -> Self {
        Self {
            name: name.to_owned(),
            writes: false,
            admission,
            caller: context.caller.clone(),
            owner,
            argument_names: ArgumentNames::default(),
            errand: None,
            time_limit: context.time_left(),
            is_of_server: false,
            must_list_first: false,
        }
    }

    pub(crate) fn script(&self) -> Option<Script> {
        self.owner.tools.script(&self.name)
    }

    /// The arguments under the tool's own names for them.
    pub(crate) fn own_arguments(&self, mut arguments: JsonObject) -> Result<JsonObject, ToolError> {
        self.argument_names.restore(&mut arguments).map(|()| arguments)
    }

    /// The name of its API, server or service.
    pub(crate) fn source(&self) -> &str {
        &self.owner.name
    }

    /// A turn, an upload or an approval may have begun before its caller left a group.
    pub(crate) fn for_admitted<'a>(&self, context: &'a CallContext) -> Cow<'a, CallContext> {
        let mut context = Cow::Borrowed(context);
        if context.caller != self.caller {
            context.to_mut().caller.clone_from(&self.caller);
        }
        context
    }

    /// Changes when the name comes to stand for another operation, or for one at another address.
    pub(crate) fn binding(&self) -> String {
        let (tools, name) = (&self.owner.tools, &self.name);
        let identity = match self.errand {
            Some(errand) => errand.method().to_owned(),
            None => tools.identity(name).unwrap_or_default(),
        };
        hex::encode(Sha256::digest(format!("{}\n{identity}", tools.address(name))))
    }

    /// Fails as a call with these arguments would, before anything is sent.
    pub(crate) async fn check(
        &self,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        let arguments = self.own_arguments(arguments)?;
        self.owner.tools.check(&self.name, &arguments, &context.within(self.time_limit)).await
    }

    pub(super) async fn list_own(&self, context: &CallContext) -> Result<(), ToolError> {
        self.owner.tools.list_own(&context.within(self.time_limit)).await
    }

    pub(crate) async fn call(
        &self,
        arguments: JsonObject,
        mut context: CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let arguments = self.own_arguments(arguments)?;
        context.caller.clone_from(&self.caller);
        let outcome = if self.is_of_server {
            Box::pin(self.call_server(arguments, Patience::new(self.time_limit, context))).await
        } else {
            context.deadline = context.deadline.min(Instant::now() + self.time_limit);
            context.bound(self.owner.tools.call(&self.name, arguments, &context)).await
        };
        outcome.map_err(|error| if self.writes { error } else { error.with_effect(Effect::None) })
    }

    async fn call_server(
        &self,
        arguments: JsonObject,
        patience: Patience,
    ) -> Result<ToolOutput, ToolError> {
        let (tools, context) = (&self.owner.tools, &patience.context);
        let Some((errand, relay)) = self.errand.zip(tools.relay()) else {
            return patience.bound(tools.call(&self.name, arguments, context)).await;
        };
        let result = patience.bound(relay.fetch(errand, arguments, context)).await?;
        Ok(ToolOutput { content: Vec::new(), structured: Some(result) })
    }
}
