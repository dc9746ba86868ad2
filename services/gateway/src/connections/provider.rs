//! Toolyard as the client of an upstream's authorization server.

use std::time::Duration;

use futures::future::BoxFuture;
use oauth2::{
    AsyncHttpClient, AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, RefreshToken, RequestTokenError, Scope, TokenResponse, TokenUrl,
    basic::{BasicClient, BasicErrorResponse, BasicTokenResponse},
};
use reqwest::Request;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_base::outbound::{Outbound, explain, read_within};
use toolyard_tools::{Effect, ErrorKind, ToolError};
use url::Url;

use super::{Terms, table::Held};
use crate::{
    secrets,
    store::{millis, now},
};

pub(super) const REQUEST_TIME: Duration = Duration::from_secs(10);
const LARGEST_REPLY: usize = 256 << 10;
/// A token is renewed this long before it ends, or halfway through a shorter life.
const MARGIN: Duration = Duration::from_secs(30);

/// A token endpoint, and who Toolyard is there.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Provider {
    pub(super) token_url: Url,
    pub(super) client_id: String,
    pub(super) secret: Option<String>,
    pub(super) sends_secret_in_body: bool,
    /// The MCP server that tokens are asked for, by RFC 8707.
    pub(super) resource: Option<String>,
}

/// Why no token was given, in a sentence that holds no secret.
pub(super) enum Failure {
    /// The code or the refresh token is of no use any more.
    Revoked(String),
    /// The fault may be the client's, which an admin can mend.
    Refused(String),
    Passing(String),
}

type Client =
    BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;
type Reply = Result<BasicTokenResponse, RequestTokenError<ToolError, BasicErrorResponse>>;

/// The guarded client, as the `oauth2` crate takes one.
struct Guarded(Outbound);

impl Provider {
    /// `None` if it is left to discovery.
    pub(super) fn given(Terms { auth, secret, server, .. }: &Terms) -> Option<Self> {
        Some(Self {
            token_url: auth.token_url.clone()?,
            client_id: auth.client_id.clone()?,
            secret: secret.as_ref().map(|secret| secret.0.clone()),
            sends_secret_in_body: false,
            resource: server.as_ref().map(Url::to_string),
        })
    }

    /// Where the browser goes, the state that it will bring back, and the PKCE verifier. All
    /// sources share one callback, so the state starts with this one's name.
    pub(super) fn set_out(
        &self,
        source: &str,
        start: Url,
        redirect: &Url,
        scopes: &[String],
    ) -> (Url, String, String) {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let client = self.client().set_auth_uri(AuthUrl::from_url(start));
        let client = client.set_redirect_uri(RedirectUrl::from_url(redirect.clone()));
        let state = || CsrfToken::new(secrets::generate(&format!("{source}.")));
        let request = client.authorize_url(state).set_pkce_challenge(challenge);
        let request = request.add_scopes(scopes.iter().cloned().map(Scope::new));
        let request =
            self.resource.iter().fold(request, |it, url| it.add_extra_param("resource", url));
        let (url, state) = request.url();
        (url, state.into_secret(), verifier.into_secret())
    }

