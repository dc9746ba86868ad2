//! Turns a key, a session, an OAuth token or an issuer's subject into its caller.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use toolyard_proto::current::Refusal;
use toolyard_runtime::{KeyCheck, Service, SharedReads, people::Doorkeeper};
use toolyard_tools::{Caller, ToolError};

use super::{
    grants::{self, Grants, Terms},
    keys::{self, Key, Keys},
    people::People,
};
use crate::{
    Gateway,
    audit::Audit,
    secrets,
    store::{millis, now},
};

const ENDED: &str = "The session or the token has ended. Sign in again.";

#[derive(Clone)]
pub(crate) struct Callers {
    pub(crate) people: People,
    pub(crate) keys: Keys,
    pub(crate) grants: Grants,
    pub(crate) audit: Audit,
    /// How long a browser or a client stays signed in.
    pub(crate) sign_in_life: Duration,
    pub(crate) second_looks: Arc<SecondLooks>,
}

/// By the caller, and whether the call is approved.
type SecondLooks = SharedReads<(Caller, bool), Result<Caller, ToolError>>;

impl Callers {
    /// The caller as it is now, for a call that comes long after the door: in a turn, or approved.
    ///
    /// A person's approval is theirs whichever credential asked for it, so it outlasts that one.
    pub(crate) async fn again(
        &self,
        caller: &Caller,
        is_approved: bool,
    ) -> Result<Caller, ToolError> {
        let look = self.look_again(caller, is_approved);
        self.second_looks.get((caller.clone(), is_approved), look).await
    }

    async fn look_again(&self, caller: &Caller, is_approved: bool) -> Result<Caller, ToolError> {
        let (credential, mut owner) = (caller.credential(), None);
        if let Some(id) = credential.strip_prefix(keys::CALLER_PREFIX) {
            let key = self.keys.read(id).await?;
            owner = key.as_ref().map(|key| key.owner.clone()).filter(|owner| !owner.is_empty());
            if !is_approved || owner.is_none() {
                Key::active(key)?;
            }
        } else if let Some(id) = credential.strip_prefix(grants::CALLER_PREFIX) {
            if !is_approved && self.grants.read(id).await?.is_none() {
                return Err(ToolError::denied(ENDED));
            }
        } else if caller.id.starts_with("oidc:") {
            owner = self.people.owner_of_subject(&caller.id).await?;
        }
        let owner = caller.person().map(|_| caller.id.clone()).or(owner);
        self.as_person(caller.clone(), owner.as_deref()).await
    }

    async fn as_person(&self, caller: Caller, owner: Option<&str>) -> Result<Caller, ToolError> {
        match owner.filter(|owner| !owner.is_empty()) {
            Some(owner) => Ok(self.people.owning(owner).await?.take(caller)),
            None => Ok(caller),
        }
    }

    async fn of_token(&self, token: &str) -> Result<Caller, ToolError> {
        let found = self.grants.of_token(token).await?;
        let (grant, scopes, expires_at) = found
            .filter(|(.., expires_at)| *expires_at > now())
            .ok_or_else(|| ToolError::denied(ENDED))?;
        let mut caller = Caller::new(format!("{}{}", grants::CALLER_PREFIX, grant.id), "", scopes);
        caller.expires_at = Some(expires_at / 1000);
        match &grant.terms {
            Terms::Client(terms) => caller.audience.clone_from(&terms.audience),
            Terms::InvitedBrowser if expires_at - now() < millis(self.sign_in_life * 9 / 10) => {
                // Should this fail, the next request tries again.
                let _ = self.grants.renew(&grant, self.sign_in_life).await;
            }
            Terms::InvitedBrowser | Terms::Browser => {}
        }
        Ok(self.people.owning(&grant.owner).await?.take(caller))
    }
}

#[async_trait]
impl KeyCheck for Callers {
    async fn check_key(&self, secret: &str) -> Result<Caller, ToolError> {
        if secret.starts_with(secrets::SESSION) || secret.starts_with(secrets::ACCESS_TOKEN) {
            return self.of_token(secret).await;
        }
        let Key { caller, owner, .. } = Key::active(self.keys.by_secret(secret).await?)?;
        self.as_person(caller, Some(&owner)).await
    }
}

#[async_trait]
impl Doorkeeper for Callers {
    async fn recognise(&self, subject: Caller) -> Result<Caller, ToolError> {
        self.again(&subject, false).await
    }

    async fn record_refusals(&self, refusals: Vec<Refusal>) {
        self.audit.sum_refusals(Gateway::NAME, refusals);
    }
}
