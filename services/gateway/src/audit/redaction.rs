//! Keeps secrets and bulk out of the audit trail.

use serde_json::Value;
use toolyard_tools::JsonObject;

use crate::secrets::{LENGTH, PREFIXES};

const HIDDEN: &str = "[hidden]";
const SECRET_WORDS: [&str; 10] = [
    "apikey",
    "authorization",
    "cookie",
    "credential",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "secret",
    "token",
];
const LONGEST_TEXT: usize = 256;
/// Each value takes one of these, so that a record stays small whatever was sent.
const MOST_VALUES: usize = 48;
const MOST_REMEMBERED: usize = 16;

/// Remembers what it hid, since an error may quote an argument.
#[derive(Default)]
pub(super) struct Redaction {
    hidden: Vec<String>,
    values: usize,
}

impl Redaction {
    pub(super) fn of_arguments(&mut self, arguments: &JsonObject) -> Value {
        self.of_fields(arguments, false)
    }

    pub(super) fn of_message(&self, message: &str) -> String {
        // An error may quote only the start of a value.
        let quotes = |secret: &String| message.contains(&secret[..secret.floor_char_boundary(8)]);
        if self.values > MOST_VALUES || self.hidden.iter().any(quotes) {
            return HIDDEN.to_owned();
        }
        of_name(message)
    }

    fn of_fields(&mut self, fields: &JsonObject, is_secret: bool) -> Value {
        let mut kept = JsonObject::new();
        for (name, value) in fields {
            kept.insert(cut(name), self.of_value(value, is_secret || names_a_secret(name)));
            if self.values > MOST_VALUES {
                break;
            }
        }
        kept.into()
    }

    fn of_value(&mut self, value: &Value, is_secret: bool) -> Value {
        self.values += 1;
        match value {
            _ if self.values > MOST_VALUES => "…".into(),
            Value::Object(fields) => self.of_fields(fields, is_secret),
            Value::Array(items) => {
                let room = MOST_VALUES + 1 - self.values;
                items.iter().take(room).map(|item| self.of_value(item, is_secret)).collect()
            }
            Value::String(text) if is_secret || holds_a_credential(text) => self.hide(text),
            Value::String(text) => cut(text).into(),
            Value::Number(number) if is_secret => self.hide(&number.to_string()),
            Value::Number(number) if number.as_str().len() > LONGEST_TEXT => {
                cut(number.as_str()).into()
            }
            other => other.clone(),
        }
    }

    fn hide(&mut self, secret: &str) -> Value {
        if !secret.is_empty() && self.hidden.len() < MOST_REMEMBERED {
            self.hidden.push(cut(secret));
        }
        HIDDEN.into()
    }
}

pub(super) fn cut(text: &str) -> String {
    match text.len() <= LONGEST_TEXT {
        true => text.to_owned(),
        false => format!("{}…", &text[..text.floor_char_boundary(LONGEST_TEXT)]),
    }
}

/// A path, a name or an error, where someone may have given a secret in place of an id.
pub(super) fn of_name(name: &str) -> String {
    let secret = PREFIXES.iter().flat_map(|prefix| name.match_indices(prefix));
    let secret = secret.map(|(start, _)| start).filter(|start| {
        let is_part = |it: &u8| it.is_ascii_alphanumeric() || b"-_".contains(it);
        name[*start..].bytes().take(LENGTH).take_while(is_part).count() == LENGTH
            && !name[..*start].ends_with(char::is_alphanumeric)
    });
    secret.min().map_or_else(|| cut(name), |start| cut(&name[..start]) + HIDDEN)
}

fn names_a_secret(name: &str) -> bool {
    let letters = name.chars().filter(char::is_ascii_alphabetic).take(LONGEST_TEXT);
    let name: String = letters.map(|letter| letter.to_ascii_lowercase()).collect();
    SECRET_WORDS.iter().any(|word| name.contains(word)) || name.ends_with("key")
}

/// One of our secrets, a JWT, an `Authorization` value, or a URL with a password.
fn holds_a_credential(text: &str) -> bool {
    let start = &text[..text.floor_char_boundary(2 * LONGEST_TEXT)];
    let has_password = |rest: &str| {
        let authority = rest.split(['/', ' ']).next().unwrap_or_default();
        authority.rsplit_once('@').is_some_and(|(user, _)| user.contains(':'))
    };
    PREFIXES.iter().chain(&["Bearer ", "eyJ"]).any(|mark| start.contains(mark))
        || start.split("://").skip(1).any(has_password)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn redact(arguments: Value) -> (Value, Redaction) {
        let mut redaction = Redaction::default();
        (redaction.of_arguments(arguments.as_object().unwrap()), redaction)
    }

    #[test]
    fn secrets_are_hidden_at_any_depth_and_where_an_error_quotes_them() {
        let (shown, redaction) = redact(json!({
            "name": "Ada",
            "body": {"newPassword": "hunter2", "credentials": [{"pin": 1234}]},
            "X-API-Key": "abc",
            "note": "use postgres://ada:pw@db/x",
        }));
        let expected = json!({
            "name": "Ada",
            "body": {"newPassword": HIDDEN, "credentials": [{"pin": HIDDEN}]},
            "X-API-Key": HIDDEN,
            "note": HIDDEN,
        });
        assert_eq!(shown, expected);
        assert_eq!(redaction.of_message("\"hunter2\" is too short"), HIDDEN);
        assert_eq!(redaction.of_message("No such user."), "No such user.");
    }

    #[test]
    fn huge_arguments_leave_a_small_record() {
        let wide: JsonObject = (0..999).map(|n| (n.to_string(), json!("é".repeat(999)))).collect();
        for arguments in [json!({"a": wide}), json!({"a": vec![vec![0; 99]; 999]})] {
            assert!(redact(arguments).0.to_string().len() < 16 << 10);
        }
    }
}
