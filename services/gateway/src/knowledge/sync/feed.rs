//! What a sync needs of any kind of source.

use async_trait::async_trait;
use bytesize::ByteSize;
use sha2::{Digest, Sha256};
use toolyard_tools::{ErrorKind, ToolError};

/// In one source.
pub(super) const MOST_FILES: usize = 200_000;
/// Leaves room in a document's id for the collection's name.
pub(super) const LONGEST_PATH: usize = 950;

#[async_trait]
pub(super) trait Feed: Send {
    /// Fails unless it has seen the whole source, or says in the listing what it has missed.
    async fn list(&mut self) -> Result<Listing, ToolError>;

    /// The items in `next` will be read after it, in that order.
    async fn read(&mut self, item: &Item, next: &[Item]) -> Result<File, ToolError>;

    /// Whether a listing can miss a file that is there, as when pages shift while they are read.
    fn may_overlook(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub(super) struct Listing {
    pub(super) items: Vec<Item>,
    /// The fault for which files may be missing from it.
    pub(super) gap: Option<String>,
    /// Says so if it ends at a limit that the source has set.
    pub(super) cut: Option<String>,
}

pub(super) struct Item {
    /// Its document's id, after the collection's name.
    pub(super) path: String,
    pub(super) version: Version,
    pub(super) url: Option<String>,
}

pub(super) enum Version {
    /// A hash of the content, by which the file is also known after a move.
    Content(String),
    /// Anything else that changes when the file does.
    Stamp(String),
    /// Only reading the file tells.
    Unknown,
    /// It exists, but cannot be read.
    Failed(ToolError),
}

#[derive(Default)]
pub(super) struct File {
    /// Its extension selects the format.
    pub(super) name: String,
    pub(super) content: Vec<u8>,
    pub(super) title: Option<String>,
    /// In place of the item's.
    pub(super) url: Option<String>,
    /// In milliseconds since 1970, if the source says.
    pub(super) changed_at: Option<i64>,
}

impl Listing {
    pub(super) fn add(&mut self, mut item: Item) -> Result<(), ToolError> {
        if self.items.len() == MOST_FILES {
            let message = format!("The source has more than the limit of {MOST_FILES} files.");
            return Err(ToolError::new(ErrorKind::TooLarge, message));
        }
        if item.path.len() > LONGEST_PATH || item.path.contains(char::is_control) {
            item.path = item.path[..item.path.floor_char_boundary(LONGEST_PATH)]
                .replace(char::is_control, " ");
            item.version = Version::Failed(ToolError::invalid(format!(
                "Its name is over {LONGEST_PATH} bytes, or holds a control character."
            )));
        }
        self.items.push(item);
        Ok(())
    }
}

impl Item {
    pub(super) fn file_name(&self) -> String {
        self.path.rsplit('/').next().unwrap_or_default().to_owned()
    }
}

/// A short hash that changes whenever one of `parts` does.
pub(super) fn digest(parts: &[&[u8]]) -> String {
    let hashes = parts.iter().map(Sha256::digest);
    hex::encode(&hashes.fold(Sha256::new(), Digest::chain_update).finalize()[..16])
}

pub(super) fn too_large(limit: usize) -> ToolError {
    let limit = ByteSize(limit as u64);
    let message = format!("The file is over the limit of {limit} (TOOLYARD_MAX_DOCUMENT_SIZE).");
    ToolError::new(ErrorKind::TooLarge, message)
}

/// Whether the file itself is at fault, so that the error says nothing of the source's health.
pub(super) fn is_files_fault(error: &ToolError) -> bool {
    matches!(error.kind, ErrorKind::InvalidArguments | ErrorKind::TooLarge | ErrorKind::Conflict)
}
