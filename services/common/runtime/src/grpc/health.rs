//! The standard health service, and the status service, both from the same checks as `/health`.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream::BoxStream};
use tonic::{Request, Response, Status};
use tonic_health::pb::{
    HealthCheckRequest, HealthCheckResponse, health_check_response::ServingStatus,
    health_server::Health,
};
use toolyard_proto::current::{
    GetStatusRequest, GetStatusResponse, status_service_server::StatusService,
};

use crate::{HealthCheck, Host, health, status};

/// The name that is `SERVING` until the replica begins to drain. Watching it runs no checks.
pub(super) const ACCEPTING: &str = "toolyard.accepting";
const WATCH_PERIOD: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct HealthDoor {
    pub(super) host: Host,
    pub(super) checks: Arc<[Arc<dyn HealthCheck>]>,
}

impl HealthDoor {
    async fn current(&self, question: &HealthCheckRequest) -> HealthCheckResponse {
        let is_serving = !self.host.draining.is_cancelled()
            && (question.service == ACCEPTING
                || health::report(self.host.name, &self.checks).await.status
                    != health::Status::Unhealthy);
        let status = if is_serving { ServingStatus::Serving } else { ServingStatus::NotServing };
        HealthCheckResponse { status: status.into() }
    }
}

#[tonic::async_trait]
impl Health for HealthDoor {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<HealthCheckResponse>, Status> {
        Ok(Response::new(self.current(request.get_ref()).await))
    }

    async fn watch(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<Self::WatchStream>, Status> {
        let (door, question) = (self.clone(), request.into_inner());
        let changes = async_stream::stream! {
            let mut last = None;
            loop {
                let was_draining = door.host.draining.is_cancelled();
                let current = door.current(&question).await;
                if last.replace(current.status) != Some(current.status) {
                    yield Ok(current);
                }
                if was_draining {
                    std::future::pending::<()>().await;
                }
                let _ = tokio::time::timeout(WATCH_PERIOD, door.host.draining.cancelled()).await;
            }
        };
        Ok(Response::new(changes.take_until(self.host.stopping().cancelled_owned()).boxed()))
    }
}

#[tonic::async_trait]
impl StatusService for HealthDoor {
    async fn get_status(
        &self,
        _: Request<GetStatusRequest>,
    ) -> Result<Response<GetStatusResponse>, Status> {
        let services = status::gather(self.host.name, &self.checks, status::INNER_PATIENCE).await;
        Ok(Response::new(GetStatusResponse {
            services: services.into_iter().map(Into::into).collect(),
        }))
    }
}
