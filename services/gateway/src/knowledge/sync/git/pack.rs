//! The objects of one fetch.

use std::{
    fmt::Display,
    fs::File,
    io::BufReader,
    sync::{Arc, atomic::AtomicBool},
};

use gix_hash::{Kind, ObjectId};
use gix_object::{CommitRef, TreeRefIter};
use gix_pack::{Bundle, bundle::write::Options};
use gix_packetline::{PacketLineRef, blocking_io::StreamingPeekableIter};
use toolyard_base::folder::is_litter;
use toolyard_tools::{ErrorKind, ToolError};

use super::remote::no_room;
use crate::knowledge::sync::{feed::LONGEST_PATH, patterns::Patterns};

/// A small pack can describe a tree of any size, by naming one folder many times.
const MOST_ENTRIES: usize = 2_000_000;

const TOO_LARGE: &str = "The repository has a file that is too large to unpack, and its server sends \
    all files or none. There, run `git config uploadpack.allowFilter true`.";

pub(super) struct Pack(Arc<Bundle>);

/// Each file's path and content hash, and the commit's time in milliseconds.
type Files = (Vec<(String, ObjectId)>, Option<i64>);

impl Pack {
    /// Fails as `TooLarge` if the pack came whole, but cannot be unpacked within `limit`.
    pub(super) async fn from_reply(
        reply: File,
        hash: Kind,
        limit: usize,
    ) -> Result<Self, ToolError> {
        blocking(move || {
            let folder = tempfile::tempdir().map_err(no_room)?;
            let mut lines =
                StreamingPeekableIter::new(BufReader::new(reply), &[PacketLineRef::Flush], false);
            lines.fail_on_err_lines(true);
            loop {
                let line = lines.read_line().ok_or_else(|| broken("it has no files"))?;
                if matches!(
                    line.map_err(broken)?.map_err(broken)?,
                    PacketLineRef::Data(b"packfile\n")
                ) {
                    break;
                }
            }
            let mut pack = lines.as_read_with_sidebands(|_, _| std::ops::ControlFlow::Continue(()));
            let options = Options {
                thread_limit: Some(1),
                alloc_limit_bytes: Some(limit),
                ..Options::default()
            };
            let (mut progress, never) = (gix_utils::progress::Discard, AtomicBool::new(false));
            let no_base = None::<gix_object::find::Never>;
            let written = Bundle::write_to_directory(
                &mut pack,
                Some(folder.path()),
                &mut progress,
                &never,
                no_base,
                hash,
                options,
            );
            let written = written.map_err(|error| match error.is_resource_exhausted() {
                true => ToolError::new(ErrorKind::TooLarge, TOO_LARGE),
                false => broken(error),
            })?;
            // The files are mapped into memory, which outlasts their names, so a crash leaves none behind.
            Ok(Self(Arc::new(
                written.to_bundle().ok_or_else(|| broken("it is empty"))?.map_err(broken)?,
            )))
        })
        .await
    }

    pub(super) fn has(&self, object: ObjectId) -> bool {
        self.0.index.lookup(object).is_some()
    }

    pub(super) async fn read(&self, object: ObjectId) -> Result<Vec<u8>, ToolError> {
        let bundle = self.0.clone();
        blocking(move || read(&bundle, object)).await
    }

    /// Hidden files, links and submodules are left out.
    pub(super) async fn files_of(
        &self,
        commit: ObjectId,
        chosen: Patterns,
    ) -> Result<Files, ToolError> {
        let (bundle, hash) = (self.0.clone(), commit.kind());
        blocking(move || {
            let commit = read(&bundle, commit)?;
            let commit = CommitRef::from_bytes(&commit, hash).map_err(broken)?;
            let (mut folders, mut files, mut entries) =
                (vec![(String::new(), commit.tree())], Vec::new(), 0);
            while let Some((folder, tree)) = folders.pop() {
                for entry in TreeRefIter::from_bytes(&read(&bundle, tree)?, hash) {
                    let entry = entry.map_err(broken)?;
                    entries += 1;
                    if entries > MOST_ENTRIES {
                        return Err(ToolError::invalid("The repository has over 2 million files."));
                    }
                    let name = String::from_utf8_lossy(entry.filename);
                    let path = format!("{folder}{name}");
                    if name.starts_with('.') || is_litter(&name) || folder.len() > LONGEST_PATH {
                        continue;
                    } else if entry.mode.is_tree() {
                        folders.push((path + "/", entry.oid.to_owned()));
                    } else if entry.mode.is_blob() && chosen.choose(&path) {
                        files.push((path, entry.oid.to_owned()));
                    }
                }
            }
            files.sort();
            Ok((files, commit.time().ok().map(|time| time.seconds.saturating_mul(1000))))
        })
        .await
    }
}

fn read(bundle: &Bundle, object: ObjectId) -> Result<Vec<u8>, ToolError> {
    let mut buffer = Vec::new();
    let found =
        bundle.find(&object, &mut buffer, &mut Default::default(), &mut gix_pack::cache::Never);
    let (found, _) = found.map_err(broken)?.ok_or_else(|| broken(format!("it lacks {object}")))?;
    Ok(found.data.to_vec())
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    tokio::task::spawn_blocking(work).await.map_err(ToolError::internal)?
}

fn broken(cause: impl Display) -> ToolError {
    ToolError::unavailable(format!(
        "The Git server's reply cannot be used: {:.300}.",
        cause.to_string()
    ))
}
