//! When "this week" or "since Monday" began.

use jiff::{
    Span,
    civil::{Date, DateTime, date},
};

/// What a question that names no time is taken to mean.
pub(super) const UNSTATED: &str = "recently";
const RECENT_DAYS: i64 = 7;
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const COUNTS: [&str; 12] = [
    "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve",
];

pub(super) fn is_time(words: &str) -> bool {
    // Whether they can be read does not depend on the day.
    start(words, date(2000, 1, 1).into()).is_some()
}

/// Only a document's last change is known, so a span has no end: one that was changed yesterday and
/// again today must not be missing from "yesterday".
pub(super) fn start(words: &str, now: DateTime) -> Option<DateTime> {
    let words: Vec<_> = words.split(' ').collect();
    let (preposition, words) = match &words[..] {
        [
            first @ ("since" | "in" | "over" | "during" | "within" | "from" | "for" | "on"),
            rest @ ..,
        ] => (*first, rest),
        all => ("", all),
    };
    let today = now.date();
    let days_ago = |days: i64| today.checked_sub(Span::new().try_days(days).ok()?).ok();
    let into_week = i64::from(today.weekday().to_monday_zero_offset());
    let since_weekday = |name: &str| {
        let weekday = WEEKDAYS.iter().position(|day| *day == name)?;
        Some((into_week - weekday as i64).rem_euclid(7))
    };
    let day = match words {
        ["recently" | "lately"] => days_ago(RECENT_DAYS)?,
        ["today"] | ["this", "morning"] => today,
        ["yesterday"] => days_ago(1)?,
        ["this", "week"] => days_ago(into_week)?,
        ["this", "month"] => today.first_of_month(),
        ["this", "year"] => today.first_of_year(),
        ["last", "week"] => days_ago(into_week + 7)?,
        ["last", "month"] => today.first_of_month().yesterday().ok()?.first_of_month(),
        ["last", "year"] => today.first_of_year().yesterday().ok()?.first_of_year(),
        ["the", "last" | "past", unit] | ["past", unit] => return before(now, "1", unit),
        ["the", "last" | "past", count, unit] | ["last" | "past", count, unit] => {
            return before(now, count, unit);
        }
        [count, unit, "ago"] if preposition == "since" => return before(now, count, unit),
        ["last", name] => {
            days_ago(since_weekday(name).map(|days| if days == 0 { 7 } else { days })?)?
        }
        [name] if WEEKDAYS.contains(name) => days_ago(since_weekday(name)?)?,
        [day] if preposition == "since" => Date::strptime("%Y-%m-%d", day).ok()?,
        _ => return None,
    };
    Some(day.into())
}

fn before(now: DateTime, count: &str, unit: &str) -> Option<DateTime> {
    let in_words = || Some(COUNTS.iter().position(|word| *word == count)? as u16 + 1);
    let count = i64::from(count.parse::<u16>().ok().or_else(in_words)?);
    let span = match unit.trim_end_matches('s') {
        "minute" => Span::new().try_minutes(count),
        "hour" => Span::new().try_hours(count),
        "day" => Span::new().try_days(count),
        "week" => Span::new().try_weeks(count),
        "month" => Span::new().try_months(count),
        "year" => Span::new().try_years(count),
        _ => return None,
    };
    now.checked_sub(span.ok()?).ok().filter(|start| start.year() > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wording_starts_when_a_person_would_expect() {
        let wednesday = date(2026, 3, 4).at(15, 30, 0, 0);
        for (words, expected) in [
            ("today", "2026-03-04T00:00:00"),
            ("since yesterday", "2026-03-03T00:00:00"),
            ("this week", "2026-03-02T00:00:00"),
            ("last week", "2026-02-23T00:00:00"),
            ("in the last week", "2026-02-25T15:30:00"),
            ("this month", "2026-03-01T00:00:00"),
            ("last month", "2026-02-01T00:00:00"),
            ("since monday", "2026-03-02T00:00:00"),
            ("since friday", "2026-02-27T00:00:00"),
            ("since last wednesday", "2026-02-25T00:00:00"),
            ("in the last 3 days", "2026-03-01T15:30:00"),
            ("over the past two hours", "2026-03-04T13:30:00"),
            ("since 2026-01-15", "2026-01-15T00:00:00"),
            ("recently", "2026-02-25T00:00:00"),
        ] {
            assert_eq!(start(words, wednesday).unwrap().to_string(), expected, "{words}");
        }
        for words in
            ["", "since", "in 2024", "since 2026-02-30", "in the last 65000 years", "next week"]
        {
            assert_eq!(start(words, wednesday), None, "{words}");
        }
    }
}
