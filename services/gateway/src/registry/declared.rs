//! What the config file declares. It lives in memory, so the file is always the whole truth.

use std::{collections::HashMap, sync::Arc};

use futures::future::join_all;
use tokio_util::task::AbortOnDropHandle;
use toolyard_tools::ToolError;

use super::{Kind, Registry, State, declared_api::DeclaredApi, settle, sources::Record};
use crate::{
    catalogue::Contents,
    config_file::{ConfigFile, Program},
    source::{Details, Source},
};

/// A source of the config file. It is kept, with its connections, while its digest stays the same.
pub(super) struct Declaration {
    digest: String,
    made: Made,
}

enum Made {
    Api { api: Arc<DeclaredApi>, _importing: Option<AbortOnDropHandle<Option<()>>> },
    Server(Arc<Source>),
}

impl Registry {
    /// Puts `config` in the place of all that was declared, or changes nothing and says why.
    pub(crate) async fn declare(self: &Arc<Self>, config: ConfigFile) -> Result<(), Vec<String>> {
        let mut declarations = self.state.lock().await.declarations.clone();
        declarations.retain(|name, it| config.digests.get(name) == Some(&it.digest));
        let is_new = |name: &str| !declarations.contains_key(name);
        let (mut made, mut records, mut problems) = (HashMap::new(), Vec::new(), Vec::new());

        let apis = config.apis.into_iter().filter(|it| is_new(&it.name));
        let apis: Vec<_> = apis.map(DeclaredApi::new).collect();
        let imports = join_all(apis.iter().map(|api| self.import_declared(api))).await;
        for (api, import) in apis.iter().zip(imports) {
            match import {
                Ok(_importing) => {
                    made.insert(api.name().to_owned(), Made::Api { api: api.clone(), _importing });
                }
                Err(error) => {
                    problems.push(format!("the API {} does not import: {error}", api.name()))
                }
            }
        }
        for server in config.servers.into_iter().filter(|it| is_new(&it.name)) {
            let name = server.name.to_string();
            match self.sources.describe_server(server, None) {
                Ok(record) => records.push((name, record)),
                Err(error) => problems.push(format!("the server {name} cannot be used: {error}")),
            }
        }
        if !problems.is_empty() {
            return Err(problems);
        }

        // Nothing can fail from here on, so a file that is refused starts no program.
        for (name, record) in records {
            let source = self.sources.load(&name, Record::Server(record));
            made.insert(name, Made::Server(source.into()));
        }
        for program in config.programs.into_iter().filter(|it| is_new(&it.definition.name)) {
            let name = program.definition.name.to_string();
            made.insert(name, Made::Server(self.run(program).into()));
        }
        for (name, made) in made {
            let digest = config.digests.get(&name).cloned().unwrap_or_default();
            declarations.insert(name, Arc::new(Declaration { digest, made }));
        }
        let mut contents = Contents::default();
        contents
            .skills
            .extend(config.skills.into_iter().map(|it| (it.name.to_string(), it.into())));
        contents.agents.extend(config.agents.into_iter().map(|it| (it.id(), it.into())));
        contents
            .scripts
            .extend(config.scripts.into_iter().map(|it| (it.name.0.clone(), it.into())));
        contents.policies.extend(config.policies.into_iter().map(|it| (it.id(), it.into())));

        let mut state = self.state.lock().await;
        (state.declared, state.declarations) = (contents, declarations);
        self.publish_declared(&mut state);
        Ok(())
    }

    /// Waits a while for each declared source's first answer.
    pub(crate) async fn settle_declared(&self) {
        let sources = self.state.lock().await.declared.sources.clone();
        join_all(sources.values().map(|source| settle(source))).await;
    }

    pub(super) async fn declared_api(&self, name: &str) -> Option<Arc<DeclaredApi>> {
        match &self.state.lock().await.declarations.get(name)?.made {
            Made::Api { api, .. } => Some(api.clone()),
            Made::Server(_) => None,
        }
    }

    pub(super) async fn refuse_if_declared(&self, kind: Kind, name: &str) -> Result<(), ToolError> {
        if !self.state.lock().await.declared.contains(kind, name) {
            return Ok(());
        }
        Err(ToolError::conflict(format!(
            "The {kind} {name:?} is declared in the config file. Change it there."
        )))
    }

    /// Publishes each declared source as it is now.
    pub(super) fn publish_declared(&self, state: &mut State) {
        let sources = state.declarations.iter().map(|(name, it)| match &it.made {
            Made::Api { api, .. } => (name.clone(), api.source()),
            Made::Server(source) => (name.clone(), source.clone()),
        });
        state.declared.sources = sources.collect();
        self.publish(state);
        // The snapshot before would keep a removed program running until someone next asks.
        self.catalogue.snapshot();
    }

    fn run(&self, program: Program) -> Source {
        let Program { definition, folder, lack } = program;
        let Some(lack) = lack else { return self.sources.run(definition, &folder) };
        let message = format!("The MCP server {} cannot be run. {lack}", &*definition.name);
        Source {
            details: Details::Server(Box::default()),
            tools: Err(ToolError::unavailable(message)),
        }
    }
}
