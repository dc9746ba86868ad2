//! What tesseract read on a page, and how far to trust it.

use std::sync::LazyLock;

use regex::Regex;

use crate::formats::draft::Span;
use crate::formats::pages::{Flaw, Page, Paragraph};

/// Of tesseract's confidence, from 0 to 100. Clean print has over 90.
const SURE: f32 = 70.0;
/// The grain of a photograph reads as a stray letter or two.
const FEWEST_LETTERS: usize = 4;

pub(super) struct Words(Vec<Word>);

struct Word {
    /// The numbers of its block and its paragraph.
    paragraph: (u32, u32),
    line: u32,
    is_sure: bool,
    text: String,
}

impl Words {
    /// From tesseract's TSV. `None` if that has not even the row for the page.
    pub(super) fn from_table(table: &str) -> Option<Self> {
        let word = |row: &str| {
            let cells: Vec<_> = row.split('\t').collect();
            let ["5", _, block, paragraph, line, .., confidence, text] = cells[..] else {
                return None;
            };
            Some(Word {
                paragraph: (block.parse().ok()?, paragraph.parse().ok()?),
                line: line.parse().ok()?,
                is_sure: confidence.parse::<f32>().ok()? >= SURE,
                text: text.replace(['\u{200e}', '\u{200f}'], ""),
            })
        };
        let has_page = table.lines().any(|row| row.starts_with("1\t"));
        has_page.then(|| Self(table.lines().filter_map(word).collect()))
    }

    pub(super) fn sure_letters(&self) -> usize {
        letters(self.0.iter().filter(|word| word.is_sure))
    }

    /// A wrong number does more harm than a wrong word, so one in doubt is enough.
    pub(super) fn are_sure(&self) -> bool {
        let is_number = |word: &Word| word.text.contains(|c: char| c.is_ascii_digit());
        self.is_legible()
            && self.sure_letters() * 20 >= letters(&self.0) * 19
            && self.0.iter().all(|word| word.is_sure || !is_number(word))
    }

    /// Puts the words on `page`, if they add anything, and gives the flaw that remains.
    pub(super) fn fill(self, page: &mut Page) -> Option<Flaw> {
        // OCR reads a page's own words too, so only a clear surplus comes from its picture.
        if page.flaw == Some(Flaw::MostlyPicture) && self.sure_letters() <= page.letters() * 5 / 4 {
            return (letters(&self.0) > page.letters() * 2 + 100).then_some(Flaw::Doubtful);
        }
        if !self.is_legible() {
            return page.flaw.map(|it| if it == Flaw::Scanned { Flaw::Illegible } else { it });
        }
        let paragraphs = self.0.chunk_by(|a, b| a.paragraph == b.paragraph);
        let paragraphs = paragraphs.filter(|words| words.iter().any(|word| word.is_sure));
        if page.flaw == Some(Flaw::Garbled) {
            page.paragraphs.clear();
        }
        page.paragraphs.extend(paragraphs.map(paragraph).filter(|it| !it.span.is_empty()));
        (!self.are_sure()).then_some(Flaw::Doubtful)
    }

    fn is_legible(&self) -> bool {
        self.sure_letters() >= FEWEST_LETTERS && self.sure_letters() * 2 >= letters(&self.0)
    }
}

fn letters<'a>(words: impl IntoIterator<Item = &'a Word>) -> usize {
    words.into_iter().flat_map(|word| word.text.chars()).filter(|c| c.is_alphanumeric()).count()
}

/// Lines are kept, as they may be the rows of a table.
fn paragraph(words: &[Word]) -> Paragraph {
    static UNSPACED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー、。，]+$").expect("it is valid")
    });
    let mut span = Span::default();
    for line in words.chunk_by(|a, b| a.line == b.line) {
        span.new_line();
        let mut was_unspaced = false;
        for word in line {
            let is_unspaced = UNSPACED.is_match(&word.text);
            span.push_words(if was_unspaced && is_unspaced { "" } else { " " });
            span.push_words(&word.text);
            was_unspaced = is_unspaced;
        }
    }
    span.trim_end();
    Paragraph { level: None, span }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(words: &[(&str, u8)]) -> (String, Option<Flaw>) {
        let row =
            |(text, sure): &(&str, u8)| format!("5\t1\t1\t1\t1\t1\t0\t0\t9\t9\t{sure}\t{text}\n");
        let table = "1\t1\n".to_owned() + &words.iter().map(row).collect::<String>();
        let mut page = Page { flaw: Some(Flaw::Scanned), ..Page::default() };
        let flaw = Words::from_table(&table).unwrap().fill(&mut page);
        (page.paragraphs.into_iter().map(|it| it.span.text).collect(), flaw)
    }

    #[test]
    fn text_of_low_confidence_is_flagged_or_left_out() {
        let long = "Reimbursements-and-allowances";
        assert_eq!(read(&[("東京", 95), ("本社", 95), ("B2", 95)]), ("東京本社 B2".into(), None));
        assert_eq!(read(&[(long, 95), ("7", 40)]), (format!("{long} 7"), Some(Flaw::Doubtful)));
        assert_eq!(read(&[("Open", 95), (long, 30)]), (String::new(), Some(Flaw::Illegible)));
        assert_eq!(read(&[("a", 95), ("=", 95)]), (String::new(), Some(Flaw::Illegible)));
    }
}
