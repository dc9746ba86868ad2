//! What moved from the runtime to the base crate, used as a program of the release would use it.
//! `make check-release` compares names and traits, but neither types nor `From` impls.

use std::{path::PathBuf, time::Duration};

use reqwest::{RequestBuilder, Response, Url, header::HeaderMap};
use toolyard_proto::v1;
use toolyard_runtime::{
    Check, HealthCheck, ServiceStatus, Settings, SettingsError, TOOL_REQUEST_HEADER, VERSION,
    telemetry,
};
use toolyard_tools::CallContext;

const _: [&str; 2] = [VERSION, TOOL_REQUEST_HEADER];
const _: fn(&Settings) -> Result<(), SettingsError> = Settings::finish;
const _: fn(&Settings) -> PathBuf = Settings::data_dir;
const _: fn(&Settings, u16) -> u16 = Settings::port;
const _: fn(&Settings, &str) -> bool = Settings::flag;
const _: fn(&Settings, &str) -> Option<Url> = Settings::url;
const _: fn(&Settings, &str) -> Option<Vec<u8>> = Settings::list;
const _: [fn(&Settings, &str, usize) -> usize; 3] =
    [Settings::count, Settings::bytes, Settings::parse];
const _: fn(&Settings, &str, Duration) -> Duration = Settings::duration;
const _: fn() -> String = telemetry::trace_id;
const _: fn(&mut HeaderMap) = telemetry::inject;

async fn _send(request: RequestBuilder) -> reqwest::Result<Response> {
    telemetry::send(request).await
}

struct Relayed(v1::ServiceStatus);

#[async_trait::async_trait]
impl HealthCheck for Relayed {
    async fn check(&self) -> Vec<Check> {
        vec![Check::healthy("a"), Check::degraded("b", "slow"), Check::unhealthy("c", "down")]
    }

    async fn services_behind(&self, _: &CallContext) -> Vec<ServiceStatus> {
        vec![self.0.clone().into()]
    }
}

#[tokio::test]
async fn a_status_converts_to_and_from_the_released_message() {
    let health = v1::Health::Degraded.into();
    let checks = vec![v1::HealthCheck { name: "b".into(), health, detail: Some("slow".into()) }];
    let message = v1::ServiceStatus { service: "a".into(), health, checks, ..Default::default() };
    let context = CallContext::new(Duration::from_secs(1));
    let status = Relayed(message.clone()).services_behind(&context).await.remove(0);
    assert_eq!(v1::ServiceStatus::from(status), message);
}
