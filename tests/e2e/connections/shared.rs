//! One credential for every caller.

use futures::future::join_all;
use reqwest::Method;
use serde_json::json;

use super::{
    assert_not_stored, connect,
    upstream::{CLIENT_SECRET, Upstream},
};
use crate::harness::Site;

#[tokio::test]
async fn each_type_sends_its_secret_and_nothing_shows_it() {
    let (stack, upstream) =
        (Site::new().with("RUST_LOG", "info,toolyard=trace").up().await, Upstream::start());
    let gateway = &stack.gateway;
    for (name, auth, expected) in [
        (
            "a",
            json!({"type": "header", "name": "X-Key", "prefix": "Key", "secret": "s3cr3t/one"}),
            ["", "Key s3cr3t/one", "page=2"],
        ),
        (
            "b",
            json!({"type": "query", "name": "key", "secret": "s3cr3t &two"}),
            ["", "", "key=s3cr3t+%26two&page=2"],
        ),
        (
            "c",
            json!({"type": "basic", "secret": "me:s3cr3t"}),
            ["Basic bWU6czNjcjN0", "", "page=2"],
        ),
    ] {
        let added = gateway.post("/apis", upstream.api(name, auth)).await.ok();
        // What was read can be sent back, and keeps the secret.
        let updated = gateway.send(Method::PUT, &format!("/apis/{name}"), added.clone()).await.ok();
        let result = gateway.call(&format!("{name}__listNotes"), json!({"page": "2"})).await.ok();
        assert_eq!(upstream.facts().last_seen, expected);
        let shown = json!([added, updated, result]).to_string();
        assert!(
            shown.contains("[hidden]") && !shown.contains("s3cr3t") && !shown.contains("bWU6"),
            "{shown}"
        );
    }
    gateway.call("a__listNotes", json!({"X-Key": "mine"})).await.assert_problem(400, "no argument");
    gateway.call("b__listNotes", json!({"key": "mine"})).await.assert_problem(400, "no argument");
    assert!(
        !gateway.get("/audit").await.text.contains("s3cr3t")
            && !stack.process.log().contains("s3cr3t")
    );
    assert_not_stored(&stack, "s3cr3t");

    let elsewhere = Upstream::start();
    for auth in [json!(null), json!({"type": "basic"})] {
        let moved = gateway.send(Method::PUT, "/apis/c", elsewhere.api("c", auth)).await;
        moved.assert_problem(409, "was given for another origin");
    }
    gateway.send(Method::PUT, "/apis/c", elsewhere.api("c", json!({"type": "none"}))).await.ok();
    assert_eq!(gateway.call("c__listNotes", json!({})).await.ok()["seen"], json!(["", "", ""]));

    gateway.post("/apis", upstream.api("d", json!({"type": "header", "name": "X-Key"}))).await.ok();
    gateway.call("d__listNotes", json!({})).await.assert_problem(502, "An admin can open");
    connect(&stack.backend, "d", "given later").await.ok();
    gateway.call("d__listNotes", json!({})).await.ok();
    assert_eq!(upstream.facts().last_seen[1], "given later");
}

#[tokio::test]
async fn a_bad_auth_is_refused_with_its_cause_and_without_its_secret() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let process = site.serve("gateway").await;
    let token_url = format!("{}/token", upstream.url);
    for (auth, cause) in [
        (json!("Bearer s3cr3t"), "an object with a `type`"),
        (json!({"type": "digest"}), "unknown variant"),
        (json!({"type": "header", "secret": "s3cr3t"}), "needs `name`"),
        (json!({"type": "header", "name": "a b"}), "not that of a header"),
        (json!({"type": "header", "name": "a", "secret": "s3cr3t\nb: c"}), "one line"),
        (json!({"type": "header", "name": "a", "secret": ["s3cr3t"]}), "one line"),
        (json!({"type": "basic", "secret": "s3cr3t"}), "user:password"),
        (json!({"type": "basic", "name": "a"}), "takes no `name`"),
        (json!({"type": "basic", "secret": "a:s3cr3t", "per_person": true}), "their own"),
        (
            json!({"type": "client_credentials", "token_url": token_url, "client_id": "a"}),
            "needs `secret`",
        ),
        (
            json!({"type": "client_credentials", "token_url": "file:///a", "client_id": "a"}),
            "http://",
        ),
        (json!({"type": "oauth"}), "for an API"),
        (json!({"type": "oauth", "token_url": token_url}), "needs `authorization_url`"),
    ] {
        let refused = process.client().post("/apis", upstream.api("a", auth)).await;
        refused.assert_problem(400, cause);
        assert!(!refused.text.contains("s3cr3t"), "{}", refused.text);
    }
}

