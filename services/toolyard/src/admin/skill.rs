//! `toolyard skill add` and `toolyard agent add`.

use clap::Args;
use serde_json::{Value, json};

use super::NewEntry;

#[derive(Args)]
pub(crate) struct NewSkill {
    name: String,
    /// What it is for
    #[arg(long, default_value = "")]
    description: String,
    /// How a model should use its tools
    #[arg(long, default_value = "")]
    prompt: String,
    /// Its tools, with commas between; `pets__*` stands for all that start so
    #[arg(long, alias = "tool", value_delimiter = ',')]
    tools: Vec<String>,
}

#[derive(Args)]
pub(crate) struct NewAgent {
    name: String,
    /// [default: the name in lower case, with hyphens]
    #[arg(long)]
    id: Option<String>,
    /// What it is for
    #[arg(long, default_value = "")]
    description: String,
    /// Its skills, with commas between; with none it has every tool
    #[arg(long, alias = "skill", value_delimiter = ',')]
    skills: Vec<String>,
}

impl NewEntry for NewSkill {
    const PLURAL: &str = "skills";
    const COLUMNS: &[&str] = &["name", "description", "tools"];

    fn body(&self) -> anyhow::Result<Value> {
        let Self { name, description, prompt, tools } = self;
        Ok(
            json!({"name": name, "description": description, "prompt": prompt, "tools": trimmed(tools)}),
        )
    }
}

impl NewEntry for NewAgent {
    const PLURAL: &str = "agents";
    const COLUMNS: &[&str] = &["id", "name", "description", "skills"];

    fn body(&self) -> anyhow::Result<Value> {
        let Self { name, id, description, skills } = self;
        Ok(json!({"id": id, "name": name, "description": description, "skills": trimmed(skills)}))
    }
}

fn trimmed(names: &[String]) -> Vec<&str> {
    names.iter().map(|name| name.trim()).collect()
}
