//! OpenAI's error shape, for every failure under `/v1`, the runtime's own refusals too.

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    middleware::{Next, from_fn},
    response::Response,
};
use serde_json::{Value, json};
use toolyard_runtime::http::Problem;

const LARGEST_PROBLEM: usize = 1 << 20;

pub(crate) fn with_its_errors(router: Router) -> Router {
    router.layer(from_fn(reshape))
}

pub(super) fn shaped(problem: &Problem) -> Value {
    error(problem.status(), &problem.to_string(), false)
}

async fn reshape(request: Request, next: Next) -> Response {
    let is_ours = request.uri().path().starts_with("/v1/");
    let is_about_model = is_ours
        && ["/v1/models/", "/v1/chat/completions"]
            .iter()
            .any(|it| request.uri().path().starts_with(it));
    let response = next.run(request).await;
    if !is_ours || response.status().is_success() {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let problem = to_bytes(body, LARGEST_PROBLEM).await.unwrap_or_default();
    let problem: Value = serde_json::from_slice(&problem).unwrap_or_default();
    let is_budget = head.status == StatusCode::TOO_MANY_REQUESTS
        && !head.headers.contains_key(header::RETRY_AFTER);
    let mut shaped = error(head.status, problem["detail"].as_str().unwrap_or_default(), !is_budget);
    if head.status == StatusCode::NOT_FOUND && is_about_model {
        shaped["error"]["code"] = "model_not_found".into();
    }
    if is_budget || problem.get("effect").is_some() {
        head.headers.insert("x-should-retry", HeaderValue::from_static("false"));
    }
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Response::from_parts(head, Body::from(shaped.to_string()))
}

fn error(status: StatusCode, message: &str, may_pass_soon: bool) -> Value {
    let (kind, code) = match status.as_u16() {
        401 => ("invalid_request_error", Some("invalid_api_key")),
        429 if may_pass_soon => ("rate_limit_error", Some("rate_limit_exceeded")),
        429 => ("insufficient_quota", Some("insufficient_quota")),
        ..500 => ("invalid_request_error", None),
        _ => ("server_error", None),
    };
    json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
}
