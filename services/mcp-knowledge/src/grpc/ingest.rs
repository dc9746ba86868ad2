//! The streaming ingest service.

use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::timeout;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};
use toolyard_proto::current::ingest_request::Part;
use toolyard_proto::current::ingest_response::Event;
use toolyard_proto::current::knowledge_service_server::KnowledgeService;
use toolyard_proto::current::{
    DocumentStatus, IngestOutcome, IngestProgress, IngestRequest, IngestResponse, SyncedFile,
};
use toolyard_runtime::Identity;
use toolyard_runtime::grpc::failed_document;
use toolyard_tools::{ErrorKind, Scope, ToolError};
use tracing::Instrument;

use crate::base::KnowledgeBase;
use crate::ingest::{Outcome, Source, Stored, Submission};
use crate::writer::IfExists;

/// All uploads together may hold as much memory as this many of the largest documents.
const DOCUMENTS_IN_MEMORY: usize = 4;
/// How long half a document may hold its memory with nothing arriving.
const LONGEST_STALL: Duration = Duration::from_secs(120);
const QUEUED_REPLIES: usize = 64;

type Replies = mpsc::Sender<Result<IngestResponse, Status>>;

#[derive(Clone)]
pub(crate) struct Ingest {
    base: Arc<KnowledgeBase>,
    max_bytes: usize,
    /// One permit for each byte.
    memory: Arc<Semaphore>,
}

/// All of a document but its content.
struct Header {
    id: String,
    collection: String,
    source: Source,
    tags: Vec<String>,
    if_exists: IfExists,
    synced: Option<SyncedFile>,
}

/// A document's content, or why it was not kept.
type Content = Result<(Vec<u8>, Option<OwnedSemaphorePermit>), ToolError>;

#[tonic::async_trait]
impl KnowledgeService for Ingest {
    type IngestStream = ReceiverStream<Result<IngestResponse, Status>>;

    async fn ingest(
        &self,
        request: Request<Streaming<IngestRequest>>,
    ) -> Result<Response<Self::IngestStream>, Status> {
        let (replies, receiver) = mpsc::channel(QUEUED_REPLIES);
        let (this, by) = (self.clone(), Identity::of(request.extensions()));
        let work = async move {
            let served = tokio::select! {
                served = this.serve(request.into_inner(), &by, &replies) => served,
                () = replies.closed() => return,
            };
            if let Err(status) = served {
                let _ = replies.send(Err(status)).await;
            }
        };
        tokio::spawn(work.in_current_span());
        Ok(Response::new(ReceiverStream::new(receiver)))
    }
}

impl Ingest {
    pub(crate) fn new(base: Arc<KnowledgeBase>, max_bytes: usize) -> Self {
        let permits = max_bytes.saturating_mul(DOCUMENTS_IN_MEMORY).min(Semaphore::MAX_PERMITS);
        Self { base, max_bytes, memory: Arc::new(Semaphore::new(permits)) }
    }

    async fn serve(
        &self,
        mut requests: Streaming<IngestRequest>,
        by: &Identity,
        replies: &Replies,
    ) -> Result<(), Status> {
        while let Some(request) = requests.message().await? {
            let header = Header::read(request)?;
            let content = self.receive(&mut requests).await?;
            let status = self.store(header, content, by, replies).await;
            let reply = IngestResponse { event: Some(Event::Status(status)) };
            replies.send(Ok(reply)).await.map_err(|_| Status::cancelled("The client left."))?;
        }
        Ok(())
    }

    /// Reads to the document's end even when it is refused, since others may follow it.
    async fn receive(&self, requests: &mut Streaming<IngestRequest>) -> Result<Content, Status> {
        let mut content = Ok((Vec::new(), None));
        loop {
            let stalled = |_| Status::deadline_exceeded("A document stalled for over 2 minutes.");
            let request = timeout(LONGEST_STALL, requests.message()).await.map_err(stalled)??;
            match request.and_then(|request| request.part) {
                Some(Part::Content(piece)) => content = self.append(content, &piece),
                Some(Part::End(_)) => return Ok(content),
                _ => return Err(Status::invalid_argument("A document broke off before its end.")),
            }
        }
    }