    pub(super) async fn exchange(
        self,
        outbound: &Outbound,
        code: String,
        verifier: String,
        redirect: Url,
    ) -> Result<Held, Failure> {
        let (client, http) = (
            self.client().set_redirect_uri(RedirectUrl::from_url(redirect)),
            Guarded(outbound.clone()),
        );
        let request = client.exchange_code(AuthorizationCode::new(code));
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(verifier));
        let request =
            self.resource.iter().fold(request, |it, url| it.add_extra_param("resource", url));
        let reply = request.request_async(&http).await;
        self.read(reply)
    }

    pub(super) async fn refresh(self, outbound: &Outbound, token: String) -> Result<Held, Failure> {
        let (client, http, token) =
            (self.client(), Guarded(outbound.clone()), RefreshToken::new(token));
        let request = client.exchange_refresh_token(&token);
        let request =
            self.resource.iter().fold(request, |it, url| it.add_extra_param("resource", url));
        let reply = request.request_async(&http).await;
        let mut held = self.read(reply)?;
        held.refresh_token.get_or_insert(token.into_secret());
        Ok(held)
    }

    /// The grant `client_credentials`.
    pub(super) async fn for_itself(
        self,
        outbound: &Outbound,
        scopes: &[String],
    ) -> Result<Held, Failure> {
        let (client, http) = (self.client(), Guarded(outbound.clone()));
        let scopes: Vec<_> = scopes.iter().cloned().map(Scope::new).collect();
        let request = client.exchange_client_credentials().add_scopes(scopes);
        let request =
            self.resource.iter().fold(request, |it, url| it.add_extra_param("resource", url));
        let reply = request.request_async(&http).await;
        self.read(reply)
    }

    fn client(&self) -> Client {
        let place =
            if self.sends_secret_in_body { AuthType::RequestBody } else { AuthType::BasicAuth };
        let client = BasicClient::new(ClientId::new(self.client_id.clone()))
            .set_token_uri(TokenUrl::from_url(self.token_url.clone()))
            .set_auth_type(place);
        self.secret
            .iter()
            .fold(client, |it, secret| it.set_client_secret(ClientSecret::new(secret.clone())))
    }

    fn read(self, reply: Reply) -> Result<Held, Failure> {
        let code = match reply {
            Ok(tokens) => {
                let time_to_renew = |life: Duration| millis(life - MARGIN.min(life / 2));
                return Ok(Held {
                    secret: tokens.access_token().secret().clone(),
                    refresh_token: tokens.refresh_token().map(|token| token.secret().clone()),
                    renew_at: tokens
                        .expires_in()
                        .map(|life| now().saturating_add(time_to_renew(life))),
                    provider: Some(self),
                });
            }
            Err(RequestTokenError::Request(error)) => return Err(Failure::Passing(error.message)),
            Err(RequestTokenError::ServerResponse(refusal)) => Some(refusal.error().to_string()),
            // GitHub sends its errors with the status 200.
            Err(RequestTokenError::Parse(_, body)) => {
                let body: Value = serde_json::from_slice(&body).unwrap_or_default();
                body["error"].as_str().map(str::to_owned)
            }
            Err(RequestTokenError::Other(_)) => None,
        };
        let origin = self.token_url.origin().ascii_serialization();
        let Some(code) = code else {
            return Err(Failure::Passing(format!(
                "The token endpoint at {origin} did not answer as OAuth does."
            )));
        };
        let cause = format!("The token endpoint at {origin} answered {}.", plain_code(&code));
        Err(match code.as_str() {
            "invalid_grant" => Failure::Revoked(cause),
            "server_error" | "temporarily_unavailable" | "too_many_requests" => {
                Failure::Passing(cause)
            }
            _ => Failure::Refused(cause),
        })
    }
}

impl Failure {
    pub(super) fn into_error(self) -> ToolError {
        let (Self::Revoked(cause) | Self::Refused(cause) | Self::Passing(cause)) = self;
        ToolError::new(ErrorKind::Upstream, cause)
    }
}

/// An OAuth error's code, unless it is something else. Free text might quote a token.
pub(super) fn plain_code(code: &str) -> &str {
    let is_plain = code.len() <= 40 && code.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    if is_plain && !code.is_empty() { code } else { "an error" }
}

/// One exchange with an authorization server, bounded in time and size.
pub(super) async fn send(outbound: &Outbound, request: Request) -> Result<HttpResponse, ToolError> {
    let url = request.url().clone();
    let fault =
        |what| ToolError::unavailable(format!("{} {what}.", url.origin().ascii_serialization()));
    let exchange = async {
        let mut response = outbound.send(request).await?;
        let body = read_within(&mut response, LARGEST_REPLY)
            .await
            .map_err(|error| explain(&url, &error))?;
        let mut reply = HttpResponse::new(body.ok_or_else(|| fault("sent too large a reply"))?);
        (*reply.status_mut(), *reply.headers_mut()) =
            (response.status(), response.headers().clone());
        Ok(reply)
    };
    let reply = tokio::time::timeout(REQUEST_TIME, exchange).await;
    let reply: Result<_, ToolError> =
        reply.unwrap_or_else(|_| Err(fault("did not answer in time")));
    reply.map_err(|error| error.with_effect(Effect::None))
}

impl<'c> AsyncHttpClient<'c> for Guarded {
    type Error = ToolError;
    type Future = BoxFuture<'static, Result<HttpResponse, ToolError>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        let outbound = self.0.clone();
        Box::pin(
            async move { send(&outbound, request.try_into().map_err(ToolError::internal)?).await },
        )
    }
}
