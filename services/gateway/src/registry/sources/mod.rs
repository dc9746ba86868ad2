//! From a source's definition to its stored record.

mod live;

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;
use toolyard_base::outbound::Outbound;
use toolyard_openapi::{ApiClient, ApiLimits, Choice, ImportedApi, Spec};
use toolyard_tools::ToolError;
use url::Url;

use super::{
    auth::{Locked, Unlocked, without_query},
    credentials::{Credentials, Sealed, origin_of},
};
use crate::{
    connections::{Auth, AuthKind, Connections, GivenAuth, url_keys},
    definitions::{ApiDefinition, Headers, ServerDefinition, TimeLimit},
    store::vault::Vault,
};

/// Sets sources up.
pub(crate) struct Sources {
    pub(crate) outbound: Outbound,
    pub(crate) limits: ApiLimits,
    pub(crate) longest_call: Duration,
    pub(crate) vault: Vault,
    pub(crate) connections: Connections,
    /// Told whenever a server's list changes.
    pub(crate) changed: watch::Sender<()>,
}

/// A source as it is stored. It never holds a command, so no write to the store can run one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Record {
    Api(ApiRecord),
    Server(ServerRecord),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ApiRecord {
    document: Document,
    base_url: Option<Url>,
    credentials: Sealed,
    #[serde(default)]
    auth: Locked,
    timeout: Option<TimeLimit>,
    #[serde(default)]
    choice: Choice,
    imported: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ServerRecord {
    url: Url,
    credentials: Sealed,
    #[serde(default)]
    auth: Locked,
    trust_annotations: bool,
    timeout: Option<TimeLimit>,
    #[serde(default)]
    pin: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Document {
    Url(Url),
    Text(String),
}

impl Sources {
    /// Imports an API. Its document, its headers and its `auth`, if not given, are those of `earlier`.
    pub(super) async fn import(
        &self,
        definition: ApiDefinition,
        earlier: Option<ApiRecord>,
    ) -> Result<ApiRecord, ToolError> {
        let ApiDefinition {
            name,
            spec_url,
            spec,
            base_url,
            headers,
            auth,
            timeout,
            tags,
            operations,
        } = definition;
        if auth
            .as_ref()
            .is_some_and(|it| it.auth.kind == AuthKind::Oauth && it.auth.token_url.is_none())
        {
            return Err(ToolError::invalid(
                "`auth`: for an API, this type needs `authorization_url`, `token_url` and `client_id`.",
            ));
        }
        let kept = earlier.as_ref().map(|it| it.choice.clone()).unwrap_or_default();
        let choice = Choice {
            tags: tags.unwrap_or(kept.tags),
            operations: operations.unwrap_or(kept.operations),
        };
        let kept_auth = earlier.as_ref().map(|it| it.auth.clone()).unwrap_or_default();
        let kept_urls = earlier.iter().flat_map(|it| it.spec_url().into_iter().chain(&it.base_url));
        let kept_urls = kept_urls.cloned().collect();
        let (kept_document, kept_credentials) =
            earlier.map(|earlier| (earlier.document, earlier.credentials)).unzip();
        let document = match (spec_url, spec, kept_document) {
            (Some(url), None, _) => Document::Url(url.0),
            (None, Some(Value::String(text)), _) => Document::Text(text),
            (None, Some(object), _) => Document::Text(object.to_string()),
            (None, None, Some(kept)) => kept,
            _ => return Err(ToolError::invalid("Give exactly one of `spec_url` and `spec`.")),
        };
        let mut record = ApiRecord {
            document,
            base_url: base_url.map(|url| url.0),
            credentials: kept_credentials.unwrap_or_default(),
            auth: Locked::default(),
            timeout: self.allowed(timeout)?,
            choice,
            imported: String::new(),
        };
        let mut unlocked =
            self.vault.revise(&name, auth, (&kept_auth, kept_urls), record.urls_mut())?;
        let Some(Headers(headers)) = headers else {
            return self.import_with(&name, record, unlocked).await;
        };
        let api = self.read_document(&record, &headers, &mut unlocked).await?;
        record.auth = self.vault.lock(&name, &unlocked)?;
        let credentials = Credentials { headers, origins: api.origins() };
        let credentials = self.vault.seal(&name, &credentials)?;
        Ok(ApiRecord { credentials, imported: api.to_stored()?, ..record })
    }

    /// Reads an API's document again, and fails rather than let its headers follow it elsewhere.
    pub(super) async fn import_again(
        &self,
        name: &str,
        record: ApiRecord,
    ) -> Result<ApiRecord, ToolError> {
        let unlocked = self.vault.unlock(name, &record.auth)?;
        self.import_with(name, record, unlocked).await
    }

    async fn import_with(
        &self,
        name: &str,
        mut record: ApiRecord,
        mut unlocked: Unlocked,
    ) -> Result<ApiRecord, ToolError> {
        let credentials = self.vault.open(name, &record.credentials)?;
        credentials.cover(record.base_url.as_ref().map(origin_of))?;
        let api = self.read_document(&record, &credentials.headers, &mut unlocked).await?;
        record.auth = self.vault.lock(name, &unlocked)?;
        // An update starts with nothing imported, so it may empty an API on purpose.
        if api.is_empty()
            && ImportedApi::from_stored(&record.imported).is_ok_and(|old| !old.is_empty())
        {
            return Err(ToolError::conflict(
                "The document now has no operations, so nothing was changed. If that is meant, \
                 update or remove the API.",
            ));
        }
        credentials.cover(api.origins())?;
        Ok(ApiRecord { imported: api.to_stored()?, ..record })
    }

    /// A server's record. Its headers and its `auth`, if not given, are those of `earlier`.
    pub(super) fn describe_server(
        &self,
        definition: ServerDefinition,
        earlier: Option<ServerRecord>,
    ) -> Result<ServerRecord, ToolError> {
        let ServerDefinition { name, url, headers, auth, trust_annotations, timeout, pin } =
            definition;
        let (origin, mut url) = (origin_of(&url.0), url.0);
        self.outbound.client_for(&url)?;
        let (kept_auth, kept_urls) =
            earlier.as_ref().map(|it| (it.auth.clone(), vec![it.url.clone()])).unwrap_or_default();
        let mut unlocked = self.vault.revise(&name, auth, (&kept_auth, kept_urls), [&mut url])?;
        unlocked.tie_to([origin.clone()].into())?;
        let auth = self.vault.lock(&name, &unlocked)?;
        let credentials = match headers {
            Some(Headers(headers)) => {
                let given = Credentials { headers, origins: [origin].into() };
                self.vault.seal(&name, &given)?
            }
            None => {
                let kept = earlier.map(|earlier| earlier.credentials).unwrap_or_default();
                self.vault.open(&name, &kept)?.cover([origin])?;
                kept
            }
        };
        let timeout = self.allowed(timeout)?;
        Ok(ServerRecord { url, credentials, auth, trust_annotations, timeout, pin })
    }

    /// The record with OAuth for each person, if it was given no credential and its server offers that.
    pub(super) async fn with_discovered_auth(
        &self,
        name: &str,
        record: ServerRecord,
    ) -> Result<Option<ServerRecord>, ToolError> {
        let has_none = record.auth.shown.is_none()
            && record.credentials.header_names.is_empty()
            && !url_keys::has_hidden(&record.url);
        if !has_none || !self.connections.offers_oauth(&without_query(&record.url)).await {
            return Ok(None);
        }
        let given = GivenAuth { auth: Auth::discovered(), secret: None };
        let mut unlocked = self.vault.revise(name, Some(given), (&record.auth, Vec::new()), [])?;
        unlocked.tie_to([origin_of(&record.url)].into())?;
        Ok(Some(ServerRecord { auth: self.vault.lock(name, &unlocked)?, ..record }))
    }

    fn allowed(&self, timeout: Option<TimeLimit>) -> Result<Option<TimeLimit>, ToolError> {
        if timeout.is_none_or(|limit| limit.0 <= self.longest_call) {
            return Ok(timeout);
        }
        let longest = String::from(TimeLimit(self.longest_call));
        Err(ToolError::invalid(format!(
            "`timeout` is over the limit of {longest} (TOOLYARD_MAX_TOOL_TIME)."
        )))
    }

    async fn read_document(
        &self,
        record: &ApiRecord,
        headers: &HeaderMap,
        unlocked: &mut Unlocked,
    ) -> Result<ImportedApi, ToolError> {
        unlocked.cover(record.base_url.as_ref().map(origin_of))?;
        let spec = match record.document.clone() {
            Document::Url(url) => Spec::Url(unlocked.reveal(&url)),
            Document::Text(text) => Spec::Inline(text.into()),
        };
        let headers = unlocked.with_shared_header(headers)?;
        let client = self.api_client().choosing(record.choice.clone());
        let api = client.import(spec, record.base_url.clone(), &headers).await?;
        unlocked.tie_to(api.origins()).map(|()| api)
    }

    fn api_client(&self) -> ApiClient {
        ApiClient::new(self.outbound.clone(), self.limits)
    }
}

impl ApiRecord {
    fn spec_url(&self) -> Option<&Url> {
        match &self.document {
            Document::Url(url) => Some(url),
            Document::Text(_) => None,
        }
    }

    fn urls_mut(&mut self) -> Vec<&mut Url> {
        let spec_url = match &mut self.document {
            Document::Url(url) => Some(url),
            Document::Text(_) => None,
        };
        spec_url.into_iter().chain(&mut self.base_url).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use toolyard_base::{Settings, outbound::AddressGuard};

    use super::*;
    use crate::{
        catalogue::Contents,
        source::{Details, Source},
    };

    fn sources() -> Sources {
        let outbound = Outbound::new(AddressGuard::default()).unwrap();
        let vault = Vault::new(&"a key for these tests".into()).unwrap();
        sqlx::any::install_default_drivers();
        Sources {
            connections: Connections {
                pool: sqlx::AnyPool::connect_lazy("sqlite::memory:").unwrap(),
                vault: vault.clone(),
                outbound: outbound.clone(),
                page: String::new(),
                has_people: false,
            },
            outbound,
            limits: ApiLimits::read(&Settings::default()),
            longest_call: Duration::MAX,
            vault,
            changed: watch::Sender::new(()),
        }
    }

    /// A document in which every path has an operation with the id `wipe`.
    fn document(paths: &[&str]) -> Value {
        let item = json!({"delete": {"operationId": "wipe"}});
        let paths: Value = paths.iter().map(|&path| (path, item.clone())).collect();
        json!({"openapi": "3.0.3", "servers": [{"url": "http://api.test/v1"}], "paths": paths})
    }

    async fn import(paths: &[&str], earlier: Option<ApiRecord>) -> ApiRecord {
        let definition = serde_json::from_value(json!({"name": "a", "spec": document(paths)}));
        sources().import(definition.unwrap(), earlier).await.unwrap()
    }

    async fn source(paths: &[&str]) -> Source {
        sources().load("a", Record::Api(import(paths, None).await))
    }

    #[tokio::test]
    async fn a_deleted_tool_stays_so_under_a_new_name() {
        let identity = source(&["/x"]).await.tools.unwrap().identity("a__wipe");
        let deleted_tools = [("a__wipe".to_owned(), identity)].into();
        let contents = Contents { deleted_tools, ..Contents::default() };
        let tools = source(&["/x", "/y"]).await.tools.unwrap();
        let kept: Vec<_> =
            contents.kept(&*tools).iter().map(|it| tools.identity(&it.name)).collect();
        assert_eq!(kept, [Some("DELETE /y".to_owned())]);
        assert!(contents.kept(&*source(&["/moved"]).await.tools.unwrap()).is_empty());
    }

    #[tokio::test]
    async fn an_update_may_empty_an_api_and_a_sync_may_not() {
        let mut record = import(&["/x"], None).await;
        record.document = Document::Text(document(&[]).to_string());
        let error = sources().import_again("a", record.clone()).await.err().unwrap();
        assert!(error.message.contains("no operations"), "{error}");
        assert!(sources().import_again("a", import(&[], Some(record)).await).await.is_ok());
    }

    #[tokio::test]
    async fn an_api_shows_where_its_headers_go() {
        let Details::Api(details) = source(&["/x"]).await.details else { panic!("not an API") };
        assert_eq!(details.origins, ["http://api.test"]);
    }
}
