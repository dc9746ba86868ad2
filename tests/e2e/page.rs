//! What the backend serves for its web page. The page itself is tested in `tests/browser`.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Reply, Site};

#[tokio::test]
async fn the_page_is_served_under_a_strict_policy_and_can_be_cached() {
    let site = Site::new();
    let _backend = site.serve("backend").await;
    let backend = site.client("backend");
    for (path, media_type) in [("/", "text/html"), ("/assets/main.js", "text/javascript")] {
        let file = backend.get(path).await;
        let header = |name: &str| file.headers[name].to_str().unwrap();
        assert!(header("content-type").starts_with(media_type));
        assert!(header("content-security-policy").starts_with("default-src 'none'"));
        let again = backend.request(Method::GET, path).header("if-none-match", header("etag"));
        assert_eq!(Reply::to(again).await.status, 304);
    }
    backend.get("/assets/nothing.js").await.assert_problem(404, "no file");
}

#[tokio::test]
async fn about_says_where_the_gateway_and_traces_are() {
    let site = Site::new().with("TOOLYARD_TRACE_URL", "http://127.0.0.1/trace/");
    let _backend = site.serve("backend").await;
    let about = site.client("backend").get("/api/about").await.ok();
    assert_eq!(about["builtin_planner"], true);
    assert_eq!(about["mcp_url"], format!("http://127.0.0.1:{}/mcp", site.port("gateway")));
    assert_eq!(about["trace_url"], "http://127.0.0.1/trace/{id}");
}

#[tokio::test]
async fn markdown_becomes_a_bounded_tree_without_html_images_or_scripts() {
    let site = Site::new();
    let _backend = site.serve("backend").await;
    let backend = site.client("backend");
    let post = async |text: &str| backend.post("/api/markdown", json!({"text": text})).await;
    let inline = async |text: &str| post(text).await.ok()["nodes"][0]["children"].take();
    let element = |tag: &str, children: Value| json!({"tag": tag, "children": children});

    assert_eq!(inline("a <b>[Title]</b>").await, json!(["a <b>[Title]</b>"]));
    assert_eq!(inline("*a*").await, json!([element("em", json!(["a"]))]));
    for address in ["javascript:go()", "JavaScript&#58;go()", "/chat?message=a", "data:,a"] {
        assert_eq!(
            inline(&format!("[a]({address})")).await,
            json!([element("span", json!(["a"]))])
        );
    }
    assert_eq!(
        inline("![a](http://127.0.0.1/a.png)").await,
        json!([{"tag": "a", "href": "http://127.0.0.1/a.png", "children": ["Image: a"]}])
    );
    let head = &inline("a|b\n-|-:\n1|2").await[0];
    assert_eq!(head["children"][1], json!({"tag": "th", "align": "right", "children": ["b"]}));

    let document = json!({"text": "é ü *b* [c](../d.md#e)", "is_document": true, "mark": [2, 7]});
    let (mark, tree) =
        (|text| element("mark", json!([text])), backend.post("/api/markdown", document));
    let link = json!({"tag": "span", "target": "../d.md#e", "children": ["c"]});
    let expected = json!(["é ", mark("ü "), element("em", json!([mark("b")])), " ", link]);
    assert_eq!(tree.await.ok()["nodes"][0]["children"], expected);

    let deep = post(&format!("{} bottom\n\nafter", ">".repeat(50_000))).await.ok();
    assert!(deep["nodes"][0].to_string().contains("bottom"));
    assert_eq!(deep["nodes"][1], element("p", json!(["after"])));
    post(&"a".repeat(300_000)).await.assert_problem(413, "256 KiB");
}
