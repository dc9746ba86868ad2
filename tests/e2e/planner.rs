//! The built-in planner on the real stack, through `POST /api/chat`.

use serde_json::{Value, json};

use crate::harness::{Site, Stack};

/// Model-labelled requests. Each line has a `request`, and the sequences of calls to `accept` for it.
/// One that the planner is known to miss has the calls that it makes `instead`.
const REQUESTS: [(&str, &str); 3] = [
    ("tuning", include_str!("planner/tuning.jsonl")),
    ("more", include_str!("planner/more.jsonl")),
    ("held-out", include_str!("planner/held-out.jsonl")),
];

#[tokio::test]
async fn each_request_gets_its_pinned_calls() {
    let stack = Site::new().up().await;
    let mut changed = Vec::new();
    for (name, lines) in REQUESTS {
        let cases: Vec<Value> =
            lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        for case in &cases {
            let reply = say(&stack, case["request"].as_str().unwrap()).await;
            let calls = reply["tool_calls"].as_array().unwrap();
            let is_pinned = match case.get("instead") {
                Some(instead) => are_calls(calls, instead),
                None => case["accept"].as_array().unwrap().iter().any(|one| are_calls(calls, one)),
            };
            if !is_pinned {
                changed.push(format!("{name}: {} gave {}", case["request"], summary(&reply)));
            }
        }
        let right = cases.iter().filter(|case| case.get("instead").is_none()).count();
        println!("{name}: {right} of {} are pinned as right", cases.len());
    }
    assert!(changed.is_empty(), "{}", changed.join("\n"));
}

