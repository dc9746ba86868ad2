//! `toolyard policy`.

use clap::Args;
use serde_json::{Value, json};

use crate::admin::NewEntry;

#[derive(Args)]
pub(crate) struct NewPolicy {
    /// What happens to a call; where several policies match, the strictest holds
    #[arg(value_parser = ["allow", "approve", "deny"])]
    action: String,
    /// A glob of tool names, such as 'delete_*'
    tools: String,
    /// Make it hold only for the members of these groups, with commas between
    #[arg(long, alias = "group", value_delimiter = ',')]
    groups: Vec<String>,
}

impl NewEntry for NewPolicy {
    const PLURAL: &str = "policies";
    const COLUMNS: &[&str] = &["id", "action", "tools", "tool_count", "groups"];

    fn body(&self) -> anyhow::Result<Value> {
        Ok(json!({"action": self.action, "tools": self.tools, "groups": self.groups}))
    }
}
