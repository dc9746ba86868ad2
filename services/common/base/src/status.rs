#[cfg(feature = "proto")]
mod wire;

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Check, VERSION,
    health::{Report, Status},
};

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

#[doc(hidden)]
impl ServiceStatus {
    pub fn status(&self) -> Status {
        self.status
    }

    /// That of this replica of the service `name`.
    pub fn own(name: &str, own: Report) -> Self {
        let faults: Vec<_> = (own.checks.values())
            .filter_map(|check| Some(format!("{}: {}", check.name, check.detail.as_ref()?)))
            .collect();
        Self {
            service: name.to_owned(),
            status: own.status,
            version: Some(VERSION.to_owned()),
            replicas: 1,
            checks: own.checks,
            detail: (!faults.is_empty()).then(|| faults.join("; ")),
        }
    }

    /// Makes one list of what each replica of the service `name` answered, or why it did not.
    pub fn merge(name: &str, answers: Vec<Result<Vec<Self>, String>>) -> Vec<Self> {
        let answered = answers.iter().flatten().count();
        let silent = |detail| Self {
            service: name.to_owned(),
            status: if answered == 0 { Status::Unhealthy } else { Status::Degraded },
            version: None,
            replicas: 0,
            checks: BTreeMap::new(),
            detail: Some(detail),
        };
        let mut merged = Vec::<Self>::new();
        for answer in answers {
            let mut services = answer.unwrap_or_else(|detail| vec![silent(detail)]);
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
}
