//! Arabic and Hebrew script. The layout reader tells the order of letters from where they are drawn,
//! and some files mislead it, so its result is checked against spelling.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use unicode_bidi::{Level, ParagraphBidiInfo};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// The letters that only end a word.
const FINALS: [char; 7] = ['ة', 'ى', 'ך', 'ם', 'ן', 'ף', 'ץ'];
/// Of Arabic, Persian, Urdu and Hebrew.
const COMMON_WORDS: &str =
    "في من عن أن هذا التي از به که است این برای اور کے کی میں ہے של את על כל זה";
/// Fewer words than this, such as a name in an English text, are not worth a warning.
const FEW_WORDS: usize = 4;

#[derive(PartialEq)]
pub(super) enum Direction {
    Forwards,
    Backwards,
    Unknown,
}

impl Direction {
    pub(super) fn of(text: &str) -> Self {
        let (words, forwards, backwards) = votes(text);
        if backwards > 3 * forwards && backwards > 1 {
            Self::Backwards
        } else if forwards > 5 * backwards || (backwards == 0 && words < FEW_WORDS) {
            Self::Forwards
        } else {
            Self::Unknown
        }
    }
}

/// A line of a backward page in reading order. Numbers and Latin words keep their own order.
pub(super) fn turned(line: &str) -> String {
    let (words, forwards, backwards) = votes(line);
    if words == 0 || forwards > backwards {
        return line.to_owned();
    }
    let latin = line.chars().filter(char::is_ascii_alphabetic).count();
    let is_latin = latin > line.chars().filter(|&c| is_right_to_left(c)).count();
    let level = if is_latin { Level::ltr() } else { Level::rtl() };
    ParagraphBidiInfo::new(line, Some(level)).reorder_line(0..line.len()).into_owned()
}

/// With letters in place of their shaped forms, and brackets that open before they close.
pub(super) fn respelled(text: &str) -> String {
    static INSIDE_OUT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(^|[\s|*])([)\]])([^\s()\[\]](?:[^()\[\]]*[^\s()\[\]])?)([(\[])")
            .expect("the pattern is valid")
    });
    let mended = |line: &str| {
        if !line.contains(is_right_to_left) {
            return line.to_owned();
        }
        let swap = |it: &Captures| [&it[1], &it[4], &it[3], &it[2]].concat();
        unshaped(&INSIDE_OUT.replace_all(line, swap))
    };
    text.split('\n').map(mended).collect::<Vec<_>>().join("\n")
}

/// How many right-to-left words there are, and how many are spelled forwards and backwards.
fn votes(text: &str) -> (usize, usize, usize) {
    let letters: String = unshaped(text).chars().filter(|&c| !is_combining_mark(c)).collect();
    let words = letters.split(|c| !is_right_to_left(c)).filter(|word| word.chars().count() > 1);
    words.fold((0, 0, 0), |(all, forwards, backwards), word| {
        let reversed: String = word.chars().rev().collect();
        let (ahead, back) = (is_spelled_forwards(word), is_spelled_forwards(&reversed));
        (all + 1, forwards + usize::from(ahead && !back), backwards + usize::from(back && !ahead))
    })
}

fn is_spelled_forwards(word: &str) -> bool {
    word.ends_with(FINALS)
        || (word.starts_with("ال") && word.chars().count() > 4)
        || COMMON_WORDS.split(' ').any(|common| common == word)
}

fn unshaped(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_shaped(letter) { plain.extend(letter.nfkc()) } else { plain.push(letter) }
    }
    plain
}

fn is_shaped(letter: char) -> bool {
    matches!(letter, '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
}

fn is_right_to_left(letter: char) -> bool {
    letter.is_alphabetic() && (matches!(letter, '\u{590}'..='\u{6ff}') || is_shaped(letter))
}
