//! The command line as an HTTP client of a running stack.

mod lists;

use std::{fmt, io, process::ExitCode, time::Duration};

use anyhow::{Context, anyhow, bail};
use clap::Args;
use reqwest::{
    Method, RequestBuilder, Response, StatusCode,
    header::{AUTHORIZATION, HeaderValue},
};
use serde_json::Value;
use toolyard_runtime::{Settings, run_program};
use url::Url;

pub(crate) use self::lists::{list_all, list_all_at, list_all_named, remove};
use crate::{access::saved_login::SavedLogin, chat::Approval};

pub(crate) const BACKEND_PORT: u16 = 8000;
pub(crate) const GATEWAY_PORT: u16 = 8080;
const EXIT_WAITING: u8 = 3;
/// What a shell reports for a program that SIGPIPE ended.
const EXIT_CLOSED_PIPE: u8 = 141;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than a chat turn may take, so that the stack's own error arrives first.
const LONGEST_SILENCE: Duration = Duration::from_secs(10 * 60);

/// The flags of every command that talks to a running stack.
#[derive(Args)]
pub(crate) struct ClientArgs {
    /// The address of the service to talk to [default: that of `toolyard login`, or localhost]
    #[arg(long, global = true)]
    url: Option<Url>,
    /// An API key or token, if Toolyard asks for one [default: TOOLYARD_API_KEY, which is safer]
    #[arg(long, global = true)]
    key: Option<String>,
    /// Print replies as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

#[derive(Clone)]
pub(crate) struct Client {
    http: reqwest::Client,
    base: Url,
    authorization: Option<HeaderValue>,
    login: Option<SavedLogin>,
}

/// A service's problem document.
#[derive(Debug)]
pub(crate) struct Problem {
    pub(crate) status: StatusCode,
    pub(crate) detail: String,
    pub(crate) conversation_id: Option<String>,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.detail)
    }
}

impl std::error::Error for Problem {}

impl ClientArgs {
    /// Runs `command` against the service whose usual port is `port`.
    pub(crate) fn run(
        &self,
        port: u16,
        command: impl AsyncFnOnce(Client) -> anyhow::Result<()>,
    ) -> ExitCode {
        let mut special = None;
        let usual = run_program("toolyard", Ok(Settings::from_env()), async |settings| {
            command(self.client(settings, port)?).await.or_else(|error| {
                special = Some(special_exit(error)?);
                Ok(())
            })
        });
        special.map_or(usual, ExitCode::from)
    }

    /// A key, or a port offset, says that the stack is the one on localhost. A login's token goes to
    /// no other address than its own.
    fn client(&self, settings: &Settings, port: u16) -> anyhow::Result<Client> {
        let usual = format!("http://localhost:{}", settings.port(port));
        settings.finish()?;
        let named = Client::new(self.url.as_ref().map_or(&usual, Url::as_str))?;
        if let Some(key) = self.key.as_deref().or(settings.text("TOOLYARD_API_KEY")) {
            return named.with_key(Some(key));
        }
        let Some(login) = SavedLogin::load()? else { return Ok(named) };
        if self.url.is_none() && settings.text("TOOLYARD_PORT_OFFSET").is_none() {
            let own = if port == GATEWAY_PORT { &login.gateway } else { &login.backend };
            return Ok(Client::new(own)?.with_login(login));
        }
        let is_own = [&login.backend, &login.gateway].contains(&&named.address());
        Ok(if is_own { named.with_login(login) } else { named })
    }
}

pub(crate) fn is_local(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

/// The exit code of an ending that is no fault. Any other error is handed back.
fn special_exit(error: anyhow::Error) -> anyhow::Result<u8> {
    if let Some(approval) = error.downcast_ref::<Approval>() {
        eprintln!("{approval}");
        return Ok(EXIT_WAITING);
    }
    match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::BrokenPipe) => Ok(EXIT_CLOSED_PIPE),
        _ => Err(error),
    }
}

