//! Relays uploads to mcp-knowledge. Each document is judged as `add_document`, and as
//! `delete_document` too if it would replace another.

mod document;

use std::{sync::Arc, time::Duration};

use futures::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};
use toolyard_proto::current::{
    DocumentEnd, DocumentStatus, IngestOutcome, IngestRequest, IngestResponse,
    ingest_request::Part, ingest_response::Event, knowledge_service_client::KnowledgeServiceClient,
    knowledge_service_server::KnowledgeService,
};
use toolyard_runtime::{
    Identity,
    grpc::{self, Channel, status_error},
};
use toolyard_tools::{CallContext, ErrorKind, JsonObject, ToolError};
use tracing::Instrument;

use self::document::Header;
use crate::{approvals::Held, audit::Entry, checkpoint::Checkpoint};

pub(crate) const KNOWLEDGE: &str = "mcp-knowledge";
const ADD: &str = "add_document";
const DELETE: &str = "delete_document";
/// The backend gives up on silence long before; a large document may take hours to embed.
const LONGEST_DOCUMENT: Duration = Duration::from_secs(24 * 60 * 60);
const QUEUED_PARTS: usize = 2;
const QUEUED_REPLIES: usize = 64;

type Replies = mpsc::Sender<Result<IngestResponse, Status>>;

#[derive(Clone)]
pub(crate) struct Uploads {
    pub(crate) checkpoint: Arc<Checkpoint>,
    pub(crate) knowledge: Option<Channel>,
}

#[tonic::async_trait]
impl KnowledgeService for Uploads {
    type IngestStream = ReceiverStream<Result<IngestResponse, Status>>;

    async fn ingest(
        &self,
        request: Request<Streaming<IngestRequest>>,
    ) -> Result<Response<Self::IngestStream>, Status> {
        self.client().map_err(|error| Status::failed_precondition(error.message))?;
        let (uploads, identity) = (self.clone(), Identity::of(request.extensions()));
        let (replies, receiver) = mpsc::channel(QUEUED_REPLIES);
        let relaying = async move {
            tokio::select! {
                relayed = uploads.relay_all(request.into_inner(), &identity, &replies) => {
                    if let Err(status) = relayed {
                        let _ = replies.send(Err(status)).await;
                    }
                }
                () = replies.closed() => {}
            }
        };
        tokio::spawn(relaying.in_current_span());
        Ok(Response::new(ReceiverStream::new(receiver)))
    }
}

