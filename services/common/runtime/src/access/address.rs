//! Where people reach the web page and the gateway.

use std::net::IpAddr;

use http::{HeaderMap, header, uri::Authority};
use url::Url;

use crate::Settings;

const SETTING: &str = "TOOLYARD_PUBLIC_URL";
const BACKEND_PORT: u16 = 8000;
const GATEWAY_PORT: u16 = 8080;

/// Each address is an origin, with no slash at its end. Without a setting it is worked out from the
/// request, whose host the guard has checked.
#[derive(Clone, Debug)]
pub struct PublicAddress {
    public: Option<Url>,
    /// The gateway's, where it has an address of its own.
    mcp: Option<Url>,
    bound: IpAddr,
    own_port: u16,
    offset: u16,
}

impl PublicAddress {
    pub(crate) fn read(settings: &Settings, bound: IpAddr, usual_port: u16) -> Self {
        let public = settings.url(SETTING);
        if public.as_ref().is_some_and(|url| url.as_str() != format!("{}/", origin(url))) {
            settings.reject(SETTING, "must have no path, as in https://toolyard.example.com");
        }
        let (mcp, offset) = (settings.url("TOOLYARD_PUBLIC_MCP_URL"), settings.port(0));
        Self { public, mcp, bound, own_port: usual_port, offset }
    }

    /// `TOOLYARD_PUBLIC_URL`.
    pub fn public(&self) -> Option<&Url> {
        self.public.as_ref()
    }

    /// Whether the service is meant for this machine alone.
    pub fn is_on_loopback(&self) -> bool {
        let is_local =
            |url: &Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        self.bound.is_loopback() && self.public.as_ref().is_none_or(is_local)
    }

    pub fn page(&self, request: &HeaderMap) -> String {
        self.of(BACKEND_PORT, request)
    }

    /// It is also the name of the gateway as an OAuth issuer.
    pub fn gateway(&self, request: &HeaderMap) -> String {
        let is_apart = self.public.is_none() && self.own_port != GATEWAY_PORT;
        self.mcp
            .as_ref()
            .filter(|_| is_apart)
            .map_or_else(|| self.of(GATEWAY_PORT, request), origin)
    }

    pub(crate) fn own(&self, request: &HeaderMap) -> String {
        self.of(self.own_port, request)
    }

    /// Whether a browser says that one of our own pages sent the request.
    pub(crate) fn is_own_origin(&self, request: &HeaderMap) -> bool {
        let text = |name| request.get(name).and_then(|value| value.to_str().ok());
        text(header::ORIGIN).is_some_and(|given| {
            let names_host = |(_, rest): (_, &str)| {
                text(header::HOST).is_some_and(|host| rest.eq_ignore_ascii_case(host))
            };
            given.split_once("://").is_some_and(names_host)
                || self.public.as_ref().is_some_and(|public| origin(public) == given)
        })
    }

    fn of(&self, usual_port: u16, request: &HeaderMap) -> String {
        if let Some(public) = &self.public {
            return origin(public);
        }
        let is_tls = request.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
        let scheme = if is_tls { "https" } else { "http" };
        let host = request.get(header::HOST).and_then(|it| Authority::try_from(it.as_bytes()).ok());
        match host {
            Some(host) if usual_port == self.own_port => format!("{scheme}://{host}"),
            _ => {
                let host = host.as_ref().map_or("localhost", Authority::host);
                format!("{scheme}://{host}:{}", usual_port.saturating_add(self.offset))
            }
        }
    }
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}
