//! Carries out a decision on the call that a turn waits for.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use toolyard_proto::current::{ApprovalStatus, DecideResponse};
use toolyard_runtime::{Identity, grpc::decode_error};
use toolyard_tools::{CallContext, Effect, Scope, ToolError, ToolOutput, Toolset};

use crate::{
    gateway::Gateway,
    reply::Approval,
    turn::{Journal, OpenTurn, unanswered},
};

/// Who holds the calls.
pub(crate) enum Approver {
    Gateway(Gateway),
    /// The backend does, for the tools of `MCP_SERVER_URL`.
    Backend {
        tools: Arc<dyn Toolset>,
        call_time: Duration,
    },
}

/// What has become of a held call, by this decision or by an earlier one, such as an admin's.
pub(crate) enum Verdict {
    Ran(Result<Value, ToolError>),
    /// It is a script, and has paused again with this error.
    Paused(ToolError),
    Rejected,
    Expired,
    StillRunning,
}

impl Approver {
    pub(crate) fn gateway(&self) -> Option<&Gateway> {
        match self {
            Self::Gateway(gateway) => Some(gateway),
            Self::Backend { .. } => None,
        }
    }

    /// An error leaves the call waiting.
    pub(crate) async fn approve(
        &self,
        call: &Approval,
        by: &Identity,
        turn: &OpenTurn,
        journal: &mut dyn Journal,
    ) -> Result<Verdict, ToolError> {
        let (tools, call_time) = match self {
            Self::Gateway(gateway) => return verdict(gateway.decide(by, &call.id, true).await?),
            Self::Backend { tools, call_time } => (tools, *call_time),
        };
        by.require(Scope::Approve)?;
        // No gateway remembers that the call went out, so the turn must.
        let mut sent = turn.clone();
        sent.progress.settle(Err(unanswered()), 0);
        journal.save(&sent).await?;
        let mut context = CallContext::new(call_time);
        context.caller = turn.caller.clone();
        let outcome = context.bound(tools.call(&call.name, call.arguments.clone(), &context)).await;
        Ok(Verdict::Ran(outcome.map(ToolOutput::into_json)))
    }

    /// Whether the call has ended without the turn's knowledge, as by an admin's decision.
    pub(crate) async fn has_ended(
        &self,
        call: &Approval,
        by: &Identity,
    ) -> Result<bool, ToolError> {
        let Self::Gateway(gateway) = self else { return Ok(false) };
        let mut report = gateway.read_approval(by, &call.id).await?;
        // A script that has paused again waits on, under its next approval.
        while let Some(next) = report.error.as_ref().and_then(|error| error.approval.as_ref()) {
            report = gateway.read_approval(by, &next.id).await?;
        }
        Ok(!matches!(report.status(), ApprovalStatus::Pending | ApprovalStatus::Running))
    }

    /// Whoever may see a call may withdraw it.
    pub(crate) async fn reject(
        &self,
        call: &Approval,
        by: &Identity,
    ) -> Result<Verdict, ToolError> {
        match self {
            Self::Gateway(gateway) => verdict(gateway.decide(by, &call.id, false).await?),
            Self::Backend { .. } => Ok(Verdict::Rejected),
        }
    }
}

fn verdict(report: DecideResponse) -> Result<Verdict, ToolError> {
    let status = report.status();
    let error = report.error.map(decode_error);
    let failed = |error: ToolError, effect| Verdict::Ran(Err(error.with_effect(effect)));
    Ok(match (status, error) {
        (ApprovalStatus::Running, _) => Verdict::StillRunning,
        (ApprovalStatus::Rejected, _) => Verdict::Rejected,
        (ApprovalStatus::Expired, _) => Verdict::Expired,
        (ApprovalStatus::Succeeded, Some(error)) if error.approval.is_some() => {
            Verdict::Paused(error)
        }
        (ApprovalStatus::Succeeded, error) => {
            match report.result_json.and_then(|json| serde_json::from_slice(&json).ok()) {
                Some(result) => Verdict::Ran(Ok(result)),
                None => {
                    let lost = || ToolError::unavailable("Its result is lost.");
                    failed(error.unwrap_or_else(lost), Effect::Done)
                }
            }
        }
        (ApprovalStatus::Failed, Some(error)) if error.leaves_doubt() => {
            failed(error, Effect::None)
        }
        (ApprovalStatus::Failed, Some(error)) => Verdict::Ran(Err(error)),
        (ApprovalStatus::Unknown, error) => {
            failed(error.unwrap_or_else(unanswered), Effect::Unknown)
        }
        (ApprovalStatus::Pending, Some(refusal)) => return Err(refusal),
        (status, _) => return Err(ToolError::internal(format!("an approval is {status:?}"))),
    })
}
