//! How the watched files stand at one moment.

use std::{collections::BTreeMap, fs::Metadata, path::PathBuf, time::SystemTime};

use super::{
    files::{Found, Root},
    report::Entry,
};

#[derive(Default)]
pub(super) struct Scan {
    /// By id, since the roots may overlap.
    pub(super) files: BTreeMap<String, (PathBuf, Stamp)>,
    /// What was skipped, or could not be walked.
    pub(super) others: Vec<Entry>,
}

/// Changes whenever a file does.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    /// A copy or a rename can keep both of the above.
    #[cfg(unix)]
    inode_changed: (i64, i64),
}

impl Scan {
    pub(super) fn of(roots: &[Root]) -> Self {
        let mut scan = Self::default();
        for found in roots.iter().flat_map(Root::walk) {
            match found {
                Found::File { id, path } => match path.metadata() {
                    Ok(metadata) => drop(scan.files.insert(id, (path, Stamp::of(&metadata)))),
                    // An editor's temporary file may be gone already.
                    Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                    Err(error) => scan.others.push(Entry::failed(&path, &error.into())),
                },
                Found::Other(entry) => scan.others.push(entry),
            }
        }
        scan
    }

    pub(super) fn stamp(&self, id: &str) -> Option<Stamp> {
        self.files.get(id).map(|(_, stamp)| *stamp)
    }
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode_changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}
