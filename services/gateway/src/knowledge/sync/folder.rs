//! A folder on the gateway's machine as a source.

use std::{
    fs::Metadata,
    path::{Path, PathBuf},
};

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Deserialize;
use tokio::io::AsyncReadExt;
use toolyard_tools::ToolError;

use super::{
    feed::{Feed, File, Item, Listing, Version, too_large},
    patterns::Patterns,
};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FolderSource {
    pub(super) path: PathBuf,
    #[serde(default)]
    paths: Patterns,
}

pub(super) struct Folder {
    source: FolderSource,
    file_limit: usize,
}

impl Folder {
    pub(super) fn new(source: &FolderSource, file_limit: usize) -> Self {
        Self { source: source.clone(), file_limit }
    }
}

#[async_trait]
impl Feed for Folder {
    async fn list(&mut self) -> Result<Listing, ToolError> {
        let source = self.source.clone();
        tokio::task::spawn_blocking(move || source.walk()).await.map_err(ToolError::internal)?
    }

    async fn read(&mut self, item: &Item, _: &[Item]) -> Result<File, ToolError> {
        let reading = async {
            let file = tokio::fs::File::open(self.source.path.join(&item.path)).await?;
            let (changed_at, mut content) = (changed_at(&file.metadata().await?), Vec::new());
            file.take(self.file_limit as u64 + 1).read_to_end(&mut content).await?;
            let changed_at = changed_at.map(Timestamp::as_millisecond);
            Ok(File { name: item.file_name(), content, changed_at, ..File::default() })
        };
        let unreadable = |error: std::io::Error| {
            ToolError::unavailable(format!("It cannot be read: {}.", error.kind()))
        };
        let file = reading.await.map_err(unreadable)?;
        if file.content.len() > self.file_limit {
            Err(too_large(self.file_limit))
        } else {
            Ok(file)
        }
    }
}

impl FolderSource {
    fn walk(&self) -> Result<Listing, ToolError> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            format!("The folder {} cannot be read whole: {cause}.", self.path.display())
        };
        std::fs::read_dir(&self.path)
            .map_err(|error| ToolError::unavailable(unreadable(&error)))?;
        let mut listing = Listing::default();
        for entry in toolyard_base::folder::walk(&self.path) {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                // A link may lead out of the folder, to a file that nobody meant to share.
                Ok((metadata, entry)) if metadata.is_file() => {
                    let item = item(
                        entry.path().strip_prefix(&self.path).unwrap_or(entry.path()),
                        &metadata,
                    );
                    if self.paths.choose(&item.path) {
                        listing.add(item)?;
                    }
                }
                Ok(_) => {}
                Err(error) => listing.gap = Some(unreadable(&error)),
            }
        }
        Ok(listing)
    }
}

fn item(path: &Path, metadata: &Metadata) -> Item {
    let version = match (path.to_str(), changed_at(metadata)) {
        (None, _) => Version::Failed(ToolError::invalid("Its name is not UTF-8. Rename it.")),
        (_, Some(time)) => Version::Stamp(format!("{}-{}", metadata.len(), time.as_nanosecond())),
        (_, None) => Version::Unknown,
    };
    let names: Vec<_> = path.iter().map(|name| name.to_string_lossy()).collect();
    Item { path: names.join("/"), version, url: None }
}

fn changed_at(metadata: &Metadata) -> Option<Timestamp> {
    metadata.modified().ok()?.try_into().ok()
}
