use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::Serialize;
use toolyard_tools::CallContext;
use utoipa::ToSchema;

use crate::{ServiceStatus, VERSION};

const LONGEST_CHECK: Duration = Duration::from_secs(3);

/// Reports on the stores and services that a service relies on.
#[async_trait]
pub trait HealthCheck: Send + Sync + 'static {
    /// A check that takes over three seconds makes the service unhealthy.
    async fn check(&self) -> Vec<Check>;

    /// The health of the Toolyard services that this checks, and of those behind them.
    async fn services_behind(&self, _context: &CallContext) -> Vec<ServiceStatus> {
        Vec::new()
    }
}

/// The state of one thing that a service relies on.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Check {
    #[serde(skip)]
    pub(crate) name: String,
    pub(crate) status: Status,
    /// What is wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = HealthStatus)]
pub enum Status {
    Healthy,
    Degraded,
    Unhealthy,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Health)]
pub struct Report {
    pub status: Status,
    service: &'static str,
    version: &'static str,
    pub checks: BTreeMap<String, Check>,
}

impl Check {
    pub fn healthy(name: impl Into<String>) -> Self {
        Self { name: name.into(), status: Status::Healthy, detail: None }
    }

    /// Something is down, but the service still does part of its work.
    pub fn degraded(name: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { name: name.into(), status: Status::Degraded, detail: Some(detail.into()) }
    }

    /// The service's own store is down.
    pub fn unhealthy(name: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { name: name.into(), status: Status::Unhealthy, detail: Some(detail.into()) }
    }
}

pub async fn report(service: &'static str, checks: &[Arc<dyn HealthCheck>]) -> Report {
    let running = checks.iter().map(|check| async {
        let late = |_| vec![Check::unhealthy("timeout", "a health check took over 3 s")];
        tokio::time::timeout(LONGEST_CHECK, check.check()).await.unwrap_or_else(late)
    });
    let checks: Vec<Check> = futures::future::join_all(running).await.concat();
    Report {
        status: checks.iter().map(|check| check.status).max().unwrap_or(Status::Healthy),
        service,
        version: VERSION,
        checks: checks.into_iter().map(|check| (check.name.clone(), check)).collect(),
    }
}
