//! Keeps a session open for a client of a revision that has them. On stdio a session cannot end,
//! so one that the deployment has forgotten is opened again, unseen.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder, Response, StatusCode, header::HeaderValue};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    Output,
    endpoint::Endpoint,
    failure::Failure,
    headers::{self, REVISION, SESSION},
    replies,
};

const NOTIFICATION_TIME: Duration = Duration::from_secs(10);
const CLOSING_TIME: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(super) struct Link {
    endpoint: Endpoint,
    output: Output,
    session: Mutex<Option<Arc<Session>>>,
    /// Held while a session is opened again, so that only one is.
    reopening: tokio::sync::Mutex<()>,
}

struct Session {
    id: HeaderValue,
    /// The client's `initialize`, and the result that it got.
    opening: Value,
    agreed: Value,
}

impl Link {
    pub(super) fn new(endpoint: Endpoint, output: Output) -> Arc<Self> {
        Arc::new(Self {
            endpoint,
            output,
            session: Mutex::default(),
            reopening: Default::default(),
        })
    }

    pub(super) fn has_session(&self) -> bool {
        self.session().is_some()
    }

    pub(super) async fn tell(&self, message: Value) {
        // It fails only when the program is ending.
        let _ = self.output.send(message).await;
    }

    pub(super) async fn initialize(self: &Arc<Self>, request: Value) {
        let was_listening = self.has_session();
        let answer = self.endpoint.while_alive(self.open(&request)).await;
        self.tell(answer.unwrap_or_else(|failure| failure.answer_to(&request))).await;
        if !was_listening && self.has_session() {
            tokio::spawn(self.clone().listen());
        }
    }

    /// The deployment's answer, or an error in its place.
    pub(super) async fn ask(&self, request: &Value) -> Value {
        let asking = async {
            let session = self.session().filter(|_| headers::stateless_revision(request).is_none());
            let mut response = self.post_request(request, session.as_deref()).await?;
            // The session is looked up before anything is done, so this repeats nothing.
            if let (StatusCode::NOT_FOUND, Some(lost)) = (response.status(), &session) {
                self.reopen(lost).await.map_err(Failure::before_sending)?;
                response = self.post_request(request, self.session().as_deref()).await?;
            }
            replies::answer(response, request, &self.output).await
        };
        self.endpoint.while_alive(asking).await.unwrap_or_else(|failure| failure.answer_to(request))
    }

    /// Sends a notification, or an answer to the deployment's request. Neither has a reply.
    pub(super) async fn notify(&self, message: &Value) {
        let sending = self.endpoint.send(self.post(message, self.session().as_deref()));
        let cause = match timeout(NOTIFICATION_TIME, sending).await {
            Ok(Ok(response)) if response.status().is_success() => return,
            Ok(Ok(response)) => format!("Toolyard answered {}.", response.status()),
            Ok(Err(failure)) => failure.cause,
            Err(_) => "Toolyard did not answer.".to_owned(),
        };
        eprintln!("warning: a message was not delivered. {cause}");
    }

    pub(super) async fn close(&self) {
        let Some(session) = self.session.lock().take() else { return };
        let ending = self.endpoint.send(self.request(Method::DELETE, Some(&session)));
        // It expires anyway.
        let _ = timeout(CLOSING_TIME, ending).await;
    }

    async fn open(&self, opening: &Value) -> Result<Value, Failure> {
        let response = self.post_request(opening, None).await?;
        let id = response.headers().get(SESSION).cloned();
        let answer = replies::answer(response, opening, &self.output).await?;
        if let Some(id) = id {
            let session =
                Session { id, opening: opening.clone(), agreed: answer["result"].clone() };
            *self.session.lock() = Some(session.into());
        }
        Ok(answer)
    }

    async fn reopen(&self, lost: &Arc<Session>) -> Result<(), Failure> {
        let _turn = self.reopening.lock().await;
        if self.session().is_some_and(|session| Arc::ptr_eq(&session, lost)) {
            self.open(&lost.opening).await?;
            self.notify(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        }
        Ok(())
    }

    /// Passes on what the deployment sends unasked.
    async fn listen(self: Arc<Self>) {
        let (mut pause, mut has_missed) = (FIRST_PAUSE, false);
        while let Some(session) = self.session() {
            let response = self.endpoint.send(self.request(Method::GET, Some(&session))).await;
            match response.map(|response| (response.status(), response)) {
                Ok((StatusCode::METHOD_NOT_ALLOWED, _)) => return,
                Ok((StatusCode::NOT_FOUND, _)) => {
                    drop(self.endpoint.while_alive(self.reopen(&session)).await)
                }
                Ok((StatusCode::OK, stream)) => {
                    if has_missed {
                        self.tell_of_changes(&session).await;
                    }
                    let _ = replies::relay(stream, &self.output).await;
                    pause = FIRST_PAUSE;
                }
                _ => {}
            }
            tokio::time::sleep(pause).await;
            (pause, has_missed) = (LONGEST_PAUSE.min(2 * pause), true);
        }
    }

    /// Any list may have changed while nobody was listening.
    async fn tell_of_changes(&self, session: &Session) {
        for list in ["tools", "resources", "prompts"] {
            if session.agreed["capabilities"][list]["listChanged"] == true {
                let method = format!("notifications/{list}/list_changed");
                self.tell(json!({"jsonrpc": "2.0", "method": method})).await;
            }
        }
    }

    fn session(&self) -> Option<Arc<Session>> {
        self.session.lock().clone()
    }

    async fn post_request(
        &self,
        request: &Value,
        session: Option<&Session>,
    ) -> Result<Response, Failure> {
        self.endpoint.send_signing_in(|| self.post(request, session)).await
    }

    fn post(&self, message: &Value, session: Option<&Session>) -> RequestBuilder {
        headers::mirror(self.request(Method::POST, session), message).json(message)
    }

    fn request(&self, method: Method, session: Option<&Session>) -> RequestBuilder {
        let request = self.endpoint.request(method);
        let Some(Session { id, agreed, .. }) = session else { return request };
        request
            .header(SESSION, id)
            .header(REVISION, agreed["protocolVersion"].as_str().unwrap_or_default())
    }
}
