//! Which fields of a record tell a person something.

use serde_json::Value;
use toolyard_tools::{JsonObject, name_words};

use crate::language::{
    english::{self, Words},
    token::Vocabulary,
};

const NAMES: Words = Words("name title login username subject label summary");
const KEYS: Words = Words("id number key");
const STATES: Words = Words("state status description message type email");
const MACHINERY: Words = Words("id ids uuid url urls uri href link links hash sha etag digest");

/// All of a record's fields if there are no more than `most`, or else the most telling, in their
/// own order. Those that the user `asked` about come first. Says how many were left out.
pub(super) fn telling<'a>(
    fields: &'a JsonObject,
    asked: &Vocabulary,
    most: usize,
) -> (Vec<(&'a String, &'a Value)>, usize) {
    let mut kept: Vec<_> = fields.iter().filter(|(_, value)| !value.is_null()).collect();
    let count = kept.len();
    if count > most {
        let ranks = kept
            .iter()
            .enumerate()
            .filter_map(|(index, (name, value))| Some((rank(name, value, asked)?, index)));
        let mut ranks: Vec<_> = ranks.collect();
        ranks.sort_unstable();
        let mut indexes: Vec<_> = ranks.into_iter().take(most).map(|(_, index)| index).collect();
        indexes.sort_unstable();
        kept = if indexes.is_empty() {
            kept[..most].to_vec()
        } else {
            indexes.into_iter().map(|index| kept[index]).collect()
        };
    }
    let left_out = count - kept.len();
    (kept, left_out)
}

/// What a record inside another goes by.
pub(super) fn name(fields: &JsonObject) -> Option<&Value> {
    let is_name = |name: &str| name_words(name).last().is_some_and(|word| NAMES.contains(word));
    let mut named = fields.iter().filter(|(name, _)| is_name(name)).map(|(_, value)| value);
    named.find(|value| value.as_str().is_some_and(|text| !text.is_empty()))
}

/// Lower is more telling. `None` for a field that tells nothing.
fn rank(name: &str, value: &Value, asked: &Vocabulary) -> Option<u8> {
    let words = name_words(name);
    let (last, is_plain) = (words.last()?, words.len() == 1);
    let is_blank = match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    };
    let is_address =
        value.as_str().is_some_and(|text| text.starts_with("http") && text.contains("://"));
    Some(match value {
        _ if is_blank => return None,
        _ if words.iter().all(|word| english::terms(word).iter().any(|t| asked.contains(t))) => 0,
        _ if NAMES.contains(last) => 1,
        _ if is_plain && KEYS.contains(last) => 2,
        _ if STATES.contains(last) => 3,
        _ if is_address || MACHINERY.contains(last) => return None,
        Value::Array(_) => 4,
        Value::Object(fields) if self::name(fields).is_some() => 4,
        Value::String(_) => 5,
        Value::Number(number) if number.as_f64() != Some(0.0) => 5,
        _ => 6,
    })
}
