//! Gives each server a name that Toolyard takes.

use std::collections::HashSet;

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::entry::Entry;

const LONGEST: usize = 32;

/// A server that several projects define alike is kept once. Other namesakes get a number.
pub(super) fn settle(all: Vec<Entry>) -> Vec<Entry> {
    let mut entries = Vec::<Entry>::new();
    for entry in all {
        let is_same = |other: &Entry| {
            other.written_name == entry.written_name
                && matches!((&other.server, &entry.server), (Ok(a), Ok(b)) if a == b)
        };
        if !entries.iter().any(is_same) {
            entries.push(entry);
        }
    }
    // A name that is fine as it is has the first claim to itself.
    let mut in_turn: Vec<_> = entries.iter_mut().collect();
    in_turn.sort_by_key(|entry| plain(&entry.written_name) != entry.written_name);
    let mut taken = HashSet::new();
    for entry in in_turn {
        let (base, mut number) = (plain(&entry.written_name), 1);
        entry.name.clone_from(&base);
        while !taken.insert(entry.name.clone()) {
            number += 1;
            let suffix = format!("-{number}");
            entry.name = format!("{base:.kept$}{suffix}", kept = LONGEST - suffix.len());
        }
        if entry.name != entry.written_name {
            entry.notes.insert(0, format!("In the file it is named {:?}.", entry.written_name));
        }
    }
    entries
}

fn plain(name: &str) -> String {
    let name: String = name.nfkd().filter(|&it| !is_combining_mark(it)).collect();
    let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    match format!("{:.LONGEST$}", words.collect::<Vec<_>>().join("-")).trim_end_matches('-') {
        "" => "server".to_owned(),
        name => name.to_owned(),
    }
}
