//! Puts a running call's questions to the client that made it.
//!
//! In a session they go down the call's own stream. A stateless client gets them as its result, and
//! sends the request again with the answers. The call waits here meanwhile, so it runs only once.

use futures::future::{BoxFuture, FutureExt};
use http::request::Parts;
use rmcp::{
    ErrorData, RoleServer,
    model::{
        ClientCapabilities, CustomRequest, InputRequiredResult, InputResponses, ProtocolVersion,
        ServerRequest,
    },
    service::RequestContext,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::mpsc;
use toolyard_tools::{Asker, CallContext, ErrorKind, JsonObject, Round, ToolError};

use super::{mail::Mail, protocol_error, typed};
use crate::{Identity, http::accepts_event_stream};

/// What a request that may need input ends in.
#[derive(Serialize, Deserialize)]
pub(super) enum Step<T> {
    Complete(T),
    InputRequired(InputRequiredResult),
}

pub(super) type Reply<T> = Result<Step<T>, ErrorData>;

/// A request whose work may ask something.
pub(super) struct Dialogue<'a> {
    pub(super) request: &'a RequestContext<RoleServer>,
    pub(super) mail: Option<&'a Mail>,
    /// The tool, the prompt or the resource that it names.
    pub(super) subject: &'a str,
    /// Both are set when a stateless client comes back.
    pub(super) state: Option<String>,
    pub(super) answers: Option<InputResponses>,
}

struct Running<T> {
    work: BoxFuture<'static, Reply<T>>,
    rounds: mpsc::Receiver<Round>,
}

enum Event<T> {
    Ended(Reply<T>),
    Asked(Round),
}

/// The two boxes of one round. Their keys hold only for the same caller and subject.
struct Boxes {
    answers: String,
    reply: String,
}

/// The capabilities by which a client offers to answer.
const KINDS: [&str; 3] = ["elicitation", "sampling", "roots"];

pub(super) fn can_be_asked(client: &ClientCapabilities) -> bool {
    let declared = json!(client);
    KINDS.iter().any(|kind| declared[kind].is_object())
}

pub(super) fn is_stateless(request: &RequestContext<RoleServer>) -> bool {
    request.protocol_version() >= Some(ProtocolVersion::NO_INITIALIZE)
}

impl<T> Step<T> {
    pub(super) fn into_response<R: From<T> + From<InputRequiredResult>>(self) -> R {
        match self {
            Self::Complete(result) => result.into(),
            Self::InputRequired(questions) => questions.into(),
        }
    }
}

impl Dialogue<'_> {
    /// `context` must have a cancellation of its own, as the work may outlive the request.
    pub(super) async fn run<T: Serialize + DeserializeOwned + Send + 'static>(
        mut self,
        mut context: CallContext,
        work: impl FnOnce(CallContext) -> BoxFuture<'static, Reply<T>>,
    ) -> Reply<T> {
        let owner = format!("{}\n{}", Identity::from(&context).owner(), self.subject);
        if let (Some(mail), Some(state)) = (self.mail, &self.state) {
            return self.resume(mail, Boxes::of(&owner, state)).await;
        }
        let (asker, rounds) = Asker::new(self.capabilities());
        context.asker = asker;
        let cancellation = context.cancellation.clone();
        let mut running = Running { work: work(context), rounds };
        loop {
            let Some(event) = self.request.ct.run_until_cancelled(running.next()).await else {
                cancellation.cancel();
                return running.work.await;
            };
            match (event, self.mail.filter(|_| is_stateless(self.request))) {
                (Event::Ended(reply), _) => return reply,
                (Event::Asked(round), _) if self.has_answers_to(&round) => {
                    let answers = self.answers.take().into_iter().flatten().collect();
                    drop(round.answers.send(Ok(answers)));
                }
                (Event::Asked(round), Some(mail)) => return running.park(round, mail, owner).await,
                (Event::Asked(round), None) => tokio::select! {
                    reply = &mut running.work => return reply,
                    () = self.request.ct.cancelled() => {}
                    answers = self.ask_in_session(round.questions) => drop(round.answers.send(answers)),
                },
            }
        }
    }

    /// A client that knows the questions may send the answers with its first request.
    fn has_answers_to(&self, round: &Round) -> bool {
        self.answers
            .as_ref()
            .is_some_and(|it| round.questions.keys().all(|key| it.contains_key(key)))
    }

    /// Empty if no question could reach the client.
    fn capabilities(&self) -> Value {
        let parts = self.request.extensions.get::<Parts>();
        let has_way = is_stateless(self.request)
            || parts.is_none_or(|parts| accepts_event_stream(&parts.headers));
        let client = self.request.client_capabilities().filter(|_| has_way && self.mail.is_some());
        let mut declared = json!(client.unwrap_or_default());
        if let Some(kinds) = declared.as_object_mut() {
            kinds.retain(|kind, _| KINDS.contains(&kind.as_str()));
        }
        declared
    }

    async fn ask_in_session(&self, questions: JsonObject) -> Result<JsonObject, ToolError> {
        let mut answers = JsonObject::new();
        for (key, mut question) in questions {
            // The stateless revision dropped this field, which sessions require.
            if question["params"]["mode"] == "url" && question["params"]["elicitationId"].is_null()
            {
                question["params"]["elicitationId"] = random_id().into();
            }
            let method = question["method"].as_str().unwrap_or_default();
            let request = CustomRequest::new(method, question.get("params").cloned());
            let answer =
                self.request.peer.send_request(ServerRequest::CustomRequest(request)).await;
            let failed = |error| ToolError::invalid(format!("The client did not answer: {error}"));
            answers.insert(key, json!(answer.map_err(failed)?));
        }
        Ok(answers)
    }

    async fn resume<T: DeserializeOwned>(&self, mail: &Mail, boxes: Boxes) -> Reply<T> {
        let answers = self.answers.clone().unwrap_or_default();
        mail.post(&boxes.answers, answers).await.map_err(protocol_error)?;
        let reply = self.request.ct.run_until_cancelled(mail.wait(&boxes.reply)).await;
        reply.unwrap_or(Ok(None)).map_err(protocol_error)?.unwrap_or_else(|| {
            let message = "No call waits under this requestState: it was answered already, its time \
                           ran out, or the gateway restarted. The call may have taken effect.";
            Err(ErrorData::invalid_params(message, None))
        })
    }
}

