//! Which server a resource's URI leads to.
//!
//! A URI stays as its server gave it. Where that could lead to another server, it is qualified as
//! `toolyard://servers/{source}/{uri}`.

use std::collections::HashSet;

use serde_json::Value;
use toolyard_tools::{CallContext, Relay, Shelf, ToolError};

use super::text;

const QUALIFIER: &str = "toolyard://servers/";
/// Another Toolyard's URIs would be taken for our own.
const OUR_SCHEME: &str = "toolyard:";

pub(super) struct Addresses(pub(super) Vec<Stock>);

/// One server's resources and templates.
#[derive(Default)]
pub(super) struct Stock {
    source: String,
    resources: Vec<Value>,
    uris: HashSet<String>,
    templates: Vec<Value>,
}

pub(super) fn qualified(source: &str, uri: &str) -> String {
    format!("{QUALIFIER}{source}/{uri}")
}

pub(super) fn split(uri: &str) -> Option<(&str, &str)> {
    uri.strip_prefix(QUALIFIER)?.split_once('/')
}

impl Stock {
    /// `None` if the server has no resources at all. One that does not answer may have some.
    pub(super) async fn read(
        source: &str,
        server: &dyn Relay,
        context: &CallContext,
    ) -> Option<Self> {
        let read = async |shelf| {
            let listed = context.bound(server.browse(shelf, None, context)).await;
            listed.map_or(Some(Vec::new()), |entries| entries.items)
        };
        let (resources, templates) = tokio::join!(read(Shelf::Resources), read(Shelf::Templates));
        Some(Self::new(source, resources?, templates.unwrap_or_default()))
    }

    fn new(source: &str, resources: Vec<Value>, templates: Vec<Value>) -> Self {
        let uris = resources.iter().map(|it| text(&it["uri"]).to_owned()).collect();
        Self { source: source.to_owned(), resources, uris, templates }
    }

    fn patterns(&self) -> impl Iterator<Item = &str> {
        self.templates.iter().map(|template| text(&template["uriTemplate"]))
    }
}

impl Addresses {
    pub(super) fn entries(&self, shelf: Shelf) -> Vec<Value> {
        let of_each = self.0.iter().flat_map(|stock| {
            let entries =
                if shelf == Shelf::Resources { &stock.resources } else { &stock.templates };
            entries.iter().cloned().map(move |mut entry| {
                let uri = text(&entry[shelf.key()]);
                let is_clear = match shelf {
                    Shelf::Resources => self.leads_to(&stock.source, uri),
                    _ => self.is_only_template(&stock.source, uri),
                };
                if !is_clear {
                    entry[shelf.key()] = qualified(&stock.source, uri).into();
                }
                entry
            })
        });
        of_each.collect()
    }

    pub(super) fn of_link(&self, source: &str, uri: &str) -> String {
        let is_on_the_web = uri.starts_with("https://") || uri.starts_with("http://");
        let stays = self.leads_to(source, uri) || (is_on_the_web && self.claimants(uri).is_empty());
        if stays { uri.to_owned() } else { qualified(source, uri) }
    }

    pub(super) fn source_of(&self, uri: &str) -> Result<&str, ToolError> {
        match (&self.claimants(uri)[..], &self.0[..]) {
            ([source], _) => Ok(source),
            ([], [only]) => Ok(&only.source),
            ([], _) => Err(ToolError::not_found(format!("There is no resource {uri:.200}."))),
            (several, _) => {
                let forms: Vec<_> = several.iter().map(|source| qualified(source, uri)).collect();
                Err(ToolError::invalid(format!(
                    "Several servers have this resource. Ask for one of: {}.",
                    forms.join(", ")
                )))
            }
        }
    }

    fn leads_to(&self, source: &str, uri: &str) -> bool {
        !uri.starts_with(OUR_SCHEME) && self.source_of(uri).is_ok_and(|found| found == source)
    }

    fn claimants(&self, uri: &str) -> Vec<&str> {
        let claims =
            |stock: &&Stock| stock.uris.contains(uri) || stock.patterns().any(|it| fits(it, uri));
        self.0.iter().filter(claims).map(|stock| stock.source.as_str()).collect()
    }

    /// Whether no way of filling in the template could give a URI that another server claims.
    fn is_only_template(&self, source: &str, template: &str) -> bool {
        let overlaps = |other: &str| {
            let (own, other) = (fixed_start(template), fixed_start(other));
            own.starts_with(other) || other.starts_with(own)
        };
        let mut others = self.0.iter().filter(|stock| stock.source != source);
        !overlaps(OUR_SCHEME)
            && !others.any(|it| {
                it.patterns().any(overlaps) || it.uris.iter().any(|uri| fits(template, uri))
            })
    }
}

fn fixed_start(template: &str) -> &str {
    template.split('{').next().unwrap_or_default()
}

/// An expression stands for any text. A template fits itself, as a completion names it so.
fn fits(template: &str, uri: &str) -> bool {
    let Some(mut rest) = uri.strip_prefix(fixed_start(template)) else { return false };
    let mut literals =
        template.split('{').skip(1).filter_map(|part| Some(part.split_once('}')?.1)).peekable();
    while let Some(literal) = literals.next() {
        match rest.split_once(literal) {
            _ if literals.peek().is_none() => return rest.ends_with(literal),
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    rest.is_empty()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn stock(source: &str, uris: &[String], templates: &[String]) -> Stock {
        let resources = uris.iter().map(|uri| json!({"uri": uri})).collect();
        Stock::new(
            source,
            resources,
            templates.iter().map(|it| json!({"uriTemplate": it})).collect(),
        )
    }

    fn route(addresses: &Addresses, uri: &str) -> String {
        split(uri)
            .map_or_else(|| addresses.source_of(uri).unwrap(), |(source, _)| source)
            .to_owned()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn every_uri_that_is_handed_out_leads_back_to_its_server(
            uris in prop::array::uniform2(prop::collection::vec("x:[ab]{1,2}", 0..3)),
            templates in prop::array::uniform2(prop::collection::vec(r"x:[ab]?\{id\}[ab]?", 0..2)),
            (link, id) in ("x:[ab]{1,3}", "[ab]{1,2}"),
        ) {
            let addresses = Addresses(vec![stock("one", &uris[0], &templates[0]), stock("two", &uris[1], &templates[1])]);
            for (shelf, given) in [(Shelf::Resources, &uris), (Shelf::Templates, &templates)] {
                for (at, entry) in addresses.entries(shelf).iter().enumerate() {
                    let uri = text(&entry[shelf.key()]).replace("{id}", &id);
                    prop_assert_eq!(route(&addresses, &uri), if at < given[0].len() { "one" } else { "two" });
                }
            }
            prop_assert_eq!(route(&addresses, &addresses.of_link("two", &link)), "two");
        }
    }
}
