//! What a mistyped English word may have been meant to be.

use std::collections::BTreeSet;

use strsim::osa_distance;

use crate::text;

pub const SHORTEST_WORD: usize = 4;
/// It keeps a word's [`neighbours`] within the 1,024 terms of a Lucene query.
pub const LONGEST_WORD: usize = 18;
/// A shorter word with a wrong or an extra letter is as likely to be another word: wifi, wiki.
const SHORTEST_WITH_ANY_SLIP: usize = 6;
pub const SHORTEST_WITH_TWO_SLIPS: usize = 9;

/// How many slips turn `meant` into `typed`, if few enough to believe. Both are in lower case.
pub fn slips(typed: &str, meant: &str) -> Option<usize> {
    let (length, meant_length) = (typed.len(), meant.len());
    if typed.get(..1)? != meant.get(..1)? || length.abs_diff(meant_length) > 2 {
        return None;
    }
    let distance = osa_distance(typed, meant);
    let letters = |word: &str, are_sorted: bool| {
        let mut letters = word.as_bytes().to_vec();
        if are_sorted {
            letters.sort_unstable()
        } else {
            letters.dedup()
        }
        letters
    };
    let is_believable = match distance {
        _ if letters(typed, false) == letters(meant, false) => distance <= 2,
        // An ending makes another word: taker is not a slip for take.
        _ if typed.starts_with(meant) => false,
        1 if length >= SHORTEST_WITH_ANY_SLIP => true,
        1 => meant_length > length || letters(typed, true) == letters(meant, true),
        2 => length >= SHORTEST_WITH_TWO_SLIPS,
        _ => false,
    };
    is_believable.then_some(distance)
}

/// The index terms of every word that is one of the [`slips`] from a word of ASCII letters.
pub fn neighbours(typed: &str) -> Vec<String> {
    let mut words = Vec::new();
    for (head, tail) in (1..=typed.len()).filter_map(|at| typed.split_at_checked(at)) {
        let rest = tail.get(1..);
        for letter in 'a'..='z' {
            words.push(format!("{head}{letter}{tail}"));
            words.extend(rest.map(|rest| format!("{head}{letter}{rest}")));
        }
        words.extend(rest.map(|rest| format!("{head}{rest}")));
        if let (Some(first), Some(second)) = (tail.get(..1), tail.get(1..2)) {
            words.push(format!("{head}{second}{first}{}", &tail[2..]));
        }
    }
    let believable = words.iter().filter(|word| slips(typed, word) == Some(1));
    believable.map(|word| text::stem(word)).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Whether two index terms begin alike and are at most two edits apart.
pub fn resemble(a: &str, b: &str) -> bool {
    a.get(..1) == b.get(..1) && a.len().abs_diff(b.len()) <= 2 && osa_distance(a, b) <= 2
}

/// The terms that a query would have if its writer had joined or parted words as the documents do:
/// `post mortem` gives that of `postmortem`, and `sev1`, `sev 1` and `SEV-1` each other's.
pub fn other_spellings(query: &str) -> Vec<String> {
    let words = text::words(&query.to_lowercase());
    let mut terms = Vec::new();
    for word in &words {
        terms.extend(parted_code(word).map(|(name, number)| format!("{name}_{number}")));
    }
    for [first, second] in words.array_windows() {
        let is_pair = first.bytes().all(|c| c.is_ascii_alphabetic()) && second.is_ascii();
        if is_pair && !text::is_stop_word(first) && !text::is_stop_word(second) {
            terms.push(text::stem(&format!("{first}{second}")));
            if second.bytes().all(|c| c.is_ascii_digit()) {
                terms.push(format!("{first}_{second}"));
            }
        }
    }
    terms
}

/// The letters and the number of a word such as `sev1`.
pub fn parted_code(word: &str) -> Option<(&str, &str)> {
    let (name, number) = word.split_at(word.find(|c: char| !c.is_ascii_alphabetic())?);
    (!name.is_empty() && number.bytes().all(|c| c.is_ascii_digit())).then_some((name, number))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn slips_are_believed_and_other_words_are_not() {
        for (typed, meant, expected) in [
            ("recieve", "receive", Some(1)),
            ("pasword", "password", Some(1)),
            ("tommorow", "tomorrow", Some(2)),
            ("rembursment", "reimbursement", Some(2)),
            ("dental", "rental", None),
            ("wifi", "wiki", None),
            ("deployer", "deploy", None),
            ("é", "e", None),
        ] {
            assert_eq!(slips(typed, meant), expected, "{typed}");
        }
    }

    #[test]
    fn a_code_has_the_terms_of_its_other_spellings() {
        let spellings = ["sev1", "SEV-1", "sev 1"];
        for (asked, written) in spellings.iter().flat_map(|a| [(a, "sev1"), (a, "SEV-1")]) {
            let terms = [text::query_terms(asked), other_spellings(asked)].concat();
            assert!(terms.contains(&text::identifiers(written)[0]), "{asked} {written}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::seeded() })]

        #[test]
        fn a_dropped_or_swapped_letter_leads_back_to_the_word(
            word in "[a-z]{5,18}",
            at in any::<prop::sample::Index>(),
            is_dropped: bool,
        ) {
            let (mut typed, at) = (word.clone().into_bytes(), 1 + at.index(word.len() - 2));
            if is_dropped { typed.remove(at); } else { typed.swap(at, at + 1) }
            let typed = String::from_utf8(typed).unwrap();
            let terms = neighbours(&typed);
            prop_assert!(typed == word || terms.contains(&text::stem(&word)));
            prop_assert!(terms.len() < 1024);
        }

        #[test]
        fn other_spellings_are_safe_to_quote(query in any::<String>()) {
            for term in other_spellings(&query) {
                prop_assert!(term.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'), "{term}");
            }
        }
    }
}
