//! Questions about a schema that only the schemas it includes can answer.

use std::collections::HashSet;

use super::{
    files::{Files, Node},
    keywords::{self, Patterns},
};

pub(super) fn alternatives_of(schema: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    schema.get("oneOf").items().chain(schema.get("anyOf").items())
}

/// `schemas` and all that may describe the same value: their targets, parts and alternatives.
pub(super) fn family<'a>(files: &'a Files, mut schemas: Vec<Node<'a>>) -> Vec<Node<'a>> {
    let mut seen: HashSet<_> = schemas.iter().map(|schema| schema.id()).collect();
    let mut next = 0;
    while let Some(&schema) = schemas.get(next) {
        let target = files.target(schema).ok().flatten();
        let included = target.into_iter().chain(schema.get("allOf").items());
        schemas.extend(included.chain(alternatives_of(schema)).filter(|it| seen.insert(it.id())));
        next += 1;
    }
    schemas
}

/// Whether a schema, once converted, accepts no more than it did as written.
pub(super) fn is_checked_exactly<'a>(
    files: &'a Files,
    schema: Node<'a>,
    patterns: &Patterns,
) -> Result<bool, String> {
    let (mut pending, mut seen) = (vec![schema], HashSet::new());
    while let Some(schema) = pending.pop() {
        if !schema.value.is_object() || !seen.insert(schema.id()) {
            continue;
        }
        let kept = keywords::plain(schema, patterns);
        for (keyword, inner) in schema.members() {
            match keyword {
                "$ref" => pending.extend(files.target(schema)?),
                "properties" => pending.extend(inner.members().map(|(_, field)| field)),
                "allOf" | "anyOf" => pending.extend(inner.items()),
                "not" | "items" | "contains" if inner.value.is_object() => pending.push(inner),
                "format" | "contentEncoding" | "contentMediaType" => return Ok(false),
                "title" | "description" | "example" | "nullable" => {}
                _ if kept.contains_key(keyword) => {}
                _ => return Ok(false),
            }
        }
    }
    Ok(true)
}
