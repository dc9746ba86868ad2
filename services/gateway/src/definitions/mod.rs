//! What a user writes to add something, in the admin API and in the config file alike.
//!
//! Each rule is kept by a type, so a definition that has been read is well formed.

pub(crate) mod policy;

use std::{
    collections::BTreeMap,
    fmt,
    ops::{Deref, RangeInclusive},
    time::Duration,
};

use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use toolyard_tools::{JsonObject, ToolError};
use url::Url;
use utoipa::ToSchema;

use crate::connections::GivenAuth;

/// Leaves half of a tool's 64 characters for its own name.
const LONGEST_SOURCE_NAME: usize = 32;
const LONGEST_NAME: usize = 128;
const TIME_LIMITS: RangeInclusive<Duration> =
    Duration::from_millis(100)..=Duration::from_secs(365 * 24 * 60 * 60);

/// A REST API. Give `spec_url` or `spec`.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ApiDefinition {
    /// Starts its tools' names: up to 32 letters, digits and hyphens.
    #[schema(value_type = String)]
    pub(crate) name: SourceName,
    /// Where its Swagger or OpenAPI document is.
    #[schema(value_type = Option<String>)]
    pub(crate) spec_url: Option<HttpUrl>,
    /// The document itself: an object, or JSON or YAML text.
    pub(crate) spec: Option<Value>,
    /// Replaces the document's servers.
    #[schema(value_type = Option<String>)]
    pub(crate) base_url: Option<HttpUrl>,
    /// Sent with every call, and never shown again. An update without them keeps them.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub(crate) headers: Option<Headers>,
    /// A `type`, its fields, and a `secret` that is never shown again. An update without it keeps it.
    #[schema(value_type = Option<Object>)]
    pub(crate) auth: Option<GivenAuth>,
    /// How long a call may take, such as `2m`. By default `TOOLYARD_TOOL_TIMEOUT`.
    #[schema(value_type = Option<String>)]
    pub(crate) timeout: Option<TimeLimit>,
    /// Take only the operations with one of these tags. An update without them keeps them.
    pub(crate) tags: Option<Vec<String>>,
    /// The same by id, path, or method and path. `*` is any text, and `!` at the start leaves out.
    pub(crate) operations: Option<Vec<String>>,
}

/// An MCP server that speaks Streamable HTTP, or the older HTTP+SSE.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServerDefinition {
    /// Starts its tools' names: up to 32 letters, digits and hyphens.
    #[schema(value_type = String)]
    pub(crate) name: SourceName,
    #[schema(value_type = String)]
    pub(crate) url: HttpUrl,
    /// Sent with every request, and never shown again. An update without them keeps them.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub(crate) headers: Option<Headers>,
    /// As for an API. Without it, a server that asks for OAuth gets that, for each person.
    #[schema(value_type = Option<Object>)]
    pub(crate) auth: Option<GivenAuth>,
    /// Believe the server when it calls a tool read-only. Otherwise all its tools count as writes.
    #[serde(default)]
    pub(crate) trust_annotations: bool,
    /// How long a call may go without reporting progress, such as `2m`.
    #[schema(value_type = Option<String>)]
    pub(crate) timeout: Option<TimeLimit>,
    /// Withhold a new or changed tool until an admin accepts it.
    #[serde(default)]
    pub(crate) pin: bool,
}

/// An MCP server that the gateway runs. Only the config file can declare one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CommandDefinition {
    pub(crate) name: SourceName,
    pub(crate) command: String,
    #[serde(default)]
    pub(crate) args: Vec<String>,
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) trust_annotations: bool,
    pub(crate) timeout: Option<TimeLimit>,
    /// How long the program may go unused before it is stopped.
    pub(crate) idle_timeout: Option<TimeLimit>,
    #[serde(default)]
    pub(crate) pin: bool,
}

/// Some tools, and a prompt that says how to use them.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Skill {
    #[schema(value_type = String)]
    pub(crate) name: Name,
    #[serde(default)]
    pub(crate) description: String,
    #[serde(default)]
    pub(crate) prompt: String,
    /// Tool names. One that ends in `*` stands for every tool that starts so.
    #[serde(default)]
    pub(crate) tools: Vec<String>,
}

/// A set of skills, to which a chat turn or an MCP endpoint can be limited.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Agent {
    /// By default the name in lower case, with hyphens between its words.
    #[schema(value_type = Option<String>)]
    pub(crate) id: Option<Name>,
    #[schema(value_type = String)]
    pub(crate) name: Name,
    #[serde(default)]
    pub(crate) description: String,
    /// An agent with none has every skill and every tool.
    #[serde(default)]
    pub(crate) skills: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct SourceName(String);

/// A name that can be a segment of a URL's path.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub(crate) struct Name(String);

