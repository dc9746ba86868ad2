//! Admits everything that the gateway does for a caller: it is judged, recorded, and then refused,
//! held or let through. This is also the one toolset behind every door.

pub(crate) mod shares;

use std::{borrow::Cow, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::future::BoxFuture;
use toolyard_tools::{
    CallContext, Changes, Effect, ErrorKind, JsonObject, Origin, Relay, ToolError, ToolList,
    ToolOutput, Toolset, admission::Admission,
};

use self::shares::{Share, Shares};
use crate::{
    access::callers::Callers,
    approvals::{Approval, Approvals, Form, Held},
    audit::{Audit, Entry},
    catalogue::{Catalogue, Target},
    results::{KEPT_RESULT, KeptResults, ResultLimits},
    sandbox::Sandbox,
};

pub(crate) struct Checkpoint {
    pub(crate) catalogue: Arc<Catalogue>,
    pub(crate) callers: Callers,
    pub(crate) approvals: Approvals,
    pub(crate) audit: Audit,
    pub(crate) shares: Shares,
    pub(crate) sandbox: Sandbox,
    pub(crate) kept: KeptResults,
    pub(crate) limits: ResultLimits,
    pub(crate) script_time: Duration,
}

/// What someone asks to have done.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    /// The tool that it is judged as, in any spelling.
    pub(crate) tool: &'a str,
    pub(crate) form: Form,
    /// Set if it was held, and a person has approved it.
    pub(crate) approval: Option<Grant<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Grant<'a> {
    /// The approval's.
    pub(crate) id: &'a str,
    /// `None` for a call that a script makes after its approval, and that was not held itself.
    pub(crate) held: Option<&'a Held>,
}

/// Leave to go ahead, once. A write is in the audit trail already, with an unknown outcome.
pub(crate) struct Pass {
    pub(crate) target: Target,
    pub(crate) entry: Entry,
    _share: Share,
}

impl<'a> Request<'a> {
    pub(crate) fn call(tool: &'a str) -> Self {
        Self { tool, form: Form::Call, approval: None }
    }

    pub(crate) fn approved(approval: &'a Approval) -> Self {
        let (id, held) = (&approval.id, &approval.held);
        Self { tool: &held.name, form: held.form(), approval: Some(Grant { id, held: Some(held) }) }
    }

    pub(crate) fn of_sync(tool: &'a str) -> Self {
        Self { form: Form::Sync, ..Self::call(tool) }
    }
}

impl Checkpoint {
    /// Unless the request passes, `entry` records why. `arguments` is awaited only to hold it.
    pub(crate) async fn admit(
        &self,
        request: Request<'_>,
        mut entry: Entry,
        arguments: impl Future<Output = Result<JsonObject, ToolError>> + Send,
        context: &CallContext,
    ) -> Result<Pass, ToolError> {
        if let Some(approval) = request.approval {
            entry = entry.of_approval(approval.id);
        }
        let deciding = async {
            let target = self.judge(request, context).await?;
            match request.approval.and_then(|grant| grant.held) {
                Some(held) => held.require_same(&target)?,
                None if target.admission == Admission::Hold && request.form != Form::Sync => {
                    let holding = self.hold(request.form, &target, arguments.await?, context);
                    return Err(Box::pin(holding).await);
                }
                None => {}
            }
            Ok((self.shares.take(target.source())?, target))
        };
        match deciding.await {
            Ok((_share, target)) => {
                let entry =
                    if target.writes { Box::pin(entry.before_write()).await? } else { entry };
                Ok(Pass { target, entry, _share })
            }
            Err(refusal) => entry.end(Err(refusal.with_effect(Effect::None))),
        }
    }

