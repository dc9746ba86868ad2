//! A web site as a source.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use reqwest::Method;
use serde_json::json;

use super::{Collection, assert_failed, assert_outcome, ids};
use crate::harness::{Client, Site, eventually, serve_mock};

const KEY: &str = "a-key-for-the-site";

#[derive(Clone)]
struct WebSite {
    url: String,
    state: Arc<Mutex<Pages>>,
}

#[derive(Default)]
struct Pages {
    /// A text that is a number is answered as that status.
    texts: BTreeMap<String, String>,
    /// The paths that were asked for, and were sent whole.
    sent: Vec<String>,
}

async fn answer(State(pages): State<Arc<Mutex<Pages>>>, uri: Uri, headers: HeaderMap) -> Response {
    let mut pages = pages.lock().unwrap();
    let text = pages.texts.get(uri.path()).cloned().unwrap_or("404".to_owned());
    let tag = format!(
        "\"{}\"",
        text.bytes().fold(0_u64, |hash, it| hash.wrapping_mul(31) ^ u64::from(it))
    );
    if headers.get("x-key").is_none_or(|key| key != KEY) {
        return StatusCode::UNAUTHORIZED.into_response();
    } else if let Ok(status) = text.parse::<StatusCode>() {
        return (status, [("location", "/sign-in")]).into_response();
    } else if headers.get("if-none-match").is_some_and(|known| *known == tag) {
        return StatusCode::NOT_MODIFIED.into_response();
    }
    pages.sent.push(uri.path().to_owned());
    ([("content-type", "text/html; charset=utf-8"), ("etag", &tag)], text).into_response()
}

impl WebSite {
    fn start() -> Self {
        let state = Arc::<Mutex<Pages>>::default();
        let site = Self {
            url: serve_mock(Router::new().fallback(answer).with_state(state.clone())),
            state,
        };
        let sitemap = format!("<urlset><url><loc>{}/docs/orphan</loc></url></urlset>", site.url);
        site.set("/robots.txt", "User-agent: *\nDisallow: /docs/private");
        site.set("/sitemap.xml", &sitemap);
        site.index(&["otters", "herons", "voles", "private", "../blog", "draft"]);
        for name in ["otters", "herons", "voles", "orphan", "private"] {
            site.page(name, &format!("All about {name}."));
        }
        site.set("/blog", "Outside.");
        site.set("/docs/draft", "<meta name=robots content=noindex>Not yet.");
        site
    }

    fn set(&self, path: &str, text: &str) {
        self.state.lock().unwrap().texts.insert(path.to_owned(), text.to_owned());
    }

    fn page(&self, name: &str, text: &str) {
        self.set(&format!("/docs/{name}"), &format!("<title>{name}</title><p>{text}</p>"));
    }

    fn index(&self, names: &[&str]) {
        let links: String =
            names.iter().map(|name| format!("<p><a href='/docs/{name}'>A page</a>")).collect();
        self.set("/docs/", &format!("<title>Contents</title>{links}"));
    }

    fn sent(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().sent)
    }

    async fn follow(&self, backend: &Client) -> Collection {
        let source =
            json!({"kind": "web", "url": format!("{}/docs/", self.url), "headers": {"X-Key": KEY}});
        let (collection, outcome) = Collection::add(backend, "site", source).await;
        assert_outcome(&outcome, "succeeded created=5");
        collection
    }
}

#[tokio::test]
async fn a_site_is_followed_within_its_prefix_and_its_rules() {
    let (stack, site) = (Site::new().up().await, WebSite::start());
    let collection = site.follow(&stack.backend).await;
    let sent = site.sent();
    assert!(!sent.iter().any(|path| path.contains("private") || path.contains("blog")), "{sent:?}");
    assert_eq!(sent.iter().filter(|path| *path == "/docs/otters").count(), 1);
    assert_eq!(collection.best("otters").await["url"], format!("{}/docs/otters", site.url));
    let index = stack.backend.get("/api/documents/site/docs/index.html?links=true").await.ok();
    assert_eq!(ids(&index["links"]), ["site/docs/herons", "site/docs/otters", "site/docs/voles"]);

    let outcome = collection.sync().await;
    assert_outcome(&outcome, "succeeded unchanged=5");
    assert_eq!(outcome["embedded"], 0);
    assert_eq!(site.sent(), ["/robots.txt", "/sitemap.xml"]);

    site.page("otters", "Otters now eat café crème.");
    site.set("/docs/egrets", "<title>herons</title><p>All about herons.</p>");
    site.set("/docs/herons", "404");
    site.set("/docs/orphan", "410");
    site.index(&["otters", "egrets", "voles"]);
    assert_outcome(
        &collection.sync().await,
        "succeeded created=1 replaced=2 unchanged=1 removed=2",
    );
    assert_eq!(
        collection.paths().await,
        ["docs/egrets", "docs/index.html", "docs/otters", "docs/voles"]
    );
    assert_eq!(collection.text("docs/otters").await, "Otters now eat café crème.");
}

