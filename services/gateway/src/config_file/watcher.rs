//! Follows the config file while the gateway runs.

use std::{path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::task::spawn_blocking;
use toolyard_runtime::{Check, HealthCheck, Settings};
use toolyard_tools::ToolError;
use utoipa::ToSchema;

use super::{ConfigFile, Files};
use crate::{knowledge::collections::Collections, registry::Registry};

const SETTING: &str = "TOOLYARD_CONFIG";
const USUAL_NAME: &str = "toolyard.toml";
const POLL_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct ConfigWatcher {
    path: PathBuf,
    /// The file in the data folder need not exist; one that a setting names must.
    is_optional: bool,
    last: Mutex<Reading>,
}

#[derive(Clone, Default)]
struct Reading {
    files: Files,
    problem: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ConfigState {
    /// Where this replica's config file is, or would be.
    path: String,
    /// Whether a change to it has yet to take effect.
    pending: bool,
    /// Why the last reading was not used.
    error: Option<String>,
}

impl ConfigWatcher {
    /// Reads the file now, so that its problems are reported with those of the other settings.
    pub(crate) fn open(settings: &Settings) -> (Arc<Self>, ConfigFile) {
        let named = settings.optional::<PathBuf>(SETTING);
        let is_optional = named.is_none();
        let path = named.unwrap_or_else(|| settings.data_dir().join(USUAL_NAME));
        let path = std::path::absolute(&path).unwrap_or(path);
        let watcher = Self { path, is_optional, last: Mutex::default() };
        let (files, config) = watcher.read();
        watcher.last.lock().files = files;
        let config = config.unwrap_or_else(|problems| {
            let (path, problems) = (watcher.path.display(), problems.join("\n    "));
            settings.reject(SETTING, format!("{path} cannot be used:\n    {problems}"));
            ConfigFile::default()
        });
        (Arc::new(watcher), config)
    }

    pub(crate) async fn follow(
        self: Arc<Self>,
        registry: Arc<Registry>,
        collections: Arc<Collections>,
    ) {
        let mut seen = Files::default();
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let Ok((last, now)) = self.look().await else { continue };
            // An editor may be half way through saving, and half a file could lack its policies.
            let is_settled = std::mem::replace(&mut seen, now.clone()) == now;
            if now == last.files || !is_settled {
                continue;
            }
            let watcher = self.clone();
            let reading = spawn_blocking(move || {
                let (files, config) = watcher.read();
                (now.now() == now).then_some((files, config))
            });
            let Ok(Some((files, config))) = reading.await else { continue };
            let applying = async {
                let mut config = config.map_err(|problems| problems.join("; "))?;
                let declared = std::mem::take(&mut config.collections);
                registry.declare(config).await.map_err(|problems| problems.join("; "))?;
                collections.declared.send_replace(declared);
                registry.settle_declared().await;
                Ok::<_, String>(())
            };
            let (problem, path) = (applying.await.err(), self.path.display());
            match &problem {
                None => tracing::info!(%path, "the config file was reloaded"),
                Some(error) => {
                    tracing::error!(%path, error, "the config file cannot be used; its last good state holds");
                }
            }
            *self.last.lock() = Reading { files, problem };
        }
    }

    pub(crate) async fn state(&self) -> Result<ConfigState, ToolError> {
        let (last, now) = self.look().await?;
        let path = self.path.display().to_string();
        Ok(ConfigState { path, pending: now != last.files, error: last.problem })
    }

    /// The last reading, and its files as they are now.
    async fn look(&self) -> Result<(Reading, Files), ToolError> {
        let last = self.last.lock().clone();
        let looking = spawn_blocking(move || {
            let now = last.files.now();
            (last, now)
        });
        looking.await.map_err(ToolError::internal)
    }

    fn read(&self) -> (Files, Result<ConfigFile, Vec<String>>) {
        let mut files = Files::default();
        let config = match files.read(&self.path) {
            Ok(text) => {
                ConfigFile::parse(&text, self.path.parent().unwrap_or(&self.path), &mut files)
            }
            Err(_) if self.is_optional && self.path.symlink_metadata().is_err() => {
                Ok(ConfigFile::default())
            }
            Err(error) => Err(vec![error.to_string()]),
        };
        (files, config)
    }
}

#[async_trait]
impl HealthCheck for ConfigWatcher {
    async fn check(&self) -> Vec<Check> {
        let problem = self.last.lock().problem.clone();
        Vec::from_iter(problem.map(|problem| {
            let path = self.path.display();
            let detail = format!("{path} cannot be used, so its last good state holds: {problem}");
            Check::degraded("config", detail)
        }))
    }
}
