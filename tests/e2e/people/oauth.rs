use std::time::Duration;

use serde_json::json;

use super::{assert_oauth_error, until_refused};
use crate::harness::{
    Locked, Site, eventually,
    people::{Browser, OAuthClient, access_token, open, parameter},
};

async fn set_up(site: Site) -> (Locked, Browser, OAuthClient) {
    let stack = Locked::up(site).await;
    stack.add_person("editor", json!({"scopes": ["admin"]})).await;
    let (browser, client) =
        (stack.sign_in("editor").await, OAuthClient::register(&stack.gateway).await);
    (stack, browser, client)
}

#[tokio::test]
async fn a_client_gets_what_the_person_allows_and_no_more() {
    let (stack, browser, client) = set_up(Site::new()).await;
    let url = client.authorization_url(&[("scope", "write admin approve offline_access")]);
    let denied = browser.consent(&url, json!({"allow": false})).await;
    let answer = ["error", "state", "iss"].map(|name| parameter(&denied, name));
    assert_eq!(answer, ["access_denied", "a b&c", &stack.gateway.url]);

    let user = json!({"name": "New", "email": "new@example.com"});
    for (read_only, scope, status) in [(true, "read", 403), (false, "read write", 200)] {
        let back = browser.consent(&url, json!({"allow": true, "read_only": read_only})).await;
        let tokens = client.exchange(&parameter(&back, "code"), &[("scope", "write")]).await.ok();
        let gateway = stack.gateway.with_key(access_token(&tokens));
        assert_eq!(
            (&tokens["scope"], gateway.call("create_user", user.clone()).await.status),
            (&json!(scope), status)
        );
    }
    let call = stack.admin.get("/audit?tool=create_user").await.ok()["records"][0].take();
    let listed = browser.page.get("/api/gateway/clients").await.ok()["clients"][0].take();
    assert_eq!((&call["caller"], &listed["name"]), (&json!("person:editor"), &json!("Editor")));
    assert_eq!(call["credential"], format!("grant:{}", listed["id"].as_str().unwrap()));
}

#[tokio::test]
async fn a_token_works_only_at_the_endpoint_that_it_was_asked_for() {
    let (stack, browser, client) = set_up(Site::new()).await;
    let tokens = client.connect(&browser).await;
    let (backend, gateway) = stack.clients(access_token(&tokens));
    assert!(gateway.tool_names("/mcp/all").await.contains(&"get_user".to_owned()));
    for elsewhere in
        [gateway.get("/keys").await, backend.get("/api/me").await, backend.get("/mcp/tools").await]
    {
        elsewhere.assert_problem(401, "another audience");
    }

    let agent = format!("{}/mcp/agents/analyst", stack.gateway.url);
    let code = client.code(&browser, &[("resource", &agent)]).await;
    let wider =
        client.exchange(&code, &[("resource", &format!("{}/mcp", stack.gateway.url))]).await;
    assert_oauth_error(&wider, 400, "invalid_target", "not the one");
    let gateway = stack
        .gateway
        .with_key(access_token(&client.exchange(&code, &[("resource", &agent)]).await.ok()));
    assert!(!gateway.tool_names("/mcp/agents/analyst").await.is_empty());
    for path in ["/mcp/tools", "/mcp/agents/analyst2"] {
        gateway.get(path).await.assert_problem(401, "another audience");
    }
}

#[tokio::test]
async fn a_bad_request_for_authorization_reaches_no_consent_page_and_no_other_site() {
    let (stack, browser, client) = set_up(Site::new()).await;
    for (change, code, cause) in [
        (
            ("redirect_uri", "https://client.example.com/callback/../x"),
            "invalid_request",
            "redirect_uri",
        ),
        (("redirect_uri", "https://evil.example.com/callback"), "invalid_request", "redirect_uri"),
        (("client_id", "unknown"), "invalid_client", "not registered"),
        (("code_challenge_method", "plain"), "invalid_request", "PKCE"),
        (("code_challenge", ""), "invalid_request", "PKCE"),
        (("response_type", "token"), "unsupported_response_type", "code"),
        (("resource", "https://other.example.com/mcp"), "invalid_target", "resource"),
        (("resource", &format!("{}/keys", stack.gateway.url)), "invalid_target", "resource"),
    ] {
        assert_oauth_error(&open(&client.authorization_url(&[change])).await, 400, code, cause);
    }
    let consent = "/api/gateway/oauth/consent";
    let made_up = json!({"request": "A".repeat(200), "allow": true});
    browser.page.post(consent, made_up.clone()).await.assert_problem(400, "not whole");
    let nobodys = stack.backend.with_key(&stack.admin_token);
    nobodys.post(consent, made_up).await.assert_problem(403, "no person's");
}

