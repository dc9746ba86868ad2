//! Signing a person in at the OpenID Connect issuer: the authorization code flow, with PKCE.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, bail, ensure};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, ExtraTokenFields, HttpRequest, HttpResponse, PkceCodeChallenge, PkceCodeVerifier,
    RedirectUrl, RequestTokenError, Scope, StandardRevocableToken, StandardTokenResponse,
    TokenResponse, TokenUrl,
    basic::{
        BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
        BasicTokenType,
    },
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Mutex;
use toolyard_base::outbound::{self, Redirects};
use toolyard_proto::current::Profile;
use toolyard_runtime::{
    Settings,
    people::{Oidc, OidcConfig},
};
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_REPLY: usize = 1 << 20;
const DESCRIPTION_LIFE: Duration = Duration::from_secs(5 * 60);
/// Anyone can start a sign-in, and an issuer that is down must not feel that.
const FAILURE_LIFE: Duration = Duration::from_secs(2);

pub(crate) struct IssuerConfig {
    oidc: OidcConfig,
    client_id: String,
    secret: Option<SecretString>,
    scopes: Option<Vec<String>>,
}

pub(crate) struct Issuer {
    config: IssuerConfig,
    keys: Oidc,
    http: reqwest::Client,
    /// With the time until which it serves.
    description: Mutex<Option<(Instant, Described)>>,
}

type Described = Result<Arc<Description>, String>;

#[derive(Deserialize)]
struct Description {
    authorization_endpoint: AuthUrl,
    token_endpoint: TokenUrl,
    userinfo_endpoint: Option<Url>,
    #[serde(default)]
    scopes_supported: Vec<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

/// The secrets of one sign-in, which its browser keeps meanwhile.
pub(crate) struct Attempt {
    pub(crate) state: String,
    pub(crate) nonce: String,
    pub(crate) verifier: String,
}

#[derive(Debug, Serialize, Deserialize)]
struct WithIdToken {
    id_token: String,
}

impl ExtraTokenFields for WithIdToken {}

type Client<HasEndpoint = EndpointSet> = oauth2::Client<
    BasicErrorResponse,
    StandardTokenResponse<WithIdToken, BasicTokenType>,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    HasEndpoint,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    HasEndpoint,
>;

impl IssuerConfig {
    pub(crate) fn read(settings: &Settings) -> Option<Self> {
        let oidc = OidcConfig::read(settings)?;
        Some(Self {
            client_id: oidc.client_id.clone()?,
            oidc,
            secret: settings.secret("TOOLYARD_OIDC_CLIENT_SECRET"),
            scopes: settings.list("TOOLYARD_OIDC_SCOPES"),
        })
    }
}

impl Issuer {
    pub(crate) fn new(config: IssuerConfig) -> reqwest::Result<Self> {
        let http = outbound::builder(Redirects::Never).timeout(TIMEOUT).build()?;
        Ok(Self {
            keys: Oidc::new(config.oidc.clone())?,
            config,
            http,
            description: Mutex::default(),
        })
    }

    /// Where to send the browser.
    pub(crate) async fn begin(&self, callback: Url) -> anyhow::Result<(Url, Attempt)> {
        let description = self.describe().await?;
        let offers_groups = description.scopes_supported.iter().any(|scope| scope == "groups");
        let usual = ["profile", "email"].into_iter().chain(offers_groups.then_some("groups"));
        let mut scopes = self.config.scopes.clone().unwrap_or(usual.map(str::to_owned).collect());
        scopes.retain(|scope| scope != "openid");
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let nonce = CsrfToken::new_random().into_secret();
        let (url, state) = (self.client(&description, callback))
            .authorize_url(CsrfToken::new_random)
            .add_scopes(["openid".to_owned()].into_iter().chain(scopes).map(Scope::new))
            .add_extra_param("nonce", &nonce)
            .set_pkce_challenge(challenge)
            .url();
        Ok((url, Attempt { state: state.into_secret(), nonce, verifier: verifier.into_secret() }))
    }

