//! Finds the servers in an MCP client's file.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{anyhow, ensure};
use jsonc_parser::ParseOptions;
use serde_json::Value;

use super::{
    entry::{DISABLED, Entry, Server},
    names,
    variables::Scope,
};
use crate::output::items;

/// Claude Code keeps its history in the same file.
const LARGEST_FILE: u64 = 256 << 20;
/// Where the servers are: for Claude and Cursor, and in VS Code's mcp.json, settings and workspace.
const PLACES: [&str; 6] = [
    "/mcpServers",
    "/servers",
    "/mcp/servers",
    "/mcp.servers",
    "/settings/mcp/servers",
    "/settings/mcp.servers",
];
const INPUTS: [&str; 4] = ["/inputs", "/mcp/inputs", "/mcp.inputs", "/settings/mcp/inputs"];
const DESKTOP_FILE: &str = "claude_desktop_config.json";

/// What a file's meaning depends on.
pub(super) struct Surroundings<'a> {
    pub(super) home: Option<PathBuf>,
    pub(super) workspace: Option<PathBuf>,
    pub(super) variable: &'a dyn Fn(&str) -> Option<String>,
    pub(super) copies_variables: bool,
}

pub(super) fn read(path: &Path, surroundings: &Surroundings<'_>) -> anyhow::Result<Vec<Entry>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= LARGEST_FILE, "it is over {} MiB", LARGEST_FILE >> 20);
    parse(&bytes, &std::path::absolute(path)?, surroundings)
}

pub(super) fn parse(
    bytes: &[u8],
    path: &Path,
    surroundings: &Surroundings<'_>,
) -> anyhow::Result<Vec<Entry>> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_damaged && !text.contains('\0'), "it is not UTF-8 text; save it as that");
    // With these escapes, C:\Users would silently lose its backslash.
    let options = ParseOptions { allow_extended_string_escapes: false, ..ParseOptions::default() };
    let file: Value = jsonc_parser::parse_to_serde_value(&text, &options)
        .map_err(|error| anyhow!("it is not JSON: {error}"))?;

    let workspace = surroundings.workspace.clone().or_else(|| project_of(path, surroundings));
    let scope = Scope {
        surroundings,
        folder: path.parent().unwrap_or(path),
        workspace: workspace.as_deref(),
        inputs: INPUTS.iter().find_map(|place| file.pointer(place)).map_or(&[], items),
        has_bare_variables: !path.ends_with(DESKTOP_FILE),
    };
    let mut entries = Vec::new();
    for servers in PLACES.iter().filter_map(|place| file.pointer(place)) {
        ensure!(
            !servers.is_array(),
            "its servers are a list; expected an object that has each by its name"
        );
        entries.extend(members(servers).map(|(name, fields)| Entry::read(name, fields, &scope)));
    }
    for (folder, project) in members(&file["projects"]) {
        let scope = Scope { workspace: Some(Path::new(folder)), ..scope };
        entries.extend(members(&project["mcpServers"]).map(|(name, fields)| {
            let mut entry = Entry::read(name, fields, &scope);
            if items(&project["disabledMcpServers"]).iter().any(|it| it == name) {
                entry.server = Ok(Server::Left(DISABLED));
            }
            entry
        }));
    }
    if entries.is_empty() {
        // A plugin's .mcp.json has its servers at the top.
        let servers =
            members(&file).filter(|(_, it)| it["command"].is_string() || it["url"].is_string());
        let is_all = servers.clone().count() == members(&file).count();
        entries.extend(servers.filter(|_| is_all).map(|(name, it)| Entry::read(name, it, &scope)));
    }
    ensure!(
        !entries.is_empty(),
        "it has no servers under `mcpServers`, `servers` or `mcp.servers`"
    );
    Ok(names::settle(entries))
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> + Clone {
    object.as_object().into_iter().flatten()
}

/// None for a user's own settings, which serve whichever project is open.
fn project_of(file: &Path, surroundings: &Surroundings<'_>) -> Option<PathBuf> {
    let folder = file.parent()?;
    let is_dotted = folder.ends_with(".vscode") || folder.ends_with(".cursor");
    let project = if is_dotted { folder.parent()? } else { folder };
    let is_personal = surroundings.home.as_deref() == Some(project)
        || file.ends_with(DESKTOP_FILE)
        || folder.ends_with("User")
        || folder.parent().is_some_and(|above| above.ends_with("User/profiles"));
    (!is_personal).then(|| project.to_owned())
}
