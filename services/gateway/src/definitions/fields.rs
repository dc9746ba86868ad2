//! The fields of definitions. Each type keeps one rule.

use std::{
    fmt,
    ops::{Deref, RangeInclusive},
    time::Duration,
};

use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

/// Leaves half of a tool's 64 characters for its own name.
const LONGEST_SOURCE_NAME: usize = 32;
const LONGEST_NAME: usize = 128;
const TIME_LIMITS: RangeInclusive<Duration> =
    Duration::from_millis(100)..=Duration::from_secs(365 * 24 * 60 * 60);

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
