//! PDF, a page at a time, with the headings and tables that its layout shows.

mod direction;
mod plain;
mod predefined;
mod scripts;

use std::collections::BTreeMap;

use lopdf::Document;
use pdf_inspector::types::ItemType;
use pdf_inspector::{
    MarkdownOptions, OCR_REASON_INVISIBLE_TEXT_LAYER, OCR_REASON_SCANNED,
    OCR_REASON_SUSPECTED_GARBLED_TEXT, PageMarkdown, PdfError, TextItem,
};

use self::direction::Direction;
use super::draft::Span;
use super::pages::{Flaw, Page, Pages, Paragraph};
use super::{Link, Result, Unreadable, text};

/// No more text than this is what a scanner or a stamp adds to a scan.
const STAMP_BYTES: usize = 300;
/// A page that draws more than this is not blank. Its letters may be outlines.
const BLANK_PAGE_BYTES: usize = 2000;

pub(super) fn read(bytes: &[u8]) -> Result<Pages> {
    // The layout reader mends some damage that this one refuses.
    let document = Document::load_mem(bytes).unwrap_or_default();
    let rewritten = predefined::in_unicode(&document);
    let bytes = rewritten.as_deref().unwrap_or(bytes);
    let pages = pdf_inspector::extract_pages_markdown_mem(bytes, None)?.pages;
    if pages.is_empty() {
        return Err(Unreadable::corrupt("the PDF has no pages"));
    }
    let mut items: BTreeMap<u32, Vec<TextItem>> = BTreeMap::new();
    for item in pdf_inspector::extract_text_with_positions_mem(bytes)? {
        items.entry(item.page).or_default().push(item);
    }

    let ids = document.get_pages();
    let pages = pages.into_iter().map(|page| {
        let number = page.page + 1;
        let mut items = items.remove(&number).unwrap_or_default();
        let mut page = read_page(page, &mut items, &document);
        let is_drawn_on = || {
            items.iter().any(|item| matches!(item.item_type, ItemType::Image))
                || ids
                    .get(&number)
                    .is_some_and(|&id| document.get_page_content(id).len() > BLANK_PAGE_BYTES)
        };
        if page.paragraphs.is_empty() && page.flaw.is_none() && is_drawn_on() {
            page.flaw = Some(Flaw::Scanned);
        }
        page
    });
    Ok(Pages { title: stated_title(&document), pages: pages.collect() })
}

fn read_page(page: PageMarkdown, items: &mut [TextItem], document: &Document) -> Page {
    let number = Some(page.page + 1);
    let is_because = |reason| page.ocr_reason.as_deref() == Some(reason);
    let is_suspect = is_because(OCR_REASON_SUSPECTED_GARBLED_TEXT);
    // The library holds back any page that OCR might improve, such as a slide on a picture.
    let mut text = if page.needs_ocr { laid_out(items) } else { page.markdown.clone() };
    // It also passes over the invisible text that OCR lays on a scan.
    let is_layer =
        page.needs_ocr && (text.trim().is_empty() || is_because(OCR_REASON_INVISIBLE_TEXT_LAYER));
    let layer = is_layer.then(|| document.extract_text(&[page.page + 1]).ok()).flatten();
    let is_layer = layer.is_some();
    text = layer.unwrap_or(text);

    let direction = Direction::of(&text);
    if direction == Direction::Backwards && is_layer {
        text = text.lines().map(direction::turned).collect::<Vec<_>>().join("\n");
    } else if direction == Direction::Backwards {
        items.iter_mut().for_each(|item| item.text = direction::turned(&item.text));
        text = laid_out(items);
    }
    let text = text::normalize(direction::respelled(&text.replace('\0', "")));
    let is_blank = text.trim().is_empty();
    if (is_blank && is_suspect) || text.matches(is_unmapped).count() * 20 > text.len() {
        return Page { number, flaw: Some(Flaw::Unmapped), ..Page::default() };
    }

    // The library takes the dots in a table of contents for garbled text.
    let is_garbled = is_suspect && !text.contains(". . . .") && !text.contains(".....");
    let is_stamp = is_because(OCR_REASON_SCANNED) && !is_blank && text.len() < STAMP_BYTES;
    let flaw = match direction {
        _ if is_garbled => Some(Flaw::Garbled),
        _ if is_stamp => Some(Flaw::MostlyPicture),
        Direction::Backwards => Some(Flaw::Turned),
        Direction::Unknown => Some(Flaw::DirectionUnknown),
        Direction::Forwards => scripts::are_adrift(&text, items).then_some(Flaw::ScriptsAdrift),
    };
    let mut paragraphs = if is_layer { lines(&text) } else { plain::paragraphs(&text, items) };
    add_links(items, &mut paragraphs);
    Page { number, paragraphs, flaw }
}

/// As Markdown.
fn laid_out(items: &[TextItem]) -> String {
    let options = MarkdownOptions { include_images: false, ..MarkdownOptions::default() };
    pdf_inspector::to_markdown_from_items(items.to_vec(), options)
}

fn lines(text: &str) -> Vec<Paragraph> {
    let mut span = Span::default();
    text.lines().for_each(|line| span.join("\n", Span::words(line)));
    Vec::from_iter((!span.is_empty()).then_some(Paragraph { level: None, span }))
}

fn is_unmapped(character: char) -> bool {
    character == char::REPLACEMENT_CHARACTER
        || (character.is_control() && !character.is_whitespace())
}

/// A PDF's link is a box on the page, so it is placed as far into the text as it is down the page.
fn add_links(items: &[TextItem], paragraphs: &mut [Paragraph]) {
    let length: usize = paragraphs.iter().map(|paragraph| paragraph.span.text.len()).sum();
    for link in items {
        let ItemType::Link(target) = &link.item_type else { continue };
        let above = items.iter().filter(|item| item.y > link.y + link.height).count();
        let mut offset = length * above / items.len();
        for Paragraph { span, .. } in &mut *paragraphs {
            if offset < span.text.len() {
                span.links.push(Link { target: target.clone(), offset });
                break;
            }
            offset -= span.text.len();
        }
    }
}

/// Programs fill this field with a placeholder or with the name of the source file.
fn stated_title(document: &Document) -> Option<String> {
    let info = document.trailer.get_deref(b"Info", document).ok()?.as_dict().ok()?;
    let title = lopdf::decode_text_string(info.get_deref(b"Title", document).ok()?).ok()?;
    let title = Span::words(&title).text;
    let lower = title.to_lowercase();
    let is_filler = ["untitled", "(anonymous)", "microsoft word - ", "powerpoint presentation"]
        .iter()
        .any(|start| lower.starts_with(start))
        || [".doc", ".docx", ".dvi", ".html", ".indd", ".pdf"]
            .iter()
            .any(|end| lower.ends_with(end));
    (!title.is_empty() && !is_filler).then_some(title)
}

impl From<PdfError> for Unreadable {
    fn from(error: PdfError) -> Self {
        match error {
            PdfError::Encrypted => Self::Encrypted,
            error => Self::corrupt(error),
        }
    }
}
