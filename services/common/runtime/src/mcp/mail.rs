//! Takes a user's answer, which may come to any replica, to the replica whose call waits for it.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{sync::Semaphore, time::sleep};
use toolyard_tools::ToolError;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const LEASE: Duration = Duration::from_secs(15);
const MOST_WAITING_CALLS: usize = 256;

/// Boxes for one letter each, which all replicas share. A letter outlives its box's lease.
#[async_trait]
pub trait Mailboxes: Send + Sync + 'static {
    async fn open(&self, key: &str, lease: Duration) -> Result<(), ToolError>;

    /// Does nothing to a box that is closed.
    async fn renew(&self, key: &str, lease: Duration) -> Result<(), ToolError>;

    /// Does nothing unless the box is open and empty.
    async fn post(&self, key: &str, letter: &Value) -> Result<(), ToolError>;

    /// A box closes when its letter is taken.
    async fn take(&self, key: &str) -> Result<Found, ToolError>;
}

pub enum Found {
    Letter(Value),
    Empty,
    Closed,
}

#[derive(Clone)]
pub(crate) struct Mail {
    boxes: Arc<dyn Mailboxes>,
    /// One for each call that waits for a stateless client to come back.
    pub(super) places: Arc<Semaphore>,
}

impl Mail {
    pub(crate) fn new(boxes: Arc<dyn Mailboxes>) -> Self {
        Self { boxes, places: Arc::new(Semaphore::new(MOST_WAITING_CALLS)) }
    }

    pub(super) async fn open(&self, key: &str) -> Result<(), ToolError> {
        self.boxes.open(key, LEASE).await
    }

    pub(super) async fn post(&self, key: &str, letter: impl Serialize) -> Result<(), ToolError> {
        self.boxes.post(key, &json!(letter)).await
    }

    /// Runs `work`, and keeps the box open meanwhile.
    pub(super) async fn keep_open<T>(&self, key: &str, work: impl Future<Output = T>) -> T {
        let renewing = async {
            loop {
                sleep(LEASE / 3).await;
                // If the store stays down the box closes, which whoever waits on it is told.
                let _ = self.boxes.renew(key, LEASE).await;
            }
        };
        tokio::select! {
            done = work => done,
            never = renewing => never,
        }
    }

    /// `None` if the box is closed, or closes before a letter comes.
    pub(super) async fn wait<T: DeserializeOwned>(
        &self,
        key: &str,
    ) -> Result<Option<T>, ToolError> {
        loop {
            match self.boxes.take(key).await? {
                Found::Letter(letter) => return super::typed(&letter).map(Some),
                Found::Empty => sleep(POLL_INTERVAL).await,
                Found::Closed => return Ok(None),
            }
        }
    }
}
