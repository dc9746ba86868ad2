//! Running Cypher, and saying what went wrong.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use neo4rs::{ConfigBuilder, Error, Graph, Query, Row, Txn};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use toolyard_runtime::telemetry;
use toolyard_tools::ToolError;
use tracing::{Instrument, Span};

use super::pulse::Pulse;
use crate::store::Result;

/// neo4rs applies it to connecting and to every read, and so to the wait for the write lock too.
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub(crate) struct Neo4jConfig {
    pub uri: String,
    pub user: String,
    pub password: SecretString,
    pub database: Option<String>,
}

#[derive(Clone)]
pub(super) struct Connection {
    graph: Graph,
    pulse: Arc<Pulse>,
    /// The URI without any credentials that it held.
    address: String,
}

/// A query whose rows, if any, are a column named `row`. The prefix keeps its meaning on servers
/// whose default language is newer.
pub(super) fn cypher(text: impl Display) -> Query {
    Query::new(format!("CYPHER 5 {text}"))
}

pub(super) fn value<T: DeserializeOwned>(row: &Row) -> neo4rs::Result<T> {
    Ok(row.get("row")?)
}

impl Connection {
    pub(super) fn new(config: &Neo4jConfig) -> Result<Self> {
        let mut builder = ConfigBuilder::new()
            .uri(&config.uri)
            .user(&config.user)
            .password(config.password.expose_secret())
            .connection_timeout(TIMEOUT)
            .fetch_size(1000);
        if let Some(database) = &config.database {
            builder = builder.db(database.as_str());
        }
        let unusable = |cause| ToolError::invalid(format!("NEO4J_URI is not usable: {cause}"));
        let settings = builder.build().map_err(unusable)?;
        Ok(Self {
            graph: Graph::connect(settings.clone()).map_err(unusable)?,
            pulse: Arc::new(Pulse::new(settings)),
            address: config.uri.rsplit('@').next().unwrap_or_default().to_owned(),
        })
    }

    /// Runs a query that is safe to repeat, in a transaction of its own.
    pub(super) async fn rows<T: DeserializeOwned>(&self, query: Query) -> Result<Vec<T>> {
        let attempt = || async {
            let (mut stream, mut rows) = (self.graph.execute(query.clone()).await?, Vec::new());
            while let Some(row) = stream.next().await? {
                rows.push(value(&row)?);
            }
            Ok(rows)
        };
        let backoff =
            ConstantBuilder::new().with_delay(Duration::from_millis(50)).with_max_times(5);
        self.finish(self.span(&query), attempt.retry(backoff).when(is_race)).await
    }

    /// Values travel as parameters, so a query's text holds none.
    pub(super) fn span(&self, query: &Query) -> Span {
        let words: Vec<&str> = query.query().split_whitespace().skip(2).collect();
        tracing::debug_span!(
            "cypher",
            otel.name = words.first().copied(),
            otel.kind = "client",
            db.system.name = "neo4j",
            db.operation.name = words.first().copied(),
            db.query.text = words.join(" "),
        )
    }

    /// Runs a query's `work` in its span.
    pub(super) async fn finish<T>(
        &self,
        span: Span,
        work: impl Future<Output = neo4rs::Result<T>>,
    ) -> Result<T> {
        self.watched(work).instrument(span.clone()).await.map_err(|error| {
            let class = if let Error::Neo4j(error) = &error { error.code() } else { "connection" };
            telemetry::record_failure(&span, class);
            self.failure(error)
        })
    }

    /// Gives up on `work` when the server has stopped answering at all.
    pub(super) fn watched<T>(
        &self,
        work: impl Future<Output = neo4rs::Result<T>>,
    ) -> impl Future<Output = neo4rs::Result<T>> {
        // The futures of neo4rs are large enough to overflow a stack in a debug build.
        let work = Box::pin(work);
        async move {
            tokio::select! {
                biased;
                outcome = work => outcome,
                error = self.pulse.stopped() => Err(error),
            }
        }
    }

    pub(super) async fn start_transaction(&self) -> Result<Txn> {
        self.watched(self.graph.start_txn()).await.map_err(|error| self.failure(error))
    }

    pub(super) fn failure(&self, error: Error) -> ToolError {
        let address = &self.address;
        let unavailable =
            |cause: &dyn Display| format!("Neo4j at {address} (NEO4J_URI) is unavailable: {cause}");
        ToolError::unavailable(match error {
            Error::AuthenticationError(cause) => {
                format!("Neo4j at {address} refused NEO4J_USER and NEO4J_PASSWORD: {cause}")
            }
            Error::Neo4j(error) => format!("Neo4j at {address} failed: {}", error.message()),
            Error::IOError { detail } => unavailable(&detail),
            error => unavailable(&error),
        })
    }
}

/// Neo4j gives a query no snapshot: a node may vanish under it, or another replica may create the
/// same index.
fn is_race(error: &Error) -> bool {
    match error {
        Error::DeserializationError(_) => true,
        Error::Neo4j(error) => ["EntityNotFound", "AlreadyExists", "TransientError"]
            .iter()
            .any(|c| error.code().contains(c)),
        _ => false,
    }
}
