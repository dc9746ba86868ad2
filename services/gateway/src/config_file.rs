//! The TOML file of APIs, servers, skills, agents, policies and collections that `--config` names.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use toolyard_runtime::Settings;
use toolyard_tools::JsonObject;

use crate::{
    collections::CollectionDefinition,
    definitions::{self, Agent, ApiDefinition, CommandDefinition, ServerDefinition, Skill},
    policy::Policy,
    sync::Source,
};

const SETTING: &str = "TOOLYARD_CONFIG";

#[derive(Default)]
pub(crate) struct ConfigFile {
    pub(crate) apis: Vec<ApiDefinition>,
    pub(crate) servers: Vec<ServerDefinition>,
    pub(crate) commands: Vec<CommandDefinition>,
    pub(crate) skills: Vec<Skill>,
    pub(crate) agents: Vec<Agent>,
    pub(crate) policies: Vec<Policy>,
    pub(crate) collections: Vec<(CollectionDefinition, Option<Source>)>,
    /// The file's folder, where its relative paths start.
    pub(crate) folder: PathBuf,
}

impl ConfigFile {
    /// Reads the file now, so that its problems are reported with those of the other settings.
    pub(crate) fn read(settings: &Settings) -> Self {
        let Some(path) = settings.optional::<PathBuf>(SETTING) else { return Self::default() };
        let read =
            || Ok::<_, std::io::Error>((fs::read_to_string(&path)?, std::path::absolute(&path)?));
        let parsed = read()
            .map_err(|error| vec![error.to_string()])
            .and_then(|(text, path)| Self::parse(&text, path.parent().unwrap_or(&path)));
        parsed.unwrap_or_else(|problems| {
            let problems = problems.join("\n    ");
            settings.reject(SETTING, format!("{} cannot be used:\n    {problems}", path.display()));
            Self::default()
        })
    }

    pub(crate) fn parse(text: &str, folder: &Path) -> Result<Self, Vec<String>> {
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
                    "apis" | "servers" | "skills" | "agents" | "policies" | "collections",
                    Value::Array(entries),
                ) => {
                    for (number, entry) in (1..).zip(entries) {
                        let problem = match config.add(&section, entry) {
                            Ok(name) if names.insert(name.clone()) => continue,
                            Ok((kind, name)) => format!("another {kind} is named {name:?}"),
                            Err(problem) => problem,
                        };
                        problems.push(format!("[[{section}]] number {number}: {problem}"));
                    }
                }
                _ => problems.push(format!(
                    "`{section}`: expected only [[apis]], [[servers]], [[skills]], [[agents]], \
                     [[policies]] and [[collections]], each in double brackets"
                )),
            }
        }
        if problems.is_empty() { Ok(config) } else { Err(problems) }
    }

    /// Returns the entry's kind and name, which together must be unique.
    fn add(&mut self, section: &str, entry: Value) -> Result<(&'static str, String), String> {
        const SOURCE: &str = "API or server";
        let Value::Object(mut fields) = entry else { return Err("expected a table".into()) };
        Ok(match section {
            "apis" => {
                self.read_spec_file(&mut fields)?;
                (SOURCE, self.apis.push_mut(definitions::read(fields)?).name.to_string())
            }
            "servers" if fields.contains_key("command") => {
                (SOURCE, self.commands.push_mut(definitions::read(fields)?).name.to_string())
            }
            "servers" => {
                (SOURCE, self.servers.push_mut(definitions::read(fields)?).name.to_string())
            }
            "skills" => {
                ("skill", self.skills.push_mut(definitions::read(fields)?).name.to_string())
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

    fn read_spec_file(&self, fields: &mut JsonObject) -> Result<(), String> {
        let given = ["spec_url", "spec", "spec_file"].iter().filter(|it| fields.contains_key(**it));
        if given.count() != 1 {
            return Err("give exactly one of `spec_url`, `spec` and `spec_file`".into());
        }
        if let Some(file) = fields.shift_remove("spec_file") {
            let path = self.folder.join(file.as_str().ok_or("`spec_file`: expected a path")?);
            let text = fs::read_to_string(&path)
                .map_err(|error| format!("`spec_file`: cannot read {}: {error}", path.display()))?;
            fields.insert("spec".into(), text.into());
        }
        Ok(())
    }
}
