//! The marks of DOCX, and its hyphens that do not break.

use std::collections::HashSet;

use roxmltree::{Document, Node};

use super::{Edit, LOWERED, RAISED, Tail, attribute};

const MARKS: [&str; 4] = ["vanish", "superscript", "subscript", "noBreakHyphen"];

pub(super) fn holds_text(part: &str) -> bool {
    ["word/document", "word/footnotes", "word/endnotes"].iter().any(|start| part.starts_with(start))
}

pub(super) fn hidden_styles(xml: &str) -> HashSet<String> {
    let styles = Document::parse(xml).ok();
    let styles = styles.iter().flat_map(Document::descendants).filter(|node| is(node, "style"));
    let hidden = styles.filter(|style| is_hidden(*style) == Some(true));
    hidden.filter_map(|style| attribute(style, "styleId")).map(str::to_owned).collect()
}

pub(super) fn edits(xml: &str, hidden_styles: &HashSet<String>) -> Option<Vec<Edit>> {
    if hidden_styles.is_empty() && !MARKS.iter().any(|mark| xml.contains(mark)) {
        return None;
    }
    let document = Document::parse(xml).ok()?;
    let mut edits = Vec::new();
    let (mut last_paragraph, mut tail) = (None, Tail::default());
    for run in document.descendants().filter(|node| is(node, "r")) {
        let paragraph = run.ancestors().find(|node| is(node, "p"));
        if paragraph != last_paragraph {
            (last_paragraph, tail) = (paragraph, Tail::default());
        }
        let styles =
            [value(run, "rPr", "rStyle"), paragraph.and_then(|p| value(p, "pPr", "pStyle"))];
        let by_style = || styles.into_iter().flatten().any(|id| hidden_styles.contains(id));
        // A field's ends must stay paired.
        if is_hidden(run).unwrap_or_else(by_style) && child(run, "fldChar").is_none() {
            edits.push((run.range(), String::new()));
            continue;
        }
        let sign = match value(run, "rPr", "vertAlign") {
            Some("superscript") => Some(RAISED),
            Some("subscript") => Some(LOWERED),
            _ => None,
        };
        for node in run.children() {
            let (start, text) = (node.range().start, node.text().unwrap_or_default());
            if is(&node, "noBreakHyphen") {
                edits.extend(tail.push("-", sign).map(|it| (start..start, text_like(node, it))));
                edits.push((node.range(), text_like(node, '-')));
            } else if is(&node, "t") && !text.is_empty() {
                edits.extend(tail.push(text, sign).map(|it| (start..start, text_like(node, it))));
            } else if is(&node, "tab") || is(&node, "br") {
                tail = Tail::default();
            }
        }
    }
    Some(edits)
}

/// A text element in the namespace of `sibling`.
fn text_like(sibling: Node, text: char) -> String {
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

/// Properties come first, so a long paragraph is not searched again for each of its runs.
fn child<'a, 'input>(node: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    let among = if name.ends_with("Pr") && !is(&node, "style") { 1 } else { usize::MAX };
    node.children().filter(Node::is_element).take(among).find(|child| is(child, name))
}

fn is(node: &Node, name: &str) -> bool {
    let tag = node.tag_name();
    tag.name() == name && tag.namespace().is_some_and(|uri| uri.contains("wordprocessingml"))
}
