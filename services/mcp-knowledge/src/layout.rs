//! What a reader needs to show a document: where its pages and a passage stand, and where its links
//! lead. It is worked out from the passages, so it needs nothing that the first release did not store.

mod finding;

use std::collections::{BTreeMap, HashMap};

use pulldown_cmark::{Event, Options, Parser, Tag};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::task::spawn_blocking;
use toolyard_tools::ToolError;

use crate::base::{KnowledgeBase, changed};
use crate::document::{Passage, TextFormat};
use crate::graph::{Name, address_within};
use crate::rights::View;
use crate::store::{ChunkKey, Result, Summary};

/// The whole text is read, so a document of over 16 MiB gets no places.
const MAX_PARTS: usize = 1024;
/// Links are followed in this much Markdown, which is all that the web page lays out.
const MAX_LINKED_PARTS: usize = 32;
const PASSAGES_AT_ONCE: usize = 500;

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Layout {
    /// How many parts the text has.
    parts: usize,
    pages: Vec<PageStart>,
    /// Where the passage of `anchor` starts and ends, if the document still has it.
    passage: Option<[Place; 2]>,
    /// The document that each link leads to, by its target as it is written.
    targets: BTreeMap<String, String>,
}

#[derive(Serialize, JsonSchema)]
struct PageStart {
    page: u32,
    #[serde(flatten)]
    place: Place,
}

/// A part of the text, and a character in that part. Both count from 0.
#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Place {
    part: usize,
    offset: usize,
}

impl Layout {
    /// The part to start reading at.
    pub(crate) fn first_part(&self) -> usize {
        self.passage.map_or(0, |[start, _]| start.part)
    }

    fn of(parts: &[String], passages: &[Passage], anchor: Option<&str>) -> Self {
        let text = parts.concat();
        let pages = finding::page_starts(&text, passages).into_iter();
        let cited = passages.iter().position(|it| Some(it.anchor.as_str()) == anchor);
        let range = cited.and_then(|position| finding::passage(&text, passages, position));
        Self {
            parts: parts.len(),
            pages: pages.map(|(page, at)| PageStart { page, place: place(parts, at) }).collect(),
            passage: range.map(|range| [range.start, range.end].map(|at| place(parts, at))),
            targets: BTreeMap::new(),
        }
    }
}

impl KnowledgeBase {
    pub(crate) async fn layout(
        &self,
        of: &Summary,
        anchor: Option<&str>,
        view: &View,
    ) -> Result<Layout> {
        if of.parts > MAX_PARTS {
            return Ok(Layout { parts: of.parts, ..Layout::default() });
        }
        let keys: Vec<_> = (0..of.chunks).map(|at| ChunkKey::new(of.revision, at)).collect();
        let (parts, mut passages) = (self.store.text(of, 0..of.parts).await?, Vec::new());
        for some in keys.chunks(PASSAGES_AT_ONCE) {
            passages.extend(self.store.passages(view, some).await?);
        }
        if (parts.len(), passages.len()) != (of.parts, of.chunks) {
            return Err(changed(&of.id));
        }
        passages.sort_by_key(|(key, _)| *key);
        let passages: Vec<_> = passages.into_iter().map(|(_, passage)| passage).collect();
        let is_linked = of.label().format == TextFormat::Markdown && of.parts <= MAX_LINKED_PARTS;
        let anchor = anchor.map(str::to_owned);
        let laying_out = spawn_blocking(move || {
            let written = if is_linked { written_targets(&parts.concat()) } else { Vec::new() };
            (Layout::of(&parts, &passages, anchor.as_deref()), written)
        });
        let (layout, written) = laying_out.await.map_err(ToolError::internal)?;
        if written.is_empty() {
            return Ok(layout);
        }
        let (known, root) = (self.addressed(&keys, view).await?, of.origin.root(&of.collection));
        let targets = written.into_iter().filter_map(|target| {
            let ids = known.get(&address_within(root, &of.id, &target)?)?;
            // `a.md` and `a.html` have one address.
            let name = target.split(['#', '?']).next()?.rsplit('/').next()?;
            let id = ids.iter().find(|id| id.ends_with(name)).or(ids.first())?.clone();
            Some((target, id))
        });
        Ok(Layout { targets: targets.collect(), ..layout })
    }

    /// The ids of the documents at each address that these passages link to.
    async fn addressed(
        &self,
        from: &[ChunkKey],
        view: &View,
    ) -> Result<HashMap<String, Vec<String>>> {
        let mut revisions = HashMap::new();
        for link in self.store.links(view, from).await? {
            if let Name::Address(address) = link.name {
                revisions.insert(address, link.documents);
            }
        }
        // Any passage names its document.
        let firsts: Vec<_> = revisions.values().flatten().map(|it| ChunkKey::new(*it, 0)).collect();
        let passages = self.store.passages(view, &firsts).await?.into_iter();
        let ids: HashMap<_, _> =
            passages.map(|(key, it)| (key.revision(), it.document_id)).collect();
        let named = |all: Vec<_>| all.iter().filter_map(|it| ids.get(it).cloned()).collect();
        Ok(revisions.into_iter().map(|(address, all)| (address, named(all))).collect())
    }
}

fn written_targets(markdown: &str) -> Vec<String> {
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_WIKILINKS);
    let targets = events.filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    });
    targets.collect()
}

/// Where a byte of the whole text is.
fn place(parts: &[String], mut byte: usize) -> Place {
    let mut part = 0;
    while part + 1 < parts.len() && byte >= parts[part].len() {
        (byte, part) = (byte - parts[part].len(), part + 1);
    }
    Place { part, offset: parts[part][..byte].chars().count() }
}
