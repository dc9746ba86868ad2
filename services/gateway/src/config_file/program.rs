//! A server's program, with its folder, its `env_file` and its `${env:NAME}`s worked out.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use toolyard_tools::JsonObject;

use super::Files;
use crate::definitions::{self, CommandDefinition};

const REFERENCE: &str = "${env:";

pub(crate) struct Program {
    pub(crate) definition: CommandDefinition,
    /// Where it runs.
    pub(crate) folder: PathBuf,
    /// Why it cannot run. That is a fault of this machine, so the rest of the file holds.
    pub(crate) lack: Option<String>,
}

#[derive(Deserialize)]
struct Places {
    #[serde(default)]
    cwd: String,
    env_file: Option<String>,
}

impl Program {
    pub(super) fn read(
        mut fields: JsonObject,
        folder: &Path,
        files: &mut Files,
    ) -> Result<Self, String> {
        let places = ["cwd", "env_file"].into_iter().filter_map(|it| fields.shift_remove_entry(it));
        let places = definitions::read(places.collect())?;
        let definition = definitions::read(fields)?;
        let mut program = Self { definition, folder: folder.to_owned(), lack: None };
        program.lack = program.complete(places, files).err();
        Ok(program)
    }

    fn complete(&mut self, mut places: Places, files: &mut Files) -> Result<(), String> {
        let CommandDefinition { command, args, env, .. } = &mut self.definition;
        let texts = [command, &mut places.cwd].into_iter().chain(args).chain(env.values_mut());
        for text in texts.chain(&mut places.env_file) {
            *text = expand(text)?;
        }
        if let Some(path) = places.env_file.map(|file| self.folder.join(file)) {
            let unreadable =
                |cause| format!("Its `env_file` {} cannot be read: {cause}.", path.display());
            let text = files.read(&path).map_err(|error| unreadable(error.to_string()))?;
            let lines = dotenvy::from_read_iter(text.trim_start_matches('\u{feff}').as_bytes());
            // The library's message would quote the line, which may hold a key.
            let values: Vec<_> = lines.collect::<Result<_, _>>().map_err(|_| {
                unreadable(
                    "a line is not NAME=value; put a value with spaces in single quotes".into(),
                )
            })?;
            *env = values.into_iter().chain(std::mem::take(env)).collect();
        }
        if !places.cwd.is_empty() {
            self.folder.push(places.cwd);
        }
        Ok(())
    }
}

/// Fills in each `${env:NAME}` and `${env:NAME:-default}` from the gateway's environment.
fn expand(mut text: &str) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once(REFERENCE)
        && let Some((inner, after)) = rest.split_once('}')
    {
        let (name, default) = inner.split_once(":-").map_or((inner, None), |it| (it.0, Some(it.1)));
        let value = std::env::var(name).ok().filter(|it| !it.is_empty() || default.is_none());
        let value = value.as_deref().or(default).ok_or_else(|| {
            format!("It needs the variable {name:.100}, which the gateway was started without.")
        })?;
        expanded.extend([before, value]);
        text = after;
    }
    Ok(expanded + text)
}
