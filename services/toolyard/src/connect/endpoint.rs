//! HTTP to the deployment, with a credential.

use std::{sync::Arc, time::Duration};

use reqwest::{Method, RequestBuilder, Response, StatusCode, header::ACCEPT};
use url::Url;

use super::{credential::Credential, failure::Failure};
use crate::client::Client;

/// How often a deployment that owes an answer is asked whether it is alive, and how long it has to say so.
const PULSE: Duration = Duration::from_secs(10);
const MISSED_PULSES: usize = 2;

pub(super) struct Endpoint {
    mcp: Client,
    origin: Client,
    /// `None` with a key, which `mcp` sends by itself.
    credential: Option<Arc<Credential>>,
}

impl Endpoint {
    pub(super) fn new(
        mut url: Url,
        key: Option<&str>,
        opens_browser: bool,
    ) -> anyhow::Result<Self> {
        if url.path() == "/" {
            url.set_path("/mcp");
        }
        let mcp = Client::new(url.as_str())?.with_key(key)?;
        let origin = Client::new(&url.origin().ascii_serialization())?;
        let credential = key.is_none().then(|| Credential::new(origin.clone(), opens_browser));
        Ok(Self { mcp, origin, credential })
    }

    pub(super) fn request(&self, method: Method) -> RequestBuilder {
        self.mcp.request(method, &[]).header(ACCEPT, "application/json, text/event-stream")
    }

    /// Signs in after a 401, which shows that the request did nothing, and only then sends it again.
    pub(super) async fn send_signing_in(
        &self,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<Response, Failure> {
        let token = self.token().await?;
        let mut response = self.send_with(request(), token.as_deref()).await?;
        if let (StatusCode::UNAUTHORIZED, Some(credential)) = (response.status(), &self.credential)
        {
            credential.replace(token).await.map_err(Failure::unsent)?;
            response = self.send(request()).await?;
        }
        match (response.status(), &self.credential) {
            (StatusCode::UNAUTHORIZED, None) => Err(Failure::unsent(
                "Toolyard refused the key in TOOLYARD_API_KEY, which may be expired or revoked.",
            )),
            _ => Ok(response),
        }
    }

    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        self.send_with(request, self.token().await?.as_deref()).await
    }

    /// Runs `work` until the deployment falls silent. A long call is silent too, so a time limit
    /// could not tell the two apart.
    pub(super) async fn while_alive<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let silence = async {
            let mut missed = 0;
            while missed < MISSED_PULSES {
                if missed == 0 {
                    tokio::time::sleep(PULSE).await;
                }
                let pulse = self.origin.request(Method::GET, &["health", "live"]).timeout(PULSE);
                // One that is stopping refuses connections, and still finishes its calls.
                let is_missed = pulse.send().await.is_err_and(|error| error.is_timeout());
                missed = if is_missed { missed + 1 } else { 0 };
            }
        };
        tokio::select! {
            outcome = work => outcome,
            () = silence => Err(Failure::cut(format!("Toolyard at {} has stopped answering.", self.origin.address()))),
        }
    }

    async fn token(&self) -> Result<Option<String>, Failure> {
        let Some(credential) = &self.credential else { return Ok(None) };
        credential.token().await.map_err(Failure::unsent)
    }

    async fn send_with(
        &self,
        request: RequestBuilder,
        token: Option<&str>,
    ) -> Result<Response, Failure> {
        let request = token.into_iter().fold(request, RequestBuilder::bearer_auth);
        request.send().await.map_err(|error| {
            let (never_left, address) =
                (error.is_connect() || error.is_builder(), self.origin.address());
            let cause = anyhow::Error::new(error.without_url()).root_cause().to_string();
            match never_left {
                true => {
                    Failure::unsent(format!("Toolyard cannot be reached at {address}: {cause}."))
                }
                false => {
                    Failure::cut(format!("The connection to Toolyard at {address} broke: {cause}."))
                }
            }
        })
    }
}
