//! Turning text into the terms that full-text search matches.
//!
//! A term holds no white space and no ASCII punctuation but `_`, so it is safe between quotes in any
//! query language. The knowledge stores keep terms on disk: changing them needs a migration there.
//! Adding a kind of term needs none, as long as a query still has the earlier kinds too.

use std::borrow::Cow;
use std::collections::HashSet;

use icu_segmenter::WordSegmenter;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

/// Longer words are cut, as Lucene would split them.
const MAX_WORD_CHARS: usize = 64;

const STOP_WORDS: &[&str] = &[
    "a", "about", "an", "and", "are", "as", "at", "be", "been", "but", "by", "can", "did", "do",
    "does", "for", "from", "had", "has", "have", "how", "i", "if", "in", "into", "is", "it", "its",
    "me", "my", "of", "on", "or", "our", "s", "that", "the", "their", "there", "these", "they",
    "this", "to", "was", "we", "were", "what", "when", "where", "which", "who", "why", "will",
    "with", "you", "your",
];

/// The words of a text, without accents but in their own letter case. An ideograph, a kana, a Hangul
/// syllable or an emoji is a word by itself.
pub fn words(text: &str) -> Vec<String> {
    let text = without_accents(text);
    as_written(&text).map(|word| word.chars().take(MAX_WORD_CHARS).collect()).collect()
}

/// The distinct words of `text`, as it writes them, that a search for `query` finds it by.
pub fn matched_words(query: &str, text: &str) -> Vec<String> {
    let (terms, mut seen) = (HashSet::<String>::from_iter(query_terms(query)), HashSet::new());
    let distinct = as_written(text).filter(|word| seen.insert(*word));
    let matched = distinct.filter(|word| index_terms(word).iter().any(|it| terms.contains(it)));
    matched.map(str::to_owned).collect()
}

fn as_written(text: &str) -> impl Iterator<Item = &str> {
    text.split_word_bounds()
        .flat_map(|segment| segment.split(|c| !is_word_char(c)))
        .flat_map(|word| word.split_inclusive(is_unspaced))
}

/// The stem of each of a text's [`words`], in order, in lower case.
pub fn stems(text: &str) -> Vec<String> {
    words(text).iter().map(|word| stem(word)).collect()
}

/// What a text is indexed under: its [`stems`], then the compounds that stems alone would blur.
pub fn index_terms(text: &str) -> Vec<String> {
    let mut terms = stems(text);
    terms.extend(compounds(text, &terms));
    terms
}

/// The distinct terms to look a query up by. Stop words are left out unless there is nothing else.
pub fn query_terms(query: &str) -> Vec<String> {
    let all = stems(query);
    let telling = words(query).into_iter().filter(|word| !is_stop_word(word));
    let mut terms: Vec<_> = telling.map(|word| stem(&word)).collect();
    if terms.is_empty() {
        terms.clone_from(&all);
    }
    terms.extend(compounds(query, &all));
    let mut seen = HashSet::new();
    terms.retain(|term| seen.insert(term.clone()));
    terms
}

/// The term of each word that looks like a code rather than language: `ERR_4012`, `TB-17`, `E0502`.
pub fn identifiers(text: &str) -> Vec<String> {
    // `2nd`, `10am` and `30-day` are language.
    let is_quantity = |parts: &[&str]| {
        let joined = parts.concat();
        let unit = joined.trim_start_matches(|c: char| c.is_ascii_digit());
        (1..joined.len()).contains(&unit.len()) && unit.chars().all(|c| c.is_ascii_lowercase())
    };
    codes(text).filter(|parts| !is_quantity(parts)).map(|parts| stem_or_join(&parts)).collect()
}

pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.iter().any(|stop_word| stop_word.eq_ignore_ascii_case(word))
}

pub(crate) fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(&word.to_lowercase()).into_owned()
}

fn stem_or_join(parts: &[&str]) -> String {
    let joined: String = parts.join("_").chars().take(MAX_WORD_CHARS).collect();
    if parts.len() == 1 { stem(&joined) } else { joined.to_lowercase() }
}

/// Identifiers of several parts, and neighbouring ideographs, since two of them make most words.
fn compounds(text: &str, stems: &[String]) -> Vec<String> {
    let identifiers = codes(text).filter(|parts| parts.len() > 1).map(|parts| stem_or_join(&parts));
    let pairs = stems.windows(2).filter(|pair| pair.iter().all(|stem| is_ideograph(stem)));
    let compounds = identifiers.chain(pairs.map(<[String]>::concat));
    compounds.chain(russian_stems(text)).chain(dictionary_words(text)).collect()
}

/// Those that differ from their word. They come from the text itself, as [`words`] turns й into и.
fn russian_stems(text: &str) -> Vec<String> {
    let is_cyrillic = |c: char| matches!(c, 'а'..='я');
    if !text.contains(|c| matches!(c, 'А'..='я')) {
        return Vec::new();
    }
    let text = text.to_lowercase().nfc().collect::<String>().replace('ё', "е");
    let stemmer = Stemmer::create(Algorithm::Russian);
    let words = text.split(|c| !is_cyrillic(c)).filter(|word| word.len() <= MAX_WORD_CHARS);
    let stems = words.filter_map(|word| Some(stemmer.stem(word)).filter(|stem| stem != word));
    stems.map(|stem| without_accents(&stem).into_owned()).filter(|stem| !stem.is_empty()).collect()
}

