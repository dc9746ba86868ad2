//! The TOML file of APIs, servers, skills, agents, policies, scripts and collections.

mod files;
mod program;
pub(crate) mod samples;
mod watcher;

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use toolyard_tools::JsonObject;

pub(crate) use self::{
    files::Files,
    program::Program,
    watcher::{ConfigState, ConfigWatcher},
};
use crate::{
    definitions::{self, Agent, ApiDefinition, ServerDefinition, Skill, policy::Policy},
    knowledge::{
        collections::{CollectionDefinition, DeclaredCollection},
        sync::Source,
    },
    scripts::SavedScript,
    secrets::hash,
};

#[derive(Default)]
pub(crate) struct ConfigFile {
    pub(crate) apis: Vec<ApiDefinition>,
    pub(crate) servers: Vec<ServerDefinition>,
    pub(crate) programs: Vec<Program>,
    /// For each of those three, by name, a digest of all that defines it.
    pub(crate) digests: HashMap<String, String>,
    pub(crate) skills: Vec<Skill>,
    pub(crate) agents: Vec<Agent>,
    pub(crate) policies: Vec<Policy>,
    pub(crate) scripts: Vec<SavedScript>,
    pub(crate) collections: Vec<DeclaredCollection>,
    /// The file's folder, where its relative paths start.
    folder: PathBuf,
}

impl ConfigFile {
    /// Any file that the text names is read through `files`.
    pub(crate) fn parse(text: &str, folder: &Path, files: &mut Files) -> Result<Self, Vec<String>> {
        let sections: JsonObject = toml::from_str(text).map_err(|error| {
            // The library's own report would quote the line, which may hold a key.
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            vec![format!("line {}: {}", 1 + before.matches('\n').count(), error.message())]
        })?;
        let mut config = Self { folder: folder.to_owned(), ..Self::default() };
        let (mut problems, mut names) = (Vec::new(), HashSet::new());
        for (section, entries) in sections {
            match (section.as_str(), entries) {
                (
                    "apis" | "servers" | "skills" | "agents" | "policies" | "scripts"
                    | "collections",
                    Value::Array(entries),
                ) => {
                    for (number, entry) in (1..).zip(entries) {
                        let problem = match config.add(&section, entry, files) {
                            Ok(name) if names.insert(name.clone()) => continue,
                            Ok((kind, name)) => format!("another {kind} is named {name:?}"),
                            Err(problem) => problem,
                        };
                        problems.push(format!("[[{section}]] number {number}: {problem}"));
                    }
                }
                _ => problems.push(format!(
                    "`{section}`: expected only [[apis]], [[servers]], [[skills]], [[agents]], \
                     [[policies]], [[scripts]] and [[collections]], each in double brackets"
                )),
            }
        }
        if problems.is_empty() { Ok(config) } else { Err(problems) }
    }

    /// Returns the entry's kind and name, which together must be unique.
    fn add(
        &mut self,
        section: &str,
        entry: Value,
        files: &mut Files,
    ) -> Result<(&'static str, String), String> {
        let Value::Object(fields) = entry else { return Err("expected a table".into()) };
        Ok(match section {
            "apis" | "servers" => {
                ("API or server", self.add_source(section == "apis", fields, files)?)
            }
            "skills" => {
                ("skill", self.skills.push_mut(definitions::read(fields)?).name.to_string())
            }
            "scripts" => {
                ("script", self.scripts.push_mut(definitions::read(fields)?).name.0.clone())
            }
            "policies" => ("policy", self.policies.push_mut(definitions::read(fields)?).id()),
            "collections" => {
                let mut collection: CollectionDefinition = definitions::read(fields)?;
                let source = collection.source.take().map(|it| Source::declared(it, &self.folder));
                (
                    "collection",
                    self.collections.push_mut((collection, source.transpose()?)).0.name.0.clone(),
                )
            }
            _ => ("agent", self.agents.push_mut(definitions::read(fields)?).id()),
        })
    }

    /// Returns the source's name.
    fn add_source(
        &mut self,
        is_api: bool,
        mut fields: JsonObject,
        files: &mut Files,
    ) -> Result<String, String> {
        if is_api {
            self.read_spec_file(&mut fields, files)?;
        }
        let mut defining = json!([is_api, fields, null]);
        let name = if is_api {
            &self.apis.push_mut(definitions::read(fields)?).name
        } else if fields.contains_key("command") {
            let program = self.programs.push_mut(Program::read(fields, &self.folder, files)?);
            // Its `env_file` may have changed.
            defining[2] = json!([program.definition.env, program.lack]);
            &program.definition.name
        } else {
            &self.servers.push_mut(definitions::read(fields)?).name
        };
        self.digests.insert(name.to_string(), hash(&defining.to_string()));
        Ok(name.to_string())
    }

    fn read_spec_file(&self, fields: &mut JsonObject, files: &mut Files) -> Result<(), String> {
        let given = ["spec_url", "spec", "spec_file"].iter().filter(|it| fields.contains_key(**it));
        if given.count() != 1 {
            return Err("give exactly one of `spec_url`, `spec` and `spec_file`".into());
        }
        if let Some(file) = fields.shift_remove("spec_file") {
            let path = self.folder.join(file.as_str().ok_or("`spec_file`: expected a path")?);
            let text = files
                .read(&path)
                .map_err(|error| format!("`spec_file`: cannot read {}: {error}", path.display()))?;
            fields.insert("spec".into(), text.into());
        }
        Ok(())
    }
}
