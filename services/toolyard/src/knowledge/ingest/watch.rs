//! `toolyard ingest --watch`.
//!
//! It compares scans, since a system's own notices miss network disks and a folder that is replaced.
//! A file is sent once two scans in a row agree on it, so neither half a save nor an editor's
//! passing file is.

use std::{collections::HashMap, io, time::Duration};

use futures::{StreamExt, stream};
use tokio::{
    task::block_in_place,
    time::{Instant, sleep},
};
use toolyard_runtime::termination;

use super::{
    UPLOADS_AT_ONCE,
    files::Root,
    prune::prune,
    remote::Destination,
    report::{Entry, Report, Status},
    scan::{Scan, Stamp},
};
use crate::output::printable;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// Scanning a large tree takes no more than a tenth of the time.
const PAUSE_PER_SCAN: u32 = 9;
/// The seconds before each further try of a file that failed, as the fault may not be the file's.
const RETRIES: [u64; 4] = [5, 60, 600, 3600];

pub(super) struct Watch<'a> {
    roots: &'a [Root],
    destination: &'a Destination<'a>,
    prunes: bool,
    is_json: bool,
    sent: HashMap<String, Sent>,
    is_prune_due: bool,
}

/// The last try at a file.
struct Sent {
    stamp: Stamp,
    error: Option<String>,
    failures: usize,
    retry_at: Option<Instant>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(
        roots: &'a [Root],
        destination: &'a Destination<'a>,
        prunes: bool,
        is_json: bool,
    ) -> Self {
        Self { roots, destination, prunes, is_json, sent: HashMap::new(), is_prune_due: prunes }
    }

    /// Runs until Ctrl-C or SIGTERM.
    pub(super) async fn run(mut self) -> anyhow::Result<()> {
        let stop = termination()?;
        eprintln!("Watching for changes. Press Ctrl-C to stop.");
        tokio::select! {
            () = stop => Ok(()),
            ended = self.follow() => ended,
        }
    }

    async fn follow(&mut self) -> anyhow::Result<()> {
        let (mut before, mut is_down) = (Scan::default(), false);
        for round in 0_u64.. {
            let start = Instant::now();
            let now = block_in_place(|| Scan::of(self.roots));
            let pause = SHORTEST_PAUSE.max(start.elapsed() * PAUSE_PER_SCAN);

            let mut report = Report::new(self.is_json);
            for entry in &now.others {
                if !before.others.iter().any(|known| known.path == entry.path) {
                    report.add(entry.clone())?;
                }
            }
            self.sent.retain(|id, _| now.files.contains_key(id));
            // A folder that comes back may lack some files, so any change of names counts.
            self.is_prune_due |= self.prunes && !before.files.keys().eq(now.files.keys());
            if round > 0 && (!is_down || self.destination.check().await.is_ok()) {
                if std::mem::take(&mut is_down) {
                    eprintln!("Toolyard answers again.");
                }
                if let Err(error) = self.catch_up(&before, &now, &mut report).await {
                    // Nobody reads the output any more.
                    if error.is::<io::Error>() {
                        return Err(error);
                    }
                    eprintln!("{}", printable(&format!("warning: changes will wait: {error:#}")));
                    is_down = true;
                }
            }
            report.finish_round()?;
            before = now;
            sleep(pause).await;
        }
        Ok(())
    }

    /// Fails if the stack does, and leaves what is not done to a later round.
    async fn catch_up(
        &mut self,
        before: &Scan,
        now: &Scan,
        report: &mut Report,
    ) -> anyhow::Result<()> {
        let due: Vec<_> = (now.files.iter())
            .filter(|(id, (_, stamp))| before.stamp(id) == Some(*stamp) && self.is_due(id, *stamp))
            .collect();
        if !due.is_empty() {
            let (destination, progress) = (self.destination, report.start(due.len()));
            let uploads = stream::iter(due).map(async |(id, (path, stamp))| {
                let uploaded = destination.upload(id, path, &progress).await;
                (id, *stamp, uploaded.unwrap_or_else(|error| Entry::failed(path, &error)))
            });
            let mut uploads = uploads.buffer_unordered(UPLOADS_AT_ONCE);
            while let Some((id, stamp, entry)) = uploads.next().await {
                progress.inc(1);
                if entry.status == Status::Failed {
                    destination.check().await?;
                }
                if self.note(id, stamp, &entry) {
                    report.add(entry)?;
                }
            }
        }
        // A renamed file is stored anew first, and the guard must see a deletion whole.
        if self.is_prune_due && before.files.keys().eq(now.files.keys()) {
            let pruned = prune(self.roots, false, self.destination, report).await;
            // One that was away just then must be sent again, even if it has not changed.
            report.removed_ids().for_each(|id| drop(self.sent.remove(id)));
            pruned?;
            self.destination.check().await?;
            self.is_prune_due = false;
        }
        Ok(())
    }

    fn is_due(&self, id: &str, stamp: Stamp) -> bool {
        self.sent.get(id).is_none_or(|sent| {
            sent.stamp != stamp || sent.retry_at.is_some_and(|time| time <= Instant::now())
        })
    }

    /// Says whether `entry` is news, which the same failure of the same file is not.
    fn note(&mut self, id: &str, stamp: Stamp, entry: &Entry) -> bool {
        let earlier = self.sent.remove(id).filter(|sent| sent.stamp == stamp);
        let failures = earlier.as_ref().map_or(0, |sent| sent.failures);
        // Another try of an upload that is held would ask for approval again.
        let may_retry = entry.status == Status::Failed && entry.pending_approval.is_none();
        let pause = RETRIES.get(failures).filter(|_| may_retry);
        let retry_at = pause.map(|seconds| Instant::now() + Duration::from_secs(*seconds));
        let (error, failures) = (entry.error.clone(), failures + usize::from(may_retry));
        self.sent.insert(id.to_owned(), Sent { stamp, error, failures, retry_at });
        earlier.is_none_or(|sent| sent.error != entry.error)
    }
}
