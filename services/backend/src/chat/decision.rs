//! Ends a turn's wait for approval by a decision.

use tokio::time::Instant;
use toolyard_planner::transcript::REJECTED;
use toolyard_runtime::Identity;
use toolyard_tools::{CallContext, ToolError};

use super::{
    Admitted, Chat,
    keeper::{Keeper, Stage},
    running::Patience,
};
use crate::{
    reply::{Approval, milliseconds_since},
    tools::approver::Verdict,
    turn::OpenTurn,
};

pub(crate) struct Decision {
    pub(crate) approval_id: String,
    pub(crate) approve: bool,
    /// If the turn has gone on already, the caller wants its reply.
    pub(crate) resume: bool,
}

impl Chat {
    /// Decides the call that a turn waits for, unless that is done and the turn broke off later.
    pub(super) async fn readmit(
        &self,
        decision: &Decision,
        context: &CallContext,
    ) -> Result<Admitted<'_>, ToolError> {
        let (id, by) = (&decision.approval_id, Identity::from(context));
        let mut patience = Patience::new(context);
        loop {
            let (found, has_expired) = self.open.by_approval(id, &by).await?;
            if has_expired {
                return Err(expired(id));
            }
            if found.running_until().is_some() || found.is_overdue() {
                let lease_end = found.running_until();
                if lease_end.is_none() {
                    self.end_wait(found).await?;
                }
                patience.wait(lease_end).await?;
                continue;
            }
            let call = found.turn.as_ref().and_then(|turn| turn.progress.approval());
            let call = call.filter(|call| call.id == *id).cloned();
            if call.is_none() && (found.waits() || found.turn.is_none()) {
                if decision.resume {
                    return self.reply_again(found, &by).await;
                }
                let decided = "The call has been decided already, and will not run again.";
                return Err(ToolError::conflict(decided));
            }
            if let (Some(keeper), Some(mut turn)) = (Keeper::claim(self, &found).await?, found.turn)
            {
                let Some(call) = call else {
                    turn.progress.resume();
                    return Ok(Admitted::Run(turn.into(), keeper));
                };
                if let Some(admitted) =
                    self.decide(&call, decision.approve, &by, turn, keeper).await?
                {
                    return Ok(admitted);
                }
            }
            patience.wait(None).await?;
        }
    }

    /// `None` if someone else's approval of the call is still being carried out.
    async fn decide<'a>(
        &self,
        call: &Approval,
        approve: bool,
        by: &Identity,
        mut turn: OpenTurn,
        mut keeper: Keeper<'a>,
    ) -> Result<Option<Admitted<'a>>, ToolError> {
        let began = Instant::now();
        let verdict = if approve {
            self.approver.approve(call, by, &turn, &mut keeper).await
        } else {
            self.approver.reject(call, by).await
        };
        let outcome = match verdict {
            Ok(Verdict::Ran(outcome)) => outcome,
            Ok(Verdict::Paused(error)) => {
                turn.progress.wait_again(error);
                return Ok(Some(Admitted::Run(turn.into(), keeper)));
            }
            Ok(Verdict::Rejected) => {
                turn.progress.note_rejection();
                Err(call.never_ran(rejected()))
            }
            Ok(Verdict::Expired) => {
                turn.progress.expire();
                keeper.keep(&turn, Stage::Expired { approval_id: &call.id }).await?;
                return Err(call.never_ran(expired(&call.id)));
            }
            Ok(Verdict::StillRunning) | Err(_) => {
                keeper.release().await;
                return verdict.map(|_| None);
            }
        };
        turn.progress.settle(outcome, milliseconds_since(began));
        // Should this fail, the call still cannot run again, and the turn's last save will tell.
        let _ = keeper.keep(&turn, Stage::Running).await;
        Ok(Some(Admitted::Run(turn.into(), keeper)))
    }
}

fn expired(approval_id: &str) -> ToolError {
    ToolError::not_found(format!(
        "The approval \"{approval_id}\" has expired, and its call did not run. \
         Send the message again to be asked anew."
    ))
}

pub(super) fn rejected() -> ToolError {
    ToolError::denied(REJECTED)
}
