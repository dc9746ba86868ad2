//! JWTs from an OpenID Connect or OAuth issuer, checked against the keys that it publishes.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use jsonwebtoken::{
    Algorithm, DecodingKey, Header, Validation,
    jwk::{AlgorithmParameters, Jwk, PublicKeyUse},
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;
use toolyard_base::outbound::{self, Redirects};
use toolyard_tools::{Caller, ToolError};
use url::Url;

use super::{refusal, tokens::explain};
use crate::Settings;

const ISSUER: &str = "TOOLYARD_OIDC_ISSUER";
const AUDIENCE: &str = "TOOLYARD_OIDC_AUDIENCE";
/// A key that the issuer withdraws stops working within this time.
const FRESH_FOR: Duration = Duration::from_secs(5 * 60);
/// While the issuer is down, its last keys serve for this long.
const USABLE_FOR: Duration = Duration::from_secs(60 * 60);
/// Anyone can send a token with an unknown key id, and the issuer must not feel that.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(2);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const LARGEST_DOCUMENT: usize = 1 << 20;
const CLOCK_SKEW_SECONDS: u64 = 5;
const LONGEST_SUBJECT: usize = 255;

#[derive(Clone)]
pub(super) struct OidcConfig {
    /// As written, since a token's `iss` must equal it exactly.
    pub(super) issuer: String,
    audiences: Vec<String>,
    jwks_url: Option<Url>,
}

pub(super) struct Oidc {
    config: OidcConfig,
    client: reqwest::Client,
    keys: Mutex<Option<(Instant, Arc<[Jwk]>)>>,
    /// Held while fetching. It says when the last fetch ended.
    last_fetch: tokio::sync::Mutex<Option<Instant>>,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    exp: f64,
    /// Issuers differ in which of these two they use, and in whether it is a list.
    #[serde(default)]
    scope: Value,
    #[serde(default)]
    scp: Value,
    email: Option<String>,
}

impl OidcConfig {
    pub(super) fn read(settings: &Settings, is_required: bool) -> Option<Self> {
        settings.url(ISSUER)?;
        if !is_required {
            settings.reject(ISSUER, "has no effect unless TOOLYARD_AUTH=required");
        }
        let audiences: Vec<String> = settings.list(AUDIENCE).unwrap_or_default();
        if audiences.is_empty() {
            settings.reject(AUDIENCE, format!("must be set with {ISSUER}"));
        }
        let jwks_url = settings.url("TOOLYARD_OIDC_JWKS_URL");
        Some(Self { issuer: settings.text(ISSUER)?.to_owned(), audiences, jwks_url })
    }
}

impl Oidc {
    pub(super) fn new(config: OidcConfig) -> reqwest::Result<Self> {
        let client = outbound::builder(Redirects::Anywhere).timeout(FETCH_TIMEOUT).build()?;
        Ok(Self { config, client, keys: Mutex::default(), last_fetch: Default::default() })
    }

    pub(super) async fn verify(&self, token: &str, header: &Header) -> Result<Caller, ToolError> {
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.config.issuer]);
        validation.set_audience(&self.config.audiences);
        validation.set_required_spec_claims(&["iss", "sub", "aud", "exp"]);
        (validation.leeway, validation.validate_nbf) = (CLOCK_SKEW_SECONDS, true);
        let key = DecodingKey::from_jwk(&self.key_for(header).await?).map_err(explain)?;
        let claims: Claims =
            jsonwebtoken::decode(token, &key, &validation).map_err(explain)?.claims;
        if claims.sub.len() > LONGEST_SUBJECT || claims.sub.contains(char::is_control) {
            return Err(refusal("The token's `sub` is not a usable name."));
        }
        let scopes = [&claims.scope, &claims.scp].into_iter().flat_map(words);
        let mut scopes: Vec<_> = scopes.filter_map(|scope| scope.parse().ok()).collect();
        scopes.sort();
        scopes.dedup();
        let name = format!("{:.LONGEST_SUBJECT$}", claims.email.as_ref().unwrap_or(&claims.sub));
        let mut caller = Caller::new(format!("oidc:{}", claims.sub), name, scopes);
        caller.expires_at = Some(claims.exp as i64);
        Ok(caller)
    }

    async fn key_for(&self, header: &Header) -> Result<Jwk, ToolError> {
        let find = |keys: Arc<[Jwk]>| keys.iter().find(|key| may_sign(key, header)).cloned();
        if let Some(key) = self.keys_younger_than(FRESH_FOR).and_then(find) {
            return Ok(key);
        }
        self.refresh().await;
        let unreachable = "The token cannot be checked, as its issuer's keys cannot be fetched.";
        let keys = self.keys_younger_than(USABLE_FOR);
        find(keys.ok_or_else(|| ToolError::unavailable(unreachable))?)
            .ok_or_else(|| refusal("The token was not signed with one of its issuer's keys."))
    }

    fn keys_younger_than(&self, age: Duration) -> Option<Arc<[Jwk]>> {
        self.keys
            .lock()
            .clone()
            .filter(|(fetched, _)| fetched.elapsed() < age)
            .map(|(_, keys)| keys)
    }

    async fn refresh(&self) {
        let mut last_fetch = self.last_fetch.lock().await;
        if last_fetch.is_some_and(|ended| ended.elapsed() < SHORTEST_INTERVAL) {
            return;
        }
        match self.fetch_keys().await {
            Ok(keys) => *self.keys.lock() = Some((Instant::now(), keys)),
            Err(error) => tracing::warn!("cannot fetch the keys of {ISSUER}: {error:#}"),
        }
        *last_fetch = Some(Instant::now());
    }

    async fn fetch_keys(&self) -> anyhow::Result<Arc<[Jwk]>> {
        let url = match &self.config.jwks_url {
            Some(url) => url.to_string(),
            None => {
                let base = self.config.issuer.trim_end_matches('/');
                let about = self.fetch(&format!("{base}/.well-known/openid-configuration")).await?;
                let stated = &about["issuer"];
                ensure!(*stated == self.config.issuer, "the issuer calls itself {stated}");
                about["jwks_uri"].as_str().context("the issuer names no jwks_uri")?.to_owned()
            }
        };
        let set = self.fetch(&url).await?;
        // A set may hold kinds of key that the library does not know.
        let keys = set["keys"].as_array().context("the key set has no `keys`")?;
        Ok(keys.iter().filter_map(|key| Jwk::deserialize(key).ok()).collect())
    }

    async fn fetch(&self, url: &str) -> anyhow::Result<Value> {
        let response = self.client.get(url).send().await?.error_for_status()?;
        let body = axum::body::Body::from_stream(response.bytes_stream());
        Ok(serde_json::from_slice(&axum::body::to_bytes(body, LARGEST_DOCUMENT).await?)?)
    }
}

/// Only public keys count: with a shared one, whoever can read the set could sign.
fn may_sign(key: &Jwk, header: &Header) -> bool {
    let names = |stated: Algorithm| stated == header.alg;
    let common = &key.common;
    !matches!(key.algorithm, AlgorithmParameters::OctetKey(_))
        && (header.kid.is_none() || common.key_id == header.kid)
        && common.public_key_use.as_ref().is_none_or(|usage| *usage == PublicKeyUse::Signature)
        && common.key_algorithm.as_ref().is_none_or(|it| it.to_string().parse().is_ok_and(names))
}

fn words(claim: &Value) -> Vec<&str> {
    match claim {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().unwrap_or_default().split(' ').collect(),
    }
}
