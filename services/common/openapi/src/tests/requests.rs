use super::*;

/// The values of "Style Examples" in the OpenAPI Specification 3.2, where `-` is undefined.
const STYLE_EXAMPLES: &str = "
    path   matrix         false ;color=blue ;color=blue,black,brown            ;color=R,100,G,200,B,150
    path   matrix         true  ;color=blue ;color=blue;color=black;color=brown ;R=100;G=200;B=150
    path   label          false .blue       .blue,black,brown                  .R,100,G,200,B,150
    path   label          true  .blue       .blue.black.brown                  .R=100.G=200.B=150
    path   simple         false blue        blue,black,brown                   R,100,G,200,B,150
    path   simple         true  blue        blue,black,brown                   R=100,G=200,B=150
    header simple         false blue        blue,black,brown                   R,100,G,200,B,150
    header simple         true  blue        blue,black,brown                   R=100,G=200,B=150
    query  form           false color=blue  color=blue,black,brown             color=R,100,G,200,B,150
    query  form           true  color=blue  color=blue&color=black&color=brown R=100&G=200&B=150
    query  spaceDelimited false -           color=blue%20black%20brown         color=R%20100%20G%20200%20B%20150
    query  pipeDelimited  false -           color=blue%7Cblack%7Cbrown         color=R%7C100%7CG%7C200%7CB%7C150
    query  deepObject     true  -           -                                  color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150
    cookie form           false color=blue  color=blue,black,brown             color=R,100,G,200,B,150
    cookie cookie         true  color=blue  color=blue;␣color=black;␣color=brown R=100;␣G=200;␣B=150";

async fn taking(path: &str, parameters: Value) -> Fixture {
    Fixture::new(openapi("get", path, json!({"parameters": parameters}))).await
}

#[tokio::test]
async fn every_style_is_sent_as_the_specification_shows() {
    let values =
        [json!("blue"), json!(["blue", "black", "brown"]), json!({"R": 100, "G": 200, "B": 150})];
    for row in STYLE_EXAMPLES.trim().lines() {
        let cells: Vec<&str> = row.split_whitespace().collect();
        let (place, style, explode) = (cells[0], cells[1], cells[2] == "true");
        let parameter = json!({"name": "color", "in": place, "style": style, "explode": explode});
        let api =
            taking(if place == "path" { "/c/{color}" } else { "/c" }, json!([parameter])).await;
        for (value, expected) in values.iter().zip(&cells[3..]).filter(|(_, cell)| **cell != "-") {
            let sent = api.sent(json!({"color": value})).await;
            let written = match place {
                "header" => sent.header("color"),
                "cookie" => sent.header("cookie"),
                _ => &sent.target["/c/".len()..],
            };
            assert_eq!(written, expected.replace('␣', " "), "{row}");
        }
    }
}

#[tokio::test]
async fn swagger_lists_follow_their_collection_format() {
    for (format, expected) in [
        (None, "/c?id=1,2"),
        (Some("ssv"), "/c?id=1%202"),
        (Some("tsv"), "/c?id=1%092"),
        (Some("pipes"), "/c?id=1%7C2"),
        (Some("multi"), "/c?id=1&id=2"),
    ] {
        let list =
            json!({"name": "id", "in": "query", "type": "array", "collectionFormat": format});
        let api = Fixture::new(swagger("get", "/c", json!({"parameters": [list]}))).await;
        assert_eq!(api.sent(json!({"id": [1, 2.0]})).await.target, expected);
    }
}

#[tokio::test]
async fn values_stay_data_in_a_query() {
    let api = taking(
        "/c?fixed=1",
        json!([
            {"name": "q", "in": "query"},
            {"name": "raw", "in": "query", "allowReserved": true},
            {"name": "doc", "in": "query", "content": {"application/json": {}}},
            {"name": "unset", "in": "query", "schema": {"type": "string", "default": "x"}},
        ]),
    )
    .await;
    let arguments = json!({"q": "a b&c=é#", "raw": "a/b%2B+&#", "doc": {"a": 1}, "unset": null});
    assert_eq!(
        api.sent(arguments).await.target,
        "/c?fixed=1&q=a%20b%26c%3D%C3%A9%23&raw=a/b%2B%2B%26%23&doc=%7B%22a%22%3A1%7D"
    );
}

