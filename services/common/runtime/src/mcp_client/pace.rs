//! How long to wait before asking a server for its tools again.

use std::time::Duration;

const AFTER_CHANGE: Duration = Duration::from_secs(5);
const AFTER_FAILURE: Duration = Duration::from_secs(1);
/// An idle server is then asked about five times an hour.
const LONGEST: Duration = Duration::from_secs(12 * 60);
/// A server that is down is bothered by nobody, and its return should be seen soon.
const LONGEST_WHILE_DOWN: Duration = Duration::from_secs(30);
/// Of the waits that a server asks for.
const LONGEST_ASKED: Duration = Duration::from_secs(60 * 60);

/// What came of asking.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Changed,
    Unchanged,
    Failed,
    /// It is up, and wants no requests of ours, or fewer.
    Refused,
}

/// Each wait is twice the last, for as long as the outcome stays the same.
#[derive(Default)]
pub(super) struct Pace(Option<(Outcome, Duration)>);

impl Pace {
    /// `asked` is the server's own wish: the life of its list, or its `Retry-After`.
    pub(super) fn wait_after(&mut self, outcome: Outcome, asked: Duration) -> Duration {
        let (first, longest) = match outcome {
            Outcome::Changed => (AFTER_CHANGE, AFTER_CHANGE),
            Outcome::Unchanged | Outcome::Refused => (AFTER_CHANGE, LONGEST),
            Outcome::Failed => (AFTER_FAILURE, LONGEST_WHILE_DOWN),
        };
        let last = self.0.filter(|(before, _)| *before == outcome);
        let wait = last.map_or(first, |(_, wait)| longest.min(2 * wait));
        self.0 = Some((outcome, wait));
        // Replicas that started together must not stay in step.
        wait.mul_f32(rand::random_range(0.8..1.0)).max(asked.min(LONGEST_ASKED))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requests_in_an_hour(outcome: Outcome, asked: Duration) -> usize {
        let (mut pace, mut passed) = (Pace::default(), Duration::ZERO);
        let is_within = |_: &usize| {
            passed += pace.wait_after(outcome, asked);
            passed < Duration::from_secs(60 * 60)
        };
        (0..).take_while(is_within).count()
    }

    #[test]
    fn an_idle_or_refusing_server_is_seldom_asked_and_its_wish_is_kept() {
        for outcome in [Outcome::Unchanged, Outcome::Refused] {
            assert!((10..=14).contains(&requests_in_an_hour(outcome, Duration::ZERO)));
            assert_eq!(requests_in_an_hour(outcome, Duration::from_secs(25 * 60)), 2);
        }
        assert!(requests_in_an_hour(Outcome::Failed, Duration::ZERO) >= 120);
    }
}
