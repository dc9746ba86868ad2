//! Turns a credential into its caller.

use std::{num::NonZeroUsize, sync::Arc, time::Duration};

use async_trait::async_trait;
use jsonwebtoken::Algorithm;
use lru::LruCache;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::time::Instant;
use toolyard_proto::current::Refusal;
use toolyard_tools::{Caller, ToolError};

use super::{
    AccessConfig, Oidc, SESSION_PREFIX, Tokens, now, scopes::AdvertisedScopes, tokens::explain,
};
use crate::{App, SharedReads};

/// How long a revoked key can go on working.
const REMEMBERED_FOR: Duration = Duration::from_secs(2);
const MOST_REMEMBERED: NonZeroUsize = NonZeroUsize::new(4096).expect("it is not zero");

/// Knows the API keys.
#[async_trait]
pub trait KeyCheck: Send + Sync + 'static {
    /// Fails as `Denied` if the key is unknown, revoked or expired.
    async fn check_key(&self, key: &str) -> Result<Caller, ToolError>;
}

/// Knows the people. Their sessions and OAuth tokens are checked as keys are.
#[async_trait]
pub trait Doorkeeper: Send + Sync + 'static {
    /// The caller of an issuer's token as the person that it is, if it is one. Fails as `Denied` if
    /// the person was removed.
    async fn recognise(&self, subject: Caller) -> Result<Caller, ToolError>;

    async fn record_refusals(&self, refusals: Vec<Refusal>);
}

pub(super) struct Credentials {
    tokens: Arc<Tokens>,
    keys: Option<Arc<dyn KeyCheck>>,
    doorkeeper: Option<Arc<dyn Doorkeeper>>,
    oidc: Option<Oidc>,
    scopes: AdvertisedScopes,
    /// By the credential's hash, with the time when it was checked.
    remembered: Mutex<LruCache<[u8; 32], Checked>>,
    checks: SharedReads<[u8; 32], Result<Arc<Caller>, ToolError>>,
    session_checks: SharedReads<[u8; 32], Result<Arc<Caller>, ToolError>>,
}

type Checked = (Instant, Arc<Caller>);

impl Credentials {
    pub(super) fn new(
        tokens: Arc<Tokens>,
        app: &App,
        config: &AccessConfig,
    ) -> reqwest::Result<Self> {
        let oidc = config.oidc.clone().filter(|oidc| !oidc.audiences.is_empty());
        Ok(Self {
            tokens,
            keys: app.keys.clone(),
            doorkeeper: app.doorkeeper.clone(),
            oidc: oidc.map(Oidc::new).transpose()?,
            scopes: config.scopes.clone(),
            remembered: Mutex::new(LruCache::sparse(MOST_REMEMBERED)),
            checks: SharedReads::default(),
            session_checks: SharedReads::default(),
        })
    }

    /// A session is not remembered, so signing out ends it at once.
    pub(super) async fn identify_session(&self, session: &str) -> Result<Arc<Caller>, ToolError> {
        match &self.keys {
            Some(keys) if session.starts_with(SESSION_PREFIX) => {
                let check = async { keys.check_key(session).await.map(Arc::new) };
                Box::pin(self.session_checks.get(Sha256::digest(session).into(), check)).await
            }
            _ => Err(ToolError::denied("The cookie holds no session. Sign in again.")),
        }
    }

    pub(super) async fn identify(&self, credential: &str) -> Result<Arc<Caller>, ToolError> {
        let hash: [u8; 32] = Sha256::digest(credential).into();
        if let Some(caller) = self.recall(&hash) {
            return Ok(caller);
        }
        let check = async {
            // The check that this one waited for may have settled it.
            if let Some(caller) = self.recall(&hash) {
                return Ok(caller);
            }
            let checked = Instant::now();
            let caller = Arc::new(self.check(credential).await?);
            self.remembered.lock().put(hash, (checked, caller.clone()));
            Ok(caller)
        };
        Box::pin(self.checks.get(hash, check)).await
    }

    fn recall(&self, hash: &[u8; 32]) -> Option<Arc<Caller>> {
        let (checked, caller) = self.remembered.lock().get(hash).cloned()?;
        let is_current = caller.expires_at.is_none_or(|end| now() < end);
        (is_current && checked.elapsed() < REMEMBERED_FOR).then_some(caller)
    }

    async fn check(&self, credential: &str) -> Result<Caller, ToolError> {
        let is_jwt = credential.contains('.');
        if !is_jwt {
            return match &self.keys {
                Some(_) if credential.starts_with(SESSION_PREFIX) => {
                    Err(ToolError::denied("A session is no bearer token. Create a key."))
                }
                Some(keys) => keys.check_key(credential).await,
                None => {
                    Err(ToolError::denied("A tool service's own port takes only an admin's token."))
                }
            };
        }
        let header = jsonwebtoken::decode_header(credential).map_err(explain)?;
        let Some(oidc) = self.oidc.as_ref().filter(|_| header.alg != Algorithm::HS256) else {
            return self.tokens.verify(credential);
        };
        let subject = oidc.caller(credential, &self.scopes).await?;
        match &self.doorkeeper {
            Some(doorkeeper) => doorkeeper.recognise(subject).await,
            None => Ok(subject),
        }
    }
}
