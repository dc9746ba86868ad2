//! Downloading one file of a model, and knowing that it is the right one.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::StatusCode;
use sha2::{Digest, Sha256};
use tokio::io::AsyncReadExt;
use toolyard_base::outbound::{self, Redirects};

use super::pinned::PinnedFile;

const STALL_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_BYTES: u64 = 4 << 30;

#[derive(Debug, thiserror::Error)]
#[error("the hub answered 404 Not Found")]
pub(super) struct NotFound;

pub(super) async fn check(pinned: &PinnedFile, path: &Path) -> anyhow::Result<()> {
    let mut file = tokio::fs::File::open(path).await.context("cannot be read")?;
    let (mut hash, mut buffer) = (Sha256::new(), Vec::with_capacity(1 << 18));
    while file.read_buf(&mut buffer).await.context("cannot be read")? > 0 {
        hash.update(&buffer);
        buffer.clear();
    }
    ensure!(matches(pinned, hash), "is damaged or of another model, as its checksum differs");
    Ok(())
}

/// The file appears whole or not at all, so processes that fetch at once do each other no harm.
pub(super) async fn download(
    url: &str,
    path: &Path,
    pinned: Option<&PinnedFile>,
) -> anyhow::Result<()> {
    let folder = path.parent().context("the file has no folder")?;
    let mut partial = std::fs::create_dir_all(folder)
        .and_then(|()| tempfile::NamedTempFile::new_in(folder))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    let client = outbound::builder(Redirects::Anywhere)
        .connect_timeout(STALL_TIMEOUT)
        .read_timeout(STALL_TIMEOUT);
    let response = client.build()?.get(url).send().await.map_err(reqwest::Error::without_url)?;
    ensure!(response.status() != StatusCode::NOT_FOUND, NotFound);
    let mut response = response.error_for_status().map_err(reqwest::Error::without_url)?;

    let bytes = pinned.map(|file| file.bytes).or(response.content_length());
    tracing::info!(url, bytes, "downloading a model's file");
    let progress = bytes
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?)
        .with_message(path.file_name().unwrap_or_default().display().to_string())
        .with_finish(ProgressFinish::AndClear);
    let (mut hash, most) = (Sha256::new(), pinned.map_or(MAX_BYTES, |file| file.bytes));
    while let Some(piece) = response.chunk().await? {
        progress.inc(piece.len() as u64);
        ensure!(progress.position() <= most, "the file is larger than {most} bytes");
        hash.update(&piece);
        partial.write_all(&piece)?;
    }
    ensure!(pinned.is_none_or(|file| matches(file, hash)), "its checksum is not the model's");
    // A temporary file is private, but an image may run as another user than fetched the model.
    #[cfg(unix)]
    partial.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
    partial.persist(path)?;
    Ok(())
}

fn matches(pinned: &PinnedFile, hash: Sha256) -> bool {
    hex::encode(hash.finalize()) == pinned.sha256
}
