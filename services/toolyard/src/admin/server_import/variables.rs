//! The `${...}`s of Claude Code, Cursor and VS Code.

use std::{
    collections::BTreeMap,
    path::{MAIN_SEPARATOR_STR, Path},
};

use anyhow::{Context, bail};
use serde_json::Value;

use super::client_file::Surroundings;

/// What the variables of one part of a file stand for.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) surroundings: &'a Surroundings<'a>,
    /// The file's.
    pub(super) folder: &'a Path,
    pub(super) workspace: Option<&'a Path>,
    pub(super) inputs: &'a [Value],
    /// In Claude Desktop's file, `${NAME}` is for the program to read.
    pub(super) has_bare_variables: bool,
}

/// An entry's own `env`, as it is written.
pub(super) type OwnEnv = BTreeMap<String, String>;

enum Piece<'a> {
    Text(String),
    Variable { name: String, default: Option<&'a str>, is_bare: bool },
}

impl Scope<'_> {
    /// For the config file, where a variable stays a name, so that no secret is copied.
    pub(super) fn for_program(&self, text: &str, own: &OwnEnv) -> anyhow::Result<String> {
        self.replace(text, |written, name, default, is_bare| {
            let sets_it = own.get(name).is_some_and(|value| !value.contains("${"));
            if is_bare && (sets_it || !self.has_bare_variables) {
                return Ok(written.to_owned());
            }
            if self.surroundings.copies_variables {
                return self.value_of(name, default);
            }
            let default = default.map(plain_default).transpose()?;
            Ok(format!(
                "${{env:{name}{}}}",
                default.map(|it| format!(":-{it}")).unwrap_or_default()
            ))
        })
    }

    /// With every variable's value, for what the gateway stores itself.
    pub(super) fn resolved(&self, text: &str, own: &OwnEnv) -> anyhow::Result<String> {
        self.replace(text, |_, name, default, is_bare| match own.get(name).filter(|_| is_bare) {
            Some(value) => self.resolved(value, &OwnEnv::new()),
            None => self.value_of(name, default),
        })
    }

    /// A path that means the same from any folder.
    pub(super) fn path(&self, text: &str) -> anyhow::Result<String> {
        let path = self.for_program(&with_home(text), &OwnEnv::new())?;
        Ok(match path.starts_with("${") {
            true => path,
            false => self.workspace.unwrap_or(self.folder).join(path).display().to_string(),
        })
    }

    fn value_of(&self, name: &str, default: Option<&str>) -> anyhow::Result<String> {
        match ((self.surroundings.variable)(name), default) {
            (Some(value), _) if !value.is_empty() => Ok(value),
            (_, Some(default)) => plain_default(default),
            (value, None) => value.with_context(|| {
                format!("It needs the variable {name}. Set that, and import again.")
            }),
        }
    }

    fn replace(
        &self,
        mut text: &str,
        variable: impl Fn(&str, &str, Option<&str>, bool) -> anyhow::Result<String>,
    ) -> anyhow::Result<String> {
        let mut replaced = String::new();
        while let Some((before, rest)) = text.split_once("${")
            && let Some((inner, after)) = rest.split_once('}')
        {
            replaced += before;
            replaced += &match self.piece(inner)? {
                Piece::Text(text) => text,
                Piece::Variable { name, default, is_bare } => {
                    variable(&format!("${{{inner}}}"), &name, default, is_bare)?
                }
            };
            text = after;
        }
        Ok(replaced + text)
    }

    fn piece<'a>(&'a self, inner: &'a str) -> anyhow::Result<Piece<'a>> {
        let shown = |path: &Path| Piece::Text(path.display().to_string());
        let workspace = || {
            self.workspace.with_context(|| {
                format!("It uses ${{{inner}}}, and the file is no project's. Pass --workspace.")
            })
        };
        let (name, default) = inner.split_once(":-").map_or((inner, None), |it| (it.0, Some(it.1)));
        let is_name = |name: &str| {
            name.starts_with(|it: char| !it.is_ascii_digit())
                && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        };
        Ok(match name.split_once(':').unwrap_or(("", name)) {
            ("", "workspaceFolder" | "workspaceRoot" | "cwd" | "CLAUDE_PROJECT_DIR") => {
                shown(workspace()?)
            }
            ("", "workspaceFolderBasename") => {
                shown(workspace()?.file_name().unwrap_or_default().as_ref())
            }
            ("", "CLAUDE_PLUGIN_ROOT") => shown(self.folder),
            ("", "userHome") => {
                shown(self.surroundings.home.as_deref().context("This user has no home folder.")?)
            }
            ("", "pathSeparator" | "/") => Piece::Text(MAIN_SEPARATOR_STR.to_owned()),
            ("", name) if is_name(name) => {
                Piece::Variable { name: name.to_owned(), default, is_bare: true }
            }
            ("env", name) => Piece::Variable { name: name.to_owned(), default, is_bare: false },
            ("input", id) => {
                let input = self.inputs.iter().find(|input| input["id"] == id);
                let name = id.to_uppercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_");
                let default = input.and_then(|input| input["default"].as_str());
                Piece::Variable { name: format!("INPUT_{name}"), default, is_bare: false }
            }
            ("command" | "config" | "workspaceFolder", _) => {
                bail!(
                    "It uses ${{{inner:.100}}}, which only the editor can fill in. Write its value instead."
                )
            }
            // Such as a shell's ${file%.txt}.
            _ => Piece::Text(format!("${{{inner}}}")),
        })
    }
}

pub(super) fn with_home(path: &str) -> String {
    match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\'])) {
        Some(rest) => format!("${{userHome}}{rest}"),
        None => path.to_owned(),
    }
}

fn plain_default(default: &str) -> anyhow::Result<String> {
    if default.contains(['{', '}']) {
        bail!("A variable's default cannot hold a brace, or another variable.");
    }
    Ok(default.to_owned())
}
