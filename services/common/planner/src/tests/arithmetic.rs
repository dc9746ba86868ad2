//! A calculation gives the right number or none.

use proptest::{prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner};

use super::{Chat, seeded};

type Wording = (&'static str, fn(f64, f64) -> f64);

/// `A` and `B` stand for numbers. Some of these wordings are beyond the grammar, on purpose.
const OPENINGS: &[Wording] = &[
    ("add A and B", |a, b| a + b),
    ("add A to B", |a, b| a + b),
    ("add A, B and 7", |a, b| a + b + 7.0),
    ("what is A plus B", |a, b| a + b),
    ("find the sum of A and B", |a, b| a + b),
    ("subtract A from B", |a, b| b - a),
    ("take A away from B", |a, b| b - a),
    ("calculate A - B", |a, b| a - b),
    ("work out A less than B", |a, b| b - a),
    ("multiply A by B", |a, b| a * b),
    ("A times B", |a, b| a * b),
    ("compute the product of A and B", |a, b| a * b),
    ("divide A by B", |a, b| a / b),
    ("A + B * 3", |a, b| a + b * 3.0),
    ("(A + B) / 4", |a, b| (a + b) / 4.0),
    ("A squared minus B", |a, b| a * a - b),
    ("take A% of B", |a, b| a * b / 100.0),
    ("start with A and add B", |a, b| a + b),
    ("share A among B", |a, b| a / b),
];
/// `it` stands for any of [`RESULTS`], and `B` for a number.
const STEPS: &[Wording] = &[
    ("add B", |it, b| it + b),
    ("add B to it", |it, b| it + b),
    ("plus B", |it, b| it + b),
    ("increase it by B", |it, b| it + b),
    ("subtract B", |it, b| it - b),
    ("minus B", |it, b| it - b),
    ("take away B", |it, b| it - b),
    ("subtract B from it", |it, b| it - b),
    ("subtract it from B", |it, b| b - it),
    ("multiply by B", |it, b| it * b),
    ("multiply it by B", |it, b| it * b),
    ("times B", |it, b| it * b),
    ("divide by B", |it, b| it / b),
    ("divide it by B", |it, b| it / b),
    ("divide B by it", |it, b| b / it),
    ("double it", |it, _| it * 2.0),
    ("triple it", |it, _| it * 3.0),
    ("halve it", |it, _| it / 2.0),
    ("take half of it", |it, _| it / 2.0),
    ("take a third of it", |it, _| it / 3.0),
    ("square it", |it, _| it * it),
    ("raise it to the power of 2", |it, _| it * it),
    ("take the square root of it", |it, _| it.sqrt()),
    ("negate it", |it, _| -it),
    ("add B%", |it, b| it + it * b / 100.0),
    ("subtract B percent", |it, b| it - it * b / 100.0),
    ("take B% off", |it, b| it - it * b / 100.0),
    ("take B% of it", |it, b| it * b / 100.0),
    ("add B and a half", |it, b| it + b + 0.5),
    ("round it down", |it, _| it.floor()),
];
const RESULTS: &[&str] = &["it", "that", "the result", "the answer", "the total"];
const JOINTS: &[&str] =
    &[", then ", " and then ", ". Then ", ", and ", "; ", ". Next, ", ", after that "];
const NUMBERS: &[(&str, f64)] = &[
    ("2", 2.0),
    ("3", 3.0),
    ("17", 17.0),
    ("100", 100.0),
    ("2.5", 2.5),
    ("-4", -4.0),
    ("1,200", 1200.0),
    ("one", 1.0),
    ("twelve", 12.0),
    ("forty-two", 42.0),
];

fn chains() -> impl Strategy<Value = (String, f64)> {
    let step = (select(JOINTS), select(STEPS), select(RESULTS), select(NUMBERS));
    (select(OPENINGS), select(NUMBERS), select(NUMBERS), prop::collection::vec(step, 0..4))
        .prop_map(|((opening, operation), a, b, steps)| {
            let mut text = opening.replace('A', a.0).replace('B', b.0);
            let mut value = operation(a.1, b.1);
            for (joint, (step, operation), result, b) in steps {
                text = text + joint + &step.replace(" it", &format!(" {result}")).replace('B', b.0);
                value = operation(value, b.1);
            }
            (text, value)
        })
}

/// The number that the answer gives, if it shows any result at all.
async fn result(chat: &mut Chat, message: &str) -> Option<f64> {
    let answer = chat.ask(message).await.answer.text;
    let (_, shown) = answer.rsplit_once("The result is ")?;
    Some(shown.trim_end_matches('.').parse().unwrap_or_else(|_| panic!("{message}: {answer}")))
}

#[tokio::test]
async fn a_random_chain_gets_the_right_number_or_none() {
    const CHAINS: usize = 600;
    let (mut runner, mut chat, mut right) = (TestRunner::new(seeded()), Chat::new(), 0);
    let chains = chains().prop_filter("a real number", |(_, value)| value.is_finite());
    for _ in 0..CHAINS {
        let (message, value) = chains.new_tree(&mut runner).unwrap().current();
        if let Some(shown) = result(&mut chat, &message).await {
            assert!((shown - value).abs() <= 1e-9 * value.abs().max(1.0), "{message}: {shown}");
            right += 1;
        }
    }
    println!("{right} of {CHAINS} chains got their number");
    assert!(right * 100 >= CHAINS * 85, "{right} of {CHAINS}");
}

#[tokio::test]
async fn each_wording_has_its_one_meaning() {
    let (mut chat, mut wrong) = (Chat::new(), Vec::new());
    for (message, expected) in [
        ("Add 3 and 4 and square the result", Some(49.0)),
        ("Add 1, 2 and 3 and multiply the result by 4", Some(24.0)),
        ("Add 100 and 100, then subtract 10%", Some(180.0)),
        ("Take 10, add 5 and double it", Some(30.0)),
        ("multiply 3 and 4, minus 5", Some(7.0)),
        ("5 plus 3, times 2", Some(16.0)),
        ("5 plus 3 times 2", Some(11.0)),
        ("2^3^2", Some(512.0)),
        ("10% off 200", Some(180.0)),
        ("the difference between 34 and 90", Some(56.0)),
        ("what's the square root of 81?", Some(9.0)),
        ("cube root of 27", Some(3.0)),
        ("sqrt(16) + 9", Some(13.0)),
        ("the square root of 16 plus the square root of 9", Some(7.0)),
        ("divide the sum of 3 and 5 by the square root of 4", Some(4.0)),
        ("raise the sum of 1 and 2 to the 3rd power", Some(27.0)),
        ("power with base 2, exponent 8", Some(256.0)),
        ("the square root of 16 plus 9", None),
        ("multiply 3 by 4 plus 2", None),
        ("6 divided by 1/2", None),
        ("multiply 2 by 3 and add 4 and 5", None),
        ("add 3 and 4 and 5 times 2", None),
        ("add 3 and 4 and round it", None),
        ("add 3 and 4, then do it again", None),
        ("add 3 and 4 twice", None),
        ("In binary, add 10 and 11", None),
        ("add 2 and 3, is that more than 4?", None),
        ("multiply by 2, but first add 3 and 4", None),
        ("3 + 5!", None),
        ("17 % 5", None),
        ("a million and a half times 2", None),
        ("add a dozen and a half and 1", None),
        ("take 10% of 50 and add it", None),
        ("take 10% of 50 and add it to 50", Some(55.0)),
        ("0x20 * 2", None),
        ("1/2 ÷ 1/4", None),
        ("1/2 / 1/4", None),
        ("8 / 4 / 2", Some(1.0)),
        ("-2 squared", None),
        ("minus 2 squared", None),
        ("minus 2^2", None),
        ("-2 to the power of 2", None),
        ("raise -2 to the power of 2", Some(4.0)),
        ("(-2) squared", Some(4.0)),
        ("5 minus 2 squared", Some(1.0)),
        ("what is 24/7", None),
        ("24 / 8", Some(3.0)),
        ("12/25/2024", None),
        ("12-25-2024", None),
        ("2(3 + 4)", None),
        ("two thirds of 9", None),
        ("the fourth root of 16", None),
        ("add 1 and 2, divide by 0, then add 1", None),
    ] {
        let shown = result(&mut chat, message).await;
        if shown != expected {
            wrong.push(format!("{message}: {shown:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn a_result_says_if_it_may_rest_on_rounding() {
    let mut chat = Chat::new();
    for (message, answer) in [
        ("1 / 4", "The result is 0.25."),
        ("1 / 3 * 3", "This may be approximate. The result is 1."),
    ] {
        assert_eq!(chat.ask(message).await.answer.text, answer);
    }
    assert_eq!(chat.say("double that").await.answer.text, "The result is 2.");
}

#[tokio::test]
async fn deep_brackets_are_read_or_given_up_on() {
    let message = format!("{}1 + 1{}", "half of (".repeat(45), ")".repeat(44));
    assert_eq!(result(&mut Chat::new(), &message).await, None);
}
