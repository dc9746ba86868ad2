//! Finding a model's files, on disk or on the hub.

use std::path::{Path, PathBuf};

use super::ModelName;
use super::description::{self, Config};
use super::download::{NotFound, check, download};
use super::pinned::{self, Pinned};
use crate::EmbedError;

/// Where local models come from. The default embedder's files lie in one folder, and any other
/// model's in `owner/name` below it, so that one folder holds all that a machine needs.
#[derive(Clone, Debug)]
pub enum ModelSource {
    /// A folder that the user filled. Nothing is downloaded.
    Folder(PathBuf),
    /// Hugging Face or a mirror of it, cached below `cache`.
    Hub { base_url: String, cache: PathBuf },
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum FetchError {
    #[error("could not download {url}: {cause}")]
    Download { url: String, cause: String },
    #[error("{} {problem}", path.display())]
    File { path: PathBuf, problem: String },
}

impl ModelSource {
    pub const DEFAULT_HUB: &str = "https://huggingface.co";

    /// Downloads from `base_url` into the platform's cache folder.
    pub fn hub(base_url: impl Into<String>) -> Self {
        let cache = directories::BaseDirs::new()
            .map_or_else(std::env::temp_dir, |folders| folders.cache_dir().to_owned());
        Self::Hub { base_url: base_url.into(), cache: cache.join("toolyard") }
    }

    /// Returns a folder that holds the default embedder, after downloading whatever is missing or
    /// damaged.
    pub async fn fetch(&self) -> Result<PathBuf, EmbedError> {
        let model = ModelName::of(&pinned::EMBEDDER);
        self.folder_of(&model).await.map_err(|error| EmbedError::of_fetch(&model, error))
    }

    /// The same for a model that is named as in `TOOLYARD_EMBEDDING_MODEL`.
    #[doc(hidden)]
    pub async fn fetch_named(&self, name: &str) -> anyhow::Result<PathBuf> {
        let model = name.parse().map_err(|problem| anyhow::anyhow!("{name}: {problem}"))?;
        Ok(self.folder_of(&model).await?)
    }

    /// The folder that serves as `TOOLYARD_MODEL_DIR` for every model that has been fetched.
    #[doc(hidden)]
    pub fn root(&self) -> PathBuf {
        match self {
            Self::Folder(folder) => folder.clone(),
            Self::Hub { cache, .. } => cache.join("all-MiniLM-L6-v2"),
        }
    }

    pub(crate) async fn folder_of(&self, model: &ModelName) -> Result<PathBuf, FetchError> {
        let folder = match model {
            ModelName::Folder(path) => PathBuf::from(path),
            ModelName::Hub(_) if model.is(&pinned::EMBEDDER) => self.root(),
            ModelName::Hub(name) => self.root().join(name),
        };
        match (model.pinned(), model, self) {
            (Some(pinned), ..) => self.fetch_pinned(pinned, &folder).await?,
            _ if description::WEIGHTS.iter().any(|file| folder.join(file).exists()) => {}
            (_, ModelName::Hub(name), Self::Hub { base_url, .. }) => {
                let (repository, revision) = name.split_once('@').unwrap_or((name, "main"));
                fetch_unknown(&files_url(base_url, repository, revision), &folder).await?;
            }
            _ => {
                let problem = format!("has none of {}", description::WEIGHTS.join(", "));
                return Err(FetchError::File { path: folder, problem });
            }
        }
        Ok(folder)
    }

    async fn fetch_pinned(&self, model: &Pinned, folder: &Path) -> Result<(), FetchError> {
        for file in model.files {
            let path = file.path_in(folder);
            let Err(problem) = check(file, &path).await else { continue };
            let Self::Hub { base_url, .. } = self else {
                return Err(FetchError::File { path, problem: format!("{problem:#}") });
            };
            let url = files_url(base_url, model.name, model.revision) + file.name;
            download(&url, &path, Some(file)).await.map_err(|error| failure(url, &error))?;
        }
        Ok(())
    }
}

/// The weights come last, so a folder that has them is whole.
async fn fetch_unknown(files_url: &str, folder: &Path) -> Result<(), FetchError> {
    let get = async |file: &str, is_optional: bool| {
        let url = format!("{files_url}{file}");
        match download(&url, &folder.join(file), None).await {
            Ok(()) => Ok(true),
            Err(error) if is_optional && error.is::<NotFound>() => Ok(false),
            Err(error) => Err(failure(url, &error)),
        }
    };
    get(description::CONFIG, false).await?;
    let config = Config::read(folder)
        .map_err(|error| failure(format!("{files_url}{}", description::CONFIG), &error))?;
    get(description::TOKENIZER, false).await?;
    for file in description::OPTIONAL {
        get(file, true).await?;
    }
    for file in config.usable_weights() {
        if get(file, true).await? {
            return Ok(());
        }
    }
    Err(failure(files_url.to_owned(), &config.lacks_weights()))
}

fn files_url(base_url: &str, repository: &str, revision: &str) -> String {
    format!("{}/{repository}/resolve/{revision}/", base_url.trim_end_matches('/'))
}

fn failure(url: String, error: &anyhow::Error) -> FetchError {
    FetchError::Download { url, cause: format!("{error:#}") }
}
