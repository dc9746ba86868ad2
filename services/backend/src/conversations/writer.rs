//! Saves turns. Those that are saved together share one commit, and so one wait for the disk.

mod commit;

use sqlx::AnyPool;
use tokio::sync::{mpsc, oneshot};
use toolyard_sql::store_error;
use toolyard_tools::{Caller, ToolError};
use tracing::Span;

use self::commit::commit;
use super::Exchange;
use crate::{
    model::Entry,
    open_turns::{OpenRow, TurnPlace},
};

const MOST_IN_A_COMMIT: usize = 256;
const LONGEST_TITLE: usize = 80;

pub(crate) struct TurnWriter(mpsc::Sender<Save>);

/// Where a turn goes.
#[derive(Clone)]
pub(crate) enum Placing {
    /// Its caller keeps the conversation.
    Nowhere,
    /// At the start of a new conversation with this id.
    First(String),
    Last(String),
    /// Over what was kept of it before.
    At(TurnPlace),
}

/// The turn's place, if it has one.
type Saved = Result<Option<TurnPlace>, ToolError>;

struct Save {
    placing: Placing,
    owner: String,
    credential: String,
    title: String,
    exchange: String,
    transcript: String,
    open: Option<OpenRow>,
    span: Span,
    done: oneshot::Sender<Saved>,
}

impl Placing {
    pub(crate) fn conversation_id(&self) -> Option<&str> {
        match self {
            Self::Nowhere => None,
            Self::First(id) | Self::Last(id) => Some(id),
            Self::At(place) => Some(&place.conversation_id),
        }
    }
}

impl TurnWriter {
    pub(crate) fn start(pool: AnyPool) -> Self {
        let (saves, waiting) = mpsc::channel(MOST_IN_A_COMMIT);
        tokio::spawn(keep_writing(pool, waiting));
        Self(saves)
    }

    /// Writes a turn to its conversation and, with `open`, what it needs to go on: both or neither.
    pub(crate) async fn save(
        &self,
        caller: Option<&Caller>,
        placing: &Placing,
        exchange: &Exchange,
        transcript: &[Entry],
        open: Option<OpenRow>,
    ) -> Saved {
        let (done, outcome) = oneshot::channel();
        let save = Save {
            placing: placing.clone(),
            owner: caller.map_or("", |caller| &caller.id).to_owned(),
            credential: caller.map_or("", Caller::credential).to_owned(),
            title: title(&exchange.message),
            exchange: serde_json::to_string(exchange).map_err(ToolError::internal)?,
            transcript: serde_json::to_string(transcript).map_err(ToolError::internal)?,
            open,
            span: Span::current(),
            done,
        };
        self.0.send(save).await.map_err(ToolError::internal)?;
        outcome.await.map_err(ToolError::internal)?
    }
}

async fn keep_writing(pool: AnyPool, mut waiting: mpsc::Receiver<Save>) {
    let mut saves = Vec::new();
    while waiting.recv_many(&mut saves, MOST_IN_A_COMMIT).await > 0 {
        // Replicas lock conversations in one order, so that they cannot deadlock.
        saves.sort_by(|a, b| a.placing.conversation_id().cmp(&b.placing.conversation_id()));
        let outcomes = commit(&pool, &saves).await.map_err(store_error);
        for (index, save) in saves.drain(..).enumerate() {
            let outcome =
                outcomes.as_ref().map_err(Clone::clone).and_then(|all| all[index].clone());
            // A caller that has gone needs no answer.
            let _ = save.done.send(outcome);
        }
    }
}

fn title(message: &str) -> String {
    // PostgreSQL's text cannot hold a NUL.
    message
        .trim()
        .chars()
        .take_while(|&c| !matches!(c, '\n' | '\r' | '\0'))
        .take(LONGEST_TITLE)
        .collect()
}
