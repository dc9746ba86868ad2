//! A service's JSON records as tables.

use serde_json::{Value, json};

use super::{say, table};

pub(crate) fn print_one(entry: Value, columns: &[&str], as_json: bool) -> std::io::Result<()> {
    if as_json { say(entry.to_string()) } else { print_list(&[entry], "", columns, false) }
}

pub(crate) fn print_list(
    entries: &[Value],
    plural: &str,
    columns: &[&str],
    as_json: bool,
) -> std::io::Result<()> {
    if as_json {
        return say(json!({ plural: entries }).to_string());
    }
    if entries.is_empty() {
        return say(format!("There are no {plural}."));
    }
    let heading = columns.iter().map(|column| column.replace('_', " ").to_uppercase()).collect();
    let rows = entries.iter().map(|entry| columns.iter().map(|&it| cell(&entry[it])).collect());
    table(&[heading].into_iter().chain(rows).collect::<Vec<_>>())
}

pub(crate) fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.split_whitespace().collect::<Vec<_>>().join(" "),
        Value::Array(list) => list.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
