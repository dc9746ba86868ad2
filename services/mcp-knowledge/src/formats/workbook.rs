//! XLSX, XLSB, XLS and ODS. Each visible sheet is a section.

mod values;

use std::collections::BTreeMap;
use std::io::Cursor;
use std::ops::Range;

use calamine::{
    Data, DataRef, Dimensions, Error, Ods, OdsError, Reader, SheetType, SheetVisible, Sheets, Xls,
    XlsError, Xlsx, XlsxError, open_workbook_auto_from_rs,
};

use super::draft::{Draft, Span};
use super::table::{self, Line};
use super::{Parsed, Result, Unreadable, marks};

/// How many cells a warning names.
const MAX_NAMED_CELLS: usize = 10;

type Bytes<'a> = Cursor<&'a [u8]>;
/// The row and the column, from zero.
type Position = (u32, u32);

/// Sheets are sparse: one stray cell may lie a million rows down.
#[derive(Default)]
struct Grid {
    rows: BTreeMap<u32, SparseRow>,
    /// The formulas that have no saved value.
    unsaved: Vec<Position>,
}

#[derive(Default)]
struct SparseRow {
    cells: BTreeMap<u32, Span>,
    bold_cells: usize,
    merged: Vec<Range<usize>>,
}

pub(super) fn parse(bytes: &[u8]) -> Result<Parsed> {
    let marked = marks::written_out(bytes);
    let bytes = marked.as_deref().unwrap_or(bytes);
    let mut workbook =
        open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|_| why_closed(bytes))?;
    let mut draft = Draft::default();
    let (mut named, mut unsaved) = (Vec::new(), 0);
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ != SheetType::WorkSheet || sheet.visible != SheetVisible::Visible {
            continue;
        }
        let grid = read(&mut workbook, &sheet.name).map_err(corrupt)?;
        let cells = grid.unsaved.iter().take(MAX_NAMED_CELLS - named.len());
        named.extend(cells.map(|&position| reference(&sheet.name, position)));
        unsaved += grid.unsaved.len();
        if !grid.rows.is_empty() {
            draft.heading(2, Span::words(&sheet.name))?;
            table::write_sheet(grid.lines(), &mut draft)?;
        }
    }
    let mut parsed = draft.finish()?;
    if unsaved > named.len() {
        named.push(format!("and {} more", unsaved - named.len()));
    }
    if unsaved > 0 {
        parsed.warnings.push(format!(
            "Formulas with no saved value were left out: {}. Open the file in a spreadsheet \
             program and save it again.",
            named.join(", ")
        ));
    }
    Ok(parsed)
}

fn read(workbook: &mut Sheets<Bytes>, sheet: &str) -> std::result::Result<Grid, Error> {
    let mut grid = Grid::default();
    let merged = match workbook {
        Sheets::Xlsx(workbook) => {
            read_xlsx(workbook, sheet, &mut grid)?;
            workbook.merge_cells_by_sheet_name(sheet)?
        }
        Sheets::Xlsb(workbook) => {
            let merged = workbook.merge_cells_by_sheet_name(sheet)?;
            let mut reader = workbook.worksheet_cells_reader(sheet)?;
            while let Some(cell) = reader.next_cell()? {
                grid.insert(cell.get_position(), &cell.get_value().clone().into(), "", false);
            }
            merged
        }
        Sheets::Xls(workbook) => {
            grid.insert_all(&workbook.worksheet_range(sheet)?);
            workbook.merge_cells_by_sheet_name(sheet)?
        }
        Sheets::Ods(workbook) => {
            let values = workbook.worksheet_range(sheet)?;
            grid.insert_all(&values);
            let formulas = workbook.worksheet_formula(sheet)?;
            let is_empty = |at: &Position| values.get_value(*at).is_none_or(|v| *v == Data::Empty);
            grid.unsaved.extend(used(&formulas).map(|(at, _)| at).filter(is_empty));
            Vec::new()
        }
    };
    grid.merge(merged);
    Ok(grid)
}

