//! From a text or a file to a stored document: parse, chunk, embed, commit.

mod embedding;

use std::path::Path;

use jiff::Timestamp;
use toolyard_proto::current::SyncedFile;
use toolyard_tools::documents;

use crate::base::KnowledgeBase;
use crate::chunking::Chunker;
use crate::collection::DEFAULT;
use crate::document::{
    Document, Origin, check_id, clean_tags, clean_title, derived_id, fingerprint,
};
use crate::formats::{self, Parsed};
use crate::rights::{View, Writable};
use crate::store::{Result, Summary};
use crate::writer::{IfExists, not_available};

pub(crate) struct Submission {
    collection: Writable,
    pub id: String,
    source: Source,
    tags: Vec<String>,
    content: Vec<u8>,
    pub synced: Option<SyncedFile>,
}

pub(crate) enum Source {
    /// Markdown or plain text.
    Text {
        title: String,
    },
    File {
        name: String,
    },
}

#[derive(Debug, PartialEq)]
pub(crate) struct Stored {
    pub title: String,
    pub chunks: usize,
    /// How many of the chunks could not keep their vectors.
    pub embedded: usize,
    pub outcome: Outcome,
    /// Sentences about the parts of a file that could not be read, or not well.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Created,
    Replaced,
    Unchanged,
}

/// Told how many chunks are embedded, and how many there are.
pub(crate) type OnProgress<'a> = &'a (dyn Fn(usize, usize) + Send + Sync);

impl Source {
    /// The id of a document that was given none.
    pub(crate) fn derived_id(&self, collection: &str, content: &[u8]) -> String {
        let id = match self {
            Self::Text { title } => derived_id(title, content),
            Self::File { name } => name.clone(),
        };
        documents::id_within(collection, &id)
    }
}

impl Submission {
    pub(crate) fn new(
        collection: Writable,
        id: Option<String>,
        source: Source,
        tags: Vec<String>,
        content: Vec<u8>,
    ) -> Self {
        let id = id.filter(|id| !id.is_empty());
        let id = id.unwrap_or_else(|| source.derived_id(collection.name(), &content));
        Self { collection, id, source, tags, content, synced: None }
    }

    fn origin(&self, parser: u32) -> Origin {
        let is_markdown = match &self.source {
            Source::Text { .. } => true,
            Source::File { name } => formats::is_markdown(name),
        };
        Origin {
            url: self.synced.as_ref().and_then(|synced| synced.url.clone()),
            version: self.synced.as_ref().map(|synced| synced.version.clone()),
            parser,
            is_markdown: Some(is_markdown),
            warnings: Vec::new(),
        }
    }

    fn fingerprint(&self) -> String {
        let (kind, name) = match &self.source {
            Source::Text { title } => ("text", title),
            Source::File { name } => ("file", name),
        };
        let tags = self.tags.iter().map(String::as_bytes);
        fingerprint([kind.as_bytes(), name.as_bytes(), &self.content].into_iter().chain(tags))
    }
}

