//! The right to run an open turn. It lapses if its backend dies.

use std::time::Duration;

use sqlx::AnyPool;
use tokio_util::task::AbortOnDropHandle;
use toolyard_sql::store_error;
use toolyard_tools::ToolError;
use uuid::Uuid;

use super::{Found, OpenTurns, from_now, now};

pub(crate) const LEASE_TIME: Duration = Duration::from_secs(15);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(3);

/// Renews itself until it is dropped. One that has lapsed and been taken over can save nothing.
pub(crate) struct Lease {
    pub(super) turn_id: String,
    pub(super) token: String,
    _renewal: AbortOnDropHandle<()>,
}

impl OpenTurns {
    /// The lease of a turn that is about to be saved for the first time.
    pub(crate) fn first_lease(&self) -> Lease {
        Lease::new(self.pool.clone(), Uuid::now_v7().to_string())
    }

    /// Of all who try, on any replica, one succeeds, and only if the turn is still as it was read.
    pub(crate) async fn claim(&self, found: &Found) -> Result<Option<Lease>, ToolError> {
        let lease = Lease::new(self.pool.clone(), found.id.clone());
        let claim = sqlx::query(
            "UPDATE open_turns SET holder = $1, held_until = $2 \
             WHERE id = $3 AND version = $4 AND held_until <= $5",
        );
        let claim = claim.bind(&lease.token).bind(from_now(LEASE_TIME)).bind(&found.id);
        let done = claim.bind(found.version).bind(now()).execute(&self.pool).await;
        Ok((done.map_err(store_error)?.rows_affected() == 1).then_some(lease))
    }

    /// Gives a turn back unchanged. Should that fail, the lease lapses.
    pub(crate) async fn release(&self, lease: Lease) {
        let release =
            "UPDATE open_turns SET holder = '', held_until = 0 WHERE id = $1 AND holder = $2";
        let release = sqlx::query(release).bind(&lease.turn_id).bind(&lease.token);
        let _ = release.execute(&self.pool).await.map_err(store_error);
    }
}

impl Lease {
    fn new(pool: AnyPool, turn_id: String) -> Self {
        let token = Uuid::new_v4().to_string();
        let renewal = tokio::spawn(keep_renewing(pool, turn_id.clone(), token.clone()));
        Self { turn_id, token, _renewal: AbortOnDropHandle::new(renewal) }
    }
}

async fn keep_renewing(pool: AnyPool, turn_id: String, token: String) {
    loop {
        tokio::time::sleep(RENEWAL_INTERVAL).await;
        let renew =
            sqlx::query("UPDATE open_turns SET held_until = $1 WHERE id = $2 AND holder = $3");
        // The next round makes up for one that fails.
        let _ = renew.bind(from_now(LEASE_TIME)).bind(&turn_id).bind(&token).execute(&pool).await;
    }
}
