//! The tools that an MCP server is known to have, and how they have changed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::json;
use similar::TextDiff;
use toolyard_tools::ToolSpec;

use crate::{secrets::hash, store::now};

/// Of a server that lists other tools for each person.
const MOST_VERSIONS: usize = 32;
const MOST_SETTLED_CHANGES: usize = 200;
const DIFF_TIME: std::time::Duration = std::time::Duration::from_millis(50);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Known {
    /// The versions of each tool that a pinned server may serve, the latest last.
    accepted: BTreeMap<String, Vec<ToolSpec>>,
    /// The oldest first.
    pub(crate) changes: Vec<Change>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) tool: String,
    before: Option<ToolSpec>,
    after: Option<ToolSpec>,
    pub(crate) noticed_at: i64,
}

#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) is_pinned: bool,
    /// Then a tool may have several versions at once, and one that somebody lacks is not gone.
    pub(crate) is_per_person: bool,
}

impl Known {
    /// A server's first list is taken on trust.
    pub(crate) fn first(specs: &[ToolSpec]) -> Self {
        let mut known = Self::default();
        specs.iter().for_each(|spec| known.add(spec, true));
        known
    }

    pub(crate) fn accepts(&self, spec: &ToolSpec) -> bool {
        self.accepted.get(&spec.name).is_some_and(|versions| versions.contains(spec))
    }

    pub(crate) fn awaits_acceptance(&self, change: &Change) -> bool {
        change.after.as_ref().is_some_and(|spec| !self.accepts(spec))
    }

    /// Takes in what the server lists now, and returns the changes that are news.
    pub(crate) fn notice(&mut self, specs: &[ToolSpec], terms: Terms) -> Vec<Change> {
        let mut listed = BTreeMap::<&str, Vec<Option<&ToolSpec>>>::new();
        specs.iter().for_each(|spec| listed.entry(&spec.name).or_default().push(Some(spec)));
        let gone: Vec<String> = (self.accepted.keys())
            .filter(|tool| !terms.is_per_person && !listed.contains_key(tool.as_str()))
            .cloned()
            .collect();
        listed.extend(gone.iter().map(|tool| (tool.as_str(), vec![None])));

        let mut recorded = BTreeMap::<&str, Vec<Option<&ToolSpec>>>::new();
        self.changes
            .iter()
            .for_each(|it| recorded.entry(&it.tool).or_default().push(it.after.as_ref()));
        let mut news = Vec::new();
        for (&tool, versions) in &listed {
            for &after in versions {
                let is_known = after.is_some_and(|spec| self.accepts(spec))
                    || recorded.get(tool).is_some_and(|versions| versions.contains(&after))
                    || news
                        .last()
                        .is_some_and(|it: &Change| it.tool == tool && it.after.as_ref() == after);
                if !is_known {
                    let before =
                        self.accepted.get(tool).and_then(|versions| versions.last()).cloned();
                    news.push(Change {
                        tool: tool.into(),
                        before,
                        after: after.cloned(),
                        noticed_at: now(),
                    });
                }
            }
        }

        // A change that the server has since undone or overtaken is no longer of interest.
        self.changes.retain(|change| match listed.get(change.tool.as_str()) {
            Some(versions) => versions.contains(&change.after.as_ref()),
            None => change.after.is_none(),
        });
        self.changes.extend(news.clone());
        if !terms.is_pinned {
            self.accepted.retain(|tool, _| gone.binary_search(tool).is_err());
            specs.iter().for_each(|spec| self.add(spec, terms.is_per_person));
        }
        self.forget_old_changes();
        news
    }

    /// False if the server no longer offers that version.
    pub(crate) fn accept(&mut self, tool: &str, digest: &str, terms: Terms) -> bool {
        let change = self.changes.iter().find(|it| it.tool == tool && it.digest() == digest);
        let spec = change.and_then(|change| change.after.clone());
        spec.inspect(|spec| self.add(spec, terms.is_per_person)).is_some()
    }

    fn add(&mut self, spec: &ToolSpec, keeps_others: bool) {
        let versions = self.accepted.entry(spec.name.clone()).or_default();
        if !versions.contains(spec) {
            let kept = if keeps_others { MOST_VERSIONS - 1 } else { 0 };
            versions.drain(..versions.len().saturating_sub(kept));
            versions.push(spec.clone());
        }
    }

    fn forget_old_changes(&mut self) {
        let settled =
            (0..self.changes.len()).rev().filter(|&at| !self.awaits_acceptance(&self.changes[at]));
        let (old, mut positions): (BTreeSet<_>, _) =
            (settled.skip(MOST_SETTLED_CHANGES).collect(), 0..);
        self.changes.retain(|_| positions.next().is_some_and(|at| !old.contains(&at)));
    }
}

impl Change {
    pub(crate) fn kind(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }

    /// Names the version that an admin has read, so that no later one is accepted in its place.
    pub(crate) fn digest(&self) -> String {
        hash(&json!(self.after).to_string())
    }

    pub(crate) fn diff(&self) -> String {
        let text = |spec: &Option<ToolSpec>| {
            let Some(spec) = spec else { return String::new() };
            let rest = json!({"input_schema": spec.input_schema, "annotations": spec.annotations});
            format!("{}\n{rest:#}\n", spec.description)
        };
        let (before, after) = (text(&self.before), text(&self.after));
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&before, &after);
        diff.unified_diff().header("before", "after").to_string()
    }
}

#[cfg(test)]
mod tests {
    use toolyard_tools::Annotations;

    use super::*;

    const PINNED: Terms = Terms { is_pinned: true, is_per_person: false };

    fn specs(tools: &[(&str, &str)]) -> Vec<ToolSpec> {
        let spec = |&(name, description): &(&str, &str)| ToolSpec {
            name: name.into(),
            description: description.into(),
            input_schema: Default::default(),
            output_schema: None,
            annotations: Annotations::READ_ONLY,
        };
        tools.iter().map(spec).collect()
    }

    fn kinds(changes: &[Change]) -> Vec<(&str, &str)> {
        changes.iter().map(|change| (change.tool.as_str(), change.kind())).collect()
    }

    #[test]
    fn a_change_is_news_once_and_only_the_version_that_was_read_is_accepted() {
        let (first, second) = (specs(&[("a", "1"), ("b", "1")]), specs(&[("a", "2"), ("c", "1")]));
        let mut known = Known::first(&first);
        let news = known.notice(&second, PINNED);
        assert_eq!(kinds(&news), [("a", "changed"), ("b", "removed"), ("c", "added")]);
        assert!(known.notice(&second, PINNED).is_empty() && !known.accepts(&second[0]));

        let third = specs(&[("a", "3"), ("b", "1")]);
        let later = known.notice(&third, PINNED);
        assert_eq!(kinds(&known.changes), [("a", "changed")]);
        assert!(!known.accept("a", &news[0].digest(), PINNED));
        assert!(known.accept("a", &later[0].digest(), PINNED));
        assert!(third.iter().all(|spec| known.accepts(spec)) && !known.accepts(&first[0]));
    }

    #[test]
    fn each_persons_version_stays_accepted_beside_the_others() {
        let terms = Terms { is_per_person: true, ..PINNED };
        let (mut known, both) =
            (Known::first(&specs(&[("a", "1"), ("b", "1")])), specs(&[("a", "1"), ("a", "2")]));
        let news = known.notice(&both, terms);
        assert_eq!(kinds(&news), [("a", "changed")]);
        assert!(known.accept("a", &news[0].digest(), terms));
        assert!(both.iter().all(|spec| known.accepts(spec)));
    }
}
