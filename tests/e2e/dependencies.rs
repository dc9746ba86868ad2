//! What each crate of the workspace may depend on.

use serde_json::{Value, json};

const SERVICE: &str = "base proto runtime tools";
/// Each crate, and the others that it may use. The prefix `toolyard-` is left out.
const ALLOWED: &[(&str, &[&str])] = &[
    ("proto", &[]),
    ("tools", &[]),
    ("index", &[]),
    ("base", &["proto tools"]),
    ("sql", &["base tools"]),
    ("retrieval", &["base tools"]),
    ("openapi", &["base tools"]),
    ("planner", &["base retrieval tools"]),
    ("runtime", &["base proto tools"]),
    ("mcp-math", &[SERVICE]),
    ("mcp-utility", &[SERVICE]),
    ("mcp-users", &[SERVICE, "sql"]),
    ("mcp-knowledge", &[SERVICE, "index retrieval sql"]),
    ("gateway", &[SERVICE, "openapi retrieval sql"]),
    ("backend", &[SERVICE, "planner retrieval sql"]),
    (
        "toolyard",
        &[SERVICE, "retrieval backend gateway mcp-knowledge mcp-math mcp-users mcp-utility"],
    ),
    ("bench", &["retrieval"]),
    ("tests", &[]),
];
/// Libraries that speak a protocol or open a store, and the only common crates that may use each.
const CONFINED: &[(&str, &[&str])] = &[
    ("axum", &["runtime"]),
    ("rmcp", &["runtime"]),
    ("tonic", &["runtime"]),
    ("sqlx", &["sql"]),
    ("reqwest", &["base", "openapi", "retrieval", "runtime"]),
];

fn name(of: &Value) -> &str {
    of["name"].as_str().unwrap().trim_start_matches("toolyard-")
}

/// What a crate's tests use is not judged.
fn breaches(package: &Value) -> Vec<String> {
    let user = name(package);
    let Some((_, allowed)) = ALLOWED.iter().find(|(known, _)| *known == user) else {
        return vec![format!("{user} has no rule")];
    };
    let is_common = package["manifest_path"].as_str().unwrap().contains("services/common/");
    let is_breach = |used: &&Value| match used["path"].is_string() {
        true => !allowed.iter().flat_map(|names| names.split(' ')).any(|it| it == name(used)),
        false => {
            is_common && CONFINED.iter().any(|(it, to)| *it == name(used) && !to.contains(&user))
        }
    };
    let used = package["dependencies"].as_array().unwrap().iter().filter(|it| it["kind"] != "dev");
    used.filter(is_breach).map(|used| format!("{user} uses {}", name(used))).collect()
}

#[test]
fn each_crate_uses_only_what_it_may() {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let listed = cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).output();
    let workspace: Value = serde_json::from_slice(&listed.unwrap().stdout).unwrap();
    let packages = workspace["packages"].as_array().unwrap();
    assert_eq!(packages.iter().flat_map(breaches).collect::<Vec<_>>(), [""; 0]);

    let mut sql = packages.iter().find(|package| name(package) == "sql").unwrap().clone();
    sql["dependencies"] = json!([{"name": "toolyard-runtime", "path": ".."}, {"name": "axum"}]);
    assert_eq!(breaches(&sql), ["sql uses runtime", "sql uses axum"]);
}
