//! Waiting for a turn that someone else still runs.

use std::{collections::HashMap, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use toolyard_tools::{CallContext, ToolError};
use uuid::Uuid;

use crate::open_turns::LEASE_TIME;

const USUAL_PATIENCE: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// This replica's turns, by conversation. The store does not know of those that have only read.
#[derive(Default)]
pub(super) struct RunningHere(Mutex<HashMap<Uuid, (String, CancellationToken)>>);

pub(super) struct Listed<'a>(&'a RunningHere, Uuid);

impl RunningHere {
    pub(super) fn list(&self, conversation_id: &str, stop: CancellationToken) -> Listed<'_> {
        let key = Uuid::new_v4();
        self.0.lock().insert(key, (conversation_id.to_owned(), stop));
        Listed(self, key)
    }

    pub(super) fn has_turn_of(&self, conversation_id: &str) -> bool {
        self.0.lock().values().any(|(id, _)| id == conversation_id)
    }

    /// Whether a turn has been stopped, and is about to be saved.
    pub(super) fn has_stopped_turn_of(&self, conversation_id: &str) -> bool {
        self.0.lock().values().any(|(id, stop)| id == conversation_id && stop.is_cancelled())
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}

pub(super) struct Patience<'a> {
    context: &'a CallContext,
    since: Instant,
    first_lease: Option<i64>,
}

impl<'a> Patience<'a> {
    pub(super) fn new(context: &'a CallContext) -> Self {
        Self { context, since: Instant::now(), first_lease: None }
    }

    pub(super) fn waited(&self) -> Duration {
        self.since.elapsed()
    }

    /// Pauses before another look, or gives up. A lease that nobody renews is waited out.
    pub(super) async fn wait(&mut self, lease_end: Option<i64>) -> Result<(), ToolError> {
        self.first_lease = self.first_lease.or(lease_end);
        let is_lapsing = lease_end.is_some() && lease_end == self.first_lease;
        let limit = if is_lapsing { LEASE_TIME + USUAL_PATIENCE } else { USUAL_PATIENCE };
        let paused = self.context.cancellation.run_until_cancelled(sleep(POLL_INTERVAL)).await;
        if paused.is_none() || self.waited() > limit {
            return Err(ToolError::conflict("The turn is still running. Try again shortly."));
        }
        Ok(())
    }
}
