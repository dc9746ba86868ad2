//! The catalogue at one moment.

use std::{
    collections::{BTreeSet, HashMap},
    num::NonZeroUsize,
    ops::Range,
    sync::{Arc, OnceLock},
};

use lru::LruCache;
use parking_lot::Mutex;
use toolyard_tools::{
    ArgumentNames, Caller, Changes, JsonObject, Relay, ToolList, ToolSpec, admission::Subject,
    fold_name, shape,
};

use super::{Contents, search::Indexes};
use crate::{
    definitions::{
        Agent, Skill,
        policy::{Action, Policy, ToolPattern},
    },
    scripts::{self, ScriptTools},
    source::{BuiltinTools, Edition, Readers, SourceTools, source_of},
};

const REMEMBERED_KEY_LIMITS: NonZeroUsize = NonZeroUsize::new(256).expect("it is not zero");

/// Never changes. A tool is known by its position in `specs`.
pub(crate) struct Snapshot {
    pub(crate) contents: Arc<Contents>,
    pub(crate) specs: ToolList,
    pub(super) indexes: Indexes,
    owners: Vec<Owner>,
    /// Where the tools of each API, server and service are.
    sources: Vec<(Arc<str>, Range<usize>)>,
    /// Of the few tools that have an argument whose own name is not legal.
    argument_names: HashMap<usize, ArgumentNames>,
    /// A built-in tool is here under its folded name, and any other under its exact one.
    position_by_key: HashMap<String, usize>,
    /// For the first tool of a name, those of that name in other people's editions.
    namesakes: HashMap<usize, Vec<usize>>,
    pub(super) has_editions: bool,
    /// Each agent's tools, worked out when first needed.
    agent_tools: HashMap<String, OnceLock<BTreeSet<usize>>>,
    key_tools: Mutex<LruCache<Vec<String>, Arc<BTreeSet<usize>>>>,
    /// Those that match each tool.
    policies: Vec<Vec<Arc<Policy>>>,
    inputs: Changes,
}

#[derive(Clone)]
pub(super) struct Owner {
    pub(super) name: Arc<str>,
    pub(super) tools: Arc<dyn SourceTools>,
    /// `None` if its tools are the same for everyone.
    pub(super) readers: Option<Arc<Readers>>,
}

impl Snapshot {
    /// `inputs` is subscribed before anything is read, so that no change can be missed.
    pub(super) fn new(inputs: Changes, builtin: &BuiltinTools, contents: Arc<Contents>) -> Self {
        let added = (contents.sources.iter())
            .filter_map(|(name, source)| Some((name.as_str(), source.tools.clone().ok()?)));
        let saved = Arc::new(ScriptTools(contents.scripts.clone())) as Arc<dyn SourceTools>;
        let added = added.chain((!contents.scripts.is_empty()).then_some((scripts::SOURCE, saved)));
        let (mut specs, mut owners, mut position_by_key) = (Vec::new(), Vec::new(), HashMap::new());
        let (mut sources, mut namesakes) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (name, tools) in builtin.sources().chain(added) {
            let (name, first) = (Arc::<str>::from(name), specs.len());
            for owner in Owner::all_of(&name, tools) {
                for spec in contents.kept(&*owner.tools).iter() {
                    let earliest = *position_by_key.entry(key(&spec.name)).or_insert(specs.len());
                    if earliest != specs.len() {
                        if owner.readers.is_none() {
                            tracing::warn!(
                                tool = spec.name,
                                "two tools have this name; the first is used"
                            );
                            continue;
                        }
                        namesakes.entry(earliest).or_default().push(specs.len());
                    }
                    specs.push(spec.clone());
                    owners.push(owner.clone());
                }
            }
            sources.push((name, first..specs.len()));
        }
        let argument_names = give_legal_names(&mut specs);
        let matching = |spec: &ToolSpec| {
            contents.policies.values().filter(|it| it.tools.matches(&spec.name)).cloned().collect()
        };
        let policies = specs.iter().map(matching).collect();
        let key_tools = Mutex::new(LruCache::sparse(REMEMBERED_KEY_LIMITS));
        let agent_tools = contents.agents.keys().map(|id| (id.clone(), OnceLock::new())).collect();
        let (specs, indexes) = (specs.into(), Indexes::default());
        Self {
            contents,
            specs,
            indexes,
            sources,
            has_editions: owners.iter().any(|owner| owner.readers.is_some()),
            namesakes,
            owners,
            argument_names,
            position_by_key,
            agent_tools,
            key_tools,
            policies,
            inputs,
        }
    }

