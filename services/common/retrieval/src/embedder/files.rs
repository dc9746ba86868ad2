//! Getting the local model's files, and knowing that they are the right ones.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sha2::{Digest, Sha256};
use tokio::io::AsyncReadExt;
use toolyard_base::outbound::{self, Redirects};

use super::EmbedError;

const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";
const STALL_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) const WEIGHTS: ModelFile = ModelFile {
    name: "onnx/model_quantized.onnx",
    bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};
pub(super) const TOKENIZER: ModelFile = ModelFile {
    name: "tokenizer.json",
    bytes: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
};

/// Where the local model comes from.
#[derive(Clone, Debug)]
pub enum ModelSource {
    /// A folder that the user filled. Nothing is downloaded.
    Folder(PathBuf),
    /// Hugging Face or a mirror of it, cached below `cache`.
    Hub { base_url: String, cache: PathBuf },
}

pub(super) struct ModelFile {
    name: &'static str,
    bytes: u64,
    sha256: &'static str,
}

impl ModelSource {
    pub const DEFAULT_HUB: &str = "https://huggingface.co";

    /// Downloads from `base_url` into the platform's cache folder.
    pub fn hub(base_url: impl Into<String>) -> Self {
        let cache = directories::BaseDirs::new()
            .map_or_else(std::env::temp_dir, |folders| folders.cache_dir().to_owned());
        Self::Hub { base_url: base_url.into(), cache: cache.join("toolyard") }
    }

    /// Returns a folder that holds the model, after downloading whatever is missing or damaged.
    pub async fn fetch(&self) -> Result<PathBuf, EmbedError> {
        match self {
            Self::Folder(folder) => {
                for file in [WEIGHTS, TOKENIZER] {
                    let path = file.path_in(folder);
                    let checked = file.check(&path).await;
                    checked
                        .map_err(|e| EmbedError::ModelFile { path, problem: format!("{e:#}") })?;
                }
                Ok(folder.clone())
            }
            Self::Hub { base_url, cache } => {
                let folder = cache.join("all-MiniLM-L6-v2");
                let base_url = base_url.trim_end_matches('/');
                for file in [WEIGHTS, TOKENIZER] {
                    if file.check(&file.path_in(&folder)).await.is_ok() {
                        continue;
                    }
                    let model = super::local::MODEL;
                    let url = format!("{base_url}/{model}/resolve/{REVISION}/{}", file.name);
                    let downloaded = file.download(&url, &folder).await;
                    downloaded
                        .map_err(|e| EmbedError::Download { url, cause: format!("{e:#}") })?;
                }
                Ok(folder)
            }
        }
    }
}

impl ModelFile {
    /// A folder may be a copy of the model's repository, or hold just the two files.
    pub(super) fn path_in(&self, folder: &Path) -> PathBuf {
        let as_published = folder.join(self.name);
        if as_published.exists() { as_published } else { folder.join(self.base_name()) }
    }

    fn base_name(&self) -> &'static str {
        self.name.trim_start_matches("onnx/")
    }

    async fn check(&self, path: &Path) -> anyhow::Result<()> {
        let mut file = tokio::fs::File::open(path).await.context("cannot be read")?;
        let (mut hash, mut buffer) = (Sha256::new(), Vec::with_capacity(1 << 18));
        while file.read_buf(&mut buffer).await.context("cannot be read")? > 0 {
            hash.update(&buffer);
            buffer.clear();
        }
        ensure!(self.matches(hash), "is damaged or of another model, as its checksum differs");
        Ok(())
    }

    /// The file appears whole or not at all, so processes that fetch at once do each other no harm.
    async fn download(&self, url: &str, folder: &Path) -> anyhow::Result<()> {
        tracing::info!(url, bytes = self.bytes, "downloading the embedding model");
        let mut partial = std::fs::create_dir_all(folder)
            .and_then(|()| tempfile::NamedTempFile::new_in(folder))
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        let client = outbound::builder(Redirects::Anywhere)
            .connect_timeout(STALL_TIMEOUT)
            .read_timeout(STALL_TIMEOUT);
        let response = client.build()?.get(url).send().await;
        let mut response =
            response.and_then(|r| r.error_for_status()).map_err(reqwest::Error::without_url)?;

        let progress = ProgressBar::new(self.bytes)
            .with_style(ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?)
            .with_message(self.base_name())
            .with_finish(ProgressFinish::AndClear);
        let mut hash = Sha256::new();
        while let Some(piece) = response.chunk().await? {
            progress.inc(piece.len() as u64);
            ensure!(progress.position() <= self.bytes, "the file is larger than the model's");
            hash.update(&piece);
            partial.write_all(&piece)?;
        }
        ensure!(self.matches(hash), "the file's checksum is not the model's");
        // A temporary file is private, but an image may run as another user than fetched the model.
        #[cfg(unix)]
        partial.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
        partial.persist(folder.join(self.base_name()))?;
        Ok(())
    }

    fn matches(&self, hash: Sha256) -> bool {
        hex::encode(hash.finalize()) == self.sha256
    }
}
