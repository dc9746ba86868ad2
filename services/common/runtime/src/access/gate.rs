//! The one check that every HTTP request passes.

use std::sync::Arc;

use axum::{
    extract::{MatchedPath, Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, StatusCode, header, request::Parts};
use toolyard_tools::{Caller, ErrorKind, Scope};

use super::{
    AccessConfig, Audience, Identity, PrivateCookie, PublicAddress, Rules, TOOL_REQUEST_HEADER,
    credentials::Credentials, metadata, rate::RateLimits, refusals::Refusals, rules::Rule,
};
use crate::{App, Host, http::Problem};

pub(crate) struct Gate {
    service: &'static str,
    rules: Rules,
    /// `None` with `TOOLYARD_AUTH=none`.
    credentials: Option<Credentials>,
    /// A tool service's own port bypasses policy and audit.
    is_for_admins: bool,
    /// `None` for a service that knows no people.
    refusals: Option<Arc<Refusals>>,
    rate: RateLimits,
    pub(super) config: AccessConfig,
    pub(super) address: PublicAddress,
}

/// The caller of a request that another service has identified and relayed.
#[derive(Clone)]
pub(crate) struct Vouched(pub(crate) Identity);

enum Refusal {
    NoCredential,
    BadCredential(String),
    Lacks(Scope, String),
    TooFast { wait_seconds: u64 },
    Other(Problem),
}

pub(crate) async fn admit(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let rule = gate.rules.of(parts.extensions.get().map(MatchedPath::as_str));
    let is_open = rule.audience == Audience::Anyone;
    let identity = match gate.identify(&parts).await {
        Ok(identity) => identity,
        Err(_) if is_open => Identity::nobody(),
        Err(refusal) => return gate.refuse(refusal, &parts, None),
    };
    if let Err(refusal) = gate.permit(&identity, &rule, &parts) {
        return gate.refuse(refusal, &parts, identity.caller());
    }
    // Nothing further in may see the credential, so nothing can log it or send it on. The open
    // routes of signing in read cookies, and a client's own secret.
    if !is_open || Gate::bearer(&parts.headers).is_some() {
        parts.headers.remove(header::AUTHORIZATION);
    }
    if !is_open {
        parts.headers.remove(header::COOKIE);
    }
    parts.extensions.insert(identity.clone());
    let response = next.run(Request::from_parts(parts, body)).await;
    match response.status() {
        status @ StatusCode::TOO_MANY_REQUESTS => {
            gate.count_refusal(status, "A budget or a limit was spent.", identity.caller());
        }
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) if is_open => {
            gate.count_refusal(status, "A person or a client could not sign in.", None);
        }
        _ => {}
    }
    response
}

impl Gate {
    pub(crate) fn new(host: &Host, mut config: AccessConfig, app: &App) -> anyhow::Result<Self> {
        let is_for_admins = app.keys.is_none();
        config.oidc.take_if(|_| is_for_admins);
        let credentials = host.tokens.clone().map(|tokens| Credentials::new(tokens, app, &config));
        let refusals = app.doorkeeper.clone().filter(|_| credentials.is_some()).map(|doorkeeper| {
            let refusals = Arc::<Refusals>::default();
            let reporting = refusals.clone().keep_reporting(doorkeeper);
            tokio::spawn(host.stopping().run_until_cancelled_owned(reporting));
            refusals
        });
        Ok(Self {
            service: host.name,
            rules: app.rules.clone(),
            credentials: credentials.transpose()?,
            is_for_admins,
            refusals,
            rate: RateLimits::new(config.requests_a_minute),
            config,
            address: host.address.clone(),
        })
    }

