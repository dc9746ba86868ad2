//! What each caller spends in chat, by model and day.

mod budgets;
mod ledger;
mod report;

use std::{ops::AddAssign, sync::Arc};

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_tools::{Caller, ToolError};
use utoipa::ToSchema;

pub(crate) use self::{
    budgets::{BudgetList, BudgetView, Budgets, Holder},
    ledger::{Ledger, hand_over},
    report::{UsageFilter, UsagePage, report},
};

/// No model's step comes near this, and sums of such counts cannot overflow.
const MOST_TOKENS_AT_ONCE: u64 = 1 << 32;

/// Tokens of a language model, and tool calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
pub(crate) struct Usage {
    pub(crate) input_tokens: u64,
    pub(crate) output_tokens: u64,
    pub(crate) calls: u64,
    pub(crate) turns: u64,
}

/// Takes the tokens of one step, even if the step fails or is dropped.
#[derive(Debug, Default)]
pub(crate) struct Meter(Mutex<Usage>);

/// One caller's spending in one turn.
pub(crate) struct Account<'a> {
    pub(crate) ledger: &'a Arc<Ledger>,
    pub(crate) caller: Option<&'a Caller>,
    pub(crate) model: &'a str,
    /// False for the planner, which no budget stops.
    pub(crate) spends_tokens: bool,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens += more.input_tokens;
        self.output_tokens += more.output_tokens;
        self.calls += more.calls;
        self.turns += more.turns;
    }
}

impl Meter {
    pub(crate) fn add(&self, input: u64, output: u64) {
        let [input_tokens, output_tokens] = [input, output].map(|it| it.min(MOST_TOKENS_AT_ONCE));
        *self.0.lock() += Usage { input_tokens, output_tokens, ..Usage::default() };
    }

    pub(crate) fn total(self) -> Usage {
        self.0.into_inner()
    }
}

impl Account<'_> {
    /// Fails if a budget of the caller's is spent, and says whether the caller has one.
    pub(crate) async fn require_room(&self) -> Result<bool, ToolError> {
        match self.caller.filter(|_| self.spends_tokens) {
            Some(caller) => self.ledger.require_room(caller).await,
            None => Ok(false),
        }
    }

    /// With `at_once`, every replica knows of it when this returns.
    pub(crate) async fn spend(&self, usage: Usage, at_once: bool) {
        self.ledger.add(self.caller, self.model, usage);
        if at_once {
            self.ledger.flush().await;
        }
    }
}

fn today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}

/// Groups as the table holds them, so that a member of one is found with no pattern to escape.
fn between_lines(groups: &[String]) -> String {
    format!("\n{}\n", groups.join("\n"))
}
