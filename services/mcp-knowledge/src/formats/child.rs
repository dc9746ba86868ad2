//! The child process that parses one file: its bytes in, a [`Reply`] as JSON out.

use std::io::{self, BufWriter, Read, Write};
use std::process::ExitCode;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolyard_base::child;

use super::{Format, Parsed, Result};

/// The first argument of such a process. The second is a [`Job`] as JSON.
pub(super) const FLAG: &str = "--parse-document";

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub format: Format,
    pub memory: usize,
    pub timeout: Duration,
}

pub(super) type Reply = Result<Parsed>;

/// If the knowledge base started this process to parse a file, does so and returns the exit
/// status. A program that `TOOLYARD_PARSER` names must call this first in its `main`.
pub fn parse_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next()? != FLAG {
        return None;
    }
    Some(match run(arguments.next().unwrap_or_default().as_encoded_bytes()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    })
}

fn run(job: &[u8]) -> io::Result<()> {
    let job: Job = serde_json::from_slice(job)?;
    child::end_after(job.timeout);
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    child::restrict(job.memory)?;

    let reply: Reply = job.format.parse(&bytes);
    let mut output = BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut output, &reply)?;
    output.flush()
}
