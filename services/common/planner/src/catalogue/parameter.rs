//! A tool's flat arguments, as its input schema describes them.

use serde_json::Value;
use toolyard_tools::{JsonObject, name_words};

use super::profile::vocabulary;
use crate::language::{
    english::{self, FUNCTION_WORDS, Words},
    token::Vocabulary,
};

const MOST_PARAMETERS: usize = 40;
const MOST_CHOICES: usize = 300;

pub(crate) struct Parameter {
    /// Its name, after that of the object that holds it, such as a request's `body`.
    pub(crate) path: Vec<String>,
    pub(crate) description: String,
    pub(crate) required: bool,
    pub(crate) form: Form,
    /// It takes a list of values of its form.
    pub(crate) is_list: bool,
    pub(crate) direction: Option<Direction>,
    /// Words that name it outright: "id" for `user_id`.
    pub(crate) labels: Vocabulary,
    /// The other words of its name: "user" for `user_id`.
    pub(crate) hints: Vocabulary,
    pub(crate) described: Vocabulary,
}

pub(crate) enum Form {
    Number,
    Flag,
    Choice(Vec<Choice>),
    Text(Style),
    /// More than a flat value.
    Structure,
}

/// What kind of text a parameter takes, which says where a value starts and ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Style {
    Id,
    /// A few words, such as a name or a title.
    Name,
    Place,
    Prose,
    Email,
    Url,
    Date,
    Base64,
}

pub(crate) struct Choice {
    pub(crate) value: Value,
    pub(crate) words: Vocabulary,
}

/// Which end of a conversion or a journey a parameter is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    From,
    To,
}

impl Parameter {
    /// The parameters of a schema, and those of the objects directly in it; required ones are kept first.
    pub(crate) fn all(schema: &JsonObject, tool_description: &str) -> Vec<Self> {
        let root = Value::Object(schema.clone());
        let mut parameters = Vec::new();
        for (name, schema, required) in properties(&root, &root) {
            if schema["properties"].is_object() {
                // APIs often call a body optional although they refuse a request without its fields.
                let required = required || name == "body";
                parameters.extend(properties(&root, schema).map(|(inner, schema, needed)| {
                    Self::new(&[name, inner], &root, schema, required && needed, tool_description)
                }));
            } else {
                parameters.push(Self::new(&[name], &root, schema, required, tool_description));
            }
        }
        let mut room = MOST_PARAMETERS;
        parameters.retain(|parameter| {
            room = room.saturating_sub(1);
            parameter.required || room > 0
        });
        parameters
    }

    pub(crate) fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub(crate) fn style(&self) -> Option<Style> {
        if let Form::Text(style) = self.form { Some(style) } else { None }
    }

    pub(crate) fn is_id(&self) -> bool {
        self.labels.contains("id")
    }

    fn new(path: &[&str], root: &Value, schema: &Value, required: bool, context: &str) -> Self {
        let mut words = name_words(path[path.len() - 1]);
        let description = schema["description"].as_str().unwrap_or_default();
        let is_list = has_type(schema, "array");
        let item = if is_list { resolve(root, &schema["items"]) } else { schema };
        let named = |list| words.iter().any(|word| Words(list).contains(word));
        let direction = if named("from source origin departure start") {
            Some(Direction::From)
        } else {
            named("to target destination recipient end").then_some(Direction::To)
        };
        let form = form(item, &words, description, context);
        let folded = words.concat();
        if words.len() > 1 {
            words.retain(|word| !FUNCTION_WORDS.contains(word));
        }
        let mut labels: Vocabulary = words.pop().iter().flat_map(|w| english::terms(w)).collect();
        labels.insert(folded);
        let mut hints: Vocabulary = words.iter().flat_map(|word| english::terms(word)).collect();
        hints
            .extend(direction.map(|end| if end == Direction::From { "from" } else { "to" }.into()));
        Self {
            path: path.iter().map(|&name| name.to_owned()).collect(),
            description: description.to_owned(),
            required,
            form,
            is_list,
            direction,
            labels,
            hints,
            described: vocabulary(description),
        }
    }
}

