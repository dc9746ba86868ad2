//! One handshake's worth of talking to a server.

use std::{sync::Arc, time::Duration};

use rmcp::{
    ClientLifecycleMode, ClientServiceExt, Peer, RoleClient,
    model::{ProtocolVersion, ServerCapabilities, SubscriptionFilter},
    service::{ClientCacheConfig, RunningService},
    transport::Transport,
};
use serde_json::Value;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use toolyard_tools::{Shelf, ToolError};

use super::{
    convert::{self, Setback},
    listing::{self, Listing, Shelves},
    notifications::{Ears, Listening},
    questions::Client,
};

const SHORTEST_RESUBSCRIPTION: Duration = Duration::from_secs(2);
const LONGEST_RESUBSCRIPTION: Duration = Duration::from_secs(15 * 60);

/// Closes when it is dropped, which a call in flight delays.
pub(super) struct Connection {
    pub(super) name: Arc<str>,
    service: RunningService<RoleClient, Client>,
    capabilities: ServerCapabilities,
    pub(super) is_stateless: bool,
    shelves: Shelves,
    _subscription: Option<AbortOnDropHandle<()>>,
}

impl Connection {
    /// Tries the newest revision, and then those that have sessions.
    pub(super) async fn open<T: Transport<RoleClient> + 'static>(
        ears: &Ears,
        open: impl Fn() -> std::io::Result<T>,
    ) -> Result<Self, Setback> {
        let transport = || open().map_err(|error| convert::unreachable(&ears.server, error));
        let newest = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        let first = match Self::greet(ears, transport()?, newest).await {
            Ok(connection) => return Ok(connection),
            Err(setback) => setback,
        };
        // `Auto` falls back only after one kind of refusal. An older server may instead name its
        // own revisions, answer with an HTTP error, or exit.
        let second = Self::greet(ears, transport()?, ClientLifecycleMode::Initialize).await;
        second.map_err(|second| if first.refuses_for.is_some() { first } else { second })
    }

    pub(super) async fn greet<T: Transport<RoleClient> + 'static>(
        ears: &Ears,
        transport: T,
        mode: ClientLifecycleMode,
    ) -> Result<Self, Setback> {
        let (name, shelves) = (ears.server.clone(), Shelves::default());
        let transport = Listening::new(transport, ears.clone(), shelves.clone());
        let service = Client.serve_with_lifecycle(transport, mode).await;
        let service = service.map_err(|error| Setback::of_handshake(&name, &error))?;
        // A cached list would hide a restart.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        let server = service.peer_info();
        let capabilities = server.as_ref().map(|it| it.capabilities.clone()).unwrap_or_default();
        let is_stateless =
            server.is_some_and(|it| it.protocol_version >= ProtocolVersion::NO_INITIALIZE);
        let lists = SubscriptionFilter::builder().tools_list_changed().prompts_list_changed();
        let lists = lists.resources_list_changed().build().supported_by(&capabilities);
        let subscription = (is_stateless && lists != SubscriptionFilter::default()).then(|| {
            AbortOnDropHandle::new(tokio::spawn(subscribe(service.peer().clone(), lists)))
        });
        Ok(Self { name, service, capabilities, is_stateless, shelves, _subscription: subscription })
    }

    pub(super) fn peer(&self) -> &Peer<RoleClient> {
        self.service.peer()
    }

    pub(super) fn has_completions(&self) -> bool {
        self.capabilities.completions.is_some()
    }

    pub(super) async fn list(&self) -> Result<Listing, Setback> {
        let listing = listing::tools(self.peer(), &self.capabilities).await;
        listing.map_err(|error| Setback::of_request(&self.name, error))
    }

    pub(super) async fn browse(&self, shelf: Shelf) -> Result<Option<Vec<Value>>, ToolError> {
        let is_offered = match shelf {
            Shelf::Resources | Shelf::Templates => self.capabilities.resources.is_some(),
            Shelf::Prompts => self.capabilities.prompts.is_some(),
        };
        if !is_offered {
            return Ok(None);
        }
        let entries = self.shelves.read(self.peer(), shelf).await;
        entries.map(Some).map_err(|error| convert::request_error(&self.name, error))
    }
}

/// A stateless server sends notifications only to a client that holds a subscription open.
async fn subscribe(peer: Peer<RoleClient>, lists: SubscriptionFilter) {
    let mut pause = SHORTEST_RESUBSCRIPTION;
    loop {
        let began = Instant::now();
        if let Ok(mut subscription) = peer.listen(lists.clone()).await {
            // The transport has already acted on each of them.
            while let Ok(Some(_)) = subscription.next().await {}
        }
        // Some servers and proxies end each one at once.
        if began.elapsed() > LONGEST_RESUBSCRIPTION {
            pause = SHORTEST_RESUBSCRIPTION;
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_RESUBSCRIPTION.min(2 * pause);
    }
}
