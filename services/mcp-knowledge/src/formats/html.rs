//! HTML: a page's content, without its navigation and scripts.

mod furniture;
mod grid;

use encoding_rs::Encoding;
use htmd::HtmlToMarkdown;
use htmd::node::{Node, NodeType};

use super::draft::{Draft, Span};
use super::marks::{LOWERED, RAISED, joins_number};
use super::{Parsed, Result, Unreadable, text};

/// The walk recurses, and browsers stop nesting here too.
const MAX_DEPTH: usize = 512;
const BLOCKS: &str = "address article aside blockquote caption center dd details div dl fieldset \
                      figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend main ol p \
                      pre section summary table td th tr ul";

pub(super) fn parse(bytes: &[u8]) -> Result<Parsed> {
    // An editor that saves as UTF-8 leaves the old declaration in place, so UTF-8 goes first.
    // ISO-2022-JP is the exception, as it passes for UTF-8.
    let decode = |encoding| text::decode(bytes, encoding).map(text::normalize);
    let source = match declared_encoding(bytes) {
        Some(declared) if !declared.is_ascii_compatible() && bytes.is_ascii() => decode(declared),
        declared => text::read(bytes).or_else(|error| decode(declared.ok_or(error)?)),
    }?;
    let tree = HtmlToMarkdown::new().html_to_tree(&source).map_err(Unreadable::corrupt)?;
    let root = tree.root();

    let mut page = Page::default();
    let is_main = |node: &Node| {
        let is_marked =
            is_one_of(node, &["main"]) || node.attr("role").is_some_and(|r| r == "main");
        is_marked && node.attr("hidden").is_none()
    };
    page.visit(&root.find(is_main).unwrap_or(root.clone()), 0)?;
    page.end_paragraph()?;
    let parsed = page.draft.finish()?;

    let title = root.find(|node| node.tag_name() == Some("title") && !is_in(node, &["svg"]));
    let title = title.and_then(|title| Some(Span::words(&title.first_child()?.text()?).text));
    Ok(Parsed { title: choose_title(title, page.first_heading).or(parsed.title), ..parsed })
}

/// Adds the table that `source` is, unless it only lays other things out. Says whether it did.
pub(super) fn write_table(source: &str, draft: &mut Draft) -> Result<bool> {
    let tree = HtmlToMarkdown::new().html_to_tree(source).map_err(Unreadable::corrupt)?;
    let root = tree.root();
    if !root.find(|node| is_one_of(node, &["table"])).is_some_and(|it| grid::holds_data(&it)) {
        return Ok(false);
    }
    let mut page = Page { draft: std::mem::take(draft), ..Page::default() };
    page.visit(&root, 0)?;
    page.end_paragraph()?;
    *draft = page.draft;
    Ok(true)
}

/// What a `<meta>` or an XML declaration says. Both are ASCII, so any decoding will show them.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]).to_lowercase();
    let (_, rest) = start.split_once("charset=").or_else(|| start.split_once("encoding="))?;
    let label = rest.split(['"', '\'', ' ', ';', '>', '/']).find(|word| !word.is_empty())?;
    Encoding::for_label_no_replacement(label.as_bytes()).map(Encoding::output_encoding)
}

/// A `<title>` is often the first heading followed by the site's name.
fn choose_title(title: Option<String>, heading: Option<String>) -> Option<String> {
    let title = title.filter(|title| !title.is_empty())?;
    let precedes_site = |heading: &String| {
        [" - ", " – ", " — ", " | ", " · "]
            .iter()
            .any(|mark| title.starts_with(&format!("{heading}{mark}")))
    };
    heading.filter(precedes_site).or(Some(title))
}

#[derive(Default)]
struct Page {
    draft: Draft,
    paragraph: Span,
    first_heading: Option<String>,
    /// Within a heading or a cell, where everything is one line.
    is_inline: bool,
    is_preformatted: bool,
    /// Within a list, where paragraphs are lines, so that an item stays with its marker.
    is_listing: bool,
    /// Within a numbered list, the number of its next item.
    next_number: Option<i64>,
    /// Where the paragraph's last list marker ends.
    marker_end: usize,
}

