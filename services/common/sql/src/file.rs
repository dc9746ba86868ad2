//! Making an SQLite file, and refusing one that is not sound.

use std::{fs, io, path::Path};

use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use url::Url;

use crate::{
    disk::{beside, length},
    open::Cause,
};

/// Every page of a file up to this size is checked at start; of a larger one, each table's first.
const LARGEST_READ_WHOLE: u64 = 16 << 20;
const SMALLEST_PAGE: u64 = 512;
const ADVICE: &str = "Restore it from a backup, or delete it to start with an empty one";

pub(crate) fn url(path: &Path) -> Result<String, Cause> {
    let file = Url::from_file_path(path).map_err(|()| "the path cannot be written as a URL")?;
    Ok(format!("sqlite://{}?mode=rwc", file.path()))
}

/// Makes the file if there is none. It appears with its header, so an empty one is always a loss.
pub(crate) async fn ensure(path: &Path) -> Result<(), Cause> {
    match path.metadata() {
        Ok(found) if found.is_file() && found.len() == 0 => {
            return Err(format!("the file is empty, so its data is lost. {ADVICE}").into());
        }
        // SQLite would read the missing end as zeroes. After a crash, the log may still have it.
        Ok(found) if found.len() % SMALLEST_PAGE != 0 && length(&beside(path, "-wal")) == 0 => {
            return Err(format!("the file is damaged, as it ends within a page. {ADVICE}").into());
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        found => return Ok(found.map(drop)?),
    }
    let path =
        fs::read_link(path).map_or(path.to_owned(), |link| path.with_file_name("").join(link));
    // SQLite would apply the log of a deleted database to the new one.
    for suffix in ["-wal", "-shm", ".new", ".new-journal", ".new-wal", ".new-shm"] {
        match fs::remove_file(beside(&path, suffix)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
    }
    let draft = beside(&path, ".new");
    let mut connection = AnyConnection::connect(&url(&draft)?).await?;
    sqlx::raw_sql("PRAGMA journal_mode = WAL").execute(&mut connection).await?;
    connection.close().await?;
    Ok(fs::rename(draft, path)?)
}

pub(crate) async fn check(path: &Path, connection: &mut AnyConnection) -> Result<(), Cause> {
    let damaged = |fault: &str| format!("the file is damaged ({fault:.200}). {ADVICE}").into();
    match first_fault(path, connection).await {
        Ok(None) => Ok(()),
        Ok(Some(fault)) => Err(damaged(&fault.replace('\n', " "))),
        Err(error) if crate::failure::is_damage(&error) => Err(damaged(&error.to_string())),
        Err(error) => Err(error.into()),
    }
}

async fn first_fault(path: &Path, connection: &mut AnyConnection) -> sqlx::Result<Option<String>> {
    if length(path) <= LARGEST_READ_WHOLE {
        let verdict = sqlx::query_scalar("PRAGMA quick_check(1)").fetch_all(connection).await?;
        return Ok(verdict.into_iter().find(|line: &String| line != "ok"));
    }
    let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0";
    for table in sqlx::query_scalar::<_, String>(tables).fetch_all(&mut *connection).await? {
        let first =
            format!(r#"SELECT 1 FROM "{}" NOT INDEXED LIMIT 1"#, table.replace('"', "\"\""));
        sqlx::raw_sql(AssertSqlSafe(first)).execute(&mut *connection).await?;
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{close, open_sqlite};

    const SMALL: &str =
        "CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES (hex(zeroblob(50000)))";
    const LARGE: &str =
        "CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES (hex(zeroblob(9000000)))";

    #[tokio::test]
    async fn a_damaged_or_empty_file_is_refused_by_name_and_left_alone() {
        for migration in [SMALL, LARGE] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("notes.db");
            close(open_sqlite(&path, &[migration]).await.unwrap()).await;
            close(open_sqlite(&path, &[migration]).await.unwrap()).await;
            let sound = fs::read(&path).unwrap();
            let overwritten = |start: usize| {
                let mut bytes = sound.clone();
                bytes[start..start + 4096].fill(0xff);
                bytes
            };
            let cut = |end: usize| sound[..end].to_vec();
            let ruins = [
                cut(0),
                cut(1),
                cut(sound.len() / 2),
                cut(sound.len() - 100),
                overwritten(0),
                overwritten(3 * 4096),
            ];
            for (case, bytes) in ruins.into_iter().enumerate() {
                fs::write(&path, &bytes).unwrap();
                let error = open_sqlite(&path, &[migration]).await.unwrap_err().to_string();
                assert!(error.contains("notes.db") && error.contains(ADVICE), "{case}: {error}");
                assert!(fs::read(&path).unwrap() == bytes, "{case}");
            }
        }
    }

    #[tokio::test]
    async fn what_a_crash_left_of_a_first_start_is_no_obstacle() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("notes.db");
        fs::write(beside(&path, ".new"), "SQLite for").unwrap();
        open_sqlite(&path, &[SMALL]).await.unwrap();
        assert!(!beside(&path, ".new").exists());
    }
}
