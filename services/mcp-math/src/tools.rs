use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Number;
use toolyard_tools::{Answer, LocalTools, Tool, ToolError};
use unicode_segmentation::UnicodeSegmentation;

use crate::arithmetic::{self, Operation};

/// The 94th term is the last that fits in 64 bits.
const MOST_FIBONACCI_TERMS: usize = 94;

pub(crate) fn tools() -> LocalTools {
    LocalTools::default()
        .with_fn(
            Tool::read_only(
                "add_numbers",
                "Add two numbers and return their sum or total: a plus b (a + b).",
            ),
            |Pair { a, b }| answer(Operation::Add.apply(&a, &b)),
        )
        .with_fn(
            Tool::read_only(
                "multiply_numbers",
                "Multiply two numbers and return their product: a times b (a * b).",
            ),
            |Pair { a, b }| answer(Operation::Multiply.apply(&a, &b)),
        )
        .with_fn(
            Tool::read_only(
                "calculate",
                "Calculate with two numbers: add, subtract, multiply or divide them.",
            ),
            |Calculation { a, b, operation }| answer(operation.apply(&a, &b)),
        )
        .with_fn(
            Tool::read_only("square_root", "Return the square root (sqrt) of a number."),
            |Radicand { number }| answer(arithmetic::square_root(&number)),
        )
        .with_fn(
            Tool::read_only(
                "power",
                "Raise a base number to the power of an exponent (base_number ^ exponent).",
            ),
            |Power { base_number, exponent }| answer(arithmetic::power(&base_number, &exponent)),
        )
        .with_fn(
            Tool::read_only(
                "generate_fibonacci",
                "Generate the first terms of the Fibonacci sequence or series, from 0.",
            ),
            generate_fibonacci,
        )
        .with_fn(Tool::read_only("is_prime", "Check whether a whole number is prime."), is_prime)
        .with_fn(
            Tool::read_only(
                "process_text",
                "Convert text to uppercase or lowercase, or reverse it.",
            ),
            process_text,
        )
}

fn answer<T>(outcome: Result<T, ToolError>) -> Result<Answer<T>, ToolError> {
    outcome.map(|result| Answer { result })
}

#[derive(Deserialize, JsonSchema)]
struct Pair {
    /// The first number.
    a: Number,
    /// The second number.
    b: Number,
}

#[derive(Deserialize, JsonSchema)]
struct Calculation {
    /// The first number: the one to subtract from, or to be divided.
    a: Number,
    /// The second number: the one to subtract, or to divide by.
    b: Number,
    /// add (plus, +), subtract (minus, difference, -), multiply (times, *) or divide (quotient, /).
    operation: Operation,
}

#[derive(Deserialize, JsonSchema)]
struct Radicand {
    /// The number to take the root of; zero or more.
    number: Number,
}

#[derive(Deserialize, JsonSchema)]
struct Power {
    /// The number to raise.
    base_number: Number,
    /// The power to raise it to.
    exponent: Number,
}

#[derive(Deserialize, JsonSchema)]
struct Fibonacci {
    /// How many terms to generate.
    #[schemars(range(min = 1, max = MOST_FIBONACCI_TERMS))]
    terms: usize,
}

fn generate_fibonacci(Fibonacci { terms }: Fibonacci) -> Result<Answer<Vec<u64>>, ToolError> {
    let pairs = std::iter::successors(Some((1_u64, 0_u64)), |&(before, term)| {
        Some((term, term.checked_add(before)?))
    });
    Ok(Answer { result: pairs.map(|(_, term)| term).take(terms).collect() })
}

#[derive(Deserialize, JsonSchema)]
struct Candidate {
    /// The whole number to check, of at most 64 bits.
    #[schemars(with = "i64")]
    number: Number,
}

fn is_prime(Candidate { number }: Candidate) -> Result<Answer<bool>, ToolError> {
    if !number.is_u64() && !number.is_i64() {
        return Err(ToolError::invalid(format!(
            "`number` must be written in plain digits and be at most {}.",
            u64::MAX
        )));
    }
    Ok(Answer { result: number.as_u64().is_some_and(primal_check::miller_rabin) })
}

