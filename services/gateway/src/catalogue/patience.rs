//! A source's time limit. An MCP server's starts afresh at each report of progress, and stands still
//! while its user is being asked something.

use std::{sync::Arc, time::Duration};

use tokio::{sync::Notify, time::sleep};
use toolyard_tools::{CallContext, ErrorKind, ProgressSink, ToolError};

pub(super) struct Patience {
    limit: Duration,
    heard: Arc<Notify>,
    /// For the call to run in. Its own deadline is the bound that no progress moves.
    pub(super) context: CallContext,
}

impl Patience {
    pub(super) fn new(limit: Duration, mut context: CallContext) -> Self {
        let (heard, onward) = (Arc::new(Notify::new()), context.progress);
        let hearing = heard.clone();
        context.progress = ProgressSink::new(move |progress| {
            hearing.notify_one();
            onward.report(progress);
        });
        Self { limit, heard, context }
    }

    pub(super) async fn bound<T>(
        &self,
        work: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        tokio::select! {
            biased;
            outcome = self.context.bound(work) => outcome,
            () = self.silence() => Err(ToolError::new(
                ErrorKind::Timeout,
                format!("The call passed its time limit of {:.1} s.", self.limit.as_secs_f64()),
            )),
        }
    }

    async fn silence(&self) {
        let mut rounds = self.context.asker.open_rounds();
        loop {
            let is_asking = rounds.as_mut().is_some_and(|open| *open.borrow_and_update() > 0);
            tokio::select! {
                () = self.heard.notified() => {}
                Some(()) = async { rounds.as_mut()?.changed().await.ok() } => {}
                () = sleep(self.limit), if !is_asking => return,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::time::Instant;
    use toolyard_tools::{Asker, JsonObject, Progress};

    use super::*;

    const LIMIT: Duration = Duration::from_secs(30);

    #[tokio::test(start_paused = true)]
    async fn progress_extends_the_limit_up_to_the_bound() {
        for (reports, seconds) in [(0, 30), (3, 90), (100, 600)] {
            let (patience, began) =
                (Patience::new(LIMIT, CallContext::new(20 * LIMIT)), Instant::now());
            let work = async {
                for _ in 0..reports {
                    sleep(Duration::from_secs(20)).await;
                    patience.context.progress.report(Progress {
                        done: 0.0,
                        total: None,
                        message: None,
                    });
                }
                std::future::pending().await
            };
            assert_eq!(patience.bound::<()>(work).await.unwrap_err().kind, ErrorKind::Timeout);
            assert_eq!(began.elapsed().as_secs(), seconds);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_time_that_a_user_takes_to_answer_does_not_count() {
        let (mut context, (asker, mut rounds)) =
            (CallContext::new(20 * LIMIT), Asker::new(json!({})));
        context.asker = asker;
        tokio::spawn(async move {
            let round = rounds.recv().await.unwrap();
            sleep(3 * LIMIT).await;
            round.answers.send(Ok(JsonObject::new())).unwrap();
        });
        let patience = Patience::new(LIMIT, context);
        patience.bound(patience.context.asker.ask(JsonObject::new())).await.unwrap();
    }
}
