//! Saves one turn, each time that it must be.

use async_trait::async_trait;
use toolyard_runtime::telemetry;
use toolyard_tools::ToolError;

use super::Chat;
use crate::{
    conversations::{Exchange, Placing},
    model::context::cut_results,
    open_turns::{Found, Lease, OpenRow},
    reply::ChatReply,
    turn::{Journal, OpenTurn},
};

pub(super) struct Keeper<'a> {
    chat: &'a Chat,
    pub(super) placing: Placing,
    /// Set from the turn's first save, or from when it was taken up again.
    lease: Option<Lease>,
    /// Why it could not be told whether the turn is another try. Such a turn must not write.
    pub(super) doubt: Option<ToolError>,
}

/// Where a turn stands when it is saved.
#[derive(Clone, Copy)]
pub(super) enum Stage<'a> {
    Running,
    Waiting,
    BrokenOff {
        why: &'a str,
    },
    /// The call that it waited for has been decided at the gateway.
    DecidedElsewhere,
    Expired {
        approval_id: &'a str,
    },
    Finished(&'a ChatReply),
}

impl<'a> Keeper<'a> {
    pub(super) fn new(chat: &'a Chat, placing: Placing) -> Self {
        Self { chat, placing, lease: None, doubt: None }
    }

    /// `None` if someone else was quicker.
    pub(super) async fn claim(chat: &'a Chat, found: &Found) -> Result<Option<Self>, ToolError> {
        let placing = found.place.clone().map_or(Placing::Nowhere, Placing::At);
        let lease = chat.open.claim(found).await?;
        Ok(lease.map(|lease| Self { lease: Some(lease), ..Self::new(chat, placing) }))
    }

    /// Leaves the turn as it was found.
    pub(super) async fn release(self) {
        if let Some(lease) = self.lease {
            self.chat.open.release(lease).await;
        }
    }

    pub(super) async fn keep(
        &mut self,
        turn: &OpenTurn,
        stage: Stage<'_>,
    ) -> Result<(), ToolError> {
        let Chat { open, writer, limits, .. } = self.chat;
        let owner = turn.caller.as_ref().map_or("", |caller| &caller.id);
        let has_place = !matches!(self.placing, Placing::Nowhere);
        let stays_open = match stage {
            Stage::Finished(_) => false,
            Stage::BrokenOff { .. } | Stage::DecidedElsewhere => has_place,
            Stage::Running | Stage::Waiting | Stage::Expired { .. } => true,
        };
        if matches!(stage, Stage::Waiting) {
            open.require_room_to_wait(owner).await?;
        }
        let first_lease = (stays_open && self.lease.is_none()).then(|| open.first_lease());
        let lease = self.lease.as_ref().or(first_lease.as_ref());
        let row = lease.map(|lease| self.row(lease, turn, stage)).transpose()?;
        if row.is_none() && !has_place {
            return Ok(());
        }
        let mut entries = turn.transcript[turn.start..].to_vec();
        if !matches!(stage, Stage::Finished(_)) {
            entries.extend(turn.progress.ending());
        }
        cut_results(&mut entries, limits.result);
        let exchange = self.exchange(turn, stage);
        if let Some(place) =
            writer.save(turn.caller.as_deref(), &self.placing, &exchange, &entries, row).await?
        {
            self.placing = Placing::At(place);
        }
        self.lease = self.lease.take().or(first_lease);
        Ok(())
    }

    fn row(&self, lease: &Lease, turn: &OpenTurn, stage: Stage<'_>) -> Result<OpenRow, ToolError> {
        let unfinished = || OpenRow::unfinished(lease, turn);
        Ok(match stage {
            Stage::Running => unfinished()?.running(),
            Stage::Waiting => unfinished()?.waiting(self.chat.open.timeout),
            Stage::BrokenOff { .. } | Stage::DecidedElsewhere => unfinished()?,
            Stage::Expired { approval_id } => unfinished()?.expired(approval_id),
            Stage::Finished(_) => OpenRow::finished(lease, turn),
        })
    }

    fn exchange(&self, turn: &OpenTurn, stage: Stage<'_>) -> Exchange {
        let broken = |why: &str| {
            let reply = ChatReply { pending_approval: None, ..self.chat.reply_so_far(turn) };
            (reply, Some(why.to_owned()))
        };
        let (reply, error) = match stage {
            Stage::Running => broken("The turn is still running, or its backend has stopped."),
            Stage::BrokenOff { why } => broken(why),
            Stage::DecidedElsewhere => {
                broken("The call was decided at the gateway, and the turn has not gone on since.")
            }
            Stage::Expired { .. } => broken("The approval expired, and the call did not run."),
            Stage::Waiting => (self.chat.reply_so_far(turn), None),
            Stage::Finished(reply) => (reply.clone(), None),
        };
        let (message, agent) = (turn.message.clone(), turn.agent.clone());
        let decided_elsewhere = matches!(stage, Stage::DecidedElsewhere);
        Exchange { message, agent, reply, error, decided_elsewhere }
    }
}

#[async_trait]
impl Journal for Keeper<'_> {
    async fn save(&mut self, turn: &OpenTurn) -> Result<(), ToolError> {
        match &self.doubt {
            Some(doubt) => Err(doubt.clone()),
            None => self.keep(turn, Stage::Running).await,
        }
    }
}

impl Chat {
    /// The reply of a turn that has no answer yet.
    pub(super) fn reply_so_far(&self, turn: &OpenTurn) -> ChatReply {
        ChatReply {
            response: turn.progress.notice(),
            tool_calls: turn.calls_with_preambles(),
            sources: Vec::new(),
            model: self.model.name().to_owned(),
            trace_id: telemetry::trace_id(),
            usage: Some(turn.progress.usage),
            conversation_id: None,
            pending_approval: turn.progress.approval().cloned(),
            not_kept: false,
        }
    }
}
