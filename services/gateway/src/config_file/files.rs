//! The files that a config was read from, so that a change in any of them is noticed.

use std::{
    fs::{self, Permissions},
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

/// Each file, as it was just before it was read.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Files(Vec<(PathBuf, Option<Stamp>)>);

#[derive(Clone, PartialEq)]
struct Stamp {
    created: Option<SystemTime>,
    modified: Option<SystemTime>,
    size: u64,
    permissions: Permissions,
}

impl Files {
    /// A file that cannot be read is noted too, as mending it is a change.
    pub(super) fn read(&mut self, path: &Path) -> io::Result<String> {
        self.0.push((path.to_owned(), Stamp::of(path)));
        fs::read_to_string(path)
    }

    /// The same files, as they are now.
    pub(super) fn now(&self) -> Self {
        Self(self.0.iter().map(|(path, _)| (path.clone(), Stamp::of(path))).collect())
    }
}

impl Stamp {
    /// A pipe has none, since it can be read only once.
    fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok().filter(|it| it.is_file())?;
        Some(Self {
            created: file.created().ok(),
            modified: file.modified().ok(),
            size: file.len(),
            permissions: file.permissions(),
        })
    }
}
