//! JSON or YAML text to a JSON value.

use std::{fmt, thread};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::options::{DuplicateKeyPolicy, NonFiniteFloatPolicy};
use toolyard_tools::JsonObject;

/// As deep as JSON may nest.
const DEEPEST: usize = 128;
/// The parser takes tens of kilobytes of stack for each level, unless it is optimised.
const STACK_SIZE: usize = 32 << 20;
/// YAML's parser refuses control characters, which text pasted into a description often has. They
/// pass through it as the private-use characters from this one on.
const FIRST_MASK: u32 = 0x10_ff00;

/// The error says what is wrong, with its line and column.
pub(super) fn parse(text: &str) -> Result<Value, String> {
    let text = text.trim_start_matches('\u{feff}');
    match text.trim_start().chars().next() {
        // YAML's flow style looks like JSON.
        Some('{' | '[') => serde_json::from_str(text).or_else(|error| {
            parse_yaml(text).map_err(|_| format!("it is not valid JSON: {error}"))
        }),
        Some('<') => Err("it is HTML or XML, not JSON or YAML. A docs page usually links to its \
                          document, such as /openapi.json"
            .to_owned()),
        Some(_) => parse_yaml(text),
        None => Err("it is empty".to_owned()),
    }
}

fn parse_yaml(text: &str) -> Result<Value, String> {
    thread::scope(|scope| {
        let parser =
            thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, || read_yaml(text));
        let parser = parser.map_err(|error| format!("the YAML parser cannot start: {error}"))?;
        parser.join().map_err(|_| "the YAML parser failed on it")?
    })
}

fn read_yaml(text: &str) -> Result<Value, String> {
    // The library's budget suits small files. Aliases keep their own limit on what they expand to.
    let mut budget = serde_saphyr::Budget::default();
    budget.max_nodes += text.len();
    budget.max_depth = DEEPEST;
    budget.max_events += text.len();
    budget.enforce_alias_anchor_ratio = false;
    let options = serde_saphyr::options! {
        budget: Some(budget),
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        strict_booleans: true,
        null_as_string: true,
        allow_numeric_underscores: false,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
    };
    let masked: String = text.chars().map(mask).collect();
    // Empty documents, such as the one after a closing `---`, are left out.
    let mut documents: Vec<Yaml> = serde_saphyr::from_multiple_with_options(&masked, options)
        .map_err(|error| format!("it is not valid YAML: {:.300}", error.to_string()))?;
    match (documents.pop(), documents.len()) {
        (Some(Yaml(value)), 0) => Ok(value),
        (Some(_), others) => Err(format!("it holds {} YAML documents, not one", others + 1)),
        (None, _) => Err("it is empty".to_owned()),
    }
}

fn mask(c: char) -> char {
    match c {
        '\0' | '\t' | '\n' | '\r' => c,
        ..' ' | '\u{7f}'..='\u{9f}' => char::from_u32(FIRST_MASK + u32::from(c)).unwrap_or(c),
        _ => c,
    }
}

fn unmasked(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let original = |c: char| char::from_u32(u32::from(c).checked_sub(FIRST_MASK)?);
    text.chars().map(|c| original(c).filter(|it| it.is_control()).unwrap_or(c)).collect()
}

/// As [`Value`], but an integer beyond 64 bits becomes a float, as it does in JSON.
struct Yaml(Value);

impl<'de> Deserialize<'de> for Yaml {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(YamlVisitor).map(Self)
    }
}

struct YamlVisitor;

impl<'de> Visitor<'de> for YamlVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i128<E>(self, value: i128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(unmasked(value).into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut array = Vec::new();
        while let Some(Yaml(item)) = items.next_element()? {
            array.push(item);
        }
        Ok(array.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut object = JsonObject::new();
        while let Some((key, Yaml(value))) = entries.next_entry::<String, _>()? {
            object.insert(unmasked(&key), value);
        }
        Ok(object.into())
    }
}
