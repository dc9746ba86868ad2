//! Answering a question with a few sentences from the knowledge base.

mod judge;
mod meaning;
mod quotation;
mod sentences;

use std::collections::HashSet;

use serde_json::Value;
use toolyard_tools::ToolSpec;

pub(crate) use self::judge::Judge;
use self::judge::Strength;
use crate::{
    catalogue::profile::returns_passages,
    language::english::Words,
    plan::{Argument, Assignment, Call, Search},
};

const LONGEST_QUESTION: usize = 2000;
const NOTHING: &str = "I found no passage in the knowledge base that answers this.";
const WEAK: &str = "This is only the closest that I found, and may not answer you:";

/// A call that puts `question` to a tool that takes one text and returns passages.
pub(crate) fn lookup(question: &str, mut search: Search, tools: &[ToolSpec]) -> Option<Call> {
    let searches = tools.iter().filter(|tool| returns_passages(tool)).filter_map(|tool| {
        let [Value::String(parameter)] = &tool.input_schema.get("required")?.as_array()?[..] else {
            return None;
        };
        Some((tool, parameter))
    });
    let (tool, parameter) = searches.min_by_key(|(tool, name)| {
        (!Words("question query").contains(name), tool.name.contains("__"))
    })?;
    let cut = |text: &str| text[..text.floor_char_boundary(LONGEST_QUESTION)].to_owned();
    let text = |name: &str, text: String| Assignment {
        path: vec![name.to_owned()],
        is_text: true,
        value: Argument::Given(text.into()),
    };
    search.context = search.context.as_deref().map(cut);
    let takes_context =
        tool.input_schema.get("properties").is_some_and(|p| p["context"].is_object());
    let assignments = match search.context.clone() {
        Some(context) if takes_context => {
            vec![text(parameter, cut(question)), text("context", context)]
        }
        Some(context) => vec![text(parameter, cut(&format!("{context} {question}")))],
        None => vec![text(parameter, cut(question))],
    };
    let (tool, wording) = (tool.name.clone(), cut(question));
    Some(Call { tool, read_only: true, assignments, wording, search: Some(search), changes: None })
}

/// What in the `result` of a search answers its `call`. The passages quoted are added to `sources`.
pub(crate) async fn answer(
    call: &Call,
    result: &Value,
    judge: &Judge,
    sources: &mut Vec<Value>,
) -> String {
    let Search { context, advice, is_question } = call.search.clone().unwrap_or_default();
    let question = result["corrected_question"].as_str().unwrap_or(&call.wording);
    let question =
        context.map_or_else(|| question.to_owned(), |before| format!("{before} {question}"));
    // A file may be stored twice, and is quoted once.
    let (found, mut texts) = (result["passages"].as_array().into_iter().flatten(), HashSet::new());
    let passages: Vec<_> = found.filter(|it| texts.insert(it["text"].as_str())).cloned().collect();
    let (strength, judged) = judge.weigh(&question, &passages).await;

    let mut parts = match strength {
        Strength::None => vec![NOTHING.to_owned()],
        Strength::Weak => vec![WEAK.to_owned()],
        Strength::Clear => Vec::new(),
    };
    if strength != Strength::None {
        let room = quotation::ROOM - parts.concat().len();
        for (passage, quoted) in quotation::best(&judged, room, strength == Strength::Clear) {
            let mut source = passage.clone();
            if let (Strength::Weak, Some(fields)) = (strength, source.as_object_mut()) {
                fields.insert("weak_match".to_owned(), true.into());
            }
            sources.push(source);
            parts.push(format!("{quoted}\n[{}] {}", sources.len(), citation(passage)));
        }
    }
    parts.extend(advice.filter(|_| strength != Strength::Clear || !is_question));
    parts.join("\n\n")
}

/// The title, the innermost heading and the page.
fn citation(passage: &Value) -> String {
    let section = passage["section"].as_str().and_then(|path| path.rsplit(" > ").next());
    let names = [passage["title"].as_str(), section].into_iter().flatten();
    let mut parts: Vec<String> = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
    parts.dedup();
    parts.extend(passage["page"].as_u64().map(|page| format!("page {page}")));
    parts.join(", ")
}
