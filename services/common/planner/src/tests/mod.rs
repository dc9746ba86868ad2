//! The planner on made-up tools, by words alone. The end-to-end tests try it on the real ones.

mod arithmetic;
mod documents;
mod imported;
mod recent;
mod requests;
mod safety;
mod turns;

use std::sync::Arc;

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use toolyard_tools::{Annotations, JsonObject, ToolSpec};

use super::Planner;
use crate::transcript::{Entry, Step, ToolCall, ToolResult};

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A conversation whose history, like a caller's own, keeps only what was said.
struct Chat {
    planner: Planner,
    tools: Vec<ToolSpec>,
    history: Vec<Entry>,
}

struct Turn {
    /// Each step's calls as `name {arguments}`: joined by " & " within a step, and "; " between.
    calls: String,
    answer: Step,
}

impl Chat {
    fn new() -> Self {
        let tools: Vec<Value> = serde_json::from_str(include_str!("tools.json")).unwrap();
        Self {
            planner: Planner::new(None, Default::default()),
            tools: tools.iter().map(spec).collect(),
            history: Vec::new(),
        }
    }

    async fn say(&mut self, message: &str) -> Turn {
        self.history.push(Entry::User(message.into()));
        let mut transcript = self.history.clone();
        let mut steps = Vec::new();
        loop {
            let step = self.planner.step(&transcript, &self.tools).await.unwrap();
            if step.calls.is_empty() {
                self.history.push(Entry::Assistant(Step::answer(&step.text)));
                return Turn { calls: steps.join("; "), answer: step };
            }
            let calls = step.calls.iter().map(|call| format!("{} {}", call.name, call.arguments));
            steps.push(calls.collect::<Vec<_>>().join(" & ").replace('"', ""));
            let results = Entry::Results(step.calls.iter().map(run).collect());
            transcript.extend([Entry::Assistant(step), results]);
        }
    }

    /// Says `message` with no history.
    async fn ask(&mut self, message: &str) -> Turn {
        self.history.clear();
        self.say(message).await
    }

    async fn assert_calls(&mut self, cases: &[(&str, &str)]) {
        let mut wrong = Vec::new();
        for (message, expected) in cases {
            let Turn { calls, answer } = self.ask(message).await;
            if calls != *expected {
                wrong.push(format!(
                    "{message}\n  wanted {expected}\n  called {calls}\n  said {}",
                    answer.text
                ));
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

fn spec(tool: &Value) -> ToolSpec {
    let fields = |key: &str| tool[key].as_object().cloned().unwrap_or_default();
    let schema = |schema: Value| Arc::new(serde_json::from_value::<JsonObject>(schema).unwrap());
    let required: Vec<_> = fields("required").keys().cloned().collect();
    let properties: JsonObject = fields("required").into_iter().chain(fields("optional")).collect();
    ToolSpec {
        name: tool["name"].as_str().unwrap().into(),
        description: tool["description"].as_str().unwrap().into(),
        input_schema: schema(
            json!({"type": "object", "properties": properties, "required": required}),
        ),
        output_schema: tool.get("returns").map(|fields| schema(json!({"properties": fields}))),
        annotations: if tool["read_only"] == true {
            Annotations::READ_ONLY
        } else {
            Annotations::DESTRUCTIVE
        },
    }
}

fn run(call: &ToolCall) -> ToolResult {
    let number = |name: &str| call.arguments[name].as_f64().unwrap_or_default();
    let result = match (call.name.as_str(), call.arguments["op"].as_str()) {
        ("sum", _) => number("x") + number("y"),
        (_, Some("subtract")) => number("left") - number("right"),
        (_, Some("multiply")) => number("left") * number("right"),
        (_, Some("divide")) if number("right") == 0.0 => {
            return Err("Cannot divide by zero.".into());
        }
        (_, Some("divide")) => number("left") / number("right"),
        ("power", _) => number("base").powf(number("exponent")),
        ("sqrt", _) => number("x").sqrt(),
        ("list_documents", _) => return recent::list(call),
        ("get_author", _) => return Ok(json!({"author_id": 1, "name": "Ada"})),
        ("restyle_text", _) => {
            return Ok(json!({"result": "restyled", "_headers": {"link": "</2>"}, "_content": []}));
        }
        ("wiki_lookup", _) => {
            return Ok(json!({"passages": [
                {"title": "Parking", "text": "Visitors park on level 2.", "score": 1.0},
                {"title": "Parking (copy)", "text": "Visitors park on level 2.", "score": 1.0},
                {"title": "Lunch", "section": "Hours", "text": "Bring your own cup, if you have one. We have been asked to say so. Trays go back on the rack by the door. The canteen opens at noon.", "score": 0.9},
            ]}));
        }
        ("shop__findPetsByStatus", _) => {
            return Ok(json!([{"petId": 7, "name": "Rex", "tags": []}]));
        }
        _ => return Ok(call.arguments.clone()),
    };
    Ok(
        json!({"result": crate::language::numerals::from_float(result).ok_or("It is no real number.")?}),
    )
}
