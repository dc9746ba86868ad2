//! CSV and TSV, with whichever separator the spreadsheet's locale chose.

use std::borrow::Cow;

use csv::{ReaderBuilder, StringRecord};

use super::draft::{Draft, Span};
use super::table::{self, Line, Row, SAMPLE_ROWS};
use super::{Parsed, Result, Unreadable};

/// No text holds this byte, so it cuts no line.
const NO_SEPARATOR: u8 = 0;

/// `usual` is the separator that the file's extension stands for.
pub(super) fn parse(text: &str, usual: u8) -> Result<Parsed> {
    let (separator, text) = match text.as_bytes() {
        // Excel's own way to name it.
        [b's', b'e', b'p', b'=', stated, b'\n', ..] => (*stated, &text[6..]),
        _ => match separator_of(text, usual) {
            separator if is_one_column(text, separator) => (NO_SEPARATOR, text),
            separator => (separator, text),
        },
    };
    let text = without_padding(text, separator);
    check_quotes(&text, separator)?;

    let mut draft = Draft::default();
    table::write_sheet(lines(&text, separator), &mut draft)?;
    draft.finish()
}

fn lines(text: &str, separator: u8) -> impl Iterator<Item = Line> {
    records(text, separator).flat_map(|record| {
        // The reader passes over blank lines, but they set a table apart from what is above it.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let blank = (text.as_bytes().get(start) == Some(&b'\n')).then(Line::default);
        blank.into_iter().chain([record.iter().map(Span::words).collect::<Row>().into()])
    })
}

/// Whether the separator is only punctuation within values, as in a list of addresses.
fn is_one_column(text: &str, separator: u8) -> bool {
    let text = without_padding(text, separator);
    let rows: Vec<_> = records(&text, separator).take(SAMPLE_ROWS).collect();
    if separator == b'\t' || rows.iter().all(|row| row.len() == 1) {
        return false;
    }
    let has_one_name = rows[0].len() == 1 && table::is_common_name(rows[0][0].trim());
    let is_prose = separator == b','
        && rows.iter().flat_map(|row| row.iter().skip(1)).all(|field| field.starts_with(' '));
    let sample: Vec<_> = lines(&text, separator).take(SAMPLE_ROWS).collect();
    (has_one_name || is_prose) && !table::has_clear_header(&sample)
}

/// Rows may differ in length and the text is already decoded, so reading cannot fail.
fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut reader = ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true);
    reader.from_reader(text.as_bytes()).into_records().flatten()
}

/// The separator that cuts the most rows into the same number of fields.
fn separator_of(text: &str, usual: u8) -> u8 {
    let agreement = |separator| {
        let text = without_padding(text, separator);
        let widths: Vec<_> = records(&text, separator).take(SAMPLE_ROWS).map(|r| r.len()).collect();
        let rows_of = |width| widths.iter().filter(|&&other| other == width).count();
        // Commas turn up in every row of a table with decimal commas; tabs and semicolons seldom do.
        let is_rare = matches!(separator, b'\t' | b';');
        let tables = widths.iter().filter(|&&width| width > 1).map(|&w| (rows_of(w), is_rare, w));
        tables.max().filter(|(rows, ..)| rows * 3 >= widths.len())
    };
    // The last wins a tie.
    [b'|', b',', b'\t', b';', usual].into_iter().max_by_key(|&s| agreement(s)).unwrap_or(usual)
}

/// People type `a, "b, c"`, but to a CSV reader a quote after a space opens nothing.
fn without_padding(text: &str, separator: u8) -> Cow<'_, str> {
    let (padded, tight) = (format!("{} \"", separator as char), format!("{}\"", separator as char));
    let is_padded = text.contains(&padded)
        && !text.contains(&tight)
        && records(text, separator).any(|row| row.iter().any(|field| field.starts_with(" \"")));
    if is_padded { text.replace(&padded, &tight).into() } else { text.into() }
}

/// A quote that is never closed would swallow rows into one cell, up to the next quote or the end.
fn check_quotes(text: &str, separator: u8) -> Result<()> {
    let mut rows = records(text, separator).peekable();
    while let Some(row) = rows.next() {
        let Some(start) = row.position() else { continue };
        let end = rows.peek().and_then(StringRecord::position).map(|next| next.byte() as usize);
        let source = &text[start.byte() as usize..end.unwrap_or(text.len())];
        let is_quoted = |cell: &str| source.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        let swallows_rows = row.iter().any(|cell| cell.contains('\n') && !is_quoted(cell));
        let is_cut_short =
            end.is_none() && records(&format!("{source}\nmore"), separator).count() == 1;
        if swallows_rows || is_cut_short {
            let line = start.line();
            return Err(Unreadable::corrupt(format!(
                "a quote in the row at line {line} never closes"
            )));
        }
    }
    Ok(())
}
