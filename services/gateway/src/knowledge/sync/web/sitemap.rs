//! The pages that a site's sitemaps name.

use std::io::Read;

use flate2::read::GzDecoder;
use indexmap::IndexSet;
use toolyard_tools::ToolError;
use url::Url;

use super::{scope::Scope, visitor::Visitor};

/// The protocol's own limit.
const LARGEST: usize = 50 << 20;
const MOST_SITEMAPS: usize = 200;
const GZIP: [u8; 2] = [0x1f, 0x8b];

enum Sitemap {
    Pages(Vec<Url>),
    Index(Vec<Url>),
}

pub(super) fn is_one(url: &Url) -> bool {
    url.path().ends_with(".xml") || url.path().ends_with(".xml.gz")
}

/// Up to `most` pages within the scope. Fails if a sitemap that the site names cannot be read.
pub(super) async fn pages(
    visitor: &mut Visitor,
    start: &Url,
    scope: &Scope,
    named: Vec<Url>,
    most: usize,
) -> Result<Vec<Url>, ToolError> {
    let usual = ["sitemap.xml", "/sitemap.xml"].into_iter().filter_map(|it| scope.0.join(it).ok());
    let mut sitemaps: IndexSet<Url> = match is_one(start) {
        true => [start.clone()].into(),
        false if named.is_empty() => usual.collect(),
        false => named.into_iter().collect(),
    };
    let (mut pages, mut read, first_level) = (IndexSet::new(), 0, sitemaps.len());
    while let Some(url) = sitemaps.get_index(read).filter(|_| pages.len() < most).cloned() {
        read += 1;
        if read > MOST_SITEMAPS {
            return Err(ToolError::invalid(format!(
                "The site has over {MOST_SITEMAPS} sitemaps. Give the URL of one."
            )));
        }
        // The source's headers are for its own origin alone.
        if url.origin() != start.origin() || !visitor.may_visit(&url) && url != *start {
            continue;
        }
        let bytes = visitor.download(&url, LARGEST).await?;
        let parsing = tokio::task::spawn_blocking(move || parse(bytes?));
        match parsing.await.map_err(ToolError::internal)? {
            Some(Sitemap::Pages(urls)) => {
                pages.extend(urls.into_iter().filter(|it| scope.path_of(it).is_some()))
            }
            Some(Sitemap::Index(urls)) => sitemaps.extend(urls.into_iter().take(MOST_SITEMAPS)),
            // Many sites have none, or answer any address with a page.
            None if read <= first_level && url != *start => {}
            None => {
                return Err(ToolError::unavailable(format!(
                    "The sitemap {url} is missing or damaged."
                )));
            }
        }
    }
    Ok(pages.into_iter().take(most).collect())
}

fn parse(mut bytes: Vec<u8>) -> Option<Sitemap> {
    if bytes.starts_with(&GZIP) {
        let packed = std::mem::take(&mut bytes);
        GzDecoder::new(&*packed).take(LARGEST as u64).read_to_end(&mut bytes).ok()?;
    }
    let text = String::from_utf8_lossy(&bytes);
    let document = roxmltree::Document::parse(text.trim_start()).ok()?;
    let root = document.root_element();
    let places = root
        .children()
        .flat_map(|entry| entry.children())
        .filter(|it| it.tag_name().name() == "loc");
    let urls = places.filter_map(|place| place.text()?.trim().parse().ok()).collect();
    match root.tag_name().name() {
        "urlset" => Some(Sitemap::Pages(urls)),
        "sitemapindex" => Some(Sitemap::Index(urls)),
        _ => None,
    }
}
