//! Threads of its own for one kind of work, so that no kind waits for another.

use std::num::NonZero;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use rten::ThreadPool;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::Network;

pub(crate) struct Lane {
    pub width: usize,
    turns: Arc<Semaphore>,
    threads: Arc<ThreadPool>,
}

impl Lane {
    pub(crate) fn new(max_width: usize) -> Self {
        let width = std::thread::available_parallelism().map_or(1, NonZero::get).min(max_width);
        let threads = Arc::new(ThreadPool::with_num_threads(width));
        Self { width, turns: Arc::new(Semaphore::new(width)), threads }
    }

    /// Texts run side by side, not as a batch: the model quantises a batch as a whole, which would
    /// make a text's result depend on its neighbours.
    pub(crate) async fn run(
        &self,
        network: &Arc<Network>,
        question: Option<&str>,
        texts: Vec<String>,
    ) -> anyhow::Result<Vec<Vec<f32>>> {
        let run = |text| self.run_one(network.clone(), question.map(str::to_owned), text);
        let runs: Vec<_> = texts.into_iter().map(run).collect();
        // Twice the width, so that a thread does not idle while a longer text ahead is finished.
        stream::iter(runs).buffered(2 * self.width).try_collect().await
    }

    async fn run_one(
        &self,
        network: Arc<Network>,
        question: Option<String>,
        text: String,
    ) -> anyhow::Result<Vec<f32>> {
        let (turn, threads) = (self.turns.clone().acquire_owned().await?, self.threads.clone());
        let run = spawn_blocking(move || {
            let _turn = turn;
            network.run(question.as_deref(), &text, threads)
        });
        run.await?
    }
}
