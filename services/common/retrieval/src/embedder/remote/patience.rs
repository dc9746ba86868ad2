//! How long to wait before an endpoint is asked again.

use std::time::Duration;

const FIRST_DELAY: Duration = Duration::from_millis(250);
/// How often a request is repeated if the endpoint does not say when.
const BLIND_RETRIES: u32 = 4;

/// What is left of the time that one request may spend waiting.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    left: Duration,
    retries: u32,
}

impl Patience {
    /// Someone is waiting for the answer.
    pub(super) const QUERY: Self = Self { left: Duration::from_secs(4), retries: 0 };
    /// Quotas are mostly counted by the minute, and others may use up the next one too.
    pub(super) const PASSAGES: Self = Self { left: Duration::from_secs(5 * 60), retries: 0 };

    /// `None` if it is time to give up.
    pub(super) fn next_delay(&mut self, asked: Option<Duration>) -> Option<Duration> {
        if asked.is_none() && self.retries >= BLIND_RETRIES {
            return None;
        }
        let delay = asked.unwrap_or_default().max(FIRST_DELAY * 2_u32.pow(self.retries));
        self.left = self.left.checked_sub(delay)?;
        self.retries += 1;
        Some(delay)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds_waited(mut patience: Patience, asked: Option<u64>) -> Vec<f64> {
        let asked = asked.map(Duration::from_secs);
        std::iter::from_fn(|| patience.next_delay(asked)).map(|it| it.as_secs_f64()).collect()
    }

    #[test]
    fn passages_wait_as_long_as_they_are_asked_to_and_a_query_does_not() {
        assert_eq!(seconds_waited(Patience::PASSAGES, Some(60)), [60.0; 5]);
        assert!(seconds_waited(Patience::QUERY, Some(60)).is_empty());
        assert!(seconds_waited(Patience::PASSAGES, Some(3600)).is_empty());
        assert_eq!(seconds_waited(Patience::PASSAGES, Some(0)).len(), 10);
    }

    #[test]
    fn unasked_both_try_four_more_times() {
        for patience in [Patience::QUERY, Patience::PASSAGES] {
            assert_eq!(seconds_waited(patience, None), [0.25, 0.5, 1.0, 2.0]);
        }
    }
}