    /// What [`admit`](Self::admit) would decide now. It records nothing, and gives no leave.
    pub(crate) async fn judge(
        &self,
        request: Request<'_>,
        context: &CallContext,
    ) -> Result<Target, ToolError> {
        // The door has checked the caller, but a turn, an upload or an approval may come long after.
        let is_approved = request.approval.is_some();
        let is_late = context.origin == Origin::Chat || request.form == Form::Upload || is_approved;
        let mut context = Cow::Borrowed(context);
        if let Some(caller) = context.caller.clone().filter(|_| is_late) {
            let now = Box::pin(self.callers.again(&caller, is_approved)).await;
            let now = now.map_err(|error| if is_approved { caller_is_gone(error) } else { error });
            context.to_mut().caller = Some(Arc::new(now?));
        }
        if let Form::Errand(errand) = request.form {
            return self.catalogue.resolve_errand(errand, request.tool, &context);
        }
        self.catalogue.resolve(request.tool, &context).await.map_err(|error| match error.kind {
            ErrorKind::Denied | ErrorKind::UnknownTool if request.form == Form::Upload => {
                let message = format!("This upload counts as a call of {}. {error}", request.tool);
                ToolError::denied(message)
            }
            _ => error,
        })
    }

    /// The rarer steps are boxed, so that a plain call does not carry their state.
    pub(crate) async fn run(
        &self,
        request: Request<'_>,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let name =
            self.catalogue.real_name(request.tool).unwrap_or_else(|| request.tool.to_owned());
        let action = if let Form::Errand(errand) = request.form { errand.method() } else { "call" };
        let entry = self
            .audit
            .begin(action, &context.into())
            .of_tool(&name, context)
            .with_arguments(&arguments);
        if let Some(filter) = &context.select
            && let Err(error) = Box::pin(self.sandbox.check_filter(filter, context)).await
        {
            return entry.end(Err(error));
        }
        if request.tool == KEPT_RESULT {
            return entry.end(Box::pin(self.read_kept(arguments, context)).await);
        }
        let Pass { target, mut entry, _share } =
            self.admit(request, entry, async { Ok(arguments.clone()) }, context).await?;
        let outcome = match target.script() {
            Some(script) => {
                let running = self.run_script(
                    (script, &target),
                    request.approval,
                    arguments,
                    &mut entry,
                    context,
                );
                Box::pin(running).await
            }
            None => target.call(arguments, self.limits.for_call(context)).await,
        };
        let mut output = entry.end(outcome)?;
        if let Form::Errand(_) = request.form {
            return Ok(output);
        }
        if target.is_of_server {
            Box::pin(self.tie_links(target.source(), &mut output, context)).await;
        }
        if self.passes_as_it_is(&target, &output, context) {
            return Ok(output);
        }
        Box::pin(self.present(&target, output, context)).await
    }

    /// [`run`](Self::run), in the form that can be called from within itself.
    pub(crate) fn run_within_script<'a>(
        &'a self,
        request: Request<'a>,
        arguments: JsonObject,
        context: &'a CallContext,
    ) -> BoxFuture<'a, Result<ToolOutput, ToolError>> {
        Box::pin(self.run(request, arguments, context))
    }

    /// Returns the error that tells the caller so. Nobody is asked to approve what cannot run.
    async fn hold(
        &self,
        form: Form,
        target: &Target,
        arguments: JsonObject,
        context: &CallContext,
    ) -> ToolError {
        if form == Form::Call
            && let Err(error) = target.check(arguments.clone(), context).await
        {
            return error;
        }
        self.approvals.hold(Held::new(form, target, context), arguments).await
    }
}

#[async_trait]
impl Toolset for Checkpoint {
    async fn list(&self, context: &CallContext) -> Result<ToolList, ToolError> {
        Ok(self.catalogue.snapshot().seen_by(context)?.specs())
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        self.run(Request::call(name), arguments, context).await
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.catalogue.changes())
    }

    fn relay(&self) -> Option<&dyn Relay> {
        Some(self)
    }
}

fn caller_is_gone(error: ToolError) -> ToolError {
    match error.kind {
        ErrorKind::Denied => {
            ToolError::new(error.kind, format!("The call's caller is gone. {error}"))
        }
        _ => error,
    }
}