/// A group's name. It may hold a slash, as Keycloak's do, and letter case counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub(crate) struct Group(pub(crate) String);

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct HttpUrl(pub(crate) Url);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "Value", into = "String")]
pub(crate) struct TimeLimit(pub(crate) Duration);

/// Headers whose values no error or log quotes.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Headers(pub(crate) HeaderMap);

/// Reads a definition. The error names the wrong field.
pub(crate) fn read<T: DeserializeOwned>(fields: JsonObject) -> Result<T, String> {
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| {
        match error.path().iter().next() {
            Some(_) => format!("`{}`: {}", error.path(), error.inner()),
            None => error.inner().to_string(),
        }
    })
}

impl Agent {
    pub(crate) fn has_skill(&self, name: &str) -> bool {
        self.skills.is_empty() || self.skills.iter().any(|own| own == name)
    }

    pub(crate) fn id(&self) -> String {
        if let Some(id) = &self.id {
            return id.to_string();
        }
        Some(slug(&self.name)).filter(|id| !id.is_empty()).unwrap_or(self.name.to_lowercase())
    }
}

/// Reads an `expires_in`.
pub(crate) fn life(
    given: Option<&str>,
    usual: Duration,
    (longest, in_words): (Duration, &str),
) -> Result<Duration, ToolError> {
    let life = given.map_or(Ok(usual), humantime::parse_duration).ok();
    life.filter(|life| (Duration::from_secs(1)..=longest).contains(life)).ok_or_else(|| {
        ToolError::invalid(format!(
            "`expires_in` must be a time such as 12h or 30d, from 1s to {in_words}."
        ))
    })
}

/// A name in lower case, with hyphens between its words.
pub(crate) fn slug(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

impl TryFrom<String> for Group {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let name = name.trim();
        if (1..=LONGEST_NAME).contains(&name.len()) && !name.contains(char::is_control) {
            return Ok(Self(name.to_owned()));
        }
        Err(format!(
            "expected a group's name of 1 to {LONGEST_NAME} bytes, with no control character"
        ))
    }
}

impl TryFrom<String> for SourceName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if is_plain && (1..=LONGEST_SOURCE_NAME).contains(&name.len()) {
            return Ok(Self(name));
        }
        Err(format!(
            "expected 1 to {LONGEST_SOURCE_NAME} letters, digits and hyphens, with no underscore"
        ))
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let name = name.trim();
        let is_plain = !name.contains(|c: char| c.is_control() || c == '/');
        if is_plain && !matches!(name, "" | "." | "..") && name.len() <= LONGEST_NAME {
            return Ok(Self(name.to_owned()));
        }
        Err(format!(
            "expected a name of 1 to {LONGEST_NAME} bytes, with no slash or control character"
        ))
    }
}

impl TryFrom<String> for HttpUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match Url::parse(&text) {
            Ok(url) if !url.username().is_empty() || url.password().is_some() => {
                Err("a URL is shown and stored as it is, so put its credentials in `headers`, \
                     or for Git in `secret`")
            }
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self(url)),
            _ => Err("expected a URL that starts with http:// or https://"),
        }
    }
}

impl TryFrom<Value> for TimeLimit {
    type Error = &'static str;

    fn try_from(given: Value) -> Result<Self, Self::Error> {
        let time = given.as_str().and_then(|text| humantime::parse_duration(text.trim()).ok());
        let time = time.filter(|time| TIME_LIMITS.contains(time));
        time.map(Self)
            .ok_or("expected a time with its unit, such as \"90s\" or \"2m\", from 100ms to 365d")
    }
}

impl From<TimeLimit> for String {
    fn from(limit: TimeLimit) -> Self {
        humantime::format_duration(limit.0).to_string()
    }
}

impl TryFrom<Value> for Headers {
    type Error = String;

    fn try_from(given: Value) -> Result<Self, String> {
        const FRAMING: [HeaderName; 3] =
            [header::CONNECTION, header::CONTENT_LENGTH, header::TRANSFER_ENCODING];
        let Value::Object(given) = given else {
            return Err("expected an object of header names and values".into());
        };
        let mut headers = HeaderMap::new();
        for (name, value) in given {
            let name = HeaderName::try_from(name.trim())
                .map_err(|_| "a header's name has a space, a colon or the like in it")?;
            if FRAMING.contains(&name) {
                return Err(format!("the gateway sets {name} itself"));
            }
            let mut value = (value.as_str())
                .and_then(|text| HeaderValue::try_from(text.trim()).ok())
                .ok_or_else(|| format!("the value of {name} must be a string of one line"))?;
            value.set_sensitive(true);
            headers.try_append(name, value).map_err(|_| "there are too many headers")?;
        }
        Ok(Self(headers))
    }
}

impl Deref for SourceName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
