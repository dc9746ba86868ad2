//! What a write sends to Neo4j, as the rows of an `UNWIND`.

use std::collections::HashMap;

use neo4rs::BoltType;
use serde_json::json;

use super::filter;
use crate::collection::DEFAULT;
use crate::graph::Name;
use crate::store::{self, ChunkKey, Version};

/// The node's properties, and the keys of its names.
pub(super) fn document(Version { revision, document, .. }: &Version) -> BoltType {
    let properties = map([
        ("revision", (*revision).into()),
        ("id", document.id.as_str().into()),
        ("title", document.title.as_str().into()),
        ("tags", document.tags.as_slice().into()),
        ("fingerprint", document.fingerprint.as_str().into()),
        ("chunks", (document.chunks.len() as i64).into()),
        ("parts", (store::parts(&document.text).len() as i64).into()),
        ("collection", document.collection.as_str().into()),
        ("updated_at", document.updated_at.into()),
        ("origin", json!(document.origin).to_string().into()),
    ]);
    let names: Vec<_> = Name::of_document(document).iter().map(Name::key).collect();
    BoltType::from_iter([properties, names.into()])
}

pub(super) fn parts(version: &Version) -> impl Iterator<Item = BoltType> {
    (0_i64..).zip(store::parts(&version.document.text)).map(|(position, text)| {
        map([
            ("revision", version.revision.into()),
            ("position", position.into()),
            ("text", text.into()),
        ])
    })
}

pub(super) fn chunks(version: &Version) -> impl Iterator<Item = BoltType> {
    let collection = version.document.collection.as_str();
    version.chunks().map(move |(key, chunk, terms)| {
        map([
            ("revision", version.revision.into()),
            ("key", key.0.into()),
            ("section", chunk.section.as_str().into()),
            ("page", chunk.page.map(i64::from).into()),
            ("text", chunk.text.as_str().into()),
            ("terms", filter::marked(terms, collection).into()),
            ("collection", (collection != DEFAULT).then_some(collection).into()),
            ("vector", chunk.vector.as_slice().into()),
        ])
    })
}

pub(super) fn link(from: ChunkKey, to: &Name) -> BoltType {
    BoltType::from_iter([BoltType::from(from.0), to.key().into()])
}

fn map<const N: usize>(entries: [(&str, BoltType); N]) -> BoltType {
    HashMap::from(entries).into()
}
