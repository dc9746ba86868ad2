//! Keeps web pages from reaching a local service, by DNS rebinding or by a cross-site request.

use std::{net::IpAddr, str::FromStr};

use http::{HeaderName, HeaderValue, Method, Request, StatusCode, header, uri::Authority};
use tower_http::cors::{AllowHeaders, AllowMethods, CorsLayer};
use url::Url;

use super::Problem;
use crate::{Settings, access::PublicAddress};

/// Pages that a link on another site may open. Showing one changes nothing, but for the issuer's
/// way back, which checks that this browser set out.
const LINKABLE_PAGES: [&str; 8] = [
    "/",
    "/docs",
    "/docs/",
    "/health",
    "/openapi.json",
    "/oauth/authorize",
    "/api/sign-in/callback",
    "/api/connections/oauth/callback",
];

#[derive(Clone)]
pub(crate) struct Guard {
    bound: IpAddr,
    address: PublicAddress,
    hosts: Vec<String>,
    origins: Vec<HeaderValue>,
}

impl Guard {
    pub(crate) fn read(settings: &Settings, bound: IpAddr, address: PublicAddress) -> Self {
        let hosts: Vec<Authority> = settings.list("TOOLYARD_ALLOWED_HOSTS").unwrap_or_default();
        let origins: Vec<Origin> = settings.list("TOOLYARD_ALLOWED_ORIGINS").unwrap_or_default();
        let hosts =
            hosts.iter().map(Authority::host).chain(address.public().and_then(Url::host_str));
        Self {
            bound,
            hosts: hosts.map(str::to_owned).collect(),
            address,
            origins: origins.into_iter().map(|origin| origin.0).collect(),
        }
    }

    pub(super) fn check<B>(&self, request: &Request<B>) -> Result<(), Problem> {
        let refuse = |detail: String| Err(Problem::new(StatusCode::FORBIDDEN, detail));
        let text =
            |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or(""));

        let host = text("host").unwrap_or_default();
        if !self.allows_host(host) {
            return refuse(format!(
                "The host name {host:?} is not allowed. Add it to TOOLYARD_ALLOWED_HOSTS if it is yours."
            ));
        }
        let opens_a_page = request.method() == Method::GET
            && text("sec-fetch-dest") == Some("document")
            && LINKABLE_PAGES.contains(&request.uri().path());
        if opens_a_page {
            return Ok(());
        }
        if let Some(origin) = text("origin") {
            let is_own = self.address.is_own_origin(request.headers());
            if is_own || self.origins.iter().any(|allowed| allowed == origin) {
                return Ok(());
            }
            return refuse(format!(
                "The origin {origin:?} is not allowed. Add it to TOOLYARD_ALLOWED_ORIGINS if it is yours."
            ));
        }
        // An image or a link sends no Origin, but the browser still says where it came from.
        if text("sec-fetch-site").is_some_and(|site| !matches!(site, "same-origin" | "none")) {
            return refuse("Requests that another web site starts are not allowed.".to_owned());
        }
        Ok(())
    }

    /// `None` unless an origin is allowed.
    pub(super) fn cors(&self) -> Option<CorsLayer> {
        let exposed = ["mcp-session-id", "mcp-protocol-version", "toolyard-conversation-id"]
            .map(HeaderName::from_static);
        let exposed = exposed.into_iter().chain([header::WWW_AUTHENTICATE, header::RETRY_AFTER]);
        (!self.origins.is_empty()).then(|| {
            CorsLayer::new()
                .allow_origin(self.origins.clone())
                .allow_methods(AllowMethods::mirror_request())
                .allow_headers(AllowHeaders::mirror_request())
                .allow_private_network(true)
                .expose_headers(exposed.collect::<Vec<_>>())
        })
    }

    fn allows_host(&self, header: &str) -> bool {
        let Ok(authority) = header.parse::<Authority>() else { return false };
        let host = authority.host();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        // Some browsers let any page reach local services through 0.0.0.0.
        address.is_ok_and(|ip| ip.is_loopback() || (ip == self.bound && !ip.is_unspecified()))
            || host.eq_ignore_ascii_case("localhost")
            || self.hosts.iter().any(|allowed| allowed == "*" || allowed.eq_ignore_ascii_case(host))
    }
}

/// An allowed origin, in the form that a browser sends.
struct Origin(HeaderValue);

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(Url::has_host);
        let origin = url.map(|url| url[..url::Position::AfterPort].to_owned());
        let value = origin.and_then(|origin| HeaderValue::try_from(origin).ok());
        value.map(Self).ok_or("expected origins such as https://dashboard.example.com")
    }
}