#[tokio::test]
async fn the_query_method_takes_a_whole_query_string() {
    let content = json!({"application/x-www-form-urlencoded": {"schema": {"type": "object"}}});
    let parameters = json!([{"name": "all", "in": "querystring", "content": content}]);
    let api = Fixture::new(openapi("query", "/c", json!({"parameters": parameters}))).await;
    let sent = api.sent(json!({"all": {"foo": "a + b", "bar": true}})).await;
    assert_eq!((sent.method.as_str(), &*sent.target), ("QUERY", "/c?foo=a+%2B+b&bar=true"));
}

#[tokio::test]
async fn one_name_in_several_places_is_several_arguments() {
    let places = ["path", "query", "header"].map(|place| json!({"name": "id", "in": place}));
    let api = taking("/c/{id}", json!(places)).await;
    let sent = api.sent(json!({"path_id": 1, "query_id": 2, "header_id": 3})).await;
    assert_eq!((&*sent.target, sent.header("id")), ("/c/1?id=2", "3"));
    api.assert_refused(json!({"id": 1}), "arguments are: path_id, query_id, header_id").await;
}

#[tokio::test]
async fn an_argument_cannot_leave_its_segment() {
    let api =
        taking("/{id}/c", json!([{"name": "id", "in": "path", "allowReserved": false}])).await;
    for id in ["", ".", "..", "../x", "x/../..", "..\\x", "%2e%2e", "..%2Fx", "%252E%252E", "..;x"]
    {
        api.assert_refused(json!({"id": id}), "`id` is part of the path").await;
    }
    for (id, expected) in [
        ("group/project", "/group%2Fproject/c"),
        ("//u@localhost?a#b", "/%2F%2Fu%40localhost%3Fa%23b/c"),
        ("a%2Fb..c", "/a%252Fb..c/c"),
    ] {
        assert_eq!(api.sent(json!({"id": id})).await.target, expected);
    }
}

#[tokio::test]
async fn an_argument_cannot_add_or_replace_a_header() {
    let document = openapi(
        "get",
        "/c",
        json!({"parameters": [
            {"name": "X-Note", "in": "header"},
            {"name": "X-Key", "in": "header", "required": true},
            {"name": "Host", "in": "header"},
            {"name": "plain", "in": "cookie", "style": "cookie"},
            {"name": "encoded", "in": "cookie"},
        ]}),
    );
    let api = Fixture::on(Recorder::answering(|_| "ok").await, document, with_key()).await;
    api.assert_refused(json!({"X-Note": "a\r\nX-More: b"}), "`X-Note` goes in a header").await;
    api.assert_refused(json!({"plain": "a; admin=1"}), "`plain` is a cookie").await;
    api.assert_refused(json!({"X-Key": "mine"}), "no argument `X-Key`").await;
    api.assert_refused(json!({"Host": "localhost"}), "no argument `Host`").await;
    let sent = api.sent(json!({"encoded": "a; b"})).await;
    assert_eq!((sent.header("x-key"), sent.header("cookie")), ("secret", "encoded=a%3B%20b"));
}

#[tokio::test]
async fn configured_headers_follow_a_redirect_only_within_their_origin() {
    let elsewhere = Recorder::answering(|_| "arrived").await;
    let away = elsewhere.url.to_string();
    let server = Recorder::answering(move |sent: &Sent| {
        axum::response::Redirect::temporary(if sent.target == "/c" {
            "/moved"
        } else {
            away.as_str()
        })
    });
    let api = Fixture::on(server.await, openapi("get", "/c", json!({})), with_key()).await;
    assert_eq!(api.call(json!({})).await.unwrap(), ToolOutput::text("arrived"));
    assert_eq!(api.server.take()[1].header("x-key"), "secret");
    assert_eq!(elsewhere.take()[0].header("x-key"), "");

    let api = Fixture::on(api.server, openapi("post", "/c", json!({})), with_key()).await;
    assert!(api.call(json!({})).await.unwrap_err().message.contains("307"));
    assert!(elsewhere.take().is_empty());
}

