//! The state of the terminal UI, and what keys and a turn's events do to it.

use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::{
    documents::{Documents, MATH, SERVICES, USERS},
    entry::{CallState, Entry},
    page::Scroll,
    prompt::Prompt,
    transcript::Transcript,
};
use crate::chat::{Approval, Next, Reply, Say, Update};

const TRYING_AGAIN: &str = "Trying again. A write that was made is not sent again.";

pub(super) struct App {
    pub(super) address: String,
    pub(super) agent: Option<String>,
    /// What answered last.
    pub(super) model: Option<String>,
    pub(super) transcript: Transcript,
    pub(super) prompt: Prompt,
    pub(super) documents: Documents,
    pub(super) turn: Turn,
    /// What was said last and the call that it decided, until an answer comes.
    pub(super) unanswered: Option<(Say, Option<Approval>)>,
    /// The transcript has the focus, in place of the input line.
    pub(super) is_browsing: bool,
    /// Why the last key did nothing.
    pub(super) complaint: Option<&'static str>,
}

pub(super) enum Turn {
    Over,
    Running(Duration),
    Waiting(Approval),
}

/// What a key asks of the world outside.
#[derive(Debug, PartialEq)]
pub(super) enum Action {
    Send(Say),
    HangUp,
    /// Hang up, and start a new conversation.
    Forget,
    Fetch(usize),
    Redraw,
    Quit,
}

impl App {
    pub(super) fn new(address: String, agent: Option<String>, past: Vec<(String, Reply)>) -> Self {
        let mut app = Self {
            address,
            agent,
            model: past.last().map(|(_, reply)| reply.model.clone()),
            transcript: Transcript::new(),
            prompt: Prompt::default(),
            documents: Documents::default(),
            turn: Turn::Over,
            unanswered: None,
            is_browsing: false,
            complaint: None,
        };
        for (message, reply) in past {
            app.prompt.remember(&message);
            app.unanswered = reply.error.as_ref().map(|_| (Say::Message(message.clone()), None));
            app.transcript.push_turn(message, reply);
        }
        app
    }

    pub(super) fn is_busy(&self) -> bool {
        matches!(self.turn, Turn::Running(_))
    }

    pub(super) fn is_typing(&self) -> bool {
        self.documents.open.is_none() && !self.is_browsing
    }

    pub(super) fn tick(&mut self, passed: Duration) {
        if let Turn::Running(elapsed) = &mut self.turn {
            *elapsed += passed;
        }
    }

    pub(super) fn update(&mut self, update: anyhow::Result<Update>) {
        match update {
            Ok(Update::Began(_)) => {}
            Ok(Update::Text(piece)) => self.transcript.write(&piece),
            Ok(Update::CallStarted(call)) => self.transcript.set_call(call, CallState::Running),
            Ok(Update::CallEnded(call)) => {
                let state = if call.pending { CallState::Waiting } else { CallState::Ended };
                self.transcript.set_call(call, state);
            }
            Ok(Update::Done(reply)) => self.finish(reply),
            Err(error) => self.fail(&error),
        }
    }

