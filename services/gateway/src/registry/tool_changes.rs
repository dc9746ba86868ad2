//! Notices when an MCP server changes a tool, and keeps what an admin has accepted.

use std::{collections::HashMap, sync::Arc, time::Duration};

use serde_json::json;
use toolyard_sql::read_error;
use toolyard_tools::{ToolError, ToolSpec};

use super::{Kind, Registry, parse};
use crate::{
    audit::Audit,
    catalogue::{Known, Terms, no_such},
    source::{Source, SourceTools, source_of},
};

/// A server that changes all the time cannot make us write more often.
const PAUSE: Duration = Duration::from_millis(250);
const RETRY_PAUSE: Duration = Duration::from_secs(5);
const MOST_TRIES: usize = 8;

impl Registry {
    /// Acts only when this replica's own list changes. One that has yet to hear of a change would
    /// otherwise take it for undone.
    pub(crate) async fn watch_tools(self: Arc<Self>, audit: Audit) {
        let (mut changes, mut seen) = (self.catalogue.changes(), HashMap::new());
        loop {
            let contents = self.catalogue.snapshot().contents.clone();
            let mut has_failed = false;
            seen.retain(|name, _| {
                contents.sources.contains_key(name) && contents.known.contains_key(name)
            });
            for (name, source) in contents.sources.iter().filter(|(_, source)| !source.is_api()) {
                let Ok(tools) = &source.tools else { continue };
                let now = (source.is_pinned(), versions(&**tools));
                if now.1.is_empty() || seen.get(name) == Some(&now) {
                    continue;
                }
                match self.notice(name, &now.1, terms(source), &audit).await {
                    Ok(()) => drop(seen.insert(name.clone(), now)),
                    Err(_) => has_failed = true,
                }
            }
            drop(contents);
            tokio::time::sleep(if has_failed { RETRY_PAUSE } else { PAUSE }).await;
            if !has_failed && changes.changed().await.is_err() {
                return;
            }
        }
    }

    /// Takes a new server's list on trust now, so that a change right after it is one.
    pub(super) async fn trust_first_list(
        &self,
        name: &str,
        source: &Source,
    ) -> Result<(), ToolError> {
        let specs = source.tools.as_deref().map(versions).unwrap_or_default();
        let first = |known: Option<Known>| {
            ((known.is_none() && !specs.is_empty()).then(|| Known::first(&specs)), ())
        };
        self.revise_known(name, first).await
    }

    pub(crate) async fn accept_tool(&self, tool: &str, digest: &str) -> Result<(), ToolError> {
        let snapshot = self.current().await?;
        let source = source_of(tool).and_then(|name| snapshot.contents.sources.get_key_value(name));
        let (name, source) = source.ok_or_else(|| no_such("changed tool", tool))?;
        let accept = |known: Option<Known>| {
            let mut known = known.unwrap_or_default();
            let is_accepted = known.accept(tool, digest, terms(source));
            (is_accepted.then_some(known), is_accepted)
        };
        if self.revise_known(name, accept).await? {
            return Ok(());
        }
        Err(ToolError::conflict(format!(
            "{tool} has no change with this digest. The server may have changed it again: read the \
             change anew."
        )))
    }

    async fn notice(
        &self,
        name: &str,
        specs: &[ToolSpec],
        terms: Terms,
        audit: &Audit,
    ) -> Result<(), ToolError> {
        let notice = |known: Option<Known>| match known {
            Some(before) => {
                let mut known = before.clone();
                let news = known.notice(specs, terms);
                ((known != before).then_some(known), news)
            }
            None => (Some(Known::first(specs)), Vec::new()),
        };
        for change in self.revise_known(name, notice).await? {
            let is_withheld = terms.is_pinned && change.kind() != "removed";
            let diff = change.diff();
            let lines =
                Vec::from_iter(diff.lines().skip(2).filter(|line| line.starts_with(['+', '-'])));
            let details = json!({"kind": change.kind(), "withheld": is_withheld, "diff": lines});
            let entry = audit.begin_for("tool change", None).about_tool(&change.tool);
            entry.with_arguments(&details.as_object().cloned().unwrap_or_default()).end(Ok(()))?;
        }
        Ok(())
    }

    /// Stores what `revise` makes of the entry, if anything. Of replicas that race, one writes first,
    /// and the others then revise what it wrote.
    async fn revise_known<T>(
        &self,
        name: &str,
        revise: impl Fn(Option<Known>) -> (Option<Known>, T),
    ) -> Result<T, ToolError> {
        for _ in 0..MOST_TRIES {
            let stored = self.store.get(Kind::KnownTools, name).await.map_err(read_error)?;
            let (record, revision) = stored.unzip();
            let (revised, outcome) = revise(record.as_deref().map(parse).transpose()?);
            let Some(revised) = revised else { return Ok(outcome) };
            if self.write(Kind::KnownTools, name, &revised, revision).await? {
                return Ok(outcome);
            }
        }
        Err(ToolError::conflict(format!("The tools of {name} keep changing. Try again.")))
    }
}

fn terms(source: &Source) -> Terms {
    let access = source.tools.as_ref().ok().and_then(|tools| tools.access());
    Terms {
        is_pinned: source.is_pinned(),
        is_per_person: access.is_some_and(|it| it.is_per_person()),
    }
}

/// Every version of every tool that the server lists for anyone.
fn versions(tools: &dyn SourceTools) -> Vec<ToolSpec> {
    let of = |tools: &dyn SourceTools| {
        let specs = tools.specs();
        Vec::from_iter(specs.iter().filter(|it| tools.identity(&it.name).is_some()).cloned())
    };
    match tools.editions() {
        Some(editions) => editions.iter().flat_map(|edition| of(&*edition.tools)).collect(),
        None => of(tools),
    }
}
