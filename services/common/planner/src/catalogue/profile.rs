//! All that the planner knows of a tool, drawn from its name, description, schemas and annotations.

use serde_json::Value;
use toolyard_tools::{JsonObject, ToolSpec, name_words};

use super::parameter::{Form, Parameter};
use crate::{
    answer::render::shorten,
    language::{
        english::{self, FUNCTION_WORDS, Words},
        lexer,
        token::{Token, Vocabulary},
    },
};

const VERBS: Words = Words("get list search create update delete");
const LONGEST_SUMMARY: usize = 120;

pub(crate) struct Profile {
    pub(crate) name: String,
    /// The words of the API or server that it is imported from.
    pub(crate) source: Vocabulary,
    /// The start of its description.
    summary: String,
    pub(crate) read_only: bool,
    pub(crate) parameters: Vec<Parameter>,
    /// The words of its name, without the source that an imported tool's name starts with.
    pub(crate) name_words: Vec<String>,
    /// The terms of each of those words that means something.
    pub(crate) name_parts: Vec<Vocabulary>,
    pub(crate) named: Vocabulary,
    /// The terms of each word of its description's first sentence.
    pub(crate) summary_parts: Vec<Vocabulary>,
    pub(crate) described: Vocabulary,
    /// The words of its parameters, and of the rest of its description.
    pub(crate) accepted: Vocabulary,
    /// The names of its result's fields.
    pub(crate) returned: Vocabulary,
    /// The verbs that ask for it.
    pub(crate) actions: Vocabulary,
    pub(crate) returns_passages: bool,
}

impl Profile {
    pub(crate) fn new(spec: &ToolSpec) -> Self {
        let (source, name) = spec.name.split_once("__").unwrap_or(("", &spec.name));
        let (name_words, with_source) = (name_words(name), name_words(&spec.name));
        let name_parts: Vec<Vocabulary> = name_words
            .iter()
            .filter(|word| !FUNCTION_WORDS.contains(word))
            .map(|word| english::terms(word).into_iter().collect())
            .collect();
        let whole_names = [name_words.concat(), with_source.concat()];
        let parameters = Parameter::all(&spec.input_schema, &spec.description);
        let opening = spec.description.trim().lines().next().unwrap_or_default();
        let sentence = opening.split(". ").next().unwrap_or_default();
        let summary_words = lexer::tokens(sentence).0.into_iter().filter(|t| t.weight > 0.0);
        let source: Vocabulary = vocabulary(source);
        let mut accepted = vocabulary(&spec.description);
        for parameter in &parameters {
            let words = [&parameter.labels, &parameter.hints, &parameter.described];
            accepted.extend(words.into_iter().flatten().cloned());
            if let Form::Choice(choices) = &parameter.form {
                accepted.extend(choices.iter().flat_map(|choice| &choice.words).cloned());
            }
        }
        accepted.retain(|term| !FUNCTION_WORDS.contains(term));
        let mut actions = actions(&name_words, &spec.description, spec.annotations.read_only);
        actions.extend(whole_names.clone());
        Self {
            name: spec.name.clone(),
            summary: shorten(opening, LONGEST_SUMMARY),
            read_only: spec.annotations.read_only,
            named: name_parts.iter().flatten().cloned().chain(whole_names).collect(),
            summary_parts: summary_words.map(|token| token.terms.into_iter().collect()).collect(),
            described: vocabulary(sentence).into_iter().chain(source.clone()).collect(),
            returned: spec.output_schema.as_deref().map(field_names).unwrap_or_default(),
            returns_passages: returns_passages(spec),
            source,
            parameters,
            name_words,
            name_parts,
            accepted,
            actions,
        }
    }

    pub(crate) fn is_imported(&self) -> bool {
        self.name.contains("__")
    }

    /// What it says that it does, to follow its name.
    pub(crate) fn purpose(&self) -> String {
        match self.summary.as_str() {
            "" => String::new(),
            summary => format!(" (\"{summary}\")"),
        }
    }

    /// Whether the token is a word that the tool uses of itself, rather than a value for it.
    pub(crate) fn knows(&self, token: &Token) -> bool {
        [&self.named, &self.described, &self.accepted].into_iter().any(|words| token.is_in(words))
    }

    pub(crate) fn has_label(&self, token: &Token) -> bool {
        self.parameters.iter().any(|parameter| token.is_in(&parameter.labels))
    }
}

pub(crate) fn returns_passages(spec: &ToolSpec) -> bool {
    let properties = spec.output_schema.as_ref().and_then(|schema| schema.get("properties"));
    spec.annotations.read_only && properties.is_some_and(|fields| fields["passages"].is_object())
}

/// The terms of a description's meaningful words.
pub(crate) fn vocabulary(description: &str) -> Vocabulary {
    let (tokens, _) = lexer::tokens(description);
    let meaningful = tokens.into_iter().filter(|t| !t.is(FUNCTION_WORDS) && !t.is_negation());
    meaningful.flat_map(|token| token.terms).collect()
}

/// The name's verb, as in `delete_user`, `user_delete` or `placeOrder`, and the description's first word.
fn actions(name: &[String], description: &str, read_only: bool) -> Vocabulary {
    let is_verb = |word: &&String| english::terms(word).iter().any(|term| VERBS.contains(term));
    let opening = description.split_whitespace().next().map(str::to_lowercase);
    let verbs = [
        name.first().filter(is_verb),
        name.last().filter(|word| VERBS.contains(word)),
        name.first().filter(|word| !english::is_plural(word)),
        name.iter().find(is_verb),
    ];
    let of_name = verbs.into_iter().flatten().next();
    let words = of_name.into_iter().chain(&opening).filter(|word| !FUNCTION_WORDS.contains(word));
    // That a write "opens" a ticket does not make "show" ask for it.
    let terms = words.flat_map(|word| english::terms(word));
    terms.filter(|term| read_only || !Words("get list search").contains(term)).collect()
}

/// The terms of a result's fields, and of those of the lists in it.
fn field_names(schema: &JsonObject) -> Vocabulary {
    let fields = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let names = fields.flat_map(|(name, field)| {
        let inner = field["items"]["properties"].as_object().into_iter().flat_map(JsonObject::keys);
        inner.chain([name])
    });
    let words = names.flat_map(|name| name_words(name));
    words.filter(|word| !FUNCTION_WORDS.contains(word)).flat_map(|w| english::terms(&w)).collect()
}