#[tokio::test]
async fn client_credentials_from_the_config_file_are_exchanged_once_and_again_after_a_401() {
    let (site, upstream) = (Site::new(), Upstream::start());
    std::fs::write(
        site.path().join("notes.json"),
        upstream.api("", json!(null))["spec"].to_string(),
    )
    .unwrap();
    let entry = |name: &str, secret: &str| {
        format!(
            "[[apis]]\nname = '{name}'\nspec_file = 'notes.json'\nbase_url = '{url}'\n[apis.auth]\n\
             type = 'client_credentials'\ntoken_url = '{url}/token'\nclient_id = 'toolyard'\nsecret = '{secret}'\n",
            url = upstream.url
        )
    };
    std::fs::write(
        site.path().join("t.toml"),
        entry("good", CLIENT_SECRET) + &entry("bad", "mistyped"),
    )
    .unwrap();
    let process = site.program("gateway", &["--config", "t.toml"]).start("gateway").await;
    let gateway = process.client();

    for reply in join_all((0..10).map(|_| gateway.call("good__listNotes", json!({})))).await {
        assert_eq!(reply.ok()["seen"][0], "Bearer [hidden]");
    }
    upstream.revoke_last_seen();
    gateway.call("good__addNote", json!({})).await.ok();
    assert_eq!(upstream.facts().writes, ["Bearer program-token-2"]);
    gateway.call("bad__listNotes", json!({})).await.assert_problem(502, "answered invalid_client");
}

#[tokio::test]
async fn a_key_in_a_url_is_hidden_like_a_header() {
    let (stack, upstream) = (Site::new().up().await, Upstream::start());
    let (gateway, url) = (&stack.gateway, &upstream.url);
    let api = json!({
        "name": "notes",
        "spec_url": format!("{url}/openapi.json?token=for-the-document"),
        "base_url": format!("{url}/?key=for-the-calls&v=2"),
    });
    let mut added = gateway.post("/apis", api).await.ok();
    assert_eq!(added["spec_url"], format!("{url}/openapi.json?token=[hidden]"));
    assert_eq!(added["base_url"], format!("{url}/?key=[hidden]&v=2"));
    gateway.send(Method::PUT, "/apis/notes", added.clone()).await.ok();
    gateway.post("/apis/notes/sync", json!({})).await.ok();
    assert_eq!(
        gateway.call("notes__listNotes", json!({})).await.ok()["seen"][2],
        "key=[hidden]&v=2"
    );
    assert_eq!(upstream.facts().last_seen[2], "key=for-the-calls&v=2");
    added["base_url"] = format!("{}/?key=[hidden]&v=2", Upstream::start().url).into();
    gateway.send(Method::PUT, "/apis/notes", added).await.assert_problem(400, "with its key");

    let server = json!({"name": "other", "url": format!("{url}/notes?apiKey=for-the-server")});
    let added = gateway.post("/servers", server).await;
    assert_eq!(added.json["url"], format!("{url}/notes?apiKey=[hidden]"));
    assert!(!added.text.contains("for-the-"), "{}", added.text);
    assert_eq!(upstream.facts().last_seen[2], "apiKey=for-the-server");
    assert_not_stored(&stack, "for-the-");
}

#[tokio::test]
async fn the_command_line_proposes_an_auth_takes_one_and_connects() {
    let (stack, upstream) = (Site::new().up().await, Upstream::start());
    let spec = format!("{}/openapi.json?token=for-the-document", upstream.url);
    let bare = stack.toolyard(&["api", "add", "bare", &spec]).run().await.success();
    let offers: Vec<_> =
        bare.lines().filter_map(|line| Some(line.split_once("offers ")?.1)).collect();
    let oauth = format!(
        "--auth oauth --authorization-url {0}/authorize --token-url {0}/token",
        upstream.url
    );
    assert_eq!(
        offers,
        [
            "--auth query --auth-name key",
            "--auth header --auth-name Authorization --auth-prefix Bearer",
            &oauth
        ]
    );

    let add = ["api", "add", "shared", &spec, "--auth", "basic", "--secret", "-"];
    assert!(!stack.toolyard(&add).run_with_input("me:s3cr3t\n").await.success().contains("offers"));
    stack.gateway.call("shared__listNotes", json!({})).await.ok();
    assert_eq!(upstream.facts().last_seen[0], "Basic bWU6czNjcjN0");

    // Where nobody signs in, there is one user.
    let add = ["api", "add", "own", &spec, "--auth", "query", "--auth-name", "key", "--per-person"];
    assert!(stack.toolyard(&add).run().await.success().contains("toolyard connection add own"));
    assert!(
        stack
            .toolyard(&["call", "own__listNotes"])
            .run()
            .await
            .failure()
            .contains("/#/connections/own/")
    );
    stack.toolyard(&["connection", "add", "own"]).run_with_input("my-own-key\n").await.success();
    stack.toolyard(&["call", "own__listNotes"]).run().await.success();
    assert_eq!(upstream.facts().last_seen[2], "key=my-own-key");
    stack.toolyard(&["connection", "remove", "own"]).run().await.success();
    assert!(
        stack.toolyard(&["connection", "list"]).run().await.success().contains("not_connected")
    );
}
