//! Where an operation's requests go.

use url::Url;

use super::files::{Node, scalar_text};
use crate::model::template_pieces;

/// Chooses among a document's servers and the user's `base_url`.
pub(super) struct Servers<'a> {
    pub(super) root: Node<'a>,
    /// Where the document was fetched from.
    pub(super) home: Option<&'a Url>,
    pub(super) base_url: Option<&'a Url>,
}

impl<'a> Servers<'a> {
    pub(super) fn of(&self, operation: Node<'a>, path_item: Node<'a>) -> Option<Url> {
        let Some(list) = self.list_for(operation, path_item) else {
            return self.swagger_server(operation);
        };
        let mut addresses = list.items().filter_map(address);
        match self.base_url {
            Some(base_url) => {
                let relative = addresses.next().filter(|address| is_relative(address));
                Some(under(base_url, &relative.unwrap_or_default()))
            }
            None => addresses.find_map(|address| self.absolute(&address)),
        }
    }

    /// Says so if a `base_url` that names only a host takes the place of a server with a path.
    pub(super) fn dropped_path(&self, operation: Node<'a>, path_item: Node<'a>) -> Option<String> {
        let origin = self.base_url.filter(|url| url.path() == "/")?.origin().ascii_serialization();
        let stated = match self.list_for(operation, path_item) {
            Some(list) => list.items().find_map(address)?,
            None => self.root.text("host").trim().to_owned(),
        };
        let own = self.absolute(&stated).filter(|_| !is_relative(&stated))?;
        let path = own.path().trim_end_matches('/');
        (!path.is_empty()).then(|| {
            format!(
                "`base_url` has no path, so calls leave out the document's {path:.200}. If the API \
                 needs it, give {origin}{path:.200} as `base_url`."
            )
        })
    }

    fn list_for(&self, operation: Node<'a>, path_item: Node<'a>) -> Option<Node<'a>> {
        let lists = [operation, path_item, self.root].map(|owner| owner.get("servers"));
        lists.into_iter().find(|list| list.items().next().is_some())
    }

    /// With none of Swagger's fields this is the document's origin, as in OpenAPI 3 too.
    fn swagger_server(&self, operation: Node<'a>) -> Option<Url> {
        let base_path = self.root.text("basePath");
        if let Some(base_url) = self.base_url {
            return Some(under(base_url, &base_path));
        }
        let schemes = operation.find("schemes").unwrap_or(self.root.get("schemes"));
        let offers = |scheme: &&str| schemes.strings().any(|offered| offered == *scheme);
        let mut server = match self.root.text("host").trim() {
            "" => self.home?.join("/").ok()?,
            host if host.contains("://") => self.absolute(host)?,
            host => {
                let own = self.home.map_or("https", Url::scheme);
                let on_host = self.home.filter(|home| home.authority() == host).map(Url::scheme);
                let scheme = on_host.into_iter().chain(["https", "http"]).find(offers);
                self.absolute(&format!("{}://{host}", scheme.unwrap_or(own)))?
            }
        };
        server.set_path(&format!(
            "{}/{}",
            server.path().trim_end_matches('/'),
            base_path.trim_matches('/')
        ));
        Some(server)
    }

    fn absolute(&self, address: &str) -> Option<Url> {
        let url = match self.home {
            Some(home) if is_relative(address) || address.starts_with("//") => {
                home.join(if address.is_empty() { "/" } else { address })
            }
            _ if is_relative(address) => return None,
            _ if address.contains("://") => Url::parse(address),
            _ if address.starts_with("localhost") => Url::parse(&format!("http://{address}")),
            _ => Url::parse(&format!("https://{}", address.trim_start_matches('/'))),
        };
        url.ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    }
}

/// A server's URL with its variables at their defaults; `None` if one has no value.
fn address(server: Node<'_>) -> Option<String> {
    let template = server.value.as_str().or(server.value["url"].as_str())?;
    template_pieces(template.trim()).try_fold(String::new(), |address, (text, name)| {
        let Some(name) = name else { return Some(address + text) };
        let variable = &server.value["variables"][name];
        let value =
            scalar_text(&variable["default"]).or_else(|| scalar_text(&variable["enum"][0]))?;
        Some(address + text + &value)
    })
}

/// `api.example.com/v1` is a relative URL by the rules, but never by intent.
fn is_relative(address: &str) -> bool {
    let first = address.split('/').next().unwrap_or_default();
    let is_word = |text: &str| !text.is_empty() && text.chars().all(char::is_alphabetic);
    let is_host = first.contains(':')
        || first == "localhost"
        || first.rsplit_once('.').is_some_and(|(_, ending)| is_word(ending));
    !is_host && !address.starts_with("//")
}

/// A `base_url` that names only a host keeps the path that the document gives apart from a host.
fn under(base_url: &Url, base_path: &str) -> Url {
    let mut server = base_url.clone();
    if server.path() == "/" {
        server.set_path(base_path);
    }
    server
}
