//! `toolyard status` for people, and `toolyard health` for container engines.

use std::{process::ExitCode, time::Duration};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;
use toolyard_backend::Backend;
use toolyard_runtime::{Service, Settings, run_program};
use url::Url;

use crate::{
    client::ClientArgs,
    output::{printable, say, table},
};

/// Longer than a service's own checks may take.
const HEALTH_TIMEOUT: Duration = Duration::from_secs(5);
const STATUS_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Args)]
pub(crate) struct HealthArgs {
    /// The service's address, or its /health or /health/live
    #[arg(long)]
    url: Url,
}

#[derive(Deserialize)]
struct ServiceStatus {
    service: String,
    status: String,
    version: Option<String>,
    replicas: u32,
    detail: Option<String>,
}

/// Fails unless every service is healthy.
pub(crate) fn status(args: &ClientArgs) -> ExitCode {
    args.run(Backend::PORT, async |client| {
        let request = client.request(Method::GET, &["api", "status"]).timeout(STATUS_TIMEOUT);
        let reply = client.json(request).await?;
        let services = Vec::<ServiceStatus>::deserialize(&reply["services"])
            .context("the reply is not a Toolyard backend's")?;
        if args.json {
            say(serde_json::to_string_pretty(&reply)?)?;
        } else {
            let heading = ["SERVICE", "STATUS", "REPLICAS", "VERSION", ""].map(String::from).into();
            table(&std::iter::once(heading).chain(services.iter().map(row)).collect::<Vec<_>>())?;
        }
        let ailing = services.iter().filter(|service| service.status != "healthy").count();
        ensure!(ailing == 0, "not healthy: {ailing} of {} services", services.len());
        Ok(())
    })
}

/// Fails unless the service is ready: healthy or degraded, and not draining.
pub(crate) fn health(HealthArgs { url }: &HealthArgs) -> ExitCode {
    // It runs in a service's container, and must not take that service's settings for its own.
    run_program("toolyard", Ok(Settings::default()), async |_| {
        let mut url = url.clone();
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "--url must start with http:// or https://"
        );
        let path = url.path().trim_end_matches('/').to_owned();
        let is_whole = path.ends_with("/health") || path.ends_with("/health/live");
        url.set_path(&if is_whole { path } else { path + "/health" });

        let mut client = reqwest::Client::builder().no_proxy().timeout(HEALTH_TIMEOUT);
        if url.scheme() == "http" {
            // Reading the system's certificates would be most of the work.
            client = client.tls_certs_only([]);
        }
        let origin = url.origin().ascii_serialization();
        let response = client.build()?.get(url).send().await.map_err(|error| {
            anyhow!("{origin} does not answer: {}", anyhow::Error::new(error).root_cause())
        })?;
        let (code, report) = (response.status(), response.json().await.unwrap_or(Value::Null));
        match report["status"].as_str() {
            Some(status) if code.is_success() => Ok(say(status)?),
            _ => bail!("{origin} answered {code}{}", printable(&faults(&report))),
        }
    })
}

fn row(service: &ServiceStatus) -> Vec<String> {
    vec![
        service.service.clone(),
        service.status.clone(),
        service.replicas.to_string(),
        service.version.as_deref().unwrap_or("-").to_owned(),
        service.detail.as_deref().unwrap_or_default().replace('\n', " "),
    ]
}

/// What a health report or a problem document says is wrong, a line each.
fn faults(report: &Value) -> String {
    let checks = report["checks"].as_object().into_iter().flatten();
    let checks =
        checks.filter_map(|(name, check)| Some(format!("{name}: {}", check["detail"].as_str()?)));
    let problem = report["detail"].as_str().map(str::to_owned);
    checks.chain(problem).flat_map(|fault| ["\n  ".to_owned(), fault]).collect()
}
