//! Sample skills and agents, made of the built-in tools.

use std::path::Path;

use anyhow::anyhow;

use super::ConfigFile;
use crate::{catalogue::Kind, registry::Registry};

/// Stores each sample whose name is free, so that it can be changed like any other entry.
pub(crate) async fn add(registry: &Registry) -> anyhow::Result<()> {
    let samples = ConfigFile::parse(
        include_str!("../../samples.toml"),
        Path::new(""),
        &mut Default::default(),
    )
    .map_err(|problems| anyhow!(problems.join("; ")))?;
    for skill in &samples.skills {
        registry.add_sample(Kind::Skill, &skill.name, skill).await?;
    }
    for agent in &samples.agents {
        registry.add_sample(Kind::Agent, &agent.id(), agent).await?;
    }
    Ok(())
}
