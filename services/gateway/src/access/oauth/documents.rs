//! Client ID metadata documents: a client whose id is the URL of its own description.
//!
//! Anyone can make the gateway fetch one, so the address, the size, the time and the number of
//! fetches are all bounded.

use std::{
    num::NonZeroUsize,
    time::{Duration, Instant},
};

use axum::http::{StatusCode, header::ACCEPT};
use lru::LruCache;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Semaphore;
use toolyard_base::outbound::{self, AddressGuard, Outbound};
use url::Url;

use super::{
    LARGEST_MESSAGE,
    clients::{Client, Metadata},
    failure::Failure,
};

const LONGEST_ID: usize = 512;
const FETCH_TIME: Duration = Duration::from_secs(5);
const MOST_FETCHES: usize = 8;
const REMEMBERED_FOR: Duration = Duration::from_secs(5 * 60);
const MOST_REMEMBERED: NonZeroUsize = NonZeroUsize::new(256).expect("it is not zero");

pub(crate) struct Documents {
    outbound: Outbound,
    fetches: Semaphore,
    remembered: Mutex<LruCache<String, (Instant, Client)>>,
}

impl Documents {
    /// Only a Toolyard that is on loopback itself, as on a developer's laptop, fetches from there.
    pub(crate) fn new(guard: &AddressGuard, is_on_loopback: bool) -> reqwest::Result<Self> {
        Ok(Self {
            outbound: Outbound::new(guard.public_only(is_on_loopback))?,
            fetches: Semaphore::new(MOST_FETCHES),
            remembered: Mutex::new(LruCache::sparse(MOST_REMEMBERED)),
        })
    }

    pub(super) async fn client(&self, id: &str) -> Result<Client, Failure> {
        let known = self.remembered.lock().get(id).cloned();
        if let Some((_, client)) = known.filter(|(fetched, _)| fetched.elapsed() < REMEMBERED_FOR) {
            return Ok(client);
        }
        let _fetching = self.fetches.try_acquire().map_err(|_| {
            Failure::new(
                "temporarily_unavailable",
                "Too many clients are being looked up. Try again shortly.",
            )
            .with_status(StatusCode::TOO_MANY_REQUESTS)
        })?;
        let client = self.fetch(id).await.map_err(|cause| {
            Failure::new(
                "invalid_client",
                format!("The client's metadata document is of no use. {cause}"),
            )
        })?;
        self.remembered.lock().put(id.to_owned(), (Instant::now(), client.clone()));
        Ok(client)
    }

    async fn fetch(&self, id: &str) -> Result<Client, String> {
        let url = Url::parse(id).ok().filter(|url| is_document_url(url) && url.as_str() == id);
        let url = url.ok_or("Its URL must be https, with a path and no fragment or password.")?;
        let request =
            self.outbound.client_for(&url).map_err(|error| error.message)?.get(url.clone());
        let unanswered = |error: reqwest::Error| outbound::explain(&url, &error).message;
        let request = request.header(ACCEPT, "application/json").timeout(FETCH_TIME);
        let mut response = request.send().await.map_err(unanswered)?;
        if response.status() != StatusCode::OK || *response.url() != url {
            return Err("Its URL must answer 200, with no redirect.".to_owned());
        }
        let body =
            outbound::read_within(&mut response, LARGEST_MESSAGE).await.map_err(unanswered)?;
        let body = body.ok_or(format!("It is over {} KiB.", LARGEST_MESSAGE >> 10))?;
        let document: Value = serde_json::from_slice(&body).map_err(|_| "It is not JSON.")?;
        if document["client_id"] != id {
            return Err("Its client_id is not its own URL.".to_owned());
        }
        let metadata =
            Metadata::deserialize(&document).map_err(|_| "A field has the wrong type.")?;
        let also = document["token_endpoint_auth_methods_supported"].as_array();
        if metadata.token_endpoint_auth_method.as_ref().is_some_and(|method| method != "none")
            && !also.is_some_and(|methods| methods.contains(&"none".into()))
        {
            return Err("It must allow the token_endpoint_auth_method none.".to_owned());
        }
        metadata.into_client().map_err(|failure| failure.description)
    }
}

fn is_document_url(url: &Url) -> bool {
    url.scheme() == "https"
        && url.as_str().len() <= LONGEST_ID
        && url.path() != "/"
        && url.fragment().is_none()
        && url.username().is_empty()
        && url.password().is_none()
}
