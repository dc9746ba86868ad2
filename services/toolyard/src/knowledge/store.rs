//! `toolyard export`, `import` and `reindex`, which work on the knowledge base's store itself.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context;
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mcp_knowledge::Knowledge;
use tokio::{
    fs::File,
    io::{BufReader, BufWriter},
};
use toolyard_runtime::{CommonArgs, Service, run_program, termination};

use crate::output::say;

#[derive(Args)]
pub(crate) struct StoreArgs {
    /// The data folder, unless NEO4J_URI is set [default: the platform's data folder]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Read settings that the environment lacks from this file
    #[arg(long, value_name = "FILE")]
    env_file: Option<PathBuf>,
    /// Print the count of documents as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub(crate) struct FileArgs {
    /// The export, in JSON Lines
    file: PathBuf,
    #[command(flatten)]
    store: StoreArgs,
}

/// The file appears only once it is whole, so a failure leaves an earlier backup as it was.
pub(crate) fn export(FileArgs { file, store }: &FileArgs) -> ExitCode {
    run(store, "exported", async |knowledge, progress| {
        let cannot_write = || format!("cannot write {}", file.display());
        let is_replaceable = !file.exists() || file.is_file();
        anyhow::ensure!(is_replaceable, "{} is not a regular file", file.display());
        let folder = file.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        let partial = tempfile::NamedTempFile::new_in(folder).with_context(cannot_write)?;
        let out = BufWriter::new(File::from_std(partial.reopen()?));
        let documents = knowledge.export(out, progress).await?;
        partial.as_file().sync_all().with_context(cannot_write)?;
        partial.persist(file).with_context(cannot_write)?;
        Ok(documents)
    })
}

pub(crate) fn import(FileArgs { file, store }: &FileArgs) -> ExitCode {
    run(store, "imported", async |knowledge, progress| {
        let export = File::open(file).await;
        let export = export.with_context(|| format!("cannot read {}", file.display()))?;
        knowledge.import(BufReader::new(export), progress).await
    })
}

pub(crate) fn reindex(store: &StoreArgs) -> ExitCode {
    run(store, "reindexed", async |knowledge, progress| knowledge.reindex(progress).await)
}

fn run(
    store: &StoreArgs,
    verb: &str,
    work: impl AsyncFnOnce(Knowledge, &dyn Fn(usize)) -> anyhow::Result<usize>,
) -> ExitCode {
    let args = CommonArgs::of_store(store.data_dir.clone(), store.env_file.clone());
    run_program("toolyard", args.settings(), async |settings| {
        let knowledge = Knowledge::configure(settings);
        settings.finish()?;
        let bar = ProgressBar::no_length()
            .with_style(ProgressStyle::with_template("{human_pos} documents in {elapsed}")?)
            .with_finish(ProgressFinish::AndClear);
        let progress = |done| bar.set_position(done as u64);
        let documents = tokio::select! {
            documents = work(knowledge, &progress) => documents?,
            () = termination()? => {
                Knowledge::configure(settings).settle().await;
                anyhow::bail!("interrupted; run the command again to finish")
            }
        };
        bar.finish_and_clear();
        let as_json = serde_json::json!({ verb: documents }).to_string();
        Ok(say(if store.json { as_json } else { format!("Documents {verb}: {documents}") })?)
    })
}
