use reqwest::Method;
use serde_json::{Value, json};

use super::{conversations, converse, until_refused};
use crate::harness::{
    Issuer, Locked, Site, eventually,
    people::{OAuthClient, access_token},
};

#[tokio::test]
async fn a_person_is_added_changed_and_listed_and_a_bad_one_is_refused() {
    let site = Site::new();
    let gateway = site.serve("gateway").await;
    let gateway = gateway.client();
    let lead = json!({"name": "Support Lead", "email": "Lead@Example.com", "groups": ["/support"]});
    let mut lead = gateway.post("/people", lead).await.ok();
    assert_eq!((&lead["id"], &lead["email"]), (&json!("support-lead"), &json!("lead@example.com")));
    let namesake = gateway.post("/people", json!({"name": "Support Lead"})).await.ok();
    assert_ne!(namesake["id"], lead["id"]);

    lead["name"] = "Lead".into();
    assert_eq!(gateway.send(Method::PUT, "/people/support-lead", lead.clone()).await.ok(), lead);
    let changed =
        gateway.send(Method::PATCH, "/people/support-lead", json!({"scopes": ["read"]})).await.ok();
    assert_eq!((&changed["scopes"], &changed["groups"]), (&json!(["read"]), &lead["groups"]));
    let first = gateway.get("/people?limit=1").await.ok();
    let rest = gateway
        .get(&format!("/people?cursor={}", first["next_cursor"].as_str().unwrap()))
        .await
        .ok();
    assert_eq!((&first["total"], &rest["people"]), (&json!(2), &json!([namesake])));

    for (status, body, cause) in [
        (400, json!({"name": " "}), "`name`"),
        (400, json!({"name": "x", "id": "a#b"}), "`id`"),
        (400, json!({"name": "x", "email": "nobody"}), "`email`"),
        (400, json!({"name": "x", "groups": ["a\nb"]}), "`groups[0]`"),
        (400, json!({"name": "x", "scopes": []}), "could do nothing"),
        (409, json!({"name": "x", "id": "support-lead"}), "already"),
        (409, json!({"name": "x", "email": "lead@example.com"}), "email address"),
    ] {
        gateway.post("/people", body).await.assert_problem(status, cause);
    }
}

#[tokio::test]
async fn conversations_and_approvals_follow_a_person_from_key_to_key() {
    follow_a_person(Site::new()).await;
}

#[tokio::test]
#[ignore = "run by `make test-postgres`"]
async fn people_work_on_postgres() {
    follow_a_person(Site::new().with_postgres().await).await;
    end_a_person(Site::new().with_postgres().await).await;
}

async fn follow_a_person(site: Site) {
    let stack = Locked::up(site).await;
    let (old_id, old) = stack.create_key(json!({"scopes": ["write"]})).await;
    let old = stack.backend.with_key(&old);
    let waiting = old.post("/api/chat", json!({"message": "Delete user 1"})).await.ok();
    let own = stack.backend.with_key(&stack.add_person("editor", json!({})).await);
    let other = stack.backend.with_key(&stack.add_person("other", json!({})).await);
    let second = converse(&own).await;

    let path = format!("/keys/{old_id}");
    stack.admin.send(Method::PATCH, &path, json!({"person": "editor"})).await.ok();
    stack
        .admin
        .send(Method::PATCH, &path, json!({"person": "other"}))
        .await
        .assert_problem(409, "another");
    stack.admin.delete(&path).await.ok();
    let browser = stack.sign_in("editor").await.page;
    assert_eq!(conversations(&browser).await, [waiting["conversation_id"].clone(), second]);
    assert_eq!(conversations(&other).await, [Value::Null; 0]);

    let approval =
        format!("/api/approvals/{}", waiting["pending_approval"]["id"].as_str().unwrap());
    other.post(&approval, json!({"approve": true})).await.assert_problem(404, "No turn");
    let reply = browser.post(&approval, json!({"approve": true})).await.ok();
    assert_eq!(
        (&reply["tool_calls"][0]["is_error"], &reply["not_kept"]),
        (&json!(false), &Value::Null),
        "{reply}"
    );
    let usage = browser.get("/api/usage").await.ok();
    assert_eq!(
        (&usage["total"], &usage["usage"][0]["turns"], &usage["usage"][0]["calls"]),
        (&json!(1), &json!(2), &json!(2)),
        "{usage}"
    );
}

