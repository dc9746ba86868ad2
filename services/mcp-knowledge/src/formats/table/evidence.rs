//! Telling a row of column names from a row of data.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::{Line, cells, filled, margin};
use crate::formats::draft::Span;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Evidence {
    Lacking,
    /// Enough at the top of a table, where a header is expected.
    Weak,
    /// Enough to end the table above.
    Strong,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Words,
    /// Letters and digits.
    Code,
    /// A year, or digits that are not one number.
    Date,
    Number,
    /// Of mail or on the web.
    Address,
}

impl Kind {
    /// A cell that only says that its value is missing has no kind.
    pub(super) fn of(cell: &str) -> Option<Self> {
        const MISSING: [&str; 8] = ["n/a", "na", "nan", "null", "none", "tbd", "unknown", "#n/a"];
        if MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
            return None;
        }
        if cell.contains("://") || (cell.contains('@') && cell.contains('.') && !cell.contains(' '))
        {
            return Some(Self::Address);
        }
        let is_year = cell.parse().is_ok_and(|year: u16| (1900..=2100).contains(&year));
        let is_number = || cell.replace([',', ' ', '$', '€', '£', '¥'], "").parse::<f64>().is_ok();
        match (cell.contains(char::is_alphabetic), cell.contains(char::is_numeric)) {
            (false, false) => None,
            (true, false) => Some(Self::Words),
            (_, true) if !is_year && is_number() => Some(Self::Number),
            (true, true) => Some(Self::Code),
            (false, true) => Some(Self::Date),
        }
    }

    fn is_text(self) -> bool {
        matches!(self, Self::Words | Self::Code)
    }
}

/// A cell of the row in question, and those below it.
struct Column<'a> {
    name: &'a str,
    values: Vec<&'a str>,
}

/// How sure it is that the first of `lines` names the columns of the others.
pub(super) fn of_header(lines: &[Line]) -> Evidence {
    let Some((line, below)) = lines.split_first() else { return Evidence::Lacking };
    let row = &line.cells;
    // Numbered columns, as for days or sizes, follow a first column that has a word for its name.
    if row.len() > 3 && (1..).zip(&row[1..]).all(|(n, cell)| cell.text.parse() == Ok(n)) {
        return Evidence::Weak;
    }
    let named = row.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
    let columns: Vec<_> = named
        .map(|(at, cell)| Column { name: &cell.text, values: values(below, at).collect() })
        .collect();
    let has_periods = columns.iter().filter(|column| column.is(Kind::Date)).count() > 1;
    let known = cells(row).filter(|cell| is_common_name(cell)).count();
    if columns.is_empty()
        || columns.iter().any(|column| column.starts_with_value(has_periods))
        || (known < columns.len() && are_labels_and_values(&columns))
    {
        return Evidence::Lacking;
    }

    let next = below.iter().find(|line| filled(&line.cells) > 0);
    let opens_with_name = is_common_name(columns[0].name);
    if known * 2 + usize::from(opens_with_name) > columns.len()
        || (line.is_bold && next.is_some_and(|next| !next.is_bold))
        || columns.iter().any(|column| column.changes_kind(has_periods))
    {
        return Evidence::Strong;
    }
    let is_lettered = cells(row).zip('a'..).all(|(cell, c)| cell.to_lowercase().chars().eq([c]));
    let lacks_corner = next.is_some_and(|next| margin(&next.cells) < margin(row));
    let stands_out =
        ((known > 0 && has_one_case(row)) || has_periods || columns.iter().any(Column::stands_out))
            && !columns.iter().any(Column::blends_in);
    let is_suggested = is_lettered || stands_out || known > 1 || opens_with_name;
    if lacks_corner || (columns.len() > 1 && is_suggested) {
        Evidence::Weak
    } else {
        Evidence::Lacking
    }
}

/// Names are capitalised alike, while a row of data may read `Ann, absent`.
pub(super) fn has_one_case(row: &[Span]) -> bool {
    let any_starts = |test: fn(char) -> bool| cells(row).any(|cell| cell.starts_with(test));
    !(any_starts(char::is_uppercase) && any_starts(char::is_lowercase))
}

pub(super) fn values(lines: &[Line], column: usize) -> impl Iterator<Item = &str> {
    let cells = lines.iter().filter_map(move |line| line.cells.get(column));
    cells.map(|cell| cell.text.as_str()).filter(|cell| Kind::of(cell).is_some())
}

/// In a table that is all text, what the words mean is often the only sign.
pub(in crate::formats) fn is_common_name(cell: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> =
        LazyLock::new(|| include_str!("names.txt").split_whitespace().collect());
    let name = cell.trim_end_matches(':').to_lowercase();
    let last_word = name.rsplit([' ', '_']).next().unwrap_or_default();
    NAMES.contains(name.as_str()) || ["name", "id", "type", "date", "address"].contains(&last_word)
}

/// As in the details of an export, where the names run down the first column.
fn are_labels_and_values(columns: &[Column]) -> bool {
    let [labels, values] = columns else { return false };
    (labels.name.ends_with(':') && !values.name.ends_with(':')) || labels.mostly(is_common_name)
}

impl Column<'_> {
    fn is(&self, kind: Kind) -> bool {
        Kind::of(self.name) == Some(kind)
    }

    fn mostly(&self, test: impl Fn(&str) -> bool) -> bool {
        self.values.iter().filter(|value| test(value)).count() * 2 > self.values.len()
    }

    fn holds(&self, kind: Kind) -> bool {
        self.mostly(|value| Kind::of(value) == Some(kind))
    }

    /// Columns are named with words, dates and years.
    fn starts_with_value(&self, has_periods: bool) -> bool {
        let is_period = || self.holds(Kind::Number) || (has_periods && !self.holds(Kind::Date));
        self.is(Kind::Number) || self.is(Kind::Address) || (self.is(Kind::Date) && !is_period())
    }

    fn changes_kind(&self, has_periods: bool) -> bool {
        let is_name = Kind::of(self.name).is_some_and(|kind| kind.is_text() || has_periods);
        is_name && self.mostly(|value| Kind::of(value).is_some_and(|kind| !kind.is_text()))
    }

    /// Whether the values share a trait that the name lacks.
    fn stands_out(&self) -> bool {
        let (name, values) = (self.name, &self.values);
        let all =
            |test: &dyn Fn(&str) -> bool| !values.is_empty() && values.iter().all(|v| test(v));
        let distinct = values.iter().collect::<HashSet<_>>().len();
        (self.is(Kind::Words) && self.holds(Kind::Code))
            || (name.starts_with(char::is_lowercase) && all(&|v| v.starts_with(char::is_uppercase)))
            || (name.starts_with(char::is_uppercase) && all(&|v| v.starts_with(char::is_lowercase)))
            || (name.len() > 3 && is_capitals(name) && all(&|value| !is_capitals(value)))
            || (name.contains('_') && all(&|value| !value.contains('_')))
            || (values.len() > 1 && all(&|value| value.len() > name.len() * 2 + 8))
            || (values.len() > 3 && distinct * 2 <= values.len())
    }

    fn blends_in(&self) -> bool {
        self.values.contains(&self.name) || (self.is(Kind::Code) && self.holds(Kind::Code))
    }
}

fn is_capitals(cell: &str) -> bool {
    cell.contains(char::is_uppercase) && !cell.contains(char::is_lowercase)
}
