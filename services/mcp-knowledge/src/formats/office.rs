//! Office documents, slides and books, with their headings, lists, tables, links and footnotes.

use anydoc::model::{
    Block, CellSlot, Inline, LinkTarget, List, Table, TableKind, inlines_to_plain_text,
};
use anydoc::{ConvertError, Format};

use super::draft::{Draft, Span};
use super::{Parsed, Result, Unreadable, marks, table};

const JOINED_NUMBERS: &str = "Raised or lowered digits were joined to the number before them, as \
    when ten cubed reads 103. Save the file as .docx.";
const OLD_SLIDES: &str = "In this format, ten cubed reads 103, struck-out text is kept, and a table \
    is read cell by cell. If the slides have any of these, save them as .pptx.";

pub(super) fn parse(bytes: &[u8]) -> Result<Parsed> {
    // A file that was merely renamed opens in Word, so it opens here.
    let format = Format::from_bytes(bytes).filter(|format| *format != Format::Pdf);
    let format = format.unwrap_or(Format::Docx);
    let (marked, warning) = match format {
        Format::Rtf => (Some(marks::rtf::written_out(bytes)), None),
        Format::Doc => marks::doc::written_out(bytes).map_or((None, None), |marked| {
            (Some(marked.file), marked.has_joined_numbers.then_some(JOINED_NUMBERS))
        }),
        Format::Ppt => (None, Some(OLD_SLIDES)),
        _ => (marks::written_out(bytes), None),
    };
    let mut document = anydoc::to_document(marked.as_deref().unwrap_or(bytes), format)?;
    // A book must state a title, so programs make one up.
    let opening = flat(document.blocks.get(..1).unwrap_or_default(), " ").text.to_lowercase();
    if format == Format::Epub && ["unknown title", "unknown", "untitled"].contains(&&*opening) {
        document.blocks.remove(0);
    }
    let mut draft = Draft::default();
    write(&document.blocks, &mut draft)?;
    if !document.notes.is_empty() {
        draft.heading(1, Span::words("Notes"))?;
        document.notes.iter().try_for_each(|note| write(&note.blocks, &mut draft))?;
    }
    Ok(Parsed { warnings: warning.into_iter().map(str::to_owned).collect(), ..draft.finish()? })
}

fn write(blocks: &[Block], draft: &mut Draft) -> Result<()> {
    blocks.iter().try_for_each(|block| match block {
        Block::Heading { level, .. } => {
            draft.heading(*level, flat(std::slice::from_ref(block), " "))
        }
        Block::Table(table) if table.kind == TableKind::Layout || table.is_single_cell() => {
            table.grid.iter().flatten().try_for_each(|slot| write(content(slot), draft))
        }
        Block::Table(table) => table::write(rows(table), header_rows(table), draft),
        Block::BlockQuote(blocks) => write(blocks, draft),
        _ => draft.paragraph(flat(std::slice::from_ref(block), "\n")),
    })
}

/// Word marks no header, so the library guesses. Two columns are as often labels and their values,
/// unless the first value stands out from those below it.
fn header_rows(table: &Table) -> usize {
    let values: Vec<_> = table.grid.iter().filter_map(|row| row.get(1)).map(content).collect();
    let is_bold = |blocks: &[Block]| {
        let Some(Block::Paragraph(inlines)) = blocks.first() else { return false };
        matches!(inlines.first(), Some(Inline::Text { style, .. }) if style.bold)
    };
    let is_words = |blocks: &[Block]| flat(blocks, " ").text.starts_with(char::is_alphabetic);
    let is_pairs = table.grid.iter().all(|row| row.len() <= 2)
        && values.split_first().is_some_and(|(first, rest)| {
            !is_bold(first) && rest.iter().any(|value| is_words(value))
        });
    // A number names a column only if it is a year, or stands out.
    let is_value = |blocks: &[Block]| {
        let number = flat(blocks, " ").text.parse::<f64>();
        !is_bold(blocks) && number.is_ok_and(|it| it.is_finite() && !(1900.0..2200.0).contains(&it))
    };
    let opens_with_values = table.grid.iter().take(1).flatten().map(content).any(is_value);
    if is_pairs || opens_with_values { 0 } else { table.header_rows }
}

/// A merged cell is repeated in each row that it covers, and in each column that it names.
fn rows(table: &Table) -> impl Iterator<Item = table::Row> {
    table.grid.iter().enumerate().map(move |(number, row)| {
        let cells = row.iter().enumerate().map(|(column, slot)| match *slot {
            CellSlot::Covered { origin_row, origin_col }
                if origin_col == column || number < table.header_rows =>
            {
                table.grid.get(origin_row).and_then(|row| row.get(origin_col)).unwrap_or(slot)
            }
            _ => slot,
        });
        cells.map(|slot| flat(content(slot), " ")).collect()
    })
}

fn content(slot: &CellSlot) -> &[Block] {
    match slot {
        CellSlot::Origin(cell) => &cell.blocks,
        CellSlot::Covered { .. } => &[],
    }
}

/// The text of `blocks`, with `gap` where a line ends.
fn flat(blocks: &[Block], gap: &str) -> Span {
    let mut all = Span::default();
    for block in blocks {
        let mut span = Span::default();
        match block {
            Block::Heading { content, .. } | Block::Paragraph(content) => {
                push_inlines(content, gap, &mut span);
            }
            Block::List(list) => span = items(list, gap),
            Block::Table(table) => rows(table).flatten().for_each(|cell| span.join(" | ", cell)),
            Block::BlockQuote(blocks) => span = flat(blocks, gap),
            Block::CodeBlock { text, .. } | Block::Math(text) => span.text += text,
            Block::Rule => {}
        }
        span.trim_end();
        all.join(gap, span);
    }
    all
}

fn items(list: &List, gap: &str) -> Span {
    let mut all = Span::default();
    for (index, item) in list.items.iter().enumerate() {
        let own_label = || list.marker.label(list.start.saturating_add(index as u64));
        let mut line = Span::words(&item.marker_label.clone().unwrap_or_else(own_label));
        line.join(" ", flat(&item.blocks, gap));
        all.join(gap, line);
    }
    all
}

fn push_inlines(inlines: &[Inline], gap: &str, span: &mut Span) {
    for inline in inlines {
        match inline {
            Inline::Link { content, target } => {
                if let LinkTarget::External(target) | LinkTarget::Relative(target) = target {
                    span.link(target);
                }
                push_inlines(content, gap, span);
            }
            Inline::Text { style, .. } if style.strike => {}
            Inline::LineBreak if gap == "\n" => span.new_line(),
            Inline::Image { alt, .. } => span.push_words(&format!(" {alt} ")),
            _ => span.push_words(&inlines_to_plain_text(std::slice::from_ref(inline))),
        }
    }
}

impl From<ConvertError> for Unreadable {
    fn from(error: ConvertError) -> Self {
        match error {
            ConvertError::Encrypted => Self::Encrypted,
            ConvertError::ResourceLimit { detail, .. } => {
                Self::TooLarge(format!("what the file may unpack to ({detail:.200})"))
            }
            error => Self::corrupt(format!("it is not a whole document of its type ({error})")),
        }
    }
}
