//! The tools of Toolyard's own services.

use std::{str::FromStr, sync::Arc};

use async_trait::async_trait;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::watch;
use toolyard_runtime::{
    Check, HealthCheck, Host, ServiceStatus, Settings,
    grpc::{Address, Channel, RemoteToolset},
};
use toolyard_tools::{
    CallContext, JsonObject, ToolError, ToolList, ToolOutput, Toolset, check_arguments,
};

use super::{PROBE_TIMEOUT, SourceTools};

pub(crate) const KNOWLEDGE: &str = "mcp-knowledge";
pub(crate) const DOCUMENT_SEARCH: &str = "query_knowledge_base";
const USUAL_SERVICES: [(&str, u16); 4] =
    [(KNOWLEDGE, 8001), ("mcp-users", 8090), ("mcp-math", 9000), ("mcp-utility", 9001)];
const SAMPLE_SERVICES: [&str; 3] = ["mcp-users", "mcp-math", "mcp-utility"];

/// A tool service's name and address.
pub(crate) struct Peer {
    name: String,
    address: Address,
}

pub(crate) struct BuiltinTools {
    services: Vec<Arc<ToolService>>,
}

struct ToolService {
    name: String,
    remote: RemoteToolset,
    /// Its latest list; `None` until it has been reached once.
    list: Mutex<Option<ToolList>>,
    changed: watch::Sender<()>,
}

impl Peer {
    pub(crate) fn read_all(settings: &Settings) -> Vec<Self> {
        let beside = |(name, port): (&str, u16)| Self {
            name: name.to_owned(),
            address: Address::beside(settings, port),
        };
        let mut peers: Vec<Self> =
            settings.list("TOOLYARD_SERVICES").unwrap_or_else(|| USUAL_SERVICES.map(beside).into());
        if settings.flag("TOOLYARD_NO_SAMPLE_TOOLS") {
            peers.retain(|peer| !SAMPLE_SERVICES.contains(&peer.name.as_str()));
        }
        peers
    }
}

impl FromStr for Peer {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, address) = text.split_once('=').ok_or("expected name=host:port")?;
        Ok(Self { name: name.to_owned(), address: address.parse()? })
    }
}

impl BuiltinTools {
    /// Lists the services that are up, and tells `changed` of any new list until the host stops.
    pub(crate) async fn connect(
        host: &Host,
        peers: Vec<Peer>,
        changed: watch::Sender<()>,
    ) -> Arc<Self> {
        let connect = |peer: Peer| ToolService {
            remote: RemoteToolset::new(host, &peer.name, &peer.address),
            name: peer.name,
            list: Mutex::default(),
            changed: changed.clone(),
        };
        let tools = Self { services: peers.into_iter().map(connect).map(Arc::new).collect() };
        for service in &tools.services {
            tokio::spawn(host.stopping().run_until_cancelled_owned(service.clone().follow()));
        }
        tools.reach_late_services().await;
        Arc::new(tools)
    }

    /// Each service, with its name.
    pub(crate) fn sources(&self) -> impl Iterator<Item = (&str, Arc<dyn SourceTools>)> {
        self.services.iter().map(|service| (service.name.as_str(), service.clone() as _))
    }

    pub(crate) fn channel_of(&self, name: &str) -> Option<Channel> {
        Some(self.services.iter().find(|service| service.name == name)?.remote.channel())
    }

    /// Tries each service that has never been reached, and returns the names of those still down.
    pub(crate) async fn reach_late_services(&self) -> Vec<&str> {
        let late = self.services.iter().filter(|service| service.list.lock().is_none());
        let attempts = late.map(|service| async move {
            let listing = service.list(&CallContext::new(PROBE_TIMEOUT)).await;
            listing.err().map(|_| service.name.as_str())
        });
        join_all(attempts).await.into_iter().flatten().collect()
    }
}

impl ToolService {
    async fn follow(self: Arc<Self>) {
        let Some(mut changes) = self.remote.changes() else { return };
        loop {
            // A failure means that the service is down, and its return is a change.
            let _ = self.list(&CallContext::new(PROBE_TIMEOUT)).await;
            if changes.changed().await.is_err() {
                return;
            }
        }
    }
}

#[async_trait]
impl Toolset for ToolService {
    async fn list(&self, context: &CallContext) -> Result<ToolList, ToolError> {
        let list = self.remote.list(context).await?;
        let mut latest = self.list.lock();
        if latest.as_ref() != Some(&list) {
            *latest = Some(list.clone());
            self.changed.send_replace(());
        }
        Ok(list)
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        self.remote.call(name, arguments, context).await
    }
}

#[async_trait]
impl SourceTools for ToolService {
    fn specs(&self) -> ToolList {
        self.list.lock().clone().unwrap_or_default()
    }

    fn identity(&self, tool: &str) -> Option<String> {
        Some(tool.to_owned())
    }

    /// Replicas come and go, and each gateway may know the service by other addresses.
    fn address(&self, _: &str) -> String {
        self.name.clone()
    }

    async fn check(
        &self,
        tool: &str,
        arguments: &JsonObject,
        _: &CallContext,
    ) -> Result<(), ToolError> {
        let specs = self.specs();
        let spec = specs.iter().find(|spec| spec.name == tool);
        spec.map_or(Ok(()), |spec| check_arguments(spec, arguments))
    }
}

#[async_trait]
impl HealthCheck for BuiltinTools {
    async fn check(&self) -> Vec<Check> {
        // A service that is reported healthy must have its tools in the list.
        let checks =
            join_all(self.services.iter().map(|service| service.remote.check())).await.concat();
        self.reach_late_services().await;
        checks
    }

    async fn services_behind(&self, context: &CallContext) -> Vec<ServiceStatus> {
        let asking = self.services.iter().map(|service| service.remote.services_behind(context));
        join_all(asking).await.concat()
    }
}
