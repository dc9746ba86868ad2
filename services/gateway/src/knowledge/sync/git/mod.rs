//! A branch of a Git repository as a source.
//!
//! There is no clone and no `git` program. A run asks the server for the branch's folders without
//! their files, and then for the files that have changed.

mod pack;
mod remote;

use async_trait::async_trait;
use gix_hash::ObjectId;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::SecretString;
use serde::Deserialize;
use toolyard_tools::{ErrorKind, ToolError};

use self::{pack::Pack, remote::Remote};
use super::{
    Syncs,
    feed::{Feed, File, Item, Listing, Version, too_large},
    patterns::Patterns,
};
use crate::definitions::HttpUrl;

const FILES_IN_A_FETCH: usize = 500;
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GitSource {
    pub(super) url: HttpUrl,
    branch: Option<String>,
    #[serde(default)]
    paths: Patterns,
    /// A token, or `user:password`.
    secret: Option<Secret>,
    /// What precedes a file's path in the address of its page.
    file_url: Option<HttpUrl>,
}

/// No error quotes it.
#[derive(Clone, Deserialize)]
#[serde(try_from = "serde_json::Value")]
struct Secret(SecretString);

pub(super) struct Git<'a> {
    source: &'a GitSource,
    remote: Remote,
    /// The latest that was fetched.
    pack: Option<Pack>,
    files_in_a_fetch: usize,
    committed_at: Option<i64>,
}

impl TryFrom<serde_json::Value> for Secret {
    type Error = &'static str;

    fn try_from(given: serde_json::Value) -> Result<Self, Self::Error> {
        given.as_str().map(|text| Self(text.trim().into())).ok_or("expected a string")
    }
}

impl<'a> Git<'a> {
    pub(super) fn new(source: &'a GitSource, syncs: &Syncs) -> Result<Self, ToolError> {
        let secret = source.secret.as_ref().map(|secret| &secret.0);
        let remote = Remote::new(syncs.outbound.clone(), &source.url.0, secret, syncs.file_limit)?;
        Ok(Self {
            source,
            remote,
            pack: None,
            files_in_a_fetch: FILES_IN_A_FETCH,
            committed_at: None,
        })
    }

    /// Forges differ in where they show a file.
    async fn file_url(&self, branch: &str) -> Result<String, ToolError> {
        if let Some(given) = &self.source.file_url {
            return Ok(given.0.as_str().trim_end_matches('/').to_owned());
        }
        let repository = self.source.url.0.as_str().trim_end_matches('/').trim_end_matches(".git");
        let view = match self.source.url.0.host_str() {
            Some("bitbucket.org") => "src",
            Some("github.com" | "gitlab.com") => "blob",
            _ if self.remote.is_gitea().await? => "src/branch",
            _ => "blob",
        };
        Ok(format!("{repository}/{view}/{}", utf8_percent_encode(branch, IN_PATH)))
    }

    /// One large file spoils a whole fetch, so ever fewer are asked for until it is alone.
    async fn fetch(&mut self, first: ObjectId, next: &[Item]) -> Result<Pack, ToolError> {
        loop {
            let others = next.iter().filter_map(blob_of).take(self.files_in_a_fetch - 1);
            let wanted: Vec<_> = [first].into_iter().chain(others).collect();
            match self.remote.fetch_files(&wanted).await {
                Err(error) if error.kind != ErrorKind::TooLarge => return Err(error),
                Err(_) if wanted.len() > 1 => self.files_in_a_fetch = wanted.len() / 2,
                fetched => {
                    self.files_in_a_fetch = FILES_IN_A_FETCH.min(2 * self.files_in_a_fetch);
                    return fetched.map_err(|_| too_large(self.remote.file_limit));
                }
            }
        }
    }
}

#[async_trait]
impl Feed for Git<'_> {
    async fn list(&mut self) -> Result<Listing, ToolError> {
        let (branch, commit) = self.remote.find_branch(self.source.branch.as_deref()).await?;
        let file_url = self.file_url(&branch).await?;
        let pack = self.pack.insert(self.remote.fetch_folders(commit).await?);
        let (files, committed_at) = pack.files_of(commit, self.source.paths.clone()).await?;
        self.committed_at = committed_at;
        let mut listing = Listing::default();
        for (path, blob) in files {
            let url = format!("{file_url}/{}", utf8_percent_encode(&path, IN_PATH));
            listing.add(Item {
                path,
                version: Version::Content(blob.to_string()),
                url: Some(url),
            })?;
        }
        Ok(listing)
    }

    async fn read(&mut self, item: &Item, next: &[Item]) -> Result<File, ToolError> {
        let blob = blob_of(item).ok_or_else(|| ToolError::internal("a file has no hash"))?;
        let pack = match self.pack.take().filter(|pack| pack.has(blob)) {
            Some(pack) => pack,
            None => self.fetch(blob, next).await?,
        };
        let content = self.pack.insert(pack).read(blob).await?;
        if content.len() > self.remote.file_limit {
            return Err(too_large(self.remote.file_limit));
        } else if content.starts_with(LFS_POINTER) {
            return Err(ToolError::invalid("The file is in Git LFS, which is not read."));
        }
        Ok(File {
            name: item.file_name(),
            content,
            changed_at: self.committed_at,
            ..File::default()
        })
    }
}

fn blob_of(item: &Item) -> Option<ObjectId> {
    let Version::Content(hash) = &item.version else { return None };
    ObjectId::from_hex(hash.as_bytes()).ok()
}