impl KnowledgeBase {
    pub(crate) async fn ingest(
        &self,
        submission: Submission,
        if_exists: IfExists,
        on_progress: OnProgress<'_>,
    ) -> Result<Stored> {
        check_id(&submission.id)?;
        let (fingerprint, origin) =
            (submission.fingerprint(), submission.origin(self.parser.version()));
        // An id is unique across collections, so it may be taken where the caller cannot see.
        let old = self.store.summary(&View::unrestricted(), &submission.id).await?;
        if let Some(old) = &old {
            let is_same =
                old.fingerprint == fingerprint && old.collection == submission.collection.name();
            let is_kept = if_exists == IfExists::RefuseChange;
            let is_read_alike = Origin { warnings: Vec::new(), ..old.origin.clone() } == origin;
            if is_same && (is_kept || is_read_alike && if_exists != IfExists::Refuse) {
                let (title, outcome) = (old.title.clone(), Outcome::Unchanged);
                return Ok(Stored {
                    title,
                    chunks: old.chunks,
                    embedded: 0,
                    outcome,
                    warnings: Vec::new(),
                });
            }
            if_exists.permit(old, submission.collection.name())?;
        } else {
            self.refuse_if_reserved(&submission).await?;
        }

        let Submission { collection, id, source, tags, content, synced } = submission;
        let synced = synced.unwrap_or_default();
        let (title, mut parsed) =
            self.read_content(source, content, synced.title.as_deref()).await?;
        let mut document = Document {
            id,
            collection: collection.name().to_owned(),
            updated_at: Some(
                synced.updated_at.unwrap_or_else(|| Timestamp::now().as_millisecond()),
            ),
            origin: Origin { warnings: parsed.warnings.clone(), ..origin },
            title,
            tags: clean_tags(tags.iter().chain(&parsed.tags))?,
            fingerprint,
            text: parsed.text,
            chunks: Vec::new(),
        };
        let mut is_unchanged = false;
        if let Some(old) = &old {
            parsed.warnings.extend(dropped_tags(old, &document));
            is_unchanged = self.reads_the_same(old, &document).await?;
            document.updated_at = if is_unchanged { old.updated_at } else { document.updated_at };
        }
        let before = match (old, &synced.moved_from) {
            (None, Some(id)) => self.store.summary(&collection.view(), id).await?,
            (old, _) => old,
        };
        let earlier = self.reusable_chunks(before, &document.title).await?;
        let cut = move |chunker: &Chunker, _| chunker.chunks(parsed.blocks);
        let stored = self.embed_and_put(document, earlier, cut, if_exists, on_progress).await?;
        let outcome = if is_unchanged { Outcome::Unchanged } else { stored.outcome };
        Ok(Stored { outcome, warnings: [parsed.warnings, stored.warnings].concat(), ..stored })
    }

    /// Ids that begin with a collection's name are its own, or anyone could take those of its files.
    async fn refuse_if_reserved(
        &self,
        Submission { id, collection, .. }: &Submission,
    ) -> Result<()> {
        let folder = id.split_once('/').map(|(folder, _)| folder);
        let Some(folder) = folder.filter(|it| ![collection.name(), DEFAULT].contains(it)) else {
            return Ok(());
        };
        match self.rights(None, &[]).await?.readable().any(|other| other.name == folder) {
            true => Err(not_available(id, collection.name())),
            false => Ok(()),
        }
    }

    /// The content as it was parsed, with its title.
    async fn read_content(
        &self,
        source: Source,
        content: Vec<u8>,
        given_title: Option<&str>,
    ) -> Result<(String, Parsed)> {
        match source {
            Source::Text { title } => {
                Ok((clean_title(&title)?, self.parser.parse_text(content).await?))
            }
            Source::File { name } => {
                let parsed = self.parser.parse(&name, content).await?;
                let mut stated = given_title.into_iter().chain(parsed.title.as_deref());
                let stated = stated.find_map(|title| clean_title(title).ok());
                let stem = Path::new(&name).file_stem().unwrap_or_default().to_string_lossy();
                Ok((stated.map_or_else(|| clean_title(&stem), Ok)?, parsed))
            }
        }
    }

    /// So it is when only a page's markup, a file's version or the parser has changed.
    async fn reads_the_same(&self, old: &Summary, new: &Document) -> Result<bool> {
        Ok((&old.title, &old.tags) == (&new.title, &new.tags)
            && self.store.text(old, 0..old.parts).await?.concat() == new.text)
    }
}

fn dropped_tags(old: &Summary, new: &Document) -> Option<String> {
    let dropped: Vec<_> = old.tags.iter().filter(|tag| !new.tags.contains(tag)).cloned().collect();
    (!dropped.is_empty()).then(|| format!("It no longer has these tags: {}.", dropped.join(", ")))
}