#[tokio::test]
async fn the_documented_sentences_get_right_answers() {
    let stack = Site::new().up().await;
    let mut wrong = Vec::new();
    for (message, tools, answer) in [
        ("Read user with Id 2", "get_user", "name: Bob"),
        (
            "Create a new user with Id 4711, name 'John Doe', email 'jhondoe at example.com', age 30",
            "create_user",
            "user id: 4711\nname: John Doe\nemail: jhondoe@example.com\nage: 30",
        ),
        (
            "Create a user with name Dana and email dana@example.com",
            "create_user",
            "name: Dana\nemail: dana@example.com",
        ),
        ("Add two numbers 5 and 10", "add_numbers", "The result is 15."),
        (
            "Add 1 to 4 and multiply the result by 2",
            "add_numbers multiply_numbers",
            "The result is 10.",
        ),
        ("Convert \"hello world\" to uppercase", "process_text", "HELLO WORLD"),
        ("What documents are available?", "list_documents", "Team handbook"),
        ("What's the current weather?", "get_current_weather", "London"),
        ("Give me a 5-day forecast", "get_weather_forecast", "2027-01-05"),
        ("What's 15 degrees Celsius in Fahrenheit?", "convert_temperature", "The result is 59."),
        ("How do I back up the knowledge base?", "query_knowledge_base", ""),
        ("How can we export the documents?", "query_knowledge_base", ""),
        ("How do I list the documents?", "list_documents", "Team handbook"),
        ("Divide 1 by 0", "calculate", "divide by zero"),
        ("Add 1, 2, 3 and 4", "add_numbers add_numbers add_numbers", "The result is 10."),
        ("-2^2", "power multiply_numbers", "The result is -4."),
        ("lowercase THIS IS LOUD", "process_text", "\"this is loud\""),
        ("Get user 1 and convert the name to uppercase", "get_user process_text", "ALICE"),
        ("Reverse 'abc' and then base64 it", "process_text encode_to_base64", "Y2Jh"),
        ("What time is it in GMT+2?", "get_current_date_time", "+02:00"),
        ("Delete document wifi", "", "Shall I call delete_document"),
        ("Delete user Maria Garcia", "", "To call delete_user"),
        ("Rename user 3 to whatever you like", "", "Shall I call update_user"),
        ("Remove user 2's age", "", "no place for \"age\""),
        ("Remove user 1 from the on-call rotation", "", "I did nothing"),
        ("Add user 2 to the mailing list", "", "I did nothing"),
        ("Convert 300 kelvin to celsius", "", "no place for \"kelvin\""),
        ("Convert 20 celsius to kelvin", "", "no place for \"kelvin\""),
        ("the weather in Paris last week", "query_knowledge_base", "no place for \"last\""),
        ("Add 3 and 4 and square the result", "add_numbers power", "The result is 49."),
        ("Add 100 and 100, then subtract 10%", "add_numbers multiply_numbers calculate", "is 180."),
        ("Add 3 and 4 and round it", "", "no place for \"and round it\""),
        ("How long is an on-call shift?", "query_knowledge_base", "On-call handbook"),
        (
            "Add a document titled 'Guest Wi-Fi' with the text 'The guest Wi-Fi password is tulip.'",
            "add_document",
            "Done",
        ),
        ("What is the password for the production database?", "query_knowledge_base", "closest"),
    ] {
        let reply = say(&stack, message).await;
        let called = reply["tool_calls"]
            .as_array()
            .unwrap()
            .iter()
            .map(|call| call["name"].as_str().unwrap());
        if called.collect::<Vec<_>>().join(" ") != tools
            || !reply["response"].as_str().unwrap().contains(answer)
        {
            wrong.push(format!("{message}: {}", summary(&reply)));
        }
        assert_eq!(reply["model"], "builtin");
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn questions_are_answered_from_the_documents_or_not_at_all() {
    let stack = Site::new().up().await;
    for (question, document, fact) in [
        ("How many vacation days do I get?", "time-off-and-expenses", "28 days"),
        ("How much holiday am I entitled to?", "time-off-and-expenses", "28 days"),
        ("When does the on-call rotation hand over?", "on-call-handbook", "Tuesday"),
        ("What time is the daily stand-up?", "team-handbook", "13:15"),
        ("How do I undo a deployment?", "release-process", "shipctl rollback"),
        ("ERR_4012", "incident-response", "access token"),
    ] {
        let reply = say(&stack, question).await;
        assert!(
            reply["response"].as_str().unwrap().contains(fact),
            "{question}: {}",
            summary(&reply)
        );
        assert!(
            reply["sources"].as_array().unwrap().iter().any(|s| s["document_id"] == document),
            "{question}"
        );
    }
    for question in
        ["What is the capital of France?", "How do I bake bread?", "Who won the cup last year?"]
    {
        let reply = say(&stack, question).await;
        assert!(
            reply["response"].as_str().unwrap().contains("found no passage"),
            "{}",
            summary(&reply)
        );
        assert_eq!(reply["sources"], json!([]));
    }
}

#[tokio::test]
async fn an_answer_is_short_and_a_follow_up_is_read_with_its_question() {
    let stack = Site::new().up().await;
    let question = "How many vacation days do I get?";
    let first = stack.backend.post("/api/chat", json!({"message": question})).await.ok();
    assert!(first["response"].as_str().unwrap().chars().count() <= 700, "{}", summary(&first));
    assert_eq!(first["sources"][0].get("weak_match"), None);

    let next =
        json!({"message": "can I carry them over?", "conversation_id": first["conversation_id"]});
    let second = stack.backend.post("/api/chat", next).await.ok();
    assert_eq!(second["tool_calls"][0]["arguments"]["context"], question);
    assert_eq!(second["sources"][0]["document_id"], "time-off-and-expenses");

    let weak = say(&stack, "Who signs off on vacation for contractors in Brazil?").await;
    assert_eq!(weak["sources"][0]["weak_match"], true, "{}", summary(&weak));
}

#[tokio::test]
async fn a_kept_conversation_supplies_a_missing_argument() {
    let stack = Site::new().up().await;
    let asked =
        stack.backend.post("/api/chat", json!({"message": "Create a user named Greg"})).await.ok();
    assert_eq!(asked["tool_calls"], json!([]));
    assert!(asked["response"].as_str().unwrap().contains("email"), "{asked}");

    let reply = json!({"message": "greg@example.com", "conversation_id": asked["conversation_id"]});
    let created = stack.backend.post("/api/chat", reply).await.ok();
    assert_eq!(
        created["tool_calls"][0]["arguments"],
        json!({"name": "Greg", "email": "greg@example.com"})
    );
}

async fn say(stack: &Stack, message: &str) -> Value {
    stack
        .backend
        .post("/api/chat", json!({"message": message, "conversation_history": []}))
        .await
        .ok()
}

fn are_calls(calls: &[Value], wanted: &Value) -> bool {
    let wanted = wanted.as_array().unwrap();
    calls.len() == wanted.len()
        && calls.iter().zip(wanted).all(|(call, wanted)| {
            call["name"] == wanted["name"]
                && (wanted["any_arguments"] == true || call["arguments"] == wanted["arguments"])
        })
}

fn summary(reply: &Value) -> String {
    let calls = reply["tool_calls"].as_array().unwrap().iter();
    let calls: Vec<_> =
        calls.map(|call| format!("{}{}", call["name"], call["arguments"])).collect();
    format!("[{}] {}", calls.join(", "), reply["response"])
}