    /// Who the code stands for.
    pub(crate) async fn finish(
        &self,
        code: String,
        attempt: Attempt,
        callback: Url,
    ) -> anyhow::Result<Profile> {
        let description = self.describe().await?;
        let client = self.client(&description, callback);
        let exchange = client.exchange_code(AuthorizationCode::new(code));
        let exchange = exchange.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier));
        let http = self.http.clone();
        let tokens = exchange.request_async(&move |request| send(http.clone(), request)).await;
        let tokens = tokens.map_err(|error| match error {
            RequestTokenError::ServerResponse(refusal) => anyhow!("it refused the code: {refusal}"),
            RequestTokenError::Request(cause) => anyhow!("it gave no tokens: {cause}"),
            _ => anyhow!("its reply has no ID token"),
        })?;
        let audience = std::slice::from_ref(&self.config.client_id);
        let mut claims = self.keys.claims(&tokens.extra_fields().id_token, audience).await?;
        ensure!(claims["nonce"] == attempt.nonce, "its ID token is of another sign-in");
        ensure!(
            claims.get("azp").is_none_or(|it| *it == *audience[0]),
            "its ID token is another client's"
        );

        // An issuer may keep all but the subject out of the ID token.
        let has_email = ["email", "email_verified"].iter().all(|name| claims.get(name).is_some());
        let is_whole = has_email && self.config.oidc.groups(&claims)?.is_some();
        if let Some(url) = description.userinfo_endpoint.clone().filter(|_| !is_whole) {
            let asking = self.user_info(url, tokens.access_token().secret());
            let mut more = asking.await.context("its user info cannot be read")?;
            ensure!(more["sub"] == claims["sub"], "its user info is of another person");
            if let (Some(more), Value::Object(signed)) = (more.as_object_mut(), claims) {
                if signed.get("email").is_some_and(|email| more.get("email") != Some(email)) {
                    more.remove("email_verified");
                }
                more.extend(signed);
            }
            claims = more;
        }
        let text = |name: &str| {
            claims[name].as_str().filter(|it| !it.trim().is_empty()).map(str::to_owned)
        };
        // Some issuers write this as text.
        let is_verified = claims["email_verified"] == true || claims["email_verified"] == "true";
        Ok(Profile {
            subject: text("sub").context("its ID token has no subject")?,
            name: ["name", "preferred_username", "email", "sub"]
                .into_iter()
                .find_map(text)
                .unwrap_or_default(),
            email: text("email").filter(|_| is_verified),
            groups: self.config.oidc.groups(&claims)?.unwrap_or_default(),
        })
    }

    fn client(&self, description: &Description, callback: Url) -> Client {
        let client = Client::<EndpointNotSet>::new(ClientId::new(self.config.client_id.clone()))
            .set_auth_uri(description.authorization_endpoint.clone())
            .set_token_uri(description.token_endpoint.clone())
            .set_redirect_uri(RedirectUrl::from_url(callback));
        let Some(secret) = &self.config.secret else { return client };
        let methods = description.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic =
            methods.is_none_or(|all| all.iter().any(|it| it == "client_secret_basic"));
        client
            .set_client_secret(ClientSecret::new(secret.expose_secret().to_owned()))
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
    }

    async fn describe(&self) -> anyhow::Result<Arc<Description>> {
        let mut known = self.description.lock().await;
        let described = match known.as_ref().filter(|(until, _)| Instant::now() < *until) {
            Some((_, described)) => described.clone(),
            None => {
                let fetched =
                    self.keys.describe().await.and_then(|it| Ok(Description::deserialize(it)?));
                let fetched = fetched.map(Arc::new).map_err(|error| format!("{error:#}"));
                let life = if fetched.is_ok() { DESCRIPTION_LIFE } else { FAILURE_LIFE };
                known.insert((Instant::now() + life, fetched)).1.clone()
            }
        };
        described.map_err(|cause| anyhow!("its description cannot be read: {cause}"))
    }

    async fn user_info(&self, url: Url, token: &str) -> anyhow::Result<Value> {
        let mut response =
            self.http.get(url).bearer_auth(token).send().await?.error_for_status()?;
        let Some(body) = outbound::read_within(&mut response, LARGEST_REPLY).await? else {
            bail!("it is over 1 MiB");
        };
        Ok(serde_json::from_slice(&body)?)
    }
}

/// A reply that is too long is handed on as an empty one.
async fn send(http: reqwest::Client, request: HttpRequest) -> reqwest::Result<HttpResponse> {
    let mut response = http.execute(request.try_into()?).await?;
    let body = outbound::read_within(&mut response, LARGEST_REPLY).await?;
    let mut reply = HttpResponse::new(body.unwrap_or_default());
    (*reply.status_mut(), *reply.headers_mut()) = (response.status(), response.headers().clone());
    Ok(reply)
}
