//! The release's tools, routes, flags and settings.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{narrowing::narrowings, recorded_json};
use crate::harness::{Launch, Site};

#[tokio::test]
async fn no_tool_or_route_is_removed_narrowed_or_newly_required() {
    let stack = Site::new().up().await;
    for service in ["mcp-math", "mcp-users", "mcp-utility", "mcp-knowledge", "gateway", "backend"] {
        let client = stack.client(service);
        let tools = client.rpc("/mcp", "tools/list", json!({})).await["result"]["tools"].take();
        for (kind, now) in [("tools", tools), ("openapi", client.get("/openapi.json").await.ok())] {
            let then = recorded_json(&format!("contracts/{service}-{kind}.json"));
            assert_eq!(narrowings(&then, &now), [""; 0], "{service}");
        }
    }
}

#[tokio::test]
async fn no_command_or_flag_is_removed_or_newly_required() {
    let site = Site::new();
    for (command, then) in recorded_json("contracts/flags.json").as_object().unwrap() {
        let arguments: Vec<&str> = command.split_whitespace().chain(["--help"]).collect();
        let now = site.toolyard(&arguments).run().await.success();
        assert_eq!(flags_lost(then.as_str().unwrap(), &now), [""; 0], "toolyard {command}");
    }
}

#[test]
fn a_lost_flag_and_a_new_requirement_are_found() {
    let then = "Usage: t [OPTIONS] <A>\n  -j, --json  As JSON\n  --by <X>  [possible values: a, b]";
    assert_eq!(flags_lost(then, &format!("{then}\n      --new  More")), [""; 0]);
    assert_eq!(flags_lost(then, &then.replace("-j, ", "")), ["-j"]);
    assert_eq!(flags_lost(then, &then.replace("--json", "--json <X>")), ["--json"]);
    assert_eq!(flags_lost(then, &then.replace("a, b", "a")), ["b"]);
    assert_eq!(flags_lost(then, &then.replace("<A>", "--by <X> <A>")), ["a new requirement"]);
}

/// Bad settings are reported together, so one start shows which are read and what they take.
#[tokio::test]
async fn no_setting_is_removed_or_narrowed() {
    let (site, settings) = (Site::new(), recorded_json("contracts/settings.json"));
    let (checked, free) = (pairs(&settings["checked"]), pairs(&settings["free"]));
    let with = |launch: Launch, (name, value): &(&str, &str)| launch.with(name, value);
    let sound = || checked.iter().chain(&free).fold(site.toolyard(&["up"]), with);

    let report = sound().with("TOOLYARD_PORT", 1).run().await.failure();
    assert_eq!(rejected(&report), ["TOOLYARD_PORT"].into());

    for (name, _) in &checked {
        let report = sound().with("TOOLYARD_PORT", 1).with(name, "?").run().await.failure();
        assert!(rejected(&report).contains(name), "{name} is not read: {report}");
    }

    // These take any text, or are read only in some setups, so the program must at least name them.
    let program = std::fs::read(Launch::path_of("toolyard")).unwrap();
    for (name, _) in free {
        assert!(memchr::memmem::find(&program, name.as_bytes()).is_some(), "{name} is gone");
    }
}

fn pairs(object: &Value) -> Vec<(&str, &str)> {
    let pairs = object.as_object().unwrap().iter();
    pairs.map(|(name, value)| (name.as_str(), value.as_str().unwrap())).collect()
}

fn rejected(report: &str) -> BTreeSet<&str> {
    report.lines().filter_map(|line| Some(line.strip_prefix("  ")?.split_once(':')?.0)).collect()
}

fn flags_lost(then: &str, now: &str) -> Vec<String> {
    let required = |help: &str| {
        let usage = help.lines().find(|line| line.starts_with("Usage:")).unwrap();
        usage.split(' ').filter(|word| word.starts_with(['<', '-'])).count()
    };
    let mut lost: Vec<String> = offered(then).difference(&offered(now)).cloned().collect();
    lost.extend((required(now) > required(then)).then(|| "a new requirement".to_owned()));
    lost
}

/// The flags, each marked if it takes a value, and the values that are listed.
fn offered(help: &str) -> BTreeSet<String> {
    let mut offered = BTreeSet::new();
    for line in help.lines().map(str::trim) {
        let head = line.split("  ").next().unwrap();
        if let Some(value) = head.strip_prefix("- ") {
            offered.extend(value.split(':').next().map(str::to_owned));
        } else if head.starts_with('-') {
            let mark = if head.contains('<') { " VALUE" } else { "" };
            let flags = head.split([' ', ',']).filter(|word| word.starts_with('-'));
            offered.extend(flags.map(|it| format!("{it}{}", if it.len() > 2 { mark } else { "" })));
        }
        if let Some((_, values)) = line.split_once("[possible values: ") {
            offered.extend(values.trim_end_matches(']').split(", ").map(str::to_owned));
        }
    }
    offered
}
