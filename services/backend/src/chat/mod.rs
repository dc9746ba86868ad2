//! Answers a message or a decision: admits it, runs its turn in a task of its own, and keeps it.

mod decision;
mod keeper;
mod question;
mod running;
pub(crate) mod tool;
mod waiting;

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot},
    task::JoinHandle,
};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};
use toolyard_runtime::Identity;
use toolyard_tools::{CallContext, ToolError, Toolset};
use tracing::Instrument;

pub(crate) use self::{
    decision::Decision,
    question::{Memory, Question, Resume},
};
use self::{
    keeper::{Keeper, Stage},
    running::RunningHere,
};
use crate::{
    conversations::{Placing, TurnWriter},
    model::Model,
    open_turns::OpenTurns,
    reply::{ChatReply, Event, EventSink},
    tools::approver::Approver,
    turn::{Access, OpenTurn, Outcome, ToolBudget, Turn, TurnLimits},
    usage::{Account, Ledger},
};

const NOT_KEPT: &str = "This turn could not be kept in the conversation.";

pub(crate) struct Chat {
    model: Box<dyn Model>,
    tools: Arc<dyn Toolset>,
    approver: Approver,
    open: OpenTurns,
    writer: TurnWriter,
    pub(crate) ledger: Arc<Ledger>,
    limits: ChatLimits,
    call_time: Duration,
    free_turns: Arc<Semaphore>,
    running: RunningHere,
    tasks: TaskTracker,
    stop: CancellationToken,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ChatLimits {
    pub(crate) steps: usize,
    pub(crate) time: Duration,
    pub(crate) turns_at_once: usize,
    /// Bytes of earlier turns, and of one tool result, that a model is shown.
    pub(crate) history: usize,
    pub(crate) result: usize,
    pub(crate) tools: Option<ToolBudget>,
}

pub(crate) enum Request {
    Question(Question),
    Decision(Decision),
}

/// A turn that has passed every check. Dropping this stops it, and it is kept as unfinished.
pub(crate) struct Answering {
    pub(crate) conversation_id: Option<String>,
    /// A reader who stalls cannot stall the turn. What waits for one is bounded by the turn's
    /// limits, as its reply is.
    pub(crate) events: mpsc::UnboundedReceiver<Event>,
    task: JoinHandle<Result<ChatReply, Failure>>,
    _stop: DropGuard,
}

pub(crate) struct Failure {
    pub(crate) error: ToolError,
    /// Set if the turn is kept there.
    pub(crate) conversation_id: Option<String>,
}

enum Admitted<'a> {
    Run(Box<OpenTurn>, Keeper<'a>),
    /// By an earlier try.
    Answered(Box<ChatReply>),
}

impl Chat {
    pub(crate) fn new(
        model: Box<dyn Model>,
        tools: Arc<dyn Toolset>,
        approver: Approver,
        open: OpenTurns,
        limits: ChatLimits,
        call_time: Duration,
    ) -> Self {
        let free_turns = Arc::new(Semaphore::new(limits.turns_at_once));
        let writer = TurnWriter::start(open.pool.clone());
        let ledger = Arc::new(Ledger::new(open.pool.clone()));
        let (running, tasks, stop) = Default::default();
        Self {
            model,
            tools,
            approver,
            open,
            writer,
            ledger,
            limits,
            call_time,
            free_turns,
            running,
            tasks,
            stop,
        }
    }

    /// The context of a turn that no other call has started.
    pub(crate) fn is_planner(&self) -> bool {
        self.limits.tools.is_none()
    }

    pub(crate) fn context(&self, caller: &Identity) -> CallContext {
        caller.context(self.limits.time)
    }

    /// Returns once the request is admitted, so that a stream may begin for it.
    pub(crate) async fn start(
        self: &Arc<Self>,
        request: Request,
        mut context: CallContext,
        streams: bool,
    ) -> Result<Answering, Failure> {
        let (chat, free_turn) = (self.clone(), self.free_turn()?);
        context.cancellation = self.stop.child_token();
        let _stop = context.cancellation.clone().drop_guard();
        let ((admit, admitted), (sender, events)) = (oneshot::channel(), mpsc::unbounded_channel());
        let turn = async move {
            let _free_turn = free_turn;
            let send = move |event| drop(sender.send(event));
            let events: EventSink<'_> = if streams { Some(&send) } else { None };
            chat.serve(request, context, admit, events).await
        };
        let task = self.tasks.spawn(turn.in_current_span());
        match admitted.await {
            Ok(conversation_id) => Ok(Answering { conversation_id, events, task, _stop }),
            // A request that is refused ends its task with the cause.
            Err(_) => match task.await {
                Ok(Err(refusal)) => Err(refusal),
                _ => Err(ToolError::internal("a turn ended before it was admitted").into()),
            },
        }
    }

    /// Stops the turns that still run, and waits until they are saved.
    pub(crate) async fn stop(&self) {
        self.stop.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.ledger.flush().await;
    }