#[tokio::test]
async fn a_code_needs_its_client_verifier_and_redirect_and_works_once() {
    let (stack, browser, client) = set_up(Site::new()).await;
    let (code, another) =
        (client.code(&browser, &[]).await, OAuthClient::register(&stack.gateway).await);
    for (change, cause) in [
        (("code_verifier", "w".repeat(43).as_str()), "code_verifier"),
        (("code_verifier", ""), "code_verifier"),
        (("redirect_uri", "https://client.example.com/other"), "redirect_uri"),
        (("client_id", &another.id), "another client's"),
        (("code", "tyc_é"), "unknown"),
    ] {
        assert_oauth_error(&client.exchange(&code, &[change]).await, 400, "invalid_grant", cause);
    }
    let gateway = stack.gateway.with_key(access_token(&client.exchange(&code, &[]).await.ok()));
    for as_refresh_token in [code.clone(), code.replace("tyc_", "tyr_")] {
        let refused = client.refresh(&json!({"refresh_token": as_refresh_token})).await;
        assert_oauth_error(&refused, 400, "invalid_grant", "unknown");
    }
    gateway.get("/mcp/tools").await.ok();
    assert_oauth_error(&client.exchange(&code, &[]).await, 400, "invalid_grant", "used before");
    until_refused(&gateway).await;
}

#[tokio::test]
async fn a_code_and_a_token_expire() {
    let life = Duration::from_secs(4);
    let (stack, browser, client) =
        set_up(Site::new().with("TOOLYARD_ACCESS_TOKEN_LIFETIME", format!("{life:?}"))).await;
    let code = client.code(&browser, &[]).await;
    let tokens = client.connect(&browser).await;
    tokio::time::sleep(life).await;
    stack
        .gateway
        .with_key(access_token(&tokens))
        .get("/mcp/tools")
        .await
        .assert_problem(401, "has ended");
    assert_oauth_error(&client.exchange(&code, &[]).await, 400, "invalid_grant", "expired");
    client.refresh(&tokens).await.ok();
}

#[tokio::test]
async fn a_replayed_refresh_token_ends_its_family() {
    let (stack, browser, client) = set_up(Site::new()).await;
    let replica = stack.program("gateway", &["--port", "0"]).start("gateway").await;
    let elsewhere = OAuthClient { gateway: replica.client(), id: client.id.clone() };
    let (first, unrelated) = (client.connect(&browser).await, client.connect(&browser).await);
    let third = client.refresh(&elsewhere.refresh(&first).await.ok()).await.ok();
    let gateway = stack.gateway.with_key(access_token(&third));
    gateway.get("/mcp/tools").await.ok();

    assert_oauth_error(&elsewhere.refresh(&first).await, 400, "invalid_grant", "used before");
    assert_oauth_error(&client.refresh(&third).await, 400, "invalid_grant", "revoked");
    until_refused(&gateway).await;
    eventually("its record", async || {
        stack.admin.get("/audit?action=replay").await.ok()["total"] == 1
    })
    .await;

    let (here, there) = tokio::join!(client.refresh(&unrelated), elsewhere.refresh(&unrelated));
    assert_eq!(here.status + there.status, 200 + 400);
}

#[tokio::test]
async fn a_client_or_its_person_revokes_it_and_nobody_else() {
    let (stack, browser, client) = set_up(Site::new()).await;
    let other = stack.gateway.with_key(&stack.add_person("other", json!({})).await);
    for kind in ["access_token", "refresh_token", "by the person"] {
        let tokens = client.connect(&browser).await;
        let listed = browser.page.get("/api/gateway/clients").await.ok();
        let path = format!("/clients/{}", listed["clients"][0]["id"].as_str().unwrap());
        other.delete(&path).await.assert_problem(404, "no client");
        match tokens[kind].as_str() {
            Some(token) => client.post("/oauth/revoke", &[("token", token)]).await.ok(),
            None => browser.page.delete(&format!("/api/gateway{path}")).await.ok(),
        };
        assert_oauth_error(&client.refresh(&tokens).await, 400, "invalid_grant", "revoked");
        until_refused(&stack.gateway.with_key(access_token(&tokens))).await;
    }
}
