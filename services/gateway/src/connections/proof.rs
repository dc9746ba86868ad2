//! What one request proves itself with.

use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::header::{HeaderMap, HeaderValue};
use toolyard_tools::{Secrets, ToolError};
use url::{Url, form_urlencoded};

use super::{Auth, AuthKind, url_keys};

#[derive(Clone, Default)]
pub(crate) struct Proof {
    pub(crate) headers: HeaderMap,
    /// Each is a `name=value` of the query.
    keys: Vec<String>,
    /// Every spelling in which the upstream might quote the keys and the `auth`'s secret.
    spellings: Vec<String>,
}

impl Proof {
    /// A source's `headers`, and the keys in its URL.
    pub(crate) fn new(headers: HeaderMap, url: Option<&Url>) -> Self {
        let mut proof = Self { headers, ..Self::default() };
        for key in url.into_iter().flat_map(url_keys::keys) {
            proof.keys.push(key.to_owned());
            proof.spellings.extend(key.split_once('=').map(|(_, written)| written.to_owned()));
            proof.note(&url_keys::decode(key).1);
        }
        proof
    }

    /// Adds a secret or an access token, in the place that `auth` names.
    pub(super) fn with(mut self, auth: &Auth, secret: &str) -> Result<Self, ToolError> {
        self.note(secret);
        let prefix = auth.prefix.as_deref().unwrap_or_default();
        let value = match auth.kind {
            AuthKind::Header if prefix.ends_with(char::is_alphanumeric) => {
                format!("{prefix} {secret}")
            }
            AuthKind::None | AuthKind::Header | AuthKind::Query => format!("{prefix}{secret}"),
            AuthKind::Basic => {
                // Some APIs take a key as the user, with no password or a fixed letter.
                let (user, password) = secret.split_once(':').unwrap_or_default();
                self.note(if password.len() > 1 { password } else { user });
                self.note(&STANDARD.encode(secret));
                format!("Basic {}", STANDARD.encode(secret))
            }
            AuthKind::ClientCredentials | AuthKind::Oauth => format!("Bearer {secret}"),
        };
        if let Some(name) = auth.query_key() {
            self.keys.retain(|key| url_keys::decode(key).0 != name);
            self.keys.push(format!("{}={}", escape(name), escape(&value)));
        }
        if let Some(name) = auth.header() {
            let unfit = |_| ToolError::invalid("The credential cannot go in a header.");
            let mut value = HeaderValue::try_from(value).map_err(unfit)?;
            value.set_sensitive(true);
            self.headers.insert(name, value);
        }
        Ok(self)
    }

    pub(crate) fn put_keys(&self, url: &mut Url) {
        url_keys::put(url, &self.keys);
    }

    pub(crate) fn secrets(&self) -> Secrets {
        Secrets::of(self.spellings.clone())
    }

    fn note(&mut self, secret: &str) {
        let in_json = serde_json::json!(secret).to_string();
        let in_json = &in_json[1..in_json.len() - 1];
        for spelling in [secret, &escape(secret), in_json, &in_json.replace('/', "\\/")] {
            if !self.spellings.iter().any(|known| known == spelling) {
                self.spellings.push(spelling.to_owned());
            }
        }
    }
}

fn escape(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