    /// The credential in an `Authorization: Bearer` header.
    pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
        let (scheme, credential) =
            headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(credential.trim())
    }

    pub(crate) fn count_refusal(&self, status: StatusCode, reason: &str, caller: Option<&Caller>) {
        if let Some(refusals) = &self.refusals {
            refusals.count(status, reason, caller);
        }
    }

    pub(super) fn has_people(&self) -> bool {
        self.refusals.is_some()
    }

    async fn identify(&self, request: &Parts) -> Result<Identity, Refusal> {
        if let Some(Vouched(identity)) = request.extensions.get() {
            return Ok(identity.clone());
        }
        let Some(credentials) = &self.credentials else { return Ok(Identity(None)) };
        let checked = match Self::bearer(&request.headers) {
            Some(credential) => credentials.identify(credential).await,
            None => credentials.identify_session(&self.session(request)?).await,
        };
        let caller = checked.map_err(|error| match error.kind {
            ErrorKind::Denied => Refusal::BadCredential(error.message),
            _ => Refusal::Other(error.into()),
        })?;
        match &caller.audience {
            Some(audience) if !self.is_within(audience, request) => Err(Refusal::BadCredential(
                "The token is for another audience: only the MCP endpoint that it was asked for."
                    .to_owned(),
            )),
            _ => Ok(Identity(Some(caller))),
        }
    }

    /// A browser adds the cookie to any page's request, so only our own page may change something.
    fn session(&self, request: &Parts) -> Result<String, Refusal> {
        let session = PrivateCookie::session(&self.address, &request.headers).value();
        let session = session.filter(|_| self.has_people()).ok_or(Refusal::NoCredential)?;
        let only_reads = request.method.is_safe() && !request.headers.contains_key(header::ORIGIN);
        if only_reads || self.address.is_own_origin(&request.headers) {
            return Ok(session);
        }
        let detail = "A session counts only in a request that Toolyard's own page sends.";
        Err(Refusal::Other(Problem::new(StatusCode::FORBIDDEN, detail)))
    }

    fn is_within(&self, audience: &str, request: &Parts) -> bool {
        let rest = audience.strip_prefix(self.service);
        let rest = rest.and_then(|root| request.uri.path().strip_prefix(root));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    fn permit(&self, identity: &Identity, rule: &Rule, request: &Parts) -> Result<(), Refusal> {
        if !rule.takes_tool_requests && request.headers.contains_key(TOOL_REQUEST_HEADER) {
            let detail = "This route takes no request that a tool sends.";
            return Err(Refusal::Other(Problem::new(StatusCode::FORBIDDEN, detail)));
        }
        let Some(caller) = identity.caller() else { return Ok(()) };
        let scope = match rule.audience {
            Audience::Anyone => return Ok(()),
            _ if self.is_for_admins => Scope::Admin,
            Audience::Callers(scope) => scope,
            Audience::People if caller.person().is_some() => Scope::Read,
            Audience::People => Scope::Admin,
        };
        if request.extensions.get::<Vouched>().is_none() {
            let waiting = self.rate.take(&caller.id);
            waiting.map_err(|wait| Refusal::TooFast { wait_seconds: wait.as_secs() + 1 })?;
        }
        caller.require(scope).map_err(|error| match rule.audience {
            Audience::People => {
                let detail = "This needs a person's credential, or the scope `admin`.";
                Refusal::Lacks(scope, detail.to_owned())
            }
            _ => Refusal::Lacks(scope, error.message),
        })
    }

    fn refuse(&self, refusal: Refusal, request: &Parts, caller: Option<&Caller>) -> Response {
        let challenge = |reason: &str| {
            let place = metadata::url_for(self, request);
            let place = place.map(|url| format!(r#", resource_metadata="{url}""#));
            let value = format!(r#"Bearer realm="toolyard"{reason}{}"#, place.unwrap_or_default());
            Some([(header::WWW_AUTHENTICATE, value)])
        };
        let (problem, header) = match refusal {
            Refusal::NoCredential => {
                let detail = "Sign in, or send a key or a token as `Authorization: Bearer ...`. \
                              `toolyard token` gives the first admin one.";
                (Problem::new(StatusCode::UNAUTHORIZED, detail), challenge(""))
            }
            Refusal::BadCredential(detail) => {
                let reason = r#", error="invalid_token""#;
                (Problem::new(StatusCode::UNAUTHORIZED, detail), challenge(reason))
            }
            Refusal::Lacks(scope, detail) => {
                let scope = self.config.scopes.name_of(scope);
                let reason = format!(r#", error="insufficient_scope", scope="{scope}""#);
                (Problem::new(StatusCode::FORBIDDEN, detail), challenge(&reason))
            }
            Refusal::TooFast { wait_seconds } => {
                let detail = format!(
                    "You are past the limit of {} requests a minute (TOOLYARD_RATE_LIMIT).",
                    self.config.requests_a_minute
                );
                let wait = [(header::RETRY_AFTER, wait_seconds.to_string())];
                (Problem::new(StatusCode::TOO_MANY_REQUESTS, detail), Some(wait))
            }
            Refusal::Other(problem) => (problem, None),
        };
        if problem.status().is_client_error() {
            self.count_refusal(problem.status(), &problem.to_string(), caller);
        }
        (header, problem).into_response()
    }
}
