//! Living with a disk that fills up.
//!
//! SQLite writes a transaction to its log (the WAL) and later copies it into the database. A log
//! never shrinks by itself, so one write that did not fit would keep the disk full for good.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

use sqlx::{Any, AnyConnection, AnyPool, Connection, Transaction};
use url::Url;

/// With less free, a disk counts as full.
const LEAST_FREE: u64 = 1 << 20;
/// What SQLite may hold in memory of a transaction, and write only as it commits.
const CACHE: u64 = 2 << 20;

/// Keeps a database's log from holding space that a nearly full disk needs.
pub(crate) struct LogKeeper {
    path: PathBuf,
    /// The log's length after the last try. Until it changes, another would do no better.
    left: AtomicU64,
}

impl LogKeeper {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, left: AtomicU64::new(0) }
    }

    pub(crate) async fn reclaim(&self, connection: &mut AnyConnection) {
        let log = beside(&self.path, "-wal");
        let held = length(&log);
        let is_tight = |free| free < held + CACHE + LEAST_FREE;
        if held == self.left.load(Ordering::Relaxed) || !free(&self.path).is_some_and(is_tight) {
            return;
        }
        if let Err(error) = shrink(connection, log.clone()).await {
            tracing::warn!(%error, log = %log.display(), "the disk is nearly full");
        }
        self.left.store(length(&log), Ordering::Relaxed);
    }
}

/// Gives back the space of a write that failed, if the disk needs it. A pool does so by itself,
/// but only a moment after the write.
pub async fn reclaim(pool: &AnyPool) {
    if let Some(path) = path_of(pool)
        && let Ok(mut connection) = pool.acquire().await
    {
        LogKeeper::new(path).reclaim(&mut connection).await;
    }
}

/// Commits a write that may be large, unless it fits only in the log. There it would stay, and
/// leave no room even to delete it.
pub async fn commit(pool: &AnyPool, mut write: Transaction<'static, Any>) -> sqlx::Result<()> {
    if let Some(path) = path_of(pool) {
        let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        let size: i64 = sqlx::query_scalar(size).fetch_one(&mut *write).await?;
        let growth = size.unsigned_abs().saturating_sub(length(&path));
        let needed = growth + growth.min(CACHE) + LEAST_FREE;
        if growth > 0 && free(&path).is_some_and(|free| free < needed) {
            write.rollback().await?;
            return Err(io::Error::from(io::ErrorKind::StorageFull).into());
        }
    }
    write.commit().await
}

/// Closes a store. An SQLite one then has everything in its `.db` file.
pub async fn close(pool: AnyPool) {
    if path_of(&pool).is_some()
        && let Err(error) = sqlx::raw_sql(EMPTY_LOG).execute(&pool).await
    {
        tracing::warn!(%error, "some writes are still in the database's -wal file; keep it");
    }
    pool.close().await;
}

/// What to report if an SQLite store's disk is full.
pub fn fullness(pool: &AnyPool) -> Option<String> {
    let path = path_of(pool)?;
    let left = free(&path).filter(|&free| free < LEAST_FREE)? >> 10;
    Some(format!("the disk of {} is full ({left} KiB free), so writes may fail", path.display()))
}

const EMPTY_LOG: &str = "PRAGMA wal_checkpoint(TRUNCATE)";

async fn shrink(connection: &mut AnyConnection, log: PathBuf) -> sqlx::Result<()> {
    // Emptying the log takes room in the database, which only the log's dead end can give.
    let write_lock = connection.begin_with("BEGIN IMMEDIATE").await?;
    let cut = tokio::task::spawn_blocking(move || cut_uncommitted(&log)).await;
    write_lock.rollback().await?;
    cut.map_err(io::Error::other)??;
    sqlx::raw_sql(EMPTY_LOG).execute(connection).await.map(drop)
}

/// Cuts a log after its last commit, past which nothing reads. It needs the write lock.
///
/// The layout is in section 4.1 of SQLite's "Database File Format".
fn cut_uncommitted(log: &Path) -> io::Result<()> {
    let mut file = File::options().read(true).write(true).open(log)?;
    let (mut header, mut frame, length) = ([0; 32], [0; 24], file.metadata()?.len());
    let Some(in_frames) = length.checked_sub(header.len() as u64) else { return Ok(()) };
    file.read_exact(&mut header)?;
    let page = u32::from_be_bytes([header[8], header[9], header[10], header[11]]);
    let frame_length = frame.len() as u64 + u64::from(page);
    let start_of = |position| header.len() as u64 + position * frame_length;
    for position in (0..in_frames / frame_length).rev() {
        file.seek(SeekFrom::Start(start_of(position)))?;
        file.read_exact(&mut frame)?;
        // A frame with another salt is left from before the log began again.
        let (is_commit, is_current) = (frame[4..8] != [0; 4], frame[8..16] == header[16..24]);
        if is_commit && is_current {
            return file.set_len(start_of(position + 1));
        }
    }
    file.set_len(start_of(0))
}

fn path_of(pool: &AnyPool) -> Option<PathBuf> {
    let options = pool.connect_options();
    let url = Some(&options.database_url).filter(|url| url.scheme() == "sqlite")?;
    Url::parse(&format!("file://{}", url.path())).ok()?.to_file_path().ok()
}

pub(crate) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Never by opening the file: closing it would drop the locks that SQLite holds on it.
pub(crate) fn length(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}

#[cfg(unix)]
#[allow(clippy::useless_conversion, reason = "these types differ between systems")]
fn free(path: &Path) -> Option<u64> {
    // Some file systems keep no count, and report no blocks at all.
    let disk = nix::sys::statvfs::statvfs(path).ok().filter(|disk| disk.blocks() > 0)?;
    Some(u64::from(disk.blocks_available()).saturating_mul(disk.fragment_size().into()))
}

#[cfg(not(unix))]
fn free(_: &Path) -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::open_sqlite;

    const NOTES: &[&str] = &["CREATE TABLE notes (text TEXT)"];

    async fn count(pool: &AnyPool) -> i64 {
        sqlx::query_scalar("SELECT count(*) FROM notes").fetch_one(pool).await.unwrap()
    }

    #[tokio::test]
    async fn a_cut_log_keeps_every_commit_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let [path, copy] = ["odd ?#%41.db", "copy.db"].map(|name| folder.path().join(name));
        let (pool, log) = (open_sqlite(&path, NOTES).await.unwrap(), beside(&path, "-wal"));
        assert_eq!(path_of(&pool).unwrap(), path.canonicalize().unwrap());
        for round in 1..4 {
            sqlx::raw_sql("INSERT INTO notes VALUES ('kept')").execute(&pool).await.unwrap();
            let committed = length(&log);
            let large = "BEGIN; INSERT INTO notes VALUES (hex(zeroblob(3000000))); ROLLBACK";
            sqlx::raw_sql(large).execute(&pool).await.unwrap();
            assert!(length(&log) > committed + CACHE);
            cut_uncommitted(&log).unwrap();
            assert_eq!((length(&log), count(&pool).await), (committed, round));
        }

        // As after a crash.
        std::fs::copy(&path, &copy).unwrap();
        std::fs::copy(&log, beside(&copy, "-wal")).unwrap();
        assert_eq!(count(&open_sqlite(&copy, NOTES).await.unwrap()).await, 3);
    }
}
