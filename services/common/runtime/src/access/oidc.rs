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

use super::{OidcConfig, scopes::AdvertisedScopes, tokens::explain};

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

pub struct Oidc {
    config: OidcConfig,
    client: reqwest::Client,
    keys: Mutex<Option<(Instant, Arc<[Jwk]>)>>,
    /// Held while fetching. It says when the last fetch ended.
    last_fetch: tokio::sync::Mutex<Option<Instant>>,
}

impl Oidc {
    pub fn new(config: OidcConfig) -> reqwest::Result<Self> {
        let client = outbound::builder(Redirects::Anywhere).timeout(FETCH_TIMEOUT).build()?;
        Ok(Self { config, client, keys: Mutex::default(), last_fetch: Default::default() })
    }

    /// The claims of a token that the issuer has signed for one of `audiences`. They have a `sub`.
    pub async fn claims(&self, token: &str, audiences: &[String]) -> Result<Value, ToolError> {
        let header = jsonwebtoken::decode_header(token).map_err(explain)?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.config.issuer]);
        validation.set_audience(audiences);
        validation.set_required_spec_claims(&["iss", "sub", "aud", "exp"]);
        (validation.leeway, validation.validate_nbf) = (CLOCK_SKEW_SECONDS, true);
        let key = DecodingKey::from_jwk(&self.key_for(&header).await?).map_err(explain)?;
        let claims: Value = jsonwebtoken::decode(token, &key, &validation).map_err(explain)?.claims;
        match claims["sub"].as_str() {
            Some(sub) if sub.len() <= LONGEST_SUBJECT && !sub.contains(char::is_control) => {
                Ok(claims)
            }
            _ => Err(ToolError::denied("The token's `sub` is not a usable name.")),
        }
    }

    /// The issuer's discovery document.
    pub async fn describe(&self) -> anyhow::Result<Value> {
        let base = self.config.issuer.trim_end_matches('/');
        let about = self.fetch(&format!("{base}/.well-known/openid-configuration")).await?;
        let stated = &about["issuer"];
        ensure!(*stated == self.config.issuer, "the issuer calls itself {stated}");
        Ok(about)
    }

    pub(super) async fn caller(
        &self,
        token: &str,
        advertised: &AdvertisedScopes,
    ) -> Result<Caller, ToolError> {
        let claims = self.claims(token, &self.config.audiences).await?;
        // Issuers differ in which of these two they use, and in whether it is a list.
        let scopes = [&claims["scope"], &claims["scp"]].into_iter().flat_map(words);
        let mut scopes: Vec<_> = scopes.filter_map(|name| advertised.meaning(name)).collect();
        scopes.sort();
        scopes.dedup();
        let subject = claims["sub"].as_str().unwrap_or_default();
        let name = format!("{:.LONGEST_SUBJECT$}", claims["email"].as_str().unwrap_or(subject));
        let mut caller = Caller::new(format!("oidc:{subject}"), name, scopes);
        caller.expires_at = claims["exp"].as_f64().map(|end| end as i64);
        caller.groups = self.config.groups(&claims)?.unwrap_or_default();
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
        find(keys.ok_or_else(|| ToolError::unavailable(unreachable))?).ok_or_else(|| {
            ToolError::denied("The token was not signed with one of its issuer's keys.")
        })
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
            Err(error) => {
                tracing::warn!("cannot fetch the keys of TOOLYARD_OIDC_ISSUER: {error:#}")
            }
        }
        *last_fetch = Some(Instant::now());
    }

    async fn fetch_keys(&self) -> anyhow::Result<Arc<[Jwk]>> {
        let url = match &self.config.jwks_url {
            Some(url) => url.to_string(),
            None => {
                let about = self.describe().await?;
                about["jwks_uri"].as_str().context("the issuer names no jwks_uri")?.to_owned()
            }
        };
        let set = self.fetch(&url).await?;
        // A set may hold kinds of key that the library does not know.
        let keys = set["keys"].as_array().context("the key set has no `keys`")?;
        Ok(keys.iter().filter_map(|key| Jwk::deserialize(key).ok()).collect())
    }

    async fn fetch(&self, url: &str) -> anyhow::Result<Value> {
        let mut response = self.client.get(url).send().await?.error_for_status()?;
        let body = outbound::read_within(&mut response, LARGEST_DOCUMENT).await?;
        Ok(serde_json::from_slice(&body.context("the reply is over 1 MiB")?)?)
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