#[tokio::test]
async fn a_site_that_is_down_failing_or_empty_loses_no_document() {
    let (stack, site) = (Site::new().up().await, WebSite::start());
    let collection = site.follow(&stack.backend).await;
    let paths = collection.paths().await;

    site.set("/docs/voles", "404");
    site.set("/docs/herons", "500");
    assert_failed(
        &collection.sync().await,
        "docs/herons could not be synced. The site answered 500",
    );
    site.set("/docs/herons", "302");
    assert_failed(&collection.sync().await, "/sign-in for now");
    site.page("herons", "All about herons.");
    for (path, text, cause) in [
        ("/sitemap.xml", "503", "sitemap.xml could not"),
        ("/robots.txt", "500", "robots.txt could not"),
    ] {
        site.set(path, text);
        assert_failed(&collection.sync().await, cause);
    }
    site.state.lock().unwrap().texts.clear();
    assert_failed(&collection.sync().await, "has no page at");
    site.set("/docs/", "<title>Contents</title>Back soon.");
    assert_outcome(&collection.sync().await, "held replaced=1 held=4");
    assert_eq!(collection.paths().await, paths);
}

#[tokio::test]
async fn a_header_is_never_shown_and_stays_with_its_origin_and_a_schedule_is_kept() {
    let (stack, site) = (Site::new().up().await, WebSite::start());
    let collection = site.follow(&stack.backend).await;
    let (path, mut shown) = ("/api/collections/site", collection.read().await);
    assert_eq!(shown["source"]["header_names"], json!(["X-Key"]));
    shown["source"]["every"] = "1s".into();
    stack.backend.send(Method::PUT, path, shown.clone()).await.ok();
    for text in ["Voles dig.", "Voles swim."] {
        site.page("voles", text);
        eventually("a scheduled sync", async || collection.text("docs/voles").await == text).await;
    }

    shown["source"]["url"] = WebSite::start().url.into();
    stack.backend.send(Method::PUT, path, shown).await.assert_problem(409, "another origin");
    let mut seen =
        [collection.read().await.to_string(), stack.gateway.get("/audit").await.text].concat();
    for file in std::fs::read_dir(stack.setting("TOOLYARD_DATA_DIR")).unwrap() {
        seen += &String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap_or_default());
    }
    assert!(seen.contains("X-Key") && !(seen + &stack.process.log()).contains(KEY));
}

#[tokio::test]
async fn a_site_is_cut_at_max_pages_with_a_warning_and_loses_nothing_by_it() {
    let (stack, site) = (Site::new().up().await, WebSite::start());
    let collection = site.follow(&stack.backend).await;
    let mut source = json!({"kind": "web", "url": format!("{}/docs", site.url), "max_pages": 4, "headers": {"X-Key": KEY}});
    site.set("/docs", "<title>Short</title><a href=/docs/otters>One</a><a href=/docs/herons>Two</a><a href=/docs/voles>Three</a>");
    stack
        .backend
        .send(Method::PATCH, "/api/collections/site", json!({"source": source}))
        .await
        .ok();
    assert_outcome(&collection.settled().await, "held created=1 unchanged=3 held=2");

    source["include"] = json!(["docs/o*"]);
    let (few, outcome) = Collection::add(&stack.backend, "few", source).await;
    assert_outcome(&outcome, "succeeded created=2");
    assert!(outcome["warning"].as_str().unwrap().contains("max_pages"), "{outcome}");
    assert_eq!(few.paths().await, ["docs/orphan", "docs/otters"]);
}
