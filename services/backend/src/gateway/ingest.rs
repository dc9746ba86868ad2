//! Sends documents through the gateway to the knowledge base, and follows their progress.

use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, stream};
use serde::Serialize;
use tokio::time::timeout;
use toolyard_proto::current::{
    self as wire, IngestOutcome, IngestRequest, IngestResponse, ingest_request::Part,
    ingest_response, knowledge_service_client::KnowledgeServiceClient,
};
use toolyard_runtime::{
    Identity,
    grpc::{Channel, document_error, request, status_error},
};
use toolyard_tools::{ErrorKind, ToolError, documents::id_within};
use utoipa::ToSchema;

use crate::reply::Approval;

const PIECE_BYTES: usize = 256 << 10;
/// A batch may take hours, so only silence is bounded. A first start downloads the model meanwhile.
const LONGEST_SILENCE: Duration = Duration::from_secs(10 * 60);
const LONGEST_UPLOAD: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const SERVICE: &str = "The knowledge base";

pub(crate) struct Document {
    pub(crate) header: Header,
    pub(crate) content: Bytes,
}

pub(crate) enum Header {
    Text(wire::TextHeader),
    File(wire::FileHeader),
}

pub(crate) enum IngestEvent {
    Progress(IngestProgress),
    Finished(DocumentStatus),
}

#[derive(Debug, Serialize)]
pub(crate) struct IngestProgress {
    document_id: String,
    chunks_done: u32,
    chunks_total: u32,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct DocumentStatus {
    pub(crate) document_id: String,
    title: String,
    /// `created`, `replaced`, `unchanged` or `failed`.
    status: &'static str,
    chunks: u32,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "sentence")]
    #[schema(value_type = Option<String>)]
    pub(crate) error: Option<ToolError>,
    /// Set if it failed because its id is taken.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    exists: bool,
    /// Set if it is not stored yet because a policy holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pending_approval: Option<Box<Approval>>,
    /// The parts of a stored file that could not be read, such as scanned pages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// Ends with one status for each document, in order, even if the connection breaks on the way.
/// Dropping the stream stops the work; the documents that have a status by then stay.
pub(crate) async fn ingest(
    gateway: Channel,
    caller: &Identity,
    documents: Vec<Document>,
) -> Result<impl Stream<Item = IngestEvent> + use<>, ToolError> {
    let names: Vec<(String, String)> = documents.iter().map(Document::id_and_title).collect();
    let parts = stream::iter(documents.into_iter().flat_map(Document::into_parts));
    let mut client = KnowledgeServiceClient::new(gateway);
    let mut replies =
        within_silence(client.ingest(request(parts, &caller.context(LONGEST_UPLOAD))))
            .await?
            .into_inner();
    Ok(async_stream::stream! {
        let mut waiting = names.into_iter();
        let error = loop {
            match within_silence(replies.message()).await {
                Ok(Some(IngestResponse { event: Some(event) })) => {
                    let event = IngestEvent::from(event);
                    if matches!(event, IngestEvent::Finished(_)) {
                        waiting.next();
                    }
                    yield event;
                }
                Ok(Some(_)) => {}
                Ok(None) => break ToolError::unavailable(format!("{SERVICE} stopped early.")),
                Err(error) => break error,
            }
        };
        for (document_id, title) in waiting {
            let (status, error, warnings) = ("failed", Some(error.clone()), Vec::new());
            let status = DocumentStatus { document_id, title, status, chunks: 0, error, exists: false, pending_approval: None, warnings };
            yield IngestEvent::Finished(status);
        }
    })
}

impl Document {
    fn id_and_title(&self) -> (String, String) {
        match &self.header {
            Header::Text(text) => (text.document_id.clone(), text.title.clone()),
            Header::File(file) if file.document_id.is_empty() => {
                (id_within(&file.collection, &file.name), String::new())
            }
            Header::File(file) => (file.document_id.clone(), String::new()),
        }
    }

    fn into_parts(self) -> impl Iterator<Item = IngestRequest> {
        let Self { header, mut content } = self;
        let header = match header {
            Header::Text(text) => Part::Text(text),
            Header::File(file) => Part::File(file),
        };
        let pieces = std::iter::from_fn(move || {
            let size = content.len().min(PIECE_BYTES);
            (size > 0).then(|| Part::Content(content.split_to(size)))
        });
        let parts = [header].into_iter().chain(pieces).chain([Part::End(wire::DocumentEnd {})]);
        parts.map(|part| IngestRequest { part: Some(part) })
    }
}

impl From<ingest_response::Event> for IngestEvent {
    fn from(event: ingest_response::Event) -> Self {
        match event {
            ingest_response::Event::Progress(progress) => Self::Progress(IngestProgress {
                document_id: progress.document_id,
                chunks_done: progress.chunks_done,
                chunks_total: progress.chunks_total,
            }),
            ingest_response::Event::Status(status) => {
                let error = document_error(&status);
                Self::Finished(DocumentStatus {
                    status: match status.outcome() {
                        IngestOutcome::Created => "created",
                        IngestOutcome::Replaced => "replaced",
                        IngestOutcome::Unchanged => "unchanged",
                        IngestOutcome::Failed | IngestOutcome::Unspecified => "failed",
                    },
                    document_id: status.document_id,
                    title: status.title,
                    chunks: status.chunks,
                    exists: error.as_ref().is_some_and(|it| it.kind == ErrorKind::Conflict),
                    pending_approval: error.as_ref().and_then(Approval::of).map(Box::new),
                    error,
                    warnings: status.warnings,
                })
            }
        }
    }
}

async fn within_silence<T>(
    reply: impl Future<Output = Result<T, tonic::Status>>,
) -> Result<T, ToolError> {
    let silent = |_| ToolError::new(ErrorKind::Timeout, format!("{SERVICE} stopped answering."));
    let reply = timeout(LONGEST_SILENCE, reply).await.map_err(silent)?;
    reply.map_err(|status| status_error(SERVICE, &status))
}

fn sentence<S: serde::Serializer>(error: &Option<ToolError>, to: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(ToolError::explanation).serialize(to)
}
