//! How a setting names a model.

use std::path::Path;
use std::str::FromStr;

use super::pinned::{self, Pinned};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ModelName {
    /// `owner/name`, or `owner/name@revision`.
    Hub(String),
    /// An absolute path.
    Folder(String),
}

impl ModelName {
    pub(crate) fn of(model: &Pinned) -> Self {
        Self::Hub(model.name.to_owned())
    }

    pub(crate) fn as_str(&self) -> &str {
        let (Self::Hub(name) | Self::Folder(name)) = self;
        name
    }

    pub(crate) fn is(&self, model: &Pinned) -> bool {
        self.as_str() == model.name
    }

    pub(super) fn pinned(&self) -> Option<&'static Pinned> {
        [&pinned::EMBEDDER, &pinned::RERANKER].into_iter().find(|model| self.is(model))
    }
}

impl FromStr for ModelName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let (repository, revision) = name.split_once('@').unwrap_or((name, "main"));
        let is_on_hub = repository
            .split_once('/')
            .is_some_and(|(owner, model)| [owner, model, revision].into_iter().all(is_part));
        let hub = Self::Hub(name.to_owned());
        let path = Path::new(name);
        if hub.pinned().is_some() || is_on_hub && !path.join("config.json").exists() {
            return Ok(hub);
        }
        match std::path::absolute(path) {
            Ok(folder) if folder.is_dir() => {
                Ok(Self::Folder(folder.components().as_path().display().to_string()))
            }
            _ => Err("it is neither a folder nor a model on the hub, as in owner/name".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_hub_model_or_a_folder_that_exists() {
        for name in ["intfloat/e5-small-v2", "a/b.c@0123abc"] {
            assert_eq!(name.parse(), Ok(ModelName::Hub(name.into())));
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().display().to_string();
        assert_eq!(format!("{path}/").parse(), Ok(ModelName::Folder(path)));
        for name in ["nomic-embed-text", "../x", "a/..", "a/b/c", "a/b@../c", "a/b?c", "/no/such"] {
            assert!(name.parse::<ModelName>().is_err(), "{name}");
        }
    }
}
