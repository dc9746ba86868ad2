//! The marks of PPTX, XLSX, OpenDocument and EPUB, where an element styles the text inside it.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use roxmltree::{Document, Node, ParsingOptions};

use super::{Archive, Edit, LOWERED, RAISED, Tail, attribute, part};

/// What a part must hold to be worth parsing, unless a style from elsewhere applies.
const MARKS: [&str; 7] =
    ["baseline=", "vertAlign", "text-position", "display=", "<su", "noteref", "vertical-align"];
/// The elements that start a new line.
const BREAKS: &str = "p h si is td th li div br line-break tab s h1 h2 h3 h4 h5 h6";
const MAX_STYLE_SHEETS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Look {
    Hidden,
    Shifted(char),
}

/// By the name of an OpenDocument style or of a CSS class.
#[derive(Clone, Default)]
pub(super) struct Styles(HashMap<String, Look>);

pub(super) fn holds_text(part: &str) -> bool {
    ["content.xml", "xl/sharedStrings.xml"].contains(&part)
        || ["ppt/slides/", "ppt/notesSlides/"].iter().any(|start| part.starts_with(start))
        || [".xhtml", ".html", ".htm"].iter().any(|end| part.ends_with(end))
}

impl Styles {
    pub(super) fn of(archive: &mut Archive) -> Self {
        let mut styles = Self::default();
        let sheets = archive.file_names().filter(|name| name.ends_with(".css"));
        for name in sheets.take(MAX_STYLE_SHEETS).map(str::to_owned).collect::<Vec<_>>() {
            styles.add_classes(&part(archive, &name).unwrap_or_default());
        }
        if let Ok(document) = Document::parse(&part(archive, "styles.xml").unwrap_or_default()) {
            styles.add_named(&document);
        }
        styles
    }

    pub(super) fn edits(&self, xml: &str) -> Option<Vec<Edit>> {
        if self.0.is_empty() && !MARKS.iter().any(|mark| xml.contains(mark)) {
            return None;
        }
        let masked = without_entities(xml);
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(&masked, options).ok()?;
        let mut styles = self.clone();
        styles.add_named(&document);

        let (mut edits, mut tail) = (Vec::new(), Tail::default());
        for node in document.descendants() {
            if BREAKS.split(' ').any(|name| name == node.tag_name().name()) {
                tail = Tail::default();
            }
            let Some(text) = node.text().filter(|_| node.is_text()) else { continue };
            let line = node.ancestors().take_while(|it| it.tag_name().name() != "note");
            let sign = match line.filter_map(|outer| styles.look_of(outer)).next() {
                Some(Look::Hidden) => {
                    edits.push((node.range(), String::new()));
                    continue;
                }
                Some(Look::Shifted(sign)) => Some(sign),
                None => None,
            };
            let start = node.range().start;
            edits.extend(tail.push(text, sign).map(|sign| (start..start, sign.to_string())));
        }
        Some(edits)
    }

    fn look_of(&self, node: Node) -> Option<Look> {
        let sign = match node.tag_name().name() {
            "sup" => Some(RAISED),
            "sub" => Some(LOWERED),
            "a" if attribute(node, "type") == Some("noteref") => Some(RAISED),
            "r" => node.first_element_child().and_then(|properties| {
                let align = properties.children().find(|it| it.tag_name().name() == "vertAlign");
                shift(attribute(properties, "baseline").or_else(|| attribute(align?, "val"))?)
            }),
            _ => attribute(node, "style").and_then(css_shift),
        };
        let names = attribute(node, "style-name").or_else(|| attribute(node, "class"));
        let named = || names?.split(' ').find_map(|name| self.0.get(name).copied());
        sign.map(Look::Shifted).or_else(named)
    }

    fn add_named(&mut self, document: &Document) {
        for style in document.descendants().filter(|node| node.tag_name().name() == "style") {
            let Some(name) = attribute(style, "name") else { continue };
            let text = style.children().find(|it| it.tag_name().name() == "text-properties");
            let own = |property| attribute(text?, property);
            let look = match (own("display"), own("text-position")) {
                (Some("none"), _) => Some(Look::Hidden),
                (_, Some(position)) => shift(position).map(Look::Shifted),
                _ => attribute(style, "parent-style-name").and_then(|it| self.0.get(it).copied()),
            };
            // The automatic styles of two parts may share a name.
            self.0.remove(name);
            self.0.extend(look.map(|look| (name.to_owned(), look)));
        }
    }

    fn add_classes(&mut self, css: &str) {
        for (selectors, rules) in css.split('}').filter_map(|rule| rule.rsplit_once('{')) {
            let Some(sign) = css_shift(rules) else { continue };
            let classes = selectors.split(',').filter_map(|it| it.trim().rsplit_once('.'));
            self.0.extend(classes.map(|(_, class)| (class.to_owned(), Look::Shifted(sign))));
        }
    }
}

/// From a word such as `super`, or a height such as `-25000` or `33% 58%`.
fn shift(position: &str) -> Option<char> {
    let position = position.split_whitespace().next()?;
    match position.trim_end_matches(|c: char| c.is_alphabetic() || c == '%').parse::<f32>() {
        Ok(height) => (height != 0.0).then_some(if height > 0.0 { RAISED } else { LOWERED }),
        Err(_) if position.starts_with("sup") => Some(RAISED),
        Err(_) => position.starts_with("sub").then_some(LOWERED),
    }
}

fn css_shift(rules: &str) -> Option<char> {
    let mut declared = rules.split(';').filter_map(|rule| rule.split_once(':'));
    declared.find_map(|(property, value)| match property.trim() {
        "vertical-align" => shift(value),
        "top" if rules.contains("relative") => {
            shift(value).map(|sign| if sign == RAISED { LOWERED } else { RAISED })
        }
        _ => None,
    })
}

/// XHTML names entities that XML does not know. Their masks keep every offset as it is.
fn without_entities(xml: &str) -> String {
    static ENTITY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"&[^#;&<\s]+;").expect("the pattern is valid"));
    let mask = |entity: &Captures| {
        if ["&minus;", "&ndash;"].contains(&&entity[0]) { "-" } else { "?" }.repeat(entity[0].len())
    };
    ENTITY.replace_all(xml, mask).into_owned()
}
