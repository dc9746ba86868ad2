use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::extract::FromRequestParts;
use http::{Extensions, request::Parts};
use toolyard_tools::{CallContext, Caller, Scope, ToolError};

/// Who sent a request, by HTTP or gRPC. With `TOOLYARD_AUTH=none` it has no caller and every right.
#[derive(Clone, Debug)]
pub struct Identity(pub(crate) Option<Arc<Caller>>);

impl Identity {
    /// A request that has passed no gate has no rights.
    pub fn of(request: &Extensions) -> Self {
        request.get().cloned().unwrap_or_else(Self::nobody)
    }

    pub(crate) fn nobody() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn caller(&self) -> Option<&Caller> {
        self.0.as_deref()
    }

    /// What the caller's conversations, sessions and approvals are filed under.
    pub fn owner(&self) -> &str {
        self.caller().map_or("", |caller| &caller.id)
    }

    /// Empty, unless this is a person's key that is limited to agents or tools. Such a key reaches
    /// only what it began, as the rest of its person's shows results of other tools.
    #[doc(hidden)]
    pub fn confined_to(&self) -> &str {
        let confined = self.caller().filter(|it| it.person().is_some() && it.is_limited());
        confined.map_or("", Caller::credential)
    }

    pub fn has(&self, scope: Scope) -> bool {
        self.caller().is_none_or(|caller| caller.has(scope))
    }

    pub fn require(&self, scope: Scope) -> Result<(), ToolError> {
        self.caller().map_or(Ok(()), |caller| caller.require(scope))
    }

    /// A direct call with this caller's rights.
    pub fn context(&self, timeout: Duration) -> CallContext {
        let mut context = CallContext::new(timeout);
        context.caller = self.0.clone();
        context
    }
}

impl From<&CallContext> for Identity {
    fn from(context: &CallContext) -> Self {
        Self(context.caller.clone())
    }
}

impl<S: Sync> FromRequestParts<S> for Identity {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::of(&parts.extensions))
    }
}
