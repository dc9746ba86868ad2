//! Which calls a single message makes.

use serde_json::json;

use super::{Chat, spec};

#[tokio::test]
async fn arguments_are_filled_by_the_schema() {
    let cases = [
        ("What is the factorial of twelve?", "factorial {n:12}"),
        ("factoral of 5", "factorial {n:5}"),
        ("average of 3, 4.5 and -6", "average {values:[3,4.5,-6]}"),
        ("How many words are in 'to be, or not'?", "count_words {text:to be, or not}"),
        (
            "count the words in this: one, two and then three",
            "count_words {text:one, two and then three}",
        ),
        ("Convert 5 miles to kilometers", "convert_length {value:5,from_unit:mi,to_unit:km}"),
        ("How many feet is 12km?", "convert_length {value:12,from_unit:km,to_unit:ft}"),
        ("roll 3 dice with 20 sides", "roll_dice {sides:20,count:3}"),
        ("Roll a six-sided die", "roll_dice {sides:6}"),
        (
            "translate where is the station into German",
            "translate {text:where is the station,target_language:german}",
        ),
        ("What's the stock price of ACME?", "get_stock_price {symbol:ACME}"),
        (
            "Find direct flights to New York from Oslo on 2027-03-01",
            "search_flights {origin:Oslo,destination:New York,date:2027-03-01,direct:true}",
        ),
        ("show pet 42", "shop__getPetById {petId:42}"),
        ("Which pets are sold?", "shop__findPetsByStatus {status:sold}"),
    ];
    Chat::new().assert_calls(&cases).await;
}

#[tokio::test]
async fn plain_orders_write() {
    let cases = [
        (
            "Add a pet named Rex with status pending",
            "shop__addPet {body:{name:Rex,status:pending}}",
        ),
        ("Could you delete pet #7, please?", "shop__deletePet {petId:7}"),
        ("remove pet 7 because it was adopted", "shop__deletePet {petId:7}"),
        (
            "Open an urgent ticket titled Printer jammed",
            "tickets_create {title:Printer jammed,priority:urgent}",
        ),
        (
            "set the assignee of ticket T-19 to Ana de Souza",
            "update_ticket {ticket_id:T-19,assignee:Ana de Souza}",
        ),
        (
            "Send an email to kim at example.org with subject \"Hi\" and body: Don't wait, go.",
            "send_email {to:kim@example.org,subject:Hi,body:Don't wait, go.}",
        ),
        ("restart service billing", "restart_service {name:billing}"),
    ];
    Chat::new().assert_calls(&cases).await;
}

#[tokio::test]
async fn arithmetic_keeps_its_operands_in_order() {
    let cases = [
        ("Add two numbers 5 and 10", "sum {x:5,y:10}"),
        ("subtract 3 from 10", "arithmetic {left:10,right:3,op:subtract}"),
        ("take 3 away from 10", "arithmetic {left:10,right:3,op:subtract}"),
        ("what is 3 less than 10", "arithmetic {left:10,right:3,op:subtract}"),
        ("minus four minus six", "arithmetic {left:-4,right:6,op:subtract}"),
        ("half of 90", "arithmetic {left:90,right:2,op:divide}"),
        ("How many times does 4 go into 20?", "arithmetic {left:20,right:4,op:divide}"),
        ("6x7", "arithmetic {left:6,right:7,op:multiply}"),
        ("15% of 80", "arithmetic {left:0.15,right:80,op:multiply}"),
    ];
    Chat::new().assert_calls(&cases).await;
}

