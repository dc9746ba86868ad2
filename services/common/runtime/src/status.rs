//! The health of a whole deployment: each service adds that of the services behind it to its own.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use serde::Serialize;
use toolyard_proto::current as wire;
use toolyard_tools::CallContext;
use utoipa::ToSchema;

use crate::{
    HealthCheck, Host, ServiceStatus,
    health::{self, Status},
};

/// Each hop waits longer than the next, so that the blame falls on the service that is slow.
pub(crate) const INNER_PATIENCE: Duration = Duration::from_secs(4);
const OUTER_PATIENCE: Duration = Duration::from_secs(6);

/// The health of a service and of every service behind it.
#[derive(Serialize, ToSchema)]
pub struct StackStatus {
    /// The worst among the services.
    status: Status,
    services: Vec<ServiceStatus>,
}

impl StackStatus {
    pub async fn gather(host: &Host, checks: &[Arc<dyn HealthCheck>]) -> Self {
        let services = gather(host.name, checks, OUTER_PATIENCE).await;
        let worst = services.iter().map(ServiceStatus::status).max();
        Self { status: worst.unwrap_or(Status::Healthy), services }
    }
}

/// The service's own health first.
pub(crate) async fn gather(
    name: &'static str,
    checks: &[Arc<dyn HealthCheck>],
    patience: Duration,
) -> Vec<ServiceStatus> {
    let context = CallContext::new(patience);
    let behind = join_all(checks.iter().map(|check| check.services_behind(&context)));
    let (own, behind) = tokio::join!(health::report(name, checks), behind);
    std::iter::once(ServiceStatus::own(name, own)).chain(behind.concat()).collect()
}

/// Makes one list of what each replica of the service `name` answered, or why it did not.
pub(crate) fn merge(
    name: &str,
    answers: Vec<Result<wire::GetStatusResponse, String>>,
) -> Vec<ServiceStatus> {
    let decode =
        |answer: wire::GetStatusResponse| answer.services.into_iter().map(Into::into).collect();
    ServiceStatus::merge(name, answers.into_iter().map(|answer| answer.map(decode)).collect())
}