impl Uploads {
    pub(crate) async fn store_approved(
        &self,
        approval_id: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<Value, ToolError> {
        let (mut header, content) = Header::from_arguments(arguments)?;
        self.checkpoint.catalogue.resolve(ADD, context).await?;
        header.replace &= self.checkpoint.catalogue.resolve(DELETE, context).await.is_ok();
        let entry = self.entry(&header, context).of_approval(approval_id).before_write().await?;
        let parts = stream::iter([Part::Content(content.into()), Part::End(DocumentEnd {})]);
        let stored =
            entry.end(self.store(&header, parts, context, None).await.and_then(succeeded))?;
        let status = format!("{:?}", stored.outcome()).to_lowercase();
        let DocumentStatus { document_id, title, chunks, .. } = stored;
        Ok(json!({"document_id": document_id, "title": title, "status": status, "chunks": chunks}))
    }

    async fn relay_all(
        &self,
        mut parts: Streaming<IngestRequest>,
        identity: &Identity,
        replies: &Replies,
    ) -> Result<(), Status> {
        while let Some(first) = parts.message().await? {
            let context = identity.context(LONGEST_DOCUMENT);
            let status = self.relay(Header::read(first)?, &mut parts, &context, replies).await?;
            let reply = IngestResponse { event: Some(Event::Status(status)) };
            replies.send(Ok(reply)).await.map_err(|_| Status::cancelled("The client left."))?;
        }
        Ok(())
    }

    /// An error ends the whole upload.
    async fn relay(
        &self,
        mut header: Header,
        parts: &mut Streaming<IngestRequest>,
        context: &CallContext,
        replies: &Replies,
    ) -> Result<DocumentStatus, Status> {
        let Checkpoint { catalogue, keys, .. } = &*self.checkpoint;
        let waits = async |tool| {
            keys.require_active(context.caller.as_deref()).await?;
            catalogue.resolve(tool, context).await.map(|target| target.needs_approval)
        };
        let (adding_waits, replacing_waits) = (waits(ADD).await, waits(DELETE).await);
        let may_wait = adding_waits == Ok(true) || replacing_waits == Ok(true);
        let is_to_replace = header.replace;
        let (onward, passed) = mpsc::channel(QUEUED_PARTS);
        let reading = document::pass_on(parts, onward, may_wait);

        let mut entry = self.entry(&header, context);
        let outcome = if adding_waits != Ok(false) {
            drop(passed);
            header.replace &= replacing_waits.is_ok();
            Err(self.hold_or_refuse(ADD, adding_waits, &header, reading.await?, context).await)
        } else {
            entry =
                entry.before_write().await.map_err(|error| Status::unavailable(error.message))?;
            header.replace &= replacing_waits == Ok(false);
            let storing = self.store(&header, ReceiverStream::new(passed), context, Some(replies));
            let (content, stored) = tokio::join!(reading, storing);
            let content = content?;
            let status = match stored {
                Ok(status) => status,
                Err(error) => {
                    return entry.end(Err(error)).map_err(|it| Status::unavailable(it.message));
                }
            };
            header.document_id.clone_from(&status.document_id);
            match succeeded(status) {
                Err(error) if error.kind == ErrorKind::Conflict && is_to_replace => {
                    header.replace = true;
                    Err(self
                        .hold_or_refuse(DELETE, replacing_waits, &header, content, context)
                        .await)
                }
                outcome => outcome,
            }
        };
        Ok(entry.end(outcome).unwrap_or_else(|error| failed(header.document_id, error)))
    }

    async fn hold_or_refuse(
        &self,
        tool: &str,
        verdict: Result<bool, ToolError>,
        header: &Header,
        content: Vec<u8>,
        context: &CallContext,
    ) -> ToolError {
        let arguments = match verdict.and_then(|_| header.with_content(content)) {
            Ok(arguments) => arguments,
            Err(error) if matches!(error.kind, ErrorKind::Denied | ErrorKind::UnknownTool) => {
                let message = format!("This upload counts as a call of {tool}. {error}");
                return ToolError::new(ErrorKind::Denied, message);
            }
            Err(error) => return error,
        };
        let mut held = Held::new(tool, context);
        held.is_upload = true;
        let mut error = self.checkpoint.approvals.hold(held, arguments).await;
        // The uploader has the content already.
        error.approval.iter_mut().for_each(|approval| approval.arguments = header.to_arguments());
        error
    }

    /// The error is the connection's; the document's own is in its status.
    async fn store(
        &self,
        header: &Header,
        rest: impl Stream<Item = Part> + Send + 'static,
        context: &CallContext,
        progress: Option<&Replies>,
    ) -> Result<DocumentStatus, ToolError> {
        let parts = stream::iter([header.to_part()]).chain(rest);
        let request = grpc::request(parts.map(|part| IngestRequest { part: Some(part) }), context);
        let outage = |status| status_error(KNOWLEDGE, &status);
        let mut events = self.client()?.ingest(request).await.map_err(outage)?.into_inner();
        let mut status = Err(ToolError::unavailable(format!("{KNOWLEDGE} stopped early.")));
        while let Some(reply) = events.message().await.map_err(outage)? {
            match (reply.event, progress) {
                (Some(Event::Status(sent)), _) => status = Ok(sent),
                // A slow reader loses progress reports, never a status.
                (event, Some(replies)) => drop(replies.try_send(Ok(IngestResponse { event }))),
                _ => {}
            }
        }
        status
    }

    fn client(&self) -> Result<KnowledgeServiceClient<Channel>, ToolError> {
        let not_listed = || ToolError::unavailable("TOOLYARD_SERVICES has no mcp-knowledge.");
        self.knowledge.clone().map(KnowledgeServiceClient::new).ok_or_else(not_listed)
    }

    fn entry(&self, header: &Header, context: &CallContext) -> Entry {
        let entry = self.checkpoint.audit.begin("upload", &context.into());
        entry.of_tool(ADD, context).with_arguments(&header.to_arguments())
    }
}

fn succeeded(status: DocumentStatus) -> Result<DocumentStatus, ToolError> {
    status.failure.clone().map_or(Ok(status), |failure| Err(grpc::decode_ingest_failure(failure)))
}

fn failed(document_id: String, error: ToolError) -> DocumentStatus {
    let (outcome, failure) =
        (IngestOutcome::Failed.into(), Some(grpc::encode_ingest_failure(error)));
    DocumentStatus { document_id, outcome, failure, ..DocumentStatus::default() }
}
