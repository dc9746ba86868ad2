//! Telling a slow query from a server that is gone.
//!
//! A host that vanishes closes no connection, and neo4rs retries for a minute while a server shuts
//! down. A query may rightly take that long, so a trivial one is asked beside it.

use std::io;
use std::time::Duration;

use neo4rs::{Config, Error, Graph};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

/// How long a query waits before the server is doubted, and how long a finding holds.
const INTERVAL: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(6);

pub(super) struct Pulse {
    settings: Config,
    /// When the server was last asked, and what was wrong. All who wait share one question.
    last: Mutex<Option<(Instant, Option<String>)>>,
}

impl Pulse {
    pub(super) fn new(settings: Config) -> Self {
        Self { settings, last: Mutex::default() }
    }

    /// Ends only if the server stops answering.
    pub(super) async fn stopped(&self) -> Error {
        loop {
            sleep(INTERVAL).await;
            let mut last = self.last.lock().await;
            if last.as_ref().is_none_or(|(at, _)| at.elapsed() >= INTERVAL) {
                let fault = Box::pin(self.fault()).await;
                *last = Some((Instant::now(), fault));
            }
            if let Some((_, Some(fault))) = &*last {
                return io::Error::other(fault.clone()).into();
            }
        }
    }

    /// It asks on a new connection, as those of the pool may all be waiting.
    async fn fault(&self) -> Option<String> {
        let ask = async { Graph::connect(self.settings.clone())?.run("RETURN 1").await };
        match timeout(PATIENCE, ask).await {
            Ok(Err(Error::IOError { detail })) => Some(detail.to_string()),
            // Even a refusal is an answer.
            Ok(_) => None,
            Err(_) => Some(format!("it has not answered for {} seconds", PATIENCE.as_secs())),
        }
    }
}
