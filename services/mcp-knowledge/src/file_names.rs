//! Finding a document by its file's name, which leads to its first passage.

use toolyard_retrieval::text;

/// No word of a text gives a term that begins so.
const WHOLE_NAME: &str = "file__";
/// Lucene would split a longer term.
const MAX_NAME_CHARS: usize = 100;

/// The words of the name that an id ends in, and the name as a whole. An id with no extension has
/// none.
pub(crate) fn index_terms(id: &str) -> Vec<String> {
    let name = id.rsplit('/').next().unwrap_or(id);
    let Some((stem, _)) = name.rsplit_once('.') else { return Vec::new() };
    let wholes = [name, stem].into_iter().filter_map(whole);
    text::index_terms(stem).into_iter().chain(wholes).collect()
}

/// The whole names that a query may hold. Within a sentence only one with an extension counts, as
/// "on-call" there asks about a topic.
pub(crate) fn query_terms(query: &str) -> Vec<String> {
    let has_extension = |text: &&str| text.trim().trim_matches('.').contains('.');
    let words: Vec<_> = query.split_whitespace().collect();
    let all = Some(query).filter(|query| words.len() == 1 || has_extension(query));
    let names = all.into_iter().chain(words.iter().copied().filter(has_extension));
    let mut terms: Vec<_> = names.filter_map(|path| whole(path.rsplit('/').next()?)).collect();
    terms.dedup();
    terms
}

/// A single word is searched as any other.
fn whole(name: &str) -> Option<String> {
    let words = text::words(&name.to_lowercase());
    let joined = words.join("_").chars().take(MAX_NAME_CHARS).collect::<String>();
    (words.len() > 1).then(|| format!("{WHOLE_NAME}{joined}"))
}
