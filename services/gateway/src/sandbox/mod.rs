//! Runs jq filters and scripts. Either can loop for ever or fill any memory, so they run in child
//! processes. A process is used again only for the same caller.

mod child;
mod javascript;
mod jq;
mod numbers;
mod workers;

use std::{num::NonZeroUsize, time::Duration};

use lru::LruCache;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use tokio_util::sync::CancellationToken;
use toolyard_tools::{CallContext, JsonObject, ToolError};

pub use self::child::sandbox_if_asked;
pub(crate) use self::workers::Worker;
use self::workers::Workers;

/// How long a filter, or a script between its calls all told, may compute.
const COMPUTING_TIME: Duration = Duration::from_secs(5);
const LARGEST_REPORT: usize = 16 << 20;
const LONGEST_FILTER: usize = 16 << 10;
const SOUND_FILTERS: NonZeroUsize = NonZeroUsize::new(256).expect("it is not zero");

pub(crate) struct Sandbox {
    workers: Workers,
    sound_filters: Mutex<LruCache<String, ()>>,
}

/// A line to the child, which answers each with one [`Report`].
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Order<'a> {
    /// With no input, the filter is only compiled.
    Filter {
        filter: String,
        #[serde(borrow)]
        input: Vec<&'a RawValue>,
        outputs: Outputs,
    },
    CompileScript(String),
    Start {
        code: String,
        args: JsonObject,
        seed: u32,
        now: i64,
    },
    /// The outcome of each call of the last report: `{ok, headers}` or `{error}`.
    Resume {
        outcomes: Vec<Box<RawValue>>,
        now: i64,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Outputs {
    /// Null if there is none.
    First,
    /// One by itself, and any other number as a list.
    All,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Report {
    /// The script waits for these. Without any, the work has ended.
    pub(crate) calls: Vec<Call>,
    pub(crate) result: Value,
    pub(crate) failure: Option<String>,
    /// What it has logged since its last report.
    pub(crate) logs: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) tool: String,
    pub(crate) arguments: JsonObject,
}

impl Sandbox {
    pub(crate) fn start(stopping: CancellationToken) -> Self {
        let workers = Workers::default();
        tokio::spawn(stopping.run_until_cancelled_owned(workers.clone().keep_ending_idle()));
        Self { workers, sound_filters: Mutex::new(LruCache::new(SOUND_FILTERS)) }
    }

    pub(crate) async fn worker(&self, context: &CallContext) -> Result<Worker, ToolError> {
        self.workers.take(context.caller.as_ref().map_or("", |caller| &caller.id)).await
    }

    pub(crate) async fn check_filter(
        &self,
        filter: &str,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        if filter.len() > LONGEST_FILTER {
            return Err(ToolError::invalid("The filter is over the limit of 16 KiB."));
        }
        if self.sound_filters.lock().get(filter).is_none() {
            let order =
                Order::Filter { filter: filter.into(), input: Vec::new(), outputs: Outputs::First };
            self.run("filter", &order, context).await?;
            self.sound_filters.lock().put(filter.to_owned(), ());
        }
        Ok(())
    }

    pub(crate) async fn filter(
        &self,
        filter: &str,
        input: &Value,
        outputs: Outputs,
        context: &CallContext,
    ) -> Result<Value, ToolError> {
        let input = serde_json::value::to_raw_value(input).map_err(ToolError::internal)?;
        self.run(
            "filter",
            &Order::Filter { filter: filter.into(), input: vec![&input], outputs },
            context,
        )
        .await
    }

    pub(crate) async fn check_script(
        &self,
        code: &str,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        self.run("script", &Order::CompileScript(code.into()), context).await.map(drop)
    }

    async fn run(
        &self,
        what: &str,
        order: &Order<'_>,
        context: &CallContext,
    ) -> Result<Value, ToolError> {
        let mut worker = self.worker(context).await?;
        let report = worker.send(what, order).await?;
        worker.release();
        report.failure.map_or(Ok(report.result), |failure| Err(ToolError::invalid(failure)))
    }
}
