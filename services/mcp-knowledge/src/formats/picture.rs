//! Checking a picture before OCR sees it. tesseract takes any other input for a list of files and
//! URLs to read, so nothing reaches it that does not start as one of its formats does.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::pages::{Flaw, Page, Pages};
use super::{Result, Unreadable};

const MAX_MEGAPIXELS: usize = 64;
const MAX_PAGES: usize = 1000;

static SIGNATURE: LazyLock<Regex> = LazyLock::new(|| {
    let starts = r"\x89PNG\r\n\x1a\n|\xff\xd8\xff|II\*\x00|MM\x00\*|GIF8[79]a|RIFF....WEBP|BM";
    Regex::new(&format!(r"(?s-u)\A(?:{starts}).{{12}}")).expect("the pattern is valid")
});

pub(super) fn read(bytes: &[u8]) -> Result<Pages> {
    let size = SIGNATURE.is_match(bytes).then(|| imagesize::blob_size(bytes).ok()).flatten();
    let size = size.ok_or_else(|| {
        Unreadable::corrupt("it is not a whole png, jpeg, tiff, gif, webp or bmp picture")
    })?;
    if size.width.saturating_mul(size.height) > MAX_MEGAPIXELS * 1_000_000 {
        return Err(Unreadable::TooLarge(format!("{MAX_MEGAPIXELS} million pixels")));
    }
    let count = tiff_pages(bytes).max(1);
    if count > MAX_PAGES {
        return Err(Unreadable::TooLarge(format!("{MAX_PAGES} pages in a picture")));
    }
    let page = |number| Page {
        number: (count > 1).then_some(number),
        flaw: Some(Flaw::Scanned),
        ..Page::default()
    };
    Ok(Pages { title: None, pages: (1..=count as u32).map(page).collect() })
}

/// Each page has a table of 12-byte entries, after which stands the offset of the next table.
fn tiff_pages(bytes: &[u8]) -> usize {
    let number = |at: usize, length: usize| {
        let digits = bytes.get(at..)?.get(..length)?.iter();
        let add = |sum: usize, byte: &u8| sum << 8 | usize::from(*byte);
        match bytes.get(..2)? {
            b"MM" => Some(digits.fold(0, add)),
            b"II" => Some(digits.rev().fold(0, add)),
            _ => None,
        }
    };
    let next = |&table: &usize| number(table + 2 + 12 * number(table, 2)?, 4);
    let tables = std::iter::successors(number(4, 4), next);
    tables.take_while(|&table| table != 0).take(MAX_PAGES + 1).count()
}
