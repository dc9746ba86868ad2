//! The tables of a Markdown text. As written, a passage cut from one would lack its column names.

use std::ops::Range;

use pulldown_cmark::{Event, Tag, TagEnd};

use crate::formats::draft::{Draft, Span};
use crate::formats::{Result, html, table};

pub(super) struct Table {
    pub range: Range<usize>,
    /// The cells of each row, the header first. An HTML table has none here.
    rows: Vec<Vec<Range<usize>>>,
}

/// Gathers tables from a parser's events, in their order.
#[derive(Default)]
pub(super) struct Tables {
    pub found: Vec<Table>,
    /// No HTML table starts before this byte.
    searched_to: usize,
}

impl Tables {
    pub(super) fn note(&mut self, text: &str, event: &Event, range: Range<usize>) {
        let rows = self.found.last_mut().map(|table| &mut table.rows);
        match (event, rows) {
            (Event::Start(Tag::Table(_)), _) => self.found.push(Table { range, rows: Vec::new() }),
            (Event::Start(Tag::TableHead | Tag::TableRow), Some(rows)) => rows.push(Vec::new()),
            (Event::Start(Tag::TableCell), Some(rows)) => {
                rows.last_mut().into_iter().for_each(|row| row.push(range.clone()));
            }
            // A renderer drops the cells past the header's, but their words should be found.
            (Event::End(TagEnd::TableRow), Some(rows)) => {
                if let Some(row) = rows.last_mut()
                    && let Some(rest) = row.last().map(|last| last.end + 1..range.end)
                    && text.get(rest.clone()).is_some_and(|it| it.contains(char::is_alphanumeric))
                {
                    row.push(rest);
                }
            }
            (Event::Start(Tag::HtmlBlock), _) if range.start >= self.searched_to => {
                self.note_html(text, range);
            }
            _ => {}
        }
    }

    /// A blank line ends a block of HTML, but not its table.
    fn note_html(&mut self, text: &str, block: Range<usize>) {
        let opening = text[block.clone()].trim_start();
        let is_inert = ["<!--", "<pre", "<script"].iter().any(|tag| opening.starts_with(tag));
        let Some(start) = find(&text[block.clone()], "<table").filter(|_| !is_inert) else {
            return;
        };
        let start = block.start + start;
        let end = find(&text[start..], "</table>").map(|end| start + end + "</table>".len());
        self.searched_to = end.unwrap_or(text.len());
        self.found.extend(end.map(|end| Table { range: start..end, rows: Vec::new() }));
    }
}

impl Table {
    /// `body` gives a stretch of `text` with its links.
    pub(super) fn write(
        self,
        text: &str,
        mut body: impl FnMut(Range<usize>) -> Span,
        draft: &mut Draft,
    ) -> Result<()> {
        if self.rows.is_empty() {
            let is_written = html::write_table(&text[self.range.clone()], draft)?;
            return if is_written { Ok(()) } else { draft.paragraph(body(self.range)) };
        }
        let mut cell = |range| {
            let written = body(range);
            let text = written.text.trim().replace("\\|", "|").replace("<br>", " ");
            let mut cell = Span { text, ..written };
            cell.trim_end();
            cell
        };
        let rows: Vec<table::Row> =
            self.rows.into_iter().map(|row| row.into_iter().map(&mut cell).collect()).collect();
        let has_names = rows[0].iter().any(|name| !name.is_empty());
        table::write(rows, has_names.into(), draft)
    }
}

fn find(text: &str, tag: &str) -> Option<usize> {
    text.as_bytes().windows(tag.len()).position(|bytes| bytes.eq_ignore_ascii_case(tag.as_bytes()))
}
