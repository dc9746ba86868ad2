//! PDF, a page at a time, with the headings and tables that its layout shows.

mod predefined;

use std::collections::BTreeMap;

use lopdf::Document;
use pdf_inspector::types::ItemType;
use pdf_inspector::{
    MarkdownOptions, OCR_REASON_INVISIBLE_TEXT_LAYER, OCR_REASON_SUSPECTED_GARBLED_TEXT,
    PageMarkdown, PdfError, TextItem,
};

use super::draft::{Draft, Span};
use super::{Link, Parsed, Result, Unreadable, markdown, text};

const MAX_PAGES_NAMED: usize = 20;

pub(super) fn parse(bytes: &[u8]) -> Result<Parsed> {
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

    let mut draft = Draft::with_guessed_headings();
    let (mut scanned, mut unmapped, mut doubted, mut has_sound_page) =
        (vec![], vec![], vec![], false);
    for page in pages {
        let number = page.page + 1;
        let items = items.remove(&number).unwrap_or_default();
        let is_suspect = page.ocr_reason.as_deref() == Some(OCR_REASON_SUSPECTED_GARBLED_TEXT);
        let text = tidy(text_of(page, &items, &document));
        let is_blank = text.trim().is_empty();
        if (is_blank && is_suspect) || text.matches(is_unmapped).count() * 20 > text.len() {
            unmapped.push(number);
        } else if !is_blank {
            // The library takes the dots in a table of contents for garbled text.
            let is_doubted = is_suspect && !text.contains(". . . .") && !text.contains(".....");
            doubted.extend(is_doubted.then_some(number));
            has_sound_page |= !is_doubted;
            draft.page = Some(number);
            markdown::write(&text, links(&items, &text), &mut draft)?;
        } else if items.iter().any(|item| matches!(item.item_type, ItemType::Image)) {
            scanned.push(number);
        }
    }
    if !has_sound_page {
        let has_no_text = unmapped.is_empty() && doubted.is_empty();
        return Err(if has_no_text { Unreadable::Scanned } else { Unreadable::UnmappedFonts });
    }

    let warnings = [
        warning("were left out, as they are scans or pictures", &scanned),
        warning("were left out, as their fonts cannot be mapped to letters", &unmapped),
        warning("may be garbled", &doubted),
    ];
    let parsed = draft.finish()?;
    let title = stated_title(&document).or(parsed.title);
    Ok(Parsed { title, warnings: warnings.into_iter().flatten().collect(), ..parsed })
}

/// A page as Markdown.
fn text_of(page: PageMarkdown, items: &[TextItem], document: &Document) -> String {
    if !page.needs_ocr {
        return page.markdown;
    }
    // The library holds back any page that OCR might improve, such as a slide on a picture.
    let options = MarkdownOptions { include_images: false, ..MarkdownOptions::default() };
    let text = pdf_inspector::to_markdown_from_items(items.to_vec(), options);
    // It also passes over the invisible text that OCR lays on a scan.
    if text.trim().is_empty() || page.ocr_reason.as_deref() == Some(OCR_REASON_INVISIBLE_TEXT_LAYER)
    {
        return document.extract_text(&[page.page + 1]).unwrap_or(text);
    }
    text
}

fn is_unmapped(character: char) -> bool {
    character == char::REPLACEMENT_CHARACTER
        || (character.is_control() && !character.is_whitespace())
}

/// Drops the tags for underlining and the like, and makes text again of each sentence that was
/// taken for a heading because it stands alone.
fn tidy(markdown: String) -> String {
    let tags = ["<u>", "</u>", "<sub>", "</sub>", "</sup>", "\0"];
    let plain = tags.iter().fold(markdown, |text, tag| text.replace(tag, "")).replace("<sup>", "^");
    let lines = plain.lines().map(|line| match line.trim_start_matches('#').strip_prefix(' ') {
        Some(words) if line.starts_with("##") && words.ends_with(['.', ',', ';', '。']) => words,
        _ => line,
    });
    text::normalize(lines.collect::<Vec<_>>().join("\n"))
}

/// A PDF's link is a box on the page, so it is placed as far into the text as it is down the page.
fn links(items: &[TextItem], text: &str) -> Vec<Link> {
    let links = items.iter().filter_map(|link| {
        let ItemType::Link(target) = &link.item_type else { return None };
        let above = items.iter().filter(|item| item.y > link.y + link.height).count();
        Some(Link { target: target.clone(), offset: text.len() * above / items.len() })
    });
    links.collect()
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

fn warning(fate: &str, pages: &[u32]) -> Option<String> {
    let mut named: Vec<_> = pages.iter().take(MAX_PAGES_NAMED).map(u32::to_string).collect();
    if pages.len() > MAX_PAGES_NAMED {
        named.push(format!("and {} more", pages.len() - MAX_PAGES_NAMED));
    }
    let named = named.join(", ");
    (!pages.is_empty()).then(|| format!("These pages {fate}: {named}."))
}

impl From<PdfError> for Unreadable {
    fn from(error: PdfError) -> Self {
        match error {
            PdfError::Encrypted => Self::Encrypted,
            error => Self::corrupt(error),
        }
    }
}
