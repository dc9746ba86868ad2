//! `toolyard login` and `toolyard logout`: OAuth for a program on the person's computer (RFC 8252).

use std::{
    collections::HashMap,
    process::{ExitCode, Stdio},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use axum::{Router, extract::RawQuery, routing::get};
use clap::Args;
use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, RedirectUrl, basic::BasicClient};
use reqwest::Method;
use tokio::{net::TcpListener, sync::mpsc};
use toolyard_runtime::{Settings, run_program};
use url::Url;

use super::saved_login::{CLIENT_ID, SavedLogin};
use crate::{
    admin::{GATEWAY_PORT, cell},
    client::Client,
    output::{printable, say},
};

const PATIENCE: Duration = Duration::from_secs(30 * 60);

#[derive(Args)]
pub(crate) struct LoginArgs {
    /// Toolyard's address [default: that of the last login, or localhost]
    address: Option<Url>,
    /// The same as the argument
    #[arg(long, conflicts_with = "address", hide = true)]
    url: Option<Url>,
    /// Print the address to open, and start no browser
    #[arg(long)]
    no_browser: bool,
}

pub(crate) fn login(args: LoginArgs) -> ExitCode {
    run_program("toolyard", Ok(Settings::from_env()), async |settings| {
        let earlier = SavedLogin::load().ok().flatten();
        let address = (args.address.or(args.url).map(String::from))
            .or(earlier.as_ref().map(|login| login.gateway.clone()))
            .unwrap_or(format!("http://localhost:{}", settings.port(GATEWAY_PORT)));
        settings.finish()?;
        let [backend, gateway] = discover(&Client::new(&address)?).await?;
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let callback = format!("http://{}/callback", listener.local_addr()?);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (url, state) = BasicClient::new(ClientId::new(CLIENT_ID.to_owned()))
            .set_auth_uri(AuthUrl::new(format!("{gateway}/oauth/authorize"))?)
            .set_redirect_uri(RedirectUrl::new(callback.clone())?)
            .authorize_url(CsrfToken::new_random)
            .set_pkce_challenge(challenge)
            .url();
        eprintln!("Open this in your browser:\n\n  {url}\n");
        eprintln!(
            "If the browser is on another computer, paste here the address at which it ends."
        );
        if !args.no_browser {
            open_browser(&url);
        }
        let code =
            tokio::time::timeout(PATIENCE, wait_for_code(listener, state.secret(), &gateway));
        let code = code.await.context("nobody answered in 30 minutes")??;
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", verifier.secret()),
            ("redirect_uri", &callback),
        ];
        let login = SavedLogin::obtain(backend.clone(), gateway, &grant).await?;
        if let Some(earlier) = earlier {
            // Should this fail, nobody has its tokens any more, and it expires.
            let _ = revoke(&earlier).await;
        }
        let backend = Client::new(&backend)?.with_login(login);
        let me = backend.json(backend.request(Method::GET, &["api", "me"])).await?;
        Ok(say(format!("Signed in to {} as {}.", backend.address(), cell(&me["caller"])))?)
    })
}

pub(crate) fn logout() -> ExitCode {
    run_program("toolyard", Ok(Settings::default()), async |_| {
        let Some(login) = SavedLogin::load()? else { return Ok(say("You are not signed in.")?) };
        SavedLogin::forget()?;
        revoke(&login).await.context("the login is gone from here, but Toolyard could not be told. Revoke it on the web page")?;
        Ok(say(format!("Signed out of {}.", login.backend))?)
    })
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

/// The answer comes to the listener, or from a person who pastes the address that has it.
async fn wait_for_code(listener: TcpListener, state: &str, issuer: &str) -> anyhow::Result<String> {
    let (from_browser, mut answers) = mpsc::channel::<String>(8);
    let from_person = from_browser.clone();
    let take = async move |RawQuery(query): RawQuery| {
        let _ = from_browser.try_send(query.unwrap_or_default());
        "Toolyard's command line has your answer. You can close this tab."
    };
    tokio::spawn(axum::serve(listener, Router::new().route("/callback", get(take))).into_future());
    // Not a task: the runtime would wait for a read that never ends.
    std::thread::spawn(move || {
        for line in std::io::stdin().lines().map_while(Result::ok) {
            let query = line.trim().split_once('?').map(|(_, query)| query.to_owned());
            let _ = from_person.try_send(query.unwrap_or_default());
        }
    });
    while let Some(query) = answers.recv().await {
        let answer: HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).collect();
        let has = |name, value| answer.get(name).is_some_and(|given| given == value);
        match (has("state", state) && has("iss", issuer), answer.get("code"), answer.get("error")) {
            (true, Some(code), _) => return Ok(code.to_string()),
            (true, _, Some(error)) => bail!("you were not signed in: {}", printable(error)),
            _ => eprintln!("That is not the answer to this sign-in. Still waiting."),
        }
    }
    bail!("the listener for the answer has stopped")
}

async fn revoke(login: &SavedLogin) -> anyhow::Result<()> {
    let gateway = Client::new(&login.gateway)?;
    let form = [("client_id", CLIENT_ID), ("token", &login.refresh_token)];
    gateway.send(gateway.request(Method::POST, &["oauth", "revoke"]).form(&form)).await.map(drop)
}

/// The address is on the screen too, so a failure costs nothing.
fn open_browser(url: &Url) {
    let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut command = tokio::process::Command::new(opener);
    let _ = command
        .arg(url.as_str())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
}