    pub(super) fn handle(&mut self, event: Event) -> Option<Action> {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.complaint = None;
                return self.press(key);
            }
            Event::Paste(text) if self.is_typing() => {
                self.complaint = self.prompt.insert(&text).err();
            }
            _ => {}
        }
        None
    }

    fn press(&mut self, key: KeyEvent) -> Option<Action> {
        let control = key.modifiers == KeyModifiers::CONTROL;
        let (open, count) = (self.documents.open, SERVICES.len());
        match key.code {
            KeyCode::Char('c') if control => return Some(Action::Quit),
            KeyCode::Char('d') if control && self.prompt.text().is_empty() => {
                return Some(Action::Quit);
            }
            KeyCode::Char('l') if control => return Some(Action::Redraw),
            KeyCode::Char('r') if control => return Some(self.clear()),
            KeyCode::Char('o') if control => return self.toggle(USERS),
            KeyCode::Char('y') if control => return self.toggle(MATH),
            KeyCode::Tab => return self.toggle(open.map_or(0, |open| (open + 1) % count)),
            KeyCode::BackTab => return self.toggle((open.unwrap_or(0) + count - 1) % count),
            KeyCode::Esc => return self.escape(),
            KeyCode::Char('q') if !self.is_typing() => return Some(Action::Quit),
            code if open.is_some() => self.documents.scroll.press(code),
            KeyCode::Enter if self.is_browsing => self.is_browsing = false,
            KeyCode::Enter => return self.submit().map(Action::Send),
            code @ (KeyCode::PageUp | KeyCode::PageDown) => self.transcript.scroll.press(code),
            code if self.is_browsing => self.transcript.scroll.press(code),
            _ => self.complaint = self.prompt.press(key).err(),
        }
        None
    }

    fn clear(&mut self) -> Action {
        (self.transcript, self.documents) = (Transcript::new(), Documents::default());
        (self.turn, self.unanswered, self.is_browsing) = (Turn::Over, None, false);
        self.prompt.clear();
        Action::Forget
    }

    fn toggle(&mut self, service: usize) -> Option<Action> {
        let was_open = self.documents.open == Some(service);
        self.documents = if was_open { Documents::default() } else { Documents::opening(service) };
        self.documents.open.map(Action::Fetch)
    }

    fn escape(&mut self) -> Option<Action> {
        match &self.turn {
            _ if self.documents.open.is_some() => self.documents = Documents::default(),
            _ if self.is_browsing => self.is_browsing = false,
            Turn::Over => self.is_browsing = true,
            Turn::Waiting(approval) => self.abandon(Entry::Notice(approval.to_string())),
            Turn::Running(_) => {
                self.abandon(Entry::Notice("Stopped.".to_owned()));
                return Some(Action::HangUp);
            }
        }
        None
    }

    fn submit(&mut self) -> Option<Say> {
        let line = self.prompt.text().trim().to_owned();
        let (say, decided) = match (&self.turn, Approval::decision(&line)) {
            (Turn::Waiting(approval), Some(approve)) => {
                let verdict = if approve { "You approved it." } else { "You rejected it." };
                self.transcript.push(Entry::Notice(verdict.to_owned()));
                (Say::Decision { approval: approval.id.clone(), approve }, Some(approval.clone()))
            }
            (Turn::Waiting(_), None) => return self.refuse("Type y or n alone, or press Esc."),
            (Turn::Over, _) if line.is_empty() => {
                let unanswered = self.unanswered.take()?;
                self.transcript.push(Entry::Notice(TRYING_AGAIN.to_owned()));
                unanswered
            }
            _ if line.is_empty() => return None,
            (Turn::Running(_), _) => return self.refuse("Wait for the answer, or press Esc."),
            (Turn::Over, _) => {
                self.prompt.remember(&line);
                self.transcript.push(Entry::Question(line.clone()));
                (Say::Message(line), None)
            }
        };
        self.unanswered = Some((say.clone(), decided));
        self.prompt.clear();
        (self.turn, self.transcript.scroll) = (Turn::Running(Duration::ZERO), Scroll::at_end());
        Some(say)
    }

    fn refuse(&mut self, why: &'static str) -> Option<Say> {
        self.complaint = Some(why);
        None
    }

    fn finish(&mut self, reply: Reply) {
        self.transcript.restate(Entry::of_planner(&reply));
        (self.model, self.turn, self.complaint) = (Some(reply.model), Turn::Over, None);
        self.unanswered = None;
        if !reply.sources.is_empty() {
            self.transcript.push(Entry::Sources(reply.sources));
        }
        if let Some(approval) = reply.pending_approval {
            self.transcript.settle_calls(CallState::Waiting);
            self.transcript.push(Entry::Approval(approval.clone()));
            (self.turn, self.transcript.scroll) = (Turn::Waiting(approval), Scroll::at_end());
        }
    }

    fn fail(&mut self, error: &anyhow::Error) {
        self.abandon(Entry::Failure(format!("{error:#}")));
        let Some((said, decided)) = self.unanswered.take() else { return };
        match Next::after(error, said, decided.clone()) {
            Next::TryAgain(said) => self.unanswered = Some((said, decided)),
            Next::Decide(call) => self.turn = Turn::Waiting(call),
            Next::Nothing => {}
        }
    }

    fn abandon(&mut self, why: Entry) {
        self.transcript.settle_calls(CallState::Interrupted);
        self.transcript.push(why);
        (self.turn, self.complaint) = (Turn::Over, None);
    }
}
