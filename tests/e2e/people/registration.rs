use reqwest::Method;
use serde_json::json;

use super::assert_oauth_error;
use crate::harness::{
    Locked, Reply, Site,
    people::{OAuthClient, VERIFIER, open},
};

#[tokio::test]
async fn registration_refuses_what_is_unsafe_or_too_much() {
    let stack = Locked::up(Site::new()).await;
    let register = async |metadata| stack.gateway.post("/oauth/register", metadata).await;
    let uris = json!(["http://localhost/callback"]);
    for (metadata, status, code, cause) in [
        (json!({"redirect_uris": ["javascript:alert(1)"]}), 400, "invalid_redirect_uri", "https"),
        (json!({"redirect_uris": []}), 400, "invalid_redirect_uri", "1 to 10"),
        (json!({"redirect_uris": "x"}), 400, "invalid_client_metadata", "redirect_uris"),
        (
            json!({"redirect_uris": uris, "grant_types": ["client_credentials"]}),
            400,
            "invalid_client_metadata",
            "key",
        ),
        (
            json!({"redirect_uris": uris, "logo_uri": "x".repeat(17 << 10)}),
            413,
            "invalid_request",
            "16",
        ),
    ] {
        assert_oauth_error(&register(metadata).await, status, code, cause);
    }
    let turned =
        register(json!({"redirect_uris": uris, "client_name": "Safe\u{202e}\n app"})).await.ok();
    assert_eq!(turned["client_name"], "Safe app");

    for _ in 0..20 {
        let flood = (0..50).map(|_| register(json!({"redirect_uris": uris})));
        if let Some(refused) =
            futures::future::join_all(flood).await.iter().find(|it| it.status != 201)
        {
            return assert_oauth_error(refused, 429, "temporarily_unavailable", "in a minute");
        }
    }
    panic!("a thousand clients registered");
}

#[tokio::test]
async fn a_client_with_a_secret_must_show_it() {
    let stack = Locked::up(Site::new()).await;
    stack.add_person("editor", json!({})).await;
    let browser = stack.sign_in("editor").await;
    let metadata = json!({"redirect_uris": ["https://client.example.com/callback"], "token_endpoint_auth_method": "client_secret_basic"});
    let registered = stack.gateway.post("/oauth/register", metadata).await.ok();
    let [id, secret] = ["client_id", "client_secret"].map(|it| registered[it].as_str().unwrap());
    let client = OAuthClient { gateway: stack.gateway.clone(), id: id.to_owned() };

    let code = client.code(&browser, &[]).await;
    assert_oauth_error(&client.exchange(&code, &[]).await, 401, "invalid_client", "secret");
    client.exchange(&code, &[("client_secret", secret)]).await.ok();
    let code = client.code(&browser, &[]).await;
    let form = [("grant_type", "authorization_code"), ("code", &code), ("code_verifier", VERIFIER)];
    let request = stack.gateway.request(Method::POST, "/oauth/token").basic_auth(id, Some(secret));
    Reply::to(request.form(&form)).await.ok();
}

#[tokio::test]
async fn no_metadata_document_is_fetched_from_a_denied_or_private_address() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    for (setting, value, cause) in [
        ("TOOLYARD_DENIED_NETWORKS", "127.0.0.0/8, ::1", "TOOLYARD_DENIED_NETWORKS"),
        ("TOOLYARD_PUBLIC_URL", "https://toolyard.example.com", "not a public address"),
    ] {
        let stack = Locked::up(Site::new().with(setting, value)).await;
        for (start, cause) in [
            ("https://127.0.0.1", cause),
            ("https://localhost", cause),
            ("http://localhost", "must be https"),
        ] {
            let client = OAuthClient {
                gateway: stack.gateway.clone(),
                id: format!("{start}:{port}/client.json"),
            };
            assert_oauth_error(
                &open(&client.authorization_url(&[])).await,
                400,
                "invalid_client",
                cause,
            );
        }
    }
    let stack = Locked::up(Site::new().with("TOOLYARD_NO_CLIENT_DOCUMENTS", true)).await;
    let metadata = stack.gateway.get("/.well-known/oauth-authorization-server").await.ok();
    assert_eq!(metadata["client_id_metadata_document_supported"], false);
    let client = OAuthClient {
        gateway: stack.gateway.clone(),
        id: format!("https://localhost:{port}/client.json"),
    };
    assert_oauth_error(
        &open(&client.authorization_url(&[])).await,
        400,
        "invalid_client",
        "not registered",
    );
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn without_authentication_there_is_no_sign_in() {
    let stack = Site::new().up().await;
    for path in [
        "/.well-known/oauth-authorization-server",
        "/.well-known/oauth-protected-resource/mcp",
        "/oauth/authorize",
    ] {
        assert_eq!(stack.gateway.get(path).await.status, 404, "{path}");
    }
    assert!(!stack.process.log().contains("invitation"));
    assert!(stack.toolyard(&["login"]).run().await.failure().contains("has no sign-in"));
}
