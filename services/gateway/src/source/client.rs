//! The client of one MCP server. It is made at first use, and can be put away when idle.

use std::{ops::Deref, sync::Arc, time::Duration};

use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use toolyard_runtime::McpToolset;

pub(super) struct Client {
    connect: Box<dyn Fn() -> McpToolset + Send + Sync>,
    state: watch::Sender<State>,
}

struct State {
    client: Option<Arc<McpToolset>>,
    users: usize,
    last_used: Instant,
}

/// Keeps the client from being put away.
pub(super) struct InUse<'a> {
    client: Arc<McpToolset>,
    state: &'a watch::Sender<State>,
}

impl Client {
    pub(super) fn new(connect: impl Fn() -> McpToolset + Send + Sync + 'static) -> Self {
        let state = State { client: None, users: 0, last_used: Instant::now() };
        Self { connect: Box::new(connect), state: watch::Sender::new(state) }
    }

    pub(super) fn wake(&self) -> InUse<'_> {
        let mut client = None;
        self.state.send_if_modified(|state| {
            let was_away = state.client.is_none();
            client = Some(state.client.get_or_insert_with(|| Arc::new((self.connect)())).clone());
            state.users += 1;
            was_away
        });
        InUse { client: client.expect("the closure has run"), state: &self.state }
    }

    /// The client if there is one. This does not count as a use.
    pub(super) fn if_awake(&self) -> Option<Arc<McpToolset>> {
        self.state.borrow().client.clone()
    }

    pub(super) async fn once_awake(&self) -> Option<Arc<McpToolset>> {
        self.state.subscribe().wait_for(|state| state.client.is_some()).await.ok()?.client.clone()
    }

    /// Returns once the client has gone unused for `idle_time`, and has been put away.
    pub(super) async fn put_away_after(&self, idle_time: Duration, may_go: impl Fn() -> bool) {
        loop {
            let left = idle_time.saturating_sub(self.state.borrow().last_used.elapsed());
            sleep(if left.is_zero() { idle_time } else { left }).await;
            let is_put_away = self.state.send_if_modified(|state| {
                let is_idle = state.users == 0 && state.last_used.elapsed() >= idle_time;
                state.client.take_if(|_| is_idle && may_go()).is_some()
            });
            if is_put_away {
                return;
            }
        }
    }
}

impl Deref for InUse<'_> {
    type Target = McpToolset;

    fn deref(&self) -> &McpToolset {
        &self.client
    }
}

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        self.state.send_if_modified(|state| {
            (state.users, state.last_used) = (state.users - 1, Instant::now());
            false
        });
    }
}
