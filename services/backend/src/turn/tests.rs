use std::{collections::VecDeque, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use toolyard_tools::{LocalTools, NoArguments, Origin, Tool};

use super::*;
use crate::{model::ToolCall, reply::CallRecord};

const LIMITS: TurnLimits = TurnLimits {
    steps: 3,
    time: Duration::from_secs(60),
    call_time: Duration::from_secs(30),
    room: None,
    tools: None,
};

const NEVER: u64 = 3600;

/// Takes the given steps, and then never answers.
struct Script(Mutex<VecDeque<Step>>);

#[async_trait]
impl Model for Script {
    fn name(&self) -> &str {
        "script"
    }

    async fn next_step(&self, _: Prompt<'_>, _: TextSink<'_>) -> Result<Step, ToolError> {
        let step = self.0.lock().pop_front();
        match step {
            Some(step) => Ok(step),
            None => std::future::pending().await,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Wait {
    seconds: u64,
}

#[derive(Deserialize, JsonSchema)]
struct Execute {
    name: String,
    params: Value,
}

/// `read` and `write` wait, and return the second at which they began.
fn tools() -> LocalTools<Instant> {
    let wait = async |start: Arc<Instant>, Wait { seconds }, _| {
        let began = start.elapsed().as_secs();
        sleep(Duration::from_secs(seconds)).await;
        Ok(began)
    };
    let passage = json!({"document_id": "a", "title": "A", "text": "Yes.", "score": 0.5});
    LocalTools::new(Arc::new(Instant::now()))
        .with(Tool::read_only("read", ""), wait)
        .with(Tool::destructive("write_it", ""), wait)
        .with(Tool::read_only("who", ""), async |_, NoArguments {}, context: CallContext| {
            Ok(json!([context.agent, context.origin == Origin::Chat]))
        })
        .with(Tool::read_only("search", ""), move |_, NoArguments {}, _| {
            std::future::ready(Ok(json!({"passages": [passage]})))
        })
        .with_fn(Tool::destructive("execute", ""), |Execute { name, params }| Ok((name, params)))
}

fn step(calls: &[(&str, Value)]) -> Step {
    let call = |(name, arguments): &(&str, Value)| ToolCall {
        id: String::new(),
        name: (*name).to_owned(),
        arguments: arguments.clone(),
    };
    Step::calling(calls.iter().map(call).collect())
}

/// Has the calls of each save, until it is full.
struct Saves {
    kept: Vec<Vec<CallRecord>>,
    room: usize,
}

#[async_trait]
impl Journal for Saves {
    async fn save(&mut self, turn: &OpenTurn) -> Result<(), ToolError> {
        if self.kept.len() == self.room {
            return Err(ToolError::unavailable("The disk is full."));
        }
        self.kept.push(turn.progress.tool_calls().to_vec());
        Ok(())
    }
}

/// A turn, over all of its tries.
struct Tries {
    turn: OpenTurn,
    saves: Saves,
    access: Access,
}

#[derive(Debug)]
struct Answered {
    answer: String,
    tool_calls: Vec<CallRecord>,
    sources: Vec<Passage>,
}

impl Tries {
    fn new(access: Access) -> Self {
        let turn = OpenTurn { transcript: vec![Entry::User("Go".into())], ..OpenTurn::default() };
        Self { turn, saves: Saves { kept: Vec::new(), room: usize::MAX }, access }
    }

    async fn run(&mut self, steps: Vec<Step>, stop_at: u64) -> Result<Answered, ToolError> {
        let (model, access) = (Script(Mutex::new(steps.into())), self.access);
        let turn = Turn {
            account: None,
            model: &model,
            tools: &tools(),
            gateway: None,
            access,
            limits: LIMITS,
            events: None,
        };
        let mut context = CallContext::new(Duration::from_secs(3600));
        context.agent = Some("support".into());
        let stop = context.cancellation.clone();
        tokio::spawn(async move {
            sleep(Duration::from_secs(stop_at)).await;
            stop.cancel();
        });
        match turn.run(&mut self.turn, &mut self.saves, &context).await? {
            Outcome::Answer { text, sources } => {
                let tool_calls = self.turn.progress.tool_calls().to_vec();
                Ok(Answered { answer: text, tool_calls, sources })
            }
            Outcome::Waits => panic!("no call is held here"),
        }
    }

    async fn again(&mut self, steps: Vec<Step>) -> Answered {
        self.turn.progress.resume();
        self.run(steps, NEVER).await.unwrap()
    }
}

async fn run(access: Access, steps: Vec<Step>) -> Result<Answered, ToolError> {
    Tries::new(access).run(steps, NEVER).await
}

async fn results(access: Access, calls: &[(&str, Value)]) -> Vec<Value> {
    let outcome = run(access, vec![step(calls), Step::answer("Done.")]).await.unwrap();
    outcome.tool_calls.into_iter().map(|call| call.result).collect()
}

#[tokio::test(start_paused = true)]
async fn reads_run_together_and_a_write_alone_in_its_place() {
    let calls =
        ["read", "read", "write_it", "write_it", "read"].map(|name| (name, json!({"seconds": 2})));
    assert_eq!(results(Access::All, &calls).await, [0, 0, 2, 4, 6]);
}

#[tokio::test]
async fn calls_carry_the_agent_and_the_chat_origin() {
    assert_eq!(results(Access::All, &[("who", json!({}))]).await, [json!(["support", true])]);
}

#[tokio::test(start_paused = true)]
async fn a_read_only_turn_refuses_a_write_under_any_spelling() {
    let calls = ["write_it", "WriteIt"].map(|name| (name, json!({"seconds": 0})));
    let refusal = "write_it may change data, and this turn has only read-only tools.";
    assert_eq!(results(Access::ReadOnly, &calls).await, [refusal, refusal]);
}

#[tokio::test(start_paused = true)]
async fn a_bad_or_slow_call_is_an_error_for_the_model_and_not_for_the_turn() {
    let calls =
        [("reed", json!({})), ("read", json!("{seconds")), ("read", json!({"seconds": 31}))];
    let expected = [
        "There is no tool named \"reed\". The nearest names are: read.",
        "The arguments for read must be one valid JSON object, not: \"{seconds\"",
        "The call passed its time limit of 30.0 s.",
    ];
    assert_eq!(results(Access::All, &calls).await, expected);
}

#[tokio::test]
async fn calls_past_the_limit_of_a_step_are_refused() {
    let results = results(Access::All, &vec![("who", json!({})); 33]).await;
    assert!(results[31].is_array());
    assert_eq!(results[32], "A step may make 32 calls. Make this one in the next.");
}

#[tokio::test]
async fn a_model_that_never_answers_is_stopped_at_the_step_limit() {
    let outcome = run(Access::All, vec![step(&[("who", json!({}))]); 10]).await.unwrap();
    assert_eq!(outcome.tool_calls.len(), 2);
    assert!(outcome.answer.contains("limit of 3 steps"), "{}", outcome.answer);
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_times_out_names_its_limit_and_its_writes() {
    let steps = vec![step(&[("write_it", json!({"seconds": 1}))])];
    assert_eq!(
        run(Access::All, steps).await.unwrap_err().message,
        "The turn passed its time limit of 60s (TOOLYARD_CHAT_TIMEOUT). \
         The turn had already called tools that write: write_it."
    );
}

fn write(seconds: u64) -> (&'static str, Value) {
    ("write_it", json!({ "seconds": seconds }))
}

#[tokio::test(start_paused = true)]
async fn a_write_is_saved_as_unknown_before_it_goes_out_and_a_read_is_not_saved() {
    let mut tries = Tries::new(Access::All);
    let steps = vec![step(&[("who", json!({})), write(1)]), Step::answer("Done.")];
    tries.run(steps, NEVER).await.unwrap();
    let effects: Vec<_> = tries.saves.kept.iter().map(|calls| calls[1].effect).collect();
    assert_eq!(effects, [Effect::Unknown, Effect::None]);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_cannot_be_saved_first_waits_for_another_try() {
    let (mut tries, began) = (Tries::new(Access::All), Instant::now());
    tries.saves.room = 0;
    let error = tries.run(vec![step(&[write(1)])], NEVER).await.unwrap_err();
    assert!(error.message.starts_with("write_it was not sent"), "{error}");
    assert!(began.elapsed().is_zero() && !tries.turn.progress.has_written());
    tries.saves.room = 2;
    assert!(!tries.again(vec![Step::answer("Done.")]).await.tool_calls[0].is_error);
}

#[tokio::test(start_paused = true)]
async fn a_stop_lets_a_short_write_end_and_another_try_reuses_its_result() {
    let mut tries = Tries::new(Access::All);
    let error = tries.run(vec![step(&[write(2), write(2)])], 1).await.unwrap_err();
    assert_eq!((error.kind, error.effect), (ErrorKind::Cancelled, Effect::None));
    assert_eq!(tries.turn.progress.tool_calls().len(), 1);
    let calls = tries.again(vec![step(&[write(2)]), Step::answer("Done.")]).await.tool_calls;
    let reused: Vec<_> = calls.iter().map(|call| (call.is_error, call.reused)).collect();
    assert_eq!(reused, [(false, false), (false, false), (false, true)]);
}

#[tokio::test(start_paused = true)]
async fn a_stop_leaves_a_long_write_unknown_and_it_is_never_sent_again() {
    let mut tries = Tries::new(Access::All);
    assert!(tries.run(vec![step(&[write(9)])], 1).await.unwrap_err().leaves_doubt());
    let answered = tries.again(vec![step(&[write(9)]), Step::answer("Paid.")]).await;
    assert!(answered.tool_calls[1].result.as_str().unwrap().starts_with("It was not sent"));
    assert!(answered.answer.starts_with("Paid.\n\nThe outcome of write_it is unknown"));
}

#[tokio::test(start_paused = true)]
async fn a_repeat_that_a_second_try_chose_is_not_sent_by_a_third() {
    let mut tries = Tries::new(Access::All);
    tries.run(vec![step(&[write(0)])], 1).await.unwrap_err();
    tries.turn.progress.resume();
    tries.run(vec![step(&[("read", json!({"seconds": 9})), write(0)])], 1).await.unwrap_err();
    assert!(tries.again(vec![Step::answer("Done.")]).await.tool_calls[2].reused);
}

#[tokio::test(start_paused = true)]
async fn a_read_that_was_cut_short_is_made_again() {
    let mut tries = Tries::new(Access::All);
    tries.run(vec![step(&[("read", json!({"seconds": 9}))])], 1).await.unwrap_err();
    assert!(tries.turn.progress.tool_calls()[0].is_error);
    let calls = tries.again(vec![Step::answer("Done.")]).await.tool_calls;
    assert!(calls.len() == 1 && !calls[0].is_error);
}

#[tokio::test]
async fn sources_are_the_distinct_passages_unless_the_model_picks_its_own() {
    let search = step(&[("search", json!({})), ("search", json!({}))]);
    let outcome = run(Access::All, vec![search.clone(), Step::answer("Yes.")]).await.unwrap();
    assert_eq!(outcome.sources.len(), 1);

    let none = Step { sources: Some(Vec::new()), ..Step::answer("Nothing found.") };
    assert!(run(Access::All, vec![search, none]).await.unwrap().sources.is_empty());
}

#[tokio::test]
async fn a_call_through_execute_is_reported_as_the_real_tool() {
    let call = step(&[("execute", json!({"name": "get_user", "params": {"user_id": "2"}}))]);
    let outcome = run(Access::All, vec![call, Step::answer("Bob.")]).await.unwrap();
    let record = &outcome.tool_calls[0];
    assert_eq!((record.name.as_str(), &record.arguments), ("get_user", &json!({"user_id": "2"})));
}
