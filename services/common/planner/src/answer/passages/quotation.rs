//! Choosing the sentences to quote.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{citation, judge::Judged};
use crate::answer::render::shorten;

/// The characters of an answer, citations included.
pub(super) const ROOM: usize = 690;
const MOST_CITED: usize = 3;
/// A sentence that scores this much under a clear answer adds nothing to it.
const MARGIN: f32 = 10.0;
/// An answer often stands just after the sentence that has the question's words, or just before.
const AFTER: f32 = 2.0;
const BEFORE: f32 = 4.0;
/// What a citation takes beside its words, and what a gap in a quotation takes.
const CITATION: usize = 7;
const GAP: &str = " … ";

/// The passages to cite, best first, each with what to quote of it.
pub(super) fn best<'a>(
    judged: &[Judged<'a>],
    room: usize,
    is_clear: bool,
) -> Vec<(&'a Value, String)> {
    let mut ranking: Vec<(f32, usize, usize)> = Vec::new();
    for (passage, Judged { scores, .. }) in judged.iter().enumerate() {
        for (index, own) in scores.iter().enumerate() {
            let after = scores[..index].last().map_or(f32::MIN, |score| score - AFTER);
            let before = scores.get(index + 1).map_or(f32::MIN, |score| score - BEFORE);
            ranking.push((own.max(after).max(before), passage, index));
        }
    }
    ranking.sort_by(|a, b| b.0.total_cmp(&a.0));
    let floor = ranking.first().filter(|_| is_clear).map_or(f32::MIN, |best| best.0 - MARGIN);

    let mut chosen: Vec<(usize, BTreeSet<usize>)> = Vec::new();
    for (_, passage, index) in ranking.into_iter().take_while(|entry| entry.0 >= floor) {
        let mut wider = chosen.clone();
        let place = wider.iter().position(|entry| entry.0 == passage).unwrap_or_else(|| {
            wider.push((passage, BTreeSet::new()));
            wider.len() - 1
        });
        wider[place].1.extend(judged[passage].pieces[index].labels.iter().chain([&index]));
        let lengths = wider.iter().map(|(passage, indexes)| {
            let judged = &judged[*passage];
            (quote(judged, indexes) + &citation(judged.passage)).chars().count() + CITATION
        });
        if chosen.is_empty() || wider.len() <= MOST_CITED && lengths.sum::<usize>() <= room {
            chosen = wider;
        }
    }
    let quoted = |(passage, indexes): &(usize, _)| {
        (judged[*passage].passage, shorten(&quote(&judged[*passage], indexes), 2 * ROOM))
    };
    chosen.iter().map(quoted).collect()
}

/// The pieces in their own order, with a mark where some are left out.
fn quote(judged: &Judged<'_>, indexes: &BTreeSet<usize>) -> String {
    let mut text = String::new();
    for &index in indexes {
        let piece = &judged.pieces[index];
        if !text.is_empty() {
            text += match (indexes.contains(&(index - 1)), piece.runs_on) {
                (true, true) => " ",
                (true, false) => "\n",
                (false, true) => GAP,
                (false, false) => " …\n",
            };
        }
        text += &piece.text;
    }
    text
}
