//! A turn that breaks off is kept, and another try resumes it without repeating a write.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use axum::{Json, Router, routing::post};
use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use super::{
    Backend, assert_mentions, call, each, events, launch,
    mock_provider::{Act, MockProvider, Provider},
};
use crate::harness::{Process, Site, eventually, serve_mock};

/// A gateway in front of an API that counts its writes. `pay` answers, and `hang` never does.
pub(super) struct Bank {
    pub(super) site: Site,
    pub(super) model: MockProvider,
    pub(super) gateway: Process,
    writes: Arc<AtomicUsize>,
}

impl Bank {
    pub(super) async fn open(site: Site) -> Self {
        let writes = Arc::new(AtomicUsize::new(0));
        let write = |answers: bool| {
            let writes = writes.clone();
            post(async move || {
                let receipt = writes.fetch_add(1, Ordering::SeqCst) + 1;
                if !answers {
                    std::future::pending::<()>().await;
                }
                Json(json!({ "receipt": receipt }))
            })
        };
        let api = Router::new().route("/pay", write(true)).route("/wire", write(true));
        let api = serve_mock(api.route("/hang", write(false)));
        let paths = ["pay", "wire", "hang"]
            .map(|it| (format!("/{it}"), json!({"post": {"operationId": it}})));
        let spec = json!({"openapi": "3.0.3", "paths": Value::from_iter(paths)});
        let gateway = site.serve("gateway").await;
        let client = gateway.client();
        client.post("/apis", json!({"name": "bank", "spec": spec, "base_url": api})).await.ok();
        for (tool, action) in
            [("bank__pay", "allow"), ("bank__hang", "allow"), ("bank__wire", "approve")]
        {
            client.post("/policies", json!({"tools": tool, "action": action})).await.ok();
        }
        Self { site, model: MockProvider::start(Provider::Anthropic), gateway, writes }
    }

    pub(super) async fn backend(&self) -> Backend {
        Backend::start(launch(&self.site, &self.model)).await
    }

    pub(super) fn writes(&self) -> usize {
        self.writes.load(Ordering::SeqCst)
    }

    /// Starts a turn whose write hangs. The stream stays open for as long as the response lives.
    async fn hang(&self, backend: &Backend) -> (reqwest::Response, Value) {
        self.model.script([call("bank__hang", json!({}))]);
        let request = backend.client.request(Method::POST, "/api/chat");
        let response =
            request.json(&json!({"message": "Pay", "stream": true})).send().await.unwrap();
        eventually("the write", async || self.writes() == 1).await;
        let id = response.headers()["toolyard-conversation-id"].to_str().unwrap().into();
        (response, id)
    }

    /// The model insists on the write that hung, and then claims success.
    async fn assert_resumed_as_unknown(&self, backend: &Backend, id: &Value) {
        self.model.script([call("bank__hang", json!({})), Act::Say("Paid.")]);
        let request = json!({"message": "Pay", "conversation_id": id, "stream": true});
        let mut events = events(&backend.post(request).await);
        let reply = events.pop_back().unwrap().1;
        assert_eq!(each(&reply["tool_calls"], "effect"), [json!("unknown"), json!(null)]);
        assert_mentions(&reply["response"], "Paid.\n\nThe outcome of bank__hang is unknown");
        assert_mentions(&events.pop_back().unwrap().1["text"], "is unknown");
        assert!(self.model.last_request().results[0].contains("may still have taken effect"));
        assert_eq!(
            (self.writes(), each(&turns(backend, id).await, "error")),
            (1, vec![json!(null)])
        );
    }
}

pub(super) fn pay() -> Act {
    call("bank__pay", json!({}))
}

pub(super) async fn turns(backend: &Backend, id: &Value) -> Value {
    let path = format!("/api/conversations/{}", id.as_str().unwrap());
    backend.client.get(&path).await.ok()["turns"].take()
}

async fn a_failed_turn_is_resumed(site: Site) {
    let bank = Bank::open(site).await;
    let (first, second) = (bank.backend().await, bank.backend().await);
    bank.model.script([pay(), Act::Fail(400)]);
    let failure = first.post(json!({"message": "Pay"})).await;
    failure.assert_problem(502, "already called tools that write: bank__pay");
    let id = &failure.json["conversation_id"];
    let kept = turns(&second, id).await;
    assert_eq!(kept[0]["error"], failure.json["detail"]);
    assert_eq!(each(&kept[0]["tool_calls"], "result"), [json!({"receipt": 1})]);

    bank.model.script([Act::Fail(400)]);
    assert_eq!(&second.ask("Pay", true).await["conversation_id"], id, "found with no id");
    bank.model.script([pay(), Act::Say("Paid.")]);
    let reply = first.post(json!({"message": "Pay", "conversation_id": id})).await.ok();
    assert_eq!(each(&reply["tool_calls"], "reused"), [json!(null), json!(true)]);
    assert_eq!(
        (bank.writes(), each(&turns(&first, id).await, "response")),
        (1, vec![json!("Paid.")])
    );

    for id in [id, &json!(null)] {
        let lost = json!({"message": "Pay", "conversation_id": id, "resume": true});
        assert_eq!(second.post(lost).await.ok(), reply);
    }
    bank.model.script([pay(), Act::Say("Twice."), pay(), Act::Say("Thrice.")]);
    let twice = first.post(json!({"message": "Pay", "conversation_id": id})).await.ok();
    let never_arrived = json!({"message": "Pay", "conversation_id": id, "resume": true, "last_trace_id": twice["trace_id"]});
    assert_eq!(first.post(never_arrived).await.ok()["response"], "Thrice.");
    assert_eq!(bank.writes(), 3);
}

