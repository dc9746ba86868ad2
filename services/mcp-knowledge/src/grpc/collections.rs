//! Managing collections over gRPC, for the gateway.

use std::sync::Arc;

use futures::{TryStreamExt, future};
use tonic::{Request, Response, Status};
use toolyard_proto::current::collection_service_server::CollectionService;
use toolyard_proto::current::{self as wire, CollectionChange};
use toolyard_runtime::Identity;
use toolyard_runtime::grpc::encode_error;
use toolyard_tools::{Scope, ToolError};

use crate::base::KnowledgeBase;
use crate::collection::{Collection, check_changeable};
use crate::rights::Writable;
use crate::store::{Result, summaries};
use crate::writer::Removal;

const PAGE: usize = 1000;

type Reply<T> = std::result::Result<Response<T>, Status>;

pub(crate) struct Collections(pub Arc<KnowledgeBase>);

#[tonic::async_trait]
impl CollectionService for Collections {
    async fn list_collections(
        &self,
        request: Request<wire::ListCollectionsRequest>,
    ) -> Reply<wire::ListCollectionsResponse> {
        let (collections, error) = parted(self.list(&Identity::of(request.extensions())).await);
        Ok(Response::new(wire::ListCollectionsResponse { collections, error }))
    }

    async fn put_collection(
        &self,
        request: Request<wire::PutCollectionRequest>,
    ) -> Reply<CollectionChange> {
        changed(self.put(&Identity::of(request.extensions()), request.into_inner()).await)
    }

    async fn remove_collection(
        &self,
        request: Request<wire::RemoveCollectionRequest>,
    ) -> Reply<CollectionChange> {
        changed(self.remove(&Identity::of(request.extensions()), request.get_ref()).await)
    }

    async fn list_holdings(
        &self,
        request: Request<wire::ListHoldingsRequest>,
    ) -> Reply<wire::ListHoldingsResponse> {
        let listed = self.holdings(&Identity::of(request.extensions()), request.get_ref()).await;
        let (holdings, error) = parted(listed);
        Ok(Response::new(wire::ListHoldingsResponse {
            holdings,
            parser: self.0.parser.version(),
            error,
        }))
    }

    async fn remove_synced(
        &self,
        request: Request<wire::RemoveSyncedRequest>,
    ) -> Reply<CollectionChange> {
        let by = Identity::of(request.extensions());
        let wire::RemoveSyncedRequest { collection, document_id: id } = request.into_inner();
        let removing = async {
            let from = self.managed(&by, &collection).await?;
            self.0.remove(Removal { id, from, is_by_sync: true }).await.map(drop)
        };
        changed(removing.await)
    }
}

impl Collections {
    async fn managed(&self, by: &Identity, name: &str) -> Result<Writable> {
        by.require(Scope::Admin)?;
        check_changeable(name)?;
        self.0.writable(by.caller(), name).await
    }

    async fn list(&self, by: &Identity) -> Result<Vec<wire::ListedCollection>> {
        let rights = self.0.rights_now(by.caller()).await?;
        let sizes = self.0.store.sizes(&self.0.view(by.caller(), &[]).await?).await?;
        let listed = rights.readable().map(|collection| {
            let Collection { name, description, readers, writers } = collection.clone();
            wire::ListedCollection {
                documents: sizes.get(&name).map_or(0, |size| size.documents as u64),
                may_write: collection.is_written_by(by.caller()),
                collection: Some(wire::Collection { name, description, readers, writers }),
            }
        });
        Ok(listed.collect())
    }

    async fn put(&self, by: &Identity, request: wire::PutCollectionRequest) -> Result<()> {
        by.require(Scope::Admin)?;
        let wire::Collection { name, description, readers, writers } =
            request.collection.unwrap_or_default();
        let collection = Collection { name, description, readers, writers };
        self.0.put_collection(collection, request.is_new).await
    }

    async fn remove(&self, by: &Identity, request: &wire::RemoveCollectionRequest) -> Result<()> {
        let (base, from) = (&self.0, self.managed(by, &request.name).await?);
        let view = from.view();
        let added = summaries(&*base.store, &view)
            .try_fold(0, |sum, it| future::ok(sum + usize::from(it.origin.version.is_none())));
        if let (added @ 1.., false) = (added.await?, request.force) {
            return Err(ToolError::conflict(format!(
                "The collection holds documents that people added ({added}). Delete them first, or \
                 remove it with `force`."
            )));
        }
        let mut summaries = std::pin::pin!(summaries(&*base.store, &view));
        while let Some(summary) = summaries.try_next().await? {
            let is_by_sync = !request.force;
            base.remove(Removal { id: summary.id, from: from.clone(), is_by_sync }).await?;
        }
        base.writer.remove_collection(from).await?;
        base.rights_now(None).await.map(drop)
    }

    async fn holdings(
        &self,
        by: &Identity,
        request: &wire::ListHoldingsRequest,
    ) -> Result<Vec<wire::Holding>> {
        let view = self.managed(by, &request.collection).await?.view();
        let summaries = self.0.store.list(&view, &request.after_id, PAGE).await?;
        let holdings = summaries.into_iter().map(|summary| wire::Holding {
            document_id: summary.id,
            version: summary.origin.version,
            parser: summary.origin.parser,
        });
        Ok(holdings.collect())
    }
}

fn parted<T: Default>(outcome: Result<T>) -> (T, Option<wire::ToolError>) {
    outcome.map_or_else(|error| (T::default(), Some(encode_error(error))), |value| (value, None))
}

fn changed(outcome: Result<()>) -> Reply<CollectionChange> {
    Ok(Response::new(CollectionChange { error: parted(outcome).1 }))
}
