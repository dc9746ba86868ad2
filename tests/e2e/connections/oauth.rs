//! OAuth at an API.

use futures::future::join_all;
use reqwest::{Method, StatusCode, redirect::Policy};
use serde_json::json;

use super::{
    agree, assert_not_stored, authorize, connect, hand_in, link_in, status_of, upstream::Upstream,
};
use crate::harness::{Locked, Reply, Site, eventually, people::open};

async fn set_up(site: Site) -> (Locked, Upstream, String) {
    let (stack, upstream) = (Locked::up(site).await, Upstream::start());
    stack.admin.post("/apis", upstream.api("notes", upstream.oauth(true))).await.ok();
    let key = stack.add_person("ann", json!({})).await;
    (stack, upstream, key)
}

#[tokio::test]
async fn only_who_began_an_authorization_can_finish_it_and_only_once() {
    let (stack, upstream, key) = set_up(Site::new()).await;
    let (ann, bob) = (
        stack.backend.with_key(&key),
        stack.backend.with_key(&stack.add_person("bob", json!({})).await),
    );
    connect(&ann, "notes", "pasted").await.assert_problem(400, "uses OAuth");
    let (anns, bobs) = (agree(&ann, "notes", "ann").await, agree(&bob, "notes", "bob").await);
    hand_in(&bob, "notes", &anns).await.assert_problem(403, "someone else");
    let cat = stack.backend.with_key(&stack.add_person("cat", json!({})).await);
    let swapped =
        json!({"state": bobs["state"], "code": agree(&cat, "notes", "cat").await["code"]});
    hand_in(&bob, "notes", &swapped).await.assert_problem(502, "invalid_grant");
    let denied =
        json!({"state": agree(&bob, "notes", "bob").await["state"], "error": "access_denied"});
    hand_in(&bob, "notes", &denied).await.assert_problem(403, "access_denied");
    assert_eq!(status_of(&bob, "notes").await, "not_connected");

    hand_in(&ann, "notes", &anns).await.ok();
    hand_in(&ann, "notes", &anns).await.assert_problem(403, "has been used");
    assert_eq!(ann.call("notes__addNote", json!({})).await.ok()["seen"][0], "Bearer [hidden]");
    assert_eq!(upstream.facts().writes, ["Bearer ann-token-2"]);
    for secret in ["ann-token", "refresh-2", "clients-secret"] {
        assert_not_stored(&stack, secret);
    }

    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
    let start = format!("{}/api/connections/notes/authorize", stack.backend.url);
    let start =
        Reply::to(http.build().unwrap().request(Method::GET, start).bearer_auth(&key)).await;
    assert!(start.headers["location"].to_str().unwrap().starts_with(&upstream.url));
    let back =
        open(&format!("{}/api/connections/oauth/callback?state=a&code=b", stack.backend.url)).await;
    assert_eq!(back.headers["location"], "/#/authorized/state%3Da%26code%3Db");
}

#[tokio::test]
async fn a_write_is_sent_again_only_after_a_401_and_only_a_revoked_grant_ends_the_connection() {
    let (stack, upstream, key) = set_up(Site::new()).await;
    let ann = stack.backend.with_key(&key);
    authorize(&ann, "notes", "ann").await;
    upstream.facts().write_status = Some(StatusCode::BAD_GATEWAY);
    assert_eq!(ann.call("notes__addNote", json!({})).await.json["effect"], "unknown");
    upstream.facts().write_status = None;
    upstream.revoke_last_seen();
    ann.call("notes__addNote", json!({})).await.ok();
    assert_eq!(upstream.facts().writes, ["Bearer ann-token-1", "Bearer ann-token-2"]);

    upstream.revoke_last_seen();
    upstream.facts().token_status = Some(StatusCode::SERVICE_UNAVAILABLE);
    let failed = ann.call("notes__addNote", json!({})).await;
    failed.assert_problem(503, "No token for notes");
    assert!(failed.json["effect"].is_null());
    upstream.facts().token_status = None;
    eventually("a new token", async || ann.call("notes__listNotes", json!({})).await.status == 200)
        .await;

    upstream.revoke_last_seen();
    upstream.facts().tickets.clear();
    let ended = ann.call("notes__addNote", json!({})).await;
    ended.assert_problem(403, "was revoked");
    assert_eq!(link_in(&ended), link_in(&ann.call("notes__listNotes", json!({})).await));
    assert_eq!(
        (status_of(&ann, "notes").await, upstream.facts().writes.len()),
        (json!("not_connected"), 2)
    );
}

async fn assert_replicas_refresh_once(site: Site) {
    let (stack, upstream, key) = set_up(site).await;
    let replica = stack.program("gateway", &["--port", "0"]).start("gateway").await;
    let gateways = [stack.gateway.with_key(&key), replica.client().with_key(&key)];
    upstream.facts().token_life = Some(0);
    authorize(&stack.backend.with_key(&key), "notes", "ann").await;
    for reply in
        join_all((0..20).map(|at| gateways[at % 2].call("notes__addNote", json!({})))).await
    {
        reply.ok();
    }
    assert_eq!(upstream.facts().grants, ["authorization_code", "refresh_token"]);
    assert_eq!(upstream.facts().writes, ["Bearer ann-token-2"; 20]);
    stack.admin.delete("/people/ann").await.ok();
    stack.admin.delete("/apis/notes").await.ok();
}

#[tokio::test]
async fn replicas_refresh_an_expired_token_once() {
    assert_replicas_refresh_once(Site::new()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_on_postgres_refresh_an_expired_token_once() {
    assert_replicas_refresh_once(Site::new().with_postgres().await).await;
}
