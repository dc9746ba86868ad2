//! The terminal UI of `toolyard chat`. [`App`] holds its state and does no I/O; this file does.

mod app;
mod documents;
mod entry;
mod page;
mod prompt;
mod screen;
#[cfg(test)]
mod tests;
mod transcript;
mod view;

use std::{
    env,
    io::{self, IsTerminal},
    pin::pin,
    time::Duration,
};

use crossterm::event::EventStream;
use futures::{
    FutureExt, StreamExt,
    stream::{self, BoxStream},
};
use reqwest::Method;
use serde_json::Value;
use tokio::time::{MissedTickBehavior, interval};
use toolyard_runtime::termination;

use self::{
    app::{Action, App},
    documents::SERVICES,
    screen::Screen,
};
use crate::{
    chat::{Conversation, Reply, Update},
    client::{BACKEND_PORT, Client},
};

const FRAME_TIME: Duration = Duration::from_millis(80);
const DOCUMENT_TIMEOUT: Duration = Duration::from_secs(10);

/// Whether there is a terminal to take over.
pub(crate) fn is_possible() -> bool {
    io::stdin().is_terminal()
        && io::stdout().is_terminal()
        && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Shows `past` and chats until the user quits. Returns the conversation's id, if it was kept.
pub(crate) async fn run(
    mut conversation: Conversation,
    past: Vec<(String, Reply)>,
) -> anyhow::Result<Option<String>> {
    let mut app = App::new(conversation.backend.address(), conversation.agent.clone(), past);
    let mut terminated = pin!(termination()?);
    let mut screen = Screen::enter()?;
    let mut events = EventStream::new();
    let mut frames = interval(FRAME_TIME);
    frames.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut turn, mut document) = (idle(), idle());
    let mut needs_drawing = true;
    loop {
        if needs_drawing {
            screen.draw(|frame| view::draw(&mut app, frame))?;
        }
        needs_drawing = true;
        tokio::select! {
            event = events.next() => {
                match event.transpose()?.map_or(Some(Action::Quit), |event| app.handle(event)) {
                    None => {}
                    Some(Action::Send(say)) => turn = conversation.stream(&say),
                    Some(Action::HangUp) => turn = idle(),
                    Some(Action::Forget) => {
                        conversation.forget();
                        turn = idle();
                    }
                    Some(Action::Fetch(service)) => document = fetch(&conversation.backend, service),
                    Some(Action::Redraw) => screen.clear()?,
                    Some(Action::Quit) => break,
                }
            }
            Some(update) = turn.next() => {
                match &update {
                    Ok(Update::Began(id)) => conversation.id = Some(id.clone()),
                    Ok(Update::Done(reply)) => conversation.follow(reply),
                    _ => {}
                }
                app.update(update);
                // A fast stream is drawn once a frame, not once a word.
                needs_drawing = !app.is_busy();
            }
            Some((service, fetched)) = document.next() => app.documents.show(service, fetched),
            _ = frames.tick(), if app.is_busy() => app.tick(FRAME_TIME),
            () = &mut terminated => break,
        }
    }
    Ok(conversation.id)
}

fn idle<T: Send + 'static>() -> BoxStream<'static, T> {
    stream::pending().boxed()
}

/// The OpenAPI document of one of [`SERVICES`].
fn fetch(backend: &Client, service: usize) -> BoxStream<'static, (usize, anyhow::Result<Value>)> {
    let client = backend.neighbour(BACKEND_PORT, SERVICES[service].1);
    let request = client.request(Method::GET, &["openapi.json"]).timeout(DOCUMENT_TIMEOUT);
    async move { (service, client.json(request).await) }.into_stream().fuse().boxed()
}
