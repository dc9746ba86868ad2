//! Finding the rows that name a table's columns, in a sheet that does not mark them.

use std::ops::Range;

use super::evidence::{self, Evidence, Kind};
use super::{Line, cells, filled, margin};
use crate::formats::draft::Span;

const MAX_HEADER_ROWS: usize = 5;
/// A longer cell that stands alone above the columns is a centred title.
const MAX_GROUP_CHARS: usize = 30;

pub(super) struct Header {
    /// Empty, at the table's first row, if the table has no header.
    pub rows: Range<usize>,
    pub evidence: Evidence,
}

pub(in crate::formats) fn has_clear_header(lines: &[Line]) -> bool {
    let header = find(lines);
    header.evidence == Evidence::Strong && filled(&lines[header.rows.end - 1].cells) > 1
}

pub(super) fn find(lines: &[Line]) -> Header {
    let first = first_row_of_table(lines);
    let wide = lines[first..].iter().filter(|line| filled(&line.cells) > 1);
    let left = wide.map(|line| margin(&line.cells)).min().unwrap_or(0);
    let is_grouped = |row: usize| row > 0 && groups(&lines[row - 1], &lines[row], left);
    let evidence_at = |row: usize| evidence::of_header(&lines[row..]);
    // The names nearest to the data are the ones that can be told from it.
    let lower = (first + 1..lines.len()).take(MAX_HEADER_ROWS - 1);
    let last = lower
        .take_while(|&row| is_grouped(row) && has_no_number(&lines[row].cells))
        .filter(|&row| evidence_at(row) == Evidence::Strong || repeats_names(&lines[row].cells))
        .min_by_key(|&row| row + 1 < lines.len() && is_grouped(row + 1))
        .unwrap_or(first);
    let mut evidence = evidence_at(last);
    if is_grouped(last) && repeats_names(&lines[last].cells) {
        evidence = Evidence::Strong;
    }
    if evidence == Evidence::Lacking {
        return Header { rows: first..first, evidence };
    }
    let above = (0..=last).rev().take(MAX_HEADER_ROWS - 1).take_while(|&row| is_grouped(row));
    Header { rows: last - above.count()..last + 1, evidence }
}

/// Repeats the name of each group over all of its columns.
pub(super) fn spread_groups(header: &mut [Line]) {
    for row in (1..header.len()).rev() {
        let (upper, lower) = header.split_at_mut(row);
        let (Line { cells, merged, .. }, names) = (&mut upper[row - 1], &lower[0].cells);
        cells.resize_with(cells.len().max(names.len()), Span::default);
        let mut merged_areas = merged.iter().peekable();
        for column in 1..names.len() {
            while merged_areas.next_if(|area| area.end <= column).is_some() {}
            let is_in_group = if merged.is_empty() {
                names[column - 1..=column].iter().all(|name| !name.is_empty())
                    && names[column - 1].text != cells[column - 1].text
            } else {
                merged_areas.peek().is_some_and(|area| area.start < column)
            };
            if is_in_group && cells[column].is_empty() {
                cells[column] = cells[column - 1].clone();
            }
        }
    }
}

/// Whether `upper` names groups of the columns of `lower`, and is not a title or a detail.
/// `left` is the table's first column.
fn groups(upper: &Line, lower: &Line, left: usize) -> bool {
    let (row, names) = (&upper.cells[..], &lower.cells[..]);
    if filled(row) == 0 || filled(names) < 2 || !has_no_number(row) {
        return false;
    }
    let (start, names_start) = (margin(row), margin(names));
    let is_blank = |row: &[Span], column| row.get(column).is_none_or(Span::is_empty);
    let spans =
        (start..names.len()).any(|column| is_blank(row, column) && !is_blank(names, column));
    let repeats = row.windows(2).any(|pair| !pair[0].is_empty() && pair[0].text == pair[1].text);
    // The first column is named once for both rows.
    let shares_corner =
        start < names_start || (start == names_start && row[start].text == names[start].text);
    let is_detail = cells(row).any(|cell| cell.ends_with(':'));
    let is_apart = match filled(row) {
        1 => start > left && row[start].text.chars().count() <= MAX_GROUP_CHARS,
        _ => has_gaps(row) || start > left || !upper.merged.is_empty(),
    };
    !is_detail && (repeats || (spans && is_apart) || (filled(row) > 1 && shares_corner))
}

/// As in `Spring, Autumn, Spring, Autumn`, which only the groups above tell apart.
fn repeats_names(row: &[Span]) -> bool {
    let names: Vec<_> = cells(row).collect();
    let repeats = |names: &[&str]| {
        names[0] != names[1] && names[..names.len() / 2] == names[names.len() / 2..]
    };
    has_no_number(row)
        && [4, 6, 8].into_iter().filter_map(|count| names.rchunks_exact(count).next()).any(repeats)
}

fn has_no_number(row: &[Span]) -> bool {
    cells(row).all(|cell| !matches!(Kind::of(cell), Some(Kind::Number | Kind::Address)))
}

/// The first row that is about as wide as the table, and that does not merely introduce it.
fn first_row_of_table(lines: &[Line]) -> usize {
    let rows: Vec<&[Span]> = lines.iter().map(|line| &line.cells[..]).collect();
    let mut widths: Vec<usize> = rows.iter().map(|row| filled(row)).collect();
    widths.sort_unstable_by(|a, b| b.cmp(a));
    // The widest row alone may be a broken one.
    let width = widths.iter().take(2).rev().find(|&&width| width > 1).copied().unwrap_or(1);
    let starts_table = |&index: &usize| {
        let (row, next) = (rows[index], rows.get(index + 1).copied().unwrap_or_default());
        let mut narrow = rows[index..].iter().take_while(|row| filled(row) < width);
        let is_detail = narrow.any(|row| filled(row) == 0)
            || cells(row).take(1).any(|cell| cell.ends_with(':'));
        // A row that groups the columns, or dates the table, is followed by the fuller row of names.
        let introduces = (has_gaps(row) || !is_all_words(row))
            && filled(next) > filled(row)
            && is_all_words(next);
        let lacks_only_corner = filled(row) + 1 == width
            && filled(next) == width
            && !has_gaps(row)
            && margin(row) == margin(next) + 1;
        filled(row) >= width
            || lacks_only_corner
            || (filled(row) * 2 > width && !is_detail && !introduces)
    };
    (0..rows.len()).find(starts_table).unwrap_or(0)
}

fn is_all_words(row: &[Span]) -> bool {
    cells(row).all(|cell| cell.contains(char::is_alphabetic))
}

fn has_gaps(row: &[Span]) -> bool {
    let from_first = row.iter().skip_while(|cell| cell.is_empty());
    from_first.take_while(|cell| !cell.is_empty()).count() < filled(row)
}
