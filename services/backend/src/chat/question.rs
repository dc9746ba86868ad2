//! Admits a message: as a new turn, or as another try at one that did not finish.

use std::time::Duration;

use serde_json::json;
use sha2::{Digest, Sha256};
use toolyard_runtime::Identity;
use toolyard_tools::{CallContext, ErrorKind, ToolError};
use uuid::Uuid;

use super::{Admitted, Chat, keeper::Keeper, running::Patience};
use crate::{
    conversations::{Conversations, Placing},
    model::{Entry, context::History},
    open_turns::Found,
    turn::{Access, OpenTurn},
};

/// How long another replica may take to save a first turn that was stopped.
const TIME_TO_APPEAR: Duration = Duration::from_secs(1);

pub(crate) struct Question {
    pub(crate) message: String,
    /// What the caller adds to a language model's instructions.
    pub(crate) instructions: String,
    pub(crate) memory: Memory,
    pub(crate) access: Access,
    pub(crate) resume: Option<Resume>,
}

impl Question {
    /// A first try, with every tool.
    pub(crate) fn new(message: String, memory: Memory) -> Self {
        Self { message, instructions: String::new(), memory, access: Access::All, resume: None }
    }
}

/// Who remembers the conversation.
pub(crate) enum Memory {
    /// The caller does, and these are its earlier turns.
    Caller(Vec<Entry>),
    NewConversation,
    Conversation(String),
}

/// The caller says that this is another try, so a turn that did finish is not run again either.
pub(crate) struct Resume {
    /// Marks the last reply that the caller did get, in case that answered the same words.
    pub(crate) last_trace_id: Option<String>,
}

