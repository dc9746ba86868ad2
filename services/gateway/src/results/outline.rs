//! What is shown of a JSON value that is too large: its shape, its counts and its start.

use serde_json::{Value, json};
use toolyard_tools::{JsonObject, shape};

use crate::paging::json_size;

/// An outline is there to spare the model's context, so it stays small whatever the limit.
const LARGEST: usize = 8 << 10;
const MOST_COUNTS: usize = 16;
const LONGEST_NAME: usize = 64;
/// From the most generous.
const CUTS: [Cut; 5] = [
    Cut { items: 3, fields: 100, text: 200, depth: 5 },
    Cut { items: 2, fields: 100, text: 80, depth: 3 },
    Cut { items: 1, fields: 100, text: 60, depth: 3 },
    Cut { items: 1, fields: 30, text: 40, depth: 2 },
    Cut { items: 1, fields: 5, text: 20, depth: 2 },
];

#[derive(Clone, Copy)]
struct Cut {
    items: usize,
    fields: usize,
    text: usize,
    depth: usize,
}

/// Adds each part for as long as the whole stays within `limit`.
pub(super) fn add_to(outline: &mut Value, value: &Value, limit: usize) {
    let mut add = |name: &str, part: Value| {
        let fits = json_size(outline) + name.len() + json_size(&part) + 4 <= limit.min(LARGEST);
        if fits {
            outline[name] = part;
        }
        fits
    };
    match value {
        Value::Array(items) => _ = add("count", items.len().into()),
        Value::Object(fields) => _ = add("counts", counts(fields)),
        _ => {}
    }
    add("shape", shape::of_value(value).into());
    CUTS.iter().any(|&cut| add("first", start_of(value, cut)));
}

/// The length of each list in an object, or in an object within it, by its jq path.
fn counts(fields: &JsonObject) -> Value {
    fn steps(fields: &JsonObject) -> impl Iterator<Item = (String, &Value)> {
        fields.iter().map(|(name, value)| {
            let is_plain = name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
            (if is_plain { format!(".{name}") } else { format!(".{}", json!(name)) }, value)
        })
    }
    let inner = steps(fields).flat_map(|(path, value)| {
        value
            .as_object()
            .into_iter()
            .flat_map(steps)
            .map(move |(step, value)| (path.clone() + &step, value))
    });
    let lists = steps(fields)
        .chain(inner)
        .filter_map(|(path, value)| Some((path, value.as_array()?.len())));
    lists.take(MOST_COUNTS).collect()
}

/// Every cut is marked, so that a part cannot be taken for the whole.
fn start_of(value: &Value, cut: Cut) -> Value {
    let inner = |value| start_of(value, Cut { depth: cut.depth - 1, ..cut });
    let more =
        |all: usize, shown: usize| (all > shown).then(|| json!(format!("… {} more", all - shown)));
    match value {
        Value::String(text) => shortened(text, cut.text).into(),
        Value::Array(_) | Value::Object(_) if cut.depth == 0 => "…".into(),
        Value::Array(items) => {
            items.iter().take(cut.items).map(inner).chain(more(items.len(), cut.items)).collect()
        }
        Value::Object(fields) => {
            let shown = fields
                .iter()
                .take(cut.fields)
                .map(|(name, it)| (shortened(name, LONGEST_NAME), inner(it)));
            shown.chain(more(fields.len(), cut.fields).map(|more| ("…".to_owned(), more))).collect()
        }
        other => other.clone(),
    }
}

fn shortened(text: &str, most: usize) -> String {
    if text.len() <= most {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(most)])
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf =
            prop_oneof![any::<i64>().prop_map(Value::from), ".{0,300}".prop_map(Value::from)];
        leaf.prop_recursive(4, 200, 12, |inner| {
            let fields = prop::collection::vec((".{0,80}", inner.clone()), 0..12);
            prop_oneof![
                prop::collection::vec(inner, 0..12).prop_map(Value::from),
                fields.prop_map(Value::from_iter)
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn an_outline_keeps_its_limit_and_counts_a_list(value in any_json(), limit in 64..10_000usize) {
            let mut outline = json!({});
            add_to(&mut outline, &value, limit);
            prop_assert!(json_size(&outline) <= limit);
            prop_assert_eq!(outline["count"].as_u64(), value.as_array().map(|items| items.len() as u64));
        }
    }
}
