//! "What changed this week?", answered from a tool that lists documents by date.

mod question;
mod span;

use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_tools::{ToolSpec, documents::DEFAULT_COLLECTION};

pub(crate) use self::question::Question;
use super::{passages, render::shorten};
use crate::plan::{Argument, Assignment, Call, Search};

/// The list comes in the order of its ids, so the newest may be anywhere in it.
const MOST_LISTED: u64 = 1000;
const MOST_SHOWN: usize = 25;
const LONGEST_TITLE: usize = 120;

/// What the answer must know of the question.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Changes {
    /// As the answer says it: "in hr since Monday 2026-03-02".
    scope: String,
    /// The search to make if the list fails, as what was taken for a collection may be a subject.
    pub(crate) otherwise: Option<Box<Call>>,
}

/// `None` if no tool can list what has changed.
pub(crate) fn call(question: &Question, message: &str, tools: &[ToolSpec]) -> Option<Call> {
    let takes = |tool: &ToolSpec, name| {
        tool.input_schema.get("properties").is_some_and(|all| all.get(name).is_some())
    };
    let tool = tools.iter().find(|tool| {
        let output = tool.output_schema.as_ref().and_then(|schema| schema.get("properties"));
        tool.annotations.read_only
            && !tool.name.contains("__")
            && output.is_some_and(|fields| fields.get("documents").is_some())
            && ["updated_since", "collections", "limit"].into_iter().all(|name| takes(tool, name))
    })?;
    let since = question.since(TimeZone::UTC.to_datetime(Timestamp::now()))?;
    let arguments = [
        ("updated_since", Some(json!(since.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()))),
        ("collections", question.collection.as_ref().map(|name| json!([name]))),
        ("limit", Some(json!(MOST_LISTED))),
    ];
    let assignments = arguments.into_iter().filter_map(|(name, value)| {
        Some(Assignment { path: vec![name.into()], is_text: false, value: Argument::Given(value?) })
    });
    let place = question.collection.as_ref().map_or(String::new(), |name| format!("in {name} "));
    let scope = format!("{place}since {}", since.strftime("%A %Y-%m-%d, %H:%M UTC"));
    let search = Search { is_question: true, ..Search::default() };
    let otherwise =
        passages::lookup(message, search, tools).filter(|_| question.is_collection_guessed);
    Some(Call {
        tool: tool.name.clone(),
        read_only: true,
        assignments: assignments.collect(),
        wording: message.to_owned(),
        search: None,
        changes: Some(Changes { scope, otherwise: otherwise.map(Box::new) }),
    })
}

impl Changes {
    /// The titles with their dates, newest first.
    pub(crate) fn answer(&self, result: &Value) -> String {
        let mut documents: Vec<_> = result["documents"].as_array().into_iter().flatten().collect();
        let time = |document: &Value| document["updated_at"].as_str()?.parse::<Timestamp>().ok();
        documents.sort_by_cached_key(|document| std::cmp::Reverse(time(document)));
        let (listed, scope) = (documents.len(), &self.scope);
        let total = result["total"].as_u64().map_or(listed, |total| total as usize);
        let mut lines = vec![match total {
            0 => format!("No document was added or changed {scope}."),
            1 => format!("1 document was added or changed {scope}:"),
            _ if total > listed => format!(
                "{total} documents were added or changed {scope}. I read only {listed} of them, so \
                 these may not be the newest. Ask for a shorter time, or for one collection."
            ),
            _ => format!("{total} documents were added or changed {scope}, newest first:"),
        }];
        lines.extend(documents.iter().take(MOST_SHOWN).map(|document| {
            let when = time(document).map(|time| time.strftime("%Y-%m-%d %H:%M ").to_string());
            let title = shorten(document["title"].as_str().unwrap_or_default(), LONGEST_TITLE);
            let collection = document["collection"].as_str().filter(|it| *it != DEFAULT_COLLECTION);
            let collection = collection.map(|name| format!(" ({name})"));
            format!("- {}{title}{}", when.unwrap_or_default(), collection.unwrap_or_default())
        }));
        lines.extend((total > MOST_SHOWN).then(|| format!("- and {} more", total - MOST_SHOWN)));
        lines.join("\n")
    }
}
