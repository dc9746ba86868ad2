//! Adding, replacing and removing entries. A change is in the catalogue when its call returns.

use std::sync::Arc;

use serde::Serialize;
use toolyard_sql::{read_error, store_error};
use toolyard_tools::{Effect, ToolError};

use super::{FIRST_ANSWER, Kind, Registry, parse, sources::Record};
use crate::{
    catalogue::{Snapshot, no_such},
    definitions::{Agent, ApiDefinition, ServerDefinition, Skill, policy::Policy},
    scripts::{self, SavedScript},
    source::source_of,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Write {
    /// The name must be free.
    Create,
    /// The entry must exist.
    Replace,
}

impl Registry {
    /// The catalogue, with every change that any replica has acknowledged.
    pub(crate) async fn current(&self) -> Result<Arc<Snapshot>, ToolError> {
        self.reload().await?;
        Ok(self.catalogue.snapshot())
    }

    pub(crate) async fn put_api(&self, api: ApiDefinition, write: Write) -> Result<(), ToolError> {
        let name = api.name.clone();
        let (earlier, revision) = match self.to_replace(Kind::Source, &name, write).await? {
            Some((record, revision)) => match parse(&record)? {
                Record::Api(record) => (Some(record), Some(revision)),
                Record::Server(_) => return Err(no_such("API", &name)),
            },
            None => (None, None),
        };
        let record = Record::Api(self.sources.import(api, earlier).await?);
        self.put_source(&name, &record, revision).await
    }

    /// Imports an API's document again. If that fails, its tools stay as they are.
    pub(crate) async fn sync_api(&self, name: &str) -> Result<(), ToolError> {
        if let Some(api) = self.declared_api(name).await {
            return self.sync_declared(&api).await;
        }
        let stored = self.to_replace(Kind::Source, name, Write::Replace).await?;
        let (record, revision) = stored.ok_or_else(|| no_such("API", name))?;
        let Record::Api(record) = parse(&record)? else { return Err(no_such("API", name)) };
        let record = Record::Api(self.sources.import_again(name, record).await?);
        self.put(Kind::Source, name, &record, Some(revision)).await
    }

    /// A server that is down is added all the same, and its tools appear when it does.
    pub(crate) async fn put_server(
        &self,
        server: ServerDefinition,
        write: Write,
    ) -> Result<(), ToolError> {
        let name = server.name.clone();
        let (earlier, revision) = match self.to_replace(Kind::Source, &name, write).await? {
            Some((record, revision)) => match parse(&record)? {
                Record::Server(record) => (Some(record), Some(revision)),
                Record::Api(_) => return Err(no_such("server", &name)),
            },
            None => (None, None),
        };
        let record = Record::Server(self.sources.describe_server(server, earlier)?);
        if revision.is_none() && self.catalogue.snapshot().contents.known.contains_key(&*name) {
            // The config file once had a server of this name.
            self.store.remove(Kind::KnownTools, &name).await.map_err(store_error)?;
        }
        self.put_source(&name, &record, revision).await?;
        let Some(source) = self.catalogue.snapshot().contents.sources.get(&*name).cloned() else {
            return Ok(());
        };
        let settled = match source.probe_within(FIRST_ANSWER).await {
            Err(error) if error.refuses_credential() => self.discover_auth(&name).await,
            _ => self.trust_first_list(&name, &source).await,
        };
        settled.map_err(|error| error.with_effect(Effect::Done))
    }

    async fn discover_auth(&self, name: &str) -> Result<(), ToolError> {
        if let Some((record, revision)) =
            self.to_replace(Kind::Source, name, Write::Replace).await?
            && let Record::Server(record) = parse(&record)?
            && let Some(record) = self.sources.with_discovered_auth(name, record).await?
        {
            self.put_source(name, &Record::Server(record), Some(revision)).await?;
        }
        Ok(())
    }

    /// Also deletes the connections that the source can no longer use.
    async fn put_source(
        &self,
        name: &str,
        record: &Record,
        replaces: Option<i64>,
    ) -> Result<(), ToolError> {
        self.put(Kind::Source, name, record, replaces).await?;
        let source = self.catalogue.snapshot().contents.sources.get(name).cloned();
        let Some(Ok(tools)) = source.map(|source| source.tools.clone()) else { return Ok(()) };
        let access = tools.access().filter(|access| access.unchanging().is_none());
        let forgetting = self.sources.connections.forget_outdated(name, access.map(|it| &**it));
        forgetting.await.map_err(|error| store_error(error).with_effect(Effect::Done))
    }

    /// Refuses a tool that is surely not there, unless the skill had it already.
    pub(crate) async fn put_skill(&self, skill: Skill, write: Write) -> Result<(), ToolError> {
        let earlier = self.to_replace(Kind::Skill, &skill.name, write).await?;
        let snapshot = self.current().await?;
        let had = snapshot.contents.skills.get(&*skill.name).map_or(&[][..], |had| &had.tools);
        for tool in snapshot.missing_tools(&skill).filter(|tool| !had.contains(tool)) {
            self.catalogue.refuse_if_unknown(tool).await?;
        }
        self.put(Kind::Skill, &skill.name, &skill, earlier.map(|(_, revision)| revision)).await
    }

    /// Refuses a skill that is not there, unless the agent had it already.
    pub(crate) async fn put_agent(&self, agent: Agent, write: Write) -> Result<(), ToolError> {
        let id = agent.id();
        let earlier = self.to_replace(Kind::Agent, &id, write).await?;
        let snapshot = self.current().await?;
        let had = snapshot.contents.agents.get(&id).map_or(&[][..], |had| &had.skills);
        if let Some(skill) = snapshot.missing_skills(&agent).find(|skill| !had.contains(skill)) {
            return Err(ToolError::invalid(format!("`skills`: {}", no_such("skill", skill))));
        }
        self.put(Kind::Agent, &id, &agent, earlier.map(|(_, revision)| revision)).await
    }

    pub(crate) async fn put_policy(&self, policy: Policy, write: Write) -> Result<(), ToolError> {
        let id = policy.id();
        let earlier = self.to_replace(Kind::Policy, &id, write).await?;
        self.put(Kind::Policy, &id, &policy, earlier.map(|(_, revision)| revision)).await
    }

    pub(crate) async fn put_script(
        &self,
        script: &SavedScript,
        write: Write,
    ) -> Result<(), ToolError> {
        if self.current().await?.contents.sources.contains_key(scripts::SOURCE) {
            let message = "An API or a server is named `script`, as the tools of saved scripts are. Rename it first.";
            return Err(ToolError::conflict(message));
        }
        let earlier = self.to_replace(Kind::Script, &script.name.0, write).await?;
        self.put(Kind::Script, &script.name.0, script, earlier.map(|(_, revision)| revision)).await
    }

    /// Adds an entry unless its name is taken.
    pub(crate) async fn add_sample(
        &self,
        kind: Kind,
        name: &str,
        record: &(impl Serialize + Sync),
    ) -> Result<(), ToolError> {
        if self.catalogue.snapshot().contents.contains(kind, name) {
            return Ok(());
        }
        self.write(kind, name, record, None).await.map(drop)
    }

    /// Takes a tool out of the catalogue, until it is restored or its source is removed.
    pub(crate) async fn delete_tool(&self, name: &str) -> Result<(), ToolError> {
        let snapshot = self.current().await?;
        let name = &snapshot.specs[snapshot.whole().find(name)?].name;
        if snapshot.contents.scripts.values().any(|script| script.tool() == *name) {
            return Err(ToolError::conflict(format!(
                "{name} is a saved script. Remove the script instead."
            )));
        }
        let Some(source) = source_of(name).and_then(|it| snapshot.contents.sources.get(it)) else {
            return Err(ToolError::conflict(format!(
                "{name} is built in, and cannot be deleted. A policy can deny it."
            )));
        };
        let identity = source.tools.as_ref().ok().and_then(|tools| tools.identity(name));
        self.write(Kind::DeletedTool, name, &identity, None).await.map(drop)
    }

    pub(crate) async fn remove(&self, kind: Kind, name: &str) -> Result<(), ToolError> {
        self.to_replace(kind, name, Write::Replace).await?;
        self.store.remove(kind, name).await.map_err(store_error)?;
        self.reload().await.map_err(|error| error.with_effect(Effect::Done))
    }

    /// The record and revision that a write will replace. Fails if it is the wrong kind of write.
    async fn to_replace(
        &self,
        kind: Kind,
        name: &str,
        write: Write,
    ) -> Result<Option<(String, i64)>, ToolError> {
        self.refuse_if_declared(kind, name).await?;
        // PostgreSQL would refuse the query, and no name has this in it.
        let stored = match name.contains('\0') {
            true => None,
            false => self.store.get(kind, name).await.map_err(read_error)?,
        };
        match (write, stored) {
            (Write::Create, Some(_)) => Err(taken(kind, name)),
            (Write::Replace, None) => Err(no_such(kind, name)),
            (_, stored) => Ok(stored),
        }
    }

    async fn put(
        &self,
        kind: Kind,
        name: &str,
        record: &(impl Serialize + Sync),
        replaces: Option<i64>,
    ) -> Result<(), ToolError> {
        match (self.write(kind, name, record, replaces).await?, replaces) {
            (true, _) => Ok(()),
            (false, None) => Err(taken(kind, name)),
            (false, Some(_)) => Err(ToolError::conflict(format!(
                "Someone else changed the {kind} {name:?} meanwhile. Try again."
            ))),
        }
    }

    pub(super) async fn write(
        &self,
        kind: Kind,
        name: &str,
        record: &(impl Serialize + Sync),
        replaces: Option<i64>,
    ) -> Result<bool, ToolError> {
        let record = serde_json::to_string(record).map_err(ToolError::internal)?;
        let is_written =
            self.store.put(kind, name, &record, replaces).await.map_err(store_error)?;
        let effect = if is_written { Effect::Done } else { Effect::None };
        self.reload().await.map_err(|error| error.with_effect(effect))?;
        Ok(is_written)
    }
}

fn taken(kind: Kind, name: &str) -> ToolError {
    ToolError::conflict(format!(
        "The {kind} {name:?} already exists. Remove it first, or change it with PUT."
    ))
}
