//! Cutting a spreadsheet into its tables, which lie below or beside each other.

use std::collections::VecDeque;
use std::iter::from_fn;

use super::evidence::{self, Evidence, Kind};
use super::{Line, SAMPLE_ROWS, filled, header, unnamed, write};
use crate::formats::Result;
use crate::formats::draft::Draft;

/// Below the name of a sheet.
const TITLE_LEVEL: u8 = 3;
/// How many rows of titles and blanks may stand between two tables.
const TITLE_ROWS: usize = 6;

pub(in crate::formats) fn write_sheet(
    lines: impl Iterator<Item = Line>,
    draft: &mut Draft,
) -> Result<()> {
    let mut sheet = Sheet {
        rest: lines.fuse(),
        ahead: VecDeque::new(),
        columns: Vec::new(),
        is_in_table: false,
    };
    loop {
        let mut lines = from_fn(|| sheet.next_in_table()).fuse();
        let sample: Vec<Line> = lines.by_ref().take(SAMPLE_ROWS).collect();
        if sample.is_empty() {
            return Ok(());
        }
        let starts = starts_of_neighbours(&sample);
        let lines = sample.into_iter().chain(lines);
        if starts.is_empty() {
            write_table(lines, draft)?;
        } else {
            let tables = cut(lines, &starts);
            tables.into_iter().try_for_each(|table| write_table(table.into_iter(), draft))?;
        }
    }
}

/// A title above the table becomes the section, and other rows above it a block of their own, so
/// they change no passage of the table.
fn write_table(mut lines: impl Iterator<Item = Line>, draft: &mut Draft) -> Result<()> {
    let mut above: Vec<Line> = lines.by_ref().take(SAMPLE_ROWS).collect();
    let names = header::find(&above).rows;
    let mut table = above.split_off(names.start);
    header::spread_groups(&mut table[..names.len()]);
    let mut above =
        above.into_iter().map(|line| line.cells).filter(|row| filled(row) > 0).peekable();
    if let Some(title) = above.next_if(|row| filled(row) == 1) {
        draft.heading(TITLE_LEVEL, unnamed(title))?;
    }
    write(above, 0, draft)?;
    draft.end_block();
    write(table.into_iter().chain(lines).map(|line| line.cells), names.len(), draft)?;
    draft.end_block();
    Ok(())
}

struct Sheet<I> {
    rest: I,
    ahead: VecDeque<Line>,
    /// The kind of the latest value in each column of the current table.
    columns: Vec<Option<Kind>>,
    /// Whether a row with several cells has passed, so that there is more than a title.
    is_in_table: bool,
}

impl<I: Iterator<Item = Line>> Sheet<I> {
    /// `None` once at the end of each table.
    fn next_in_table(&mut self) -> Option<Line> {
        self.ahead.extend(self.rest.by_ref().take(SAMPLE_ROWS - self.ahead.len()));
        let line = self.ahead.pop_front()?;
        if is_blank(&line) && self.is_in_table && self.starts_table() {
            self.columns.clear();
            self.is_in_table = false;
            return None;
        }
        self.is_in_table |= filled(&line.cells) > 1;
        for (column, cell) in line.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            self.columns.resize(self.columns.len().max(column + 1), None);
            self.columns[column] = Kind::of(&cell.text).or(self.columns[column]);
        }
        Some(line)
    }

    /// Whether the rows ahead are a new table, and not one more group of the current one.
    fn starts_table(&mut self) -> bool {
        let mut top = self.ahead.iter().take(TITLE_ROWS);
        let Some(first) = top.position(|line| filled(&line.cells) > 1) else { return false };
        let rows = self.ahead.range(first..).take_while(|line| !is_blank(line)).count();
        if rows < 2 {
            return false;
        }
        let lines = &self.ahead.make_contiguous()[first..first + rows];
        let header = header::find(lines);
        let could_be_data = !lines[0].is_bold
            && !evidence::has_one_case(&lines[0].cells)
            && filled(&lines[0].cells) == self.columns.iter().flatten().count();
        let has_header =
            header.evidence == Evidence::Strong && header.rows.start < 2 && header.rows.end < rows;
        // Rows that do not fit the columns above are safer without their names.
        let is_wider = lines.iter().all(|line| filled(&line.cells) > self.columns.len());
        let is_other_kind =
            lines[0].cells.iter().zip(&self.columns).enumerate().any(|(column, (_, &kind))| {
                let words =
                    evidence::values(lines, column).filter(|v| Kind::of(v) == Some(Kind::Words));
                kind == Some(Kind::Number) && words.count() == rows
            });
        (has_header && !could_be_data) || is_wider || is_other_kind
    }
}

/// The columns at which a table starts to the right of another. A blank column may also be mere
/// spacing, so each side must have a header, and the right one labels for its rows.
fn starts_of_neighbours(sample: &[Line]) -> Vec<usize> {
    let mut is_used = Vec::new();
    for line in sample {
        is_used.resize(is_used.len().max(line.cells.len()), false);
        is_used.iter_mut().zip(&line.cells).for_each(|(used, cell)| *used |= !cell.is_empty());
    }
    let first = is_used.iter().position(|&used| used).unwrap_or(0);
    let has_labels = |column| {
        evidence::values(sample, column).filter_map(Kind::of).all(|kind| kind != Kind::Number)
    };
    let starts: Vec<usize> = (first + 1..is_used.len())
        .filter(|&column| is_used[column] && !is_used[column - 1] && has_labels(column))
        .collect();
    let copy =
        sample.iter().map(|line| Line { is_bold: line.is_bold, ..line.cells.clone().into() });
    let is_table = |lines: &Vec<Line>| {
        let names = header::find(lines).rows;
        lines[names].last().is_some_and(|line| filled(&line.cells) > 1)
    };
    if !starts.is_empty() && cut(copy, &starts).iter().all(is_table) { starts } else { Vec::new() }
}

fn cut(lines: impl Iterator<Item = Line>, starts: &[usize]) -> Vec<Vec<Line>> {
    let mut tables: Vec<Vec<Line>> = (0..=starts.len()).map(|_| Vec::new()).collect();
    for mut line in lines {
        let reached = starts.partition_point(|&start| start < line.cells.len());
        for (table, &start) in tables[1..].iter_mut().zip(&starts[..reached]).rev() {
            let merged =
                line.merged.split_off(line.merged.partition_point(|area| area.start < start));
            let merged =
                merged.into_iter().map(|area| area.start - start..area.end - start).collect();
            table.push(Line { cells: line.cells.split_off(start), is_bold: line.is_bold, merged });
        }
        line.cells.shrink_to_fit();
        tables[0].push(line);
    }
    tables
}

fn is_blank(line: &Line) -> bool {
    filled(&line.cells) == 0
}
