//! Gets a new access token once, however many calls and replicas need it. An authorization server
//! takes the second use of a refresh token for theft, and ends the connection.

use std::{sync::Arc, time::Duration};

use toolyard_tools::ToolError;

use super::{
    Access,
    provider::{Failure, Provider, REQUEST_TIME},
    table::{Connection, Held},
};
use crate::store::now;

/// Only the lease of a replica that has died runs out.
const LEASE: Duration = REQUEST_TIME.saturating_mul(2);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

impl Access {
    /// The connection, once its version is no longer `stale`. The caller bounds the wait.
    pub(super) async fn renew(
        self: &Arc<Self>,
        holder: &str,
        stale: &str,
    ) -> Result<Connection, ToolError> {
        loop {
            let connection = self.read(holder).await?.ok_or_else(|| self.ended(holder))?;
            let is_leased = connection.lease_until > now();
            if connection.version != stale {
                return Ok(connection);
            } else if is_leased && connection.failure.is_empty() {
                tokio::time::sleep(POLL_INTERVAL).await;
            } else if is_leased && connection.is_refused {
                return Err(self.refused(holder, &connection.failure));
            } else if is_leased {
                return Err(ToolError::unavailable(connection.failure));
            } else {
                // In a task of its own, so that a call that is cancelled loses no token.
                let renewing = self.clone().renew_if_first(holder.to_owned(), connection);
                tokio::spawn(renewing).await.map_err(ToolError::internal)??;
            }
        }
    }

    async fn renew_if_first(
        self: Arc<Self>,
        holder: String,
        connection: Connection,
    ) -> Result<(), ToolError> {
        let Connection { version, held, .. } = connection;
        if !self.lease(&holder, &version, LEASE).await? {
            return Ok(());
        }
        let row = (holder.as_str(), version.as_str());
        let saved = match self.fetch_tokens(held.unwrap_or_default()).await {
            Ok(held) => self.save_renewed(&holder, &version, &held).await,
            Err(Failure::Revoked(_)) if self.takes_connections() => {
                self.end(&holder, &version).await
            }
            Err(Failure::Revoked(cause) | Failure::Refused(cause)) => {
                self.save_failure(row, &cause, true, PAUSE_AFTER_FAILURE).await
            }
            Err(Failure::Passing(cause)) => {
                let cause = format!("No token for {} could be had. {cause}", self.source);
                self.save_failure(row, &cause, false, PAUSE_AFTER_FAILURE).await
            }
        };
        saved.map(drop)
    }

    async fn fetch_tokens(&self, old: Held) -> Result<Held, Failure> {
        let outbound = &self.connections.outbound;
        match (old.provider, old.refresh_token) {
            (Some(mut provider), Some(token)) if self.takes_connections() => {
                if let Some(secret) = &self.terms.secret {
                    // An admin may have changed it since.
                    provider.secret = Some(secret.0.clone());
                }
                provider.refresh(outbound, token).await
            }
            _ => {
                let provider = Provider::given(&self.terms);
                let provider =
                    provider.ok_or_else(|| Failure::Refused("It has no `token_url`.".into()))?;
                provider.for_itself(outbound, &self.terms.auth.scopes).await
            }
        }
    }
}
