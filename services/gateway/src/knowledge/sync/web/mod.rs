//! A web site as a source: the pages under one address that its sitemaps name or its links lead to.

mod links;
mod scope;
mod sitemap;
mod visitor;

use std::{
    collections::{HashMap, HashSet, VecDeque},
    io::SeekFrom,
    ops::Range,
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use toolyard_tools::{ErrorKind, ToolError};
use url::Url;

use self::{
    scope::Scope,
    visitor::{Answer, Validators, Visitor},
};
use super::{
    Syncs,
    feed::{Feed, File, Item, Listing, Version, digest, is_files_fault},
    ledger::Memory,
    patterns::Patterns,
};
use crate::definitions::{Headers, HttpUrl};

const USUAL_PAGES: usize = 1000;
const MOST_PAGES: usize = 100_000;
/// After this many failures in a row, the site is taken to be down.
const MOST_FAILURES: usize = 5;
/// Pages beyond it are downloaded a second time.
const LARGEST_SPOOL: u64 = 1 << 30;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WebSource {
    pub(super) url: HttpUrl,
    /// Links are followed through other pages too, but only these are stored.
    #[serde(default)]
    include: Patterns,
    max_pages: Option<usize>,
    #[serde(default)]
    headers: Headers,
}

/// What a visit found, kept so that a page that has not changed need not be sent again.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Page {
    validators: Validators,
    /// A hash of its content. It has none if it is no document, or asks not to be indexed.
    version: Option<String>,
    links: Vec<Url>,
}

impl Memory for Page {
    const KIND: &str = "page";
}

pub(super) struct Web<'a> {
    source: &'a WebSource,
    syncs: &'a Syncs,
    collection: &'a str,
    scope: Scope,
    visitor: Visitor,
    spool: Spool,
}

/// The pages to visit, each once.
struct Frontier {
    waiting: VecDeque<(String, Url)>,
    seen: HashSet<String>,
    most: usize,
    is_full: bool,
}

/// Downloaded pages, kept in a file without a name until the run asks for them.
#[derive(Default)]
struct Spool {
    file: Option<tokio::fs::File>,
    end: u64,
    /// By path, without their content.
    pages: HashMap<String, (File, Range<u64>)>,
}

impl WebSource {
    pub(super) fn checked(self) -> Result<Self, String> {
        match self.max_pages {
            None | Some(1..=MOST_PAGES) => Ok(self),
            _ => Err(format!("`max_pages`: expected a number from 1 to {MOST_PAGES}")),
        }
    }
}

impl<'a> Web<'a> {
    pub(super) fn new(source: &'a WebSource, syncs: &'a Syncs, collection: &'a str) -> Self {
        let visitor =
            Visitor::new(syncs.outbound.clone(), source.headers.0.clone(), syncs.file_limit);
        Self {
            source,
            syncs,
            collection,
            scope: Scope::of(&source.url.0),
            visitor,
            spool: Spool::default(),
        }
    }

    /// `None` if the page is gone.
    async fn visit(
        &mut self,
        path: &str,
        url: &Url,
        known: Option<&Page>,
    ) -> Result<Option<Page>, ToolError> {
        let (file, validators, may_index) =
            match self.visitor.visit(url, known.map(|it| &it.validators)).await? {
                Answer::Gone => return Ok(None),
                Answer::Moved { to, .. }
                    if *url == self.source.url.0 && self.scope.path_of(&to).is_none() =>
                {
                    let to = &to[..url::Position::AfterPath];
                    return Err(ToolError::invalid(format!(
                        "It redirects to {to}, which is outside it."
                    )));
                }
                // So a site answers when a session has ended, and the page is still there.
                Answer::Moved { to, is_for_good: false }
                    if known.is_some_and(|it| it.version.is_some()) =>
                {
                    let to = &to[..url::Position::AfterPath];
                    return Err(ToolError::unavailable(format!("It redirects to {to} for now.")));
                }
                Answer::Moved { to, .. } => {
                    return Ok(Some(Page { links: vec![to], ..Page::default() }));
                }
                Answer::NoDocument => return Ok(Some(Page::default())),
                Answer::Unchanged => return Ok(known.cloned()),
                Answer::Document { file, validators, may_index } => (file, validators, may_index),
            };
        let base = url.clone();
        let reading = tokio::task::spawn_blocking(move || (links::of(&file, &base), file));
        let (mut found, file) = reading.await.map_err(ToolError::internal)?;
        found.links.retain(|link| self.scope.path_of(link).is_some());
        let version = (may_index && found.may_index).then(|| digest(&[&file.content]));
        // A page that is not kept is downloaded again.
        let _ = self.spool.keep(path, file).await;
        Ok(Some(Page { validators, version, links: found.links }))
    }