#[tokio::test]
async fn steps_use_earlier_results() {
    let cases = [
        (
            "Add 1 to 4 and multiply the result by 2",
            "sum {x:1,y:4}; arithmetic {left:5,right:2,op:multiply}",
        ),
        (
            "add 1 and 4, then subtract it from 9",
            "sum {x:1,y:4}; arithmetic {left:9,right:5,op:subtract}",
        ),
        ("add 2 and 4 then divide by 3", "sum {x:2,y:4}; arithmetic {left:6,right:3,op:divide}"),
        ("add 2 and 4 and double it", "sum {x:2,y:4}; arithmetic {left:6,right:2,op:multiply}"),
        ("sum of 1, 2 and 3", "sum {x:1,y:2}; sum {x:3,y:3}"),
        ("Add 1, 2, 3 and 4", "sum {x:1,y:2}; sum {x:3,y:3}; sum {x:6,y:4}"),
        ("-2^2", "power {base:2,exponent:2}; arithmetic {left:-1,right:4,op:multiply}"),
        ("(-2)^2", "power {base:-2,exponent:2}"),
        (
            "Get author 1 and convert the name to uppercase",
            "get_author {author_id:1}; restyle_text {text:Ada,style:uppercase}",
        ),
        (
            "Reverse 'abc' and then base64 it",
            "restyle_text {text:abc,style:reverse}; to_base64 {text:restyled}",
        ),
        ("2 + 3 * 4", "arithmetic {left:3,right:4,op:multiply}; sum {x:2,y:12}"),
        ("(2 + 3) * 4", "sum {x:2,y:3}; arithmetic {left:5,right:4,op:multiply}"),
        ("the factorial of the sum of 2 and 3", "sum {x:2,y:3}; factorial {n:5}"),
        ("show pet 7 and then delete it", "shop__getPetById {petId:7}; shop__deletePet {petId:7}"),
    ];
    Chat::new().assert_calls(&cases).await;
}

#[tokio::test]
async fn a_long_sum_is_planned_to_its_end() {
    let numbers: Vec<_> = (1..=15).map(|number| number.to_string()).collect();
    for message in [numbers.join(" + "), format!("add {}", numbers.join(", "))] {
        assert_eq!(Chat::new().say(&message).await.answer.text, "The result is 120.", "{message}");
    }
}

#[tokio::test]
async fn an_unquoted_text_keeps_its_small_words() {
    let cases = [
        ("lowercase THIS IS LOUD", "restyle_text {text:THIS IS LOUD,style:lowercase}"),
        ("uppercase this is a test", "restyle_text {text:this is a test,style:uppercase}"),
        ("Reverse I am here", "restyle_text {text:I am here,style:reverse}"),
        ("reverse the text look at me, please", "restyle_text {text:look at me,style:reverse}"),
        ("convert it is late to uppercase", "restyle_text {text:it is late,style:uppercase}"),
        ("encode you and me as base64", "to_base64 {text:you and me}"),
    ];
    Chat::new().assert_calls(&cases).await;
}

#[tokio::test]
async fn independent_reads_go_together_and_writes_alone() {
    let cases = [
        ("show pet 1 and add 2 and 3", "shop__getPetById {petId:1} & sum {x:2,y:3}"),
        ("show pet 1 and 2", "shop__getPetById {petId:1} & shop__getPetById {petId:2}"),
        ("delete pet 1 and show pet 2", "shop__deletePet {petId:1}; shop__getPetById {petId:2}"),
        (
            "add 2 and 3, and where do visitors park?",
            "sum {x:2,y:3} & wiki_lookup {query:and where do visitors park?}",
        ),
    ];
    Chat::new().assert_calls(&cases).await;
}

#[tokio::test]
async fn a_shared_word_does_not_make_a_question_a_call() {
    let mut chat = Chat::new();
    for question in [
        "Are pets allowed in the office?",
        "What is the average salary?",
        "Is support open 24/7?",
        "Who approves flights for conferences?",
        "How do I delete a pet?",
    ] {
        assert_eq!(chat.ask(question).await.calls, format!("wiki_lookup {{query:{question}}}"));
    }
}

#[tokio::test]
async fn a_tool_is_found_among_thousands() {
    let mut chat = Chat::new();
    let filler = (0..3000).map(|number| {
        spec(&json!({
            "name": format!("api__getReport{number}"),
            "description": format!("Show report {number} of the store by its id."),
            "read_only": true,
            "required": {"id": {"type": "integer"}},
        }))
    });
    chat.tools.splice(0..0, filler);
    let calls = "shop__getPetById {petId:42} & arithmetic {left:6,right:7,op:multiply}";
    chat.assert_calls(&[("fetch pet 42, then 6 * 7", calls)]).await;
}
