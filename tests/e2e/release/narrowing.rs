//! Finds what a later description of tools or routes takes away from an earlier one.

use serde_json::{Value, json};

const PROSE: [&str; 7] = ["description", "summary", "title", "examples", "example", "info", "tags"];
const LOWER_BOUNDS: [&str; 4] = ["minimum", "exclusiveMinimum", "minLength", "minItems"];
const UPPER_BOUNDS: [&str; 4] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems"];
const OTHER_LIMITS: [&str; 6] = ["type", "enum", "const", "pattern", "format", "multipleOf"];

pub(super) fn narrowings(then: &Value, now: &Value) -> Vec<String> {
    let mut walk = Walk { roots: [then, now], found: Vec::new() };
    walk.compare(then, now, "", true);
    walk.found
}

struct Walk<'a> {
    roots: [&'a Value; 2],
    found: Vec<String>,
}

impl<'a> Walk<'a> {
    /// An input may only take more than it did, and an output only promise more.
    fn compare(&mut self, then: &'a Value, now: &'a Value, at: &str, is_input: bool) {
        let (then, now) = (resolved(then, self.roots[0]), resolved(now, self.roots[1]));
        match (then, now) {
            (Value::Object(_), Value::Object(_)) => self.compare_keywords(then, now, at, is_input),
            (Value::Array(old), Value::Array(new)) => self.compare_lists(old, new, at, is_input),
            _ if then == now => {}
            (_, Value::Null) => self.found.push(format!("{at} is gone")),
            _ => self.found.push(format!("{at} was {then}, and is {now}")),
        }
    }

    fn compare_keywords(&mut self, then: &'a Value, now: &'a Value, at: &str, is_input: bool) {
        let keys = |of: &'a Value| of.as_object().unwrap().keys().map(String::as_str);
        for key in keys(then).chain(keys(now).filter(|key| then.get(key).is_none())) {
            let (old, new, here) = (&then[key], &now[key], format!("{at}/{key}"));
            let holds = match key {
                _ if at.ends_with("/properties") => None,
                // Components are compared where they are used, as that gives their direction.
                _ if PROSE.contains(&key) || key == "components" => Some(true),
                "required" if is_input => Some(is_within(new, old) || *new == false),
                "required" => Some(is_within(old, new)),
                "additionalProperties" if is_input => Some(*new != false || old == new),
                "parameters" if old.is_null() => {
                    Some(!new.to_string().contains("\"required\":true"))
                }
                _ if !is_input => None,
                _ if LOWER_BOUNDS.contains(&key) => Some(new.as_f64() <= old.as_f64()),
                _ if UPPER_BOUNDS.contains(&key) => {
                    Some(new.is_null() || (!old.is_null() && new.as_f64() >= old.as_f64()))
                }
                _ if OTHER_LIMITS.contains(&key) => {
                    Some(new.is_null() || (!old.is_null() && is_within(old, new)))
                }
                _ => None,
            };
            match holds {
                Some(false) => self.found.push(format!("{here} was {old}, and is {new}")),
                None if !old.is_null() => {
                    let is_output = matches!(key, "responses" | "outputSchema");
                    self.compare(old, new, &here, is_input && !is_output);
                }
                _ => {}
            }
        }
    }

    /// Tools and parameters go by their names, values by themselves, and the rest by position.
    fn compare_lists(&mut self, old: &'a [Value], new: &'a [Value], at: &str, is_input: bool) {
        for (position, then) in old.iter().enumerate() {
            let (label, now) = match then["name"].as_str() {
                Some(name) => (name.to_owned(), new.iter().find(|now| now["name"] == name)),
                None if then.is_object() => (position.to_string(), new.get(position)),
                None => (then.to_string(), new.iter().find(|now| *now == then)),
            };
            self.compare(then, now.unwrap_or(&Value::Null), &format!("{at}/{label}"), is_input);
        }
        let is_new = |now: &&Value| old.iter().all(|then| then["name"] != now["name"]);
        for now in new.iter().filter(is_new).filter(|now| now["required"] == true) {
            self.found.push(format!("{at}/{} is newly required", now["name"]));
        }
    }
}

fn resolved<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    let pointer = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
    pointer.and_then(|pointer| root.pointer(pointer)).unwrap_or(schema)
}

fn is_within(few: &Value, many: &Value) -> bool {
    let items = |of: &Value| match of {
        Value::Array(items) => items.clone(),
        Value::Null => Vec::new(),
        one => vec![one.clone()],
    };
    items(few).iter().all(|item| items(many).contains(item))
}

#[test]
fn each_kind_of_narrowing_is_found_and_widening_is_not() {
    let then = json!([{
        "name": "find",
        "inputSchema": {"required": ["a"], "properties": {
            "a": {"type": "integer", "minimum": 1, "maximum": 9},
            "description": {"enum": ["x", "y"]},
        }},
        "outputSchema": {"required": ["r"], "properties": {"r": {"type": "string"}}},
        "parameters": [{"name": "p", "required": false}],
    }]);
    let found = |pointer: &str, value: Value| {
        let mut now = then.clone();
        *now.pointer_mut(&format!("/0/{pointer}")).unwrap() = value;
        narrowings(&then, &now)
    };
    for (pointer, narrower) in [
        ("name", json!("search")),
        ("inputSchema/required", json!(["a", "description"])),
        ("inputSchema/properties/a/type", json!("string")),
        ("inputSchema/properties/a/minimum", json!(2)),
        ("inputSchema/properties/a/maximum", json!(8)),
        ("inputSchema/properties/description", Value::Null),
        ("inputSchema/properties/description", json!({"enum": ["x"]})),
        ("inputSchema/properties/description", json!({"enum": ["x", "y"], "maxLength": 0})),
        ("outputSchema/required", json!([])),
        ("outputSchema/properties", json!({})),
        ("parameters/0/required", json!(true)),
        ("parameters", json!([{"name": "p", "required": false}, {"name": "q", "required": true}])),
    ] {
        assert_eq!(found(pointer, narrower).len(), 1, "{pointer}");
    }
    for (pointer, wider) in [
        ("inputSchema/required", json!([])),
        ("inputSchema/properties/a", json!({"type": ["integer", "string"], "maximum": 10})),
        ("outputSchema/required", json!(["r", "s"])),
    ] {
        assert_eq!(found(pointer, wider), [""; 0]);
    }
}