impl<T: Serialize + Send + 'static> Running<T> {
    async fn next(&mut self) -> Event<T> {
        tokio::select! {
            reply = &mut self.work => Event::Ended(reply),
            Some(round) = self.rounds.recv() => Event::Asked(round),
        }
    }

    /// Leaves the work to a task of its own, and returns the questions.
    fn park(mut self, round: Round, mail: &Mail, owner: String) -> BoxFuture<'static, Reply<T>> {
        let mail = mail.clone();
        async move {
            let state = random_id();
            let boxes = Boxes::of(&owner, &state);
            let prepared = async {
                let place = mail.places.clone().try_acquire_owned().map_err(|_| {
                    ToolError::new(
                        ErrorKind::TooLarge,
                        "Too many calls wait for answers. Try again shortly.",
                    )
                })?;
                let questions = typed(&json!(round.questions))?;
                mail.open(&boxes.answers).await?;
                mail.open(&boxes.reply).await.map(|()| (place, questions))
            };
            let (place, questions) = match prepared.await {
                Ok(prepared) => prepared,
                Err(error) => {
                    // The work has the last word, as only it knows what it has done so far.
                    let _ = round.answers.send(Err(error));
                    self.rounds.close();
                    return self.work.await;
                }
            };
            tokio::spawn(async move {
                let reply = mail.keep_open(&boxes.reply, self.go_on(round, &mail, &boxes, owner));
                if let Err(error) = mail.post(&boxes.reply, reply.await).await {
                    tracing::warn!(%error, "the result of a call that asked a question is lost");
                }
                drop(place);
            });
            Ok(Step::InputRequired(InputRequiredResult::new(Some(questions), Some(state))))
        }
        .boxed()
    }

    async fn go_on(mut self, round: Round, mail: &Mail, boxes: &Boxes, owner: String) -> Reply<T> {
        tokio::select! {
            reply = &mut self.work => return reply,
            answers = mail.keep_open(&boxes.answers, mail.wait(&boxes.answers)) => {
                if let Some(answers) = answers.transpose() {
                    let _ = round.answers.send(answers);
                } else {
                    drop(round);
                }
            }
        }
        match self.next().await {
            Event::Ended(reply) => reply,
            Event::Asked(round) => self.park(round, mail, owner).await,
        }
    }
}

impl Boxes {
    fn of(owner: &str, state: &str) -> Self {
        let digest = Sha256::digest(json!([owner, state]).to_string());
        let key: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        Self { answers: format!("{key}/answers"), reply: format!("{key}/reply") }
    }
}

pub(super) fn random_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}
