//! The tool behind a name, once its caller has been admitted.

use std::{borrow::Cow, sync::Arc};

use sha2::{Digest, Sha256};
use toolyard_tools::{
    ArgumentNames, CallContext, Caller, Effect, JsonObject, ToolError, ToolOutput,
    admission::Admission,
};

use super::{Snapshot, snapshot::Owner};

/// It keeps no other source's tools alive.
pub(crate) struct Target {
    pub(crate) name: String,
    pub(crate) writes: bool,
    pub(crate) admission: Admission,
    /// With the groups and rights that it had when it was admitted.
    caller: Option<Arc<Caller>>,
    owner: Owner,
    argument_names: ArgumentNames,
}

impl Target {
    pub(super) fn new(
        snapshot: &Snapshot,
        position: usize,
        admission: Admission,
        caller: Option<Arc<Caller>>,
    ) -> Self {
        let spec = &snapshot.specs[position];
        Self {
            name: spec.name.clone(),
            writes: !spec.annotations.read_only,
            admission,
            caller,
            owner: snapshot.owner(position).clone(),
            argument_names: snapshot.argument_names(position),
        }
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
        let identity = tools.identity(name).unwrap_or_default();
        hex::encode(Sha256::digest(format!("{}\n{identity}", tools.address(name))))
    }

    /// Fails as a call with these arguments would, before anything is sent.
    pub(crate) async fn check(
        &self,
        mut arguments: JsonObject,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        self.argument_names.restore(&mut arguments)?;
        self.owner.tools.check(&self.name, &arguments, context).await
    }

    pub(crate) async fn call(
        &self,
        mut arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        self.argument_names.restore(&mut arguments)?;
        let outcome =
            self.owner.tools.call(&self.name, arguments, &self.for_admitted(context)).await;
        outcome.map_err(|error| if self.writes { error } else { error.with_effect(Effect::None) })
    }
}
