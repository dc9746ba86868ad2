//! What the gateway asks of mcp-knowledge, apart from its tools.

pub(crate) mod collections;
pub(crate) mod sync;
pub(crate) mod uploads;

use std::{collections::HashMap, time::Duration};

use futures::{Stream, StreamExt, stream};
use tokio::sync::mpsc;
use tonic::{Response, Status};
use toolyard_proto::current::{
    self as wire, CollectionChange, DocumentStatus, Holding, IngestRequest, IngestResponse,
    collection_service_client::CollectionServiceClient, ingest_request::Part,
    ingest_response::Event, knowledge_service_client::KnowledgeServiceClient,
};
use toolyard_runtime::grpc::{Channel, MAX_MESSAGE_BYTES, decode_error, request, status_error};
use toolyard_tools::{CallContext, Effect, ToolError};

use crate::source::KNOWLEDGE;

const SHORT_CALL: Duration = Duration::from_secs(120);

pub(crate) type Replies = mpsc::Sender<Result<IngestResponse, Status>>;

/// It has no channel if the gateway does not list the service.
#[derive(Clone)]
pub(crate) struct Knowledge(pub(crate) Option<Channel>);

/// A collection's documents by their ids, and the version of the parser that reads files now.
pub(crate) struct Holdings {
    pub(crate) documents: HashMap<String, Holding>,
    pub(crate) parser: u32,
}

impl Knowledge {
    pub(crate) fn channel(&self) -> Result<Channel, ToolError> {
        let not_listed = || ToolError::unavailable("TOOLYARD_SERVICES has no mcp-knowledge.");
        self.0.clone().ok_or_else(not_listed)
    }

    /// The error is the connection's; the document's own is in its status.
    pub(crate) async fn store(
        &self,
        header: Part,
        rest: impl Stream<Item = Part> + Send + 'static,
        context: &CallContext,
        progress: Option<&Replies>,
    ) -> Result<DocumentStatus, ToolError> {
        let parts =
            stream::iter([header]).chain(rest).map(|part| IngestRequest { part: Some(part) });
        let mut client = KnowledgeServiceClient::new(self.channel()?);
        let mut events = client.ingest(request(parts, context)).await.map_err(outage)?.into_inner();
        let stopped = ToolError::unavailable(format!("{KNOWLEDGE} stopped early."));
        let mut status = Err(stopped.with_effect(Effect::Unknown));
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

    pub(crate) async fn collections(
        &self,
        context: &CallContext,
    ) -> Result<Vec<wire::ListedCollection>, ToolError> {
        let asked = request(wire::ListCollectionsRequest {}, context);
        let reply = self.client()?.list_collections(asked).await;
        let reply = reply.map_err(|status| outage(status).with_effect(Effect::None))?.into_inner();
        fail_with(reply.error).map(|()| reply.collections)
    }

    pub(crate) async fn put_collection(
        &self,
        collection: wire::Collection,
        is_new: bool,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        let asked = wire::PutCollectionRequest { collection: Some(collection), is_new };
        changed(self.client()?.put_collection(request(asked, context)).await)
    }

    pub(crate) async fn remove_collection(
        &self,
        name: &str,
        force: bool,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        let asked = wire::RemoveCollectionRequest { name: name.to_owned(), force };
        changed(self.client()?.remove_collection(request(asked, context)).await)
    }

    pub(crate) async fn holdings(
        &self,
        collection: &str,
        context: &CallContext,
    ) -> Result<Holdings, ToolError> {
        let mut asked = wire::ListHoldingsRequest {
            collection: collection.to_owned(),
            after_id: String::new(),
        };
        let mut documents = HashMap::new();
        loop {
            let page = request(asked.clone(), &context.within(SHORT_CALL));
            let page = self.client()?.list_holdings(page).await.map_err(outage)?.into_inner();
            fail_with(page.error)?;
            let Some(last) = page.holdings.last() else {
                return Ok(Holdings { documents, parser: page.parser });
            };
            asked.after_id.clone_from(&last.document_id);
            documents.extend(page.holdings.into_iter().map(|it| (it.document_id.clone(), it)));
        }
    }

    pub(crate) async fn remove_synced(
        &self,
        collection: &str,
        id: &str,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        let asked = wire::RemoveSyncedRequest {
            collection: collection.to_owned(),
            document_id: id.to_owned(),
        };
        changed(self.client()?.remove_synced(request(asked, &context.within(SHORT_CALL))).await)
    }

    fn client(&self) -> Result<CollectionServiceClient<Channel>, ToolError> {
        Ok(CollectionServiceClient::new(self.channel()?)
            .max_decoding_message_size(MAX_MESSAGE_BYTES))
    }
}

fn outage(status: Status) -> ToolError {
    status_error(KNOWLEDGE, &status)
}

fn fail_with(error: Option<wire::ToolError>) -> Result<(), ToolError> {
    error.map(decode_error).map_or(Ok(()), Err)
}

fn changed(reply: Result<Response<CollectionChange>, Status>) -> Result<(), ToolError> {
    fail_with(reply.map_err(outage)?.into_inner().error)
}
