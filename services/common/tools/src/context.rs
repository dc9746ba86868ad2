use std::{fmt, sync::Arc, time::Duration};

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{Asker, Caller, ErrorKind, ToolError};

/// What every call carries from the door that took it down to the tool that runs it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallContext {
    /// Who is calling; `None` where callers are not authenticated.
    pub caller: Option<Arc<Caller>>,
    /// The agent whose tools the call is limited to.
    pub agent: Option<String>,
    pub origin: Origin,
    pub deadline: Instant,
    pub cancellation: CancellationToken,
    pub progress: ProgressSink,
    /// Set if a program reads the result: it comes whole, up to this many bytes, or the call fails.
    #[doc(hidden)]
    pub whole_result: Option<usize>,
    /// A JSON result may come whole up to this many bytes, though it is over the limit for results.
    #[doc(hidden)]
    pub whole_json: Option<usize>,
    /// A jq filter, whose selection takes the place of the result.
    #[doc(hidden)]
    pub select: Option<String>,
    /// The most bytes of a result that the caller has room for, if it has a limit of its own.
    #[doc(hidden)]
    pub room: Option<usize>,
    /// A tool that may write is refused.
    #[doc(hidden)]
    pub only_reads: bool,
    /// The run of a script that the call is a part of.
    #[doc(hidden)]
    pub script: Option<Arc<str>>,
    #[doc(hidden)]
    pub asker: Asker,
}

/// Who chose to make a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// A client named the tool itself.
    #[default]
    Direct,
    /// A model or the planner picked it during a chat turn.
    Chat,
}

impl CallContext {
    /// A direct, anonymous call that must end within `timeout`.
    pub fn new(timeout: Duration) -> Self {
        Self {
            caller: None,
            agent: None,
            origin: Origin::Direct,
            deadline: Instant::now() + timeout,
            cancellation: CancellationToken::new(),
            progress: ProgressSink::default(),
            whole_result: None,
            whole_json: None,
            select: None,
            room: None,
            only_reads: false,
            script: None,
            asker: Asker::default(),
        }
    }

    /// The same context, ending after `timeout` if that is sooner than its deadline.
    pub fn within(&self, timeout: Duration) -> Self {
        Self { deadline: self.deadline.min(Instant::now() + timeout), ..self.clone() }
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Runs `work`, and drops it when the deadline passes or the call is cancelled.
    pub async fn bound<T>(
        &self,
        work: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        let allowed = self.time_left();
        tokio::select! {
            biased;
            () = self.cancellation.cancelled() => {
                Err(ToolError::new(ErrorKind::Cancelled, "The call was cancelled."))
            }
            outcome = work => outcome,
            () = tokio::time::sleep_until(self.deadline) => Err(ToolError::new(
                ErrorKind::Timeout,
                format!("The call passed its time limit of {:.1} s.", allowed.as_secs_f64()),
            )),
        }
    }
}

/// How far a running call has come.
#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    pub done: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

/// Where a tool reports progress. The default discards it.
#[derive(Clone, Default)]
pub struct ProgressSink(Option<Arc<dyn Fn(Progress) + Send + Sync>>);

impl ProgressSink {
    /// `deliver` must not block: drop a report rather than wait for a slow reader.
    pub fn new(deliver: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(deliver)))
    }

    pub fn report(&self, progress: Progress) {
        if let Some(deliver) = &self.0 {
            deliver(progress);
        }
    }

    pub fn is_listening(&self) -> bool {
        self.0.is_some()
    }
}

impl fmt::Debug for ProgressSink {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ProgressSink").field("listening", &self.is_listening()).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn work_ends_at_the_earlier_deadline() {
        let context = CallContext::new(Duration::from_secs(2)).within(Duration::from_secs(30));
        let error = context.bound::<()>(pending()).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Timeout);
        assert!(error.message.starts_with("The call passed its time limit of 2.0 s."), "{error}");
    }

    #[tokio::test]
    async fn a_cancelled_call_never_starts() {
        let context = CallContext::new(Duration::from_secs(30));
        context.cancellation.cancel();
        let error = context.bound(async { Ok(()) }).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Cancelled);
    }
}
