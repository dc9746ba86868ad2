//! The search index of one process. The store is the truth: every search first catches up with it.

mod loading;
mod searching;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use toolyard_index::{Index, MOST_SEARCHES};
use toolyard_tools::ToolError;
use tracing::Instrument;

use self::loading::Loaded;
use crate::store::{Progress, Result, Store};

/// How long searches wait for the index to be read at first, where the store has indexes of its own.
const PATIENCE: Duration = Duration::from_millis(500);
/// A later catching up is short unless the store is overloaded, which searching in it would make worse.
const PATIENCE_ONCE_READ: Duration = Duration::from_secs(10);
/// So that the first search after a large import has little to wait for.
const IDLE_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) struct SearchIndex {
    store: Arc<dyn Store>,
    /// Where the graph of vectors is kept from one start to the next.
    graph_file: Option<PathBuf>,
    /// Only blocking threads take this lock.
    held: Arc<RwLock<Index>>,
    searches: Arc<Semaphore>,
    /// Its lock lets one task catch up at a time.
    loaded: Arc<tokio::sync::Mutex<Option<Loaded>>>,
    standing: Mutex<Standing>,
    is_linking: AtomicBool,
}

#[derive(Default)]
struct Standing {
    reached: Option<Progress>,
    catching_up_since: Option<Instant>,
    is_doubted: bool,
    was_read: bool,
}

impl SearchIndex {
    pub(crate) fn new(store: Arc<dyn Store>, graph_file: Option<PathBuf>) -> Arc<Self> {
        Arc::new(Self {
            store,
            graph_file,
            held: Arc::new(RwLock::new(Index::new(0))),
            searches: Arc::new(Semaphore::new(MOST_SEARCHES)),
            loaded: Arc::default(),
            standing: Mutex::default(),
            is_linking: AtomicBool::new(false),
        })
    }

    /// Follows the store for as long as the index is in use.
    pub(crate) async fn keep_up(index: Weak<Self>) {
        while let Some(index) = index.upgrade() {
            if let Err(error) = index.follow().await {
                tracing::debug!(%error, "the search index could not catch up");
            }
            drop(index);
            sleep(IDLE_INTERVAL).await;
        }
    }

    /// Afterwards it holds at least what the store held at `progress`.
    pub(crate) async fn catch_up(self: &Arc<Self>, progress: Progress) -> Result<()> {
        if self.has_reached(&progress) {
            return Ok(());
        }
        let mut loaded = self.loaded.clone().lock_owned().await;
        if self.has_reached(&progress) {
            return Ok(());
        }
        let is_doubted = {
            let mut standing = self.standing.lock();
            standing.catching_up_since = Some(Instant::now());
            std::mem::take(&mut standing.is_doubted)
        };
        let this = self.clone();
        // In a task of its own, which goes on when a search stops waiting.
        let load = async move {
            let outcome = this.load(&mut loaded, progress, is_doubted).await;
            let mut standing = this.standing.lock();
            (standing.reached, standing.catching_up_since) = (outcome.clone().ok(), None);
            standing.was_read |= outcome.is_ok();
            outcome.map(|_| drop(tokio::spawn(this.clone().link())))
        };
        tokio::spawn(load.in_current_span()).await.map_err(ToolError::internal)?
    }

    /// Says whether it caught up before the wait grew long.
    pub(crate) async fn catch_up_quickly(self: &Arc<Self>, progress: Progress) -> Result<bool> {
        let deadline = {
            let standing = self.standing.lock();
            let patience = if standing.was_read { PATIENCE_ONCE_READ } else { PATIENCE };
            standing.catching_up_since.unwrap_or_else(Instant::now) + patience
        };
        match timeout_at(deadline, self.catch_up(progress)).await {
            Ok(outcome) => outcome.map(|()| true),
            Err(_) => Ok(false),
        }
    }

    /// Takes in what this process has just written, so that the next search need not. If that fails or
    /// takes long, the search will do it.
    pub(crate) async fn take_in(self: &Arc<Self>) {
        if self.standing.lock().reached.is_some() {
            let _ = timeout(PATIENCE, self.follow()).await;
        }
    }

    async fn follow(self: &Arc<Self>) -> Result<()> {
        self.catch_up(self.store.progress().await?).await
    }

    /// Has the next search compare every document with the store's.
    pub(crate) fn doubt(&self) {
        self.standing.lock().is_doubted = true;
    }

    fn has_reached(&self, progress: &Progress) -> bool {
        let standing = self.standing.lock();
        !standing.is_doubted && standing.reached.as_ref() == Some(progress)
    }

    /// Links new vectors into the graph if they are many, a few at a time between searches.
    async fn link(self: Arc<Self>) {
        if self.is_linking.swap(true, Ordering::AcqRel) {
            return;
        }
        let linking = async {
            if !self.read(|index| Ok(index.needs_linking())).await? {
                return Ok(());
            }
            while self.change(Index::link_some).await? {}
            tracing::info!("the search index has linked its vectors");
            let Some(file) = self.graph_file.clone() else { return Ok(()) };
            self.read(move |index| index.save_graph(&file)).await
        };
        if let Err(error) = linking.await {
            tracing::warn!(%error, "the graph of vectors could not be made or saved");
        }
        self.is_linking.store(false, Ordering::Release);
    }

    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Index) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.searches.clone().acquire_owned().await.map_err(ToolError::internal)?;
        let held = self.held.clone();
        blocking(move || {
            let _turn = turn;
            read(&held.read())
        })
        .await
    }

    async fn change<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Index) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let held = self.held.clone();
        blocking(move || change(&mut held.write())).await
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = spawn_blocking(work).await.map_err(ToolError::internal)?;
    outcome.map_err(|cause| ToolError::unavailable(format!("The search index failed: {cause:#}.")))
}
