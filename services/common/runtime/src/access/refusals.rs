//! Sums up the requests that are turned away, for the audit trail.

use std::{collections::HashMap, sync::Arc, time::Duration};

use http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::Notify;
use toolyard_proto::current::Refusal;
use toolyard_tools::Caller;

use super::Doorkeeper;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(250);
/// Past this many kinds between two reports, refusals are summed by their status alone.
const MOST_KINDS: usize = 64;

#[derive(Default)]
pub(crate) struct Refusals {
    counts: Mutex<HashMap<Kind, u64>>,
    news: Notify,
}

#[derive(Default, PartialEq, Eq, Hash)]
struct Kind {
    status: u16,
    reason: String,
    caller: String,
    caller_name: String,
}

impl Refusals {
    /// `reason` must quote nothing of the request, or each request could be a kind of its own.
    pub(crate) fn count(&self, status: StatusCode, reason: &str, caller: Option<&Caller>) {
        let (caller, caller_name) =
            caller.map(|it| (it.id.clone(), it.name.clone())).unwrap_or_default();
        let status = status.as_u16();
        let mut kind = Kind { status, reason: reason.to_owned(), caller, caller_name };
        let mut counts = self.counts.lock();
        if counts.len() >= MOST_KINDS && !counts.contains_key(&kind) {
            kind = Kind { status, ..Kind::default() };
        }
        *counts.entry(kind).or_default() += 1;
        self.news.notify_one();
    }

    pub(crate) async fn keep_reporting(self: Arc<Self>, to: Arc<dyn Doorkeeper>) {
        loop {
            self.news.notified().await;
            let counts = std::mem::take(&mut *self.counts.lock());
            let sums = counts.into_iter().map(|(kind, count)| {
                let Kind { status, reason, caller, caller_name } = kind;
                Refusal { status: status.into(), reason, caller, caller_name, count }
            });
            to.record_refusals(sums.collect()).await;
            tokio::time::sleep(SHORTEST_INTERVAL).await;
        }
    }
}