#[tokio::test]
async fn a_failed_turn_is_resumed_on_any_replica() {
    a_failed_turn_is_resumed(Site::new()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_failed_turn_is_resumed_on_postgres() {
    a_failed_turn_is_resumed(Site::new().with_postgres().await).await;
}

#[tokio::test]
async fn a_turn_with_the_callers_own_history_is_resumed_too() {
    let bank = Bank::open(Site::new()).await;
    let backend = bank.backend().await;
    let request = json!({"message": "Pay", "conversation_history": []});
    bank.model.script([pay(), Act::Fail(400), Act::Say("Paid."), pay(), Act::Say("Again.")]);
    assert_eq!(backend.post(request.clone()).await.json.get("conversation_id"), None);
    let reply = backend.post(request.clone()).await.ok();
    assert_eq!((each(&reply["tool_calls"], "name"), bank.writes()), (vec![json!("bank__pay")], 1));
    backend.post(request).await.ok();
    assert_eq!(bank.writes(), 2);
    assert_eq!(backend.client.get("/api/conversations").await.ok()["total"], 0);
}

#[tokio::test]
async fn another_message_sees_what_the_unfinished_turn_did() {
    let bank = Bank::open(Site::new()).await;
    let backend = bank.backend().await;
    bank.model.script([pay(), Act::Fail(400), Act::Say("Yes.")]);
    let id = backend.ask("Pay", false).await["conversation_id"].take();
    backend.post(json!({"message": "Did you?", "conversation_id": id})).await.ok();
    assert!(bank.model.last_request().results[0].contains("receipt"));
    assert_eq!(each(&turns(&backend, &id).await, "message"), ["Pay", "Did you?"]);
}

#[tokio::test]
async fn a_write_whose_client_leaves_is_unknown() {
    let bank = Bank::open(Site::new().with("TOOLYARD_TOOL_TIMEOUT", "1h")).await;
    let (backend, replica) = (bank.backend().await, bank.backend().await);
    let (stream, id) = bank.hang(&backend).await;
    let retry = json!({"message": "Pay", "conversation_id": id});
    replica.post(retry).await.assert_problem(409, "still running");
    drop(stream);
    bank.assert_resumed_as_unknown(&replica, &id).await;
}

#[tokio::test]
async fn a_write_whose_backend_is_killed_is_unknown() {
    let bank = Bank::open(Site::new()).await;
    let mut backend = bank.backend().await;
    let (_stream, id) = bank.hang(&backend).await;
    backend.process.stop(Signal::SIGKILL).await;
    bank.assert_resumed_as_unknown(&bank.backend().await, &id).await;
}

#[tokio::test]
async fn a_backend_that_stops_saves_its_turns_first() {
    let bank = Bank::open(Site::new()).await;
    let mut backend = bank.backend().await;
    let (stream, id) = bank.hang(&backend).await;
    drop(stream);
    assert!(backend.process.stop(Signal::SIGTERM).await.success());
    assert_mentions(&turns(&bank.backend().await, &id).await[0]["error"], "The turn was stopped.");
}

#[tokio::test]
async fn a_turn_that_cannot_be_kept_says_so_and_does_not_write() {
    let bank = Bank::open(Site::new()).await;
    let backend = bank.backend().await;
    let file = format!("sqlite://{}/backend.db", bank.site.setting("TOOLYARD_DATA_DIR"));
    let mut store = SqliteConnection::connect(&file).await.unwrap();
    let fail = "CREATE TRIGGER full BEFORE INSERT ON turns BEGIN SELECT RAISE(ABORT, 'full'); END";
    sqlx::raw_sql(AssertSqlSafe(fail)).execute(&mut store).await.unwrap();

    bank.model.script([Act::Say("Hello."), pay()]);
    let reply = backend.ask("Hi", true).await;
    assert_eq!((&reply["not_kept"], reply.get("conversation_id")), (&json!(true), None));
    assert_mentions(&reply["response"], "Hello.\n\nThis turn could not be kept");
    let refusal = backend.post(json!({"message": "Pay"})).await;
    refusal.assert_problem(503, "bank__pay was not sent");
    assert_eq!((bank.writes(), refusal.json.get("conversation_id")), (0, None));
}
