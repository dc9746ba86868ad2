//! OAuth for a program on the person's computer (RFC 8252).

use std::{collections::HashMap, process::Stdio, time::Duration};

use anyhow::{Context, bail, ensure};
use axum::{Router, extract::RawQuery, routing::get};
use oauth2::{
    AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    basic::BasicClient,
};
use reqwest::Method;
use tokio::{net::TcpListener, sync::mpsc};
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

use super::saved_login::{CLIENT_ID, SavedLogin};
use crate::{client::Client, output::printable};

const PATIENCE: Duration = Duration::from_secs(30 * 60);

/// A sign-in that waits for the person.
pub(crate) struct SignIn {
    /// What they open.
    pub(crate) url: Url,
    pub(crate) backend: String,
    pub(crate) gateway: String,
    callback: String,
    state: CsrfToken,
    verifier: PkceCodeVerifier,
    /// The query of each address at which a browser has ended.
    answers: (mpsc::Sender<String>, mpsc::Receiver<String>),
    _listening: DropGuard,
}

impl SignIn {
    pub(crate) async fn begin(asked: &Client) -> anyhow::Result<Self> {
        let [backend, gateway] = discover(asked).await?;
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let callback = format!("http://{}/callback", listener.local_addr()?);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state) = BasicClient::new(ClientId::new(CLIENT_ID.to_owned()))
            .set_auth_uri(AuthUrl::new(format!("{gateway}/oauth/authorize"))?)
            .set_redirect_uri(RedirectUrl::new(callback.clone())?)
            .authorize_url(CsrfToken::new_random)
            .set_pkce_challenge(challenge)
            .url();
        let (answers, ended) = (mpsc::channel(8), CancellationToken::new());
        let from_browser = answers.0.clone();
        let take = async move |RawQuery(query): RawQuery| {
            let _ = from_browser.try_send(query.unwrap_or_default());
            "Toolyard's command line has your answer. You can close this tab."
        };
        let server = axum::serve(listener, Router::new().route("/callback", get(take)));
        tokio::spawn(server.with_graceful_shutdown(ended.clone().cancelled_owned()).into_future());
        let _listening = ended.drop_guard();
        Ok(Self { url, backend, gateway, callback, state, verifier, answers, _listening })
    }

    /// The address is on the screen too, so a failure costs nothing.
    pub(crate) fn open_browser(&self) {
        let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        let mut command = tokio::process::Command::new(opener);
        command.arg(self.url.as_str());
        let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }

    /// Lets the person paste the address that has the answer.
    pub(crate) fn take_pasted_answers(&self) {
        let from_person = self.answers.0.clone();
        // Not a task: the runtime would wait for a read that never ends.
        std::thread::spawn(move || {
            for line in std::io::stdin().lines().map_while(Result::ok) {
                let query = line.trim().split_once('?').map(|(_, query)| query.to_owned());
                let _ = from_person.try_send(query.unwrap_or_default());
            }
        });
    }

    /// Waits for the answer, and saves the login in the place of any earlier one.
    pub(crate) async fn finish(mut self) -> anyhow::Result<SavedLogin> {
        let code = tokio::time::timeout(PATIENCE, self.wait_for_code()).await;
        let code = code.context("nobody answered in 30 minutes")??;
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", self.verifier.secret()),
            ("redirect_uri", &self.callback),
        ];
        let earlier = SavedLogin::load().ok().flatten();
        let login = SavedLogin::obtain(self.backend, self.gateway, &grant).await?;
        if let Some(earlier) = earlier {
            // Should this fail, nobody has its tokens any more, and it expires.
            let _ = earlier.revoke().await;
        }
        Ok(login)
    }

    async fn wait_for_code(&mut self) -> anyhow::Result<String> {
        while let Some(query) = self.answers.1.recv().await {
            let answer: HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).collect();
            let has = |name, value: &str| answer.get(name).is_some_and(|given| given == value);
            let is_ours = has("state", self.state.secret()) && has("iss", &self.gateway);
            match (is_ours, answer.get("code"), answer.get("error")) {
                (true, Some(code), _) => return Ok(code.to_string()),
                (true, _, Some(error)) => bail!("you were not signed in: {}", printable(error)),
                _ => eprintln!("That is not the answer to this sign-in. Still waiting."),
            }
        }
        bail!("the listener for the answer has stopped")
    }
}

/// The addresses of the backend and of the gateway.
async fn discover(asked: &Client) -> anyhow::Result<[String; 2]> {
    let request = asked.request(Method::GET, &[".well-known", "oauth-protected-resource"]);
    let about = asked.read_json(asked.send_as_is(request).await?).await?;
    let address = |service| Url::parse(about["toolyard"][service].as_str()?).ok();
    let addresses = address("backend").zip(address("gateway"));
    let (backend, gateway) = addresses.with_context(|| match about["detail"].as_str() {
        Some(detail) if about["status"] != 404 => printable(detail),
        _ => format!("{} has no sign-in, so its commands need none", asked.address()),
    })?;
    // Both get the token, and a server must not be able to ask for another one's.
    ensure!(
        backend.host() == gateway.host(),
        "it has two host names; give it one TOOLYARD_PUBLIC_URL"
    );
    Ok([backend, gateway].map(|url| url.origin().ascii_serialization()))
}
