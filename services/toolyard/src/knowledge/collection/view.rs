//! Collections as a person reads them.

use std::io;

use serde_json::{Value, json};

use crate::output::{cell, items, print_list, say, table};

const COLUMNS: [&str; 6] = ["name", "documents", "source", "state", "last_success", "problems"];
const COUNTS: [&str; 6] = ["created", "replaced", "unchanged", "removed", "failed", "held"];

pub(super) fn list(collections: &[Value], as_json: bool) -> io::Result<()> {
    let row = |collection: &Value| {
        let sync = &collection["sync"];
        json!({
            "name": collection["name"],
            "documents": collection["documents"],
            "source": collection["source"]["kind"],
            "state": state(sync),
            "last_success": last_success(sync),
            "problems": sync["problems"],
        })
    };
    let rows: Vec<_> = collections.iter().map(row).collect();
    print_list(if as_json { collections } else { &rows }, "collections", &COLUMNS, as_json)
}

pub(super) fn show(collection: &Value, as_json: bool) -> io::Result<()> {
    if as_json {
        return say(collection.to_string());
    }
    let (sync, last) = (&collection["sync"], &collection["sync"]["last"]);
    let members = |field: &str, otherwise: &str| match collection[field].as_array() {
        Some(members) if members.is_empty() => otherwise.to_owned(),
        _ => cell(&collection[field]),
    };
    let mut rows = vec![
        ("name", cell(&collection["name"])),
        ("description", cell(&collection["description"])),
        ("documents", cell(&collection["documents"])),
        ("readers", members("readers", "only admins and its writers")),
        ("writers", members("writers", "only admins")),
        ("source", cell(&collection["source"]["kind"])),
    ];
    let source = collection["source"].as_object().into_iter().flatten();
    let details: Vec<_> = (source.filter(|(field, _)| *field != "kind"))
        .map(|(field, value)| (format!("  {}", field.replace('_', " ")), cell(value)))
        .collect();
    rows.extend(details.iter().map(|(label, value)| (label.as_str(), value.clone())));
    rows.extend([
        ("state", state(sync)),
        ("last success", last_success(sync)),
        ("next sync", if sync["state"] == "idle" { cell(&sync["next_at"]) } else { String::new() }),
        ("last run", outcome(last)),
        ("  error", cell(&last["error"])),
    ]);
    let filled = rows.into_iter().filter(|(_, value)| !value.is_empty());
    table(&filled.map(|(label, value)| vec![label.to_owned(), value]).collect::<Vec<_>>())?;
    show_problems(sync)
}

/// What a sync is doing, or how its last run ended if that needs a person.
pub(super) fn state(sync: &Value) -> String {
    let (progress, last) = (&sync["progress"], &sync["last"]["status"]);
    match sync["state"].as_str() {
        Some("running") if progress.is_object() => {
            format!("running, {}/{} files", progress["done"], progress["total"])
        }
        Some("idle") if last == "failed" || last == "held" => cell(last),
        _ => cell(&sync["state"]),
    }
}

fn last_success(sync: &Value) -> String {
    match &sync["last_success"] {
        Value::Null if sync.is_object() => "never".to_owned(),
        time => cell(time),
    }
}

fn outcome(last: &Value) -> String {
    if last.is_null() {
        return String::new();
    }
    let counts = COUNTS.into_iter().filter(|name| last[name].as_u64().is_some_and(|n| n > 0));
    let counts: String = counts.map(|name| format!("{} {name}, ", last[name])).collect();
    let (status, time) = (cell(&last["status"]), cell(&last["finished_at"]));
    let passages = if last["embedded"] == 1 { "passage" } else { "passages" };
    format!("{status} at {time}: {counts}{} {passages} embedded", last["embedded"])
}

fn show_problems(sync: &Value) -> io::Result<()> {
    let files = items(&sync["files"]);
    if !files.is_empty() {
        say("")?;
    }
    for file in files {
        let failure = file.get("error").map(|error| ("failed", error));
        let warnings = items(&file["warnings"]).iter().map(|warning| ("warning", warning));
        for (label, cause) in failure.into_iter().chain(warnings) {
            say(format!("{label:<9}{}: {}", cell(&file["path"]), cell(cause)))?;
        }
    }
    match sync["problems"].as_u64().unwrap_or_default().saturating_sub(files.len() as u64) {
        0 => Ok(()),
        more => say(format!("{more} more files have a failure or a warning.")),
    }
}
