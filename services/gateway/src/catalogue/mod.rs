//! Every tool, wherever it runs, and what each caller sees of them.

mod contents;
mod known;
mod patience;
mod search;
mod snapshot;
mod target;
mod view;

use std::{fmt::Display, sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::sync::watch;
use toolyard_tools::{CallContext, Changes, Errand, RUN_SCRIPT, ToolError, admission::admit};

pub(crate) use self::{
    contents::{Contents, Kind},
    known::{Known, Terms},
    search::{Matches, Ranking, Search},
    snapshot::Snapshot,
    target::Target,
    view::View,
};
use crate::{
    connections::holder_of,
    source::{BuiltinTools, source_of},
};

pub(crate) struct Catalogue {
    /// How long a call may take whose source has no limit of its own.
    pub(crate) usual_time: Duration,
    builtin: Arc<BuiltinTools>,
    /// Locked while a snapshot is made, so that only one is.
    contents: Mutex<Arc<Contents>>,
    snapshot: ArcSwap<Snapshot>,
    changed: watch::Sender<()>,
}

pub(crate) fn no_such(kind: impl Display, name: &str) -> ToolError {
    let name: String = name.chars().take(128).collect();
    ToolError::not_found(format!("There is no {kind} {name:?}."))
}

impl Catalogue {
    /// Whatever changes the built-in tools or a server's must tell `changed` afterwards.
    pub(crate) fn new(
        builtin: Arc<BuiltinTools>,
        changed: watch::Sender<()>,
        usual_time: Duration,
    ) -> Self {
        let snapshot = Snapshot::new(changed.subscribe(), &builtin, Arc::default());
        Self {
            usual_time,
            builtin,
            contents: Mutex::default(),
            snapshot: Arc::new(snapshot).into(),
            changed,
        }
    }

    pub(crate) fn publish(&self, contents: Contents) {
        *self.contents.lock() = Arc::new(contents);
        self.changed.send_replace(());
    }

    /// The catalogue as it is now. The first reader after a change makes the new snapshot.
    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        let snapshot = self.snapshot.load_full();
        if !snapshot.is_stale() {
            return snapshot;
        }
        let contents = self.contents.lock();
        if self.snapshot.load().is_stale() {
            let fresh = Snapshot::new(self.changed.subscribe(), &self.builtin, contents.clone());
            self.snapshot.store(Arc::new(fresh));
        }
        self.snapshot.load_full()
    }

    pub(crate) fn changes(&self) -> Changes {
        self.changed.subscribe()
    }

    /// Judges a call of `name`: fails if it may not be made, and says whether it needs approval.
    pub(crate) async fn resolve(
        &self,
        name: &str,
        context: &CallContext,
    ) -> Result<Target, ToolError> {
        let target = self.admit(name, context).await?;
        if !target.must_list_first {
            return Ok(target);
        }
        // The call is judged by the tool that it will meet, not by the one that was last seen.
        Box::pin(target.list_own(context)).await?;
        Box::pin(self.admit(name, context)).await
    }

    /// The same for a server's prompt or resources, which `name` stands for.
    pub(crate) fn resolve_errand(
        &self,
        errand: Errand,
        name: &str,
        context: &CallContext,
    ) -> Result<Target, ToolError> {
        let snapshot = self.snapshot();
        let admission = snapshot.seen_by(context)?.admit_reading(name)?;
        let target =
            Target::of_errand(&snapshot, errand, name, admission, context, self.usual_time);
        target.ok_or_else(|| no_such("prompt or resource", name))
    }

    async fn admit(&self, name: &str, context: &CallContext) -> Result<Target, ToolError> {
        let target = if name == RUN_SCRIPT {
            Target::of_run_script(self.snapshot().seen_by(context)?.admit_by_policy(name)?, context)
        } else {
            let (snapshot, position) = self.find(name, context).await?;
            let admission = admit(snapshot.subject(position, context.caller.as_deref()), context)?;
            Target::new(&snapshot, position, admission, context, self.usual_time)
        };
        let refusal = match (&context.script, target.writes && context.only_reads) {
            (Some(_), _) if target.script().is_some() => {
                "is a script, which another script cannot call"
            }
            (Some(_), true) => "may change data, and this script may only read",
            (None, true) => "may change data, so it cannot be run with read. Use execute",
            (_, false) => return Ok(target),
        };
        Err(ToolError::denied(format!("{} {refusal}.", target.name)))
    }

    /// The tool that `name` stands for, if it is within the caller's reach.
    pub(crate) async fn find(
        &self,
        name: &str,
        context: &CallContext,
    ) -> Result<(Arc<Snapshot>, usize), ToolError> {
        let (mut snapshot, holder) = (self.snapshot(), holder_of(context.caller.as_deref()));
        if !snapshot.positions_of(name).any(|at| snapshot.is_for(at, holder)) {
            Box::pin(self.reach_own_edition(name, context)).await?;
            let outage = Box::pin(self.reach_owner(name)).await.err();
            snapshot = self.snapshot();
            if let (Some(outage), None) = (outage, snapshot.position_of(name)) {
                let unknown = snapshot.seen_by(context)?.unknown(name);
                return Err(ToolError::unavailable(format!("{unknown} {outage}")));
            }
        }
        let position = snapshot.seen_by(context)?.locate(name)?;
        Ok((snapshot, position))
    }

    /// The name in the catalogue of the tool that answers to `spelling`.
    pub(crate) fn real_name(&self, spelling: &str) -> Option<String> {
        let snapshot = self.snapshot();
        snapshot.position_of(spelling).map(|position| snapshot.specs[position].name.clone())
    }

    /// Fails if no tool answers to a skill's `tool`, unless what would have it is down.
    pub(crate) async fn refuse_if_unknown(&self, tool: &str) -> Result<(), ToolError> {
        let may_be_late = self.reach_owner(tool).await.is_err();
        let snapshot = self.snapshot();
        if may_be_late || !snapshot.matching(tool).is_empty() {
            return Ok(());
        }
        Err(ToolError::invalid(format!("`tools`: {}", snapshot.whole().unknown(tool))))
    }

    /// Fails with the link to connect, if the tool would be of a server that the caller has not.
    async fn reach_own_edition(&self, tool: &str, context: &CallContext) -> Result<(), ToolError> {
        let source =
            source_of(tool).and_then(|it| self.snapshot().contents.sources.get(it).cloned());
        match source.and_then(|source| source.tools.clone().ok()) {
            Some(tools) if tools.access().is_some_and(|access| access.is_per_person()) => {
                tools.list_own(&context.within(self.usual_time)).await
            }
            _ => Ok(()),
        }
    }

    /// Asks whatever would own a tool that is not listed for its list. Fails if that is down.
    async fn reach_owner(&self, tool: &str) -> Result<(), ToolError> {
        if let Some(source) = source_of(tool) {
            return match self.snapshot().contents.sources.get(source) {
                Some(source) => source.probe().await,
                None => Ok(()),
            };
        }
        match self.builtin.reach_late_services().await.join(", ") {
            down if down.is_empty() => Ok(()),
            down => Err(ToolError::unavailable(format!(
                "It may belong to a service that is unavailable: {down}."
            ))),
        }
    }
}
