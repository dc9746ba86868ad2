//! The child processes: how many may run, and those that are idle.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::StreamExt;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, ChildStdin, ChildStdout},
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use toolyard_base::child;
use toolyard_tools::{ErrorKind, ToolError};

use super::{
    COMPUTING_TIME, LARGEST_REPORT, Order, Report,
    child::{FLAG, MEMORY},
};

const MOST_RUNNING: usize = 32;
/// Where nobody signs in there is only one caller, who may have them all.
const MOST_OF_ONE_CALLER: usize = 8;
const WAIT_FOR_A_PLACE: Duration = Duration::from_secs(2);
const MOST_IDLE: usize = 8;
const IDLE_LIFE: Duration = Duration::from_secs(60);
const LONGEST_COMPLAINT: u64 = 4 << 10;
/// A script is first given the chance to stop itself, as it can then name its line.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub(super) struct Workers {
    /// How many each caller has running.
    running: watch::Sender<HashMap<String, usize>>,
    idle: Arc<Mutex<Vec<Idle>>>,
}

struct Idle {
    owner: String,
    since: Instant,
    process: Process,
}

/// Its process is killed when it is dropped, unless it has been released.
pub(crate) struct Worker {
    process: Process,
    place: Place,
    time_left: Duration,
}

struct Process {
    child: Child,
    orders: ChildStdin,
    reports: FramedRead<ChildStdout, LinesCodec>,
}

struct Place {
    workers: Workers,
    owner: String,
}

impl Workers {
    pub(super) async fn take(&self, owner: &str) -> Result<Worker, ToolError> {
        let place = timeout(WAIT_FOR_A_PLACE, self.place(owner)).await.map_err(|_| {
            ToolError::unavailable(format!(
                "Too many scripts and filters are running: the limit is {MOST_OF_ONE_CALLER} for a \
                 caller, and {MOST_RUNNING} in all. Try again shortly."
            ))
        })?;
        let process = self.idle_of(owner).map_or_else(Process::start, Ok)?;
        Ok(Worker { process, place, time_left: COMPUTING_TIME + GRACE })
    }

    pub(super) async fn keep_ending_idle(self) {
        loop {
            sleep(IDLE_LIFE / 2).await;
            self.idle.lock().retain(|it| it.since.elapsed() < IDLE_LIFE);
        }
    }

    async fn place(&self, owner: &str) -> Place {
        let mut changes = self.running.subscribe();
        let take = |running: &mut HashMap<String, usize>| {
            let has_own_room = owner.is_empty() || running.get(owner) < Some(&MOST_OF_ONE_CALLER);
            let has_room = has_own_room && running.values().sum::<usize>() < MOST_RUNNING;
            if has_room {
                *running.entry(owner.to_owned()).or_default() += 1;
            }
            has_room
        };
        while !self.running.send_if_modified(take) {
            // The sender is our own, so it cannot have gone.
            let _ = changes.changed().await;
        }
        Place { workers: self.clone(), owner: owner.to_owned() }
    }

    fn idle_of(&self, owner: &str) -> Option<Process> {
        let mut idle = self.idle.lock();
        let place = idle.iter().rposition(|it| it.owner == owner)?;
        let mut process = idle.remove(place).process;
        matches!(process.child.try_wait(), Ok(None)).then_some(process)
    }
}

impl Worker {
    /// `what` is the word for the work, in errors.
    pub(crate) async fn send(
        &mut self,
        what: &str,
        order: &Order<'_>,
    ) -> Result<Report, ToolError> {
        let mut line = serde_json::to_vec(order).map_err(ToolError::internal)?;
        line.push(b'\n');
        let (began, process) = (Instant::now(), &mut self.process);
        let talking = async {
            // If the child has died, its last words say more than a broken pipe does.
            let _ = process.orders.write_all(&line).await;
            process.reports.next().await
        };
        let answer = timeout(self.time_left, talking).await;
        self.time_left = self.time_left.saturating_sub(began.elapsed());
        let problem = match answer {
            Ok(Some(Ok(line))) => match serde_json::from_str(&line) {
                Ok(report) => return Ok(report),
                Err(error) => format!("gave a result that cannot be used: {error}"),
            },
            Ok(Some(Err(LinesCodecError::MaxLineLengthExceeded))) => {
                format!("passed its limit of {} MiB of output", LARGEST_REPORT >> 20)
            }
            Ok(_) if self.process.ran_out_of_memory().await => {
                format!("passed its limit of {} MiB of memory", MEMORY >> 20)
            }
            Ok(_) => {
                "passed the limit of its stack, as one does that calls itself without end".into()
            }
            Err(_) => {
                format!("passed its time limit of {} s of computing", COMPUTING_TIME.as_secs())
            }
        };
        Err(ToolError::new(ErrorKind::InvalidArguments, format!("The {what} {problem}.")))
    }

    /// For a worker whose work has ended with a report.
    pub(crate) fn release(self) {
        let Self { process, place, .. } = self;
        let mut idle = place.workers.idle.lock();
        if idle.len() >= MOST_IDLE {
            idle.remove(0);
        }
        idle.push(Idle { owner: place.owner.clone(), since: Instant::now(), process });
    }
}

impl Process {
    fn start() -> Result<Self, ToolError> {
        let program = child::own_program("gateway").ok_or_else(|| {
            ToolError::unavailable(
                "Filters and scripts need the gateway to run as `toolyard` or `gateway`.",
            )
        })?;
        // A script that is replayed on another machine must read the same dates.
        let child = child::command(&program).arg(FLAG).env("TZ", "UTC").spawn();
        let mut child = child.map_err(ToolError::internal)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (orders, reports) = pipes.ok_or_else(|| ToolError::internal("a child has no pipes"))?;
        let reports = FramedRead::new(reports, LinesCodec::new_with_max_length(LARGEST_REPORT));
        Ok(Self { child, orders, reports })
    }

    async fn ran_out_of_memory(&mut self) -> bool {
        let mut complaint = String::new();
        if let Some(errors) = self.child.stderr.take() {
            let _ =
                timeout(GRACE, errors.take(LONGEST_COMPLAINT).read_to_string(&mut complaint)).await;
        }
        !complaint.contains("overflowed its stack")
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.workers.running.send_modify(|running| match running.get_mut(&self.owner) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(running.remove(&self.owner)),
        });
    }
}
