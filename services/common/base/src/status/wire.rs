use toolyard_proto::current as wire;

use super::ServiceStatus;
use crate::{Check, health::Status};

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
