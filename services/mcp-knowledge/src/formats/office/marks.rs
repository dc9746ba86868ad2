//! What the reader of DOCX passes over, written out before it reads: hidden text, raised and lowered
//! numbers, and hyphens that do not break.

use std::collections::HashSet;
use std::io::{Cursor, Read, Write};
use std::ops::Range;

use roxmltree::{Document, Node};
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

/// As the reader's own limit on a part.
const LARGEST_PART: u64 = 128 << 20;
const MARKS: [&str; 4] = ["vanish", "superscript", "subscript", "noBreakHyphen"];

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// `None` if there is nothing to change, or the file is damaged, which its reader will explain.
pub(super) fn written_out(docx: &[u8]) -> Option<Vec<u8>> {
    let mut archive = ZipArchive::new(Cursor::new(docx)).ok()?;
    let styles = part(&mut archive, "word/styles.xml").unwrap_or_default();
    let styles = Document::parse(&styles).ok();
    let styles = styles.iter().flat_map(Document::descendants).filter(|node| is(node, "style"));
    let hidden = styles.filter(|style| is_hidden(*style) == Some(true));
    let hidden: HashSet<_> = hidden.filter_map(|style| attribute(style, "styleId")).collect();

    let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut is_changed = false;
    for index in 0..archive.len() {
        let name = archive.name_for_index(index)?.to_owned();
        let holds_text = ["word/document", "word/footnotes", "word/endnotes"];
        let holds_text = holds_text.iter().any(|start| name.starts_with(start));
        let xml = holds_text.then(|| part(&mut archive, &name)).flatten();
        match xml.and_then(|xml| rewritten(&xml, &hidden)) {
            Some(xml) => {
                copy.start_file(name, stored).ok()?;
                copy.write_all(xml.as_bytes()).ok()?;
                is_changed = true;
            }
            None => copy.raw_copy_file(archive.by_index_raw(index).ok()?).ok()?,
        }
    }
    is_changed.then_some(copy.finish().ok()?.into_inner())
}

fn part(archive: &mut Archive, name: &str) -> Option<String> {
    let mut xml = String::new();
    archive.by_name(name).ok()?.take(LARGEST_PART).read_to_string(&mut xml).ok().map(|_| xml)
}

fn rewritten(xml: &str, hidden_styles: &HashSet<&str>) -> Option<String> {
    if hidden_styles.is_empty() && !MARKS.iter().any(|mark| xml.contains(mark)) {
        return None;
    }
    let document = Document::parse(xml).ok()?;
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    // The paragraph and the sign of the run before, and whether its text ended in a digit.
    let mut before = (None, None, false);
    for run in document.descendants().filter(|node| is(node, "r")) {
        let paragraph = run.ancestors().find(|node| is(node, "p"));
        let styles =
            [value(run, "rPr", "rStyle"), paragraph.and_then(|p| value(p, "pPr", "pStyle"))];
        let by_style = || styles.into_iter().flatten().any(|id| hidden_styles.contains(id));
        // A field's ends must stay paired.
        if is_hidden(run).unwrap_or_else(by_style) && child(run, "fldChar").is_none() {
            edits.push((run.range(), String::new()));
            continue;
        }
        let sign = match value(run, "rPr", "vertAlign") {
            Some("superscript") => Some("^"),
            Some("subscript") => Some("_"),
            _ => None,
        };
        for node in run.children() {
            let (start, text) = (node.range().start, node.text().unwrap_or_default());
            if is(&node, "noBreakHyphen") {
                edits.push((node.range(), text_like(node, "-")));
                before = (paragraph, sign, false);
            } else if is(&node, "t") && !text.is_empty() {
                // Without a sign, ten cubed would read as 103.
                let joins_number = before.0 == paragraph && before.1 != sign && before.2;
                let is_number = text.starts_with(|c: char| c.is_ascii_digit() || "-−+".contains(c));
                let sign_here = sign.filter(|_| joins_number && is_number);
                edits.extend(sign_here.map(|sign| (start..start, text_like(node, sign))));
                before = (paragraph, sign, text.ends_with(|c: char| c.is_ascii_digit()));
            }
        }
    }
    edits.sort_by_key(|(range, _)| range.start);
    let (mut changed, mut copied) = (String::new(), 0);
    for (range, text) in &edits {
        // An edit inside a hidden run has gone with it.
        if let Some(unchanged) = xml.get(copied..range.start) {
            changed.extend([unchanged, text]);
            copied = range.end;
        }
    }
    (!edits.is_empty()).then(|| changed + &xml[copied..])
}

/// A text element in the namespace of `sibling`.
fn text_like(sibling: Node, text: &str) -> String {
    let prefix = sibling.tag_name().namespace().and_then(|uri| sibling.lookup_prefix(uri));
    let name = prefix.map_or("t".to_owned(), |prefix| format!("{prefix}:t"));
    format!("<{name}>{text}</{name}>")
}

/// `None` where a run or a style does not say.
fn is_hidden(node: Node) -> Option<bool> {
    let vanish = child(child(node, "rPr")?, "vanish")?;
    Some(!matches!(attribute(vanish, "val"), Some("0" | "false" | "off")))
}

fn value<'a>(node: Node<'a, '_>, properties: &str, name: &str) -> Option<&'a str> {
    attribute(child(child(node, properties)?, name)?, "val")
}

fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|it| it.name() == name).map(|it| it.value())
}

/// Properties come first, so a long paragraph is not searched again for each of its runs.
fn child<'a, 'input>(node: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    let among = if name.ends_with("Pr") && !is(&node, "style") { 1 } else { usize::MAX };
    node.children().filter(Node::is_element).take(among).find(|child| is(child, name))
}

fn is(node: &Node, name: &str) -> bool {
    let tag = node.tag_name();
    tag.name() == name && tag.namespace().is_some_and(|uri| uri.contains("wordprocessingml"))
}
