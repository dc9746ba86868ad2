//! The shape of a JSON value in one short line, such as `[{id: integer, tags: [string]}]`.

use std::{collections::HashMap, fmt::Write};

use serde_json::Value;

const LONGEST: usize = 2560;
const DEEPEST: usize = 4;
/// Lists and alternatives within each other, which a schema may nest without end.
const MOST_NESTED: usize = 12;
const MOST_SAMPLES: usize = 50;

/// One level of a shape. `N` stands for a part that has not been looked at yet.
pub enum Level<N> {
    Plain(String),
    List(N),
    Object(Vec<(String, N)>),
    Either(Vec<N>),
}

/// As many levels of objects as fit.
pub fn describe<N: Clone>(root: N, open: &impl Fn(N) -> Level<N>) -> String {
    let mut text = String::new();
    for depth in (1..=DEEPEST).rev() {
        text.clear();
        if write(&mut text, root.clone(), open, (depth, MOST_NESTED)).is_some() {
            return text;
        }
    }
    text.truncate(text.floor_char_boundary(LONGEST));
    text + "…"
}

pub fn of_value(value: &Value) -> String {
    describe(vec![value], &of_samples)
}

pub fn of_schema(root: &Value) -> String {
    describe(root, &|schema: &Value| {
        let target = schema["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
        let choices = ["oneOf", "anyOf", "allOf"].iter().find_map(|it| schema[it].as_array());
        match (target, schema["properties"].as_object(), schema.get("items"), choices) {
            (Some(target), ..) => Level::Either(vec![target]),
            (_, Some(fields), ..) => {
                Level::Object(fields.iter().map(|(k, v)| (k.clone(), v)).collect())
            }
            (_, _, Some(items), _) => Level::List(items),
            (.., Some(choices)) => Level::Either(choices.iter().collect()),
            _ => Level::Plain(type_of(schema)),
        }
    })
}

pub fn type_of(schema: &Value) -> String {
    match &schema["type"] {
        Value::String(name) => name.clone(),
        Value::Array(names) => Vec::from_iter(names.iter().filter_map(Value::as_str)).join("|"),
        _ => "any".to_owned(),
    }
}

/// What several values in the same place have between them.
fn of_samples(samples: Vec<&Value>) -> Level<Vec<&Value>> {
    let mut kinds: Vec<_> = samples.iter().map(|sample| kind_of(sample)).collect();
    kinds.sort_by_key(|&kind| (kind == "null", kind));
    kinds.dedup();
    match kinds[..] {
        [] => Level::Plain(String::new()),
        ["array"] => {
            let items = samples.iter().filter_map(|it| it.as_array()).flatten();
            Level::List(items.take(MOST_SAMPLES).collect())
        }
        ["object"] => {
            let (mut fields, mut places) = (Vec::<(String, Vec<&Value>)>::new(), HashMap::new());
            for (name, value) in samples
                .iter()
                .filter_map(|it| it.as_object())
                .flat_map(|it| it.iter().take(LONGEST))
            {
                let place = *places.entry(name).or_insert(fields.len());
                fields.extend((place == fields.len()).then(|| (name.clone(), Vec::new())));
                fields[place].1.push(value);
            }
            Level::Object(fields)
        }
        [plain] => Level::Plain(plain.to_owned()),
        _ => {
            let of_kind =
                |&kind| samples.iter().copied().filter(|it| kind_of(it) == kind).collect();
            Level::Either(kinds.iter().map(of_kind).collect())
        }
    }
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// `None` once the text is too long.
fn write<N>(
    text: &mut String,
    node: N,
    open: &impl Fn(N) -> Level<N>,
    (depth, nested): (usize, usize),
) -> Option<()> {
    let Some(nested) = nested.checked_sub(1) else { return text.write_char('…').ok() };
    match open(node) {
        Level::Plain(name) => text.push_str(&name),
        Level::Object(_) if depth == 0 => text.push_str("{…}"),
        Level::Object(fields) => {
            text.push('{');
            for (at, (name, field)) in fields.into_iter().enumerate() {
                let is_plain =
                    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                let name = if is_plain { name } else { Value::from(name).to_string() };
                write!(text, "{}{name}: ", if at > 0 { ", " } else { "" }).ok()?;
                write(text, field, open, (depth - 1, nested))?;
            }
            text.push('}');
        }
        Level::List(item) => {
            text.push('[');
            write(text, item, open, (depth, nested))?;
            text.push(']');
        }
        Level::Either(choices) => {
            for (at, choice) in choices.into_iter().enumerate() {
                text.push_str(if at > 0 { "|" } else { "" });
                write(text, choice, open, (depth, nested))?;
            }
        }
    }
    (text.len() <= LONGEST).then_some(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_shows_the_fields_of_all_its_items() {
        let value = json!([{"id": 1, "by": null}, {"id": 2, "by": {"e-mail": "x"}, "tags": []}]);
        assert_eq!(of_value(&value), r#"[{id: number, by: {"e-mail": string}|null, tags: []}]"#);
    }

    #[test]
    fn a_schema_that_holds_itself_has_an_end() {
        let tree = json!({"properties": {"kids": {"items": {"$ref": "#"}}}});
        assert!(of_schema(&tree).starts_with("{kids: [{kids: ["));
        let endless =
            json!({"anyOf": [{"$ref": "#"}, {"$ref": "#"}, {"$ref": "#"}, {"$ref": "#"}]});
        assert!(of_schema(&endless).len() <= LONGEST + '…'.len_utf8());
    }
}
