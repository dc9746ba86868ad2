//! Saves turns. Those that are saved together share one commit, and so one wait for the disk.

use jiff::Timestamp;
use sqlx::{AnyConnection, AnyPool};
use tokio::sync::{mpsc, oneshot};
use toolyard_sql::store_error;
use toolyard_tools::{Caller, ToolError};
use tracing::{Instrument, Span};

use super::{Exchange, unknown};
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

async fn commit(pool: &AnyPool, saves: &[Save]) -> sqlx::Result<Vec<Saved>> {
    let (mut transaction, mut outcomes) = (pool.begin().await?, Vec::new());
    for save in saves {
        outcomes.push(write(&mut transaction, save).instrument(save.span.clone()).await?);
    }
    transaction.commit().await.map(|()| outcomes)
}

async fn write(connection: &mut AnyConnection, save: &Save) -> sqlx::Result<Saved> {
    let place = take_place(connection, save).await?;
    match (&place, &save.placing) {
        (None, Placing::First(_)) => return Ok(Err(taken_over())),
        (None, Placing::Last(id) | Placing::At(TurnPlace { conversation_id: id, .. })) => {
            return Ok(Err(unknown(id)));
        }
        _ => {}
    }
    if let Some(open) = &save.open
        && !open.write(connection, &save.owner, place.as_ref()).await?
    {
        return Ok(Err(taken_over()));
    }
    if let Some(TurnPlace { conversation_id, number }) = &place {
        sqlx::query(
            "INSERT INTO turns (conversation_id, number, exchange, transcript) \
             VALUES ($1, $2, $3, $4) ON CONFLICT (conversation_id, number) \
             DO UPDATE SET exchange = excluded.exchange, transcript = excluded.transcript",
        )
        .bind(conversation_id)
        .bind(number)
        .bind(&save.exchange)
        .bind(&save.transcript)
        .execute(connection)
        .await?;
    }
    Ok(Ok(place))
}

/// Locks the turn's conversation. `None` if it has none, or cannot have the one that it names.
async fn take_place(
    connection: &mut AnyConnection,
    save: &Save,
) -> sqlx::Result<Option<TurnPlace>> {
    let (conversation_id, statement) = match &save.placing {
        Placing::Nowhere => return Ok(None),
        Placing::First(id) => (
            id,
            "INSERT INTO conversations (created_at, updated_at, id, owner, title, credential, turns) \
             VALUES ($1, $1, $2, $3, $4, $5, 1) ON CONFLICT (id) DO NOTHING RETURNING turns",
        ),
        Placing::Last(id) => (
            id,
            "UPDATE conversations SET turns = turns + 1, updated_at = $1 \
             WHERE id = $2 AND owner = $3 RETURNING turns",
        ),
        Placing::At(place) => (
            &place.conversation_id,
            "UPDATE conversations SET updated_at = $1 WHERE id = $2 AND owner = $3 \
             RETURNING CAST($4 AS BIGINT)",
        ),
    };
    let query = sqlx::query_scalar(statement)
        .bind(Timestamp::now().as_microsecond())
        .bind(conversation_id)
        .bind(&save.owner);
    let query = match &save.placing {
        Placing::First(_) => query.bind(&save.title).bind(&save.credential),
        Placing::At(place) => query.bind(place.number),
        Placing::Nowhere | Placing::Last(_) => query,
    };
    let number = query.fetch_optional(connection).await?;
    Ok(number.map(|number| TurnPlace { conversation_id: conversation_id.clone(), number }))
}

fn taken_over() -> ToolError {
    ToolError::conflict("Another request has taken the turn over.")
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
