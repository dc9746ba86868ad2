//! The saved login, and signing in when the deployment wants another.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use tokio::{sync::Mutex, time::timeout};
use url::Url;

use crate::{
    access::{
        saved_login::{Ended, SavedLogin},
        sign_in::SignIn,
    },
    client::Client,
};

const RENEWAL_TIME: Duration = Duration::from_secs(30);
/// Clients give up after a minute, and should hear why before that.
const WAIT_FOR_PERSON: Duration = Duration::from_secs(50);

pub(super) struct Credential {
    origin: Client,
    opens_browser: bool,
    /// One that failed stays here, so that a person who has declined is not asked again and again.
    attempt: Mutex<Option<Attempt>>,
}

#[derive(Clone)]
struct Attempt {
    url: Url,
    outcome: Shared<BoxFuture<'static, Result<(), String>>>,
}

impl Credential {
    pub(super) fn new(origin: Client, opens_browser: bool) -> Arc<Self> {
        Arc::new(Self { origin, opens_browser, attempt: Mutex::default() })
    }

    /// The file is read each time, since other commands renew and replace the login too.
    pub(super) async fn token(&self) -> anyhow::Result<Option<String>> {
        let address = self.origin.address();
        let login = SavedLogin::load()?.filter(|it| [&it.backend, &it.gateway].contains(&&address));
        let Some(login) = login else { return Ok(None) };
        // A renewal that a cancelled request left half done would end the login.
        let renewal = tokio::spawn(async move { login.access_token().await });
        match timeout(RENEWAL_TIME, renewal)
            .await
            .context("Toolyard did not renew the login in time")??
        {
            Err(error) if error.is::<Ended>() => Ok(None),
            token => token.map(Some),
        }
    }

    /// Returns once there is a token other than the `refused` one.
    pub(super) async fn replace(&self, refused: Option<String>) -> anyhow::Result<()> {
        let mut latest = self.attempt.lock().await;
        if self.token().await?.is_some_and(|token| Some(token) != refused) {
            return Ok(());
        }
        let Attempt { url, outcome } = match &*latest {
            Some(attempt) if attempt.outcome.peek() != Some(&Ok(())) => attempt.clone(),
            _ => latest.insert(self.begin().await?).clone(),
        };
        drop(latest);
        match timeout(WAIT_FOR_PERSON, outcome).await {
            Ok(outcome) => outcome.map_err(|cause| {
                anyhow!("{cause}. Run `toolyard login {}`.", self.origin.address())
            }),
            Err(_) => bail!("Toolyard needs you to sign in. Open <{url}>, and then try again."),
        }
    }

    async fn begin(&self) -> anyhow::Result<Attempt> {
        let sign_in = SignIn::begin(&self.origin).await;
        let sign_in =
            sign_in.context("Toolyard wants a credential, such as a key in TOOLYARD_API_KEY")?;
        ensure!(
            [&sign_in.backend, &sign_in.gateway].contains(&&self.origin.address()),
            "This Toolyard signs people in as {}, so connect to that address.",
            sign_in.gateway
        );
        let url = sign_in.url.clone();
        eprintln!("To sign in to Toolyard, open this in your browser:\n\n  {url}\n");
        if self.opens_browser {
            sign_in.open_browser();
        }
        let finishing =
            sign_in.finish().map(|it| it.map(drop).map_err(|error| format!("{error:#}")));
        let outcome = finishing.boxed().shared();
        tokio::spawn(outcome.clone());
        Ok(Attempt { url, outcome })
    }
}
