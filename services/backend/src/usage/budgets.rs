//! Daily token budgets. A group's is one pool for all its members.

use std::str::FromStr;

use serde::Serialize;
use sqlx::AnyPool;
use toolyard_sql::{read_error, store_error};
use toolyard_tools::{Caller, ErrorKind, ToolError};
use utoipa::ToSchema;

use super::{between_lines, today};

const MOST_BUDGETS: i64 = 5000;
const LONGEST_HOLDER: usize = 512;

pub(crate) struct Budgets<'a>(pub(crate) &'a AnyPool);

/// `person:ID`, `group:NAME` or `key:ID`.
pub(crate) struct Holder(String);

#[derive(Serialize, ToSchema)]
pub(crate) struct BudgetView {
    holder: String,
    daily_tokens: i64,
    /// Input and output tokens since midnight in UTC.
    spent_today: i64,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct BudgetList {
    budgets: Vec<BudgetView>,
    total: usize,
    next_cursor: Option<String>,
}

impl Budgets<'_> {
    pub(crate) async fn set(
        &self,
        Holder(holder): Holder,
        daily_tokens: i64,
    ) -> Result<BudgetView, ToolError> {
        let set = sqlx::query(
            "INSERT INTO budgets (holder, daily_tokens) SELECT $1, $2 \
             WHERE $3 > (SELECT COUNT(*) FROM budgets WHERE holder <> $1) \
             ON CONFLICT (holder) DO UPDATE SET daily_tokens = excluded.daily_tokens",
        );
        let set = set.bind(&holder).bind(daily_tokens).bind(MOST_BUDGETS).execute(self.0);
        if set.await.map_err(store_error)?.rows_affected() == 0 {
            let full = format!("There may be at most {MOST_BUDGETS} budgets. Use groups.");
            return Err(ToolError::new(ErrorKind::TooLarge, full));
        }
        self.view((holder, daily_tokens)).await
    }

    pub(crate) async fn remove(&self, Holder(holder): Holder) -> Result<(), ToolError> {
        let remove = sqlx::query("DELETE FROM budgets WHERE holder = $1").bind(&holder);
        match remove.execute(self.0).await.map_err(store_error)?.rows_affected() {
            0 => Err(ToolError::not_found(format!("{holder} has no budget."))),
            _ => Ok(()),
        }
    }

    /// Those that hold for `caller`, or all.
    pub(crate) async fn list(&self, caller: Option<&Caller>) -> Result<BudgetList, ToolError> {
        let rows = match caller {
            None => sqlx::query_as("SELECT holder, daily_tokens FROM budgets ORDER BY holder"),
            Some(caller) => sqlx::query_as(
                "SELECT holder, daily_tokens FROM budgets WHERE holder = $1 \
                 OR (holder LIKE 'group:%' AND replace($2, $3 || substr(holder, 7) || $3, '') <> $2) \
                 ORDER BY holder",
            )
            .bind(caller.person().map_or(caller.id.replace('\0', " "), |id| format!("person:{id}")))
            .bind(between_lines(&caller.groups))
            .bind("\n"),
        };
        let mut budgets = Vec::new();
        for row in rows.fetch_all(self.0).await.map_err(read_error)? {
            budgets.push(self.view(row).await?);
        }
        Ok(BudgetList { total: budgets.len(), budgets, next_cursor: None })
    }

    /// Whether the caller has a budget at all.
    pub(super) async fn require_room(&self, caller: &Caller) -> Result<bool, ToolError> {
        let BudgetList { budgets, .. } = self.list(Some(caller)).await?;
        let Some(spent) = budgets.iter().find(|it| it.spent_today >= it.daily_tokens) else {
            return Ok(!budgets.is_empty());
        };
        let BudgetView { holder, daily_tokens, .. } = spent;
        Err(ToolError::new(
            ErrorKind::OverBudget,
            format!(
                "The budget of {holder}, {daily_tokens} tokens a day, is spent. It starts again at midnight UTC."
            ),
        ))
    }

    async fn view(&self, (holder, daily_tokens): (String, i64)) -> Result<BudgetView, ToolError> {
        macro_rules! sum {
            ($whose:literal) => {
                sqlx::query_scalar(concat!(
                    "SELECT CAST(COALESCE(SUM(input_tokens + output_tokens), 0) AS BIGINT) ",
                    "FROM usage WHERE day = $1 AND ",
                    $whose
                ))
                .bind(today().to_string())
            };
        }
        let spent = match holder.strip_prefix("group:") {
            Some(group) => sum!("replace(member_of, $2, '') <> member_of")
                .bind(between_lines(&[group.to_owned()])),
            None => {
                sum!("(owner = $2 OR substr(owner, 1, length($2) + 1) = $2 || '#')").bind(&holder)
            }
        };
        let spent_today = spent.fetch_one(self.0).await.map_err(read_error)?;
        Ok(BudgetView { holder, daily_tokens, spent_today })
    }
}

impl Holder {
    /// The gateway's route that says whether it exists. A group exists by being named.
    pub(crate) fn route(&self) -> Option<[&str; 2]> {
        let route = |kind, plural| Some([plural, self.0.strip_prefix(kind)?]);
        route("person:", "people").or(route("key:", "keys"))
    }
}

impl FromStr for Holder {
    type Err = ToolError;

    fn from_str(text: &str) -> Result<Self, ToolError> {
        match text.split_once(':') {
            Some(("person" | "group" | "key", name))
                if (1..=LONGEST_HOLDER).contains(&name.len())
                    && !name.contains(char::is_control) =>
            {
                Ok(Self(text.to_owned()))
            }
            _ => Err(ToolError::invalid("A budget is for person:ID, group:NAME or key:ID.")),
        }
    }
}
