//! People, and what their browsers and clients do.

use std::collections::HashMap;

use reqwest::{Method, Url, redirect::Policy};
use serde_json::{Value, json};

use super::{Client, Locked, Reply};

/// The example of RFC 7636.
pub(crate) const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
const REDIRECT: &str = "https://client.example.com/callback";

/// A person who is signed in to the web page.
pub(crate) struct Browser {
    pub(crate) page: Client,
    pub(crate) cookie: String,
}

/// A registered OAuth client.
pub(crate) struct OAuthClient {
    pub(crate) gateway: Client,
    pub(crate) id: String,
}

impl Locked {
    /// Adds a person whose name is their id, and returns a key with all their scopes.
    pub(crate) async fn add_person(&self, id: &str, mut fields: Value) -> String {
        (fields["id"], fields["name"]) = (id.into(), id.into());
        let scopes = self.admin.post("/people", fields).await.ok()["scopes"].take();
        self.create_key(json!({"person": id, "scopes": scopes})).await.1
    }

    pub(crate) async fn invite(&self, id: &str, query: &str) -> String {
        let invitation =
            self.admin.post(&format!("/people/{id}/invitations{query}"), json!({})).await;
        invitation.ok()["url"].as_str().unwrap().to_owned()
    }

    pub(crate) async fn accept(&self, link: &str) -> Reply {
        let invitation = link.split_once("/#/invitation/").unwrap().1;
        self.backend.post("/api/sign-in/invitation", json!({"invitation": invitation})).await
    }

    pub(crate) async fn sign_in(&self, id: &str) -> Browser {
        Browser::of(&self.backend, &self.accept(&self.invite(id, "").await).await)
    }
}

impl Browser {
    pub(crate) fn of(backend: &Client, signed_in: &Reply) -> Self {
        assert_eq!(signed_in.status, 204, "{}", signed_in.text);
        let set = signed_in.headers["set-cookie"].to_str().unwrap();
        let cookie = set.split(';').next().unwrap().to_owned();
        Self { page: backend.with_cookie(&cookie), cookie }
    }

    /// Opens an authorization URL, gives `answer` on the consent page, and returns where that leads.
    pub(crate) async fn consent(&self, url: &str, mut answer: Value) -> Url {
        let opened = open(url).await;
        let next = opened.headers.get("location").unwrap_or_else(|| panic!("{opened:?}"));
        let next = next.to_str().unwrap();
        answer["request"] =
            next.split_once("/#/consent/").unwrap_or_else(|| panic!("{next}")).1.into();
        let decided = self.page.post("/api/gateway/oauth/consent", answer).await.ok();
        decided["redirect_to"].as_str().unwrap().parse().unwrap()
    }
}

impl OAuthClient {
    pub(crate) async fn register(gateway: &Client) -> Self {
        let metadata = json!({"client_name": "Editor", "redirect_uris": [REDIRECT]});
        let id = gateway.post("/oauth/register", metadata).await.ok()["client_id"].take();
        Self { gateway: gateway.clone(), id: id.as_str().unwrap().to_owned() }
    }

    /// A sound request, but for `changes`.
    pub(crate) fn authorization_url(&self, changes: &[(&str, &str)]) -> String {
        let resource = format!("{}/mcp", self.gateway.url);
        let mut parameters = HashMap::from([
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", REDIRECT),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
            ("resource", &resource),
            ("state", "a b&c"),
        ]);
        parameters.extend(changes.iter().copied());
        let endpoint = format!("{}/oauth/authorize", self.gateway.url);
        Url::parse_with_params(&endpoint, parameters).unwrap().into()
    }

    pub(crate) async fn code(&self, browser: &Browser, changes: &[(&str, &str)]) -> String {
        let back = browser.consent(&self.authorization_url(changes), json!({"allow": true})).await;
        parameter(&back, "code")
    }

    pub(crate) async fn exchange(&self, code: &str, changes: &[(&str, &str)]) -> Reply {
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("redirect_uri", REDIRECT),
        ];
        self.post("/oauth/token", &[&form, changes].concat()).await
    }

    pub(crate) async fn refresh(&self, tokens: &Value) -> Reply {
        let token = tokens["refresh_token"].as_str().unwrap();
        self.post("/oauth/token", &[("grant_type", "refresh_token"), ("refresh_token", token)])
            .await
    }

    pub(crate) async fn connect(&self, browser: &Browser) -> Value {
        self.exchange(&self.code(browser, &[]).await, &[]).await.ok()
    }

    /// A later field takes the place of an earlier one.
    pub(crate) async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let form: HashMap<_, _> =
            [("client_id", self.id.as_str())].iter().chain(fields).copied().collect();
        Reply::to(self.gateway.request(Method::POST, path).form(&form)).await
    }
}

/// Requests a URL, and follows no redirect.
pub(crate) async fn open(url: &str) -> Reply {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
    Reply::to(http.build().unwrap().get(url)).await
}

pub(crate) fn parameter(url: &Url, name: &str) -> String {
    url.query_pairs().find(|(given, _)| given == name).unwrap_or_else(|| panic!("{url}")).1.into()
}

pub(crate) fn access_token(tokens: &Value) -> &str {
    tokens["access_token"].as_str().unwrap()
}
