//! Where a client may have its code sent.

use url::{Host, Url};

const LONGEST: usize = 512;
/// A browser would run, show or fetch these itself, and hand them to no app.
const BROWSERS_OWN: [&str; 11] = [
    "about",
    "blob",
    "data",
    "file",
    "filesystem",
    "ftp",
    "javascript",
    "vbscript",
    "view-source",
    "ws",
    "wss",
];

/// HTTPS, HTTP on the person's own computer, or an app's own scheme, as Cursor has (RFC 8252).
pub(super) fn check(uri: &str) -> Result<Url, String> {
    let url = Url::parse(uri).ok().filter(|_| uri.len() <= LONGEST);
    let url = url.ok_or(format!("A redirect URI must be a URL of at most {LONGEST} bytes."))?;
    Err(if url.fragment().is_some() || !url.username().is_empty() || url.password().is_some() {
        "A redirect URI may have no fragment, user or password.".to_owned()
    } else if BROWSERS_OWN.contains(&url.scheme()) || url.scheme() == "http" && !is_loopback(&url) {
        "A redirect URI must be https, http on localhost, or of an app's own scheme.".to_owned()
    } else {
        return Ok(url);
    })
}

/// An app listens on whichever port is free, so on loopback the port does not count.
pub(super) fn matches(registered: &str, asked: &str) -> bool {
    let without_port = |uri: &str| {
        let mut url = check(uri).ok().filter(|url| url.scheme() == "http")?;
        url.set_port(None).ok().map(|()| url)
    };
    registered == asked
        || without_port(registered).is_some_and(|url| Some(url) == without_port(asked))
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_places_that_keep_a_code_safe_can_be_registered() {
        for uri in ["https://app.example.com/cb?x=1", "http://[::1]:5/cb", "cursor://app/callback"]
        {
            assert!(check(uri).is_ok(), "{uri}");
        }
        for uri in [
            "/callback",
            " JavaScript:alert(1)",
            "data:text/html,x",
            "http://app.example.com/cb",
            "http://localhost.example.com/cb",
            "http://localhost@example.com/",
            "https://app.example.com/cb#x",
        ] {
            assert!(check(uri).is_err(), "{uri}");
        }
    }

    #[test]
    fn only_a_loopback_port_may_differ() {
        assert!(matches("http://localhost/callback", "http://localhost:3118/callback"));
        for (registered, asked) in [
            ("http://localhost/callback", "http://localhost:3118/callback/more"),
            ("http://localhost/callback", "http://localhost/callback?next=x"),
            ("http://localhost/callback", "http://127.0.0.1/callback"),
            ("https://app.example.com/cb", "https://app.example.com:8443/cb"),
        ] {
            assert!(!matches(registered, asked), "{asked}");
        }
    }
}
