//! Answering a question with passages from the knowledge base.

use std::collections::HashSet;

use serde_json::Value;
use toolyard_retrieval::text;
use toolyard_tools::ToolSpec;

use super::{
    english::Words,
    lexer,
    meaning::Meanings,
    plan::{Argument, Assignment, Call},
    profile::returns_passages,
    render::shorten,
};

const MOST_JUDGED: usize = 5;
const MOST_CITED: usize = 3;
const LONGEST_PASSAGE: usize = 1500;
const LONGEST_QUESTION: usize = 2000;
/// Words about where to look, not about what to look for.
const SOURCES: Words =
    Words("base doc docs document documents knowledge passage passages search similar");
/// A passage may be taken for an answer from this share of the question's words, or this cosine.
const CLEAR_SHARE: f32 = 0.7;
const CLEAR_COSINE: f32 = 0.6;

pub(super) struct Relevant {
    pub(super) passages: Vec<Value>,
    /// Whether any of them is more than merely the closest.
    is_clear: bool,
}

/// A call that puts `question` to a tool that takes one text and returns passages.
pub(super) fn lookup(question: &str, tools: &[ToolSpec]) -> Option<Call> {
    let searches = tools.iter().filter(|tool| returns_passages(tool)).filter_map(|tool| {
        let [Value::String(parameter)] = &tool.input_schema.get("required")?.as_array()?[..] else {
            return None;
        };
        Some((tool, parameter))
    });
    let (tool, parameter) =
        searches.min_by_key(|(_, name)| !Words("question query").contains(name))?;
    let question = &question[..question.floor_char_boundary(LONGEST_QUESTION)];
    let value = Argument::Given(question.into());
    Some(Call {
        tool: tool.name.clone(),
        read_only: true,
        assignments: vec![Assignment { path: vec![parameter.clone()], is_text: true, value }],
        wording: question.to_owned(),
        ignored: Vec::new(),
    })
}

/// The passages that bear on the question. A search's own scores only order its hits, so each is
/// judged afresh, by its cosine and by the share of the question's words that it has.
pub(super) async fn relevant(question: &str, passages: &[Value], meanings: &Meanings) -> Relevant {
    let (tokens, _) = lexer::tokens(question);
    let telling = tokens.iter().filter(|token| token.weight > 0.0 && !token.is(SOURCES));
    let stems =
        telling.flat_map(|token| text::words(&token.text)).filter(|word| !text::is_stop_word(word));
    let wanted: HashSet<String> = stems.flat_map(|word| text::stems(&word)).collect();
    let question = meanings.of(question).await;

    let mut judged = Vec::new();
    for passage in passages.iter().take(MOST_JUDGED) {
        let content =
            format!("{}\n{}", heading(passage), passage["text"].as_str().unwrap_or_default());
        let stems: HashSet<String> = text::stems(&content).into_iter().collect();
        let shared = wanted.intersection(&stems).count() as f32 / wanted.len().max(1) as f32;
        let cosine = question.as_ref().zip(meanings.of(&content).await).map(|(a, b)| a.cosine(&b));
        let is_clear = shared >= CLEAR_SHARE || cosine.is_some_and(|cosine| cosine >= CLEAR_COSINE);
        judged.push((relevance(shared, cosine), is_clear, passage));
    }
    // Beside a good answer, a passage that barely bears on the question is noise.
    let bar = judged.iter().map(|(relevance, ..)| 0.7 * relevance).fold(1.0, f32::max);
    judged.retain(|(relevance, ..)| *relevance >= bar);
    judged.truncate(MOST_CITED);
    Relevant {
        is_clear: judged.iter().any(|&(_, is_clear, _)| is_clear),
        passages: judged.into_iter().map(|(.., passage)| passage.clone()).collect(),
    }
}

/// The passages in full, numbered on from the `cited` ones before them.
pub(super) fn cite(Relevant { passages, is_clear }: &Relevant, cited: usize) -> String {
    if passages.is_empty() {
        return "I found no passage in the knowledge base that answers this, and no tool that fits it."
            .to_owned();
    }
    let quotes = passages.iter().zip(cited + 1..).map(|(passage, number)| {
        let text = shorten(passage["text"].as_str().unwrap_or_default().trim(), LONGEST_PASSAGE);
        format!("{text}\n[{number}] {}", heading(passage))
    });
    let caveat = "This is only the closest that I found, and may not answer your question:";
    let caveat = (!is_clear).then(|| caveat.to_owned());
    caveat.into_iter().chain(quotes).collect::<Vec<_>>().join("\n\n")
}

/// 1 or more for a passage that is worth showing.
fn relevance(shared: f32, cosine: Option<f32>) -> f32 {
    match cosine {
        Some(cosine) => (cosine.max(0.0) / 0.36 + shared / 1.2).max(shared / 0.75),
        None => shared / 0.5,
    }
}

fn heading(passage: &Value) -> String {
    let mut parts: Vec<String> = ["title", "section"]
        .iter()
        .filter_map(|field| {
            passage[field].as_str().filter(|text| !text.is_empty()).map(str::to_owned)
        })
        .collect();
    parts.dedup();
    parts.extend(passage["page"].as_u64().map(|page| format!("page {page}")));
    parts.join(", ")
}
