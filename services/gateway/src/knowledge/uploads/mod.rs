//! Relays uploads to mcp-knowledge. Each document is judged as `add_document`, and as
//! `delete_document` too if it would replace another.

mod document;

use std::{sync::Arc, time::Duration};

use futures::stream;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Response, Status, Streaming};
use toolyard_proto::current::{
    DocumentEnd, DocumentStatus, IngestRequest, IngestResponse, ingest_request::Part,
    ingest_response::Event, knowledge_service_server::KnowledgeService,
};
use toolyard_runtime::{
    Identity,
    grpc::{document_error, failed_document},
};
use toolyard_tools::{CallContext, ErrorKind, JsonObject, ToolError, admission::Admission};
use tracing::Instrument;

use self::document::{Content, Header};
use super::{Knowledge, Replies};
use crate::{
    approvals::{Approval, Form},
    audit::Entry,
    checkpoint::{Checkpoint, Request},
};

pub(crate) const ADD: &str = "add_document";
pub(crate) const DELETE: &str = "delete_document";
/// The backend gives up on silence long before; a large document may take hours to embed.
const LONGEST_DOCUMENT: Duration = Duration::from_secs(24 * 60 * 60);
const QUEUED_PARTS: usize = 2;
const QUEUED_REPLIES: usize = 64;

#[derive(Clone)]
pub(crate) struct Uploads {
    pub(crate) checkpoint: Arc<Checkpoint>,
    pub(crate) knowledge: Knowledge,
}

#[tonic::async_trait]
impl KnowledgeService for Uploads {
    type IngestStream = ReceiverStream<Result<IngestResponse, Status>>;

    async fn ingest(
        &self,
        request: tonic::Request<Streaming<IngestRequest>>,
    ) -> Result<Response<Self::IngestStream>, Status> {
        self.knowledge.channel().map_err(|error| Status::failed_precondition(error.message))?;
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
        approval: &Approval,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<Value, ToolError> {
        let (mut header, content) = Header::from_arguments(arguments)?;
        header.replace &= self.checkpoint.judge(judged_as(DELETE), context).await.is_ok();
        self.checkpoint.judge(judged_as(ADD), context).await?;
        let request = Request::approved(approval);
        let never_held = std::future::pending();
        let pass =
            self.checkpoint.admit(request, self.entry(&header, context), never_held, context);
        let pass = pass.await?;
        let parts = stream::iter([Part::Content(content.into()), Part::End(DocumentEnd {})]);
        let context = pass.target.for_admitted(context);
        let stored = self.knowledge.store(header.to_part(), parts, &context, None).await;
        let stored = pass.entry.end(stored.and_then(succeeded))?;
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
        let replacing = self.checkpoint.judge(judged_as(DELETE), context).await;
        let replacing = replacing.ok().map(|target| target.admission);
        let (is_to_replace, entry) = (header.replace, self.entry(&header, context));
        header.replace &= replacing.is_some();
        let mut content = Content::new(parts);
        let held = async { header.with_content(content.read_to_keep().await?) };
        let pass = match self.checkpoint.admit(judged_as(ADD), entry, held, context).await {
            Ok(pass) => pass,
            Err(refusal) => return content.skip().await.map(|()| refused(&header, refusal)),
        };

        header.replace &= replacing == Some(Admission::Run);
        let (onward, passed) = mpsc::channel(QUEUED_PARTS);
        let reading = content.pass_on(Some(onward), replacing == Some(Admission::Hold));
        let admitted = pass.target.for_admitted(context);
        let storing = self.knowledge.store(
            header.to_part(),
            ReceiverStream::new(passed),
            &admitted,
            Some(replies),
        );
        let (kept, stored) = tokio::join!(reading, storing);
        let kept = kept?;
        let status = match stored {
            Ok(status) => status,
            Err(error) => {
                return pass.entry.end(Err(error)).map_err(|it| Status::unavailable(it.message));
            }
        };
        header.document_id.clone_from(&status.document_id);
        let (outcome, mut entry) = (succeeded(status), pass.entry);
        let is_taken = outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Conflict);
        if is_taken && is_to_replace {
            header.replace = true;
            // The content was kept only if replacing was to be held.
            let held = async { header.with_content(kept.ok_or_else(changed_meanwhile)?) };
            match self.checkpoint.admit(judged_as(DELETE), entry, held, context).await {
                Ok(pass) => entry = pass.entry,
                Err(refusal) => return Ok(refused(&header, refusal)),
            }
        }
        Ok(entry.end(outcome).unwrap_or_else(|error| failed_document(header.document_id, error)))
    }

    fn entry(&self, header: &Header, context: &CallContext) -> Entry {
        let entry = self.checkpoint.audit.begin("upload", &context.into());
        entry.of_tool(ADD, context).with_arguments(&header.to_arguments())
    }
}

fn judged_as(tool: &str) -> Request<'_> {
    Request { tool, form: Form::Upload, approval: None }
}

fn succeeded(status: DocumentStatus) -> Result<DocumentStatus, ToolError> {
    document_error(&status).map_or(Ok(status), Err)
}

/// The status of a document that the checkpoint has refused or held.
fn refused(header: &Header, mut error: ToolError) -> DocumentStatus {
    // The uploader has the content already.
    error.approval.iter_mut().for_each(|approval| approval.arguments = header.to_arguments());
    failed_document(header.document_id.clone(), error)
}

fn changed_meanwhile() -> ToolError {
    ToolError::conflict("The policies changed during the upload. Send the document again.")
}
