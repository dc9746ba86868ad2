//! JavaScript would round a long integer, such as an id, so one crosses as a BigInt.

use serde_json::{Number, Value, json};

/// The one field of an object that stands for a BigInt. `driver.js` knows it too.
const MARK: &str = "toolyard/bigint";
const LARGEST_SAFE: u64 = (1 << 53) - 1;

/// False if there was none.
pub(super) fn mark_long_integers(value: &mut Value) -> bool {
    match value {
        Value::Array(items) => {
            items.iter_mut().filter_map(|it| mark_long_integers(it).then_some(())).count() > 0
        }
        Value::Object(fields) => {
            fields.values_mut().filter_map(|it| mark_long_integers(it).then_some(())).count() > 0
        }
        Value::Number(number) => {
            let digits = number.as_str().trim_start_matches('-');
            let is_long = digits.bytes().all(|byte| byte.is_ascii_digit())
                && !digits.parse::<u64>().is_ok_and(|size| size <= LARGEST_SAFE);
            if is_long {
                *value = json!({MARK: number.as_str()});
            }
            is_long
        }
        _ => false,
    }
}

pub(super) fn restore_long_integers(value: &mut Value) {
    if let Some(number) = value.get(MARK).and_then(|digits| digits.as_str()?.parse::<Number>().ok())
    {
        *value = number.into();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(restore_long_integers),
        Value::Object(fields) => fields.values_mut().for_each(restore_long_integers),
        _ => {}
    }
}
