//! Bounds the cost of explaining a failure against a schema with references.
//!
//! The validator remembers whether a value fits a reference, so a verdict is cheap. To explain one
//! it builds the errors of every alternative, and those multiply at each level.

use serde_json::{Value, json};

pub(crate) const KEYWORDS: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// How many pairs of a schema and a value an explanation may visit, and how many more per value.
const MOST_VISITS: usize = 20_000;
const VISITS_PER_VALUE: usize = 8;

/// Walks wherever an explanation might, and gives up at the limit.
pub(crate) fn is_cheap_to_explain(root: &Value, arguments: &Value) -> bool {
    let limit = MOST_VISITS + VISITS_PER_VALUE * count(arguments);
    let (mut visits, mut next) = (vec![(root, arguments)], 0);
    while let Some(&(schema, value)) = visits.get(next) {
        next += 1;
        for (keyword, inner) in schema.as_object().into_iter().flatten() {
            let fields = inner.as_object().into_iter().flatten();
            let listed = inner.as_array().map_or(std::slice::from_ref(inner), Vec::as_slice);
            match keyword.as_str() {
                _ if KEYWORDS.contains(&keyword.as_str()) => {
                    let pointer = inner.as_str().and_then(|text| text.strip_prefix('#'));
                    let Some(target) = pointer.and_then(|pointer| root.pointer(pointer)) else {
                        return false;
                    };
                    visits.push((target, value));
                }
                "allOf" | "anyOf" | "oneOf" | "then" | "else" => {
                    visits.extend(listed.iter().map(|part| (part, value)));
                }
                "dependentSchemas" | "dependencies" => {
                    visits.extend(fields.map(|(_, part)| (part, value)));
                }
                "properties" => {
                    visits.extend(fields.filter_map(|(name, it)| Some((it, value.get(name)?))));
                }
                "patternProperties" => {
                    let pairs = fields.flat_map(|(_, it)| children(value).map(move |v| (it, v)));
                    visits.extend(pairs.take(limit));
                }
                "items" | "prefixItems" if inner.is_array() => {
                    visits.extend(listed.iter().zip(children(value)));
                }
                "items" | "additionalItems" | "additionalProperties" | "propertyNames" => {
                    visits.extend(children(value).map(|child| (inner, child)));
                }
                _ => {}
            }
            if visits.len() > limit {
                return false;
            }
        }
    }
    true
}

/// Puts each reference under two `not`s. The verdict is the same, but no error is built within.
pub(crate) fn seal(schema: &mut Value) {
    match schema {
        Value::Array(parts) => parts.iter_mut().for_each(seal),
        Value::Object(keywords) => {
            keywords.values_mut().for_each(seal);
            for keyword in KEYWORDS {
                if keywords.get(keyword).is_some_and(Value::is_string)
                    && let Some(reference) = keywords.remove(keyword)
                    && let Value::Array(parts) = keywords.entry("allOf").or_insert(json!([]))
                {
                    parts.push(json!({"not": {"not": {keyword: reference}}}));
                }
            }
        }
        _ => {}
    }
}

pub(crate) fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    members.chain(value.as_array().into_iter().flatten())
}

fn count(value: &Value) -> usize {
    1 + children(value).map(count).sum::<usize>()
}
