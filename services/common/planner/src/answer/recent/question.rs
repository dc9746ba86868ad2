//! The wordings that ask which documents have changed. A message must be one of them from end to
//! end, so that "what changed in the leave policy?" stays a question about content.

use std::sync::LazyLock;

use jiff::civil::DateTime;
use regex::Regex;

use super::span;

const LONGEST_MESSAGE: usize = 200;
const POLITE: &str =
    "(?:(?:please|hi|hey|so|can you|could you|tell me|show me|show|list|give me|find) )*";
const DOCUMENTS: &str = "(?:documents?|docs?|files?|pages?)";
const CHANGED: &str = "(?:changed|updated|modified|edited|added|uploaded|new)";
const HELPERS: &str = "(?:(?:that|which|is|are|was|were|has|have|been|got|did|recently) )*";
const EVERYWHERE: &str = "(?:(?:the|our|my) )?(?:knowledge base|documents|docs)";
const NAME: &str = "[a-z0-9_-]{1,64}";

#[derive(Clone, Debug, Default)]
pub(crate) struct Question {
    /// The user's words for the time.
    time: Option<String>,
    pub(super) collection: Option<String>,
    /// Whether the name came without the word "collection".
    pub(super) is_collection_guessed: bool,
    names_documents: bool,
}

struct Patterns {
    whole: Regex,
    follow_up: Regex,
    place: Regex,
    documents: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let regex = |pattern: &str| Regex::new(pattern).expect("the pattern is valid");
    let subjects = [
        format!("what {HELPERS}(?:change|{CHANGED})"),
        format!("(?:has |did |is there )?anything {HELPERS}(?:change|{CHANGED})"),
        format!(
            "(?:(?:what|which|all|all the|the|any|have any|were any) )?{DOCUMENTS} {HELPERS}{CHANGED}"
        ),
        format!(
            "(?:what (?:are|were) |(?:are|were) there )?(?:the |any )?\
             (?:(?:recent |latest )?(?:changes|updates)|(?:recent|(?:recently |newly )?{CHANGED}) (?:documents|docs|files|pages))"
        ),
    ];
    Patterns {
        whole: regex(&format!(
            "^{POLITE}(?:{})(?<rest>(?: .+?)??)(?: please)?$",
            subjects.join("|")
        )),
        follow_up: regex("^(?:and |(?:and )?(?:what|how) about )(?<rest>.+)$"),
        place: regex(&format!(
            "^(?:in|to|within) (?:{EVERYWHERE}|(?:the )?collection (?<after>{NAME})\
             |(?:the |our )?(?<before>{NAME}) collection|(?:the |our )?(?<bare>{NAME})(?: docs| documents)?)$"
        )),
        documents: regex(&format!(r"\b(?:{DOCUMENTS}|knowledge base|collection)\b")),
    }
});

impl Question {
    /// `topic` is the request that `message` may go on from.
    pub(crate) fn read(message: &str, topic: Option<&str>) -> Option<Self> {
        let words = normal(message)?;
        let Some(whole) = PATTERNS.whole.captures(&words) else {
            let rest = PATTERNS.follow_up.captures(&words)?;
            return Self::read(topic?, None)?.with(&rest["rest"]);
        };
        let names_documents = PATTERNS.documents.is_match(&words);
        let question = Self { names_documents, ..Self::default() }.with(whole["rest"].trim())?;
        // "Which files have been uploaded?" asks for all of them.
        let says = |any: &str| words.split(' ').any(|word| any.split(' ').any(|it| it == word));
        if question.time.is_none() && says("added uploaded") && !says("recently newly") {
            return None;
        }
        // "What changed?" may be about the answer before, and "what's new in Python?" about Python.
        let is_vague = question.time.is_none() && !question.names_documents;
        (!is_vague || topic.is_none() && question.collection.is_none()).then_some(question)
    }

    pub(super) fn since(&self, now: DateTime) -> Option<DateTime> {
        span::start(self.time.as_deref().unwrap_or(span::UNSTATED), now)
    }

    /// `None` unless `rest` is a time, a place, both or nothing.
    fn with(self, rest: &str) -> Option<Self> {
        let words: Vec<_> = rest.split_whitespace().collect();
        (0..=words.len()).rev().find_map(|cut| {
            let (first, second) = (words[..cut].join(" "), words[cut..].join(" "));
            self.with_both(&first, &second).or_else(|| self.with_both(&second, &first))
        })
    }

    fn with_both(&self, time: &str, place: &str) -> Option<Self> {
        let mut question = self.clone();
        if !time.is_empty() {
            question.time = Some(span::is_time(time).then(|| time.to_owned())?);
        }
        if !place.is_empty() {
            let found = PATTERNS.place.captures(place)?;
            let name = ["after", "before", "bare"].into_iter().find_map(|group| found.name(group));
            question.collection = name.map(|name| name.as_str().to_owned());
            question.is_collection_guessed = found.name("bare").is_some();
        }
        Some(question)
    }
}

/// In lower case, without contractions and punctuation.
fn normal(message: &str) -> Option<String> {
    if message.len() > LONGEST_MESSAGE {
        return None;
    }
    let text = message.to_lowercase().replace('’', "'");
    let words = text.split_whitespace().map(|word| word.trim_matches(|c| "?!.,\"'`“”".contains(c)));
    let words = words.filter(|word| !word.is_empty()).map(|word| match word {
        "what's" | "whats" => "what is",
        _ => word,
    });
    Some(words.collect::<Vec<_>>().join(" "))
}
