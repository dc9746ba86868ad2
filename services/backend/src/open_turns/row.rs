//! Writes an open turn, in the commit that also writes it to its conversation.

use std::time::Duration;

use sqlx::AnyConnection;
use toolyard_tools::ToolError;

use super::{LEASE_TIME, Lease, TurnPlace, from_now, now};
use crate::turn::OpenTurn;

pub(crate) struct OpenRow {
    id: String,
    token: String,
    opening: String,
    is_held: bool,
    waits_until: i64,
    /// Empty if the turn has finished.
    turn: String,
    /// An approval that the turn has asked for, and whether it has expired.
    approval: Option<(String, bool)>,
}

impl OpenRow {
    /// Saving it ends the lease.
    pub(crate) fn finished(lease: &Lease, turn: &OpenTurn) -> Self {
        let opening = turn.opening.clone().filter(|_| turn.progress.has_written());
        Self {
            id: lease.turn_id.clone(),
            token: lease.token.clone(),
            opening: opening.unwrap_or_default(),
            is_held: false,
            waits_until: 0,
            turn: String::new(),
            approval: None,
        }
    }

    pub(crate) fn unfinished(lease: &Lease, turn: &OpenTurn) -> Result<Self, ToolError> {
        Ok(Self {
            turn: serde_json::to_string(turn).map_err(ToolError::internal)?,
            approval: turn.progress.approval().map(|approval| (approval.id.clone(), false)),
            ..Self::finished(lease, turn)
        })
    }

    pub(crate) fn running(self) -> Self {
        Self { is_held: true, ..self }
    }

    pub(crate) fn waiting(self, time: Duration) -> Self {
        Self { waits_until: from_now(time), ..self }
    }

    pub(crate) fn expired(self, approval_id: &str) -> Self {
        Self { approval: Some((approval_id.to_owned(), true)), ..self }
    }

    /// Returns false, and writes nothing, if the turn has another holder by now.
    pub(crate) async fn write(
        &self,
        connection: &mut AnyConnection,
        owner: &str,
        place: Option<&TurnPlace>,
    ) -> sqlx::Result<bool> {
        let write = sqlx::query(
            "INSERT INTO open_turns (id, owner, conversation_id, number, opening, version, \
             holder, held_until, waits_until, updated_at, turn) \
             VALUES ($1, $2, NULLIF($3, ''), $4, NULLIF($5, ''), 0, $6, $7, $8, $9, NULLIF($10, '')) \
             ON CONFLICT (id) DO UPDATE SET opening = excluded.opening, \
             version = open_turns.version + 1, holder = excluded.holder, \
             held_until = excluded.held_until, waits_until = excluded.waits_until, \
             updated_at = excluded.updated_at, turn = excluded.turn WHERE open_turns.holder = $11",
        )
        .bind(&self.id)
        .bind(owner)
        .bind(place.map_or("", |place| &place.conversation_id))
        .bind(place.map_or(0, |place| place.number))
        .bind(&self.opening)
        .bind(if self.is_held { &self.token } else { "" })
        .bind(if self.is_held { from_now(LEASE_TIME) } else { 0 })
        .bind(self.waits_until)
        .bind(now())
        .bind(&self.turn)
        .bind(&self.token);
        if write.execute(&mut *connection).await?.rows_affected() == 0 {
            return Ok(false);
        }
        if let Some((approval_id, has_expired)) = &self.approval {
            let note = sqlx::query(
                "INSERT INTO turn_approvals (approval_id, turn_id, has_expired) VALUES ($1, $2, $3) \
                 ON CONFLICT (approval_id) DO UPDATE SET has_expired = excluded.has_expired",
            );
            note.bind(approval_id)
                .bind(&self.id)
                .bind(i64::from(*has_expired))
                .execute(connection)
                .await?;
        }
        Ok(true)
    }
}
