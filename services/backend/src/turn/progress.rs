//! How far a turn has come: all that it needs to go on after an approval or a failure.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_tools::{Caller, Effect, ToolError};

use crate::{
    model::{Entry, Step, ToolResult},
    reply::{Approval, CallRecord, Unapproved},
    usage::Usage,
};

const EXPIRED: &str = "Its approval expired, so it did not run.";

/// It is stored in this form, so it may only grow.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct OpenTurn {
    pub(crate) caller: Option<Arc<Caller>>,
    pub(crate) agent: Option<String>,
    pub(crate) message: String,
    /// The caller's own, for a language model.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) instructions: String,
    /// The history, and from `start` the turn's finished steps.
    pub(crate) transcript: Vec<Entry>,
    pub(crate) start: usize,
    /// A digest of the request, if it named no conversation.
    pub(crate) opening: Option<String>,
    #[serde(alias = "pause")]
    pub(crate) progress: Progress,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The step whose calls have not all ended.
    pub(super) step: Option<Step>,
    /// The number of the latest step that made calls, from 1.
    pub(super) number: usize,
    /// Where that step's calls start among the ledger's records.
    pub(super) first_call: usize,
    pub(super) ledger: Ledger,
    resumed: Option<Resumption>,
    /// What has been counted so far, over all tries.
    #[serde(default)]
    pub(crate) usage: Usage,
    /// The records that a stream has yet to show, as their calls ran before it began.
    #[serde(skip)]
    pub(super) unshown: Range<usize>,
}

/// What a turn's calls have come to so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub(super) records: Vec<CallRecord>,
    /// The tools that may have changed something.
    pub(super) writes: Vec<String>,
    /// The calls that are held, each with its place in `records`.
    pub(super) waiting: VecDeque<(usize, Approval)>,
    /// The records from here on changed nothing and were cut short, so another try makes them anew.
    pub(super) redo_from: Option<usize>,
}

/// Where the turn stood when it was last tried again.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Resumption {
    step: usize,
    records: usize,
    /// The records of the tries before the one that chose `step`.
    records_before_step: usize,
}

impl OpenTurn {
    /// The first call of each step has what the model wrote in that step.
    pub(crate) fn calls_with_preambles(&self) -> Vec<CallRecord> {
        let ended = self.transcript[self.start..].iter().filter_map(|entry| match entry {
            Entry::Assistant(step) => Some(step),
            _ => None,
        });
        let (mut calls, mut first) = (self.progress.tool_calls().to_vec(), 0);
        for step in ended.chain(&self.progress.step).filter(|step| !step.calls.is_empty()) {
            if let Some(call) = calls.get_mut(first) {
                call.preamble = Some(step.text.trim().to_owned()).filter(|text| !text.is_empty());
            }
            first += step.calls.len();
        }
        calls
    }
}

impl Progress {
    /// Reads that run together may all be held. They are asked about one by one.
    pub(crate) fn approval(&self) -> Option<&Approval> {
        self.ledger.waiting.front().map(|(_, approval)| approval)
    }

    pub(crate) fn tool_calls(&self) -> &[CallRecord] {
        &self.ledger.records
    }

    pub(crate) fn has_written(&self) -> bool {
        !self.ledger.writes.is_empty()
    }

    /// The turn itself, and its calls that have ended, less those that are counted already.
    pub(super) fn uncounted(&self) -> Usage {
        let made = self.ledger.records.iter().filter(|call| !call.pending && !call.reused).count();
        let calls = (made as u64).saturating_sub(self.usage.calls);
        Usage { calls, turns: u64::from(self.usage.turns == 0), ..Usage::default() }
    }

    /// Gives the call that waits its outcome.
    pub(crate) fn settle(&mut self, outcome: Result<Value, ToolError>, duration_ms: u64) {
        let Some((index, Approval { name, .. })) = self.ledger.waiting.pop_front() else { return };
        let record = &mut self.ledger.records[index];
        record.end(outcome, duration_ms);
        self.ledger.writes.extend(record.may_have_acted().then_some(name));
        self.unshown = index..index + 1;
    }

