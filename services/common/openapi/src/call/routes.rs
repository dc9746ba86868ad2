//! Keeps a path on its own route. Slashes are sent encoded, but a server or a proxy may decode
//! them before it resolves dots or picks a route.

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::style;
use crate::model::{Operation, Place};

/// How many layers of percent-encoding a chain of proxies might take off a path.
const MOST_DECODINGS: usize = 4;
const SLASHES: [char; 2] = ['/', '\\'];

/// Fails if a slash in an argument makes `url`, once decoded, the path of another operation.
pub(crate) fn refuse_detour<'a>(
    url: &Url,
    operation: &Operation,
    arguments: &Value,
    all: impl Iterator<Item = &'a Operation>,
) -> Result<(), String> {
    let path = decoded(url.path());
    if path.matches(SLASHES).count() == url.path().matches('/').count() {
        return Ok(());
    }
    let in_path = operation.parameters.iter().filter(|parameter| parameter.place == Place::Path);
    let mut names = in_path.map(|parameter| parameter.argument());
    let has_slash = |name: &&str| decoded(&style::text(&arguments[*name])).contains(SLASHES);
    let Some(argument) = names.find(has_slash) else { return Ok(()) };

    // A proxy that passes on what it decoded also ends the path at a `?` or `#`.
    let readings = [path.as_str(), path.split(['?', '#']).next().unwrap_or_default()]
        .map(|path| steps(path).filter(|step| !step.is_empty()).collect::<Vec<_>>());
    let own = template(operation);
    let reached = all.filter(|other| {
        let template = template(other);
        template != own && readings.iter().any(|steps| fits(&template, steps))
    });
    match reached.map(Operation::label).min() {
        Some(other) => Err(format!(
            "`{argument}` is part of the path, and its slash could lead to {other} instead"
        )),
        None => Ok(()),
    }
}

pub(super) fn climbs(segment: &str) -> bool {
    let decoded = decoded(segment);
    steps(&decoded).any(|step| matches!(step, "." | "..")) || decoded.chars().all(|c| c == '/')
}

pub(super) fn decoded(text: &str) -> String {
    let decode = |text: String| percent_decode_str(&text).decode_utf8_lossy().into_owned();
    (0..MOST_DECODINGS).fold(text.to_owned(), |text, _| decode(text))
}

/// Java servers drop what follows a semicolon in a segment.
fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split(SLASHES).map(|step| step.split(';').next().unwrap_or(step).trim())
}

/// The segments of an operation's whole path, in lower case, since some routers ignore case.
fn template(operation: &Operation) -> Vec<String> {
    let base = operation.server.as_ref().map_or("", Url::path);
    let path = decoded(&format!("{base}/{}", operation.path_and_query().0));
    steps(&path).filter(|step| !step.is_empty()).map(str::to_lowercase).collect()
}

fn fits(template: &[String], steps: &[&str]) -> bool {
    let greedy = template.iter().position(|it| it.contains("{+") || it.contains("+}"));
    let extra = steps.len().checked_sub(template.len());
    let Some(extra) = extra.filter(|&extra| extra == 0 || greedy.is_some()) else { return false };
    template.iter().enumerate().all(|(at, segment)| {
        let (first, last) = match greedy {
            Some(greedy) if at == greedy => (at, at + extra),
            Some(greedy) if at > greedy => (at + extra, at + extra),
            _ => (at, at),
        };
        let text = steps[first..=last].join("/").to_lowercase();
        match (segment.split_once('{'), segment.rsplit_once('}')) {
            (Some((start, _)), Some((_, end))) => text.starts_with(start) && text.ends_with(end),
            _ => text == *segment,
        }
    })
}
