//! Keeps a model from sending a write twice.

use serde_json::{Number, Value};
use toolyard_tools::ToolError;

use super::Progress;
use crate::reply::CallRecord;

/// An `f64` tells apart any two numbers of this many digits.
const EXACT_DIGITS: usize = 15;

/// What to record in place of sending `write`, if it repeats an earlier call of the turn.
pub(super) fn stand_in(progress: &Progress, write: &CallRecord) -> Option<CallRecord> {
    let records = &progress.ledger.records;
    let is_alike =
        |call: &&CallRecord| call.name == write.name && is_same(&call.arguments, &write.arguments);
    let mut record = write.clone();
    if let Some(earlier) = records.iter().filter(is_alike).find(|call| !call.effect.is_none()) {
        let warning = earlier.effect.warning().unwrap_or_default();
        let refusal = format!("It was not sent, as this turn has sent the same call. {warning}");
        record.end(Err(ToolError::conflict(refusal)), 0);
        return Some(record);
    }
    let done = progress.of_earlier_tries().iter().filter(is_alike).rfind(|call| !call.is_error)?;
    record.end(Ok(done.result.clone()), 0);
    Some(CallRecord { reused: true, outline: done.outline.clone(), ..record })
}

/// Equality, but for how a number is written.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => {
            a == b || exact(a).is_some_and(|a| Some(a) == exact(b))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}

fn exact(number: &Number) -> Option<f64> {
    let digits = number.to_string().bytes().filter(u8::is_ascii_digit).count();
    number.as_f64().filter(|_| digits <= EXACT_DIGITS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_the_same_in_any_order_and_notation_but_not_when_rounded() {
        let same = |a: &str, b: &str| is_same(&a.parse().unwrap(), &b.parse().unwrap());
        assert!(same(r#"{"sum": 5, "to": ["a"]}"#, r#"{"to": ["a"], "sum": 5.00}"#));
        assert!(!same(r#"{"sum": 5}"#, r#"{"sum": 5, "to": null}"#));
        assert!(!same("25000000000000000001", "25000000000000000002"));
    }
}
