//! The background task that keeps a connection open and its list of tools fresh.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use http::HeaderMap;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use toolyard_tools::{Changes, Secrets, ToolError, ToolList};

use super::{
    connection::Connection,
    convert::{Setback, unreachable},
    notifications::Ears,
    pace::{Outcome, Pace},
};

/// Neither a flood of notifications nor one of calls makes us ask more often.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// Leaves room for the 10 s that rmcp gives an older server to ignore `server/discover`.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(20);

/// Makes a fresh connection each time.
pub(super) type Connect =
    Box<dyn Fn(Ears) -> BoxFuture<'static, Result<Connection, Setback>> + Send + Sync>;

pub(super) struct Upkeep {
    pub(super) ears: Ears,
    /// What the headers sent to the server hold.
    pub(super) secrets: Secrets,
    status: watch::Sender<Status>,
    changes: watch::Sender<()>,
}

#[derive(Clone)]
pub(super) struct Link {
    pub(super) connection: Arc<Connection>,
    pub(super) tools: ToolList,
    pub(super) tasks: Arc<HashSet<String>>,
}

#[derive(Clone)]
enum Status {
    /// Not yet connected, or a call has failed in a way that puts the connection in doubt.
    Unknown,
    Up(Link),
    Down(ToolError),
    /// It has answered 401 or 429, so not even a call or a health check asks it before its time.
    Refusing(ToolError),
}

impl Upkeep {
    pub(super) fn new(name: String, headers: &HeaderMap) -> Self {
        let headers =
            headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        Self {
            ears: Ears::of(&name),
            secrets: Secrets::of_headers(headers),
            status: watch::Sender::new(Status::Unknown),
            changes: watch::Sender::new(()),
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.ears.server
    }

    pub(super) fn changes(&self) -> Changes {
        self.changes.subscribe()
    }

    /// The working connection. If there is none, waits for the outcome of one more attempt.
    pub(super) async fn link(&self) -> Result<Link, ToolError> {
        let mut status = self.status.subscribe();
        match &*status.borrow_and_update() {
            Status::Up(link) => return Ok(link.clone()),
            Status::Refusing(error) => return Err(error.clone()),
            Status::Down(_) => self.ears.tools_changed.notify_one(),
            Status::Unknown => {}
        }
        loop {
            status.changed().await.map_err(ToolError::internal)?;
            match &*status.borrow_and_update() {
                Status::Up(link) => return Ok(link.clone()),
                Status::Down(error) | Status::Refusing(error) => return Err(error.clone()),
                Status::Unknown => {}
            }
        }
    }

    /// Has `link` tested, and replaced if need be, before anyone uses it again.
    pub(super) fn suspect(&self, link: &Link) {
        self.status.send_if_modified(|status| {
            let is_current =
                matches!(status, Status::Up(now) if Arc::ptr_eq(&now.connection, &link.connection));
            if is_current {
                *status = Status::Unknown;
                self.ears.tools_changed.notify_one();
            }
            is_current
        });
    }

    pub(super) async fn run(self: Arc<Self>, connect: Connect) {
        let (mut last, mut pace) = (Status::Unknown, Pace::default());
        // A server that restarts tells nobody, so only asking again finds its new tools.
        loop {
            let old = if let Status::Up(link) = &last { Some(link) } else { None };
            let renewed = timeout(REFRESH_TIMEOUT, self.renew(old, &connect)).await;
            let silent = |_| Err(unreachable(self.name(), "it does not answer").into());
            let (new, outcome, asked) = match renewed.unwrap_or_else(silent) {
                Ok((link, fresh_for)) => {
                    let is_same = old.is_some_and(|old| old.tools == link.tools);
                    (
                        Status::Up(link),
                        if is_same { Outcome::Unchanged } else { Outcome::Changed },
                        fresh_for,
                    )
                }
                Err(Setback { error, refuses_for, .. }) => {
                    let error = self.secrets.hide_in_error(error);
                    if matches!(last, Status::Unknown | Status::Up(_)) {
                        tracing::warn!("{error}");
                    }
                    match refuses_for {
                        Some(asked) => (Status::Refusing(error), Outcome::Refused, asked),
                        None => (Status::Down(error), Outcome::Failed, Duration::ZERO),
                    }
                }
            };
            self.status.send_replace(new.clone());
            if outcome == Outcome::Changed || (old.is_some() && outcome != Outcome::Unchanged) {
                self.changes.send_replace(());
            }
            last = new;
            let wait = pace.wait_after(outcome, asked);
            if outcome == Outcome::Refused {
                sleep(wait).await;
                continue;
            }
            sleep(SHORTEST_INTERVAL).await;
            let _ = timeout(wait, self.ears.tools_changed.notified()).await;
        }
    }

    /// The link, and how long its list will hold.
    async fn renew(
        &self,
        old: Option<&Link>,
        connect: &Connect,
    ) -> Result<(Link, Duration), Setback> {
        if let Some(Link { connection, .. }) = old {
            match list_on(connection.clone()).await {
                Err(Setback { refuses_for: None, .. }) => {}
                outcome => return outcome,
            }
        }
        list_on(connect(self.ears.clone()).await?.into()).await
    }
}

async fn list_on(connection: Arc<Connection>) -> Result<(Link, Duration), Setback> {
    let listing = connection.list().await?;
    Ok((Link { connection, tools: listing.tools, tasks: listing.tasks }, listing.fresh_for))
}
