//! `toolyard eval`: how well a running stack answers questions whose answers are known.

mod questions;
mod report;
mod trial;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Context;
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish};

use self::{report::Report, trial::Trial};
use crate::{
    client::{BACKEND_PORT, ClientArgs},
    output::{printable, say},
};

#[derive(Args)]
pub(crate) struct EvalArgs {
    /// JSON Lines, each like {"question": "...", "answers": [{"phrase": "words of the answer"}]}
    file: PathBuf,
    /// Leave the chat out, so that no language model is asked and no other tool is called
    #[arg(long)]
    search_only: bool,
    #[command(flatten)]
    client: ClientArgs,
}

pub(crate) fn run(args: &EvalArgs) -> ExitCode {
    args.client.run(BACKEND_PORT, async |backend| {
        let questions = questions::read(&args.file)
            .with_context(|| format!("cannot read {}", args.file.display()))?;
        let progress =
            ProgressBar::new(questions.len() as u64).with_finish(ProgressFinish::AndClear);
        let mut trials = Vec::new();
        // One at a time, since reranking gives way under load.
        for question in questions {
            let place = format!("line {}, {:?}", question.line, printable(&question.question));
            trials.push(Trial::run(&backend, question, !args.search_only).await.context(place)?);
            progress.inc(1);
        }
        drop(progress);
        let report = Report::of(&trials);
        if args.client.json {
            return Ok(say(serde_json::to_string_pretty(&report)?)?);
        }
        Ok(report.print()?)
    })
}
