use std::convert::Infallible;

use axum::{body::Body, http::StatusCode};
use toolyard_tools::Content;

use super::*;

async fn answered<R: IntoResponse>(
    method: &str,
    answer: impl Fn() -> R + Clone + Send + Sync + 'static,
) -> (Result<ToolOutput, ToolError>, usize) {
    let server = Recorder::answering(move |_| answer()).await;
    let content = json!({"application/json": {"schema": {"type": "string"}}});
    let document = openapi(method, "/c", json!({"responses": {"200": {"content": content}}}));
    let api = Fixture::on(server, document, HeaderMap::new()).await;
    (api.call(json!({})).await, api.server.take().len())
}

async fn output_of(media_type: &'static str, bytes: &'static [u8]) -> ToolOutput {
    answered("get", move || ([("content-type", media_type)], bytes)).await.0.unwrap()
}

#[tokio::test]
async fn a_reply_is_returned_whatever_its_schema_says() {
    assert_eq!(output_of("application/json", br#"{"a":1}"#).await.into_json(), json!({"a": 1}));
    assert_eq!(output_of("application/json", b"[1]").await.into_json(), json!({"result": [1]}));
    assert_eq!(output_of("application/json", b"{oops").await, ToolOutput::text("{oops"));
    assert_eq!(output_of("text/plain; charset=latin1", b"\xe9").await, ToolOutput::text("é"));
}

#[tokio::test]
async fn an_empty_reply_gives_its_status_and_location() {
    let (output, _) = answered("put", || (StatusCode::NO_CONTENT, [("location", "/c/1")])).await;
    assert_eq!(
        output.unwrap().into_json(),
        json!({"status": 204, "headers": {"location": "/c/1"}})
    );
}

#[tokio::test]
async fn bytes_come_back_as_a_content_block() {
    let image = json!({"type": "image", "data": "AP8=", "mimeType": "image/png"});
    assert_eq!(output_of("image/png", &[0, 255]).await.content[1], Content::Block(image));
    let archive = output_of("application/zip", &[0, 255]).await.into_json();
    assert_eq!(archive["content"][1]["resource"]["blob"], "AP8=");
}

#[tokio::test]
async fn an_endless_reply_is_cut_with_a_notice() {
    let endless =
        || Body::from_stream(futures::stream::repeat(Ok::<_, Infallible>("€".repeat(999))));
    let output = answered("get", endless).await.0.unwrap();
    let [Content::Text(text)] = output.content.as_slice() else { panic!("not one text") };
    assert!(text.starts_with('€') && text.contains("cut at the limit of 256.0 KiB"));
    assert!((255 << 10..=256 << 10).contains(&text.len()), "{}", text.len());
}

#[tokio::test]
async fn an_error_carries_its_status_and_body() {
    let (outcome, tries) = answered("get", || (StatusCode::NOT_FOUND, "no such pet")).await;
    assert_eq!(outcome, Err(ToolError::not_found("GET /c answered 404 Not Found: no such pet")));
    assert_eq!(tries, 1);
}

#[tokio::test]
async fn only_safe_requests_are_tried_again() {
    for (method, expected) in [("get", 3), ("post", 1), ("put", 1), ("delete", 1)] {
        let (outcome, tries) = answered(method, || StatusCode::SERVICE_UNAVAILABLE).await;
        assert_eq!((outcome.unwrap_err().kind, tries), (ErrorKind::Upstream, expected), "{method}");
    }
    let (outcome, tries) =
        answered("get", || (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "60")])).await;
    assert!(outcome.unwrap_err().message.contains(r#""retry-after":"60""#));
    assert_eq!(tries, 1);
}

#[tokio::test]
async fn paging_headers_and_declared_ones_reach_the_result() {
    let headers = [
        ("link", "</c?page=2>; rel=\"next\""),
        ("x-total-count", "9"),
        ("x-hasmore", "true"),
        ("x-declared", "yes"),
        ("x-undeclared", "no"),
        ("set-cookie", "a=b"),
    ];
    let server = Recorder::answering(move |_| (headers, "[1]")).await;
    let declared = json!({"X-Declared": {}, "Set-Cookie": {}});
    let document = openapi("get", "/c", json!({"responses": {"200": {"headers": declared}}}));
    let output = Fixture::on(server, document, HeaderMap::new()).await.call(json!({})).await;
    let shown: Value = headers[..4].iter().copied().collect();
    assert_eq!(output.unwrap().into_json(), json!({"_headers": shown, "result": [1]}));
}

#[tokio::test]
async fn only_a_refusal_shows_that_a_write_changed_nothing() {
    use toolyard_tools::Effect;
    let refusals = [400, 403, 409, 429, 501].map(|status| (status, Effect::None));
    let others = [302, 500, 502, 503, 504].map(|status| (status, Effect::Unknown));
    for (status, effect) in refusals.into_iter().chain(others) {
        let (outcome, sent) = answered("post", move || StatusCode::from_u16(status).unwrap()).await;
        assert_eq!((outcome.unwrap_err().effect, sent), (effect, 1), "{status}");
    }
}

#[tokio::test]
async fn xml_is_decoded_by_its_declaration_unless_the_header_names_a_charset() {
    let cases: [(_, &[u8]); 5] = [
        ("application/xml", b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>"),
        ("application/octet-stream", b"<?xml version=\"1.0\" encoding=\"macintosh\"?><a>\x8e</a>"),
        ("text/xml; charset=utf-8", b"<?xml version='1.0' encoding='latin1'?><a>\xc3\xa9</a>"),
        ("application/xml", b"<?xml version='1.0' encoding='utf-16'?><a>\xc3\xa9</a>"),
        ("application/xml", b"<?xml version='1.0'?><a>\xc3\xa9</a>"),
    ];
    for (media_type, bytes) in cases {
        let output = output_of(media_type, bytes).await;
        let [Content::Text(text)] = output.content.as_slice() else { panic!("{output:?}") };
        assert!(text.ends_with("<a>é</a>"), "{text}");
    }
}
