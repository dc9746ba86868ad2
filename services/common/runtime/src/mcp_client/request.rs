//! One caller's request, followed through the server's questions and tasks to its result.

use std::{sync::Arc, time::Duration};

use http::HeaderMap;
use rmcp::{
    RoleClient, ServiceError,
    model::{
        ClientRequest, CustomRequest, ErrorCode, RequestMetaObject, ServerResult,
        TASKS_EXTENSION_ID,
    },
    service::{PeerRequestOptions, RequestHandle},
};
use serde_json::{Value, json};
use toolyard_tools::{CallContext, Effect, JsonObject, ToolError};

use super::{
    connection::Connection,
    convert,
    notifications::{Follower, Following},
};
use crate::{mcp::typed, telemetry};

const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const MOST_ROUNDS: usize = 32;
const TASK_POLL_MS: std::ops::RangeInclusive<u64> = 100..=5000;

pub(super) struct Request<'a> {
    connection: &'a Connection,
    following: Arc<Following>,
    /// What the client behind the call can do. A stateless server is told with each request.
    capabilities: Value,
}

/// Tells the server to stop, unless it has answered.
struct CancelOnDrop(Option<RequestHandle<RoleClient>>);

/// The same for a task.
struct CancelTaskOnDrop<'a>(&'a Connection, Option<Value>);

impl<'a> Request<'a> {
    pub(super) fn new(connection: &'a Connection, context: &CallContext) -> Self {
        let capabilities = context.asker.capabilities().cloned().unwrap_or_else(|| json!({}));
        Self { connection, following: Following::of(context), capabilities }
    }

    pub(super) async fn send(
        mut self,
        method: &str,
        mut params: JsonObject,
    ) -> Result<ServerResult, ToolError> {
        for round in 0..MOST_ROUNDS {
            let result = match self.send_once(method, json!(params)).await {
                Err(error) if wants_tasks(&error) && self.capabilities["extensions"].is_null() => {
                    self.capabilities["extensions"] = json!({TASKS_EXTENSION_ID: {}});
                    continue;
                }
                Err(error) => return Err(self.failure(error, round > 0)),
                Ok(result) => result,
            };
            let asked = match result {
                ServerResult::InputRequiredResult(asked) => json!(asked),
                ServerResult::CustomResult(it) if it.0["resultType"] == "input_required" => it.0,
                ServerResult::CreateTaskResult(task) => return self.follow(json!(task)).await,
                ServerResult::CustomResult(it) if params.contains_key("task") => {
                    return self.await_result(&it.0["task"]).await;
                }
                result => return Ok(result),
            };
            params.insert("inputResponses".into(), self.ask(&asked).await?);
            params.shift_remove("requestState");
            params.extend(asked.get("requestState").map(|it| ("requestState".into(), it.clone())));
        }
        let what = format!("asked for input more than {MOST_ROUNDS} times");
        Err(convert::upstream(&self.connection.name, what).with_effect(Effect::Unknown))
    }

    async fn ask(&self, asked: &Value) -> Result<Value, ToolError> {
        match asked["inputRequests"].as_object().filter(|questions| !questions.is_empty()) {
            Some(questions) => self.following.asker.ask(questions.clone()).await.map(Into::into),
            None => Ok(json!({})),
        }
    }

    /// A task of the 2025-11-25 revision gives its result when it has one.
    async fn await_result(&self, task: &Value) -> Result<ServerResult, ToolError> {
        let id = json!({"taskId": task["taskId"]});
        let mut running = CancelTaskOnDrop(self.connection, Some(id.clone()));
        let result = self.send_once("tasks/result", id).await;
        running.1 = None;
        result.map_err(|error| self.failure(error, true))
    }

