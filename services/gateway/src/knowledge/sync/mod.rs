//! Keeps each collection equal to its source.
//!
//! A `feed` lists a source's files and reads them. A `run` compares that list with the documents,
//! each of which records its file's version, so a run that is cut off has nothing to hand over: the
//! next finds what is left to do. The `ledger` says when a run is due, and which replica has it.

mod feed;
mod folder;
mod git;
mod ledger;
mod patterns;
mod report;
mod run;
mod source;
mod tools;
mod web;

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;
use toolyard_base::outbound::Outbound;
use toolyard_tools::{CallContext, Caller, JsonObject, Scope, ToolError};

use self::{
    ledger::{Claim, LEASE},
    report::Outcome,
    run::Run,
    source::Kind,
};
pub(crate) use self::{
    ledger::{Ledger, Row},
    report::SyncState,
    source::Source,
};
use super::Knowledge;
use crate::{checkpoint::Checkpoint, store::vault::Vault};

const RUNS_AT_ONCE: usize = 2;
const POLL: Duration = Duration::from_secs(1);
const HEARTBEAT: Duration = Duration::from_secs(1);
const LONGEST_RUN: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub(crate) struct Syncs {
    pub(crate) ledger: Ledger,
    pub(crate) checkpoint: Arc<Checkpoint>,
    pub(crate) knowledge: Knowledge,
    pub(crate) outbound: Outbound,
    pub(crate) vault: Vault,
    /// The most bytes in one file.
    pub(crate) file_limit: usize,
    /// The config file's sources, by collection.
    pub(crate) declared: Mutex<HashMap<String, Source>>,
    pub(crate) requested: Notify,
}

/// A collection's sync as the caller of what it does.
pub(crate) fn context(collection: &str, scope: Scope) -> CallContext {
    let mut context = CallContext::new(LONGEST_RUN);
    let caller =
        Caller::new(format!("sync:{collection}"), format!("sync of {collection}"), vec![scope]);
    context.caller = Some(Arc::new(caller));
    context
}

impl Syncs {
    /// Reads a source that came in a request, and fails if it could not be synced.
    pub(crate) async fn check(
        &self,
        collection: &str,
        fields: JsonObject,
    ) -> Result<Source, ToolError> {
        let stored = self.ledger.row(collection).await?.map(|row| row.source).unwrap_or_default();
        let source = Source::updating(fields, collection, &stored, &self.vault)?;
        match &source.kind {
            Kind::Git(git) => self.outbound.client_for(&git.url.0).map(drop)?,
            Kind::Web(web) => self.outbound.client_for(&web.url.0).map(drop)?,
            Kind::Tools(tools) => tools.check(&self.checkpoint, collection).await?,
            Kind::Folder(_) => {
                return Err(ToolError::invalid(
                    "A folder can be a source only in the config file, as no request may read the \
                     server's files. To follow one of your own, use `toolyard ingest --watch`.",
                ));
            }
        }
        Ok(source)
    }

    /// A source that is new or has changed is synced at once.
    pub(crate) async fn set(
        &self,
        collection: &str,
        source: Option<&Source>,
    ) -> Result<(), ToolError> {
        let Some(source) = source else { return self.ledger.remove(collection).await };
        let stored = self.ledger.row(collection).await?.map(|row| row.source).unwrap_or_default();
        if Source::open(collection, &stored, &self.vault).is_ok_and(|old| old == *source) {
            return Ok(());
        }
        self.ledger.put(collection, &source.sealed(collection, &self.vault)?).await?;
        self.requested.notify_one();
        Ok(())
    }

    /// The file may have changed since the last start, so its sources are synced at each.
    pub(crate) async fn declare(
        &self,
        collection: &str,
        source: Option<Source>,
    ) -> Result<(), ToolError> {
        let Some(source) = source else { return self.ledger.remove(collection).await };
        self.declared.lock().insert(collection.to_owned(), source);
        self.ledger.put(collection, "").await
    }

    pub(crate) async fn request(&self, collection: &str, confirms: bool) -> Result<(), ToolError> {
        let Some((_, state)) = self.show(self.ledger.row(collection).await?).await? else {
            return Err(ToolError::conflict(format!(
                "The collection {collection:?} has no source."
            )));
        };
        let confirmed = state.last.filter(|_| confirms).map_or(0, |last| last.held);
        self.ledger.request(collection, confirmed).await?;
        self.requested.notify_one();
        Ok(())
    }

    /// The source without its secrets, and how its sync stands.
    pub(crate) async fn show(
        &self,
        row: Option<Row>,
    ) -> Result<Option<(JsonObject, SyncState)>, ToolError> {
        let Some(row) = row else { return Ok(None) };
        let shown = match row.source.as_str() {
            "" => self.declared.lock().get(&row.collection).map(Source::shown),
            stored => Some(Source::shown_of(stored)?),
        };
        let state = self.ledger.state(row).await?;
        Ok(shown.map(|shown| (shown, state)))
    }

    /// Takes up the runs that are due, until the host stops.
    pub(crate) async fn keep_running(self: Arc<Self>, stopping: CancellationToken) {
        let mut runs = JoinSet::new();
        while !stopping.is_cancelled() {
            while runs.len() < RUNS_AT_ONCE {
                let is_known = |name: &str| self.declared.lock().contains_key(name);
                // The health check reports a store that is down.
                let Ok(Some(claim)) = self.ledger.claim(is_known).await else { break };
                runs.spawn(self.clone().run(claim, stopping.clone()));
            }
            tokio::select! {
                _ = timeout(POLL, self.requested.notified()) => {}
                Some(_) = runs.join_next() => {}
                () = stopping.cancelled() => {}
            }
        }
        runs.join_all().await;
    }

    async fn run(self: Arc<Self>, claim: Claim, stopping: CancellationToken) {
        let collection = &claim.collection;
        let source = match claim.source.as_str() {
            "" => self
                .declared
                .lock()
                .get(collection)
                .cloned()
                .ok_or_else(|| ToolError::internal("no source")),
            stored => Source::open(collection, stored, &self.vault),
        };
        let every = source.as_ref().ok().and_then(|source| source.every);
        let outcome = Mutex::new(Outcome::begin());
        let working = async { Run::perform(&self, &claim, &source?, &outcome).await };
        let noted = tokio::select! {
            ending = Box::pin(working) => {
                let outcome = outcome.lock().clone().end(ending);
                tracing::info!(collection, status = ?outcome.status, error = outcome.error, "a sync ended");
                self.ledger.finish(&claim, &outcome, every).await
            }
            () = self.keep_lease(&claim, &outcome) => self.ledger.give_up(&claim).await,
            () = stopping.cancelled() => self.ledger.give_up(&claim).await,
        };
        if let Err(error) = noted {
            tracing::warn!(collection, %error, "cannot note the end of a sync; it will run again");
        }
    }

    /// Returns when the run is no longer this replica's, or is not known to be.
    async fn keep_lease(&self, claim: &Claim, outcome: &Mutex<Outcome>) {
        let mut held_until = Instant::now() + LEASE - 2 * HEARTBEAT;
        loop {
            sleep(HEARTBEAT).await;
            let (asked_at, progress) = (Instant::now(), outcome.lock().progress);
            match timeout_at(held_until, self.ledger.renew(claim, progress)).await {
                Ok(Ok(true)) => held_until = asked_at + LEASE - 2 * HEARTBEAT,
                Ok(Err(_)) if Instant::now() < held_until => {}
                _ => return,
            }
        }
    }
}
