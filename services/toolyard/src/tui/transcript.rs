//! The conversation as it is shown.

use std::collections::VecDeque;

use ratatui::{Frame, layout::Rect};

use super::{
    entry::{CallState, Entry},
    page::{Layout, Scroll},
};
use crate::chat::{Call, Reply};

const MOST_ENTRIES: usize = 2000;

pub(super) struct Transcript {
    entries: VecDeque<(Entry, Layout)>,
    pub(super) scroll: Scroll,
}

impl Transcript {
    pub(super) fn new() -> Self {
        Self { entries: VecDeque::new(), scroll: Scroll::at_end() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn push(&mut self, entry: Entry) {
        if self.entries.len() == MOST_ENTRIES {
            self.entries.pop_front();
        }
        self.entries.push_back((entry, Layout::default()));
    }

    /// Adds a turn that is over.
    pub(super) fn push_turn(&mut self, message: String, reply: Reply) {
        self.push(Entry::Question(message));
        let planned = Entry::of_planner(&reply);
        for call in reply.tool_calls {
            let state = if call.pending { CallState::Waiting } else { CallState::Ended };
            self.push(Entry::Call(call, state));
        }
        match reply.error {
            Some(error) => self.push(Entry::Failure(error)),
            None => self.write(&reply.response),
        }
        self.restate(planned);
        if !reply.sources.is_empty() {
            self.push(Entry::Sources(reply.sources));
        }
    }

    /// Adds to the answer that is being written.
    pub(super) fn write(&mut self, piece: &str) {
        if let Some((Entry::Answer(text), layout)) = self.entries.back_mut() {
            text.push_str(piece);
            *layout = Layout::default();
        } else if !piece.trim().is_empty() {
            self.push(Entry::Answer(piece.to_owned()));
        }
    }

    /// Puts `answer` in the place of the one that has just been written.
    pub(super) fn restate(&mut self, answer: Option<Entry>) {
        if let (Some(answer), Some(last @ (Entry::Answer(_), _))) =
            (answer, self.entries.back_mut())
        {
            *last = (answer, Layout::default());
        }
    }

    /// Adds a call, or replaces what is shown of it while it runs.
    pub(super) fn set_call(&mut self, call: Call, state: CallState) {
        let shown = self.entries.iter_mut().rev().find(|(entry, _)| {
            matches!(entry, Entry::Call(shown, CallState::Running) if shown.index == call.index)
        });
        match shown {
            Some(shown) => *shown = (Entry::Call(call, state), Layout::default()),
            None => self.push(Entry::Call(call, state)),
        }
    }

    /// Gives the calls that are still running their last state.
    pub(super) fn settle_calls(&mut self, last_state: CallState) {
        for (entry, layout) in &mut self.entries {
            if let Entry::Call(_, state @ CallState::Running) = entry {
                (*state, *layout) = (last_state, Layout::default());
            }
        }
    }

    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        for (entry, layout) in &mut self.entries {
            layout.fit(area.width, || entry.rows(area.width));
        }
        self.scroll.draw(self.entries.iter().flat_map(|(_, layout)| &layout.rows), frame, area);
    }
}