    async fn serve(
        &self,
        request: Request,
        mut context: CallContext,
        admit: oneshot::Sender<Option<String>>,
        events: EventSink<'_>,
    ) -> Result<ChatReply, Failure> {
        let (admitted, access) = match &request {
            Request::Question(question) => (self.admit(question, &context).await?, question.access),
            Request::Decision(decision) => (self.readmit(decision, &context).await?, Access::All),
        };
        let (mut turn, keeper) = match admitted {
            Admitted::Run(turn, keeper) => (*turn, keeper),
            Admitted::Answered(reply) => {
                let _ = admit.send(reply.conversation_id.clone());
                events.into_iter().for_each(|send| reply.events().for_each(send));
                return Ok(*reply);
            }
        };
        let (id, stop) = (keeper.placing.conversation_id(), context.cancellation.clone());
        let _listed = id.map(|id| self.running.list(id, stop.clone()));
        let _ = admit.send(id.map(str::to_owned));
        if let Request::Decision(_) = request {
            // A person's turn goes on under the credential that decided: the first may have ended.
            if let (Some(asker), Some(decider)) = (&mut turn.caller, &context.caller)
                && asker.id == decider.id
                && asker.person().is_some()
            {
                let asker = Arc::make_mut(asker);
                asker.keep_within(&decider.scopes);
                if !asker.is_limited() {
                    asker.credential.clone_from(&decider.credential);
                }
            }
            context = self.context_of(&turn);
            context.cancellation = stop;
        }
        context.agent.clone_from(&turn.agent);
        drop(request);
        self.answer(turn, keeper, access, &context, events).await
    }

    async fn answer(
        &self,
        mut turn: OpenTurn,
        mut keeper: Keeper<'_>,
        access: Access,
        context: &CallContext,
        events: EventSink<'_>,
    ) -> Result<ChatReply, Failure> {
        let ChatLimits { steps, time, tools, result, .. } = self.limits;
        // The rest is for the reply's headers.
        let room = tools.map(|_| result - result / 16);
        let limits = TurnLimits { steps, time, call_time: self.call_time, tools, room };
        let account = self.account(context);
        let looping = Turn {
            account: Some(&account),
            model: &*self.model,
            tools: &*self.tools,
            gateway: self.approver.gateway(),
            access,
            limits,
            events,
        };
        let outcome = looping.run(&mut turn, &mut keeper, context).await;
        let id = keeper.placing.conversation_id().map(str::to_owned);
        let mut error = match outcome {
            Ok(Outcome::Answer { text, sources }) => {
                let mut reply = ChatReply { response: text, sources, ..self.reply_so_far(&turn) };
                // The tools have run, so a turn that cannot be kept is still answered.
                match keeper.keep(&turn, Stage::Finished(&reply)).await {
                    Ok(()) => reply.conversation_id = id,
                    Err(error) if id.is_some() => {
                        tracing::warn!("a turn was not kept: {error}");
                        let notice = format!("\n\n{NOT_KEPT} {error}");
                        (reply.response, reply.not_kept) = (reply.response + &notice, true);
                        looping.emit(|| Event::Text { text: notice });
                    }
                    Err(_) => {}
                }
                return Ok(reply);
            }
            Ok(Outcome::Waits) => match keeper.keep(&turn, Stage::Waiting).await {
                Ok(()) => {
                    let reply = ChatReply { conversation_id: id, ..self.reply_so_far(&turn) };
                    looping.emit(|| Event::Text { text: reply.response.clone() });
                    return Ok(reply);
                }
                Err(error) => turn.progress.explain(error),
            },
            Err(error) => error,
        };
        let kept = keeper.keep(&turn, Stage::BrokenOff { why: &error.explanation() }).await;
        if let (Err(cause), Some(_)) = (kept, &id) {
            tracing::warn!("a turn was not kept: {cause}");
            error.message = format!("{} {NOT_KEPT}", error.message);
        }
        let conversation_id = id.filter(|_| matches!(keeper.placing, Placing::At(_)));
        Err(Failure { error, conversation_id })
    }

    fn account<'a>(&'a self, context: &'a CallContext) -> Account<'a> {
        let (caller, spends_tokens) = (context.caller.as_deref(), !self.is_planner());
        Account { ledger: &self.ledger, caller, model: self.model.name(), spends_tokens }
    }

    /// A turn goes on with its own caller's rights, and never with those of an admin who decided.
    fn context_of(&self, turn: &OpenTurn) -> CallContext {
        let mut context = CallContext::new(self.limits.time);
        context.caller.clone_from(&turn.caller);
        context
    }

    fn free_turn(&self) -> Result<OwnedSemaphorePermit, ToolError> {
        self.free_turns.clone().try_acquire_owned().map_err(|_| {
            ToolError::unavailable(format!(
                "The backend is at its limit of {} turns at once (TOOLYARD_CHAT_MAX_TURNS). \
                 Try again shortly.",
                self.limits.turns_at_once
            ))
        })
    }
}

impl Answering {
    pub(crate) async fn reply(self) -> Result<ChatReply, Failure> {
        let Self { task, _stop, .. } = self;
        task.await.unwrap_or_else(|panic| Err(ToolError::internal(panic).into()))
    }
}

impl From<ToolError> for Failure {
    fn from(error: ToolError) -> Self {
        Self { error, conversation_id: None }
    }
}
