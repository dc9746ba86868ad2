//! From a source's record, or a program's definition, to live tools.

use std::{path::Path, sync::Arc, time::Duration};

use reqwest::header::HeaderValue;
use tokio::{process::Command, sync::watch};
use toolyard_openapi::ImportedApi;
use toolyard_runtime::McpToolset;
use toolyard_tools::ToolError;

use super::{ApiRecord, Record, ServerRecord, Sources};
use crate::{
    connections::{Access, Proof, url_keys},
    definitions::CommandDefinition,
    registry::credentials::origin_of,
    source::{
        Api, ApiDetails, ConnectedServer, Details, Program, Server, ServerDetails, ServerOptions,
        Source, SourceTools,
    },
};

/// All that a server's program inherits from the gateway's environment. Windows needs the last two.
const INHERITED: [&str; 4] = ["PATH", "HOME", "SYSTEMROOT", "USERPROFILE"];
const PROGRAM_IDLE_TIME: Duration = Duration::from_secs(10 * 60);

impl Sources {
    /// For a large API this is a good deal of CPU work.
    pub(in crate::registry) fn load(&self, name: &str, record: Record) -> Source {
        match record {
            Record::Api(record) => {
                let mut details = ApiDetails {
                    spec_url: record.spec_url().map(url_keys::hide),
                    base_url: record.base_url.as_ref().map(url_keys::hide),
                    auth: record.auth.shown.clone(),
                    header_names: record.credentials.header_names.clone(),
                    timeout: record.timeout,
                    tags: record.choice.tags.clone(),
                    operations: record.choice.operations.clone(),
                    ..ApiDetails::default()
                };
                let tools = self.load_api(name, &record, &mut details);
                Source { details: Details::Api(details.into()), tools }
            }
            Record::Server(record) => Source {
                tools: self.connect(name, &record),
                details: Details::Server(Box::new(ServerDetails {
                    url: Some(url_keys::hide(&record.url)),
                    auth: record.auth.shown,
                    header_names: record.credentials.header_names,
                    trust_annotations: record.trust_annotations,
                    timeout: record.timeout,
                    pin: record.pin,
                })),
            },
        }
    }

    /// Runs a server's program in `folder` when it is needed.
    pub(in crate::registry) fn run(&self, definition: CommandDefinition, folder: &Path) -> Source {
        let CommandDefinition {
            name,
            command,
            args,
            env,
            trust_annotations,
            timeout,
            idle_timeout,
            pin,
        } = definition;
        // Platforms disagree on whether a relative path starts in the program's own folder.
        let is_path = command.contains(std::path::is_separator);
        let command = if is_path { folder.join(command) } else { command.into() };
        let options = self.options(&name, format!("{command:?} {args:?}"), trust_annotations);
        let rest = Program {
            source: name.to_string(),
            definition: format!("program {} {env:?} {folder:?}", options.address),
            idle_time: idle_timeout.map_or(PROGRAM_IDLE_TIME, |limit| limit.0),
            pool: self.connections.pool.clone(),
            vault: self.vault.clone(),
            lists: Default::default(),
        };
        let folder = folder.to_owned();
        let program = move || {
            let inherited =
                INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
            let mut program = Command::new(&command);
            program.args(&args).current_dir(&folder).env_clear().envs(inherited).envs(&env);
            program
        };
        let connect = move || McpToolset::over_stdio(&*name, program.clone());
        let details = ServerDetails {
            url: None,
            header_names: Vec::new(),
            auth: None,
            trust_annotations,
            timeout,
            pin,
        };
        Source {
            details: Details::Server(details.into()),
            tools: self
                .allowed(timeout)
                .map(|_| Arc::new(Server::follow(options, Some(rest), connect)) as _),
        }
    }

    fn load_api(
        &self,
        name: &str,
        record: &ApiRecord,
        details: &mut ApiDetails,
    ) -> Result<Arc<dyn SourceTools>, ToolError> {
        let mut api = ImportedApi::from_stored(&record.imported).map_err(|error| {
            ToolError::unavailable(format!("The stored API {name} cannot be read: {error:#}."))
        })?;
        (details.title, details.skipped) = (api.title.clone(), api.skipped.clone());
        details.warnings = api.warnings.clone();
        details.origins = api.origins().into_iter().collect();
        let credentials = self.vault.open(name, &record.credentials)?;
        credentials.cover(api.origins())?;
        let unlocked = self.vault.unlock(name, &record.auth)?;
        unlocked.cover(api.origins())?;
        let base_url = record.base_url.as_ref().map(|url| unlocked.reveal(url));
        let proof = Proof::new(credentials.headers.clone(), base_url.as_ref());
        let access = Access::new(name, unlocked.into_terms(None), proof, self.connections.clone())?;
        // No argument may fill the place of a credential.
        let (auth, mut taken) = (&access.terms.auth, credentials.headers);
        let start = HeaderValue::try_from(auth.prefix.as_deref().unwrap_or_default()).ok();
        taken.extend(auth.header().zip(start));
        if let Some(key) = auth.query_key() {
            api.reserve_query_key(key, url_keys::HIDDEN);
        }
        if record.auth.shown.is_none() && record.credentials.header_names.is_empty() {
            details.proposed_auth = std::mem::take(&mut api.proposed_auth);
        }
        Ok(Arc::new(Api::new(self.api_client().tools(name, api, &taken), access)))
    }

    fn connect(
        &self,
        name: &str,
        record: &ServerRecord,
    ) -> Result<Arc<dyn SourceTools>, ToolError> {
        let credentials = self.vault.open(name, &record.credentials)?;
        credentials.cover([origin_of(&record.url)])?;
        let http = self.outbound.client_for(&record.url)?.clone();
        let options = self.options(name, record.url.to_string(), record.trust_annotations);
        let unlocked = self.vault.unlock(name, &record.auth)?;
        unlocked.cover([origin_of(&record.url)])?;
        let url = unlocked.reveal(&record.url);
        let (terms, proof) =
            (unlocked.into_terms(Some(&url)), Proof::new(credentials.headers, Some(&url)));
        let access = Access::new(name, terms, proof, self.connections.clone())?;
        let open = move |proof: &Proof, options: ServerOptions| -> Arc<dyn SourceTools> {
            let (name, mut url, http) = (options.name.clone(), url.clone(), http.clone());
            proof.put_keys(&mut url);
            let headers = proof.headers.clone();
            let connect = move || McpToolset::over_http_client(&name, &url, http.clone(), &headers);
            let options = ServerOptions { secrets: proof.secrets(), ..options };
            Arc::new(Server::follow(options, None, connect))
        };
        if let Some(proof) = access.unchanging() {
            return Ok(open(proof, options));
        }
        let (address, changed) = (options.address.clone(), options.changed.clone());
        // A session's list reaches the catalogue through the store, so nobody is told of it here.
        let options = ServerOptions { changed: watch::Sender::default(), ..options };
        let open = Box::new(move |proof: &Proof| open(proof, options.clone()));
        Ok(Arc::new(ConnectedServer::follow(access, address, changed, open)))
    }

    fn options(&self, name: &str, address: String, trust_annotations: bool) -> ServerOptions {
        ServerOptions {
            name: name.to_owned(),
            address,
            trust_annotations,
            result_limit: self.limits.result,
            secrets: Default::default(),
            changed: self.changed.clone(),
        }
    }
}
