//! Finding files, and giving each an id that says where it is.

use std::{
    io::ErrorKind,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, anyhow};
use ignore::DirEntry;
use toolyard_tools::documents::id_within;

use super::report::{Entry, Status};

/// Sets these ids apart from those of documents that were added in any other way.
const SCHEME: &str = "file:";

/// A path from the command line.
pub(super) struct Root {
    /// As it was typed, which is how its files are shown.
    path: PathBuf,
    /// Made from the absolute path, the one name that is the same from every working directory
    /// and that no other folder has.
    id: String,
}

pub(super) enum Found {
    File { id: String, path: PathBuf },
    Other(Entry),
}

impl Root {
    pub(super) fn open(path: &Path, collection: &str) -> anyhow::Result<Self> {
        let start = id_within(collection, SCHEME);
        Ok(Self { path: path.to_owned(), id: extended(&start, &path.canonicalize()?)? })
    }

    pub(super) fn walk(&self) -> impl Iterator<Item = Found> {
        toolyard_base::folder::walk(&self.path).filter_map(|entry| match entry {
            Ok(entry) => self.found(entry),
            Err(ignore::Error::WithPath { path, err }) => {
                let cause = err.io_error().map_or(err.to_string(), |io| io.kind().to_string());
                Some(Found::Other(Entry::failed(&path, &anyhow!(cause))))
            }
            Err(error) => Some(Found::Other(Entry::failed(&self.path, &error.into()))),
        })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// The file that the document `id` was made from, if it was under this folder.
    pub(super) fn file_of(&self, id: &str) -> Option<PathBuf> {
        Some(self.path.join(id.strip_prefix(&self.id)?.strip_prefix('/')?))
    }

    fn found(&self, entry: DirEntry) -> Option<Found> {
        let is_named = entry.depth() == 0;
        let (kind, path) = (entry.file_type()?, entry.into_path());
        if kind.is_dir() || (is_named && path.is_dir()) {
            return None;
        }
        if !(kind.is_file() || is_named && path.is_file()) {
            // A link may lead out of the folder, to a file that nobody meant to share.
            let warnings = vec!["Links and special files are not read.".to_owned()];
            return Some(Found::Other(Entry { warnings, ..Entry::new(&path, Status::Skipped) }));
        }
        Some(match extended(&self.id, path.strip_prefix(&self.path).ok()?) {
            Ok(id) => Found::File { id, path },
            Err(error) => Found::Other(Entry::failed(&path, &error)),
        })
    }
}

fn extended(id: &str, path: &Path) -> anyhow::Result<String> {
    let mut names = path.components().filter(|part| *part != Component::RootDir);
    names.try_fold(id.to_owned(), |id, name| {
        let name = name.as_os_str().to_str().filter(|name| !name.contains(char::is_control));
        let name =
            name.context("Its name is not UTF-8, or holds a control character. Rename it.")?;
        Ok(format!("{id}/{name}"))
    })
}

pub(super) fn is_gone(file: &Path) -> bool {
    match file.symlink_metadata() {
        Ok(metadata) => metadata.is_dir(),
        Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
    }
}
