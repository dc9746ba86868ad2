//! Writes a batch of turns in one transaction, and in few statements, as each is a round trip.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use sqlx::{AnyConnection, AnyPool, AssertSqlSafe};
use toolyard_sql::{ROWS_IN_A_STATEMENT, placeholders};
use toolyard_tools::ToolError;
use tracing::Instrument;

use super::{Placing, Save, Saved};
use crate::{conversations::unknown, open_turns::TurnPlace};

pub(super) async fn commit(pool: &AnyPool, saves: &[Save]) -> sqlx::Result<Vec<Saved>> {
    let (mut transaction, mut outcomes) = (pool.begin().await?, Vec::new());
    let mut begun = begin_conversations(&mut transaction, saves).await?;
    for save in saves {
        let placing = place(&mut transaction, save, &mut begun);
        outcomes.push(placing.instrument(save.span.clone()).await?);
    }
    write_turns(&mut transaction, saves, &outcomes).await?;
    transaction.commit().await.map(|()| outcomes)
}

/// Returns the ids of those that did not exist yet. Of two saves with one id, the first counts.
async fn begin_conversations(
    connection: &mut AnyConnection,
    saves: &[Save],
) -> sqlx::Result<HashSet<String>> {
    let mut firsts = Vec::new();
    for save in saves {
        if let Placing::First(id) = &save.placing {
            firsts.push((id, save));
        }
    }
    let mut begun = HashSet::new();
    for rows in firsts.chunks(ROWS_IN_A_STATEMENT) {
        let mut insert = sqlx::query_scalar::<_, String>(AssertSqlSafe(format!(
            "INSERT INTO conversations (id, owner, title, credential, turns, created_at, updated_at) \
             VALUES {} ON CONFLICT (id) DO NOTHING RETURNING id",
            placeholders(rows.len(), 7)
        )));
        for &(id, save) in rows {
            let now = Timestamp::now().as_microsecond();
            insert = insert.bind(id).bind(&save.owner).bind(&save.title).bind(&save.credential);
            insert = insert.bind(1_i64).bind(now).bind(now);
        }
        begun.extend(insert.fetch_all(&mut *connection).instrument(rows[0].1.span.clone()).await?);
    }
    Ok(begun)
}

/// Finds the turn its place, and writes what it needs to go on.
async fn place(
    connection: &mut AnyConnection,
    save: &Save,
    begun: &mut HashSet<String>,
) -> sqlx::Result<Saved> {
    let place = match &save.placing {
        Placing::Nowhere => None,
        Placing::First(id) => match begun.take(id) {
            Some(conversation_id) => Some(TurnPlace { conversation_id, number: 1 }),
            None => return Ok(Err(taken_over())),
        },
        Placing::Last(id) | Placing::At(TurnPlace { conversation_id: id, .. }) => {
            match lock_conversation(connection, id, save).await? {
                Some(number) => Some(TurnPlace { conversation_id: id.clone(), number }),
                None => return Ok(Err(unknown(id))),
            }
        }
    };
    if let Some(open) = &save.open
        && !open.write(connection, &save.owner, place.as_ref()).await?
    {
        return Ok(Err(taken_over()));
    }
    Ok(Ok(place))
}

/// Returns the turn's number, or `None` if its caller has no such conversation.
async fn lock_conversation(
    connection: &mut AnyConnection,
    id: &str,
    save: &Save,
) -> sqlx::Result<Option<i64>> {
    let update = |statement: &'static str| {
        let update = sqlx::query_scalar::<sqlx::Any, i64>(statement);
        update.bind(Timestamp::now().as_microsecond()).bind(id).bind(&save.owner)
    };
    let update = match &save.placing {
        Placing::At(place) => update(
            "UPDATE conversations SET updated_at = $1 WHERE id = $2 AND owner = $3 \
             RETURNING CAST($4 AS BIGINT)",
        )
        .bind(place.number),
        _ => update(
            "UPDATE conversations SET turns = turns + 1, updated_at = $1 \
             WHERE id = $2 AND owner = $3 RETURNING turns",
        ),
    };
    update.fetch_optional(connection).await
}

async fn write_turns(
    connection: &mut AnyConnection,
    saves: &[Save],
    outcomes: &[Saved],
) -> sqlx::Result<()> {
    // PostgreSQL refuses a statement that has a row twice, so only a place's last save is written.
    let mut latest = BTreeMap::new();
    for (save, outcome) in saves.iter().zip(outcomes) {
        if let Ok(Some(place)) = outcome {
            latest.insert((&place.conversation_id, place.number), save);
        }
    }
    for rows in Vec::from_iter(latest).chunks(ROWS_IN_A_STATEMENT) {
        let mut insert = sqlx::query(AssertSqlSafe(format!(
            "INSERT INTO turns (conversation_id, number, exchange, transcript) \
             VALUES {} ON CONFLICT (conversation_id, number) \
             DO UPDATE SET exchange = excluded.exchange, transcript = excluded.transcript",
            placeholders(rows.len(), 4)
        )));
        for &((id, number), save) in rows {
            insert = insert.bind(id).bind(number).bind(&save.exchange).bind(&save.transcript);
        }
        insert.execute(&mut *connection).instrument(rows[0].1.span.clone()).await?;
    }
    Ok(())
}

fn taken_over() -> ToolError {
    ToolError::conflict("Another request has taken the turn over.")
}