    /// A task of the stateless revision is polled.
    async fn follow(&self, mut task: Value) -> Result<ServerResult, ToolError> {
        let id = json!({"taskId": task["taskId"]});
        let mut running = CancelTaskOnDrop(self.connection, Some(id.clone()));
        let send = async |method, params| {
            self.send_once(method, params).await.map_err(|error| self.failure(error, true))
        };
        let mut answered = JsonObject::new();
        loop {
            let pause = task["pollIntervalMs"].as_u64().unwrap_or_default();
            let pause = pause.clamp(*TASK_POLL_MS.start(), *TASK_POLL_MS.end());
            tokio::time::sleep(Duration::from_millis(pause)).await;
            task = json!(send("tasks/get", id.clone()).await?);
            match task["status"].as_str() {
                Some("working") => {}
                Some("input_required") => {
                    // A question may still be shown after its answer was sent.
                    if let Some(questions) = task["inputRequests"].as_object_mut() {
                        questions
                            .retain(|key, _| answered.insert(key.clone(), Value::Null).is_none());
                    }
                    let answers =
                        self.ask(&task).await.map_err(|it| it.with_effect(Effect::Unknown))?;
                    send(
                        "tasks/update",
                        json!({"taskId": id["taskId"], "inputResponses": answers}),
                    )
                    .await?;
                }
                status => {
                    running.1 = None;
                    let cause = task["error"]["message"].as_str().or(status).unwrap_or_default();
                    let failed = convert::upstream(
                        &self.connection.name,
                        format!("ended its task: {cause}"),
                    );
                    let result = task.get("result").ok_or(failed).and_then(typed);
                    return result.map_err(|error| error.with_effect(Effect::Unknown));
                }
            }
        }
    }

    async fn send_once(&self, method: &str, params: Value) -> Result<ServerResult, ServiceError> {
        let (mut meta, mut trace) = (RequestMetaObject::default(), HeaderMap::new());
        telemetry::inject(&mut trace);
        if let Some(parent) = trace.get("traceparent").and_then(|value| value.to_str().ok()) {
            meta.set_traceparent(parent);
        }
        if self.connection.is_stateless {
            meta.insert(CAPABILITIES.into(), self.capabilities.clone());
        }
        let mut request = CustomRequest::new(method, Some(params));
        request.extensions.insert(Follower(Arc::downgrade(&self.following)));
        let mut options = PeerRequestOptions::no_options();
        options.meta = Some(meta);
        let sending = self
            .connection
            .peer()
            .send_request_with_option(ClientRequest::CustomRequest(request), options);
        let mut pending = CancelOnDrop(None);
        let reply = (&mut pending.0.insert(sending.await?).rx).await;
        pending.0 = None;
        reply.unwrap_or(Err(ServiceError::TransportClosed))
    }

    /// Once the server has begun, not even a refusal shows that nothing was done.
    fn failure(&self, error: ServiceError, has_begun: bool) -> ToolError {
        let mut error = convert::request_error(&self.connection.name, error);
        if has_begun {
            // A refused credential would have the whole call sent again.
            (error.effect, error.credential) = (Effect::Unknown, None);
        }
        error
    }
}

fn wants_tasks(error: &ServiceError) -> bool {
    matches!(error, ServiceError::McpError(error)
        if error.code == ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY
            && json!(error.data)["requiredCapabilities"]["extensions"][TASKS_EXTENSION_ID].is_object())
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(request.cancel(None));
        }
    }
}

impl Drop for CancelTaskOnDrop<'_> {
    fn drop(&mut self) {
        if let (Some(task), Ok(runtime)) = (self.1.take(), tokio::runtime::Handle::try_current()) {
            let (peer, request) =
                (self.0.peer().clone(), CustomRequest::new("tasks/cancel", Some(task)));
            runtime.spawn(async move {
                let options = PeerRequestOptions::with_timeout(super::CONNECT_TIMEOUT);
                let request = ClientRequest::CustomRequest(request);
                peer.send_request_with_option(request, options).await?.await_response().await
            });
        }
    }
}