    async fn forget_unseen(&self, seen: &HashSet<String>) -> Result<(), ToolError> {
        for path in self.syncs.ledger.remembered_paths::<Page>(self.collection).await? {
            if !seen.contains(&path) {
                self.syncs.ledger.forget::<Page>(self.collection, &path).await?;
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Feed for Web<'_> {
    async fn list(&mut self) -> Result<Listing, ToolError> {
        let (start, ledger) = (&self.source.url.0, &self.syncs.ledger);
        let most = self.source.max_pages.unwrap_or(USUAL_PAGES);
        let mut frontier =
            Frontier { waiting: VecDeque::new(), seen: HashSet::new(), most, is_full: false };
        let named_sitemaps = self.visitor.read_robots(start).await?;
        let follows_links = !sitemap::is_one(start);
        if follows_links && !self.visitor.may_visit(start) {
            return Err(ToolError::invalid(
                "The site's robots.txt does not allow Toolyard at this address.",
            ));
        }
        let mapped =
            sitemap::pages(&mut self.visitor, start, &self.scope, named_sitemaps, most + 1).await?;
        frontier.extend(
            follows_links.then(|| start.clone()).into_iter().chain(mapped),
            &self.scope,
            &self.visitor,
        );

        let (mut listing, mut contents, mut failures) = (Listing::default(), HashSet::new(), 0);
        while let Some((path, url)) = frontier.waiting.pop_front() {
            let known: Option<Page> = ledger.recall(self.collection, &path).await?;
            let (version, links) = match self.visit(&path, &url, known.as_ref()).await {
                Ok(page) => {
                    failures = 0;
                    if page.is_none() && url == *start && frontier.waiting.is_empty() {
                        return Err(ToolError::not_found(format!(
                            "The site has no page at {url}."
                        )));
                    }
                    match &page {
                        _ if page == known => {}
                        Some(page) => ledger.remember(self.collection, &path, page).await?,
                        None => ledger.forget::<Page>(self.collection, &path).await?,
                    }
                    let Page { version, links, .. } = page.unwrap_or_default();
                    // One page may have many addresses, such as one for each order of a table.
                    let is_wanted = |it: &String| {
                        self.source.include.choose(&path) && contents.insert(it.clone())
                    };
                    (version.filter(is_wanted).map(Version::Content), links)
                }
                Err(error) => {
                    // A page that was never open, such as the editor of a wiki, is no outage.
                    let is_closed =
                        error.kind == ErrorKind::Denied && known.is_none() && url != *start;
                    let error = if is_closed { ToolError::invalid(error.message) } else { error };
                    failures += usize::from(!is_files_fault(&error));
                    if url == *start || failures == MOST_FAILURES {
                        return Err(ToolError::unavailable(format!(
                            "{url} could not be read. {error}"
                        )));
                    }
                    (Some(Version::Failed(error)), known.unwrap_or_default().links)
                }
            };
            if follows_links || links.len() == 1 && version.is_none() {
                frontier.extend(links, &self.scope, &self.visitor);
            }
            if let Some(version) = version {
                listing.add(Item { path, version, url: Some(url.into()) })?;
            }
        }
        self.forget_unseen(&frontier.seen).await?;
        listing.cut =
            frontier.is_full.then(|| format!("The site has more than {most} pages (`max_pages`)."));
        Ok(listing)
    }

    async fn read(&mut self, item: &Item, _: &[Item]) -> Result<File, ToolError> {
        if let Ok(Some(file)) = self.spool.take(&item.path).await {
            return Ok(file);
        }
        let url =
            Url::parse(item.url.as_deref().unwrap_or_default()).map_err(ToolError::internal)?;
        match self.visitor.visit(&url, None).await? {
            Answer::Document { file, .. } => Ok(file),
            _ => Err(ToolError::unavailable("The page went away during the sync.")),
        }
    }
}

impl Frontier {
    fn extend(&mut self, urls: impl IntoIterator<Item = Url>, scope: &Scope, visitor: &Visitor) {
        for mut url in urls {
            url.set_fragment(None);
            let Some(path) = scope.path_of(&url).filter(|path| !self.seen.contains(path)) else {
                continue;
            };
            if !visitor.may_visit(&url) {
                continue;
            }
            self.is_full = self.seen.len() == self.most;
            if self.is_full {
                return;
            }
            self.seen.insert(path.clone());
            self.waiting.push_back((path, url));
        }
    }
}

impl Spool {
    async fn keep(&mut self, path: &str, mut page: File) -> std::io::Result<()> {
        let content = std::mem::take(&mut page.content);
        let place = self.end..self.end + content.len() as u64;
        if place.end > LARGEST_SPOOL {
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?.into()),
        };
        file.seek(SeekFrom::Start(place.start)).await?;
        file.write_all(&content).await?;
        file.flush().await?;
        self.end = place.end;
        self.pages.insert(path.to_owned(), (page, place));
        Ok(())
    }

    async fn take(&mut self, path: &str) -> std::io::Result<Option<File>> {
        let Some((file, (page, place))) = self.file.as_mut().zip(self.pages.remove(path)) else {
            return Ok(None);
        };
        let mut content = vec![0; (place.end - place.start) as usize];
        file.seek(SeekFrom::Start(place.start)).await?;
        file.read_exact(&mut content).await?;
        Ok(Some(File { content, ..page }))
    }
}
