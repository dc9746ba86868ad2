//! Ends a turn's wait when no decision comes here: its time is up, the call was decided at the
//! gateway, or its conversation goes.

use std::{sync::Arc, time::Duration};

use toolyard_runtime::Identity;
use toolyard_tools::{ErrorKind, ToolError};

use super::{
    Chat,
    decision::rejected,
    keeper::{Keeper, Stage},
};
use crate::{open_turns::Found, tools::approver::Verdict, turn::unanswered};

const UPKEEP_INTERVAL: Duration = Duration::from_secs(60);

impl Chat {
    /// Whether the turn is kept as waiting, though there is nothing left to wait for.
    pub(super) async fn waits_in_vain(&self, found: &Found) -> Result<bool, ToolError> {
        let Some((turn, call)) = found.waiting_call() else { return Ok(false) };
        let caller = Identity::from(&self.context_of(turn));
        Ok(found.is_overdue() || self.approver.has_ended(call, &caller).await?)
    }

    /// Withdraws a waiting turn's call, unless someone runs the turn. Only the gateway's answer
    /// shows that the call did not run, as an admin may have approved it there.
    pub(super) async fn end_wait(&self, found: Found) -> Result<(), ToolError> {
        let Some((turn, call)) = found.waiting_call().filter(|_| found.running_until().is_none())
        else {
            return Ok(());
        };
        let Some(mut keeper) = Keeper::claim(self, &found).await? else { return Ok(()) };
        let (mut turn, mut call) = (turn.clone(), call.clone());
        let caller = Identity::from(&self.context_of(&turn));
        let mut verdict = self.approver.reject(&call, &caller).await;
        while let Ok(Verdict::Paused(error)) = verdict {
            turn.progress.wait_again(error);
            call = turn.progress.approval().cloned().unwrap_or(call);
            verdict = self.approver.reject(&call, &caller).await;
        }
        let outcome = match verdict {
            Ok(Verdict::Ran(outcome)) => outcome,
            // The gateway has forgotten the call.
            Err(error) if error.kind == ErrorKind::NotFound => Err(unanswered()),
            Ok(Verdict::Rejected) if !found.is_overdue() => {
                turn.progress.note_rejection();
                Err(call.never_ran(rejected()))
            }
            Ok(Verdict::Rejected | Verdict::Expired) => {
                turn.progress.expire();
                return keeper.keep(&turn, Stage::Expired { approval_id: &call.id }).await;
            }
            Ok(Verdict::StillRunning | Verdict::Paused(_)) | Err(_) => {
                keeper.release().await;
                return verdict.map(drop);
            }
        };
        turn.progress.settle(outcome, 0);
        keeper.keep(&turn, Stage::DecidedElsewhere).await
    }

    /// Brings a conversation's waiting turns up to date, before a person or a model reads them.
    pub(crate) async fn catch_up(&self, conversation_id: &str, caller: &Identity) {
        for found in self.open.waiting_in(conversation_id, caller).await.unwrap_or_default() {
            let Ok(is_in_vain) = self.waits_in_vain(&found).await else { return };
            if is_in_vain && !self.try_to_end_wait(found).await {
                return;
            }
        }
    }

    /// Leaves no call of a conversation for an admin to approve. One that is missed expires.
    pub(crate) async fn withdraw_calls(&self, conversation_id: &str, caller: &Identity) {
        for found in self.open.waiting_in(conversation_id, caller).await.unwrap_or_default() {
            if !self.try_to_end_wait(found).await {
                return;
            }
        }
    }

    pub(crate) async fn keep_tidying(self: Arc<Self>) {
        loop {
            // The next round makes up for one that fails.
            let _ = self.open.prune().await;
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            for id in self.open.overdue().await.unwrap_or_default() {
                if let Ok(Some(found)) = self.open.by_id(&id).await
                    && found.is_overdue()
                    && !self.try_to_end_wait(found).await
                {
                    break;
                }
            }
        }
    }

    /// Whether it is worth trying the next turn. One that fails stays for later.
    async fn try_to_end_wait(&self, found: Found) -> bool {
        let Err(error) = self.end_wait(found).await else { return true };
        tracing::warn!("a call that waits for approval was not withdrawn: {error}");
        !matches!(error.kind, ErrorKind::Unavailable | ErrorKind::Timeout)
    }
}
