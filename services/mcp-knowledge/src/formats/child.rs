//! The child process that parses one file: its bytes in, a [`Reply`] as JSON out.

use std::ffi::OsString;
use std::io::{self, BufWriter, Read, Write};
use std::process::{Command, ExitCode};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolyard_base::child;

use super::{Format, Reading, Result};

/// The first argument of such a process. The second is a [`Job`] as JSON.
pub(super) const FLAG: &str = "--parse-document";

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub task: Task,
    pub memory: usize,
    pub timeout: Duration,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    Parse(Format),
    /// Run the program that the remaining arguments name, under the job's limits.
    Become,
}

pub(super) type Reply = Result<Reading>;

/// If the knowledge base started this process to parse a file, does so and returns the exit
/// status. A program that `TOOLYARD_PARSER` names must call this first in its `main`.
pub fn parse_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next()? != FLAG {
        return None;
    }
    Some(match run(arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    })
}

fn run(mut arguments: impl Iterator<Item = OsString>) -> io::Result<()> {
    let job: Job = serde_json::from_slice(arguments.next().unwrap_or_default().as_encoded_bytes())?;
    let Task::Parse(format) = job.task else {
        return turn_into(Command::new(arguments.next().unwrap_or_default()).args(arguments), &job);
    };
    child::end_after(job.timeout);
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    child::restrict(job.memory)?;

    let reply: Reply = format.read(&bytes);
    let mut output = BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut output, &reply)?;
    output.flush()
}

#[cfg(unix)]
fn turn_into(program: &mut Command, job: &Job) -> io::Result<()> {
    use std::os::unix::process::CommandExt;

    use nix::sys::signal::{SigSet, Signal};

    // Unlike a thread, an alarm outlives the change of program, in case the parent is killed.
    nix::unistd::alarm::set(u32::try_from(job.timeout.as_secs() + 5).unwrap_or(u32::MAX));
    // No file may be written, and an attempt at a cache of fonts should not be fatal.
    SigSet::from(Signal::SIGXFSZ).thread_block()?;
    child::restrict(job.memory)?;
    Err(program.exec())
}

#[cfg(not(unix))]
fn turn_into(program: &mut Command, _job: &Job) -> io::Result<()> {
    let status = program.status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(status.to_string())) }
}