impl Chat {
    pub(super) async fn admit(
        &self,
        question: &Question,
        context: &CallContext,
    ) -> Result<Admitted<'_>, ToolError> {
        if question.message.trim().is_empty() {
            return Err(ToolError::invalid("`message` is empty."));
        }
        // Another try may want no more than the reply that it has paid for.
        if question.resume.is_none() {
            self.account(context).require_room().await?;
        }
        let (history, placing) = match &question.memory {
            Memory::Conversation(id) => return self.admit_to(id, question, context).await,
            Memory::NewConversation => (Vec::new(), Placing::First(Uuid::new_v4().to_string())),
            Memory::Caller(history) => {
                (History::trim(history, self.limits.history), Placing::Nowhere)
            }
        };
        let (mut keeper, mut patience) = (Keeper::new(self, placing), Patience::new(context));
        let opening = (question.access == Access::All).then(|| opening(question, context));
        while let Some(opening) = &opening {
            match self.open.by_opening(opening, question.resume.is_some()).await {
                Ok(Some(found)) => {
                    if let Some(admitted) = self.take_up(found, context, &mut patience).await? {
                        return Ok(admitted);
                    }
                }
                outcome => {
                    keeper.doubt = outcome.err();
                    break;
                }
            }
        }
        let turn = OpenTurn { opening, ..new_turn(question, history, context) };
        Ok(Admitted::Run(turn.into(), keeper))
    }

    async fn admit_to(
        &self,
        id: &str,
        question: &Question,
        context: &CallContext,
    ) -> Result<Admitted<'_>, ToolError> {
        let (caller, mut patience) = (Identity::from(context), Patience::new(context));
        let conversations = Conversations::of(&caller, &self.open.pool);
        let is_retry = question.resume.is_some();
        let is_asked =
            |found: &Found| found.turn.as_ref().is_some_and(|it| it.message == question.message);
        let (history, placing) = loop {
            let runs_here = self.running.has_turn_of(id);
            if (is_retry && runs_here) || self.running.has_stopped_turn_of(id) {
                patience.wait(None).await?;
                continue;
            }
            if let Some(found) = self.open.at_end_of(id, &caller).await?.filter(is_asked) {
                match self.take_up(found, context, &mut patience).await? {
                    Some(admitted) => return Ok(admitted),
                    None => continue,
                }
            }
            if let Some(Resume { last_trace_id }) = &question.resume
                && let Some(last) = conversations.turn(id, None).await?
                && last.message == question.message
                && Some(&last.reply.trace_id) != last_trace_id.as_ref()
            {
                if last.error.is_none() {
                    return Ok(Admitted::Answered(last.reply.of_conversation(id).into()));
                }
                // It has been saved since the look above.
                patience.wait(None).await?;
                continue;
            }
            self.catch_up(id, &caller).await;
            match conversations.history(id, self.limits.history).await {
                Ok(history) => break (history, Placing::Last(id.to_owned())),
                Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
                Err(_) if runs_here || (is_retry && patience.waited() < TIME_TO_APPEAR) => {
                    patience.wait(None).await?;
                }
                // The first try was lost before it wrote. Should it still run somewhere, only one
                // of the two can begin the conversation, and so only one can write.
                Err(_) if is_retry && Uuid::try_parse(id).is_ok() => {
                    break (Vec::new(), Placing::First(id.to_owned()));
                }
                Err(error) => return Err(error),
            }
        };
        Ok(Admitted::Run(new_turn(question, history, context).into(), Keeper::new(self, placing)))
    }

    /// `None` if the turn must be looked for again.
    async fn take_up(
        &self,
        found: Found,
        context: &CallContext,
        patience: &mut Patience<'_>,
    ) -> Result<Option<Admitted<'_>>, ToolError> {
        if found.running_until().is_some() || self.waits_in_vain(&found).await.unwrap_or(false) {
            let lease_end = found.running_until();
            if lease_end.is_none() {
                self.end_wait(found).await?;
            }
            return patience.wait(lease_end).await.map(|()| None);
        }
        if found.waits() || found.turn.is_none() {
            return self.reply_again(found, &Identity::from(context)).await.map(Some);
        }
        let (Some(keeper), Some(mut turn)) = (Keeper::claim(self, &found).await?, found.turn)
        else {
            return patience.wait(None).await.map(|()| None);
        };
        turn.progress.resume();
        (turn.caller, turn.agent) = (context.caller.clone(), context.agent.clone().or(turn.agent));
        Ok(Some(Admitted::Run(turn.into(), keeper)))
    }

    /// The reply of a turn that waits or has finished, for a caller who never got it.
    pub(super) async fn reply_again(
        &self,
        found: Found,
        caller: &Identity,
    ) -> Result<Admitted<'_>, ToolError> {
        let reply = match (&found.turn, &found.place) {
            (Some(turn), _) => Some(self.reply_so_far(turn)),
            (None, Some(place)) => {
                let conversations = Conversations::of(caller, &self.open.pool);
                let kept = conversations.turn(&place.conversation_id, Some(place.number)).await?;
                kept.map(|exchange| exchange.reply)
            }
            (None, None) => None,
        };
        let gone = "The turn has ended, and will not run again. Its reply is not kept.";
        let mut reply = reply.ok_or_else(|| ToolError::conflict(gone))?;
        reply.conversation_id = found.place.map(|place| place.conversation_id);
        Ok(Admitted::Answered(reply.into()))
    }
}

fn new_turn(question: &Question, mut transcript: Vec<Entry>, context: &CallContext) -> OpenTurn {
    let (start, message) = (transcript.len(), question.message.clone());
    transcript.push(Entry::User(message.clone()));
    let (caller, agent) = (context.caller.clone(), context.agent.clone());
    let instructions = question.instructions.clone();
    OpenTurn { caller, agent, message, instructions, transcript, start, ..OpenTurn::default() }
}

/// What two requests with no conversation id share if one is another try at the other.
fn opening(question: &Question, context: &CallContext) -> String {
    let history = match &question.memory {
        Memory::Caller(history) => Some(history),
        _ => None,
    };
    let by = Identity::from(context);
    let request =
        json!([by.owner().to_owned() + by.confined_to(), context.agent, history, question.message]);
    hex::encode(Sha256::digest(request.to_string()))
}