#[tokio::test]
async fn a_person_manages_only_their_own_keys_and_gains_no_right_by_it() {
    let stack = Locked::up(Site::new()).await;
    let editor = stack.gateway.with_key(&stack.add_person("editor", json!({})).await);
    let other = stack.gateway.with_key(&stack.add_person("other", json!({})).await);
    let create = async |fields: Value| editor.post("/keys", fields).await;
    let holder = |key: &Value| stack.gateway.with_key(key["key"].as_str().unwrap());
    let path = |key: &Value| format!("/keys/{}", key["id"].as_str().unwrap());
    let reading = create(json!({"name": "reading"})).await.ok();
    let writing = create(json!({"name": "writing", "scopes": ["write"]})).await.ok();
    let limited =
        create(json!({"name": "limited", "scopes": ["write"], "tools": ["add_*"]})).await.ok();
    assert_eq!(
        (&reading["person"], &editor.get("/keys").await.ok()["total"]),
        (&json!("editor"), &json!(4))
    );

    for refused in [
        create(json!({"name": "k", "scopes": ["admin"]})).await,
        create(json!({"name": "k", "person": "other"})).await,
        create(json!({"name": "k", "person": null})).await,
        editor.get("/keys?person=other").await,
        editor.send(Method::PATCH, &path(&reading), json!({"person": "editor"})).await,
        editor.post("/people/other/invitations", json!({})).await,
        holder(&reading).post("/keys", json!({"name": "k", "scopes": ["write"]})).await,
        holder(&reading).post(&format!("{}/rotate", path(&writing)), json!({})).await,
        holder(&reading).delete(&path(&writing)).await,
        holder(&reading).post("/people/editor/invitations", json!({})).await,
        holder(&limited).post("/keys", json!({"name": "k"})).await,
        editor.delete("/tools/add_numbers").await,
    ] {
        assert_eq!(refused.status, 403, "{}", refused.text);
    }
    other.delete(&path(&writing)).await.assert_problem(404, "no key");
    let too_much = json!({"name": "k", "person": "editor", "scopes": ["admin"]});
    stack.admin.post("/keys", too_much).await.assert_problem(400, "lacks the scope `admin`");

    let rotated = editor.post(&format!("{}/rotate", path(&writing)), json!({})).await.ok();
    until_refused(&holder(&writing)).await;
    let user = json!({"name": "New", "email": "new@example.com"});
    holder(&rotated).call("create_user", user.clone()).await.ok();
    stack.admin.send(Method::PATCH, "/people/editor", json!({"scopes": ["read"]})).await.ok();
    eventually("the lower scopes", async || {
        holder(&rotated).call("create_user", user.clone()).await.status == 403
    })
    .await;
    editor.delete(&path(&rotated)).await.ok();
    until_refused(&holder(&rotated)).await;
}

#[tokio::test]
async fn a_weak_or_limited_key_reaches_no_further_through_its_person() {
    let stack = Locked::up(Site::new()).await;
    stack.add_person("editor", json!({})).await;
    let page = stack.sign_in("editor").await.page;
    let key = async |fields: Value| {
        let created = page.post("/api/gateway/keys", fields).await.ok();
        stack.backend.with_key(created["key"].as_str().unwrap())
    };
    let bot = key(json!({"name": "bot", "scopes": ["write", "approve"], "tools": ["add_*"]})).await;
    let reader = key(json!({"name": "reader", "scopes": ["approve"]})).await;
    let waiting = page.post("/api/chat", json!({"message": "Delete user 1"})).await.ok();
    let [id, conversation] = [&waiting["pending_approval"]["id"], &waiting["conversation_id"]]
        .map(|it| it.as_str().unwrap());
    let (approval, approve) = (format!("/api/approvals/{id}"), json!({"approve": true}));

    let own = converse(&bot).await;
    assert_eq!(conversations(&page).await, [conversation.into(), own.clone()]);
    assert_eq!(conversations(&bot).await, [own]);
    assert_eq!(bot.get("/api/gateway/approvals").await.ok()["total"], 0);
    for hidden in [
        bot.post(&approval, approve.clone()).await,
        bot.post(&format!("/api/gateway/approvals/{id}"), approve.clone()).await,
        bot.get(&format!("/api/conversations/{conversation}")).await,
        bot.delete(&format!("/api/conversations/{conversation}")).await,
        bot.post("/api/chat", json!({"message": "Delete user 1", "conversation_id": conversation}))
            .await,
    ] {
        assert_eq!(hidden.status, 404, "{}", hidden.text);
    }
    reader.post(&approval, approve.clone()).await.assert_problem(403, "`write`");
    let session = page.get("/api/gateway/clients").await.ok()["clients"][0]["id"].take();
    reader
        .delete(&format!("/api/gateway/clients/{}", session.as_str().unwrap()))
        .await
        .assert_problem(403, "`write`");
    assert_eq!(page.post(&approval, approve).await.ok()["tool_calls"][0]["is_error"], false);
}

#[tokio::test]
async fn removing_a_person_ends_all_their_credentials_and_their_id_inherits_nothing() {
    end_a_person(Site::new()).await;
}

