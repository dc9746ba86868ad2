//! The few tools through which a model finds and runs any number of others.

mod details;
mod folding;
mod instructions;
mod lists;
pub(crate) mod offers;
mod paths;
mod running;

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use toolyard_runtime::Settings;
use toolyard_tools::{
    CallContext, Changes, EXECUTE, ErrorKind, JsonObject, LocalTools, READ, RUN_SCRIPT, Relay,
    Tool, ToolError, ToolList, ToolOutput, Toolset,
};

pub(crate) use self::{instructions::instructions, lists::summary};
use crate::{
    audit::Audit,
    catalogue::{Catalogue, Search},
    scripts::run_script_spec,
    source::DOCUMENT_SEARCH,
};

const LIST_AGENTS: Tool = Tool::read_only(
    "list_agents",
    "Lists the agents: roles that each have some skills. Next, call list_skills with the id of the \
     one that fits the task. To go straight to a tool, call list_tools with a query.",
);
const LIST_SKILLS: Tool = Tool::read_only(
    "list_skills",
    "Lists skills: groups of tools, with instructions. Next, call get_details for a skill's \
     instructions, or list_tools for its tools.",
);
const LIST_TOOLS: Tool = Tool::read_only(
    "list_tools",
    "Finds tools. Start here: give a query that says what you want to do, and the best matches \
     come first. Next, call get_details for a tool's arguments, and then execute.",
);
const GET_DETAILS: Tool = Tool::read_only(
    "get_details",
    "Gives a tool's description, input schema and reply's shape, or a skill's prompt and tools. A part \
     that is left out for size reads {\"x-folded\": PATH}: call again with that path to open it. Next, \
     call execute.",
);
/// Listed last, so that the other tools have the places that released clients know.
const AFTER_SEARCH: [&str; 2] = [READ, RUN_SCRIPT];
const SMALLEST_REPLY: usize = 4 << 10;

/// What `/mcp` serves: the discovery tools, and document search.
pub(crate) struct Discovery {
    guide: Arc<Guide>,
    guides: LocalTools<Guide>,
    specs: ToolList,
    /// The catalogue, with each call counted and traced under its real tool.
    catalogue: Arc<dyn Toolset>,
    audit: Audit,
}

/// What the REST door and gRPC serve: it lists the catalogue, and also answers to the discovery tools.
pub(crate) struct CatalogueDoor {
    pub(crate) catalogue: Arc<dyn Toolset>,
    pub(crate) discovery: Arc<Discovery>,
}

/// The state of the four tools that only read the catalogue.
pub(crate) struct Guide {
    catalogue: Arc<Catalogue>,
    search: Arc<Search>,
    /// The most bytes in a reply.
    reply_limit: usize,
    /// The discovery tools themselves, which `get_details` describes too.
    own_specs: OnceLock<ToolList>,
}

pub(crate) fn read_reply_limit(settings: &Settings) -> usize {
    const SETTING: &str = "TOOLYARD_MAX_DISCOVERY_SIZE";
    let limit = settings.bytes(SETTING, 16 << 10);
    if limit < SMALLEST_REPLY {
        settings.reject(SETTING, "must be at least 4KiB");
    }
    limit
}

impl Guide {
    pub(crate) fn new(catalogue: Arc<Catalogue>, search: Arc<Search>, reply_limit: usize) -> Self {
        Self { catalogue, search, reply_limit, own_specs: OnceLock::new() }
    }
}

impl Discovery {
    pub(crate) fn new(guide: Guide, catalogue: Arc<dyn Toolset>, audit: Audit) -> Self {
        let guide = Arc::new(guide);
        let guides = LocalTools::new(guide.clone())
            .with(LIST_AGENTS, lists::list_agents)
            .with(LIST_SKILLS, lists::list_skills)
            .with(LIST_TOOLS, lists::list_tools)
            .with(GET_DETAILS, details::get_details);
        let specs = guides
            .specs()
            .iter()
            .cloned()
            .chain([running::execute_spec(), running::read_spec(), run_script_spec()])
            .collect();
        let specs = guide.own_specs.get_or_init(|| specs).clone();
        Self { guide, guides, specs, catalogue, audit }
    }

    pub(crate) fn specs(&self) -> &ToolList {
        &self.specs
    }

    fn has(&self, name: &str) -> bool {
        !name.contains("__") && self.specs.iter().any(|spec| is_same_name(&spec.name, name))
    }

    /// Calls one of the discovery tools.
    async fn answer(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        match runner_named(name) {
            Some(RUN_SCRIPT) => self.catalogue.call(RUN_SCRIPT, arguments, context).await,
            Some(name) => running::run(&*self.catalogue, name, arguments, context).await,
            None => self.ask_guide(name, arguments, context).await,
        }
    }

    async fn ask_guide(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let entry = self.audit.begin_call(name, &arguments, context);
        entry.end(self.guides.call(name, arguments, context).await).map_err(|mut error| {
            if error.kind == ErrorKind::UnknownTool {
                error.message += " The tools that list_tools finds are run with execute.";
            }
            error
        })
    }
}

#[async_trait]
impl Toolset for Discovery {
    async fn list(&self, context: &CallContext) -> Result<ToolList, ToolError> {
        let snapshot = self.guide.catalogue.snapshot();
        let view = snapshot.seen_by(context)?;
        let search = view.shown(DOCUMENT_SEARCH).map(|at| &snapshot.specs[at]);
        let (after_search, before_search): (Vec<_>, Vec<_>) = (self.specs.iter())
            .filter(|it| it.name != RUN_SCRIPT || view.admit_by_policy(RUN_SCRIPT).is_ok())
            .partition(|it| AFTER_SEARCH.contains(&it.name.as_str()));
        Ok(before_search.into_iter().chain(search).chain(after_search).cloned().collect())
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        if runner_named(name).is_some() {
            return self.answer(name, arguments, context).await;
        }
        if is_same_name(name, DOCUMENT_SEARCH) {
            return self.catalogue.call(DOCUMENT_SEARCH, arguments, context).await;
        }
        let mut output = self.ask_guide(name, arguments, context).await?;
        output.structured.iter_mut().for_each(details::rename_references);
        Ok(output)
    }

    fn relay(&self) -> Option<&dyn Relay> {
        self.catalogue.relay()
    }

    fn instructions(&self, context: &CallContext) -> Option<String> {
        Some(instructions(&self.guide.catalogue.snapshot().seen_by(context).ok()?))
    }
}

#[async_trait]
impl Toolset for CatalogueDoor {
    async fn list(&self, context: &CallContext) -> Result<ToolList, ToolError> {
        self.catalogue.list(context).await
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        match self.discovery.has(name) {
            true => self.discovery.answer(name, arguments, context).await,
            false => self.catalogue.call(name, arguments, context).await,
        }
    }

    fn changes(&self) -> Option<Changes> {
        self.catalogue.changes()
    }
}

/// Which of the tools that run other tools `name` stands for.
fn runner_named(name: &str) -> Option<&'static str> {
    [EXECUTE, READ, RUN_SCRIPT].into_iter().find(|own| is_same_name(own, name))
}

/// Compares as `fold_name` would, but allocates nothing, since every call comes by here.
fn is_same_name(one: &str, other: &str) -> bool {
    let letters = |name| str::bytes(name).filter(|&c| c != b'_').map(|c| c.to_ascii_lowercase());
    letters(one).eq(letters(other))
}
