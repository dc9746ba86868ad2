//! `toolyard model`.

use std::process::ExitCode;

use clap::Subcommand;
use toolyard_retrieval::{Embedder, ModelSource, Reranker};
use toolyard_runtime::{Settings, run_program};

use crate::output::say;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Download the models unless they are cached, and print their folder
    Fetch {
        /// Models to fetch besides the configured ones, as owner/name
        #[arg(value_name = "MODEL")]
        others: Vec<String>,
    },
}

impl Command {
    pub(crate) fn run(&self) -> ExitCode {
        let Self::Fetch { others } = self;
        run_program("toolyard", Ok(Settings::from_env()), async |settings| {
            let source = ModelSource::from_settings(settings);
            let embedder = Embedder::from_settings(settings);
            let reranker = Reranker::from_settings(settings);
            settings.finish()?;
            if embedder.is_local() {
                embedder.dimension().await?;
            } else {
                source.fetch().await?;
            }
            for name in others {
                source.fetch_named(name).await?;
            }
            // Toolyard runs without it, so its failure is only the warning that it logs.
            let _ = reranker.fetch().await;
            Ok(say(source.root().display().to_string())?)
        })
    }
}