    fn append(&self, content: Content, piece: &[u8]) -> Content {
        let (mut bytes, held) = content?;
        let limit = ByteSize(self.max_bytes as u64);
        if bytes.len() + piece.len() > self.max_bytes {
            let message =
                format!("The document is over the limit of {limit} (TOOLYARD_MAX_DOCUMENT_SIZE).");
            return Err(ToolError::new(ErrorKind::TooLarge, message));
        }
        let Ok(mut permit) = self.memory.clone().try_acquire_many_owned(piece.len() as u32) else {
            return Err(ToolError::unavailable(format!(
                "Uploads in progress are at their limit of {DOCUMENTS_IN_MEMORY} times {limit}; \
                 send this one again later."
            )));
        };
        if let Some(held) = held {
            permit.merge(held);
        }
        bytes.extend_from_slice(piece);
        Ok((bytes, Some(permit)))
    }

    async fn store(
        &self,
        header: Header,
        content: Content,
        by: &Identity,
        replies: &Replies,
    ) -> DocumentStatus {
        let Header { id, collection, source, tags, if_exists, synced } = header;
        let admitted = async {
            if synced.is_some() {
                by.require(Scope::Admin)?;
            }
            let collection = self.base.writable(by.caller(), &collection).await;
            // The released protocol has no kind of failure for what is not found.
            let unknown = |error: ToolError| match error.kind {
                ErrorKind::NotFound => ToolError::invalid(error.message),
                _ => error,
            };
            Ok((collection.map_err(unknown)?, content?))
        };
        let (collection, (content, _memory)) = match admitted.await {
            Ok(admitted) => admitted,
            Err(error) if id.is_empty() => {
                return failed_document(source.derived_id(&collection, &[]), error);
            }
            Err(error) => return failed_document(id, error),
        };
        let mut submission = Submission::new(collection, Some(id), source, tags, content);
        submission.synced = synced;
        let id = submission.id.clone();
        let report = |done, total| {
            let (chunks_done, chunks_total) = (done as u32, total as u32);
            let progress = IngestProgress { document_id: id.clone(), chunks_done, chunks_total };
            // A slow reader loses progress reports, never a status.
            let _ = replies.try_send(Ok(IngestResponse { event: Some(Event::Progress(progress)) }));
        };
        let stored = self.base.ingest(submission, if_exists, &report).await;
        status(id, stored)
    }
}

impl Header {
    fn read(request: IngestRequest) -> Result<Self, Status> {
        let (id, collection, source, tags, keep_existing, synced) = match request.part {
            Some(Part::Text(h)) => (
                h.document_id,
                h.collection,
                Source::Text { title: h.title },
                h.tags,
                h.keep_existing,
                None,
            ),
            Some(Part::File(h)) => (
                h.document_id,
                h.collection,
                Source::File { name: h.name },
                h.tags,
                h.keep_existing,
                h.synced,
            ),
            _ => return Err(Status::invalid_argument("A document must begin with a header.")),
        };
        let if_exists = match (&synced, keep_existing) {
            (_, true) => IfExists::RefuseChange,
            (Some(_), false) => IfExists::ReplaceSynced,
            (None, false) => IfExists::Replace,
        };
        Ok(Self { id, collection, source, tags, if_exists, synced })
    }
}

fn status(document_id: String, stored: Result<Stored, ToolError>) -> DocumentStatus {
    match stored {
        Ok(Stored { title, chunks, embedded, outcome, warnings }) => {
            let outcome = match outcome {
                Outcome::Created => IngestOutcome::Created,
                Outcome::Replaced => IngestOutcome::Replaced,
                Outcome::Unchanged => IngestOutcome::Unchanged,
            };
            let (outcome, chunks, embedded) = (outcome.into(), chunks as u32, embedded as u32);
            DocumentStatus {
                document_id,
                title,
                outcome,
                chunks,
                embedded,
                warnings,
                ..Default::default()
            }
        }
        Err(error) => failed_document(document_id, error),
    }
}
