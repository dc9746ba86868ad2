//! A caller's view, in Cypher and in Lucene's syntax.
//!
//! A chunk of the default collection carries no mark, as in the first release, so that an upgrade
//! rewrites none.

use neo4rs::Query;

use super::connection::cypher;
use crate::collection::DEFAULT;
use crate::rights::View;

/// No analysed word holds this sign. Alone, it is a term of every chunk that has a collection's.
const MARK: char = '§';

/// A query with the parameters that the conditions below use.
pub(super) fn within(view: &View, text: String) -> Query {
    cypher(text)
        .param("collections", view.collections().unwrap_or_default())
        .param("tags", view.tags.as_slice())
        .param("since", view.updated_since)
}

/// Whether the caller may read the document `d`.
pub(super) fn is_readable(view: &View) -> &'static str {
    view.collections().map_or("true", |_| "d.collection IN $collections")
}

/// Whether `d` passes the request's filters too.
pub(super) fn is_wanted(view: &View) -> String {
    let is_recent = view.updated_since.map_or("true", |_| "d.updated_at >= $since");
    format!("{} AND {is_recent} AND all(tag IN $tags WHERE tag IN d.tags)", is_readable(view))
}

/// Keeps the wanted chunks `c`. Where it can, it spares the lookup of each one's document.
pub(super) fn wanted_chunks(view: &View) -> String {
    match view.collections() {
        _ if view.is_narrowed() => format!("MATCH (d)-[:HAS_CHUNK]->(c) WHERE {}", is_wanted(view)),
        Some(_) => format!("WHERE coalesce(c.collection, '{DEFAULT}') IN $collections"),
        None => String::new(),
    }
}

/// A chunk's terms with those that say which collection it is in.
pub(super) fn marked(terms: &str, collection: &str) -> String {
    match collection {
        DEFAULT => terms.to_owned(),
        _ => format!("{terms} {MARK} {MARK}{collection}"),
    }
}

pub(super) fn unmarked(mut terms: String) -> String {
    terms.truncate(terms.find(MARK).unwrap_or(terms.len()));
    terms
}

/// A Lucene query that the index itself keeps to the view's collections, with the same scores.
pub(super) fn restricted(lucene: String, view: &View) -> String {
    let Some(collections) = view.collections() else { return lucene };
    let marked: Vec<_> =
        collections.iter().filter(|it| *it != DEFAULT).map(String::as_str).collect();
    // As a pattern they are one clause, of the few hundred that Lucene allows.
    let is_marked = format!("/{MARK}({})/", marked.join("|"));
    match (marked.is_empty(), view.has_collection(DEFAULT)) {
        (true, true) => format!("+({lucene}) -{MARK}"),
        (true, false) => format!("+({lucene}) -({lucene})"),
        (false, true) => format!("+({lucene}) -(+{MARK} -{is_marked})"),
        (false, false) => format!("+({lucene}) +{is_marked}^0"),
    }
}