fn read_xlsx(
    workbook: &mut Xlsx<Bytes>,
    sheet: &str,
    grid: &mut Grid,
) -> std::result::Result<(), XlsxError> {
    let mut has_empty_cells = false;
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let style = reader.styles().get(style);
        let format =
            style.and_then(|style| style.number_format.as_ref()).map_or("", |f| &f.format_code);
        let is_bold =
            style.and_then(|style| style.font.as_ref()).is_some_and(|font| font.is_bold());
        has_empty_cells |= *cell.get_value() == DataRef::Empty;
        grid.insert(cell.get_position(), &cell.get_value().clone().into(), format, is_bold);
    }
    drop(reader);
    // The library gives a cell's style or its formula, but not both in one pass.
    if has_empty_cells {
        let mut reader = workbook.worksheet_cells_reader(sheet)?;
        while let Some(cell) = reader.next_cell_with_formula_metadata()? {
            if cell.formula.is_some() && cell.value == DataRef::Empty {
                grid.unsaved.push(cell.pos);
            }
        }
    }
    Ok(())
}

impl Grid {
    fn insert(&mut self, (row, column): Position, value: &Data, format: &str, is_bold: bool) {
        let text = Span::words(&values::shown(value, format));
        if !text.is_empty() {
            let row = self.rows.entry(row).or_default();
            row.cells.insert(column, text);
            row.bold_cells += usize::from(is_bold);
        }
    }

    fn insert_all(&mut self, values: &calamine::Range<Data>) {
        used(values).for_each(|(position, value)| self.insert(position, value, "", false));
    }

    /// A cell that is merged down its column belongs to each of those rows.
    fn merge(&mut self, mut areas: Vec<Dimensions>) {
        areas.retain(|area| area.start.0 <= area.end.0);
        areas.sort_unstable_by_key(|area| area.start.1);
        for Dimensions { start: (top, left), end: (bottom, right) } in areas {
            if let Some(cell) = self.rows.get(&top).and_then(|row| row.cells.get(&left)).cloned() {
                for (_, row) in self.rows.range_mut(top..=bottom) {
                    row.cells.insert(left, cell.clone());
                    row.merged.extend((left < right).then(|| left as usize..right as usize + 1));
                }
            }
        }
    }

    /// The rows in order, with one empty row for each gap between them.
    fn lines(self) -> impl Iterator<Item = Line> {
        let mut expected = 0;
        self.rows.into_iter().flat_map(move |(number, row)| {
            let gap = (number > expected).then(Line::default);
            expected = number.saturating_add(1);
            let is_bold = row.bold_cells * 2 > row.cells.len();
            let mut cells = Vec::new();
            for (column, cell) in row.cells {
                cells.resize_with(column as usize, Span::default);
                cells.push(cell);
            }
            gap.into_iter().chain([Line { cells, is_bold, merged: row.merged }])
        })
    }
}

fn used<T: calamine::CellType>(range: &calamine::Range<T>) -> impl Iterator<Item = (Position, &T)> {
    let (top, left) = range.start().unwrap_or_default();
    range
        .used_cells()
        .map(move |(row, column, value)| ((top + row as u32, left + column as u32), value))
}

/// As a spreadsheet writes it: `Costs!D2`.
fn reference(sheet: &str, (row, column): Position) -> String {
    let places = std::iter::successors(Some(column), |rest| (rest / 26).checked_sub(1));
    let letters: Vec<char> = places.map(|place| char::from(b'A' + (place % 26) as u8)).collect();
    let column: String = letters.into_iter().rev().collect();
    format!("{:.100}!{column}{}", Span::words(sheet).text, u64::from(row) + 1)
}

/// The call that detects the kind drops each reader's reason.
fn why_closed(bytes: &[u8]) -> Unreadable {
    let bytes = Cursor::new(bytes);
    if matches!(Xlsx::new(bytes.clone()), Err(XlsxError::Password))
        || matches!(Xls::new(bytes.clone()), Err(XlsError::Password))
        || matches!(Ods::new(bytes), Err(OdsError::Password))
    {
        return Unreadable::Encrypted;
    }
    Unreadable::corrupt("it is not a whole XLSX, XLSB, XLS or ODS workbook")
}

fn corrupt(error: Error) -> Unreadable {
    Unreadable::corrupt(format!("it is not a whole workbook ({error})"))
}
