//! `POST /api/markdown`: Markdown as a tree of harmless elements, which the web page builds.
//! No HTML is ever made, so none can slip through.

use std::ops::Range;

use axum::http::StatusCode;
use pulldown_cmark::{Alignment, Event, LinkType, OffsetIter, Options, Parser, Tag};
use serde::{Deserialize, Serialize};
use toolyard_runtime::http::{Json, Problem};
use toolyard_tools::ToolError;
use url::Url;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::Failures;

const LONGEST_TEXT: usize = 256 << 10;
/// What is nested deeper keeps its text and loses its elements.
const DEEPEST: usize = 24;

pub(crate) fn routes() -> OpenApiRouter {
    OpenApiRouter::new().routes(routes!(parse_markdown))
}

#[derive(Deserialize, ToSchema)]
struct Markdown {
    text: String,
    /// For a stored document: a link that is no web address keeps its `target`, as it is written.
    #[serde(default)]
    is_document: bool,
    /// The first character to mark and the one after the last, counted from 0.
    mark: Option<[usize; 2]>,
}

struct Reading<'a> {
    text: &'a str,
    events: OffsetIter<'a>,
    is_document: bool,
    /// In bytes.
    marked: Range<usize>,
}

#[derive(Serialize, ToSchema)]
struct MarkdownTree {
    /// Each is a text, or `{tag, children, href?, target?, start?, align?}`.
    #[schema(value_type = Vec<Value>)]
    nodes: Vec<Node>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Node {
    Text(String),
    Element(Element),
}

#[derive(Default, Serialize)]
struct Element {
    tag: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    align: Option<&'static str>,
    children: Vec<Node>,
}

/// Parse Markdown for the web page
///
/// HTML stays text, and an image becomes a link to it.
#[utoipa::path(post, path = "/api/markdown", tag = "page", request_body = Markdown, responses(
    (status = 200, description = "The tree", body = MarkdownTree),
    Failures,
))]
async fn parse_markdown(Json(markdown): Json<Markdown>) -> Result<Json<MarkdownTree>, Problem> {
    if markdown.text.len() > LONGEST_TEXT {
        let detail = format!("`text` is longer than the limit of {} KiB.", LONGEST_TEXT >> 10);
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
    }
    let nodes = tokio::task::spawn_blocking(move || parse(&markdown));
    Ok(Json(MarkdownTree { nodes: nodes.await.map_err(ToolError::internal)? }))
}

fn parse(Markdown { text, is_document, mark }: &Markdown) -> Vec<Node> {
    let mut options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    options.set(Options::ENABLE_WIKILINKS, *is_document);
    let byte_of = |character| text.char_indices().nth(character).map_or(text.len(), |(at, _)| at);
    let [start, end] = mark.unwrap_or_default().map(byte_of);
    let events = Parser::new_ext(text, options).into_offset_iter();
    let mut root = Element::default();
    root.fill(&mut Reading { text, events, is_document: *is_document, marked: start..end }, &[], 0);
    root.children
}

impl Element {
    fn new(tag: &'static str) -> Self {
        Self { tag, ..Self::default() }
    }

