//! `toolyard connect`: a running deployment's MCP endpoint, on standard input and output.
//!
//! Messages pass as they are, so the client and the deployment agree on a revision between them.

mod credential;
mod endpoint;
mod failure;
mod headers;
mod replies;
mod session;

use std::{collections::HashMap, process::ExitCode, sync::Arc, time::Duration};

use clap::Args;
use futures::StreamExt;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    io::AsyncWriteExt,
    sync::{Semaphore, mpsc, oneshot},
};
use tokio_util::{
    codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead},
    sync::CancellationToken,
    task::TaskTracker,
};
use toolyard_runtime::{Settings, run_program};
use url::Url;

use self::{endpoint::Endpoint, failure::Failure, session::Link};
use crate::{access::saved_login::SavedLogin, client::GATEWAY_PORT};

const LARGEST_MESSAGE: usize = 64 << 20;
const MOST_RUNNING: usize = 256;
/// A cancellation travels apart from its request and may overtake it, so it is sent again after this.
const CANCELLATION_GAP: Duration = Duration::from_secs(1);

#[derive(Args)]
pub(crate) struct ConnectArgs {
    /// The MCP endpoint; with no path, its /mcp [default: that of `toolyard login`, or localhost]
    url: Option<Url>,
    /// To sign in, print the address to open, and start no browser
    #[arg(long)]
    no_browser: bool,
}

/// Takes the messages for the client.
type Output = mpsc::Sender<Value>;

struct Bridge {
    link: Arc<Link>,
    /// The requests that still need an answer, by id, each with the way to cancel it.
    running: Mutex<HashMap<String, oneshot::Sender<Value>>>,
    /// For notifications and answers. They do not share the requests' places, which may wait for them.
    places: Arc<Semaphore>,
    tasks: TaskTracker,
    input_ended: CancellationToken,
}

pub(crate) fn run(args: ConnectArgs) -> ExitCode {
    run_program("toolyard", Ok(Settings::from_env()), async |settings| {
        let usual = format!("http://localhost:{}", settings.port(GATEWAY_PORT));
        settings.finish()?;
        let key = settings.text("TOOLYARD_API_KEY");
        let url = match (args.url, key.or(settings.text("TOOLYARD_PORT_OFFSET"))) {
            (Some(url), _) => url,
            (None, Some(_)) => usual.parse()?,
            (None, None) => SavedLogin::load()?.map_or(usual, |login| login.gateway).parse()?,
        };
        let (output, messages) = mpsc::channel(16);
        let bridge = Arc::new(Bridge {
            link: Link::new(Endpoint::new(url, key, !args.no_browser)?, output),
            running: Mutex::default(),
            places: Arc::new(Semaphore::new(MOST_RUNNING)),
            tasks: TaskTracker::new(),
            input_ended: CancellationToken::new(),
        });
        let served = CancellationToken::new();
        let writing = write_output(messages, served.clone());
        let serving = async {
            bridge.serve().await;
            served.cancel();
            std::future::pending::<()>().await;
        };
        // A client that has closed our output is gone, which is no fault.
        tokio::select! {
            _ = writing => {}
            () = serving => {}
        }
        bridge.link.close().await;
        Ok(())
    })
}

async fn write_output(
    mut messages: mpsc::Receiver<Value>,
    served: CancellationToken,
) -> std::io::Result<()> {
    let mut stdout = tokio::io::stdout();
    loop {
        let message = tokio::select! {
            biased;
            Some(message) = messages.recv() => message,
            () = served.cancelled() => return Ok(()),
        };
        stdout.write_all(format!("{message}\n").as_bytes()).await?;
        stdout.flush().await?;
    }
}

impl Bridge {
    /// Returns when the input has ended, and every request has been answered.
    async fn serve(self: &Arc<Self>) {
        let codec =
            AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LARGEST_MESSAGE);
        let mut lines = FramedRead::new(tokio::io::stdin(), codec);
        while let Some(line) = lines.next().await {
            let message = match line {
                Ok(line) if line.trim_ascii().is_empty() => continue,
                Ok(line) => read_message(&line),
                Err(AnyDelimiterCodecError::Io(_)) => break,
                Err(AnyDelimiterCodecError::MaxChunkLengthExceeded) => {
                    // After an error the reader yields one `None`, and then goes on.
                    lines.next().await;
                    Err(Failure::invalid(format!(
                        "A message may have {} MiB.",
                        LARGEST_MESSAGE >> 20
                    )))
                }
            };
            match message {
                Ok(message) => self.pass_on(message).await,
                Err(failure) => self.link.tell(failure.answer_to(&Value::Null)).await,
            }
        }
        self.input_ended.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    async fn pass_on(self: &Arc<Self>, message: Value) {
        match (message["method"].as_str(), message.get("id")) {
            // What follows these two must find the session open.
            (Some("initialize"), Some(_)) => self.link.initialize(message).await,
            (Some("notifications/initialized"), None) => self.link.notify(&message).await,
            (Some("notifications/cancelled"), None) => {
                let request =
                    self.running.lock().remove(&message["params"]["requestId"].to_string());
                drop(request.map(|cancel| cancel.send(message)));
            }
            (Some(_), Some(_)) => match self.enter(&message["id"]) {
                Ok(cancelled) => drop(self.tasks.spawn(self.clone().request(message, cancelled))),
                Err(failure) => self.link.tell(failure.answer_to(&message)).await,
            },
            _ => {
                let (link, place) = (self.link.clone(), self.places.clone().acquire_owned().await);
                self.tasks.spawn(async move {
                    link.notify(&message).await;
                    drop(place);
                });
            }
        }
    }

    fn enter(&self, id: &Value) -> Result<oneshot::Receiver<Value>, Failure> {
        let (mut running, (cancel, cancelled)) = (self.running.lock(), oneshot::channel());
        if running.len() >= MOST_RUNNING {
            return Err(Failure::unsent(format!(
                "{MOST_RUNNING} requests are running. Try again shortly."
            )));
        }
        if running.contains_key(&id.to_string()) {
            return Err(Failure::invalid("A request with this id is still running."));
        }
        running.insert(id.to_string(), cancel);
        Ok(cancelled)
    }

    async fn request(self: Arc<Self>, request: Value, cancelled: oneshot::Receiver<Value>) {
        let is_endless = request["method"] == "subscriptions/listen";
        // Leaving this hangs up, which is how a request without a session is cancelled.
        let ending = tokio::select! {
            biased;
            Ok(cancellation) = cancelled => Err(cancellation),
            answer = self.link.ask(&request) => Ok(answer),
            () = self.input_ended.cancelled(), if is_endless => return,
        };
        match ending {
            Ok(answer) => {
                self.running.lock().remove(&request["id"].to_string());
                self.link.tell(answer).await;
            }
            Err(cancellation) if self.link.has_session() => {
                self.link.notify(&cancellation).await;
                tokio::time::sleep(CANCELLATION_GAP).await;
                self.link.notify(&cancellation).await;
            }
            Err(_) => {}
        }
    }
}

fn read_message(line: &[u8]) -> Result<Value, Failure> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let message: Value = serde_json::from_slice(line).map_err(Failure::unparsed)?;
    let is_answer = message.get("result").or(message.get("error")).is_some();
    match message["method"].is_string() || is_answer {
        true => Ok(message),
        false => {
            Err(Failure::invalid("A line must be one JSON-RPC request, notification or response."))
        }
    }
}
