//! The names of imported tools.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

const LONGEST_NAME: usize = 64;
const HASH_BYTES: usize = 4;

/// Names a source's tools `{source}__{name}`, in the order given.
///
/// Each tool is its own name and its identity: an operation's method and path, or an MCP tool's
/// name again. A name that repeats or is too long ends in a hash of the identity, so it does not
/// depend on the order of the tools.
pub fn tool_names(
    source: &str,
    tools: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> Vec<String> {
    let tools: Vec<_> = tools
        .into_iter()
        .map(|(name, identity)| (plain(&format!("{source}__{}", name.as_ref())), identity))
        .collect();
    let mut uses = HashMap::<&str, usize>::new();
    for (name, _) in &tools {
        *uses.entry(name).or_default() += 1;
    }
    let named = tools.iter().map(|(name, identity)| {
        if uses[name.as_str()] == 1 && name.len() <= LONGEST_NAME {
            return name.clone();
        }
        let hash = hex::encode(&Sha256::digest(identity.as_ref())[..HASH_BYTES]);
        format!("{name:.kept$}_{hash}", kept = LONGEST_NAME - hash.len() - 1)
    });
    named.collect()
}

fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