    /// Takes events up to the end of this element. `columns` are those of the table that it is in.
    fn fill(&mut self, reading: &mut Reading<'_>, columns: &[Alignment], depth: usize) {
        let mut too_deep = 0_usize;
        while let Some((event, at)) = reading.events.next() {
            match event {
                Event::Start(_) if depth == DEEPEST => too_deep += 1,
                Event::End(_) if too_deep > 0 => too_deep -= 1,
                Event::End(_) => return,
                Event::Start(tag) => {
                    let mut child = self.child_for(&tag, columns);
                    if let Tag::Link { dest_url, .. } = &tag
                        && reading.is_document
                        && child.href.is_none()
                    {
                        child.target = Some(dest_url.to_string());
                    }
                    let columns = if let Tag::Table(own) = &tag { &own[..] } else { columns };
                    child.fill(reading, columns, depth + 1);
                    self.children.push(Node::Element(child));
                }
                Event::Code(text) => {
                    let mut code = Self::new("code");
                    code.push_marking(&text, at, reading);
                    self.children.push(Node::Element(code));
                }
                Event::Text(text)
                | Event::Html(text)
                | Event::InlineHtml(text)
                | Event::InlineMath(text)
                | Event::DisplayMath(text)
                | Event::FootnoteReference(text) => self.push_marking(&text, at, reading),
                Event::SoftBreak => self.push_text("\n"),
                Event::HardBreak => self.children.push(Node::Element(Self::new("br"))),
                Event::Rule => self.children.push(Node::Element(Self::new("hr"))),
                Event::TaskListMarker(done) => self.push_text(if done { "☑ " } else { "☐ " }),
            }
        }
    }

    fn child_for(&self, tag: &Tag<'_>, columns: &[Alignment]) -> Self {
        match tag {
            Tag::Paragraph | Tag::HtmlBlock => Self::new("p"),
            Tag::Heading { level, .. } => {
                Self::new(["h1", "h2", "h3", "h4", "h5", "h6"][*level as usize - 1])
            }
            Tag::BlockQuote(_) => Self::new("blockquote"),
            Tag::CodeBlock(_) => Self::new("pre"),
            Tag::List(None) => Self::new("ul"),
            Tag::List(start) => Self { start: *start, ..Self::new("ol") },
            Tag::Item => Self::new("li"),
            Tag::Table(_) => Self::new("table"),
            Tag::TableHead => Self::new("thead"),
            Tag::TableRow => Self::new("tr"),
            Tag::TableCell => Self {
                align: match columns.get(self.children.len()) {
                    Some(Alignment::Center) => Some("center"),
                    Some(Alignment::Right) => Some("right"),
                    _ => None,
                },
                ..Self::new(if self.tag == "thead" { "th" } else { "td" })
            },
            Tag::Emphasis => Self::new("em"),
            Tag::Strong => Self::new("strong"),
            Tag::Strikethrough => Self::new("del"),
            Tag::Link { link_type: LinkType::Email, dest_url, .. } => {
                Self::link(&format!("mailto:{dest_url}"))
            }
            Tag::Link { dest_url, .. } => Self::link(dest_url),
            Tag::Image { dest_url, .. } => {
                let mut link = Self::link(dest_url);
                link.push_text("Image: ");
                link
            }
            _ => Self::new("span"),
        }
    }

    /// Any other address could run a script, or call one of the backend's own routes.
    fn link(address: &str) -> Self {
        match Url::parse(address) {
            Ok(url) if matches!(url.scheme(), "http" | "https" | "mailto") => {
                Self { href: Some(url.into()), ..Self::new("a") }
            }
            _ => Self::new("span"),
        }
    }

    /// `text` stands at the bytes `at`. If it is written otherwise there, it is marked whole.
    fn push_marking(&mut self, text: &str, at: Range<usize>, reading: &Reading<'_>) {
        let (start, end) = (at.start.max(reading.marked.start), at.end.min(reading.marked.end));
        if start >= end {
            return self.push_text(text);
        }
        let is_verbatim = reading.text.get(at.clone()) == Some(text);
        let within = if is_verbatim { start - at.start..end - at.start } else { 0..text.len() };
        let mut mark = Self::new("mark");
        mark.push_text(&text[within.clone()]);
        self.push_text(&text[..within.start]);
        self.children.push(Node::Element(mark));
        self.push_text(&text[within.end..]);
    }

    /// Texts are joined, so that the page finds a citation such as `[1]` in one piece.
    fn push_text(&mut self, more: &str) {
        match self.children.last_mut() {
            Some(Node::Text(text)) => text.push_str(more),
            _ if more.is_empty() => {}
            _ => self.children.push(Node::Text(more.to_owned())),
        }
    }
}