impl Style {
    /// The style that a value shows by itself.
    pub(crate) fn of(text: &str) -> Option<Self> {
        let is_base64 = text.len().is_multiple_of(4)
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c))
            && (text.ends_with('=')
                || text.contains(char::is_lowercase)
                    && text.chars().skip(1).any(char::is_uppercase));
        if text.starts_with("http://") || text.starts_with("https://") {
            Some(Self::Url)
        } else if text.contains('@') && !text.contains(' ')
            || text.split(' ').nth(1) == Some("at")
                && text.split(' ').skip(2).any(|d| d.contains('.'))
        {
            Some(Self::Email)
        } else if text.split('-').map(str::len).take(2).eq([4, 2]) && text.starts_with(['1', '2']) {
            Some(Self::Date)
        } else {
            is_base64.then_some(Self::Base64)
        }
    }

    /// Whether every good value shows this style.
    pub(crate) fn is_evident(self) -> bool {
        matches!(self, Self::Email | Self::Url | Self::Date | Self::Base64)
    }
}

fn form(schema: &Value, name: &[String], description: &str, context: &str) -> Form {
    let constants = schema["oneOf"].as_array().into_iter().flatten().filter_map(|c| c.get("const"));
    let values = schema["enum"].as_array().into_iter().flatten().chain(constants);
    let choices: Vec<Choice> = values
        .filter_map(Value::as_str)
        .take(MOST_CHOICES)
        .map(|value| choice(value, description, context))
        .collect();
    if !choices.is_empty() {
        Form::Choice(choices)
    } else if has_type(schema, "number") || has_type(schema, "integer") {
        Form::Number
    } else if has_type(schema, "boolean") {
        Form::Flag
    } else if has_type(schema, "object") || has_type(schema, "array") {
        Form::Structure
    } else {
        Form::Text(style(schema, name))
    }
}

fn style(schema: &Value, name: &[String]) -> Style {
    const STYLES: [(Words, Style); 7] = [
        (Words("id ids uuid key slug sku code"), Style::Id),
        (Words("base64 byte"), Style::Base64),
        (Words("email mail"), Style::Email),
        (Words("url uri link"), Style::Url),
        (Words("date date-time"), Style::Date),
        (Words("location city place town country region zone timezone"), Style::Place),
        (
            Words(
                "text content body message question query q input comment note description prompt",
            ),
            Style::Prose,
        ),
    ];
    let format = schema["format"].as_str().into_iter();
    let clues: Vec<&str> = format.chain(name.iter().map(String::as_str)).collect();
    let known = STYLES.iter().find(|(words, _)| clues.iter().any(|clue| words.contains(clue)));
    known.map_or(Style::Name, |&(_, style)| style)
}

/// A choice goes by its value, by what follows that in brackets, as in `C (Celsius)`, and by the
/// longer words of the descriptions that it abbreviates.
fn choice(value: &str, description: &str, context: &str) -> Choice {
    let mut words: Vocabulary = english::terms(&name_words(value).concat()).into_iter().collect();
    let opening = format!("{value} (");
    let bracketed = description
        .match_indices(&opening)
        .filter(|(start, _)| !description[..*start].ends_with(char::is_alphanumeric))
        .filter_map(|(start, opening)| description[start + opening.len()..].split(')').next())
        .flat_map(|aliases| aliases.split(','))
        .filter_map(|alias| alias.split_whitespace().next());
    // A description's first word has a capital whatever it is.
    let abbreviated = [description, context]
        .into_iter()
        .flat_map(|text| text.split(|c: char| !c.is_alphanumeric()).skip(1))
        .filter(|word| word.starts_with(value))
        .filter(|_| value.len() > 2 || value.starts_with(char::is_uppercase));
    for alias in bracketed.chain(abbreviated).map(str::to_lowercase) {
        if !FUNCTION_WORDS.contains(&alias) {
            words.extend(english::exact_terms(&alias));
        }
    }
    // Synonyms of the commonest verbs would make every request mention the choice.
    words.retain(|word| word == value || !Words("get list create update").contains(word));
    Choice { value: value.into(), words }
}

fn properties<'a>(
    root: &'a Value,
    object: &'a Value,
) -> impl Iterator<Item = (&'a str, &'a Value, bool)> {
    object["properties"].as_object().into_iter().flatten().map(move |(name, schema)| {
        let required =
            object["required"].as_array().is_some_and(|all| all.iter().any(|n| n == name));
        (name.as_str(), resolve(root, schema), required)
    })
}

/// Looks through a local `$ref`, and through the wrappers that make a schema nullable.
fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let wrapped = ["anyOf", "allOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
    let schema = wrapped.into_iter().find(|inner| inner["type"] != "null").unwrap_or(schema);
    let pointer = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
    pointer.and_then(|pointer| root.pointer(pointer)).unwrap_or(schema)
}

fn has_type(schema: &Value, name: &str) -> bool {
    let listed = schema["type"].as_array().is_some_and(|types| types.iter().any(|t| t == name));
    listed || schema["type"] == name
}
