//! Keeps reasoning that a model writes between `<think>` tags out of its answer.
//!
//! A tag within a sentence or in code is one that the answer speaks of, and stays.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub(super) struct ThinkTags {
    /// The answer so far, and after it any block that is still open.
    text: String,
    /// How much of `text` has been handed out.
    shown: usize,
    open_block: Option<usize>,
    has_seen_tag: bool,
    in_code: bool,
    follows_block: bool,
    expects_unopened_block: bool,
    had_unopened_block: bool,
}

impl ThinkTags {
    /// Some chat templates write the opening tag themselves, so that a reply has only the closing
    /// one. Where that is expected, nothing is handed out before a tag.
    pub(super) fn new(expects_unopened_block: bool) -> Self {
        Self { expects_unopened_block, ..Self::default() }
    }

    /// Takes the next piece of the reply, and returns what is now known to be the answer's next.
    pub(super) fn push(&mut self, piece: &str) -> &str {
        piece.chars().for_each(|character| self.advance(character));
        let end = match self.open_block {
            _ if self.expects_unopened_block && !self.has_seen_tag => 0,
            Some(start) => start,
            None => self.text.len() - self.possible_tag(),
        };
        let start = std::mem::replace(&mut self.shown, end);
        &self.text[start..end]
    }

    pub(super) fn had_unopened_block(&self) -> bool {
        self.had_unopened_block
    }

    /// The answer, and how much of it has been handed out.
    pub(super) fn finish(mut self, was_cut: bool) -> (String, usize) {
        match self.open_block {
            Some(start) if was_cut || start == 0 => self.text.truncate(start),
            None if was_cut && self.expects_unopened_block && !self.has_seen_tag => {
                self.text.clear();
            }
            _ => {}
        }
        (self.text, self.shown)
    }

    fn advance(&mut self, character: char) {
        if character.is_whitespace() && (self.text.is_empty() || self.follows_block) {
            return;
        }
        self.follows_block = false;
        self.text.push(character);
        self.in_code ^= character == '`' && self.open_block.is_none();
        if character != '>' {
            return;
        }
        if let Some(before) = self.text.strip_suffix(OPEN) {
            if !self.in_code && (before.is_empty() || before.ends_with('\n')) {
                self.open_block.get_or_insert(before.len());
            }
            self.has_seen_tag = true;
        } else if let Some(before) = self.text.strip_suffix(CLOSE) {
            if let Some(start) = self.open_block.take() {
                self.text.truncate(start);
                self.follows_block = true;
            } else if !self.has_seen_tag && !is_within_sentence(before) {
                *self = Self { had_unopened_block: true, ..Self::default() };
            }
            self.has_seen_tag = true;
        }
    }

    /// The length of the longest ending that more text could make into a tag.
    fn possible_tag(&self) -> usize {
        let starts =
            [OPEN, CLOSE].into_iter().flat_map(|tag| (1..tag.len()).map(|end| &tag[..end]));
        starts.filter(|start| self.text.ends_with(start)).map(str::len).max().unwrap_or(0)
    }
}

fn is_within_sentence(before: &str) -> bool {
    let words = before.trim_end_matches(' ');
    let follows_word = words.len() < before.len() && !words.ends_with(['.', '!', '?', '\n']);
    follows_word || before.ends_with(['`', '"', '\'', '('])
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// What was streamed, and the answer.
    fn read(reply: &str, piece: usize, expects_unopened_block: bool) -> (String, String) {
        let mut tags = ThinkTags::new(expects_unopened_block);
        let characters: Vec<char> = reply.chars().collect();
        let streamed: String = characters
            .chunks(piece)
            .map(|it| tags.push(&String::from_iter(it)).to_owned())
            .collect();
        let (answer, shown) = tags.finish(false);
        (streamed + &answer[shown..], answer)
    }

    #[test]
    fn blocks_are_removed_and_mentions_stay() {
        for (reply, answer) in [
            ("\n<think>a < b, `c\n</think>\n\nYes.", Some("Yes.")),
            ("<think></think><think>b</think>One.\n<think>c</think>\nTwo <", Some("One.\nTwo <")),
            ("<think>never closed", Some("")),
            ("Models write <think> and </think>.", None),
            ("It ends with </think> or `</think>`.", None),
            ("```\n<think>\nHm.\n</think>\n```", None),
            ("The tag is:\n<think>", None),
        ] {
            let answer = answer.unwrap_or(reply).to_owned();
            for piece in 1..12 {
                assert_eq!(read(reply, piece, false), (answer.clone(), answer.clone()));
            }
        }
    }

    #[test]
    fn a_block_that_the_template_opened_is_not_streamed_once_it_is_expected() {
        let reply = "Let me see.\n</think>\n\nYes.";
        assert_eq!(read(reply, 3, false).1, "Yes.");
        assert_eq!(read(reply, 3, true), ("Yes.".into(), "Yes.".into()));
        assert_eq!(read("Yes.", 3, true), ("Yes.".into(), "Yes.".into()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_pieces_do_not_matter(
            reply in "(<think>|</think>|<thi|nk>|</|[\n `é.<]){0,14}",
            piece in 1..9_usize,
        ) {
            let (_, answer) = read(&reply, 1000, false);
            prop_assert_eq!(&read(&reply, piece, false).1, &answer);
            prop_assert_eq!(read(&reply, piece, true), (answer.clone(), answer));
        }
    }
}
