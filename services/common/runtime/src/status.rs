//! The health of a whole deployment: each service adds that of the services behind it to its own.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::future::join_all;
use serde::Serialize;
use toolyard_proto::current as wire;
use toolyard_tools::CallContext;
use utoipa::ToSchema;

use crate::{
    Check, HealthCheck, Host, VERSION,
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

/// The health of one service: that of its worst replica.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ServiceStatus {
    service: String,
    status: Status,
    /// Null if the service did not answer.
    version: Option<String>,
    /// How many replicas answered.
    replicas: u32,
    checks: BTreeMap<String, Check>,
    /// What is wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
}

impl StackStatus {
    pub async fn gather(host: &Host, checks: &[Arc<dyn HealthCheck>]) -> Self {
        let services = gather(host.name, checks, OUTER_PATIENCE).await;
        let worst = services.iter().map(|service| service.status).max();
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
    let faults: Vec<_> = (own.checks.values())
        .filter_map(|check| Some(format!("{}: {}", check.name, check.detail.as_ref()?)))
        .collect();
    let own = ServiceStatus {
        service: name.to_owned(),
        status: own.status,
        version: Some(VERSION.to_owned()),
        replicas: 1,
        checks: own.checks,
        detail: (!faults.is_empty()).then(|| faults.join("; ")),
    };
    std::iter::once(own).chain(behind.concat()).collect()
}

/// Makes one list of what each replica of the service `name` answered, or why it did not.
pub(crate) fn merge(
    name: &str,
    answers: Vec<Result<wire::GetStatusResponse, String>>,
) -> Vec<ServiceStatus> {
    let answered = answers.iter().flatten().count();
    let silent = |detail| ServiceStatus {
        service: name.to_owned(),
        status: if answered == 0 { Status::Unhealthy } else { Status::Degraded },
        version: None,
        replicas: 0,
        checks: BTreeMap::new(),
        detail: Some(detail),
    };
    let mut merged = Vec::<ServiceStatus>::new();
    for answer in answers {
        let mut services = match answer {
            Ok(answer) => answer.services.into_iter().map(Into::into).collect(),
            Err(detail) => vec![silent(detail)],
        };
        if let Some(own) = services.first_mut() {
            (own.service, own.replicas) = (name.to_owned(), answered as u32);
        }
        for service in services {
            match merged.iter_mut().find(|known| known.service == service.service) {
                Some(known) if service.status > known.status => *known = service,
                Some(_) => {}
                None => merged.push(service),
            }
        }
    }
    merged
}

impl From<ServiceStatus> for wire::ServiceStatus {
    fn from(status: ServiceStatus) -> Self {
        let ServiceStatus { service, status, version, replicas, checks, detail } = status;
        let encode = |Check { name, status, detail }| wire::HealthCheck {
            name,
            health: encode_health(status),
            detail,
        };
        let checks = checks.into_values().map(encode).collect();
        Self { service, health: encode_health(status), version, checks, detail, replicas }
    }
}

impl From<wire::ServiceStatus> for ServiceStatus {
    fn from(given: wire::ServiceStatus) -> Self {
        let status = decode_health(given.health());
        let wire::ServiceStatus { service, version, checks, detail, replicas, .. } = given;
        let decode = |check: wire::HealthCheck| {
            let status = decode_health(check.health());
            (check.name.clone(), Check { name: check.name, status, detail: check.detail })
        };
        let checks = checks.into_iter().map(decode).collect();
        Self { service, status, version, replicas, checks, detail }
    }
}

fn encode_health(status: Status) -> i32 {
    match status {
        Status::Healthy => wire::Health::Healthy.into(),
        Status::Degraded => wire::Health::Degraded.into(),
        Status::Unhealthy => wire::Health::Unhealthy.into(),
    }
}

fn decode_health(health: wire::Health) -> Status {
    match health {
        wire::Health::Healthy => Status::Healthy,
        wire::Health::Degraded | wire::Health::Unspecified => Status::Degraded,
        wire::Health::Unhealthy => Status::Unhealthy,
    }
}
