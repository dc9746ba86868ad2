//! A source's `auth`, as a user writes it.

use reqwest::header::{self, HeaderName};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use utoipa::ToSchema;

use crate::definitions::{self, HttpUrl};

const LONGEST_SECRET: usize = 16 << 10;
const LONGEST_AUTH: usize = 8 << 10;

/// How calls prove themselves to an API or a server.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Auth {
    #[serde(rename = "type")]
    #[schema(inline)]
    pub(crate) kind: AuthKind,
    /// Of the header, or of the key in the query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    /// Goes before the secret, as `Bearer` does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) prefix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub(crate) authorization_url: Option<Url>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub(crate) token_url: Option<Url>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) client_id: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) scopes: Vec<String>,
    /// Each person connects an account of their own.
    #[serde(default)]
    pub(crate) per_person: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AuthKind {
    #[default]
    None,
    Header,
    Query,
    Basic,
    ClientCredentials,
    Oauth,
}

/// An `auth` whose fields fit its type, and its `secret`, which is never shown again.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct GivenAuth {
    pub(crate) auth: Auth,
    pub(crate) secret: Option<Secret>,
}

/// One line of text that no error or log quotes.
#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "Value")]
pub(crate) struct Secret(pub(super) String);

impl Auth {
    /// What a server that asks for OAuth is given. No account serves everyone unless an admin says so.
    pub(crate) fn discovered() -> Self {
        Self { kind: AuthKind::Oauth, per_person: true, ..Self::default() }
    }

    /// Whether a secret that was given for `other` would go to the same party in the same way.
    pub(crate) fn takes_secret_of(&self, other: &Self) -> bool {
        (self.kind, &self.token_url, &self.client_id)
            == (other.kind, &other.token_url, &other.client_id)
            && !(self.per_person && self.kind.sends_secret())
    }

    pub(super) fn check_secret(&self, secret: &Secret) -> Result<(), &'static str> {
        match self.kind {
            AuthKind::Basic if !secret.0.contains(':') => Err("`secret` must be user:password"),
            _ => Ok(()),
        }
    }

    fn check(&self, has_secret: bool) -> Result<(), String> {
        let given = [
            ("name", self.name.is_some()),
            ("prefix", self.prefix.is_some()),
            ("authorization_url", self.authorization_url.is_some()),
            ("token_url", self.token_url.is_some()),
            ("client_id", self.client_id.is_some()),
            ("scopes", !self.scopes.is_empty()),
            ("per_person", self.per_person),
            ("secret", has_secret),
        ];
        let (needed, optional): (&[_], &[_]) = match self.kind {
            AuthKind::None => (&[], &[]),
            AuthKind::Header | AuthKind::Query => (&["name"], &["prefix", "secret", "per_person"]),
            AuthKind::Basic => (&[], &["secret", "per_person"]),
            AuthKind::ClientCredentials => (&["token_url", "client_id"], &["secret", "scopes"]),
            AuthKind::Oauth if self.authorization_url.is_some() || self.token_url.is_some() => (
                &["authorization_url", "token_url", "client_id"],
                &["secret", "scopes", "per_person"],
            ),
            AuthKind::Oauth if has_secret => (&["client_id"], &["secret", "scopes", "per_person"]),
            AuthKind::Oauth => (&[], &["client_id", "scopes", "per_person"]),
        };
        for (field, is_given) in given {
            match (is_given, needed.contains(&field)) {
                (false, true) => return Err(format!("this type needs `{field}`")),
                (true, false) if !optional.contains(&field) => {
                    return Err(format!("this type takes no `{field}`"));
                }
                _ => {}
            }
        }
        if has_secret && self.per_person && self.kind.sends_secret() {
            return Err("with `per_person` each person gives their own `secret`".into());
        }
        for url in self.authorization_url.iter().chain(&self.token_url) {
            HttpUrl::try_from(url.to_string())?;
        }
        self.check_texts()
    }

    fn check_texts(&self) -> Result<(), String> {
        if serde_json::json!(self).to_string().len() > LONGEST_AUTH {
            return Err(format!("it is longer than {LONGEST_AUTH} bytes"));
        }
        let mut texts =
            [&self.name, &self.prefix, &self.client_id].into_iter().flatten().chain(&self.scopes);
        if texts.any(|text| text.is_empty() || text.contains(char::is_control)) {
            return Err("a field is empty, or has a control character".into());
        }
        let framing =
            [header::CONNECTION, header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::HOST];
        if self.kind == AuthKind::Header && self.header().is_none_or(|it| framing.contains(&it)) {
            return Err("`name` is not that of a header that can carry a secret".into());
        }
        Ok(())
    }

    /// The header that carries the credential, if one does.
    pub(crate) fn header(&self) -> Option<HeaderName> {
        match self.kind {
            AuthKind::None | AuthKind::Query => None,
            AuthKind::Header => self.name.as_ref()?.parse().ok(),
            _ => Some(header::AUTHORIZATION),
        }
    }

    /// The key in the query that carries the credential, if one does.
    pub(crate) fn query_key(&self) -> Option<&str> {
        self.name.as_deref().filter(|_| self.kind == AuthKind::Query)
    }
}

impl AuthKind {
    /// Whether the secret itself goes to the source, and is not exchanged for tokens.
    pub(crate) fn sends_secret(self) -> bool {
        matches!(self, Self::Header | Self::Query | Self::Basic)
    }
}

impl TryFrom<Value> for GivenAuth {
    type Error = String;

    fn try_from(given: Value) -> Result<Self, String> {
        let Value::Object(mut fields) = given else {
            return Err("expected an object with a `type`".into());
        };
        let secret = fields.shift_remove("secret").filter(|secret| !secret.is_null());
        let secret = secret.map(Secret::try_from).transpose()?;
        let auth: Auth = definitions::read(fields)?;
        auth.check(secret.is_some())?;
        secret.iter().try_for_each(|secret| auth.check_secret(secret))?;
        Ok(Self { auth, secret })
    }
}

impl TryFrom<Value> for Secret {
    type Error = String;

    fn try_from(given: Value) -> Result<Self, String> {
        let text = given.as_str().unwrap_or_default().trim();
        if (1..=LONGEST_SECRET).contains(&text.len()) && !text.contains(char::is_control) {
            return Ok(Self(text.to_owned()));
        }
        Err(format!("`secret` must be a string of one line, of 1 to {LONGEST_SECRET} bytes"))
    }
}
