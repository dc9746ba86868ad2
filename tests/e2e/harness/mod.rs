//! Starts the real programs, each test's on ports and data of its own.

mod collector;
mod cutter;
mod embedded;
mod gitea;
mod http;
mod issuer;
mod locked;
mod open_meteo;
pub(crate) mod people;
mod process;
mod proxy;
mod site;
mod tmux;

use std::time::Duration;

pub(crate) use self::{
    collector::Collector,
    cutter::{Cut, Cutter},
    embedded::Embedded,
    gitea::{Account, Gitea},
    http::{Client, Reply},
    issuer::Issuer,
    locked::Locked,
    process::{Launch, Process},
    proxy::Proxy,
    site::{Site, Stack},
    tmux::Tmux,
};

/// Far longer than anything takes; it only turns a hang into a failure.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// Tries `condition` until it holds.
pub(crate) async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(PATIENCE, waiting).await.unwrap_or_else(|_| panic!("never saw {what}"));
}

/// Serves a mock on a free loopback port until the test ends, and returns its base URL.
pub(crate) fn serve_mock(router: axum::Router) -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}
