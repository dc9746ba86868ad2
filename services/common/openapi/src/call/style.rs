//! The parameter styles of OpenAPI, most of which come from RFC 6570.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Number, Value};

use crate::model::{Style, Styling};

/// All but the unreserved characters of RFC 3986.
const DATA: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// How text is made safe for where it goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Escape {
    /// Headers and multipart fields are not percent-encoded.
    None,
    Strict,
    /// `allowReserved` in a path, short of what would end the segment.
    ReservedInPath,
    /// `allowReserved` in a query, short of what would end the parameter or be read as a space.
    ReservedInQuery,
}

impl Escape {
    pub(super) fn apply(self, text: &str) -> String {
        let allowed = match self {
            Self::None => return text.to_owned(),
            Self::Strict => return utf8_percent_encode(text, DATA).to_string(),
            Self::ReservedInPath => ":@!$&'()*+,;=",
            Self::ReservedInQuery => ":/?[]@!$'()*,;=",
        };
        let is_hex = |digits: &str| digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        let pieces = text.char_indices().map(|(at, c)| {
            let piece = &text[at..at + c.len_utf8()];
            let is_encoded = c == '%' && text.get(at + 1..at + 3).is_some_and(is_hex);
            if allowed.contains(c) || (is_encoded && self == Self::ReservedInQuery) {
                Cow::from(piece)
            } else {
                utf8_percent_encode(piece, DATA).into()
            }
        });
        pieces.collect()
    }
}

/// A value as the `name=value` pairs of a query, a form or a cookie.
pub(super) fn pairs(
    name: &str,
    value: &Value,
    styling: Styling,
    escape: Escape,
) -> Vec<(String, String)> {
    // Reserved characters may be allowed in a value, but never in a name.
    let key = |name: &str| if escape == Escape::None { escape } else { Escape::Strict }.apply(name);
    let pair = |name: &str, value: &Value| (key(name), escape.apply(&text(value)));
    match value {
        _ if styling.style == Style::DeepObject => {
            let mut leaves = Vec::new();
            collect_leaves(name.to_owned(), value, &mut leaves);
            leaves.iter().map(|(name, leaf)| pair(name, leaf)).collect()
        }
        Value::Object(_) if styling.explode => members(value)
            .flat_map(|(name, member)| items(member).map(move |item| pair(name, item)))
            .collect(),
        _ if styling.explode => items(value).map(|item| pair(name, item)).collect(),
        _ if items(value).next().is_none() => Vec::new(),
        _ => vec![(key(name), joined(value, styling.style, escape))],
    }
}

/// A value as it stands in a path or a header.
pub(super) fn expand(name: &str, value: &Value, styling: Styling, escape: Escape) -> String {
    let (prefix, separator) = match styling.style {
        Style::Matrix => {
            let pairs = pairs(name, value, styling, escape).into_iter();
            let piece = |(name, value): (String, String)| {
                if value.is_empty() { format!(";{name}") } else { format!(";{name}={value}") }
            };
            return pairs.map(piece).collect();
        }
        Style::Label => (".", "."),
        _ => ("", ","),
    };
    let escaped = |value| escape.apply(&text(value));
    let pieces: Vec<String> = match value {
        _ if !styling.explode => vec![joined(value, styling.style, escape)],
        Value::Object(_) => members(value)
            .map(|(name, member)| format!("{}={}", escape.apply(name), escaped(member)))
            .collect(),
        _ => items(value).map(escaped).collect(),
    };
    format!("{prefix}{}", pieces.join(separator))
}

/// A string as it is, and anything else as JSON.
pub(super) fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Number(number) => plain(number).into(),
        _ => value.to_string().into(),
    }
}

/// A number digit for digit. But `5.0` and `5e3` are integers to JSON Schema and not to most
/// servers, so a fraction of only zeros goes, and a short exponent is written out.
fn plain(number: &Number) -> String {
    let text = number.to_string();
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
    let Ok(exponent @ -127..) = exponent.parse::<i8>() else { return text };
    let (sign, mantissa) = mantissa.split_at(usize::from(mantissa.starts_with('-')));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let zeros = |count: i8| "0".repeat(count.max(0).unsigned_abs().into());
    let digits = [&zeros(-exponent), whole, fraction, &zeros(exponent)].concat();
    let point = whole.len() + usize::from(exponent.max(0).unsigned_abs());
    let (whole, fraction) = digits.split_at(point);
    let whole = &whole[whole.find(|digit| digit != '0').unwrap_or(whole.len() - 1)..];
    match fraction.trim_end_matches('0') {
        "" => format!("{sign}{whole}"),
        _ if exponent == 0 => text,
        fraction => format!("{sign}{whole}.{fraction}"),
    }
}

/// The items of a list, or else the value itself. `null` stands for nothing.
pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter(|item| !item.is_null())
}

pub(super) fn members(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let members = value.as_object().into_iter().flatten();
    members.filter(|(_, member)| !member.is_null()).map(|(name, member)| (name.as_str(), member))
}

fn joined(value: &Value, style: Style, escape: Escape) -> String {
    let pieces: Vec<String> = match value {
        Value::Object(_) => members(value)
            .flat_map(|(name, member)| [escape.apply(name), escape.apply(&text(member))])
            .collect(),
        // Swagger's lists may hold lists, which are comma-separated.
        _ => items(value)
            .map(|item| {
                if item.is_array() {
                    joined(item, Style::Simple, escape)
                } else {
                    escape.apply(&text(item))
                }
            })
            .collect(),
    };
    pieces.join(&match style {
        Style::SpaceDelimited => escape.apply(" "),
        Style::PipeDelimited => escape.apply("|"),
        Style::TabDelimited => escape.apply("\t"),
        _ => ",".to_owned(),
    })
}

/// The specification defines one level of `a[b]`. Deeper ones follow Rails, PHP and `qs`.
fn collect_leaves<'a>(name: String, value: &'a Value, leaves: &mut Vec<(String, &'a Value)>) {
    match value {
        Value::Object(_) => members(value)
            .for_each(|(key, member)| collect_leaves(format!("{name}[{key}]"), member, leaves)),
        Value::Array(_) => items(value)
            .enumerate()
            .for_each(|(index, item)| collect_leaves(format!("{name}[{index}]"), item, leaves)),
        _ => leaves.push((name, value)),
    }
}
