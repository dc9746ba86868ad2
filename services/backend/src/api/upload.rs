//! `POST /api/documents`.

use std::{pin::pin, sync::Arc};

use axum::{
    body::HttpBody,
    extract::{DefaultBodyLimit, Request, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use futures::StreamExt;
use serde::Serialize;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolyard_runtime::{
    Identity,
    grpc::Channel,
    http::{Json, Problem, accepts_event_stream},
};
use toolyard_tools::{ErrorKind, Scope, ToolError};
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Failures, event, event_stream,
    upload_body::{self, DocumentBatch, FileForm},
};
use crate::gateway::ingest::{DocumentStatus, IngestEvent, ingest};

/// A batch is held in memory until it is stored, so that a broken one changes nothing. This many
/// of the largest size may be held at once, or more smaller ones.
const LARGEST_BATCHES_AT_ONCE: usize = 4;

pub(crate) fn routes(gateway: Channel, limit: usize) -> OpenApiRouter {
    let free_kib = Arc::new(Semaphore::new(kib(limit) as usize * LARGEST_BATCHES_AT_ONCE));
    OpenApiRouter::new()
        .routes(routes!(upload_documents))
        .layer(DefaultBodyLimit::disable())
        .with_state(Uploads { gateway, limit, free_kib })
}

#[derive(Clone)]
struct Uploads {
    gateway: Channel,
    limit: usize,
    free_kib: Arc<Semaphore>,
}

#[derive(Default, Serialize, ToSchema)]
struct UploadReport {
    /// One for each document, in the order sent.
    documents: Vec<DocumentStatus>,
    /// How many of them failed.
    failed: usize,
}

/// Add or replace documents
///
/// Each document commits by itself, and is searchable when the reply comes. If all fail, the reply
/// is a problem document that has `documents` too.
#[utoipa::path(post, path = "/api/documents", tag = "documents",
    request_body(content((FileForm = "multipart/form-data"), (DocumentBatch = "application/json"))),
    responses(
        (
            status = 200,
            description = "A status for each document; with `Accept: text/event-stream`, the \
                           events `progress` and `document`, and last `done`",
            content((UploadReport = "application/json"), (String = "text/event-stream")),
        ),
        (status = 202, description = "None is stored, and the first waits for approval", body = UploadReport),
        Failures,
    ),
)]
async fn upload_documents(
    State(uploads): State<Uploads>,
    caller: Identity,
    request: Request,
) -> Result<Response, Problem> {
    caller.require(Scope::Write)?;
    let wants_progress = accepts_event_stream(request.headers());
    let room = uploads.reserve(&request)?;
    let documents = upload_body::read(request, uploads.limit).await?;
    let events = ingest(uploads.gateway, &caller, documents).await?;
    let mut report = UploadReport::default();
    if wants_progress {
        return Ok(event_stream(async_stream::stream! {
            let _room = room;
            for await happened in events {
                yield match &happened {
                    IngestEvent::Progress(progress) => event("progress", progress),
                    IngestEvent::Finished(status) => event("document", status),
                };
                report.note(happened);
            }
            yield event("done", report);
        }));
    }
    let mut events = pin!(events);
    while let Some(happened) = events.next().await {
        report.note(happened);
    }
    Ok(report.into_response())
}

impl Uploads {
    fn reserve(&self, request: &Request) -> Result<OwnedSemaphorePermit, ToolError> {
        let stated = request.body().size_hint().upper().and_then(|size| size.try_into().ok());
        let size = stated.unwrap_or(self.limit).min(self.limit);
        self.free_kib.clone().try_acquire_many_owned(kib(size)).map_err(|_| {
            ToolError::unavailable(format!(
                "The uploads in progress hold {LARGEST_BATCHES_AT_ONCE} times \
                 TOOLYARD_MAX_DOCUMENT_SIZE, which is the limit. Try again shortly."
            ))
        })
    }
}

impl UploadReport {
    fn note(&mut self, event: IngestEvent) {
        if let IngestEvent::Finished(status) = event {
            self.failed += usize::from(status.error.is_some());
            self.documents.push(status);
        }
    }
}

impl IntoResponse for UploadReport {
    fn into_response(self) -> Response {
        let first_error = self.documents.first().and_then(|status| status.error.clone());
        let Some(error) = first_error.filter(|_| self.failed == self.documents.len()) else {
            return Json(self).into_response();
        };
        if error.kind == ErrorKind::NeedsApproval {
            return (StatusCode::ACCEPTED, Json(self)).into_response();
        }
        let problem = Problem::from(error);
        let mut body = json!(problem);
        body["documents"] = json!(self.documents);
        (problem.status(), [(CONTENT_TYPE, "application/problem+json")], Json(body)).into_response()
    }
}

fn kib(bytes: usize) -> u32 {
    bytes.div_ceil(1024).try_into().unwrap_or(u32::MAX)
}
