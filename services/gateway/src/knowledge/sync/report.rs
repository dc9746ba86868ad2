//! What is shown of a collection's sync.

use serde::{Deserialize, Serialize};
use toolyard_tools::ToolError;
use utoipa::ToSchema;

use crate::store::{now, show_time};

#[derive(Serialize, ToSchema)]
pub(crate) struct SyncState {
    pub(super) state: Activity,
    /// While it runs, once the source is listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) progress: Option<Progress>,
    pub(super) last_success: Option<String>,
    pub(super) next_at: Option<String>,
    /// The last run that ended.
    pub(super) last: Option<Outcome>,
    /// How many files have a failure or a warning.
    pub(super) problems: usize,
    /// The first 1,000 of those. A list of collections leaves them out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) files: Option<Vec<FileProblem>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = SyncActivity)]
pub(super) enum Activity {
    Idle,
    Queued,
    Running,
}

/// Of the files that are new or have changed.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[schema(as = SyncProgress)]
pub(super) struct Progress {
    pub(super) done: usize,
    pub(super) total: usize,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = SyncOutcome)]
pub(super) struct Outcome {
    pub(super) status: Status,
    /// Why it failed, or why it held removals back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) warning: Option<String>,
    started_at: String,
    finished_at: String,
    pub(super) created: usize,
    pub(super) replaced: usize,
    pub(super) unchanged: usize,
    pub(super) removed: usize,
    pub(super) failed: usize,
    /// Documents that the source no longer lists, and that stay until someone confirms.
    pub(super) held: usize,
    /// Passages.
    pub(super) embedded: usize,
    #[serde(skip)]
    pub(super) progress: Option<Progress>,
}

/// A run succeeds although some files cannot be parsed, but not if some could not be fetched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = SyncStatus)]
pub(super) enum Status {
    #[default]
    Succeeded,
    Held,
    Failed,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub(crate) struct FileProblem {
    pub(super) path: String,
    /// Why it is not stored. The version before it, if there was one, stays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) warnings: Vec<String>,
}

impl Outcome {
    pub(super) fn begin() -> Self {
        Self { started_at: show_time(now()), ..Self::default() }
    }

    pub(super) fn end(mut self, ending: Result<(), ToolError>) -> Self {
        if let Err(error) = ending {
            (self.status, self.error) = (Status::Failed, Some(error.message));
        }
        Self { finished_at: show_time(now()), ..self }
    }
}