impl Client {
    pub(crate) fn new(base: &str) -> anyhow::Result<Self> {
        let base = Url::parse(base)?;
        if !matches!(base.scheme(), "http" | "https") {
            bail!("The address (--url) must start with http:// or https://");
        }
        let mut http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(LONGEST_SILENCE);
        if is_local(&base) {
            // A company proxy in the environment cannot reach this machine's loopback.
            http = http.no_proxy();
        }
        Ok(Self { http: http.build()?, base, authorization: None, login: None })
    }

    /// Sends `key` with every request, as a bearer token.
    pub(crate) fn with_key(mut self, key: Option<&str>) -> anyhow::Result<Self> {
        if let Some(key) = key.map(str::trim).filter(|key| !key.is_empty()) {
            let mut header = HeaderValue::try_from(format!("Bearer {key}"))
                .map_err(|_| anyhow!("the key holds a control character; copy it again"))?;
            header.set_sensitive(true);
            self.authorization = Some(header);
        }
        Ok(self)
    }

    pub(crate) fn with_login(self, login: SavedLogin) -> Self {
        Self { login: Some(login), ..self }
    }

    /// Where the service is, without any password, so that it may be shown.
    pub(crate) fn address(&self) -> String {
        self.base.origin().ascii_serialization() + self.base.path().trim_end_matches('/')
    }

    /// A client of the same stack's service whose usual port is `to`, given that this one's is
    /// `from`. The port is an inference, so the key is not sent there.
    pub(crate) fn neighbour(&self, from: u16, to: u16) -> Self {
        if from == to {
            return self.clone();
        }
        let offset = self.base.port().and_then(|port| port.checked_sub(from)).unwrap_or(0);
        let mut base = self.base.clone();
        base.set_path("");
        // These fail only for a URL with no host, which `new` refuses.
        let _ = base.set_port(Some(to.saturating_add(offset)));
        let _ = (base.set_username(""), base.set_password(None));
        Self { http: self.http.clone(), base, authorization: None, login: None }
    }

    /// A request to the path made of `segments`, each of which is escaped.
    pub(crate) fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        let authorization = self.authorization.clone().map(|value| (AUTHORIZATION, value));
        self.http.request(method, url).headers(authorization.into_iter().collect())
    }

    /// Sends a request with no login, and takes any answer.
    pub(crate) async fn send_as_is(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        request.send().await.map_err(|error| {
            if !error.is_connect() {
                return error.into();
            }
            let (address, cause) = (self.address(), anyhow::Error::new(error));
            match self.base.scheme() {
                "https" => anyhow!("cannot connect to {address}: {}", cause.root_cause()),
                _ => anyhow!(
                    "nothing answers at {address}. Start Toolyard with `toolyard up`, or pass --url"
                ),
            }
        })
    }

    /// Sends a request, and turns a problem document into an error.
    pub(crate) async fn send(&self, mut request: RequestBuilder) -> anyhow::Result<Response> {
        if let Some(login) = &self.login {
            request = request.bearer_auth(login.access_token().await?);
        }
        let response = self.send_as_is(request).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        if status == StatusCode::UNAUTHORIZED {
            let cause = match (&self.authorization, &self.login) {
                (_, Some(_)) => {
                    bail!("your login at {} has ended. Run `toolyard login`", self.address())
                }
                (Some(_), _) => "refused the key, which may be expired or revoked. Pass another",
                (None, _) => "needs a key, or `toolyard login`. Pass a key",
            };
            bail!(
                "{} {cause} with --key, or in TOOLYARD_API_KEY. On the server, `toolyard token` \
                 prints one for an admin",
                self.address()
            );
        }
        let problem: Value = response.json().await.unwrap_or_default();
        match problem["detail"].as_str() {
            Some(detail) => bail!(Problem {
                status,
                detail: crate::output::printable(detail).to_string(),
                conversation_id: problem["conversation_id"].as_str().map(str::to_owned),
            }),
            None => bail!("{} answered {status}; check --url, and the stack's log", self.address()),
        }
    }

    pub(crate) async fn json(&self, request: RequestBuilder) -> anyhow::Result<Value> {
        self.read_json(self.send(request).await?).await
    }

    pub(crate) async fn read_json(&self, response: Response) -> anyhow::Result<Value> {
        let reply = response.json().await;
        reply.with_context(|| {
            format!("{} did not answer with JSON; is it Toolyard?", self.address())
        })
    }
}