impl Page {
    fn visit(&mut self, node: &Node, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(Unreadable::TooLarge(format!("{MAX_DEPTH} levels of nesting")));
        }
        match (node.node_type(), node.text()) {
            (NodeType::Text, Some(text)) if self.is_preformatted => {
                self.paragraph.text += &text::without_base64(&text);
            }
            (NodeType::Text, Some(text)) => self.paragraph.push_words(&text),
            (NodeType::Document, _) => self.visit_children(node, depth)?,
            (NodeType::Element, _) if !furniture::is_furniture(node) => {
                self.element(node, depth)?
            }
            _ => {}
        }
        Ok(())
    }

    fn element(&mut self, node: &Node, depth: usize) -> Result<()> {
        let tag = node.tag_name().unwrap_or_default();
        let is_block = BLOCKS.split(' ').any(|block| block == tag);
        if is_block {
            self.end_block()?;
        }
        match (tag, heading_level(tag)) {
            (_, Some(level)) if !self.is_inline => {
                let heading = Self::line_of(node, depth)?;
                if level <= 2 && !heading.is_empty() {
                    self.first_heading.get_or_insert_with(|| heading.text.clone());
                }
                self.end_paragraph()?;
                return self.draft.heading(level, heading);
            }
            ("table", _) if !self.is_inline && grid::holds_data(node) => {
                self.end_paragraph()?;
                return grid::write(node, |cell| Self::line_of(cell, depth + 3), &mut self.draft);
            }
            ("br" | "dt", _) => self.end_line(),
            ("li", _) => {
                self.end_line();
                let number = self.next_number.map(|next| number(node, "value").unwrap_or(next));
                self.paragraph.push_words(&number.map_or("- ".to_owned(), |it| format!("{it}. ")));
                self.next_number = number.map(|number| number.saturating_add(1));
                self.marker_end = self.paragraph.text.len();
            }
            ("a", _) => node.attr("href").iter().for_each(|target| self.paragraph.link(target)),
            ("img", _) => node
                .attr("alt")
                .iter()
                .for_each(|alt| self.paragraph.push_words(&format!(" {alt} "))),
            _ => {}
        }

        let outer = (self.is_preformatted, self.is_listing);
        self.is_preformatted |= tag == "pre" && !self.is_inline;
        self.is_listing |= tag == "li";
        let (start, outer_number) = (self.paragraph.text.len(), self.next_number);
        let is_list = ["ol", "ul"].contains(&tag);
        if is_list {
            self.next_number = (tag == "ol").then(|| number(node, "start").unwrap_or(1));
        }
        self.visit_children(node, depth)?;
        if is_list {
            self.next_number = outer_number;
        }
        if let Some((before, text)) = self.paragraph.text.split_at_checked(start)
            && ["sup", "sub"].contains(&tag)
            && joins_number(before, text)
            && !node.prev_sibling().is_some_and(|before| is_one_of(&before, &[tag]))
        {
            self.paragraph.text.insert(start, if tag == "sup" { RAISED } else { LOWERED });
        }
        (self.is_preformatted, self.is_listing) = outer;
        if is_block { self.end_block() } else { Ok(()) }
    }

    fn visit_children(&mut self, node: &Node, depth: usize) -> Result<()> {
        children(node).try_for_each(|child| self.visit(&child, depth + 1))
    }

    fn line_of(node: &Node, depth: usize) -> Result<Span> {
        let mut page = Self { is_inline: true, ..Self::default() };
        page.visit_children(node, depth)?;
        page.paragraph.trim_end();
        Ok(page.paragraph)
    }

    fn end_block(&mut self) -> Result<()> {
        if !self.is_inline && !self.is_listing && !self.is_preformatted {
            return self.end_paragraph();
        }
        if self.paragraph.text.len() != self.marker_end {
            self.end_line();
        }
        Ok(())
    }

    fn end_line(&mut self) {
        if self.is_inline { self.paragraph.push_words(" ") } else { self.paragraph.new_line() }
    }

    fn end_paragraph(&mut self) -> Result<()> {
        // A link that wraps whole blocks waits for the first of their text.
        if self.paragraph.is_empty() {
            return Ok(());
        }
        self.marker_end = 0;
        self.draft.paragraph(std::mem::take(&mut self.paragraph))
    }
}

fn heading_level(tag: &str) -> Option<u8> {
    tag.strip_prefix('h')?.parse().ok().filter(|level| (1..=6).contains(level))
}

fn number(node: &Node, attribute: &str) -> Option<i64> {
    node.attr(attribute)?.trim().parse().ok()
}

fn children<'a>(node: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    std::iter::successors(node.first_child(), Node::next_sibling)
}

fn is_one_of(node: &Node, tags: &[&str]) -> bool {
    node.tag_name().is_some_and(|tag| tags.contains(&tag))
}

fn is_in(node: &Node, tags: &[&str]) -> bool {
    std::iter::successors(node.parent(), Node::parent).any(|outer| is_one_of(&outer, tags))
}
