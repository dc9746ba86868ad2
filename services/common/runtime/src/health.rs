use async_trait::async_trait;
use tokio_util::sync::CancellationToken;
pub(crate) use toolyard_base::{Report, Status, report};

use crate::{Check, HealthCheck};

/// Makes a replica unready once it is told to stop.
pub(crate) struct Draining(pub(crate) CancellationToken);

#[async_trait]
impl HealthCheck for Draining {
    async fn check(&self) -> Vec<Check> {
        let draining = || Check::unhealthy("shutdown", "the replica is draining");
        self.0.is_cancelled().then(draining).into_iter().collect()
    }
}
