//! OAuth's authorization code with PKCE: sends a person's browser out, and takes its answer.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};
use toolyard_tools::ToolError;
use url::Url;
use utoipa::ToSchema;

use super::{
    Access, AuthKind,
    access::SHARED,
    discovery::{Authority, Discovered, Registration, discover, unusable},
    provider::{Failure, Provider, plain_code},
};
use crate::secrets::hash;

/// The backend's route that every authorization server sends the browser back to.
const CALLBACK: &str = "/api/connections/oauth/callback";
const ATTEMPT_LIFE: Duration = Duration::from_secs(30 * 60);
const MOST_WANTED: usize = 64;
const WANT_LIFE: Duration = Duration::from_secs(90 * 24 * 60 * 60);
const REGISTRATION: &str = "registration";
/// A server that has forgotten a client tells only the browser, so none is offered for long.
/// A connection keeps the client that it was made with.
const REGISTRATION_LIFE: Duration = Duration::from_secs(60 * 60);

/// What the authorization server has put in the callback's query.
#[derive(Deserialize, ToSchema)]
pub(crate) struct Answer {
    state: String,
    code: Option<String>,
    error: Option<String>,
    iss: Option<String>,
}

/// Kept under the name of whoever began it, so nobody else can finish it.
#[derive(Serialize, Deserialize)]
struct Attempt {
    state_hash: String,
    verifier: String,
    provider: Provider,
    /// The issuer, and whether it promises to name itself in its answer, by RFC 9207.
    issuer: Option<(String, bool)>,
}

/// A client means nothing at another issuer, and its secret must not go there.
#[derive(Serialize, Deserialize)]
struct KnownClient {
    issuer: String,
    redirect: Url,
    /// `None` if an admin has given the client.
    registration: Option<Registration>,
}

impl Access {
    /// Where the browser of `starter` must go.
    pub(crate) async fn begin(&self, starter: &str) -> Result<Url, ToolError> {
        let (auth, redirect) = (&self.terms.auth, self.redirect()?);
        let (provider, start, asked, issuer) =
            match (Provider::given(&self.terms), &auth.authorization_url, &self.terms.server) {
                (Some(provider), Some(start), _) => (provider, start.clone(), Vec::new(), None),
                (None, _, Some(server)) if auth.kind == AuthKind::Oauth => {
                    let Discovered { authority, resource, scopes } =
                        discover(&self.connections.outbound, server).await?;
                    let provider = self.client_at(&authority, resource, &redirect).await?;
                    let names_itself =
                        authority.authorization_response_iss_parameter_supported == Some(true);
                    (
                        provider,
                        authority.authorization_endpoint,
                        scopes,
                        Some((authority.issuer, names_itself)),
                    )
                }
                _ => {
                    return Err(ToolError::invalid(format!(
                        "{} takes a secret, and does not use OAuth.",
                        self.source
                    )));
                }
            };
        let mut scopes = if auth.scopes.is_empty() { asked } else { auth.scopes.clone() };
        let mut wanted =
            self.wanted_scopes(if self.is_per_person() { starter } else { SHARED }).await?;
        wanted.retain(|scope| !scopes.contains(scope));
        scopes.extend(wanted);
        let (url, state, verifier) = provider.set_out(&self.source, start, &redirect, &scopes);
        let attempt = Attempt { state_hash: hash(&state), verifier, provider, issuer };
        self.save_note(starter, &attempt, ATTEMPT_LIFE).await?;
        Ok(url)
    }

    pub(crate) async fn finish(
        &self,
        starter: &str,
        holder: &str,
        answer: Answer,
    ) -> Result<(), ToolError> {
        let foreign = || {
            ToolError::denied(
                "That authorization was begun by someone else, has been used, or took too long. Connect again.",
            )
        };
        let attempt = self.read_note::<Attempt>(starter).await?;
        let attempt =
            attempt.filter(|it| it.state_hash == hash(&answer.state)).ok_or_else(foreign)?;
        if !self.spend_note(starter).await? {
            return Err(foreign());
        }
        if let Some((issuer, names_itself)) = attempt.issuer
            && answer.iss.map_or(names_itself, |named| named != issuer)
        {
            return Err(ToolError::denied(
                "The answer is not from the authorization server that was asked.",
            ));
        }
        let Some(code) = answer.code else {
            let error = answer.error.unwrap_or_default();
            return Err(ToolError::denied(format!(
                "{} gave no access: it answered {}.",
                self.source,
                plain_code(&error)
            )));
        };
        let exchange = attempt.provider.exchange(
            &self.connections.outbound,
            code,
            attempt.verifier,
            self.redirect()?,
        );
        self.save(holder, &exchange.await.map_err(Failure::into_error)?).await
    }

    /// Notes scopes that the server has demanded, for the holder's next authorization to ask for too.
    pub(super) async fn want_scopes(&self, holder: &str, demanded: &str) -> Result<(), ToolError> {
        let mut wanted = self.wanted_scopes(holder).await?;
        wanted.extend(
            demanded
                .split_whitespace()
                .take(MOST_WANTED.saturating_sub(wanted.len()))
                .map(str::to_owned),
        );
        self.save_note(&format!("scopes of {holder}"), &wanted, WANT_LIFE).await
    }

    async fn wanted_scopes(&self, holder: &str) -> Result<BTreeSet<String>, ToolError> {
        Ok(self.read_note(&format!("scopes of {holder}")).await?.unwrap_or_default())
    }

    async fn client_at(
        &self,
        authority: &Authority,
        resource: String,
        redirect: &Url,
    ) -> Result<Provider, ToolError> {
        let known = self.read_note::<KnownClient>(REGISTRATION).await?;
        let mut client = KnownClient {
            issuer: authority.issuer.clone(),
            redirect: redirect.clone(),
            registration: None,
        };
        let registration = match (&self.terms.auth.client_id, known) {
            (Some(_), Some(known)) if known.issuer != client.issuer => {
                return Err(unusable(
                    "it now names another authorization server than its `client_id` is for. An \
                     admin must update its `auth`",
                ));
            }
            (Some(id), _) => {
                self.save_note(REGISTRATION, &client, Duration::MAX).await?;
                Registration {
                    client_id: id.clone(),
                    client_secret: self.terms.secret.as_ref().map(|secret| secret.0.clone()),
                    token_endpoint_auth_method: Some(authority.method_with_secret().to_owned()),
                }
            }
            (None, Some(KnownClient { issuer, redirect, registration: Some(registration) }))
                if issuer == client.issuer && redirect == client.redirect =>
            {
                registration
            }
            (None, _) => {
                let registration = authority.register(&self.connections.outbound, redirect).await?;
                client.registration = Some(registration.clone());
                self.save_note(REGISTRATION, &client, REGISTRATION_LIFE).await?;
                registration
            }
        };
        let method = registration.token_endpoint_auth_method.as_deref();
        Ok(Provider {
            token_url: authority.token_endpoint.clone(),
            client_id: registration.client_id,
            sends_secret_in_body: method != Some("client_secret_basic"),
            secret: registration.client_secret,
            resource: Some(resource),
        })
    }

    fn redirect(&self) -> Result<Url, ToolError> {
        Url::parse(&format!("{}{CALLBACK}", self.connections.page)).map_err(ToolError::internal)
    }
}
