//! The credentials that come from `TOOLYARD_SECRET`: short-lived tokens, and the services' own.

use std::time::Duration;

use anyhow::{Context, ensure};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderValue;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, errors::ErrorKind};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use toolyard_tools::{Caller, Scope, ToolError};

use super::now;
use crate::{Settings, secret};

const AUDIENCE: &str = "toolyard";
/// A token cannot be revoked, so it must not last.
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
const LONGEST_NAME: usize = 128;

pub(crate) struct Tokens {
    key: DecodingKey,
    validation: Validation,
    service_mac: Hmac<Sha256>,
    /// The `Authorization` of one service's calls to another.
    pub(crate) service_credential: HeaderValue,
}

#[derive(Serialize, Deserialize)]
struct Claims {
    sub: String,
    aud: String,
    exp: i64,
    scopes: Vec<Scope>,
}

/// A token that every service with the settings' secret accepts until `life` has passed.
pub fn mint_token(
    settings: &Settings,
    name: &str,
    scopes: Vec<Scope>,
    life: Duration,
) -> anyhow::Result<String> {
    ensure!(life <= LONGEST_LIFE, "a token lasts at most 24 hours; for longer, create a key");
    ensure!((1..=LONGEST_NAME).contains(&name.len()), "a name has 1 to {LONGEST_NAME} bytes");
    let (given, path) =
        (settings.secret("TOOLYARD_SECRET"), settings.data_dir().join(secret::FILE));
    settings.finish()?;
    let kept = || {
        secret::read(&path).context(
            "TOOLYARD_SECRET is not set; set it, or name the stack's folder with --data-dir",
        )
    };
    let key = EncodingKey::from_secret(&signing_key(&given.map_or_else(kept, Ok)?))?;
    let exp = now() + life.as_secs().cast_signed();
    let claims = Claims { sub: name.to_owned(), aud: AUDIENCE.to_owned(), exp, scopes };
    Ok(jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &key)?)
}

impl Tokens {
    pub(crate) fn new(secret: &SecretString) -> anyhow::Result<Self> {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.set_audience(&[AUDIENCE]);
        validation.leeway = 0;
        let service_mac = mac(secret, "service credential");
        let credential = URL_SAFE_NO_PAD.encode(service_mac.clone().finalize().into_bytes());
        let mut service_credential = HeaderValue::try_from(format!("Bearer {credential}"))?;
        service_credential.set_sensitive(true);
        let key = DecodingKey::from_secret(&signing_key(secret))?;
        Ok(Self { key, validation, service_mac, service_credential })
    }

    pub(crate) fn verify(&self, token: &str) -> Result<Caller, ToolError> {
        let decoded = jsonwebtoken::decode::<Claims>(token, &self.key, &self.validation);
        let Claims { sub, exp, scopes, .. } = decoded.map_err(explain)?.claims;
        let mut caller = Caller::new(format!("token:{sub}"), sub, scopes);
        caller.expires_at = Some(exp);
        Ok(caller)
    }

    pub(crate) fn is_of_a_service(&self, credential: &str) -> bool {
        let given = URL_SAFE_NO_PAD.decode(credential).unwrap_or_default();
        self.service_mac.clone().verify_slice(&given).is_ok()
    }
}

/// Why a JWT was refused, in words that quote nothing of it.
pub(super) fn explain(error: jsonwebtoken::errors::Error) -> ToolError {
    ToolError::denied(match error.kind() {
        ErrorKind::ExpiredSignature => "The token has expired.",
        ErrorKind::ImmatureSignature => "The token is not valid yet.",
        ErrorKind::InvalidAudience => "The token is for another audience.",
        ErrorKind::InvalidIssuer => "The token is from another issuer.",
        ErrorKind::InvalidSignature => "The token was not signed with a key that is known here.",
        ErrorKind::MissingRequiredClaim(_) => "The token lacks one of iss, sub, aud and exp.",
        _ => "The credential is not a key or a signed token that this service takes.",
    })
}

fn signing_key(secret: &SecretString) -> Vec<u8> {
    mac(secret, "token").finalize().into_bytes().to_vec()
}

/// Each use of the secret has a key of its own, so that nothing signed for one passes for another.
fn mac(secret: &SecretString, purpose: &str) -> Hmac<Sha256> {
    let mac = Hmac::new_from_slice(secret.expose_secret().as_bytes());
    mac.expect("HMAC takes a key of any length").chain_update(purpose)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_secret_accepts_a_token_or_a_services_credential() {
        let settings =
            Settings::default().with("TOOLYARD_SECRET", "one").with("TOOLYARD_DATA_DIR", "-");
        let token = mint_token(&settings, "ops", vec![Scope::Write], LONGEST_LIFE).unwrap();
        let [own, other] = ["one", "two"].map(|secret| Tokens::new(&secret.into()).unwrap());
        let caller = own.verify(&token).unwrap();
        assert_eq!((&*caller.id, &*caller.scopes), ("token:ops", &[Scope::Write][..]));
        assert!(other.verify(&token).is_err());

        let credential = &own.service_credential.to_str().unwrap()["Bearer ".len()..];
        assert!(own.is_of_a_service(credential) && own.verify(credential).is_err());
        assert!(!other.is_of_a_service(credential) && !own.is_of_a_service(""));
        assert!(mint_token(&settings, "ops", Vec::new(), 2 * LONGEST_LIFE).is_err());
    }
}
