//! Writing a table so that each row carries its column names, and can be understood alone.

mod evidence;
mod header;
mod sheet;

use std::ops::Range;

pub(super) use self::evidence::is_common_name;
pub(super) use self::header::has_clear_header;
pub(super) use self::sheet::write_sheet;
use super::Result;
use super::draft::{Draft, Span};

/// How far down a sheet's header is looked for.
pub(super) const SAMPLE_ROWS: usize = 50;

pub(super) type Row = Vec<Span>;

/// A row of a spreadsheet, with what its formatting hints at.
#[derive(Default)]
pub(super) struct Line {
    pub cells: Row,
    pub is_bold: bool,
    /// The columns of each cell that is merged across.
    pub merged: Vec<Range<usize>>,
}

impl From<Row> for Line {
    fn from(cells: Row) -> Self {
        Self { cells, ..Self::default() }
    }
}

/// Writes a table whose first `header_rows` rows name its columns.
pub(super) fn write(
    rows: impl IntoIterator<Item = Row>,
    header_rows: usize,
    draft: &mut Draft,
) -> Result<()> {
    let mut rows = rows.into_iter().filter(|row| filled(row) > 0).peekable();
    let mut names = Row::new();
    for row in rows.by_ref().take(header_rows) {
        names.resize_with(names.len().max(row.len()), Span::default);
        for (name, cell) in names.iter_mut().zip(row) {
            // A cell that is merged down the header comes once for each of its rows.
            let before = name.text.strip_suffix(&cell.text);
            if !before.is_some_and(|before| before.is_empty() || before.ends_with(' ')) {
                name.join(" ", cell);
            }
        }
    }
    if rows.peek().is_none() {
        return draft.paragraph(unnamed(names));
    }
    rows.try_for_each(|row| {
        draft.paragraph(if names.is_empty() { unnamed(row) } else { named(row, &names) })
    })
}

/// How many empty cells a row starts with.
fn margin(row: &[Span]) -> usize {
    row.iter().take_while(|cell| cell.is_empty()).count()
}

fn filled(row: &[Span]) -> usize {
    cells(row).count()
}

fn cells(row: &[Span]) -> impl Iterator<Item = &str> {
    row.iter().filter(|cell| !cell.is_empty()).map(|cell| cell.text.as_str())
}

/// A line to each cell, so that a row too long for one chunk is cut between its cells.
fn named(row: Row, names: &[Span]) -> Span {
    let mut lines = Span::default();
    for (column, cell) in row.into_iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        let name = names.get(column).map_or("", |name| name.text.trim_end_matches(':'));
        let mut line = Span::verbatim(name);
        line.join(": ", cell);
        lines.join("\n", line);
    }
    lines
}

/// An empty cell between others keeps its place, so that the values after it keep their columns.
fn unnamed(mut row: Row) -> Span {
    row.truncate(row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
    let mut line = Span::default();
    for cell in row {
        if cell.is_empty() && !line.is_empty() {
            line.text += " |";
        }
        line.join(" | ", cell);
    }
    line
}
