//! Several processes of each service, while they come and go.

mod balancing;
mod failures;
mod overload;
mod postgres;
mod traffic;

use futures::future::join_all;
use serde_json::{Value, json};

use crate::harness::{Client, Launch, Process, Site, eventually};

/// A site with ports for `N` replicas of each service, all of which its programs know.
pub(crate) struct Fleet<const N: usize> {
    site: Site,
    /// Each lends its ports to one replica of every service.
    berths: [Site; N],
}

impl<const N: usize> Fleet<N> {
    pub(crate) fn new(site: Site, tool_services: &[&str]) -> Self {
        let berths = [(); N].map(|()| Site::new());
        let addresses = |service: &str| {
            let address = |berth: &Site| format!("127.0.0.1:{}", berth.port(service) + 10_000);
            berths.each_ref().map(address).join(" ")
        };
        let services = tool_services.iter().map(|name| format!("{name}={}", addresses(name)));
        let site = site
            .with("TOOLYARD_SERVICES", services.collect::<Vec<_>>().join(","))
            .with("TOOLYARD_GATEWAY_ADDRESS", addresses("gateway"));
        Self { site, berths }
    }

    fn launch(&self, service: &str, replica: usize) -> Launch {
        self.site.program(service, &[]).with("TOOLYARD_PORT", self.berths[replica].port(service))
    }

    pub(crate) async fn start(&self, service: &str, replica: usize) -> Process {
        self.launch(service, replica).start(service).await
    }

    /// Starts every replica of a service at the same moment.
    pub(crate) async fn start_all(&self, service: &str) -> Vec<Process> {
        join_all((0..N).map(|replica| self.start(service, replica))).await
    }

    pub(crate) fn clients(&self, service: &str) -> [Client; N] {
        self.berths.each_ref().map(|berth| berth.client(service))
    }

    /// How many calls of `tool` each replica of `service` has run.
    async fn calls(&self, service: &str, tool: &str) -> Vec<u64> {
        let series = format!(r#"toolyard_tool_call_duration_seconds_count{{tool="{tool}"}}"#);
        join_all(self.clients(service).iter().map(|client| client.metric(&series))).await
    }

    /// Calls a tool through `front` until every replica of `service` has had such a call.
    async fn reach_all(&self, front: &Client, service: &str, tool: &str, arguments: Value) {
        eventually("a call on every replica", async || {
            front.call(tool, arguments.clone()).await.ok();
            !self.calls(service, tool).await.contains(&0)
        })
        .await;
    }
}

fn user(name: &str) -> Value {
    json!({"name": name, "email": "someone@example.com"})
}

fn sum() -> Value {
    json!({"a": 2, "b": 3})
}
