//! How long to wait before an endpoint is asked again.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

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

/// Reads a `Retry-After`: a number of seconds, or a date.
pub(super) fn asked_delay(header: &str, now: Timestamp) -> Option<Duration> {
    if let Ok(seconds) = header.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    DateTimeParser::new().parse_timestamp(header).ok()?.duration_since(now).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds_waited(mut patience: Patience, header: &str) -> Vec<f64> {
        let asked = asked_delay(header, "2030-01-01T12:00:00Z".parse().unwrap());
        std::iter::from_fn(|| patience.next_delay(asked)).map(|it| it.as_secs_f64()).collect()
    }

    #[test]
    fn passages_wait_as_long_as_they_are_asked_to_and_a_query_does_not() {
        for minute in ["60", "Tue, 01 Jan 2030 12:01:00 GMT"] {
            assert_eq!(seconds_waited(Patience::PASSAGES, minute), [60.0; 5]);
            assert!(seconds_waited(Patience::QUERY, minute).is_empty());
        }
        assert!(seconds_waited(Patience::PASSAGES, "3600").is_empty());
        assert_eq!(seconds_waited(Patience::PASSAGES, "0").len(), 10);
    }

    #[test]
    fn a_header_that_makes_no_sense_is_as_none() {
        for header in ["", "-1", "NaN", "1e99", "Sat, 01 Jan 2000 00:00:00 GMT"] {
            for patience in [Patience::QUERY, Patience::PASSAGES] {
                assert_eq!(seconds_waited(patience, header), [0.25, 0.5, 1.0, 2.0]);
            }
        }
    }
}
