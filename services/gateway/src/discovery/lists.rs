//! `list_agents`, `list_skills` and `list_tools`.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_tools::{CallContext, ToolError};

use super::{Guide, instructions::MOST_SOURCES};
use crate::{
    catalogue::{Matches, Ranking, View, no_such},
    definitions::Skill,
    paging::{Page, Paging},
    source::DOCUMENT_SEARCH,
};

const MATCHES_ON_A_PAGE: usize = 10;
/// How many matches are shown with their neighbours.
const BEST: usize = 5;
const MOST_RELATED: usize = 5;
const TOOLS_ON_A_PAGE: usize = 100;
const LONGEST_SUMMARY: usize = 160;
const LONGEST_DESCRIPTION: usize = 1024;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListAgents {
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Agents {
    agents: Vec<AgentLine>,
    total: usize,
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct AgentLine {
    id: String,
    name: String,
    description: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListSkills {
    /// Ids from list_agents. With none, the skills that belong to no agent are listed.
    #[serde(default)]
    agent_ids: Vec<String>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Skills {
    skills: Vec<SkillLine>,
    total: usize,
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct SkillLine {
    name: String,
    description: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListTools {
    /// List only these skills' tools. With none, all tools are listed.
    #[serde(default)]
    skills: Vec<String>,
    /// What you want to do, in a few words.
    query: Option<String>,
    /// List only this API's or server's tools.
    source: Option<String>,
    /// The most tools on a page: by default 10 with a query, and 100 without.
    #[schemars(range(min = 1))]
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Tools {
    tools: Vec<ToolLine>,
    total: usize,
    next_cursor: Option<String>,
    /// How a query was matched: `lexical` until new tools have been embedded.
    #[serde(skip_serializing_if = "Option::is_none")]
    ranking: Option<Ranking>,
}

#[derive(Serialize, JsonSchema)]
struct ToolLine {
    name: String,
    summary: String,
    /// For the best matches of a query, other tools on the same resource.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    related: Vec<String>,
}

pub(super) async fn list_agents(
    guide: Arc<Guide>,
    arguments: ListAgents,
    context: CallContext,
) -> Result<Agents, ToolError> {
    let snapshot = guide.catalogue.snapshot();
    let agents: Vec<_> = snapshot.seen_by(&context)?.agents().collect();
    let paging = guide.paging(&arguments.cursor, usize::MAX);
    let Page { items, total, next_cursor } = paging.take(&agents, |(id, agent)| AgentLine {
        id: id.to_string(),
        name: agent.name.to_string(),
        description: one_line(&agent.description, LONGEST_DESCRIPTION),
    })?;
    Ok(Agents { agents: items, total, next_cursor })
}

/// A call that is limited to an agent lists that agent's skills, with or without its id.
pub(super) async fn list_skills(
    guide: Arc<Guide>,
    arguments: ListSkills,
    context: CallContext,
) -> Result<Skills, ToolError> {
    let snapshot = guide.catalogue.snapshot();
    let view = snapshot.seen_by(&context)?;
    let ids: BTreeSet<&String> = arguments.agent_ids.iter().chain(&context.agent).collect();
    let mut skills: Vec<_> =
        snapshot.contents.skills.keys().filter_map(|name| view.skill(name)).collect();
    if ids.is_empty() {
        let owned: HashSet<&str> =
            view.agents().flat_map(|(_, agent)| &agent.skills).map(String::as_str).collect();
        skills.retain(|skill| !owned.contains(&*skill.name));
    } else {
        let agents = ids.into_iter().map(|id| {
            let found = view.agents().find(|(seen, _)| *seen == id);
            found.ok_or_else(|| advise(no_such("agent", id), "list_agents"))
        });
        let agents: Vec<_> = agents.collect::<Result<_, _>>()?;
        skills.retain(|skill| agents.iter().any(|(_, agent)| agent.has_skill(&skill.name)));
    }
    let paging = guide.paging(&arguments.cursor, usize::MAX);
    let Page { items, total, next_cursor } = paging.take(&skills, |skill| SkillLine {
        name: skill.name.to_string(),
        description: one_line(&skill.description, LONGEST_DESCRIPTION),
    })?;
    Ok(Skills { skills: items, total, next_cursor })
}

pub(super) async fn list_tools(
    guide: Arc<Guide>,
    arguments: ListTools,
    context: CallContext,
) -> Result<Tools, ToolError> {
    let snapshot = guide.catalogue.snapshot();
    let view = snapshot.seen_by(&context)?;
    let mut positions = if arguments.skills.is_empty() {
        view.positions()
    } else {
        let mut chosen = BTreeSet::new();
        for name in BTreeSet::from_iter(&arguments.skills) {
            chosen.extend(view.tools_of(find_skill(&view, name)?));
        }
        chosen.into_iter().collect()
    };
    if let Some(source) = arguments.source.as_deref().filter(|source| !source.is_empty()) {
        let tools = snapshot.tools_of_source(source);
        if !tools.clone().any(|at| view.shows(at)) {
            return Err(no_such_source(source, &view));
        }
        positions.retain(|at| tools.contains(at));
    }
    let mut ranking = None;
    if let Some(query) = arguments.query.as_deref().filter(|query| !query.trim().is_empty()) {
        let matches = guide.search.rank(&snapshot, positions, query, usize::MAX).await?;
        ranking = Some(matches.ranking);
        positions = with_document_search(matches, view.shown(DOCUMENT_SEARCH));
    }
    let best = &positions[..if ranking.is_some() { BEST.min(positions.len()) } else { 0 }];
    let usual = if ranking.is_some() { MATCHES_ON_A_PAGE } else { TOOLS_ON_A_PAGE };
    let paging = guide.paging(&arguments.cursor, arguments.limit.unwrap_or(usual));
    let Page { items, total, next_cursor } = paging.take(&positions, |&position| {
        let spec = &snapshot.specs[position];
        let neighbours = best.contains(&position).then(|| snapshot.neighbours(position));
        let related = neighbours.into_iter().flatten().filter(|&at| view.shows(at));
        let related =
            related.take(MOST_RELATED).map(|at| snapshot.specs[at].name.clone()).collect();
        ToolLine { name: spec.name.clone(), summary: summary(&spec.description), related }
    })?;
    Ok(Tools { tools: items, total, next_cursor, ranking })
}

/// A question about the documents has none of the search tool's own words, so that is put among the
/// best matches of whatever may be one.
fn with_document_search(matches: Matches, search: Option<usize>) -> Vec<usize> {
    let Matches { mut positions, may_be_a_question, .. } = matches;
    if let Some(place @ BEST..) = positions.iter().position(|&at| Some(at) == search)
        && may_be_a_question
    {
        positions[BEST - 1..=place].rotate_right(1);
    }
    positions
}

fn no_such_source(name: &str, view: &View<'_>) -> ToolError {
    let known: Vec<&str> = view.sources().take(MOST_SOURCES).map(|(name, _)| &**name).collect();
    let mut error = no_such("source", name);
    if !known.is_empty() {
        error.message += &format!(" The sources are: {}.", known.join(", "));
    }
    error
}

/// The start of a description, on one line.
pub(crate) fn summary(description: &str) -> String {
    let line = one_line(description, LONGEST_SUMMARY);
    match line.rfind(". ") {
        Some(end) if line.ends_with('…') && end > LONGEST_SUMMARY / 4 => line[..=end].to_owned(),
        _ => line,
    }
}

pub(super) fn find_skill<'a>(view: &View<'a>, name: &str) -> Result<&'a Skill, ToolError> {
    view.skill(name).ok_or_else(|| advise(no_such("skill", name), "list_skills"))
}

impl Guide {
    fn paging<'a>(&self, cursor: &'a Option<String>, most_items: usize) -> Paging<'a> {
        Paging { cursor: cursor.as_deref(), most_items, most_bytes: self.reply_limit }
    }
}

fn advise(mut error: ToolError, lister: &str) -> ToolError {
    error.message += &format!(" Call {lister} to see those that exist.");
    error
}

pub(super) fn one_line(text: &str, most_bytes: usize) -> String {
    let mut line = String::new();
    for word in
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|it| !it.is_empty())
    {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
        if line.len() > most_bytes {
            line.truncate(line.floor_char_boundary(most_bytes));
            return line + "…";
        }
    }
    line
}
