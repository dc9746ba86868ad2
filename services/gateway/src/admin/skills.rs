//! `/skills` and `/agents`.

use serde::Serialize;
use toolyard_tools::ToolError;
use utoipa::ToSchema;

use super::{Admin, entries::Entry};
use crate::{
    catalogue::{Kind, Snapshot},
    definitions::{Agent, Skill},
    registry::Write,
};

#[derive(Serialize, ToSchema)]
pub(super) struct SkillView {
    name: String,
    description: String,
    prompt: String,
    tools: Vec<String>,
    /// Those of `tools` that are not in the catalogue now.
    missing_tools: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct AgentView {
    id: String,
    name: String,
    description: String,
    skills: Vec<String>,
    /// Those of `skills` that do not exist now.
    missing_skills: Vec<String>,
}

impl Entry for SkillView {
    const NOUN: &str = "skill";
    const PLURAL: &str = "skills";
    const DERIVED: &[&str] = &["missing_tools"];
    const KIND: Kind = Kind::Skill;
    type Definition = Skill;

    fn keys(snapshot: &Snapshot) -> Vec<&str> {
        snapshot.contents.skills.keys().map(String::as_str).collect()
    }

    async fn show(snapshot: &Snapshot, name: &str) -> Option<Self> {
        let skill = snapshot.contents.skills.get(name)?;
        let missing_tools = snapshot.missing_tools(skill).cloned().collect();
        let Skill { description, prompt, tools, .. } = Skill::clone(skill);
        Some(Self { name: name.to_owned(), description, prompt, tools, missing_tools })
    }

    async fn put(admin: &Admin, skill: Skill, write: Write) -> Result<String, ToolError> {
        let name = skill.name.to_string();
        admin.registry.put_skill(skill, write).await.map(|()| name)
    }
}

impl Entry for AgentView {
    const NOUN: &str = "agent";
    const PLURAL: &str = "agents";
    const KEY: &str = "id";
    const DERIVED: &[&str] = &["missing_skills"];
    const KIND: Kind = Kind::Agent;
    type Definition = Agent;

    fn keys(snapshot: &Snapshot) -> Vec<&str> {
        snapshot.contents.agents.keys().map(String::as_str).collect()
    }

    async fn show(snapshot: &Snapshot, id: &str) -> Option<Self> {
        let agent = snapshot.contents.agents.get(id)?;
        let missing_skills = snapshot.missing_skills(agent).cloned().collect();
        let Agent { name, description, skills, .. } = Agent::clone(agent);
        Some(Self {
            id: id.to_owned(),
            name: name.to_string(),
            description,
            skills,
            missing_skills,
        })
    }

    async fn put(admin: &Admin, agent: Agent, write: Write) -> Result<String, ToolError> {
        let id = agent.id();
        admin.registry.put_agent(agent, write).await.map(|()| id)
    }
}
