//! Which of a folder's files are documents.

use std::path::Path;

use ignore::{Walk, WalkBuilder};

/// Passes over hidden files, litter, and whatever `.gitignore` or `.ignore` lists. It follows no link.
pub fn walk(folder: &Path) -> Walk {
    let mut walk = WalkBuilder::new(folder);
    // A folder's rules hold outside a repository too, but none from above one do, nor a user's own.
    let place = folder.canonicalize().unwrap_or_default();
    let is_in_repository = place.ancestors().any(|folder| folder.join(".git").exists());
    walk.require_git(is_in_repository).git_global(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| !is_litter(&entry.file_name().to_string_lossy())).build()
}

/// What Windows, macOS, Office and editors leave beside documents, such as locks and backups.
pub fn is_litter(name: &str) -> bool {
    let is_an_editors = name.ends_with('~') || name.starts_with('#') && name.ends_with('#');
    is_an_editors
        || name.starts_with("~$")
        || ["Thumbs.db", "desktop.ini", "__MACOSX", "Icon\r"].contains(&name)
}