    /// An agent's tools, or `None` if it has them all.
    pub(super) fn tools_of_agent(&self, id: &str, agent: &Agent) -> Option<&BTreeSet<usize>> {
        let skills = agent.skills.iter().filter_map(|name| self.contents.skills.get(name));
        let tools = || skills.flat_map(|skill| self.tools_of(skill)).collect();
        (!agent.skills.is_empty()).then(|| self.agent_tools[id].get_or_init(tools))
    }

    /// All that a call of a tool is judged by.
    pub(super) fn subject(&self, position: usize, caller: Option<&Caller>) -> Subject<'_> {
        let holding = self.policies[position].iter().filter(|policy| policy.holds_for(caller));
        let (spec, rule) =
            (&self.specs[position], holding.map(|it| it.action).max().map(Into::into));
        Subject { spec, may_harm: self.owners[position].tools.may_harm(spec), rule }
    }

    pub(super) fn argument_names(&self, position: usize) -> ArgumentNames {
        self.argument_names.get(&position).cloned().unwrap_or_default()
    }

    pub(super) fn denies_any(&self, caller: Option<&Caller>) -> bool {
        self.contents.policies.values().any(|it| it.action == Action::Deny && it.holds_for(caller))
    }

    /// The tools that a key's patterns match.
    pub(super) fn tools_matching(&self, patterns: &[String]) -> Arc<BTreeSet<usize>> {
        if let Some(known) = self.key_tools.lock().get(patterns) {
            return known.clone();
        }
        let compiled: Vec<ToolPattern> =
            patterns.iter().filter_map(|text| text.clone().try_into().ok()).collect();
        let is_matched = |&at: &usize| compiled.iter().any(|it| it.matches(&self.specs[at].name));
        let tools = Arc::new((0..self.specs.len()).filter(is_matched).collect::<BTreeSet<_>>());
        self.key_tools.lock().put(patterns.to_vec(), tools.clone());
        tools
    }

    /// A skill's tools, once each, in the skill's order.
    pub(crate) fn tools_of(&self, skill: &Skill) -> Vec<usize> {
        let mut seen = BTreeSet::new();
        let all = skill.tools.iter().flat_map(|tool| self.matching(tool));
        all.filter(|&position| seen.insert(position)).collect()
    }

    pub(crate) fn missing_tools<'a>(&self, skill: &'a Skill) -> impl Iterator<Item = &'a String> {
        skill.tools.iter().filter(|tool| self.matching(tool).is_empty())
    }

    pub(crate) fn missing_skills<'a>(&self, agent: &'a Agent) -> impl Iterator<Item = &'a String> {
        agent.skills.iter().filter(|skill| !self.contents.skills.contains_key(*skill))
    }

    /// A tool's whole input schema. The one in its spec may leave deep parts out.
    pub(crate) fn full_schema(&self, position: usize) -> JsonObject {
        let ToolSpec { name, input_schema, .. } = &self.specs[position];
        let Some(mut full) = self.owners[position].tools.full_schema(name) else {
            return JsonObject::clone(input_schema);
        };
        self.argument_names(position).rename(&mut full);
        full
    }

    pub(crate) fn reply_shape(&self, position: usize) -> Option<String> {
        let ToolSpec { name, output_schema, .. } = &self.specs[position];
        let of_schema = || Some(shape::of_schema(&output_schema.as_deref()?.clone().into()));
        self.owners[position].tools.reply_shape(name).or_else(of_schema)
    }

    /// The tools that one entry of a skill's `tools` stands for.
    pub(super) fn matching(&self, tool: &str) -> Vec<usize> {
        match tool.strip_suffix('*') {
            Some(start) => {
                (0..self.specs.len()).filter(|&at| self.specs[at].name.starts_with(start)).collect()
            }
            None => self.positions_of(tool).collect(),
        }
    }

    /// The MCP servers, each with its name.
    pub(crate) fn servers(&self) -> impl Iterator<Item = (&str, &dyn Relay)> {
        let sources = self.contents.sources.iter();
        sources.filter_map(|(name, source)| {
            Some((name.as_str(), source.tools.as_ref().ok()?.relay()?))
        })
    }

    /// Whether a pinned server has a version of this tool that no admin has accepted.
    pub(super) fn withholds(&self, name: &str) -> bool {
        let source = source_of(name).and_then(|source| self.contents.sources.get(source));
        source.and_then(|source| source.tools.as_ref().ok()).is_some_and(|tools| {
            tools
                .specs()
                .iter()
                .any(|spec| spec.name == name && self.contents.withholds(&**tools, spec))
        })
    }

    /// The name of a tool's API, server or service.
    pub(crate) fn source(&self, position: usize) -> &str {
        &self.owners[position].name
    }

    /// Empty if no API, server or service has this name, in any letter case.
    pub(crate) fn tools_of_source(&self, name: &str) -> Range<usize> {
        let exact = self.sources.iter().find(|(source, _)| **source == *name);
        let alike = || self.sources.iter().find(|(source, _)| source.eq_ignore_ascii_case(name));
        exact.or_else(alike).map(|(_, tools)| tools.clone()).unwrap_or_default()
    }

    /// How many tools are built in. They come first.
    pub(crate) fn built_in(&self) -> usize {
        self.specs.partition_point(|spec| source_of(&spec.name).is_none())
    }

    pub(crate) fn position_of(&self, name: &str) -> Option<usize> {
        self.position_by_key.get(&key(name)).copied()
    }

    /// The tool of this name in each edition that has one.
    pub(crate) fn positions_of(&self, name: &str) -> impl Iterator<Item = usize> + use<'_> {
        let first = self.position_of(name);
        let others = first.and_then(|first| self.namesakes.get(&first));
        first.into_iter().chain(others.into_iter().flatten().copied())
    }

    /// False for a tool of an edition that is not this holder's.
    pub(super) fn is_for(&self, position: usize, holder: &str) -> bool {
        self.owners[position].readers.as_ref().is_none_or(|readers| readers.include(holder))
    }

    pub(super) fn owner(&self, position: usize) -> &Owner {
        &self.owners[position]
    }

    pub(super) fn is_stale(&self) -> bool {
        self.inputs.has_changed().unwrap_or(false)
    }
}

impl Owner {
    fn all_of(name: &Arc<str>, tools: Arc<dyn SourceTools>) -> Vec<Self> {
        let owner = |tools, readers| Self { name: name.clone(), tools, readers };
        match tools.editions() {
            Some(editions) => (editions.into_iter())
                .map(|Edition { readers, tools }| owner(tools, Some(readers)))
                .collect(),
            None => vec![owner(tools, None)],
        }
    }
}

fn give_legal_names(specs: &mut [ToolSpec]) -> HashMap<usize, ArgumentNames> {
    let renamed = specs.iter_mut().enumerate().filter_map(|(position, spec)| {
        let names = Some(ArgumentNames::of(&spec.input_schema)).filter(|it| !it.is_empty())?;
        names.rename(Arc::make_mut(&mut spec.input_schema));
        Some((position, names))
    });
    renamed.collect()
}

fn key(name: &str) -> String {
    if source_of(name).is_some() { name.to_owned() } else { fold_name(name) }
}
