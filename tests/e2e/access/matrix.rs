//! Every route and gRPC method, against every kind of credential that must not get in.

use std::collections::BTreeSet;

use prost::Message;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{
    Issuer, Locked, Reply, eventually,
    people::{OAuthClient, access_token},
};

const SERVICES: [&str; 6] =
    ["backend", "gateway", "mcp-knowledge", "mcp-math", "mcp-users", "mcp-utility"];
const METHODS: [Method; 5] =
    [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
const OPEN: [&str; 16] = [
    "/api/connections/oauth/callback",
    "/.well-known/oauth-authorization-server",
    "/oauth/register",
    "/oauth/authorize",
    "/oauth/token",
    "/oauth/revoke",
    "/api/sign-in",
    "/api/sign-in/issuer",
    "/api/sign-in/callback",
    "/api/sign-in/invitation",
    "/health",
    "/health/live",
    "/.well-known/oauth-protected-resource",
    "/.well-known/oauth-protected-resource/{*resource}",
    "/",
    "/assets/{*path}",
];
/// How the routes start that the backend and the gateway offer to others than admins.
const FOR_CALLERS: [&str; 18] = [
    "/api/collections",
    "/collections",
    "/api/usage",
    "/api/sign-out",
    "/v1/",
    "/mcp",
    "/docs",
    "/openapi.json",
    "/approvals",
    "/chat",
    "/api/chat",
    "/api/approvals",
    "/api/conversations",
    "/api/documents",
    "/api/me",
    "/api/about",
    "/api/markdown",
    "/api/gateway",
];
/// More such routes, but none that is under them.
const EXACTLY_FOR_CALLERS: [&str; 3] = ["/tools", "/tools/{name}", "/api/budgets"];
/// How the routes start that a person may use, and a key that is no person's may not.
const FOR_PEOPLE: [&str; 6] = [
    "/keys",
    "/clients",
    "/connections",
    "/api/connections",
    "/people/{id}/invitations",
    "/oauth/consent",
];

struct Setting {
    stack: Locked,
    /// Each with what is wrong with it.
    bad: Vec<(&'static str, Option<String>)>,
    all_but_admin: [String; 2],
    /// Credentials that only the backend and the gateway take.
    outside_admins: [String; 2],
    /// Of a person with every scope but `admin`.
    persons_key: String,
    /// A client's token for the gateway's `/mcp`.
    mcp_token: String,
    /// Each with what is wrong with it.
    bad_cookies: Vec<(&'static str, String)>,
}

async fn set_up() -> Setting {
    let issuer = Issuer::start();
    let stack =
        Locked::up(issuer.site().with("RUST_LOG", "info,toolyard_runtime::http::router=trace"))
            .await;
    let token = async |args: &[&str], secret: &str| {
        let command = stack.toolyard(&[&["token"], args].concat()).with("TOOLYARD_SECRET", secret);
        command.run().await.success().trim().to_owned()
    };
    let expired_token = token(&["--expires-in", "1s"], "").await;
    let expired_key = stack.create_key(json!({"scopes": ["admin"], "expires_in": "1s"})).await.1;
    let (id, revoked) = stack.create_key(json!({"scopes": ["admin"]})).await;
    stack.admin.delete(&format!("/keys/{id}")).await.ok();
    for credential in [&expired_token, &expired_key] {
        let gateway = stack.gateway.with_key(credential);
        eventually("an expiry", async || gateway.get("/keys").await.status == 401).await;
    }
    let removed_persons_key = stack.add_person("removed", json!({"scopes": ["admin"]})).await;
    let removed_persons_cookie = stack.sign_in("removed").await.cookie;
    stack.admin.delete("/people/removed").await.ok();
    let admins_key = stack.add_person("chief", json!({"scopes": ["admin"]})).await;
    let (browser, signed_out) = (stack.sign_in("chief").await, stack.sign_in("chief").await);
    signed_out.page.post("/api/sign-out", json!({})).await.ok();
    let client = OAuthClient::register(&stack.gateway).await;
    let (tokens, revoked_tokens) = (client.connect(&browser).await, client.connect(&browser).await);
    client.post("/oauth/revoke", &[("token", access_token(&revoked_tokens))]).await.ok();
    let (cookie_name, session) = browser.cookie.split_once('=').unwrap();
    let invitation = stack.invite("chief", "").await.rsplit('/').next().unwrap().to_owned();
    let bad_cookies = vec![
        ("removed person's session", removed_persons_cookie),
        ("ended session", signed_out.cookie),
        ("key as a session", format!("{cookie_name}={admins_key}")),
    ];
    let unsigned = |alg| issuer.unsigned(json!({"alg": alg, "kid": "first"}), json!({})) + ".";
    let bad = [
        ("unknown key", "tyk_unknown".to_owned()),
        ("removed person's key", removed_persons_key),
        ("session as a token", session.to_owned()),
        ("invitation as a token", invitation),
        ("code as a token", client.code(&browser, &[]).await),
        ("refresh token", tokens["refresh_token"].as_str().unwrap().to_owned()),
        ("revoked access token", access_token(&revoked_tokens).to_owned()),
        ("expired key", expired_key),
        ("revoked key", revoked),
        ("expired token", expired_token),
        ("another deployment's token", token(&[], "another deployment's secret").await),
        ("expired JWT", issuer.token(json!({"exp": 1}))),
        ("JWT with no expiry", issuer.token(json!({"exp": null}))),
        ("wrong audience", issuer.token(json!({"aud": "other"}))),
        ("no audience", issuer.token(json!({"aud": null}))),
        ("wrong issuer", issuer.token(json!({"iss": "http://other"}))),
        ("another key's JWT", Issuer::start().token(json!({"iss": issuer.url()}))),
        ("unsigned", unsigned("none")),
        ("signature left off", unsigned("RS256")),
        ("symmetric algorithm", unsigned("HS256")),
        ("no scope", issuer.token(json!({"scope": "openid"}))),
    ];
    let bad = bad.map(|(fault, credential)| (fault, Some(credential)));
    Setting {
        bad: [("no credential", None)].into_iter().chain(bad).collect(),
        all_but_admin: [
            stack.key(&["read", "write", "approve"]).await,
            token(&["--scopes", "read,write,approve"], "").await,
        ],
        outside_admins: [stack.key(&["admin"]).await, issuer.token(json!({}))],
        persons_key: stack.add_person("colleague", json!({})).await,
        mcp_token: access_token(&tokens).to_owned(),
        bad_cookies,
        stack,
    }
}

/// The paths in the service's router, as it logged that.
fn routes_of(stack: &Locked, service: &str) -> BTreeSet<String> {
    let log = stack.process.log();
    let mut entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let entry = entries.find(|it| it["message"] == "routes" && it["service"] == service).unwrap();
    let quoted = entry["routes"].as_str().unwrap().split('"');
    quoted
        .filter(|it| it.starts_with('/') && !it.contains("__private__"))
        .map(str::to_owned)
        .collect()
}

#[tokio::test]
async fn no_route_takes_a_bad_credential() {
    let Setting { stack, bad, all_but_admin, outside_admins, persons_key, mcp_token, bad_cookies } =
        set_up().await;
    for service in SERVICES {
        let (client, routes) = (stack.client(service), routes_of(&stack, service));
        let admin = client.with_key(&stack.admin_token);
        let described = admin.get("/openapi.json").await.ok()["paths"].take();
        let described = described.as_object().unwrap().keys();
        for path in described.filter(|path| !path.starts_with("/mcp/call/")) {
            assert!(routes.contains(path), "{path} is missing from {routes:?}");
        }
        for route in routes.iter().filter(|route| !OPEN.contains(&route.as_str())) {
            let is_tool_service = service.starts_with("mcp-");
            let is_among =
                |starts: &[&str]| !is_tool_service && starts.iter().any(|it| route.starts_with(it));
            let is_for_callers =
                is_among(&FOR_CALLERS) || EXACTLY_FOR_CALLERS.contains(&route.as_str());
            let others = (all_but_admin.iter().filter(|_| !is_for_callers))
                .chain(outside_admins.iter().filter(|_| is_tool_service))
                .chain((!is_for_callers && !is_among(&FOR_PEOPLE)).then_some(&persons_key))
                .chain((service != "gateway" || !is_among(&["/mcp"])).then_some(&mcp_token))
                .map(|key| ("not enough", Some(key.clone())));
            let with_key = |(fault, key): (_, Option<String>)| {
                (fault, key.map_or(client.clone(), |key| client.with_key(&key)))
            };
            let with_cookies =
                bad_cookies.iter().map(|(fault, cookie)| (*fault, client.with_cookie(cookie)));
            for (fault, client) in
                bad.iter().cloned().chain(others).map(with_key).chain(with_cookies)
            {
                for method in METHODS {
                    let path = route.replace(['{', '}', '*'], "");
                    let reply = Reply::to(client.request(method.clone(), &path)).await;
                    let challenge = reply.headers.get("www-authenticate");
                    assert!(
                        matches!(reply.status, 401 | 403) && challenge.is_some(),
                        "{service}: {method} {route} with {fault}: {reply:?}"
                    );
                }
            }
        }
        assert_eq!(client.get("/health").await.ok(), json!({"status": "healthy"}));
        assert_eq!(admin.get("/health").await.ok()["service"], service);
    }
    for key in outside_admins {
        let (backend, gateway) = stack.clients(&key);
        gateway.get("/keys").await.ok();
        backend.get("/api/gateway/keys").await.ok();
    }
    stack
        .backend
        .with_key(&all_but_admin[0])
        .get("/api/gateway/keys")
        .await
        .assert_problem(403, "admin");
}

#[tokio::test]
async fn no_grpc_method_takes_a_bad_credential() {
    let Setting { stack, bad, all_but_admin, outside_admins, persons_key, mcp_token, .. } =
        set_up().await;
    let mut methods: Vec<_> = ["v1", "v1alpha"]
        .map(|version| format!("grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"))
        .into();
    for file in prost_types::FileDescriptorSet::decode(toolyard_proto::DESCRIPTORS).unwrap().file {
        for service in &file.service {
            let named = |method: &str| format!("{}.{}/{method}", file.package(), service.name());
            methods.extend(service.method.iter().map(|method| named(method.name())));
        }
    }
    assert!(methods.contains(&"toolyard.v1.ToolService/CallTool".to_owned()));
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).http2_prior_knowledge();
    let http = http.build().unwrap();
    let others = all_but_admin
        .into_iter()
        .chain(outside_admins)
        .chain([persons_key, mcp_token])
        .map(|key| ("not enough", Some(key)));
    let bad: Vec<_> = bad.into_iter().chain(others).collect();
    for service in SERVICES {
        let is_refused = async |method: &str, credential: Option<&String>| {
            let request =
                http.post(format!("http://127.0.0.1:{}/{method}", stack.port(service) + 10_000));
            let request = request.header("content-type", "application/grpc").body(vec![0; 5]);
            let request = credential.iter().fold(request, |request, key| request.bearer_auth(key));
            let response = request.send().await.unwrap();
            let text = |name| response.headers().get(name).map_or("", |it| it.to_str().unwrap());
            text("grpc-status") == "16"
                || (text("grpc-status") == "7" && text("grpc-message").contains("admin"))
        };
        for method in &methods {
            for (fault, credential) in &bad {
                assert!(
                    is_refused(method, credential.as_ref()).await,
                    "{service}: {method} with {fault}"
                );
            }
            assert!(!is_refused(method, Some(&stack.admin_token)).await, "{service}: {method}");
        }
        assert!(!is_refused("grpc.health.v1.Health/Check", None).await);
    }
}
