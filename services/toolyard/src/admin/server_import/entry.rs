//! One server of a client's file, in Toolyard's terms.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, bail, ensure};
use serde::Serialize;
use serde_json::Value;
use url::Url;

use super::{
    mcp_remote,
    variables::{OwnEnv, Scope, with_home},
};

pub(super) const DISABLED: &str = "It is disabled.";
pub(super) const ITSELF: &str = "It is Toolyard itself.";
const URL_FIELDS: [&str; 3] = ["url", "serverUrl", "httpUrl"];
/// The other fields that are read, and those that lose nothing by being left out.
const KNOWN_FIELDS: &str = "command args env envFile cwd headers type transport transportType \
                            disabled enabled name description gallery version";

pub(super) struct Entry {
    pub(super) name: String,
    pub(super) written_name: String,
    pub(super) server: anyhow::Result<Server>,
    pub(super) notes: Vec<String>,
}

#[derive(PartialEq)]
pub(super) enum Server {
    Remote(Remote),
    Program(Program),
    /// Not imported, for this reason.
    Left(&'static str),
}

#[derive(PartialEq, Serialize)]
pub(super) struct Remote {
    pub(super) url: Url,
    pub(super) headers: BTreeMap<String, String>,
}

#[derive(PartialEq, Serialize)]
pub(super) struct Program {
    pub(super) command: String,
    pub(super) args: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) env_file: Option<String>,
    pub(super) cwd: Option<String>,
}

impl Entry {
    pub(super) fn read(name: &str, fields: &Value, scope: &Scope<'_>) -> Self {
        let server = Server::read(fields, scope);
        let is_known = |it: &str| {
            URL_FIELDS.into_iter().chain(KNOWN_FIELDS.split(' ')).any(|known| known == it)
        };
        let others = fields.as_object().into_iter().flatten();
        let others =
            others.filter(|(field, value)| !is_known(field) && **value != Value::Array(Vec::new()));
        let others: Vec<_> = others.map(|(field, _)| format!("`{field:.64}`")).collect();
        let is_noted = !others.is_empty() && server.as_ref().is_ok_and(|it| it.kind().is_some());
        let notes = is_noted.then(|| format!("Not carried over: {}.", others.join(", ")));
        Self {
            name: name.to_owned(),
            written_name: name.to_owned(),
            server,
            notes: Vec::from_iter(notes),
        }
    }
}

impl Server {
    pub(super) fn kind(&self) -> Option<&'static str> {
        match self {
            Self::Remote(_) => Some("url"),
            Self::Program(_) => Some("program"),
            Self::Left(_) => None,
        }
    }

    fn read(fields: &Value, scope: &Scope<'_>) -> anyhow::Result<Self> {
        let flag = |name| scalar(&fields[name]).map(|it| it.to_lowercase());
        if flag("disabled").as_deref() == Some("true")
            || flag("enabled").as_deref() == Some("false")
        {
            return Ok(Self::Left(DISABLED));
        }
        let url =
            URL_FIELDS.iter().find_map(|field| text(fields, field).transpose()).transpose()?;
        let own = texts_by_name(fields, "env")?;
        let words = match (text(fields, "command")?, url) {
            (Some(command), None) => words_of(command, fields)?,
            (Some(command), _) if fields["type"] == "stdio" => words_of(command, fields)?,
            (Some(_), _) if fields["type"].is_null() => {
                bail!("It has a `command` and a `url`, and no `type` to choose by.")
            }
            (_, Some(url)) => {
                return Remote::read(url, texts_by_name(fields, "headers")?, &own, scope);
            }
            (None, None) => bail!("It has neither a `command` nor a `url`."),
        };
        if is_toolyard(&words) {
            return Ok(Self::Left(ITSELF));
        }
        if let Some((url, headers)) =
            mcp_remote::unwrap(&words).filter(|_| fields["envFile"].is_null())
        {
            return Remote::read(url, headers, &own, scope);
        }
        let workspace = scope.workspace.map(|folder| folder.display().to_string());
        let mut words = words.iter().map(|word| scope.for_program(word, &own));
        let env =
            own.iter().map(|(name, it)| Ok((name.clone(), scope.for_program(it, &OwnEnv::new())?)));
        Ok(Self::Program(Program {
            command: words.next().transpose()?.unwrap_or_default(),
            args: words.collect::<anyhow::Result<_>>()?,
            env: env.collect::<anyhow::Result<_>>()?,
            env_file: text(fields, "envFile")?.map(|it| scope.path(it)).transpose()?,
            cwd: text(fields, "cwd")?.map(|it| scope.path(it)).transpose()?.or(workspace),
        }))
    }
}

impl Remote {
    fn read(
        url: &str,
        mut headers: BTreeMap<String, String>,
        own: &OwnEnv,
        scope: &Scope<'_>,
    ) -> anyhow::Result<Server> {
        let url = Url::parse(&scope.resolved(url, own)?).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("Its URL must start with http:// or https://.")?;
        for value in headers.values_mut() {
            *value = scope.resolved(value, own)?;
        }
        Ok(Server::Remote(Self { url, headers }))
    }
}

/// The program's name, as on any platform.
pub(super) fn program_name(command: &str) -> &str {
    let file = command.rsplit(['/', '\\']).next().unwrap_or(command);
    file.trim_end_matches(".exe").trim_end_matches(".cmd")
}

/// A gateway that ran itself would read the same config file, and run itself again.
fn is_toolyard(words: &[String]) -> bool {
    let is_gateway = words.first().is_some_and(|it| program_name(it) == "gateway")
        && words.iter().any(|it| it == "stdio" || it == "--transport=stdio");
    is_gateway
        || words
            .windows(2)
            .any(|it| program_name(&it[0]) == "toolyard" && matches!(&*it[1], "serve" | "connect"))
}

/// The command and its arguments. Cursor lets `command` be a whole command line.
fn words_of(command: &str, fields: &Value) -> anyhow::Result<Vec<String>> {
    let is_line = command.split_once(' ').is_some_and(|(first, _)| {
        first.starts_with('"') || !first.contains(['/', '\\', '$']) || Path::new(first).is_file()
    });
    let mut words = match is_line && !Path::new(command).exists() {
        // A backslash is part of a Windows path, and no escape.
        true => shlex::split(&command.replace('\\', "\\\\"))
            .context("Its `command` has an open quote.")?,
        false => vec![command.to_owned()],
    };
    let program = words.first_mut().context("Its `command` is empty.")?;
    *program = with_home(program);
    let args = match &fields["args"] {
        Value::Null => Some(Vec::new()),
        args => args.as_array().and_then(|args| args.iter().map(scalar).collect()),
    };
    words.extend(args.context("Its `args` must be a list of strings.")?);
    Ok(words)
}

fn text<'a>(fields: &'a Value, name: &str) -> anyhow::Result<Option<&'a str>> {
    ensure!(fields[name].is_string() || fields[name].is_null(), "Its `{name}` must be a string.");
    Ok(fields[name].as_str().map(str::trim).filter(|text| !text.is_empty()))
}

/// A `null` unsets a variable, and so is left out.
fn texts_by_name(fields: &Value, name: &str) -> anyhow::Result<BTreeMap<String, String>> {
    let Some(given) = fields.get(name).filter(|it| !it.is_null()) else {
        return Ok(BTreeMap::new());
    };
    let texts = given.as_object().and_then(|given| {
        let set = given.iter().filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| Some((name.clone(), scalar(value)?))).collect()
    });
    texts.with_context(|| format!("Its `{name}` must be an object of strings."))
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
