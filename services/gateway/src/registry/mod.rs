//! What users have added: kept in the store or declared in the config file, and published to the
//! catalogue whenever it changes.

mod auth;
mod changes;
mod credentials;
mod declared;
mod declared_api;
mod sources;
mod store;
mod tool_changes;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use futures::future::join_all;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use toolyard_runtime::{Check, HealthCheck};
use toolyard_sql::read_error;
use toolyard_tools::ToolError;

pub(crate) use self::{changes::Write, sources::Sources, store::Store};
use self::{declared::Declaration, sources::Record, store::Revisions};
use crate::{
    catalogue::{Catalogue, Contents, Kind, Known},
    config_file::ConfigFile,
    definitions::policy::Policy,
    source::Source,
    store::parse,
};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// How long a start or a registration waits for a source's first answer.
const FIRST_ANSWER: Duration = Duration::from_secs(5);

pub(crate) struct Registry {
    store: Store,
    sources: Arc<Sources>,
    catalogue: Arc<Catalogue>,
    stopping: CancellationToken,
    state: Mutex<State>,
    /// The stored entries that this replica cannot read.
    unreadable: parking_lot::Mutex<BTreeSet<(Kind, String)>>,
}

#[derive(Default)]
struct State {
    stored: Contents,
    /// Wins over a stored entry of the same name.
    declared: Contents,
    /// What each of its sources was made from.
    declarations: HashMap<String, Arc<Declaration>>,
    /// What `stored` was loaded from.
    revisions: Revisions,
    latest_revision: i64,
}

impl Registry {
    /// Loads the store and the config file, and follows the store until `stopping`.
    pub(crate) async fn start(
        store: Store,
        sources: Sources,
        catalogue: Arc<Catalogue>,
        config: ConfigFile,
        stopping: CancellationToken,
    ) -> anyhow::Result<Arc<Self>> {
        let state = State { latest_revision: -1, ..State::default() };
        let sources = Arc::new(sources);
        let (state, unreadable) = (Mutex::new(state), Default::default());
        let registry = Arc::new(Self {
            store,
            sources,
            catalogue,
            stopping: stopping.clone(),
            state,
            unreadable,
        });
        registry.declare(config).await.map_err(|problems| {
            anyhow::anyhow!("the config file cannot be used:\n  {}", problems.join("\n  "))
        })?;
        registry.reload().await?;
        let snapshot = registry.catalogue.snapshot();
        let connections = &registry.sources.connections;
        for source in connections.unstored_sources().await? {
            if !snapshot.contents.sources.contains_key(&source) {
                connections.forget_outdated(&source, None).await?;
            }
        }
        join_all(snapshot.contents.sources.values().map(|source| settle(source))).await;
        tokio::spawn(stopping.run_until_cancelled_owned(registry.clone().follow_store()));
        Ok(registry)
    }

    async fn follow_store(self: Arc<Self>) {
        let mut was_up = true;
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let outcome = self.try_reload().await;
            if let (Err(error), true) = (&outcome, was_up) {
                tracing::warn!(%error, "cannot read the registry; the tools stay as they are");
            }
            was_up = outcome.is_ok();
        }
    }

    async fn reload(&self) -> Result<(), ToolError> {
        self.try_reload().await.map_err(read_error)
    }

    /// Loads what has changed in the store. Sources that have not keep their connections.
    async fn try_reload(&self) -> sqlx::Result<()> {
        let mut state = self.state.lock().await;
        // Read first, so that a write that lands meanwhile is found by the next reload.
        let latest_revision = self.store.latest_revision().await?;
        if latest_revision == state.latest_revision {
            return Ok(());
        }
        let (revisions, mut stored) = (self.store.revisions().await?, state.stored.clone());
        let mut unreadable = self.unreadable.lock().clone();
        for (key, revision) in &state.revisions {
            // No earlier version may stand in for one that turns out to be unreadable.
            if revisions.get(key) != Some(revision) {
                stored.remove(key.0, &key.1);
                unreadable.remove(key);
            }
        }
        for (key @ (kind, name), revision) in &revisions {
            if state.revisions.get(key) != Some(revision)
                && let Some((record, _)) = self.store.get(*kind, name).await?
                && let Err(error) = self.load(*kind, name, record, &mut stored).await
            {
                tracing::error!(%kind, name, %error, "a stored entry cannot be read");
                unreadable.insert(key.clone());
            }
        }
        *self.unreadable.lock() = unreadable;
        (state.stored, state.revisions, state.latest_revision) =
            (stored, revisions, latest_revision);
        self.publish(&state);
        Ok(())
    }

    async fn load(
        &self,
        kind: Kind,
        name: &str,
        record: String,
        contents: &mut Contents,
    ) -> Result<(), ToolError> {
        let key = name.to_owned();
        match kind {
            Kind::Source => {
                let source = self.load_source(name, move || parse(&record)).await?;
                contents.sources.insert(key, source);
            }
            Kind::Skill => drop(contents.skills.insert(key, parse(&record)?)),
            Kind::Agent => drop(contents.agents.insert(key, parse(&record)?)),
            Kind::Script => drop(contents.scripts.insert(key, parse(&record)?)),
            // These three forbid something, so they hold even if they cannot be read.
            Kind::Policy => {
                let policy = parse::<Arc<Policy>>(&record);
                let held = policy.clone().unwrap_or_else(|_| Policy::denying(&record).into());
                contents.policies.insert(key, held);
                policy?;
            }
            Kind::DeletedTool => {
                let identity = parse::<Option<String>>(&record);
                contents.deleted_tools.insert(key, identity.clone().unwrap_or_default());
                identity?;
            }
            Kind::KnownTools => {
                let known = parse::<Arc<Known>>(&record);
                contents.known.insert(key, known.clone().unwrap_or_default());
                known?;
            }
        }
        Ok(())
    }

    async fn load_source(
        &self,
        name: &str,
        record: impl FnOnce() -> Result<Record, ToolError> + Send + 'static,
    ) -> Result<Arc<Source>, ToolError> {
        let (sources, name) = (self.sources.clone(), name.to_owned());
        let loading = move || Ok(Arc::new(sources.load(&name, record()?)));
        tokio::task::spawn_blocking(loading).await.map_err(ToolError::internal)?
    }

    fn publish(&self, state: &State) {
        self.catalogue.publish(state.stored.clone().overlaid_with(&state.declared));
    }
}

#[async_trait]
impl HealthCheck for Registry {
    async fn check(&self) -> Vec<Check> {
        let snapshot = self.catalogue.snapshot();
        let checks = snapshot.contents.sources.iter().map(|(name, source)| async move {
            let name = format!("{}:{name}", if source.is_api() { "api" } else { "server" });
            match source.ailment().await {
                None => Check::healthy(name),
                Some(cause) => Check::degraded(name, cause),
            }
        });
        let mut checks = join_all(checks).await;
        checks.extend(self.unreadable.lock().iter().map(|(kind, name)| {
            let effect = if *kind == Kind::Policy { ", so it denies its tools" } else { "" };
            let detail = format!(
                "This replica cannot read the stored {kind} {name:?}{effect}. Upgrade the replica, \
                 or replace the entry."
            );
            Check::degraded(format!("unreadable:{name}"), detail)
        }));
        checks
    }
}

/// Waits until a new source has been listed, or has failed to be.
async fn settle(source: &Source) {
    // The cause of a failure is shown wherever the source is.
    let _ = source.probe_within(FIRST_ANSWER).await;
}
