use super::*;

/// The body with a fixed boundary, and `\n` for each CRLF.
fn parts(sent: &Sent) -> String {
    let boundary = sent.header("content-type").strip_prefix("multipart/form-data; boundary=");
    let body = std::str::from_utf8(&sent.body).unwrap();
    assert_eq!(body.matches('\n').count(), body.matches("\r\n").count());
    body.replace(boundary.unwrap(), "B").replace("\r\n", "\n")
}

#[tokio::test]
async fn each_plain_body_is_sent_byte_for_byte() {
    let cases: [(&str, Value, &str, &[u8]); 7] = [
        (
            "application/json",
            json!({"n": u64::MAX, "a": null}),
            "application/json",
            br#"{"n":18446744073709551615,"a":null}"#,
        ),
        ("*/*", json!("X"), "application/json", br#""X""#),
        ("application/x-ndjson", json!([{"a": 1}, 2]), "application/x-ndjson", b"{\"a\":1}\n2\n"),
        ("text/plain", json!("é\n"), "text/plain", "é\n".as_bytes()),
        ("application/xml", json!("<a/>"), "application/xml", b"<a/>"),
        ("application/octet-stream", json!("abcd"), "application/octet-stream", b"abcd"),
        ("image/*", json!({"base64": "AP8=", "content_type": "image/png"}), "image/png", &[0, 255]),
    ];
    for (stated, body, media_type, bytes) in cases {
        let sent = Fixture::new(posting(stated, json!({}))).await.sent(json!({"body": body})).await;
        assert_eq!((sent.header("content-type"), &*sent.body), (media_type, bytes));
    }
}

#[tokio::test]
async fn a_form_writes_objects_as_json_unless_it_has_a_style() {
    let encoding = json!({"meta": {"style": "deepObject"}, "ids": {"explode": false}});
    let api =
        Fixture::new(posting("application/x-www-form-urlencoded", json!({"encoding": encoding})))
            .await;
    let body = json!({"address": {"zip": "9 9+1"}, "tag": ["a", "b"], "meta": {"k": ["v"]}, "ids": [1, 2]});
    assert_eq!(
        api.sent(json!({"body": body})).await.body,
        "address=%7B%22zip%22%3A%229+9%2B1%22%7D&tag=a&tag=b&meta%5Bk%5D%5B0%5D=v&ids=1,2"
    );
}

#[tokio::test]
async fn multipart_has_a_part_for_each_field_and_file() {
    let files = json!({"type": "array", "items": {"type": "string", "format": "binary"}});
    let content = json!({
        "schema": {"properties": {"files": files}},
        "encoding": {"files": {"contentType": "image/png, image/jpeg"}},
    });
    let api = Fixture::new(posting("multipart/form-data", content)).await;
    let files =
        json!(["one", {"base64": "dHdv", "filename": "a\"\r\n.txt", "content_type": "text/csv"}]);
    let sent = api.sent(json!({"body": {"id": 7, "address": {"a": 1}, "files": files}})).await;
    assert_eq!(
        parts(&sent),
        "--B\nContent-Disposition: form-data; name=\"id\"\n\n7\n\
         --B\nContent-Disposition: form-data; name=\"address\"\n\
         Content-Type: application/json\n\n{\"a\":1}\n\
         --B\nContent-Disposition: form-data; name=\"files\"; filename=\"files\"\n\
         Content-Type: image/png\n\none\n\
         --B\nContent-Disposition: form-data; name=\"files\"; filename=\"a%22%0D%0A.txt\"\n\
         Content-Type: text/csv\n\ntwo\n--B--\n"
    );
    api.assert_refused(json!({"body": {"files": [{"base64": "?"}]}}), "`body.files.base64`").await;
}

#[tokio::test]
async fn swagger_form_data_is_multipart_only_with_a_file() {
    let form = |kind: &str| {
        let field = json!({"name": "f", "in": "formData", "type": kind, "required": true});
        Fixture::new(swagger("post", "/c", json!({"parameters": [field]})))
    };
    assert_eq!(form("array").await.sent(json!({"body": {"f": [1, 2]}})).await.body, "f=1,2");
    let api = form("file").await;
    assert_eq!(
        parts(&api.sent(json!({"body": {"f": "x"}})).await),
        "--B\nContent-Disposition: form-data; name=\"f\"; filename=\"f\"\n\
         Content-Type: application/octet-stream\n\nx\n--B--\n"
    );
    api.assert_refused(json!({}), "\"body\" is a required property").await;
}

#[tokio::test]
async fn swagger_sends_the_json_type_that_its_schema_describes() {
    let mut document = swagger(
        "patch",
        "/c",
        json!({
            "consumes": ["application/json-patch+json", "application/merge-patch+json"],
            "produces": ["application/xml", "application/json"],
            "parameters": [{"name": "patch", "in": "body", "schema": {"type": "object"}}],
        }),
    );
    document["basePath"] = json!("/api/v2/");
    let api = Fixture::new(document).await;
    let sent = api.sent(json!({"body": {}})).await;
    assert_eq!(sent.target, "/api/v2/c");
    assert_eq!(sent.header("content-type"), "application/merge-patch+json");
    assert_eq!(sent.header("accept"), "application/json");
    assert_eq!(api.sent(json!({})).await.header("content-length"), "0");
}

#[tokio::test]
async fn a_form_keeps_its_own_content_type() {
    let parameters = json!([
        {"name": "Content-Type", "in": "header", "type": "string"},
        {"name": "f", "in": "formData", "type": "file"},
    ]);
    let api = Fixture::new(swagger("post", "/c", json!({"parameters": parameters}))).await;
    let sent = api.sent(json!({"Content-Type": "multipart/form-data", "body": {"f": "x"}})).await;
    assert!(parts(&sent).ends_with("x\n--B--\n"));

    let form = "application/x-www-form-urlencoded";
    let configured = (reqwest::header::CONTENT_TYPE, "application/json".parse().unwrap());
    let headers = HeaderMap::from_iter([configured]);
    let api = Fixture::on(api.server, posting(form, json!({})), headers).await;
    assert_eq!(api.sent(json!({"body": {"a": 1}})).await.header("content-type"), form);
}

#[tokio::test]
async fn a_file_is_found_within_alternatives_and_their_parts() {
    let schema = json!({"oneOf": [{"allOf": [{"$ref": "#/upload"}]}]});
    let mut document = posting("multipart/form-data", json!({"schema": schema}));
    document["upload"] = json!({"properties": {"f": {"type": "string", "format": "binary"}}});
    let api = Fixture::new(document).await;
    for file in [json!("two"), json!({"base64": "dHdv"})] {
        let body = parts(&api.sent(json!({"body": {"f": file}})).await);
        assert!(body.contains("filename=\"f\"") && body.contains("\ntwo\n"), "{body}");
    }
}

async fn offering_both(json: Value, form: Value) -> Fixture {
    let content =
        json!({"application/json": {"schema": json}, "multipart/form-data": {"schema": form}});
    Fixture::new(openapi("post", "/things", json!({"requestBody": {"content": content}}))).await
}

#[tokio::test]
async fn a_body_that_may_be_json_is_multipart_only_with_a_file() {
    let fields =
        json!({"name": {"type": "string"}, "logo": {"type": "string", "format": "binary"}});
    let schema = json!({"type": "object", "properties": fields});
    let api = offering_both(schema.clone(), schema.clone()).await;
    let swagger = Fixture::new(swagger(
        "post",
        "/c",
        json!({
            "consumes": ["application/json", "multipart/form-data"],
            "parameters": [{"name": "b", "in": "body", "schema": schema}],
        }),
    ));
    for api in [api, swagger.await] {
        let sent = api.sent(json!({"body": {"name": "a", "logo": null}})).await;
        assert_eq!(sent.body, r#"{"name":"a","logo":null}"#);
        for file in [json!("two"), json!({"base64": "dHdv"})] {
            let body = parts(&api.sent(json!({"body": {"name": "a", "logo": file}})).await);
            assert!(body.contains("\n\na\n") && body.contains("filename=\"logo\""), "{body}");
            assert!(body.ends_with("\ntwo\n--B--\n"), "{body}");
        }
    }
}

#[tokio::test]
async fn a_string_stays_json_where_json_has_a_use_for_it() {
    let link = json!({"properties": {"photo": {"type": "string"}}, "required": ["photo"]});
    let upload = json!({"properties": {"photo": {"type": "string", "format": "binary"}}});
    let api = offering_both(link, upload).await;
    assert_eq!(api.sent(json!({"body": {"photo": "p7"}})).await.body, r#"{"photo":"p7"}"#);
    let sent = api.sent(json!({"body": {"photo": {"text": "x", "filename": "x.svg"}}})).await;
    assert!(parts(&sent).contains("filename=\"x.svg\""));
    api.assert_refused(json!({"body": {}}), "photo").await;
}
