//! What a tool is found by: what it does, to which resource, and what it can set.

use serde_json::Value;
use toolyard_openapi::Route;
use toolyard_retrieval::text;
use toolyard_tools::{JsonObject, ToolSpec, name_words};

use super::action::Action;

/// The start of a description says what a tool is for; the rest is mostly detail.
const LONGEST_TEXT: usize = 1000;
const LONGEST_GIST: usize = 200;
/// A summary such as "Get details" says too little without the sentence after it.
const FEWEST_WORDS: usize = 3;
const MOST_FIELDS: usize = 64;
const MOST_VALUES: usize = 12;
const DEEPEST_BRANCH: usize = 3;

pub(super) struct Card {
    /// Its name, route and description.
    pub(super) words: String,
    /// The names of the fields that it takes, and the values that those can have.
    pub(super) fields: String,
    pub(super) action: Action,
    /// Tools of one source with the same resource are neighbours.
    pub(super) resource: String,
    /// The stems of the resource's own name, and of all on the way to it.
    pub(super) resource_stems: [Vec<String>; 2],
}

impl Card {
    pub(super) fn of(spec: &ToolSpec, route: Option<Route<'_>>) -> Self {
        let (name, description) = (own_name(spec), start_of(&spec.description, LONGEST_TEXT));
        let (action, resource, words) = match route {
            Some(Route { method, path, tags }) => {
                let words = format!("{name} {method} {path} {} {description}", tags.join(" "));
                (Action::of_method(method), collection_of(path).to_owned(), words)
            }
            None => {
                let mut nouns = name_words(name);
                let stated = Action::of_words(&nouns);
                nouns.retain(|word| Action::of_verb(word).is_none());
                let action = match spec.annotations {
                    hints if hints.read_only => Action::Read,
                    hints if hints.destructive => stated.unwrap_or(Action::Edit),
                    _ => Action::Create,
                };
                (action, text::stems(&nouns.join(" ")).join(" "), format!("{name} {description}"))
            }
        };
        let steps: Vec<&str> = resource.split('/').filter(|step| !step.contains('{')).collect();
        let resource_stems =
            [steps.last().copied().unwrap_or_default(), &steps.join(" ")].map(telling_stems);
        let in_path =
            |field: &str| route.is_some_and(|it| it.path.contains(&format!("{{{field}}}")));
        let mut fields = Fields { root: &spec.input_schema, found: Vec::new() };
        for (name, schema) in properties(&spec.input_schema).filter(|(name, _)| !in_path(name)) {
            match route {
                Some(_) if name == "body" => fields.add_members(schema),
                _ => fields.add(name, schema),
            }
        }
        let fields = fields.found.join(" ");
        Self { words: words.replace(['_', '-'], " "), fields, action, resource, resource_stems }
    }
}

/// What is embedded: the name and the summary alone, which any detail would blur.
pub(super) fn gist(spec: &ToolSpec) -> String {
    let lines = start_of(&spec.description, LONGEST_GIST).lines();
    let mut sentences = lines.flat_map(|line| line.split_inclusive(". ")).map(str::trim);
    let mut next = || sentences.find(|sentence| !sentence.is_empty()).unwrap_or_default();
    let (name, summary) = (name_words(own_name(spec)).join(" "), next());
    let more = if summary.split(' ').count() < FEWEST_WORDS { next() } else { "" };
    format!("{name}: {summary} {more}").trim_end().to_owned()
}

pub(super) fn telling_stems(text: &str) -> Vec<String> {
    let mut words = name_words(text);
    words.retain(|word| !text::is_stop_word(word) && !word.chars().all(char::is_numeric));
    let mut stems = text::stems(&words.join(" "));
    stems.sort();
    stems.dedup();
    stems
}

fn own_name(spec: &ToolSpec) -> &str {
    spec.name.split_once("__").map_or(&spec.name, |(_, name)| name)
}

fn start_of(text: &str, most_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(most_bytes)]
}

/// `/pets/{id}` and `/pets` are one resource.
fn collection_of(mut path: &str) -> &str {
    while let Some((parent, last)) = path.rsplit_once('/')
        && (last.is_empty() || last.contains('{'))
    {
        path = parent;
    }
    path
}

fn properties(schema: &JsonObject) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

struct Fields<'a> {
    root: &'a JsonObject,
    found: Vec<&'a str>,
}

impl<'a> Fields<'a> {
    fn add(&mut self, name: &'a str, schema: &'a Value) {
        if self.found.len() >= MOST_FIELDS * MOST_VALUES {
            return;
        }
        let forms = self.forms(schema, 0).into_iter();
        let values = forms.filter_map(|form| form.get("enum")?.as_array()).flatten();
        self.found.push(name);
        self.found.extend(values.filter_map(Value::as_str).take(MOST_VALUES));
    }

    fn add_members(&mut self, schema: &'a Value) {
        let members = self.forms(schema, 0).into_iter().flat_map(properties);
        members.take(MOST_FIELDS).for_each(|(name, member)| self.add(name, member));
    }

    /// A schema, what it refers to, its alternatives and its items.
    fn forms(&self, schema: &'a Value, depth: usize) -> Vec<&'a JsonObject> {
        let Some(form) = schema.as_object().filter(|_| depth <= DEEPEST_BRANCH) else {
            return Vec::new();
        };
        let referred = schema["$ref"].as_str().and_then(|reference| {
            let (section, name) = reference.strip_prefix("#/")?.split_once('/')?;
            self.root.get(section)?.get(name)
        });
        let branches =
            ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|it| schema[it].as_array());
        let inner = referred.into_iter().chain(form.get("items")).chain(branches.flatten());
        let inner = inner.take(MOST_VALUES).flat_map(|inner| self.forms(inner, depth + 1));
        [form].into_iter().chain(inner).collect()
    }
}
