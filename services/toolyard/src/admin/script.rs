//! `toolyard script add`.

use std::{fs, path::PathBuf};

use anyhow::Context;
use clap::Args;
use serde_json::{Value, json};

use super::NewEntry;

#[derive(Args)]
pub(crate) struct NewScript {
    /// Its tool is named script__NAME
    name: String,
    /// A file with the body of an async JavaScript function
    file: PathBuf,
    /// What it does, by which models find it
    #[arg(long)]
    description: String,
    /// The JSON Schema of its arguments, which the code finds in `args`
    #[arg(long, value_name = "JSON")]
    input_schema: Option<String>,
    /// Let it call only tools that are read-only
    #[arg(long)]
    read_only: bool,
}

impl NewEntry for NewScript {
    const PLURAL: &str = "scripts";
    const COLUMNS: &[&str] = &["name", "tool", "read_only", "description"];

    fn body(&self) -> anyhow::Result<Value> {
        let Self { name, file, description, input_schema, read_only } = self;
        let code =
            fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        let schema = input_schema.as_deref().map(str::parse::<Value>).transpose();
        let schema = schema.context("--input-schema is not JSON")?;
        Ok(
            json!({"name": name, "description": description, "input_schema": schema, "code": code, "read_only": read_only}),
        )
    }
}
