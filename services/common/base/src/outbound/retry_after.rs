//! How long a server has asked to be left alone.

use std::time::Duration;

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::header::{HeaderMap, RETRY_AFTER};

/// What a reply's `Retry-After` asks for, if it has one that makes sense.
pub fn asked_delay(headers: &HeaderMap) -> Option<Duration> {
    delay_in(headers.get(RETRY_AFTER)?.to_str().ok()?)
}

/// Reads a number of seconds, or a date that is yet to come.
pub fn delay_in(text: &str) -> Option<Duration> {
    delay_at(text, Timestamp::now())
}

fn delay_at(text: &str, now: Timestamp) -> Option<Duration> {
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    DateTimeParser::new().parse_timestamp(text).ok()?.duration_since(now).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_seconds_or_a_date_to_come() {
        let read = |text| delay_at(text, "2030-01-01T12:00:00Z".parse().unwrap());
        for minute in ["60", "60.0", "Tue, 01 Jan 2030 12:01:00 GMT"] {
            assert_eq!(read(minute), Some(Duration::from_secs(60)), "{minute}");
        }
        for senseless in ["", "-1", "NaN", "1e99", "Sat, 01 Jan 2000 00:00:00 GMT"] {
            assert_eq!(read(senseless), None, "{senseless}");
        }
    }
}
