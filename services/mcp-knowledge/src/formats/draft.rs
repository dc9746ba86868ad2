//! Assembling a document from its headings and paragraphs, whatever format they come from.

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::text::{without_base64, without_colours};
use super::{Block, Link, Parsed, Result, Unreadable};

/// A small file can stand for a huge text: a long column name is repeated in each of its rows.
pub(super) const MAX_TEXT_BYTES: usize = 128 << 20;
/// Anything longer is a paragraph that happens to be styled as a heading.
pub(super) const MAX_HEADING_BYTES: usize = 300;
const MAX_BLOCKS: usize = 200_000;

#[derive(Default)]
pub(super) struct Draft {
    /// The page that what comes next is on.
    pub page: Option<u32>,
    are_headings_guessed: bool,
    parsed: Parsed,
    /// The open headings with their levels, outermost first.
    path: Vec<(u8, String)>,
    /// Whether the last block still takes text.
    is_block_open: bool,
    /// The page of the last heading, for as long as nothing stands under it.
    bare_heading: Option<Option<u32>>,
}

/// Some text and the links in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Span {
    pub text: String,
    pub links: Vec<Link>,
}

impl Draft {
    /// A heading that is told from the layout may really be text, so it is kept as both.
    pub(super) fn with_guessed_headings() -> Self {
        Self { are_headings_guessed: true, ..Self::default() }
    }

    pub(super) fn heading(&mut self, level: u8, mut heading: Span) -> Result<()> {
        heading.trim_end();
        if !(1..=MAX_HEADING_BYTES).contains(&heading.text.len()) {
            return self.paragraph(heading);
        }
        if self.path.last().is_some_and(|(outer, _)| *outer >= level) {
            self.keep_bare_heading()?;
        }
        if level == 1 && self.parsed.text.is_empty() {
            self.parsed.title = Some(heading.text.clone());
        }
        self.write(&heading.text)?;
        self.path.retain(|(outer, _)| *outer < level);
        self.path.push((level, heading.text.clone()));
        (self.is_block_open, self.bare_heading) = (false, Some(self.page));
        // Only blocks hold links.
        let is_text_too = self.are_headings_guessed || !heading.links.is_empty();
        if is_text_too { self.add_to_block(heading) } else { Ok(()) }
    }

    pub(super) fn paragraph(&mut self, mut paragraph: Span) -> Result<()> {
        paragraph.trim_end();
        if paragraph.text.is_empty() {
            return Ok(());
        }
        self.write(&paragraph.text)?;
        self.add_to_block(paragraph)
    }

    /// Keeps what comes next out of the chunks of what came before.
    pub(super) fn end_block(&mut self) {
        self.is_block_open = false;
    }

    /// Its title is the top-level heading that it opens with, if any.
    pub(super) fn finish(mut self) -> Result<Parsed> {
        self.keep_bare_heading()?;
        Ok(self.parsed)
    }

    /// A heading with nothing under it is its own text, or it could never be found.
    fn keep_bare_heading(&mut self) -> Result<()> {
        if let (Some(page), Some((_, heading))) = (self.bare_heading, self.path.last()) {
            let current = std::mem::replace(&mut self.page, page);
            self.add_to_block(Span::verbatim(heading))?;
            self.page = current;
        }
        Ok(())
    }

    fn write(&mut self, paragraph: &str) -> Result<()> {
        let text = &mut self.parsed.text;
        check_length(text.len() + paragraph.len())?;
        text.extend([if text.is_empty() { "" } else { "\n\n" }, paragraph]);
        Ok(())
    }

    fn add_to_block(&mut self, Span { text, links }: Span) -> Result<()> {
        let blocks = &mut self.parsed.blocks;
        match blocks.last_mut().filter(|block| self.is_block_open && block.page == self.page) {
            Some(block) => {
                block.text += "\n\n";
                block.links.extend(moved(links, block.text.len()));
                block.text += &text;
            }
            None => {
                let section = self.path.iter().map(|(_, heading)| heading.clone()).collect();
                blocks.push(Block { section, page: self.page, text, links });
            }
        }
        (self.is_block_open, self.bare_heading) = (true, None);
        if blocks.len() > MAX_BLOCKS {
            return Err(Unreadable::TooLarge(format!("{MAX_BLOCKS} sections")));
        }
        Ok(())
    }
}

impl Span {
    pub(super) fn verbatim(text: &str) -> Self {
        Self { text: text.to_owned(), links: Vec::new() }
    }

    /// `text` on one line.
    pub(super) fn words(text: &str) -> Self {
        let mut span = Self::default();
        span.push_words(text);
        span.trim_end();
        span
    }

    /// Adds running text, in which any stretch of white space or control characters is one space.
    pub(super) fn push_words(&mut self, text: &str) {
        const SOFT_HYPHEN: char = '\u{ad}';
        let text = without_base64(text);
        for character in without_colours(&text).nfc().filter(|&character| character != SOFT_HYPHEN)
        {
            if !character.is_whitespace() && !character.is_control() {
                self.text.push(character);
            } else if self.text.ends_with(|last: char| !last.is_whitespace()) {
                self.text.push(' ');
            }
        }
    }

    /// Makes the text that comes next a link, unless it stays within the document.
    pub(super) fn link(&mut self, target: &str) {
        if !target.starts_with('#') {
            self.links.push(Link { target: target.trim().to_owned(), offset: self.text.len() });
        }
    }

    /// Adds `other`, with `separator` between the two if both have text.
    pub(super) fn join(&mut self, separator: &str, other: Self) {
        if !self.is_empty() && !other.is_empty() {
            self.text += separator;
        }
        self.links.extend(moved(other.links, self.text.len()));
        self.text += &other.text;
    }

    pub(super) fn new_line(&mut self) {
        self.trim_end();
        if !self.is_empty() {
            self.text.push('\n');
        }
    }

    pub(super) fn trim_end(&mut self) {
        self.text.truncate(self.text.trim_end().len());
        // A link at the very end, such as one around an image, would fall outside every chunk.
        let last = self.text.len().saturating_sub(1);
        let outside = self.links.iter_mut().rev().take_while(|link| link.offset > last);
        outside.for_each(|link| link.offset = last);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }
}

fn check_length(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT_BYTES {
        return Err(Unreadable::TooLarge(format!("{} of text", ByteSize(MAX_TEXT_BYTES as u64))));
    }
    Ok(())
}

fn moved(links: Vec<Link>, by: usize) -> impl Iterator<Item = Link> {
    links.into_iter().map(move |link| Link { offset: link.offset + by, ..link })
}
