//! What the config file declares. It lives in memory, so the file is always the whole truth.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use futures::future::join_all;
use tokio::sync::{Mutex, oneshot};
use tokio_util::sync::CancellationToken;
use toolyard_tools::{ErrorKind, ToolError};

use super::{
    FIRST_ANSWER, Kind, Registry, Sources,
    sources::{ApiRecord, Record},
};
use crate::{
    catalogue::Contents,
    config_file::ConfigFile,
    connections::url_keys,
    definitions::ApiDefinition,
    source::{ApiDetails, Details, Source},
};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const SLOWEST_RETRY: Duration = Duration::from_secs(30);

pub(super) struct DeclaredApi {
    definition: ApiDefinition,
    /// `None` until an import has succeeded.
    record: Mutex<Option<ApiRecord>>,
}

/// Everything that the file declares, with its APIs still to be imported.
pub(super) fn set_up(
    sources: &Sources,
    config: ConfigFile,
) -> anyhow::Result<(Contents, HashMap<String, DeclaredApi>)> {
    let (mut contents, mut apis) = (Contents::default(), HashMap::new());
    for definition in config.apis {
        let name = definition.name.to_string();
        contents.sources.insert(name.clone(), not_imported(&definition, "It is being read."));
        apis.insert(name, DeclaredApi { definition, record: Mutex::default() });
    }
    for definition in config.servers {
        let name = definition.name.to_string();
        let record = (sources.describe_server(definition, None))
            .with_context(|| format!("the config file's server {name} cannot be used"))?;
        let source = sources.load(&name, Record::Server(record));
        contents.sources.insert(name, source.into());
    }
    for definition in config.commands {
        let name = definition.name.to_string();
        contents.sources.insert(name, sources.run(definition, &config.folder).into());
    }
    contents.skills.extend(config.skills.into_iter().map(|it| (it.name.to_string(), it.into())));
    contents.agents.extend(config.agents.into_iter().map(|it| (it.id(), it.into())));
    contents.policies.extend(config.policies.into_iter().map(|it| (it.id(), it.into())));
    Ok((contents, apis))
}

impl Registry {
    /// A bad document in the file stops the start. One at a URL may only be late, so it is tried
    /// until it imports.
    pub(super) async fn import_declared(
        self: &Arc<Self>,
        stopping: &CancellationToken,
    ) -> anyhow::Result<()> {
        let imports = self.declared_apis.iter().map(|(name, api)| async move {
            if api.definition.spec_url.is_none() {
                let error = self.sync_declared(api).await.err()?;
                return Some(format!("\n  {name}: {error}"));
            }
            let (tried, first_try) = oneshot::channel();
            let importing = self.clone().keep_importing(name.clone(), tried);
            tokio::spawn(stopping.clone().run_until_cancelled_owned(importing));
            let _ = tokio::time::timeout(FIRST_ANSWER, first_try).await;
            None
        });
        let problems: String = join_all(imports).await.into_iter().flatten().collect();
        ensure!(problems.is_empty(), "the config file has APIs that do not import:{problems}");
        Ok(())
    }

    pub(super) async fn sync_declared(&self, api: &DeclaredApi) -> Result<(), ToolError> {
        let (name, mut kept) = (&*api.definition.name, api.record.lock().await);
        let imported = match kept.clone() {
            Some(record) => self.sources.import_again(name, record).await,
            None => self.sources.import(api.definition.clone(), None).await,
        };
        if let (Err(error), None) = (&imported, &*kept) {
            self.declare(name, not_imported(&api.definition, &error.message)).await;
        }
        let record = kept.insert(imported?).clone();
        self.declare(name, self.load_source(name, || Ok(Record::Api(record))).await?).await;
        Ok(())
    }

    pub(super) async fn refuse_if_declared(&self, kind: Kind, name: &str) -> Result<(), ToolError> {
        if !self.state.lock().await.declared.contains(kind, name) {
            return Ok(());
        }
        Err(ToolError::conflict(format!(
            "The {kind} {name:?} is declared in the config file. Change it there, and restart."
        )))
    }

    async fn keep_importing(self: Arc<Self>, name: String, tried: oneshot::Sender<()>) {
        let (mut tried, mut pause) = (Some(tried), FIRST_RETRY);
        while let Err(error) = self.sync_declared(&self.declared_apis[&name]).await {
            if tried.take().is_some() {
                tracing::warn!(api = name, %error, "cannot import an API; trying again");
            }
            tokio::time::sleep(pause).await;
            pause = SLOWEST_RETRY.min(2 * pause);
        }
    }

    async fn declare(&self, name: &str, source: Arc<Source>) {
        let mut state = self.state.lock().await;
        state.declared.sources.insert(name.to_owned(), source);
        self.publish(&state);
    }
}

fn not_imported(definition: &ApiDefinition, cause: &str) -> Arc<Source> {
    let details = ApiDetails {
        spec_url: definition.spec_url.as_ref().map(|url| url_keys::hide(&url.0)),
        base_url: definition.base_url.as_ref().map(|url| url_keys::hide(&url.0)),
        ..ApiDetails::default()
    };
    let message = format!("The API {} has not been imported. {cause}", &*definition.name);
    let tools = Err(ToolError::new(ErrorKind::Unavailable, message));
    Arc::new(Source { details: Details::Api(details), tools })
}
