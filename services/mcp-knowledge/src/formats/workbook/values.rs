//! A cell's value as text.

use calamine::{Data, ExcelDateTime};

/// Of number formats, only those are applied that change what a value means.
pub(super) fn shown(value: &Data, format: &str) -> String {
    match value {
        Data::Empty => String::new(),
        Data::String(text) => text.clone(),
        Data::DurationIso(text) => clock_time(text).unwrap_or_else(|| text.clone()),
        Data::DateTimeIso(text) => text.trim_end_matches("T00:00:00").replace('T', " "),
        Data::Bool(value) => value.to_string(),
        Data::Error(error) => error.to_string(),
        Data::DateTime(time) => date_and_time(time),
        Data::Int(value) => number(*value as f64, format),
        Data::Float(value) => number(*value, format),
    }
}

fn number(value: f64, format: &str) -> String {
    // A spreadsheet keeps 15 digits; those after them are noise, as in 0.30000000000000004.
    let rounded = |value: f64| format!("{value:.14e}").parse().unwrap_or(value);
    if format.contains("0%") || format.contains("0 %") {
        format!("{}%", rounded(value * 100.0))
    } else if format.bytes().all(|code| code == b'0') {
        // Postal codes and ids keep their leading zeros.
        format!("{:0width$}", rounded(value), width = format.len().min(32))
    } else {
        rounded(value).to_string()
    }
}

/// ODS writes 10:30 as `PT10H30M00S`.
fn clock_time(duration: &str) -> Option<String> {
    let (hours, rest) = duration.strip_prefix("PT")?.split_once('H')?;
    let (minutes, seconds) = rest.strip_suffix('S')?.split_once('M')?;
    Some(format!("{hours:0>2}:{minutes:0>2}:{seconds:0>2}"))
}

/// In ISO 8601, which reads the same in every country.
fn date_and_time(time: &ExcelDateTime) -> String {
    let days = time.as_f64();
    if time.is_duration() || days < 1.0 {
        let seconds = (days.abs() * 86_400.0).round() as u64;
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    match time.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, _) => {
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
    }
}
