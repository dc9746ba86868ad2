//! The flags that describe a collection's source.

use std::{
    env,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use clap::Args;
use serde_json::{Map, Value};

use super::{given, list};
use crate::admin::header_object;

/// The gateway's limit on a whole source.
const LARGEST_FILE: u64 = 64 << 10;

#[derive(Args)]
#[command(next_help_heading = "Source")]
pub(super) struct SourceArgs {
    /// Follow this Git repository, over HTTP or HTTPS
    #[arg(long, value_name = "URL", conflicts_with_all = ["web", "source"])]
    git: Option<String>,
    /// The repository's branch [default: its main one]
    #[arg(long)]
    branch: Option<String>,
    /// Take only the repository's files that match; may be repeated
    #[arg(long = "path", value_name = "PATTERN")]
    paths: Vec<String>,
    /// Follow the web pages under this address
    #[arg(long, value_name = "URL", conflicts_with = "source")]
    web: Option<String>,
    /// Store only the pages that match; may be repeated
    #[arg(long, value_name = "PATTERN")]
    include: Vec<String>,
    /// The most pages to visit
    #[arg(long, value_name = "N")]
    max_pages: Option<u64>,
    /// Send this header to the site; may be repeated
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// A whole source of any kind, as JSON or as a file that holds it
    #[arg(long, value_name = "FILE_OR_JSON")]
    source: Option<String>,
    /// How often to sync, such as 15m or 1d, or `never` for only on request
    #[arg(long, value_name = "TIME")]
    every: Option<String>,
    /// The environment variable that holds the source's token, or for Git its user:password
    #[arg(long, value_name = "VARIABLE", conflicts_with = "secret_file")]
    secret_env: Option<String>,
    /// The file that holds it
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// The header in which a site takes the secret [default: as a bearer token]
    #[arg(long, value_name = "NAME")]
    secret_header: Option<String>,
}

impl SourceArgs {
    /// The `present` source as the flags change it, or `None` if there are no flags.
    pub(super) fn applied_to(&self, present: &Value) -> anyhow::Result<Option<Value>> {
        let (changes, secret) = (self.changes()?, self.secret()?);
        let mut source = match &self.source {
            Some(whole) => read_source(whole)?,
            None if changes.is_empty() && secret.is_none() => return Ok(None),
            None => {
                let keeps_kind = changes.get("kind").is_none_or(|kind| *kind == present["kind"]);
                present.as_object().filter(|_| keeps_kind).cloned().unwrap_or_default()
            }
        };
        source.extend(changes);
        let mut source = Value::Object(source);
        let kind = source["kind"].as_str().map(str::to_owned);
        let kind =
            kind.context("Name the source with --git, --web, or --source and its `kind`.")?;
        self.check_fit(&kind)?;
        match (secret, kind.as_str()) {
            (None, _) => {}
            (Some(secret), "git") => source["secret"] = secret.into(),
            (Some(secret), "web") => {
                let (name, value) = match &self.secret_header {
                    Some(name) => (name.clone(), secret),
                    None => ("Authorization".to_owned(), format!("Bearer {secret}")),
                };
                let mut headers = source["headers"].as_object().cloned().unwrap_or_default();
                headers.insert(name, value.into());
                source["headers"] = headers.into();
            }
            (Some(_), _) => bail!("Only a Git or a web source takes a secret."),
        }
        Ok(Some(source))
    }

    fn changes(&self) -> anyhow::Result<Map<String, Value>> {
        let kind = self.git.as_ref().map(|_| "git").or(self.web.as_ref().map(|_| "web"));
        let headers = Some(header_object(&self.header)?).filter(|all| !all.is_empty());
        let every = self.every.as_deref().map(|time| (time != "never").then_some(time));
        Ok(given([
            ("kind", kind.map(Value::from)),
            ("url", self.git.as_deref().or(self.web.as_deref()).map(Value::from)),
            ("branch", self.branch.as_deref().map(Value::from)),
            ("paths", list(&self.paths)),
            ("include", list(&self.include)),
            ("max_pages", self.max_pages.map(Value::from)),
            ("headers", headers.map(Value::from)),
            ("every", every.map(Value::from)),
        ]))
    }

    fn check_fit(&self, kind: &str) -> anyhow::Result<()> {
        for (flag, is_given, own_kind) in [
            ("--branch", self.branch.is_some(), "git"),
            ("--path", !self.paths.is_empty(), "git"),
            ("--include", !self.include.is_empty(), "web"),
            ("--max-pages", self.max_pages.is_some(), "web"),
            ("--header", !self.header.is_empty(), "web"),
            ("--secret-header", self.secret_header.is_some(), "web"),
        ] {
            ensure!(!is_given || kind == own_kind, "{flag} is only for a {own_kind} source.");
        }
        Ok(())
    }

    /// No error quotes a flag's value, in case the secret itself was put there.
    fn secret(&self) -> anyhow::Result<Option<String>> {
        let secret = match (&self.secret_env, &self.secret_file) {
            (Some(name), _) => {
                env::var(name).ok().context("The variable that --secret-env names is not set.")?
            }
            (_, Some(path)) => read_file(path).context("cannot read the --secret-file")?,
            _ if self.secret_header.is_some() => {
                bail!("--secret-header needs --secret-env or --secret-file.")
            }
            _ => return Ok(None),
        };
        ensure!(!secret.trim().is_empty(), "The secret is empty.");
        Ok(Some(secret.trim().to_owned()))
    }
}

fn read_source(given: &str) -> anyhow::Result<Map<String, Value>> {
    let text = match given.trim_start().starts_with('{') {
        true => given.to_owned(),
        false => read_file(given.as_ref()).context("--source is no JSON object, and no file")?,
    };
    match serde_json::from_str(&text).context("--source is not valid JSON")? {
        Value::Object(source) => Ok(source),
        _ => bail!("--source must be a JSON object."),
    }
}

fn read_file(path: &Path) -> anyhow::Result<String> {
    let mut text = String::new();
    File::open(path)?.take(LARGEST_FILE + 1).read_to_string(&mut text)?;
    ensure!(text.len() as u64 <= LARGEST_FILE, "it is over the limit of 64 KiB");
    Ok(text)
}
