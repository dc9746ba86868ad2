//! What users have added.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use toolyard_tools::{ToolList, ToolSpec};

use super::Known;
use crate::{
    definitions::{Agent, Skill, policy::Policy},
    scripts::SavedScript,
    source::{Source, SourceTools, source_of},
};

/// The entries of each kind, by name.
#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub(crate) sources: BTreeMap<String, Arc<Source>>,
    pub(crate) skills: BTreeMap<String, Arc<Skill>>,
    pub(crate) agents: BTreeMap<String, Arc<Agent>>,
    pub(crate) policies: BTreeMap<String, Arc<Policy>>,
    pub(crate) scripts: BTreeMap<String, Arc<SavedScript>>,
    /// By the name that each had when it was deleted, with its [identity](SourceTools::identity).
    pub(crate) deleted_tools: BTreeMap<String, Option<String>>,
    /// By the name of their server.
    pub(crate) known: BTreeMap<String, Arc<Known>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// An API or an MCP server. Their names start tool names, so they share one set of names.
    Source,
    Skill,
    Agent,
    Policy,
    DeletedTool,
    KnownTools,
    Script,
}

impl Contents {
    /// A source's tools but those that are withheld or deleted. One stays deleted if its name or its
    /// identity stays the same.
    pub(crate) fn kept(&self, tools: &dyn SourceTools) -> ToolList {
        let specs = tools.specs();
        let source = specs.first().and_then(|spec| source_of(&spec.name));
        let deleted = self.deleted_tools.iter().filter(|(name, _)| source_of(name) == source);
        let identities: BTreeSet<_> = deleted.map(|(_, identity)| identity).collect();
        if identities.is_empty() && source.and_then(|it| self.pinned(it)).is_none() {
            return specs;
        }
        let kept = specs.iter().filter(|spec| {
            !self.deleted_tools.contains_key(&spec.name)
                && !identities.contains(&tools.identity(&spec.name))
                && !self.withholds(tools, spec)
        });
        kept.cloned().collect()
    }

    /// A tool with no identity is not its server's own.
    pub(crate) fn withholds(&self, tools: &dyn SourceTools, spec: &ToolSpec) -> bool {
        let known = source_of(&spec.name).and_then(|source| self.pinned(source));
        known.is_some_and(|known| !known.accepts(spec) && tools.identity(&spec.name).is_some())
    }

    fn pinned(&self, source: &str) -> Option<&Known> {
        self.sources
            .get(source)
            .filter(|it| it.is_pinned())
            .and(self.known.get(source))
            .map(|it| &**it)
    }

    pub(crate) fn contains(&self, kind: Kind, name: &str) -> bool {
        match kind {
            Kind::Source => self.sources.contains_key(name),
            Kind::Skill => self.skills.contains_key(name),
            Kind::Agent => self.agents.contains_key(name),
            Kind::Policy => self.policies.contains_key(name),
            Kind::Script => self.scripts.contains_key(name),
            Kind::KnownTools => self.known.contains_key(name),
            Kind::DeletedTool => self.deleted_tools.contains_key(name),
        }
    }

    pub(crate) fn remove(&mut self, kind: Kind, name: &str) {
        match kind {
            Kind::Source => drop(self.sources.remove(name)),
            Kind::Skill => drop(self.skills.remove(name)),
            Kind::Agent => drop(self.agents.remove(name)),
            Kind::Policy => drop(self.policies.remove(name)),
            Kind::Script => drop(self.scripts.remove(name)),
            Kind::KnownTools => drop(self.known.remove(name)),
            Kind::DeletedTool => drop(self.deleted_tools.remove(name)),
        }
    }

    pub(crate) fn overlaid_with(mut self, other: &Self) -> Self {
        self.sources.extend(other.sources.clone());
        self.skills.extend(other.skills.clone());
        self.agents.extend(other.agents.clone());
        self.policies.extend(other.policies.clone());
        self.scripts.extend(other.scripts.clone());
        self
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Source => "API or server",
            Self::Skill => "skill",
            Self::Agent => "agent",
            Self::Policy => "policy",
            Self::DeletedTool => "deleted tool",
            Self::KnownTools => "record of tools",
            Self::Script => "script",
        })
    }
}
