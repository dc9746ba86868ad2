use reqwest::Method;
use serde_json::json;

use super::{conversations, converse};
use crate::harness::{Locked, Reply, Site, eventually, people::Browser};

fn first_link(log: &str) -> Option<String> {
    let line = log.lines().find(|line| line.contains("first admin"))?;
    Some(line[line.find("http://")?..].split('"').next()?.to_owned())
}

#[tokio::test]
async fn a_first_start_prints_a_link_that_makes_one_admin() {
    let stack = Locked::up(Site::new()).await;
    let link = first_link(&stack.process.log()).unwrap();
    assert!(link.starts_with(&format!("http://localhost:{}/#/", stack.port("backend"))), "{link}");
    let replica = stack.program("gateway", &["--port", "0"]).start("gateway").await;

    let signed_in = stack.accept(&link).await;
    let cookie = signed_in.headers["set-cookie"].to_str().unwrap();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"), "{cookie}");
    let admin = Browser::of(&stack.backend, &signed_in).page;
    assert_eq!(
        admin.get("/api/gateway/people").await.ok()["people"][0]["scopes"],
        json!(["admin"])
    );

    for spent in [link, first_link(&replica.log()).unwrap()] {
        stack.accept(&spent).await.assert_problem(403, "has been used");
    }
    let later = stack.program("gateway", &["--port", "0"]).start("gateway").await;
    assert_eq!(first_link(&later.log()), None);
}

#[tokio::test]
async fn an_invitation_works_once_and_not_after_its_time() {
    let stack = Locked::up(Site::new()).await;
    stack.add_person("guest", json!({})).await;
    let (brief, link) =
        (stack.invite("guest", "?expires_in=1s").await, stack.invite("guest", "").await);
    let tries = futures::future::join_all((0..8).map(|_| stack.accept(&link))).await;
    let accepted: Vec<_> = tries.iter().filter(|reply| reply.status != 403).collect();
    assert_eq!(accepted.len(), 1);
    let page = Browser::of(&stack.backend, accepted[0]).page;

    eventually("the expiry", async || page.get("/api/gateway/clients").await.ok()["total"] == 1)
        .await;
    stack.accept(&brief).await.assert_problem(403, "has expired");
    assert_eq!(page.get("/api/me").await.ok()["person"], "guest");
}

#[tokio::test]
async fn another_site_cannot_use_a_session() {
    let friend = "https://dashboard.example.com";
    let stack = Locked::up(Site::new().with("TOOLYARD_ALLOWED_ORIGINS", friend)).await;
    stack.add_person("target", json!({})).await;
    let Browser { page, cookie } = stack.sign_in("target").await;
    let same_site = stack.gateway.url.as_str();
    for (method, path, header) in [
        (Method::POST, "/api/chat", Some(("origin", "https://evil.example.com"))),
        (Method::POST, "/api/chat", Some(("origin", "null"))),
        (Method::POST, "/api/chat", Some(("origin", same_site))),
        (Method::POST, "/api/chat", Some(("origin", friend))),
        (Method::POST, "/api/chat", None),
        (Method::POST, "/api/sign-out", None),
        (Method::POST, "/api/gateway/oauth/consent", Some(("origin", friend))),
        (Method::GET, "/chat?message=hi", Some(("sec-fetch-site", "cross-site"))),
    ] {
        let request = stack.backend.request(method, path).header("cookie", &cookie);
        let request = header.into_iter().fold(request, |it, (name, value)| it.header(name, value));
        let forged = Reply::to(request.json(&json!({"message": "Add 1 and 2"}))).await;
        assert_eq!(forged.status, 403, "{path} with {header:?}: {}", forged.text);
    }
    let own = converse(&page).await;
    assert_eq!(conversations(&page).await, [own]);
}

#[tokio::test]
async fn signing_out_ends_that_session_on_every_replica_and_no_other() {
    let stack = Locked::up(Site::new()).await;
    let replica = stack.program("backend", &["--port", "0"]).start("backend").await;
    stack.add_person("editor", json!({})).await;
    let (laptop, phone) = (stack.sign_in("editor").await, stack.sign_in("editor").await);
    let elsewhere = replica.client().with_cookie(&laptop.cookie);
    elsewhere.get("/api/me").await.ok();
    laptop.page.post("/api/sign-out", json!({})).await.ok();
    elsewhere.get("/api/me").await.assert_problem(401, "has ended");
    phone.page.get("/api/me").await.ok();

    let secret = phone.cookie.split_once('=').unwrap().1;
    assert!(!stack.process.log().contains(secret));
    let actions = stack.admin.get("/audit?action=sign*&caller=person:editor").await.ok();
    assert_eq!(
        (&actions["total"], &actions["records"][0]["action"]),
        (&json!(3), &json!("sign out"))
    );
}

#[tokio::test]
async fn one_public_address_is_in_every_link_and_makes_the_cookie_secure() {
    let public = "https://toolyard.example.com";
    let stack = Locked::up(Site::new().with("TOOLYARD_PUBLIC_URL", public)).await;
    let key = stack.add_person("editor", json!({})).await;
    let link = stack.invite("editor", "").await;
    let cookie = stack.accept(&link).await.headers["set-cookie"].to_str().unwrap().to_owned();
    assert!(link.starts_with(public) && cookie.starts_with("__Host-") && cookie.contains("Secure"));

    let asked = stack.gateway.request(Method::GET, "/.well-known/oauth-protected-resource/mcp");
    let resource = Reply::to(asked.header("host", "toolyard.example.com")).await.ok();
    assert_eq!(resource["authorization_servers"], json!([public]));
    assert_eq!(
        resource["resource"],
        stack.backend.with_key(&key).get("/api/about").await.ok()["mcp_url"]
    );
    let with_path = stack.toolyard(&["up"]).with("TOOLYARD_PUBLIC_URL", format!("{public}/tools"));
    assert!(with_path.run().await.failure().contains("must have no path"));
}