    /// A script that was approved has gone on, and has paused again.
    pub(crate) fn wait_again(&mut self, error: ToolError) {
        if let (Some((index, approval)), Some(next)) =
            (self.ledger.waiting.front_mut(), Approval::of(&error))
        {
            (*approval, self.ledger.records[*index].result) = (next, error.message.into());
        }
    }

    /// Marks the call that waits, before it is settled.
    pub(crate) fn note_rejection(&mut self) {
        if let Some((index, _)) = self.ledger.waiting.front() {
            self.ledger.records[*index].approval = Some(Unapproved::Rejected);
        }
    }

    /// Ends the wait of the held calls. Another try asks for approval anew.
    pub(crate) fn expire(&mut self) {
        for (index, approval) in self.ledger.waiting.drain(..) {
            let record = &mut self.ledger.records[index];
            record.end(Err(approval.never_ran(ToolError::not_found(EXPIRED))), 0);
            record.approval = Some(Unapproved::Expired);
            match record.may_have_acted() {
                true => self.ledger.writes.push(approval.name),
                false => _ = self.ledger.redo_from.get_or_insert(index),
            }
        }
    }

    /// Readies a turn that broke off for another try.
    pub(crate) fn resume(&mut self) {
        if let Some(first) = self.ledger.redo_from.take() {
            self.ledger.records.truncate(first);
        }
        let records = self.ledger.records.len();
        let records_before_step = self.of_earlier_tries().len();
        self.resumed = Some(Resumption { step: self.number, records, records_before_step });
        self.unshown = 0..records;
    }

    /// The calls of the tries before the one that chose the step under way. Equal writes that one
    /// try chose were meant as several.
    pub(super) fn of_earlier_tries(&self) -> &[CallRecord] {
        let count = match self.resumed {
            Some(resumed) if self.number > resumed.step => resumed.records,
            Some(resumed) => resumed.records_before_step,
            None => 0,
        };
        &self.ledger.records[..count.min(self.ledger.records.len())]
    }

    /// What is said in place of an answer.
    pub(crate) fn notice(&self) -> String {
        let notice = match self.approval() {
            Some(approval) => format!("I need your approval to run {}.", approval.name),
            None => format!("The turn broke off before it had an answer.{}", self.writes_made()),
        };
        notice + &self.doubts()
    }

    /// Adds to the error that ends the turn what the turn has changed.
    pub(crate) fn explain(&self, mut error: ToolError) -> ToolError {
        error.message += &self.writes_made();
        let has_doubt = self.ledger.records.iter().any(|call| call.effect == Effect::Unknown);
        error.with_effect(if has_doubt { Effect::Unknown } else { Effect::None })
    }

    /// A sentence to append, or nothing.
    fn writes_made(&self) -> String {
        if !self.has_written() {
            return String::new();
        }
        format!(" The turn had already called tools that write: {}.", self.ledger.writes.join(", "))
    }

    /// A paragraph to append for each write whose outcome is unknown.
    pub(super) fn doubts(&self) -> String {
        let unknown = self.ledger.records.iter().filter(|call| call.effect == Effect::Unknown);
        let doubt = |CallRecord { name, .. }: &CallRecord| {
            format!(
                "\n\nThe outcome of {name} is unknown: it may have taken effect. \
                 Check before you ask for it again."
            )
        };
        unknown.map(doubt).collect()
    }

    /// The step under way and its results, as a model reads them.
    pub(super) fn step_entries(&self) -> Vec<Entry> {
        let Some(step) = &self.step else { return Vec::new() };
        let as_result = |record: &CallRecord| match &record.result {
            Value::String(message) if record.is_error => Err(message.clone()),
            result => Ok(record.outline.as_ref().unwrap_or(result).clone()),
        };
        let mut results: Vec<ToolResult> =
            self.ledger.records[self.first_call..].iter().map(as_result).collect();
        results.resize(step.calls.len(), Err("The turn ended before this call.".to_owned()));
        vec![Entry::Assistant(step.clone()), Entry::Results(results)]
    }

    /// How later turns see this one end, unless it goes on.
    pub(crate) fn ending(&self) -> Vec<Entry> {
        let mut entries = self.step_entries();
        entries.push(Entry::Assistant(Step::answer(self.notice())));
        entries
    }
}