#[tokio::test]
async fn a_moved_write_is_an_error_and_a_moved_read_is_followed() {
    for (method, status, is_followed) in [
        ("post", 301, false),
        ("post", 302, false),
        ("delete", 302, false),
        ("post", 303, true),
        ("post", 308, true),
        ("get", 301, true),
    ] {
        let server = Recorder::answering(move |sent: &Sent| {
            let status = if sent.target == "/c" { status } else { 200 };
            (axum::http::StatusCode::from_u16(status).unwrap(), [("location", "/moved")])
        });
        let api = Fixture::on(server.await, openapi(method, "/c", json!({})), with_key()).await;
        let (outcome, sent) = (api.call(json!({})).await, api.server.take());
        if is_followed {
            outcome.unwrap();
            assert_eq!(sent[1].header("x-key"), "secret");
        } else {
            assert!(outcome.unwrap_err().message.contains(r#""location":"/moved""#));
            assert_eq!(sent.len(), 1);
        }
    }
}

#[tokio::test]
async fn a_trace_carries_no_configured_header() {
    let server = Recorder::answering(|_| "ok").await;
    let api = Fixture::on(server, openapi("trace", "/c", json!({})), with_key()).await;
    assert_eq!(api.sent(json!({})).await.header("x-key"), "");
}

#[tokio::test]
async fn a_slash_cannot_lead_to_another_operation() {
    let mut document = openapi("get", "/u/{id}", json!({}));
    for path in ["/u/{id}/keys", "/u/{id}/v{n}.json", "/u/{id}/files/{path+}"] {
        document["paths"][path] = json!({"get": {}});
    }
    let api = Fixture::new(document).await;
    for id in ["7/keys", "7//KEYS/", "7%2Fkeys", "7\\keys", "7/keys?", "7/v1.json", "7/files/a/b"] {
        api.assert_refused(json!({"id": id}), "could lead to GET /u/{id}/").await;
    }
    assert_eq!(api.sent(json!({"id": "team/7"})).await.target, "/u/team%2F7");
}

#[tokio::test]
async fn a_greedy_variable_keeps_its_slashes() {
    for path in ["/v1/{+name}", "/v1/{name+}"] {
        let api = taking(path, json!([])).await;
        assert_eq!(api.sent(json!({"name": "a/b c%2F"})).await.target, "/v1/a/b%20c%252F");
        api.assert_refused(json!({"name": "a/../b"}), "`name` is part of the path").await;
    }
}

#[tokio::test]
async fn an_argument_cannot_repeat_a_configured_cookie_or_query_key() {
    let mut server = Recorder::answering(|_| "ok").await;
    server.url.set_query(Some("key=real"));
    let parameters = json!([
        {"name": "prefs", "in": "cookie", "style": "cookie"},
        {"name": "filter", "in": "query"},
        {"name": "key", "in": "query", "required": true},
    ]);
    let document = openapi("get", "/c", json!({"parameters": parameters}));
    let cookie = (reqwest::header::COOKIE, "a=1; session=real".parse().unwrap());
    let api = Fixture::on(server, document, HeaderMap::from_iter([cookie])).await;
    for name in ["session", " Session", "session=x"] {
        api.assert_refused(json!({"prefs": {name: "mine"}}), "`prefs` cannot set").await;
    }
    for name in ["key", "KEY", "key[0]"] {
        api.assert_refused(json!({"filter": {name: "mine"}}), "`filter` cannot set").await;
    }
    let sent = api.sent(json!({"prefs": {"b": 2}, "filter": {"keys": 3}})).await;
    assert_eq!(sent.target, "/c?key=real&keys=3");
    assert_eq!(sent.header("cookie"), "a=1; session=real; b=2");
}

#[tokio::test]
async fn a_number_in_a_url_keeps_its_digits() {
    let parameter = json!({"name": "n", "in": "query", "schema": {"type": "number"}});
    let api = Fixture::new(openapi("get", "/c", json!({"parameters": [parameter]}))).await;
    let long = "9".repeat(400);
    let unchanged = ["25000000000000000001", "1234567890123456.78", "0.10", "-7", &long];
    let written_out = [("5.0", "5"), ("5e3", "5000"), ("-1.25e-3", "-0.00125"), ("0.12e1", "1.2")];
    for (given, sent) in unchanged.map(|number| (number, number)).into_iter().chain(written_out) {
        let arguments = json!({"n": given.parse::<Value>().unwrap()});
        assert_eq!(api.sent(arguments).await.target, format!("/c?n={sent}"));
    }
}
