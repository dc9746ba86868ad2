//! Finds an MCP server's authorization server, and registers with it, as the MCP spec says.

use reqwest::{
    Method, Request,
    header::{ACCEPT, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use toolyard_base::outbound::Outbound;
use toolyard_tools::{ErrorKind, ToolError};
use url::Url;

use super::{
    Connections,
    provider::{plain_code, send},
};

const JSON: HeaderValue = HeaderValue::from_static("application/json");

pub(super) struct Discovered {
    pub(super) authority: Authority,
    pub(super) resource: String,
    /// What the server asks for.
    pub(super) scopes: Vec<String>,
}

/// RFC 8414.
#[derive(Deserialize)]
pub(super) struct Authority {
    pub(super) issuer: String,
    pub(super) authorization_endpoint: Url,
    pub(super) token_endpoint: Url,
    registration_endpoint: Option<Url>,
    scopes_supported: Option<Vec<String>>,
    code_challenge_methods_supported: Option<Vec<String>>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub(super) authorization_response_iss_parameter_supported: Option<bool>,
}

/// RFC 7591.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Registration {
    pub(super) client_id: String,
    pub(super) client_secret: Option<String>,
    pub(super) token_endpoint_auth_method: Option<String>,
}

/// RFC 9728.
#[derive(Deserialize)]
struct Resource {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

impl Connections {
    pub(crate) async fn offers_oauth(&self, server: &Url) -> bool {
        let found = discover(&self.outbound, server).await;
        found.inspect_err(|error| tracing::info!(%error, "a server that asks for a credential offers no OAuth")).is_ok()
    }
}

pub(super) async fn discover(outbound: &Outbound, server: &Url) -> Result<Discovered, ToolError> {
    let challenge = challenge_of(outbound, server).await?;
    let places = match parameter(&challenge, "resource_metadata").and_then(|url| url.parse().ok()) {
        Some(named) => vec![require_safe(named, server)?],
        None => [server.path(), ""]
            .map(|path| well_known(server, "oauth-protected-resource", path))
            .into(),
    };
    // A server of the revision 2025-03-26 has no such document, and is its own authority.
    let resource = first_found(outbound, places).await?.unwrap_or_else(|| Resource {
        resource: server.to_string(),
        authorization_servers: vec![server.origin().ascii_serialization()],
        scopes_supported: None,
    });
    if !covers(&resource.resource, server) {
        return Err(unusable("its metadata describes another resource"));
    }
    let issuer = resource.authorization_servers.first().and_then(|issuer| issuer.parse().ok());
    let issuer = issuer.ok_or_else(|| unusable("its metadata names no authorization server"))?;
    let authority = authority_at(outbound, require_safe(issuer, server)?, server).await?;

    let asked =
        parameter(&challenge, "scope").map(|it| it.split_whitespace().map(str::to_owned).collect());
    let mut scopes: Vec<String> = asked.or(resource.scopes_supported).unwrap_or_default();
    // Without this scope, an OpenID provider gives no refresh token.
    let offline = "offline_access".to_owned();
    if lists(&authority.scopes_supported, &offline)
        && !scopes.is_empty()
        && !scopes.contains(&offline)
    {
        scopes.push(offline);
    }
    Ok(Discovered { authority, resource: resource.resource, scopes })
}

impl Authority {
    pub(super) async fn register(
        &self,
        outbound: &Outbound,
        redirect: &Url,
    ) -> Result<Registration, ToolError> {
        let endpoint = self.registration_endpoint.as_ref().ok_or_else(|| {
            unusable(&format!(
                "its authorization server lets no client register itself. An admin must register \
                 one there with the redirect URI {redirect}, and give its `client_id` in `auth`"
            ))
        })?;
        let is_public = lists(&self.token_endpoint_auth_methods_supported, "none");
        let method = if is_public { "none" } else { self.method_with_secret() };
        let client = json!({
            "client_name": "Toolyard",
            "redirect_uris": [redirect],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
            "application_type": if redirect.scheme() == "https" { "web" } else { "native" },
        });
        let reply = send(outbound, post(endpoint, &client)).await?;
        match serde_json::from_slice::<Registration>(reply.body()) {
            Ok(mut registration) if reply.status().is_success() => {
                registration.token_endpoint_auth_method.get_or_insert_with(|| method.to_owned());
                Ok(registration)
            }
            _ => {
                let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
                let code = plain_code(body["error"].as_str().unwrap_or_default());
                Err(unusable(&format!(
                    "registering Toolyard was answered with {} and {code}",
                    reply.status()
                )))
            }
        }
    }

    pub(super) fn method_with_secret(&self) -> &'static str {
        match lists(&self.token_endpoint_auth_methods_supported, "client_secret_post") {
            true => "client_secret_post",
            false => "client_secret_basic",
        }
    }
}

async fn authority_at(
    outbound: &Outbound,
    issuer: Url,
    server: &Url,
) -> Result<Authority, ToolError> {
    let path = issuer.path().trim_end_matches('/');
    let mut appended = issuer.clone();
    appended.set_path(&format!("{path}/.well-known/openid-configuration"));
    let inserted = ["oauth-authorization-server", "openid-configuration"]
        .map(|name| well_known(&issuer, name, path));
    let found = first_found(outbound, inserted.into_iter().chain([appended]).collect()).await?;
    let authority: Authority =
        found.ok_or_else(|| unusable("no metadata of an authorization server was found"))?;
    if Url::parse(&authority.issuer).ok().is_none_or(|own| {
        own.as_str().trim_end_matches('/') != issuer.as_str().trim_end_matches('/')
    }) {
        return Err(unusable("its authorization server's metadata names another issuer"));
    }
    if !lists(&authority.code_challenge_methods_supported, "S256") {
        return Err(unusable("its authorization server does not offer PKCE with S256"));
    }
    let endpoints = [&authority.authorization_endpoint, &authority.token_endpoint];
    for endpoint in endpoints.into_iter().chain(&authority.registration_endpoint) {
        require_safe(endpoint.clone(), server)?;
    }
    Ok(authority)
}

/// The `WWW-Authenticate` with which the server answers a request that has no credential.
async fn challenge_of(outbound: &Outbound, server: &Url) -> Result<String, ToolError> {
    let mut request = post(server, &json!({"jsonrpc": "2.0", "id": 0, "method": "ping"}));
    request
        .headers_mut()
        .insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    let reply = send(outbound, request).await?;
    let lines = reply.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|it| it.to_str().ok());
    Ok(lines.collect::<Vec<_>>().join(", "))
}

fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let starts =
        challenge.match_indices(name).filter(|(at, _)| challenge[..*at].ends_with([' ', ',']));
    let value = starts
        .map(|(at, _)| &challenge[at + name.len()..])
        .find_map(|rest| rest.strip_prefix('='))?;
    match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => value.split([',', ' ']).next(),
    }
}

async fn first_found<T: DeserializeOwned>(
    outbound: &Outbound,
    mut places: Vec<Url>,
) -> Result<Option<T>, ToolError> {
    places.dedup();
    for place in places {
        let mut request = Request::new(Method::GET, place);
        request.headers_mut().insert(ACCEPT, JSON);
        let reply = send(outbound, request).await?;
        if let (true, Ok(document)) =
            (reply.status().is_success(), serde_json::from_slice(reply.body()))
        {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

fn post(url: &Url, body: &Value) -> Request {
    let mut request = Request::new(Method::POST, url.clone());
    request.headers_mut().extend([(CONTENT_TYPE, JSON), (ACCEPT, JSON)]);
    *request.body_mut() = Some(body.to_string().into());
    request
}

fn well_known(url: &Url, name: &str, path: &str) -> Url {
    let mut place = url.clone();
    place.set_path(&format!("/.well-known/{name}{}", path.trim_end_matches('/')));
    place.set_query(None);
    place
}

/// A server that named another's resource would be handed tokens that work there.
fn covers(resource: &str, server: &Url) -> bool {
    Url::parse(resource).is_ok_and(|resource| {
        let rest = server.path().strip_prefix(resource.path().trim_end_matches('/'));
        resource.origin() == server.origin()
            && rest.is_some_and(|it| it.is_empty() || it.starts_with('/'))
    })
}

fn require_safe(url: Url, server: &Url) -> Result<Url, ToolError> {
    match url.scheme() == "https" || url.scheme() == server.scheme() {
        true => Ok(url),
        false => Err(unusable("its metadata names an address that does not start with https://")),
    }
}

fn lists(list: &Option<Vec<String>>, wanted: &str) -> bool {
    list.iter().flatten().any(|item| item == wanted)
}

pub(super) fn unusable(cause: &str) -> ToolError {
    ToolError::new(ErrorKind::Upstream, format!("OAuth cannot be used with this server: {cause}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenge_gives_its_parameters_with_or_without_quotes() {
        let challenge =
            r#"Bearer error="insufficient_scope", scope="a b",resource_metadata=http://a.test/m"#;
        assert_eq!(parameter(challenge, "scope"), Some("a b"));
        assert_eq!(parameter(challenge, "resource_metadata"), Some("http://a.test/m"));
        assert_eq!(parameter(challenge, "metadata"), None);
    }

    #[test]
    fn a_resource_covers_only_what_is_under_it() {
        let server = Url::parse("https://a.test/team/mcp").unwrap();
        assert!(
            ["https://a.test", "https://a.test/team/", "https://a.test/team/mcp"]
                .iter()
                .all(|it| covers(it, &server))
        );
        assert!(
            !["https://b.test/team/mcp", "https://a.test/te", "urn:a"]
                .iter()
                .any(|it| covers(it, &server))
        );
    }
}
