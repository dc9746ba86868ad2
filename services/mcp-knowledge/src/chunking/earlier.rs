//! The chunks of a document's last version, which an edit should disturb as little as it can.

use std::collections::HashMap;
use std::ops::Range;

use crate::document::Chunk;

const OPENING_BYTES: usize = 200;
/// How many chunks that open alike are tried at one place.
const MAX_ALIKE: usize = 8;
/// New text that is shorter than this says too little alone, so it joins the chunk beside it.
const SHORTEST_ALONE: usize = 200;

#[derive(Default)]
pub(crate) struct Earlier<'a> {
    /// By section and text.
    vectors: HashMap<(&'a str, &'a str), &'a [f32]>,
    /// Texts, by section and opening.
    texts: HashMap<(&'a str, &'a str), Vec<&'a str>>,
}

impl<'a> Earlier<'a> {
    /// The chunks must be of the same title and the same model.
    pub(crate) fn new(chunks: &'a [Chunk]) -> Self {
        let mut earlier = Self::default();
        for Chunk { section, text, vector, .. } in chunks {
            earlier.vectors.insert((section, text), vector);
            earlier.texts.entry((section, opening(text))).or_default().push(text);
        }
        earlier
    }

    pub(crate) fn vector(&self, section: &str, text: &str) -> Option<Vec<f32>> {
        self.vectors.get(&(section, text)).map(|vector| vector.to_vec())
    }

    pub(super) fn count_new(&self, section: &str, pieces: &[(usize, &str)]) -> usize {
        pieces.iter().filter(|(_, text)| !self.vectors.contains_key(&(section, text))).count()
    }

    /// The stretches of `text` that can stay the chunks that they were, in order.
    pub(super) fn kept_in(&self, section: &str, text: &str) -> Vec<Range<usize>> {
        let (mut kept, mut at) = (Vec::new(), 0);
        loop {
            let rest = text[at..].trim_start();
            at = text.len() - rest.len();
            if rest.is_empty() {
                return without_those_needed_by_scraps(kept, text);
            }
            let alike = self.texts.get(&(section, opening(rest))).into_iter().flatten();
            match alike.take(MAX_ALIKE).find(|chunk| opens_with(rest, chunk)) {
                Some(chunk) => at = kept.push_mut(at..at + chunk.len()).end,
                None => at += rest.find('\n').unwrap_or(rest.len()),
            }
        }
    }
}

fn opening(text: &str) -> &str {
    let start = &text[..text.floor_char_boundary(OPENING_BYTES)];
    start.lines().next().unwrap_or_default().trim_end()
}

fn opens_with(text: &str, chunk: &str) -> bool {
    let Some(rest) = text.strip_prefix(chunk).filter(|_| !chunk.is_empty()) else { return false };
    !(chunk.ends_with(char::is_alphanumeric) && rest.starts_with(char::is_alphanumeric))
}

fn without_those_needed_by_scraps(kept: Vec<Range<usize>>, text: &str) -> Vec<Range<usize>> {
    let is_scrap = |gap: Range<usize>| (1..SHORTEST_ALONE).contains(&text[gap].trim().len());
    let stays = |&(index, chunk): &(usize, &Range<usize>)| {
        let next = kept.get(index + 1).map_or(text.len(), |next| next.start);
        !is_scrap(chunk.end..next) && (index > 0 || !is_scrap(0..chunk.start))
    };
    kept.iter().enumerate().filter(stays).map(|(_, chunk)| chunk.clone()).collect()
}
