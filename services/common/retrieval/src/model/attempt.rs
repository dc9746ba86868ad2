//! Something costly that is made on first use, and that may fail for a while.

use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

/// How long a failure stands before the work is tried again.
const PAUSE: Duration = Duration::from_secs(60);

/// What the work gave, and when.
type Outcome<T, E> = Shared<BoxFuture<'static, (Result<T, E>, Instant)>>;

pub(crate) struct Attempt<T, E> {
    /// The latest attempt, and when the first began.
    state: Mutex<Option<(Outcome<T, E>, Instant)>>,
}

impl<T, E> Attempt<T, E>
where
    T: Clone + Send + Sync + 'static,
    E: Clone + Send + Sync + 'static,
{
    pub(crate) fn new() -> Self {
        Self { state: Mutex::default() }
    }

    pub(crate) async fn get<F>(&self, work: impl FnOnce() -> F) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        self.current(work).0.await.0
    }

    /// `None` while the work goes on, once `patience` has passed since it was first begun.
    pub(crate) async fn get_within<F>(
        &self,
        patience: Duration,
        work: impl FnOnce() -> F,
    ) -> Option<Result<T, E>>
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        let (outcome, begun) = self.current(work);
        timeout_at(begun + patience, outcome).await.ok().map(|(result, _)| result)
    }

    fn current<F>(&self, work: impl FnOnce() -> F) -> (Outcome<T, E>, Instant)
    where
        F: Future<Output = Result<T, E>> + Send + 'static,
    {
        let mut state = self.state.lock();
        let is_due = |outcome: &Outcome<T, E>| {
            outcome.peek().is_some_and(|(result, ended)| result.is_err() && ended.elapsed() > PAUSE)
        };
        if let Some(current) = state.as_ref().filter(|(outcome, _)| !is_due(outcome)) {
            return current.clone();
        }
        let outcome = work().map(|result| (result, Instant::now())).boxed().shared();
        // In a task of its own, so that a caller who gives up does not abandon a download.
        tokio::spawn(outcome.clone());
        let begun = state.as_ref().map_or_else(Instant::now, |(_, begun)| *begun);
        state.insert((outcome, begun)).clone()
    }
}
