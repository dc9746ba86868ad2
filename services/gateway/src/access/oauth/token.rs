//! `POST /oauth/token` and `POST /oauth/revoke`.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header::AUTHORIZATION},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use oauth2::{
    AccessToken, EmptyExtraTokenFields, PkceCodeChallenge, PkceCodeVerifier, RefreshToken,
    basic::{BasicTokenResponse, BasicTokenType},
};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use toolyard_runtime::http::{Json, read_body};
use toolyard_tools::{Caller, ToolError};

use super::{
    Authority, LARGEST_MESSAGE,
    authorize::scopes_within,
    clients::{COMMAND_LINE, has_document},
    failure::Failure,
};
use crate::{
    access::grants::{self, ClientTerms, Grant, Issue, Terms},
    secrets,
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    grant_type: String,
    client_id: String,
    client_secret: String,
    code: String,
    code_verifier: String,
    redirect_uri: Option<String>,
    refresh_token: String,
    resource: Option<String>,
    scope: Option<String>,
    /// The one to revoke.
    token: String,
}

pub(super) async fn issue(
    State(authority): State<Arc<Authority>>,
    headers: HeaderMap,
    request: Request,
) -> Result<Json<BasicTokenResponse>, Failure> {
    let (form, callers) = (authority.form_of_client(&headers, request).await?, &authority.callers);
    let (prefix, ticket) = match form.grant_type.as_str() {
        "authorization_code" => (secrets::CODE, &form.code),
        "refresh_token" => (secrets::REFRESH_TOKEN, &form.refresh_token),
        _ => {
            let offered = "grant_type must be authorization_code or refresh_token.";
            return Err(Failure::new("unsupported_grant_type", offered));
        }
    };
    let grant = callers.grants.of_ticket(prefix, ticket).await?;
    let ended = "The code or the refresh token is unknown, expired, revoked or another client's.";
    let (grant, terms) = of_client(grant, &form).ok_or_else(|| Failure::grant(ended))?;
    // These come first, so that whoever has only seen a code can neither spend it nor end its grant.
    if prefix == secrets::CODE {
        check_code(&form, &terms)?;
    }
    if let (Some(resource), Some(granted)) = (&form.resource, &terms.audience)
        && authority.audience(Some(resource), &headers).ok().as_ref() != Some(granted)
    {
        return Err(Failure::new("invalid_target", "resource is not the one that was granted."));
    }
    authority.note_use(&form.client_id).await?;
    let scopes = scopes_within(form.scope.as_deref(), &terms.scopes);
    let (token_life, grant_life) = (authority.token_life, callers.sign_in_life);
    let issue = Issue { prefix: secrets::ACCESS_TOKEN, scopes: &scopes, token_life, grant_life };
    let Some(issued) = callers.grants.spend(&grant, ticket, issue).await? else {
        return Err(authority.end_replayed(&grant, &terms).await?);
    };
    let token = AccessToken::new(issued.token);
    let mut reply =
        BasicTokenResponse::new(token, BasicTokenType::Bearer, EmptyExtraTokenFields {});
    reply.set_expires_in(Some(&token_life));
    reply.set_refresh_token(Some(RefreshToken::new(issued.refresh_token)));
    reply.set_scopes(Some(scopes.iter().map(|it| oauth2::Scope::new(it.to_string())).collect()));
    Ok(Json(reply))
}

/// RFC 7009. Either kind of token ends the whole grant, and an unknown one is no error.
pub(super) async fn revoke(
    State(authority): State<Arc<Authority>>,
    headers: HeaderMap,
    request: Request,
) -> Result<StatusCode, Failure> {
    let (form, grants) =
        (authority.form_of_client(&headers, request).await?, &authority.callers.grants);
    let grant = match grants.of_token(&form.token).await? {
        Some((grant, ..)) => Some(grant),
        None => grants.of_ticket(secrets::REFRESH_TOKEN, &form.token).await?,
    };
    if let Some((grant, terms)) = of_client(grant, &form) {
        let entry = authority.callers.audit.begin_for("sign out", Some(&caller_of(&grant, &terms)));
        entry.end(grants.revoke(&grant.id).await)?;
    }
    Ok(StatusCode::OK)
}

impl Authority {
    /// The request's form, once its client has shown its secret, if it has one.
    async fn form_of_client(&self, headers: &HeaderMap, request: Request) -> Result<Form, Failure> {
        let body = read_body(request, LARGEST_MESSAGE, "an OAuth request").await?;
        let mut form: Form = serde_urlencoded::from_bytes(&body)
            .map_err(|error| Failure::request(format!("The form cannot be read: {error}.")))?;
        if let Some(basic) = basic_credentials(headers) {
            (form.client_id, form.client_secret) = basic;
        }
        if form.client_id.is_empty() {
            return Err(Failure::request("The body must be a form, with a client_id."));
        }
        if form.client_id == COMMAND_LINE || has_document(&form.client_id) {
            return Ok(form);
        }
        let refusal = match self.registered(&form.client_id).await.map(|client| client.secret_hash)
        {
            Ok(Some(hash)) if hash != secrets::hash(&form.client_secret) => {
                Failure::new("invalid_client", "The client's secret is wrong or missing.")
            }
            Ok(_) => return Ok(form),
            Err(outage) if outage.status.is_server_error() => return Err(outage),
            Err(unknown) => unknown,
        };
        Err(refusal.with_status(StatusCode::UNAUTHORIZED))
    }

    /// Two parties have the ticket, and nothing tells which is the thief.
    async fn end_replayed(&self, grant: &Grant, terms: &ClientTerms) -> Result<Failure, Failure> {
        let said =
            "The code or the refresh token was used before, so the client's access has ended.";
        self.callers.grants.revoke(&grant.id).await?;
        let entry = self.callers.audit.begin_for("replay", Some(&caller_of(grant, terms)));
        let _ = entry.end::<()>(Err(ToolError::denied(said)));
        Ok(Failure::grant(said))
    }
}

fn of_client(grant: Option<Grant>, form: &Form) -> Option<(Grant, ClientTerms)> {
    let grant = grant?;
    match grant.terms.clone() {
        Terms::Client(terms) if terms.client_id == form.client_id => Some((grant, terms)),
        _ => None,
    }
}

fn check_code(form: &Form, terms: &ClientTerms) -> Result<(), Failure> {
    if form.redirect_uri.as_ref().is_some_and(|uri| *uri != terms.redirect_uri) {
        return Err(Failure::grant("redirect_uri is not the one that the code was sent to."));
    }
    let verifier = PkceCodeVerifier::new(form.code_verifier.clone());
    // The library panics at a length that RFC 7636 does not allow.
    let is_right = (43..=128).contains(&form.code_verifier.len())
        && PkceCodeChallenge::from_code_verifier_sha256(&verifier).as_str() == terms.code_challenge;
    is_right
        .then_some(())
        .ok_or_else(|| Failure::grant("code_verifier does not fit the code_challenge."))
}

/// For the audit trail: the person, under the client's name.
fn caller_of(grant: &Grant, terms: &ClientTerms) -> Caller {
    let id = format!("{}{}", grants::CALLER_PREFIX, grant.id);
    let mut caller = Caller::new(id, &terms.client_name, Vec::new());
    caller.act_for(&grant.owner);
    caller
}

fn basic_credentials(headers: &HeaderMap) -> Option<(String, String)> {
    let (scheme, encoded) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let pair = STANDARD.decode(encoded).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    let (id, secret) = str::from_utf8(&pair).ok()?.split_once(':')?;
    Some([id, secret].map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned()).into())
}
