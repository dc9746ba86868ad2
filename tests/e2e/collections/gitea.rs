//! A real Gitea's repository, issues and wiki. The last two are synced by the manual's own examples.

use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Collection, assert_failed, assert_outcome};
use crate::harness::{Account, Client, Gitea, Locked, Site};

const REPOSITORY: &str = "team/handbook";
const MANUAL: &str = include_str!("../../../docs/sync.md");

async fn set_up(is_private: bool) -> (Gitea, Account, Locked, Client) {
    let (gitea, stack) = tokio::join!(Gitea::start(), Locked::up(Site::new()));
    let team = gitea.add_account("team").await;
    let repository = json!({"name": "handbook", "auto_init": true, "private": is_private});
    team.api.post("/user/repos", repository).await.ok();
    let backend = stack.clients(&stack.admin_token).0;
    (gitea, team, stack, backend)
}

/// The manual's JSON example that names `tool`.
fn example(tool: &str) -> Value {
    let mut blocks = MANUAL.split("```json\n").filter_map(|block| block.split_once("```"));
    blocks.find(|(block, _)| block.contains(tool)).unwrap().0.parse().unwrap()
}

async fn assert_opens(url: &Value, text: &str) {
    let page = Client::new(url.as_str().unwrap().to_owned()).get("").await;
    assert!(page.status == 200 && page.text.contains(text), "{url} answered {}", page.status);
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn a_repository_is_followed_through_an_edit_a_rename_and_a_deletion() {
    let (mut gitea, team, _stack, backend) = set_up(true).await;
    let paragraph = |number| format!("Rule {number} is about the care of boats. ").repeat(8);
    let mut rules = Vec::from_iter((0..30).map(paragraph));
    let long = rules.join("\n\n");
    let files = [
        ("docs/rules.md", Some(&*long)),
        ("docs/time off.md", Some("# Leave\nYou get thirty days.")),
        ("docs/old.md", Some("Gone soon.")),
        ("build.rs", Some("fn main() {}")),
    ];
    team.commit(REPOSITORY, &files).await;
    let mut source =
        json!({"kind": "git", "url": format!("{}/{REPOSITORY}.git", gitea.url), "paths": ["*.md"]});
    assert_failed(&Collection::add(&backend, "locked", source.clone()).await.1, "Give a `secret`");
    source["secret"] = team.token.clone().into();
    let (collection, outcome) = Collection::add(&backend, "git", source).await;
    assert_outcome(&outcome, "succeeded created=4");
    assert!(outcome["embedded"].as_u64().unwrap() > 10, "{outcome}");
    let outcome = collection.sync().await;
    assert_outcome(&outcome, "succeeded unchanged=4");
    assert_eq!(outcome["embedded"], 0);

    rules[2] += &"Oars are varnished in March. ".repeat(9);
    let long = rules.join("\n\n");
    let files = [
        ("docs/rules.md", Some(&*long)),
        ("docs/time off.md", None),
        ("hr/congé #1.md", files[1].1),
        ("docs/old.md", None),
    ];
    team.commit(REPOSITORY, &files).await;
    let outcome = collection.sync().await;
    assert_outcome(&outcome, "succeeded created=1 replaced=1 unchanged=1 removed=2");
    assert!((1..=2).contains(&outcome["embedded"].as_u64().unwrap()), "{outcome}");
    assert_eq!(collection.paths().await, ["README.md", "docs/rules.md", "hr/congé #1.md"]);
    assert_eq!(collection.text("docs/rules.md").await, long);

    team.api
        .send(Method::PATCH, &format!("/repos/{REPOSITORY}"), json!({"private": false}))
        .await
        .ok();
    assert_opens(&collection.best("days of leave").await["url"], "You get thirty days.").await;
    gitea.stop().await;
    assert_failed(&collection.sync().await, "failed");
    assert_eq!(collection.paths().await.len(), 3);
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn issues_and_a_wiki_are_followed_as_the_manual_shows() {
    let (gitea, team, stack, backend) = set_up(false).await;
    let (issues, wiki) =
        (format!("/repos/{REPOSITORY}/issues"), format!("/repos/{REPOSITORY}/wiki"));
    for number in 1..=52 {
        team.api.post(&issues, json!({"title": format!("Fault {number}")})).await.ok();
    }
    let page = |title, text: &str| json!({"title": title, "content_base64": STANDARD.encode(text)});
    for title in ["On-call rota", "Café hours", "Keys"] {
        team.api
            .post(&format!("{wiki}/new"), page(title, &format!("All about: {title}.")))
            .await
            .ok();
    }
    let headers = json!({"Authorization": format!("token {}", team.token)});
    let api = json!({"name": "gitea", "spec_url": format!("{}/swagger.v1.json", gitea.url), "headers": headers});
    stack.admin.post("/apis", api).await.ok();

    let (collection, outcome) =
        Collection::add(&backend, "issues", example("issueListIssues")).await;
    assert_outcome(&outcome, "succeeded created=52");
    assert_eq!(collection.sync().await["embedded"], 0);
    team.api
        .send(Method::PATCH, &format!("{issues}/1"), json!({"title": "The kettle leaks"}))
        .await
        .ok();
    team.api
        .post(&format!("{issues}/2/comments"), json!({"body": "Fixed by descaling."}))
        .await
        .ok();
    team.api.delete(&format!("{issues}/3")).await.ok();
    assert_outcome(&collection.sync().await, "succeeded replaced=2 unchanged=49 removed=1");
    assert_opens(&collection.best("leaking kettle").await["url"], "The kettle leaks").await;
    assert_eq!(collection.best("descaling").await["document_id"], "issues/2");

    let (collection, outcome) =
        Collection::add(&backend, "wiki", example("repoGetWikiPages")).await;
    assert_outcome(&outcome, "succeeded created=3");
    team.api
        .send(Method::PATCH, &format!("{wiki}/page/Keys"), page("Spare keys", "Ask the porter."))
        .await
        .ok();
    assert_outcome(&collection.sync().await, "succeeded created=1 unchanged=2 removed=1");
    assert_opens(&collection.best("café").await["url"], "All about: Café hours.").await;
}