/// The words of Thai, Lao, Burmese and Khmer, which [`words`] gives letter by letter.
fn dictionary_words(text: &str) -> Vec<String> {
    let has_dictionary = |c: char| {
        matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
            && is_word_char(c)
    };
    let mut words = Vec::new();
    for run in text.split(|c| !has_dictionary(c)).filter(|run| !run.is_empty()) {
        let segmenter = WordSegmenter::new_dictionary(Default::default());
        let breaks: Vec<usize> = segmenter.segment_str(run).collect();
        let word =
            |&[start, end]: &[usize; 2]| run[start..end].chars().take(MAX_WORD_CHARS).collect();
        words.extend(breaks.array_windows().map(word));
    }
    words
}

/// The parts of each run of ASCII that has an underscore inside it, or digits beside letters or dots.
fn codes(text: &str) -> impl Iterator<Item = Vec<&str>> {
    const JOINERS: [char; 3] = ['_', '-', '.'];
    text.split(|c: char| !c.is_ascii_alphanumeric() && !JOINERS.contains(&c))
        .map(|run| run.trim_matches(JOINERS))
        .filter(|run| {
            let has_digit = run.contains(|c: char| c.is_ascii_digit());
            let has_letter = run.contains(|c: char| c.is_ascii_alphabetic());
            run.contains('_') || has_digit && (has_letter || run.matches(JOINERS).count() > 1)
        })
        .map(|run| run.split(JOINERS).filter(|part| !part.is_empty()).collect())
}

fn without_accents(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    // Marks of other scripts tell words apart, so only these go: accents, and emoji style selectors.
    let is_decoration = |c: &char| matches!(c, '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}');
    text.nfkd().filter(|c| !is_decoration(c)).nfc().collect()
}

fn is_word_char(c: char) -> bool {
    let is_emoji = matches!(c, '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}');
    c.is_alphanumeric() || is_emoji || !c.is_ascii() && is_combining_mark(c)
}

fn is_ideograph(word: &str) -> bool {
    word.chars().all(is_unspaced)
}

/// Whether a letter's script runs words, or words and their particles, together.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn case_accents_and_endings_do_not_matter() {
        assert_eq!(stems("Cafés ROTATING"), stems("cafe\u{301} rotation"));
    }

    #[test]
    fn matched_words_are_given_as_they_are_written() {
        let text = "The Cafés rotate, and the rota of cafés.";
        assert_eq!(matched_words("the cafe rotation", text), ["Cafés", "rotate", "cafés"]);
    }

    #[test]
    fn an_identifier_is_indexed_whole_and_in_parts() {
        assert_eq!(index_terms("See ERR_4012."), ["see", "err", "4012", "err_4012"]);
        assert_eq!(
            identifiers("on-call TB-17, E0502 and 1.2.3 in 2024, 2nd 30-day"),
            ["tb_17", "e0502", "1_2_3"]
        );
    }

    #[test]
    fn ideographs_are_indexed_alone_and_in_pairs() {
        assert_eq!(index_terms("東京都🚀"), ["東", "京", "都", "🚀", "東京", "京都"]);
        for (part, whole) in [("サーバー", "データベースサーバー"), ("서울", "서울에서")]
        {
            assert!(query_terms(part).iter().all(|term| index_terms(whole).contains(term)));
        }
    }

    #[test]
    fn russian_forms_and_thai_words_match_and_keep_their_earlier_terms() {
        for (asked, written, shared) in [
            ("новый", "Новых", "нов"),
            ("отпуск", "об отпусках", "отпуск"),
            ("โรงเรียน", "ฉันไปโรงเรียนทุกวัน", "เรียน"),
        ] {
            let (asked_terms, written_terms) = (query_terms(asked), index_terms(written));
            let is_shared = |term: &String| term.contains(shared) && written_terms.contains(term);
            assert!(asked_terms.iter().any(is_shared), "{asked_terms:?} {written_terms:?}");
            assert!(stems(asked).iter().all(|term| asked_terms.contains(term)));
        }
    }

    #[test]
    fn stop_words_are_searched_only_when_alone() {
        assert_eq!(query_terms("What is the plan, the plan?"), ["plan"]);
        assert_eq!(query_terms("AND"), ["and"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_text_is_found_by_its_own_terms_and_they_are_safe_to_quote(text in any::<String>()) {
            let indexed = index_terms(&text);
            for term in query_terms(&text) {
                prop_assert!(indexed.contains(&term));
            }
            for term in indexed {
                let is_unsafe = |c: char| c.is_whitespace() || c.is_ascii_punctuation() && c != '_';
                prop_assert!(!term.is_empty() && !term.contains(is_unsafe), "{term:?}");
            }
        }
    }
}