#[derive(Deserialize, JsonSchema)]
struct TextRequest {
    /// The text to change.
    text: String,
    /// upper (uppercase, capitals, caps), lower (lowercase, small letters) or reverse (backwards).
    operation: TextOperation,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum TextOperation {
    Upper,
    Lower,
    Reverse,
}

fn process_text(TextRequest { text, operation }: TextRequest) -> Result<Answer<String>, ToolError> {
    let result = match operation {
        TextOperation::Upper => text.to_uppercase(),
        TextOperation::Lower => text.to_lowercase(),
        TextOperation::Reverse => text.graphemes(true).rev().collect(),
    };
    Ok(Answer { result })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::{Value, json};
    use toolyard_tools::{CallContext, Toolset};

    use super::*;

    async fn call(name: &str, arguments: Value) -> Result<Value, ToolError> {
        let context = CallContext::new(Duration::from_secs(1));
        let output = tools().call(name, arguments.as_object().unwrap().clone(), &context).await?;
        Ok(output.into_json()["result"].take())
    }

    #[tokio::test]
    async fn tools_give_exact_results() {
        let text = |text, operation| json!({"text": text, "operation": operation});
        for (name, arguments, expected) in [
            ("add_numbers", json!({"a": 5, "b": 10}), json!(15)),
            ("add_numbers", json!({"a": 1.5, "b": 2.5}), json!(4)),
            ("add_numbers", json!({"a": u64::MAX - 1, "b": 1}), json!(u64::MAX)),
            ("add_numbers", json!({"a": u64::MAX, "b": 0.0}), json!(u64::MAX)),
            ("power", json!({"base_number": -1, "exponent": u64::MAX}), json!(-1)),
            ("multiply_numbers", json!({"a": -3, "b": 2.5}), json!(-7.5)),
            ("calculate", json!({"a": 7, "b": 2, "operation": "divide"}), json!(3.5)),
            ("calculate", json!({"a": 7, "b": 9, "operation": "subtract"}), json!(-2)),
            ("multiply_numbers", json!({"a": 19.99, "b": 100}), json!(1999)),
            ("add_numbers", json!({"a": 0.1, "b": 0.2}), json!(0.3)),
            ("calculate", json!({"a": 0.3, "b": 0.1, "operation": "divide"}), json!(3)),
            ("multiply_numbers", json!({"a": 1.0 / 3.0, "b": 3}), json!(1)),
            ("power", json!({"base_number": 1.1, "exponent": 2}), json!(1.21)),
            ("add_numbers", json!({"a": 1e60, "b": -1e60}), json!(0)),
            ("square_root", json!({"number": 144}), json!(12)),
            ("power", json!({"base_number": 3, "exponent": 39}), json!(3_u64.pow(39))),
            ("power", json!({"base_number": 2, "exponent": -2}), json!(0.25)),
            ("generate_fibonacci", json!({"terms": 7}), json!([0, 1, 1, 2, 3, 5, 8])),
            ("process_text", text("straße", "upper"), json!("STRASSE")),
            ("process_text", text("e\u{301}a👩‍👩‍👧🇩🇪", "reverse"), json!("🇩🇪👩‍👩‍👧ae\u{301}")),
        ] {
            assert_eq!(call(name, arguments.clone()).await.unwrap(), expected, "{arguments}");
        }
    }

    #[tokio::test]
    async fn the_longest_fibonacci_sequence_is_whole() {
        let terms = call("generate_fibonacci", json!({"terms": 94})).await.unwrap();
        assert_eq!(terms[93], json!(12_200_160_415_121_876_738_u64));
    }

    #[tokio::test]
    async fn primality_is_exact_for_64_bits() {
        for (number, expected) in [
            (json!(-7), false),
            (json!(0), false),
            (json!(1), false),
            (json!(2), true),
            (json!(97.0), true),
            // Strong pseudoprimes to the first four and the first nine prime bases.
            (json!(3_215_031_751_u64), false),
            (json!(3_825_123_056_546_413_051_u64), false),
            (json!(u64::MAX - 58), true),
            (json!(u64::MAX), false),
        ] {
            assert_eq!(
                call("is_prime", json!({"number": number})).await.unwrap(),
                expected,
                "{number}"
            );
        }
    }

    #[tokio::test]
    async fn impossible_requests_name_their_cause() {
        for (name, arguments, cause) in [
            ("calculate", json!({"a": 1, "b": 0, "operation": "divide"}), "divide by zero"),
            ("calculate", json!({"a": 0, "b": -0.0, "operation": "divide"}), "divide by zero"),
            ("calculate", json!({"a": 1, "b": 1, "operation": "+"}), r#""multiply","divide"]"#),
            ("multiply_numbers", json!({"a": 1e308, "b": 10}), "overflows"),
            ("multiply_numbers", json!({"a": 1e-200, "b": 1e-200}), "too close to zero"),
            ("power", json!({"base_number": 10, "exponent": 400}), "overflows"),
            ("power", json!({"base_number": 0, "exponent": -1}), "divide by zero"),
            ("power", json!({"base_number": -8, "exponent": 0.5}), "not a real number"),
            ("square_root", json!({"number": -1}), "negative"),
            ("generate_fibonacci", json!({"terms": 95}), "maximum of 94"),
            ("is_prime", json!({"number": 1e20}), "at most 18446744073709551615"),
            ("is_prime", json!({"number": 2.5}), "integer"),
        ] {
            let error = call(name, arguments).await.unwrap_err();
            assert!(error.message.contains(cause), "{error}");
        }
    }
}
