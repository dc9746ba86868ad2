//! An API of the config file, whose document may not be there yet.

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use backon::{ExponentialBuilder, Retryable};
use tokio::sync::{Mutex, oneshot};
use tokio_util::task::AbortOnDropHandle;
use toolyard_tools::ToolError;

use super::{
    FIRST_ANSWER, Registry,
    sources::{ApiRecord, Record},
};
use crate::{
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
    source: ArcSwap<Source>,
}

impl DeclaredApi {
    pub(super) fn new(definition: ApiDefinition) -> Arc<Self> {
        let source = not_imported(&definition, "It is being read.").into();
        Arc::new(Self { definition, record: Mutex::default(), source })
    }

    pub(super) fn name(&self) -> &str {
        &self.definition.name
    }

    pub(super) fn source(&self) -> Arc<Source> {
        self.source.load_full()
    }
}

impl Registry {
    /// A bad document in the file is an error. One at a URL may only be late, so it is tried until
    /// it imports, or the task that is returned is dropped.
    pub(super) async fn import_declared(
        self: &Arc<Self>,
        api: &Arc<DeclaredApi>,
    ) -> Result<Option<AbortOnDropHandle<Option<()>>>, ToolError> {
        if api.definition.spec_url.is_none() {
            return self.sync_declared(api).await.map(|()| None);
        }
        let (tried, first_try) = oneshot::channel();
        let importing = self.clone().keep_importing(api.clone(), tried);
        let importing = tokio::spawn(self.stopping.clone().run_until_cancelled_owned(importing));
        let importing = AbortOnDropHandle::new(importing);
        let _ = tokio::time::timeout(FIRST_ANSWER, first_try).await;
        Ok(Some(importing))
    }

    pub(super) async fn sync_declared(&self, api: &DeclaredApi) -> Result<(), ToolError> {
        let (name, mut kept) = (api.name(), api.record.lock().await);
        let imported = match kept.clone() {
            Some(record) => self.sources.import_again(name, record).await,
            None => self.sources.import(api.definition.clone(), None).await,
        };
        if let (Err(error), None) = (&imported, &*kept) {
            self.show(api, not_imported(&api.definition, &error.message)).await;
        }
        let record = kept.insert(imported?).clone();
        self.show(api, self.load_source(name, || Ok(Record::Api(record))).await?).await;
        Ok(())
    }

    async fn keep_importing(self: Arc<Self>, api: Arc<DeclaredApi>, tried: oneshot::Sender<()>) {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_RETRY)
            .with_max_delay(SLOWEST_RETRY)
            .without_max_times();
        let mut tried = Some(tried);
        let importing = (|| self.sync_declared(&api)).retry(backoff).notify(|error, _| {
            if tried.take().is_some() {
                tracing::warn!(api = api.name(), %error, "cannot import an API; trying again");
            }
        });
        // It ends only when it succeeds.
        _ = importing.await;
    }

    async fn show(&self, api: &DeclaredApi, source: Arc<Source>) {
        api.source.store(source);
        self.publish_declared(&mut *self.state.lock().await);
    }
}

fn not_imported(definition: &ApiDefinition, cause: &str) -> Arc<Source> {
    let details = ApiDetails {
        spec_url: definition.spec_url.as_ref().map(|url| url_keys::hide(&url.0)),
        base_url: definition.base_url.as_ref().map(|url| url_keys::hide(&url.0)),
        ..ApiDetails::default()
    };
    let message = format!("The API {} has not been imported. {cause}", &*definition.name);
    Arc::new(Source {
        details: Details::Api(details.into()),
        tools: Err(ToolError::unavailable(message)),
    })
}
