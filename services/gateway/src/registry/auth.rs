//! A source's `auth` and the keys in its URLs: tied to its origins, and encrypted for the store.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::header::HeaderMap;
use serde::{Deserialize, Serialize};
use toolyard_tools::ToolError;
use url::Url;

use crate::{
    connections::{Auth, AuthKind, GivenAuth, Proof, Secret, Terms, url_keys},
    store::vault::Vault,
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Locked {
    /// A copy for showing.
    pub(super) shown: Option<Auth>,
    /// Empty if the source has neither an `auth` nor a key in a URL.
    sealed: String,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Unlocked {
    pub(super) auth: Option<Auth>,
    secret: Option<Secret>,
    /// Where calls went when `auth` was given.
    origins: BTreeSet<String>,
    /// Each URL that has a key, by the form in which it is shown. So a key serves no other URL.
    urls: BTreeMap<Url, Url>,
    /// Set if this very update has given all of `auth`.
    #[serde(skip)]
    may_move: bool,
}

impl Vault {
    pub(super) fn lock(&self, source: &str, unlocked: &Unlocked) -> Result<Locked, ToolError> {
        if unlocked.auth.is_none() && unlocked.urls.is_empty() {
            return Ok(Locked::default());
        }
        let sealed = STANDARD.encode(self.encrypt(&format!("auth of {source}"), unlocked)?);
        Ok(Locked { shown: unlocked.auth.clone(), sealed })
    }

    pub(super) fn unlock(&self, source: &str, locked: &Locked) -> Result<Unlocked, ToolError> {
        if locked.sealed.is_empty() {
            return Ok(Unlocked::default());
        }
        let bytes = STANDARD.decode(&locked.sealed).unwrap_or_default();
        self.decrypt(&format!("auth of {source}"), bytes).ok_or_else(|| {
            ToolError::unavailable(format!(
                "The credentials of {source} were stored under another key. Give every gateway the \
                 same TOOLYARD_GATEWAY_KEY, or send them again in an update."
            ))
        })
    }

    /// What an update leaves: `given`, with whatever it leaves out taken from `earlier`. The keys
    /// are taken out of `urls`. An earlier release may have left some in `earlier_urls`.
    pub(super) fn revise<'a>(
        &self,
        source: &str,
        given: Option<GivenAuth>,
        (earlier, earlier_urls): (&Locked, Vec<Url>),
        urls: impl IntoIterator<Item = &'a mut Url>,
    ) -> Result<Unlocked, ToolError> {
        let mut unlocked = match self.unlock(source, earlier) {
            Err(error) if given.is_none() && earlier.shown.is_some() => return Err(error),
            unlocked => unlocked.unwrap_or_default(),
        };
        if let Some(GivenAuth { auth, secret }) = given {
            let keeps_secret = secret.is_none()
                && unlocked.auth.as_ref().is_some_and(|old| auth.takes_secret_of(old));
            let kept = unlocked.secret.take().filter(|_| keeps_secret);
            (unlocked.may_move, unlocked.secret) = (kept.is_none(), secret.or(kept));
            if auth.kind == AuthKind::ClientCredentials && unlocked.secret.is_none() {
                return Err(ToolError::invalid("`auth`: this type needs `secret`."));
            }
            unlocked.auth = Some(auth);
        }
        let mut known: BTreeMap<_, _> = earlier_urls
            .into_iter()
            .filter(|url| !url_keys::has_hidden(url))
            .map(|url| (url_keys::hide(&url), url))
            .collect();
        known.append(&mut unlocked.urls);
        for url in urls {
            let shown = url_keys::hide(url);
            let real = match url_keys::has_hidden(url) {
                true => known.get(&shown).cloned().ok_or_else(|| {
                    ToolError::invalid("A hidden key is kept only while its URL stays the same. Send the URL with its key.")
                })?,
                false => url.clone(),
            };
            if real != shown {
                unlocked.urls.insert(shown.clone(), real);
            }
            *url = shown;
        }
        Ok(unlocked)
    }
}

impl Unlocked {
    pub(super) fn reveal(&self, url: &Url) -> Url {
        self.urls.get(url).unwrap_or(url).clone()
    }

    /// Fails if a credential would go to an origin that it was not given for.
    pub(super) fn cover(&self, origins: impl IntoIterator<Item = String>) -> Result<(), ToolError> {
        let is_tied =
            !self.may_move && self.auth.as_ref().is_some_and(|it| it.kind != AuthKind::None);
        match origins.into_iter().find(|origin| !self.origins.contains(origin)) {
            Some(origin) if is_tied => Err(ToolError::conflict(format!(
                "Calls would now go to {origin}, and `auth` was given for another origin, so nothing \
                 was changed. To move, send `auth` again in an update, with its secret. People then \
                 connect again."
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn tie_to(&mut self, origins: BTreeSet<String>) -> Result<(), ToolError> {
        self.cover(origins.iter().cloned())?;
        if !origins.is_subset(&self.origins) {
            self.origins = origins;
        }
        Ok(())
    }

    /// `headers`, and the one that a shared secret goes in.
    pub(super) fn with_shared_header(&self, headers: &HeaderMap) -> Result<HeaderMap, ToolError> {
        let (auth, proof) =
            (self.auth.clone().unwrap_or_default(), Proof::new(headers.clone(), None));
        Ok(Terms::add_secret(&auth, self.secret.as_ref(), proof)?.headers)
    }

    pub(super) fn into_terms(self, server: Option<&Url>) -> Terms {
        let Self { auth, secret, origins, .. } = self;
        Terms { auth: auth.unwrap_or_default(), secret, origins, server: server.map(without_query) }
    }
}

pub(super) fn without_query(url: &Url) -> Url {
    let mut url = url.clone();
    url.set_query(None);
    url.set_fragment(None);
    url
}
