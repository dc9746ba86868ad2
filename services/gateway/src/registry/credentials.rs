//! Configured headers: tied to the origins that they were given for, and encrypted for the store.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use toolyard_tools::ToolError;
use url::Url;

use crate::store::vault::Vault;

#[derive(Clone, Default)]
pub(super) struct Credentials {
    pub(super) headers: HeaderMap,
    /// Where calls went when the headers were given.
    pub(super) origins: BTreeSet<String>,
}

/// Credentials as they are stored.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Sealed {
    pub(super) header_names: Vec<String>,
    /// A nonce, then AES-256-GCM ciphertext, in Base64. Empty if there are no headers.
    secret: String,
}

#[derive(Serialize, Deserialize)]
struct Plain {
    headers: Vec<(String, String)>,
    origins: BTreeSet<String>,
}

pub(super) fn origin_of(url: &Url) -> String {
    url.origin().ascii_serialization()
}

impl Credentials {
    /// Fails if the headers would go to an origin that they were not given for.
    pub(super) fn cover(&self, origins: impl IntoIterator<Item = String>) -> Result<(), ToolError> {
        match origins.into_iter().find(|origin| !self.origins.contains(origin)) {
            Some(origin) if !self.headers.is_empty() => Err(ToolError::conflict(format!(
                "Calls would now go to {origin}, and the headers were given for another origin, so \
                 nothing was changed. To move, send `headers` again in an update; `{{}}` drops them."
            ))),
            _ => Ok(()),
        }
    }
}

impl Vault {
    /// The source's name is authenticated too, so that one source's secret opens for no other.
    pub(super) fn seal(&self, source: &str, given: &Credentials) -> Result<Sealed, ToolError> {
        if given.headers.is_empty() {
            return Ok(Sealed::default());
        }
        let headers = given.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        let plain = Plain { headers: headers.collect(), origins: given.origins.clone() };
        Ok(Sealed {
            header_names: given.headers.keys().map(ToString::to_string).collect(),
            secret: STANDARD.encode(self.encrypt(source, &plain)?),
        })
    }

    pub(super) fn open(&self, source: &str, sealed: &Sealed) -> Result<Credentials, ToolError> {
        if sealed.secret.is_empty() {
            return Ok(Credentials::default());
        }
        self.credentials(source, &sealed.secret).ok_or_else(|| {
            ToolError::unavailable(format!(
                "The headers of {source} were stored under another key. Give every gateway the same \
                 TOOLYARD_GATEWAY_KEY, or send the headers again in an update."
            ))
        })
    }

    fn credentials(&self, source: &str, secret: &str) -> Option<Credentials> {
        let Plain { headers, origins } = self.decrypt(source, STANDARD.decode(secret).ok()?)?;
        let headers = headers.into_iter().map(|(name, value)| {
            let mut value = HeaderValue::try_from(value).ok()?;
            value.set_sensitive(true);
            Some((HeaderName::try_from(name).ok()?, value))
        });
        Some(Credentials { headers: headers.collect::<Option<_>>()?, origins })
    }
}
