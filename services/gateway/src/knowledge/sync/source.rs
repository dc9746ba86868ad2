//! A collection's source: as it is written, as it is stored, and as it is shown.

use std::{path::Path, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_tools::{JsonObject, ToolError};
use url::{Origin, Url};

use super::{folder::FolderSource, git::GitSource, tools::ToolsSource, web::WebSource};
use crate::{
    definitions,
    store::{parse, vault::Vault},
};

const SECRET_FIELDS: [&str; 2] = ["secret", "headers"];
/// Shown in their place, and ignored when they are sent back.
const DERIVED_FIELDS: [&str; 2] = ["has_secret", "header_names"];
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(366 * 24 * 60 * 60);
const LARGEST: usize = 64 << 10;

#[derive(Clone)]
pub(crate) struct Source {
    pub(super) kind: Kind,
    pub(super) every: Option<Duration>,
    open: JsonObject,
    secrets: JsonObject,
}

#[derive(Clone)]
pub(super) enum Kind {
    Git(GitSource),
    Web(WebSource),
    Tools(Box<ToolsSource>),
    Folder(FolderSource),
}

#[derive(Serialize, Deserialize)]
struct Stored {
    shown: JsonObject,
    /// As the vault encrypts them, in Base64. Empty if there are none.
    secrets: String,
}

impl Source {
    /// A folder's path starts from that of the config file.
    pub(crate) fn declared(fields: JsonObject, folder: &Path) -> Result<Self, String> {
        let mut source = Self::read(fields)?;
        if let Kind::Folder(it) = &mut source.kind {
            it.path = folder.join(&it.path);
        }
        Ok(source)
    }

    /// If `fields` has no secrets, those of the `stored` source stay, but only for its origin.
    pub(super) fn updating(
        mut fields: JsonObject,
        collection: &str,
        stored: &str,
        vault: &Vault,
    ) -> Result<Self, ToolError> {
        let invalid = |problem| ToolError::invalid(format!("Invalid collection: {problem}."));
        let gives_secrets = SECRET_FIELDS.iter().any(|field| fields.contains_key(*field));
        let old = parse::<Stored>(stored).ok().filter(|old| !old.secrets.is_empty());
        if let Some(old) =
            old.filter(|old| !gives_secrets && old.shown.get("kind") == fields.get("kind"))
        {
            if origin_of(&old.shown) != origin_of(&fields) {
                return Err(ToolError::conflict(
                    "The source's secret or headers were given for another origin, so nothing was \
                     changed. Send them again, or null to drop them.",
                ));
            }
            fields.extend(old.opened(collection, vault)?);
        }
        Self::read(fields).map_err(invalid)
    }

    pub(super) fn open(collection: &str, stored: &str, vault: &Vault) -> Result<Self, ToolError> {
        let stored: Stored =
            serde_json::from_str(stored).map_err(|it| ToolError::invalid(it.to_string()))?;
        let secrets = stored.opened(collection, vault)?;
        Self::read(stored.shown.into_iter().chain(secrets).collect()).map_err(ToolError::internal)
    }

    pub(super) fn sealed(&self, collection: &str, vault: &Vault) -> Result<String, ToolError> {
        let secrets = match self.secrets.is_empty() {
            true => String::new(),
            false => STANDARD.encode(vault.encrypt(&purpose(collection), &self.secrets)?),
        };
        Ok(json!(Stored { shown: self.shown(), secrets }).to_string())
    }

    pub(super) fn shown(&self) -> JsonObject {
        let mut shown = self.open.clone();
        if self.secrets.contains_key("secret") {
            shown.insert("has_secret".into(), true.into());
        }
        if let Some(Value::Object(headers)) = self.secrets.get("headers") {
            shown.insert("header_names".into(), headers.keys().cloned().collect());
        }
        shown
    }

    pub(super) fn shown_of(stored: &str) -> Result<JsonObject, ToolError> {
        Ok(parse::<Stored>(stored)?.shown)
    }

    fn read(mut fields: JsonObject) -> Result<Self, String> {
        if json!(fields).to_string().len() > LARGEST {
            return Err("`source` is over the limit of 64 KiB".to_owned());
        }
        fields.retain(|field, value| !value.is_null() && !DERIVED_FIELDS.contains(&field.as_str()));
        let is_secret = |(field, _): &(String, Value)| SECRET_FIELDS.contains(&field.as_str());
        let (secrets, open) = fields.clone().into_iter().partition(is_secret);
        let every = fields.shift_remove("every").map(|every| interval(&every)).transpose()?;
        let kind = match fields.shift_remove("kind").as_ref().and_then(Value::as_str) {
            Some("git") => definitions::read(fields).map(Kind::Git),
            Some("web") => definitions::read(fields).and_then(WebSource::checked).map(Kind::Web),
            Some("tools") => definitions::read(fields)
                .and_then(ToolsSource::checked)
                .map(|it| Kind::Tools(it.into())),
            Some("folder") => definitions::read(fields).map(Kind::Folder),
            _ => Err("`kind`: expected git, web, tools or folder".to_owned()),
        };
        Ok(Self {
            kind: kind.map_err(|problem| format!("in `source`, {problem}"))?,
            every,
            open,
            secrets,
        })
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        (&self.open, &self.secrets) == (&other.open, &other.secrets)
    }
}

impl Stored {
    fn opened(&self, collection: &str, vault: &Vault) -> Result<JsonObject, ToolError> {
        if self.secrets.is_empty() {
            return Ok(JsonObject::new());
        }
        let sealed = STANDARD.decode(&self.secrets).ok();
        sealed.and_then(|sealed| vault.decrypt(&purpose(collection), sealed)).ok_or_else(|| {
            ToolError::unavailable(
                "The source's secret was stored under another key. Give every gateway the same \
                 TOOLYARD_GATEWAY_KEY, or send the secret again in an update.",
            )
        })
    }
}

fn purpose(collection: &str) -> String {
    format!("collection {collection}")
}

fn origin_of(fields: &JsonObject) -> Option<Origin> {
    Some(Url::parse(fields.get("url")?.as_str()?).ok()?.origin())
}

fn interval(given: &Value) -> Result<Duration, String> {
    let every = given.as_str().and_then(|text| humantime::parse_duration(text).ok());
    (every.filter(|every| (SHORTEST_INTERVAL..=LONGEST_INTERVAL).contains(every))).ok_or_else(
        || "in `source`, `every`: expected a time such as 15m or 1d, from 1s to a year".to_owned(),
    )
}
