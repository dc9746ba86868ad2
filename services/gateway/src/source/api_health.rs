//! An API's health. It has no route that is sure to be harmless, so its calls are the only probes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use reqwest::StatusCode;
use toolyard_tools::{ErrorKind, ToolError};

use crate::store::{now, show_time};

/// So many faults in a row show ill health, where one could be the fault of that call alone.
const TELLING_STREAK: u32 = 3;

#[derive(Default)]
pub(super) struct Health {
    /// Lets a good call after a good call take no lock, and write nothing.
    has_streak: AtomicBool,
    streak: Mutex<Streak>,
}

#[derive(Default)]
struct Streak {
    length: u32,
    fault: Option<String>,
}

impl Health {
    /// `status` is that of the API's answer, if one came.
    pub(super) fn note(
        &self,
        tool: &str,
        status: Option<StatusCode>,
        error: Option<&ToolError>,
        shares_credential: bool,
    ) {
        let Some(error) = error else { return self.note_answer() };
        // An answer's body is left out: it is the caller's, and others read the health.
        let answered = || format!("It answered {}.", status.unwrap_or_default());
        let (cause, is_outage) = match (status.map(|it| it.as_u16()), error.kind) {
            (None, ErrorKind::Unavailable | ErrorKind::Denied) => (error.message.clone(), true),
            (Some(502..=504), _) => (answered(), true),
            (Some(500 | 505..), _) => (answered(), false),
            _ if error.refuses_credential() && shares_credential => (answered(), false),
            (_, ErrorKind::Timeout | ErrorKind::Unavailable) => (error.message.clone(), false),
            (Some(_), _) => return self.note_answer(),
            (None, _) => return,
        };
        let mut streak = self.streak.lock();
        self.has_streak.store(true, Relaxed);
        streak.length = streak.length.saturating_add(1);
        if is_outage || streak.length >= TELLING_STREAK {
            let calls = match streak.length {
                1 => "call".to_owned(),
                several => format!("{several} calls"),
            };
            let time = show_time(now());
            streak.fault = Some(format!("Its last {calls} failed. {tool} at {time}: {cause}"));
        }
    }

    pub(super) fn fault(&self) -> Option<String> {
        self.streak.lock().fault.clone()
    }

    fn note_answer(&self) {
        if self.has_streak.load(Relaxed) {
            let mut streak = self.streak.lock();
            self.has_streak.store(false, Relaxed);
            *streak = Streak::default();
        }
    }
}
