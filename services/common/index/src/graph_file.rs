//! The graph on disk. The file is a cache: any doubt about it is an error, and the graph is made again.
//!
//! It is usearch's own format, then the passages' keys, their number, a version and a CRC-32 of all that.
//! Each of these takes eight bytes, little-endian.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::Key;

const VERSION: u64 = 1;
const WORD: u64 = size_of::<u64>() as u64;

pub(crate) fn write(
    graph: &usearch::Index,
    keys: impl Iterator<Item = Key>,
    path: &Path,
) -> Result<()> {
    let draft = path.with_added_extension("tmp");
    let mut file = File::options().read(true).append(true).create(true).open(&draft)?;
    file.try_lock().context("another process is writing it")?;
    let complete = || {
        graph.save(as_text(&draft)?)?;
        let mut words: Vec<u64> = keys.collect();
        words.extend([words.len() as u64, VERSION]);
        file.write_all(&words.into_iter().flat_map(u64::to_le_bytes).collect::<Vec<_>>())?;
        let checksum = checksum(&file, file.metadata()?.len())?;
        file.write_all(&checksum.to_le_bytes())?;
        Ok(fs::rename(&draft, path)?)
    };
    complete().inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// usearch trusts what it reads, so the checksum comes first.
pub(crate) fn read(path: &Path) -> Result<(usearch::Index, Vec<Key>)> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let [keys, version, expected] = last_words(&file, 3)?[..] else {
        anyhow::bail!("it is cut short")
    };
    ensure!(checksum(&file, length - WORD)? == expected, "it is damaged");
    ensure!(version == VERSION, "it has version {version}");
    let mut words = last_words(&file, keys + 3)?;
    words.truncate(keys as usize);
    Ok((usearch::Index::restore(as_text(path)?)?, words))
}

fn last_words(mut file: &File, count: u64) -> Result<Vec<u64>> {
    let start = file.metadata()?.len().saturating_sub(count.saturating_mul(WORD));
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
}

/// Of the file's first `length` bytes.
fn checksum(mut file: &File, length: u64) -> Result<u64> {
    file.rewind()?;
    let (mut reader, mut hasher) = (BufReader::new(file.take(length)), crc32fast::Hasher::new());
    while let bytes @ [_, ..] = reader.fill_buf()? {
        hasher.update(bytes);
        let read = bytes.len();
        reader.consume(read);
    }
    Ok(hasher.finalize().into())
}

fn as_text(path: &Path) -> Result<&str> {
    path.to_str().context("its path is not UTF-8")
}
