//! `/policies`.

use serde::Serialize;
use toolyard_tools::ToolError;
use utoipa::ToSchema;

use super::{Admin, entries::Entry};
use crate::{
    catalogue::{Kind, Snapshot},
    definitions::policy::{Action, Policy},
    registry::Write,
};

#[derive(Serialize, ToSchema)]
pub(super) struct PolicyView {
    id: String,
    tools: String,
    action: Action,
    /// Unless empty, it holds only for the members of these groups.
    groups: Vec<String>,
    /// How many tools it matches now.
    tool_count: usize,
}

impl Entry for PolicyView {
    const NOUN: &str = "policy";
    const PLURAL: &str = "policies";
    const KEY: &str = "id";
    const DERIVED: &[&str] = &["tool_count"];
    const KIND: Kind = Kind::Policy;
    type Definition = Policy;

    fn keys(snapshot: &Snapshot) -> Vec<&str> {
        snapshot.contents.policies.keys().map(String::as_str).collect()
    }

    async fn show(snapshot: &Snapshot, id: &str) -> Option<Self> {
        let Policy { tools, action, groups, .. } = &**snapshot.contents.policies.get(id)?;
        let tool_count = snapshot.specs.iter().filter(|spec| tools.matches(&spec.name)).count();
        Some(Self {
            id: id.to_owned(),
            tools: tools.text().to_owned(),
            action: *action,
            groups: groups.iter().map(|group| group.0.clone()).collect(),
            tool_count,
        })
    }

    async fn put(admin: &Admin, policy: Policy, write: Write) -> Result<String, ToolError> {
        let id = policy.id();
        admin.registry.put_policy(policy, write).await.map(|()| id)
    }
}
