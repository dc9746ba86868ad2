//! The child process: it reads orders, and answers each with a report.

use std::{
    io::{self, BufRead, Write},
    process::ExitCode,
    sync::mpsc,
};

use serde_json::Value;
use toolyard_base::child;

use super::{Order, Report, javascript::Script, jq};

pub(super) const FLAG: &str = "--sandbox";
pub(super) const MEMORY: usize = 512 << 20;

/// If the gateway started this process as a sandbox, serves as one and returns the exit status.
pub fn sandbox_if_asked() -> Option<ExitCode> {
    if std::env::args_os().nth(1)? != FLAG {
        return None;
    }
    Some(match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    })
}

fn serve() -> io::Result<()> {
    let (sender, lines) = mpsc::sync_channel(1);
    // The end of the input ends even an endless filter, should the gateway be killed.
    std::thread::spawn(move || {
        io::stdin()
            .lock()
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
            .ok();
        std::process::exit(0);
    });
    child::restrict(MEMORY)?;
    child::forbid_new_files()?;
    let (mut spare, mut running) = (None, None);
    for line in lines {
        let mut fresh = || spare.take().map_or_else(Script::new, Ok).map_err(io::Error::other);
        let report = match serde_json::from_str(&line)? {
            Order::Filter { filter, input, outputs } => {
                Report::of(jq::evaluate(&filter, input.first().map(|it| it.get()), outputs))
            }
            Order::CompileScript(code) => fresh()?.compile(&code),
            Order::Start { code, args, seed, now } => {
                running.insert(fresh()?).start(&code, args, seed, now)
            }
            Order::Resume { outcomes, now } => {
                running.as_mut().ok_or(io::ErrorKind::InvalidInput)?.resume(&outcomes, now)
            }
        };
        let mut line = serde_json::to_vec(&report)?;
        line.push(b'\n');
        io::stdout().write_all(&line)?;
        // The next script's engine is made now, while nobody waits for it.
        if running.take_if(|_| report.calls.is_empty()).is_some() {
            spare = Script::new().ok();
        }
    }
    Ok(())
}

impl Report {
    pub(super) fn of(outcome: Result<Value, String>) -> Self {
        match outcome {
            Ok(result) => Self { result, ..Self::default() },
            Err(failure) => Self { failure: Some(format!("{failure:.2000}")), ..Self::default() },
        }
    }
}
