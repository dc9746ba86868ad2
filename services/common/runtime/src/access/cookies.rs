//! The cookies of signing in. No script can read them, and no other site's form sends them.

use std::time::Duration;

use cookie::{Cookie, SameSite};
use http::{HeaderMap, HeaderName, header};

use super::PublicAddress;

/// How a session's secret starts. It counts only in its cookie, and nothing else counts there.
pub const SESSION_PREFIX: &str = "tys_";

/// One cookie of the browser that sent a request.
pub struct PrivateCookie<'a> {
    name: String,
    is_secure: bool,
    request: &'a HeaderMap,
}

impl<'a> PrivateCookie<'a> {
    pub fn session(address: &PublicAddress, request: &'a HeaderMap) -> Self {
        Self::new("toolyard_session", address, request)
    }

    pub fn new(name: &str, address: &PublicAddress, request: &'a HeaderMap) -> Self {
        let is_secure = address.page(request).starts_with("https:");
        // With this prefix, a browser takes the cookie from no sibling domain.
        let name = if is_secure { format!("__Host-{name}") } else { name.to_owned() };
        Self { name, is_secure, request }
    }

    pub fn value(&self) -> Option<String> {
        let lines = self.request.get_all(header::COOKIE).iter();
        let lines = lines.map(|line| String::from_utf8_lossy(line.as_bytes()));
        let own = lines.flat_map(Cookie::split_parse).flatten().find(|it| it.name() == self.name);
        own.map(|cookie| cookie.value().to_owned())
    }

    pub fn set(&self, value: &str, life: Duration) -> (HeaderName, String) {
        let cookie = Cookie::build((&self.name, value))
            .path("/")
            .http_only(true)
            .secure(self.is_secure)
            .same_site(SameSite::Lax)
            .max_age(life.try_into().unwrap_or_default());
        (header::SET_COOKIE, cookie.to_string())
    }

    pub fn clear(&self) -> (HeaderName, String) {
        self.set("", Duration::ZERO)
    }
}