async fn end_a_person(site: Site) {
    let stack = Locked::up(site).await;
    let replica = stack.program("gateway", &["--port", "0"]).start("gateway").await;
    let key = stack.add_person("leaver", json!({})).await;
    let (browser, invitation) = (stack.sign_in("leaver").await, stack.invite("leaver", "").await);
    let client = OAuthClient::register(&stack.gateway).await;
    let tokens = client.refresh(&client.connect(&browser).await).await.ok();
    converse(&browser.page).await;
    let doors = [
        stack.backend.with_key(&key),
        replica.client().with_key(&key),
        replica.client().with_key(access_token(&tokens)),
        browser.page,
    ];
    for door in &doors {
        door.get("/mcp/tools").await.ok();
    }
    stack.admin.delete("/people/leaver").await.ok();
    let newcomer = stack.backend.with_key(&stack.add_person("leaver", json!({})).await);
    for door in &doors {
        until_refused(door).await;
    }
    assert_eq!(
        (client.refresh(&tokens).await.status, stack.accept(&invitation).await.status),
        (400, 403)
    );
    assert_eq!(newcomer.get("/api/me").await.ok()["person"], "leaver");
    assert_eq!(conversations(&newcomer).await, [Value::Null; 0]);
}

#[tokio::test]
async fn a_leaked_key_is_revoked_by_its_secret_which_the_trail_does_not_keep() {
    let stack = Locked::up(Site::new()).await;
    let admin = &stack.admin;
    admin.post("/people", json!({"name": "Lead", "scopes": ["admin"]})).await.ok();
    let key = json!({"name": "laptop", "person": "lead", "scopes": ["admin"]});
    let key = admin.post("/keys", key).await.ok();
    let (id, secret) = (key["id"].as_str().unwrap(), key["key"].as_str().unwrap());
    let lead = stack.gateway.with_key(secret);
    lead.delete("/people/lead").await.assert_problem(400, "yourself");
    assert_eq!(lead.delete(&format!("/keys/{secret}")).await.status, 204);
    until_refused(&lead).await;

    for caller in ["lead", id] {
        let trail = admin.get(&format!("/audit?caller={caller}&since=2020-01-01")).await.ok();
        assert_eq!(trail["records"][0]["action"], "DELETE /keys/[hidden]", "{trail}");
    }
}

#[tokio::test]
async fn a_policy_that_names_groups_holds_only_for_their_members() {
    let issuer = Issuer::start();
    let stack = Locked::up(issuer.site().with("TOOLYARD_OIDC_GROUPS_CLAIM", "roles")).await;
    let policy = json!({"tools": "get_user", "action": "deny", "groups": ["contractors"]});
    stack.admin.post("/policies", policy).await.ok();
    for (credential, is_member) in [
        (stack.add_person("outside", json!({"groups": ["contractors", "web"]})).await, true),
        (stack.add_person("inside", json!({"groups": ["web"]})).await, false),
        (issuer.token(json!({"scope": "read", "roles": ["contractors"]})), true),
    ] {
        let (backend, gateway) = stack.clients(&credential);
        let listed =
            stack.toolyard(&["tools"]).with("TOOLYARD_API_KEY", &credential).run().await.success();
        let called = gateway.call("get_user", json!({"user_id": "1"})).await;
        let chat = backend.post("/api/chat", json!({"message": "Read user with Id 1"})).await.ok();
        let seen = [
            listed.contains("get_user "),
            called.status == 200,
            chat["tool_calls"][0]["name"] == "get_user",
        ];
        assert_eq!(seen, [!is_member; 3], "{listed}\n{chat}");
        assert!(listed.contains("add_numbers"));
    }
}

#[tokio::test]
async fn a_persons_keys_share_one_rate_limit() {
    let stack = Locked::up(Site::new().with("TOOLYARD_RATE_LIMIT", 3)).await;
    let first = stack.add_person("eager", json!({})).await;
    let second = stack.create_key(json!({"person": "eager"})).await.1;
    let mut statuses = Vec::new();
    for key in [&first, &second, &first, &second] {
        statuses.push(stack.gateway.with_key(key).get("/tools").await.status);
    }
    assert_eq!(statuses, [200, 200, 200, 429]);
}

#[tokio::test]
async fn an_issuers_long_scopes_are_advertised_and_understood() {
    let issuer = Issuer::start();
    let scopes = ["api://toolyard/read", "api://toolyard/write"];
    let stack =
        Locked::up(issuer.site().with("TOOLYARD_ADVERTISED_SCOPES", scopes.join(","))).await;
    let metadata = stack.gateway.get("/.well-known/oauth-protected-resource/mcp").await.ok();
    assert_eq!(metadata["scopes_supported"], json!(scopes));
    let token = issuer.token(json!({"scope": "api://toolyard/write api://another/admin"}));
    assert_eq!(
        stack.backend.with_key(&token).get("/api/me").await.ok()["scopes"],
        json!(["read", "write"])
    );
}
