//! Reads usage back.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::{AnyPool, AssertSqlSafe};
use toolyard_runtime::Identity;
use toolyard_sql::read_error;
use toolyard_tools::{
    Scope, ToolError,
    paging::{PageSize, bad_cursor},
    person_of,
};
use utoipa::{IntoParams, ToSchema};

use super::Usage;

const USUAL_PAGE: u16 = 500;
const LARGEST_PAGE: u16 = 1000;
const CHOSEN: &str = "FROM usage WHERE day >= $1 AND day <= $2 AND ($3 = '' OR model = $3) \
    AND ($4 = 1 OR owner = $5) AND ($6 = '' OR owner = $6 OR substr(owner, 1, length($6) + 1) = $6 || '#')";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct UsageFilter {
    /// A person's id.
    person: Option<String>,
    model: Option<String>,
    /// The first day, such as `2026-01-31`.
    since: Option<String>,
    /// The last day.
    until: Option<String>,
    /// The most lines on the page: by default 500, and up to 1000.
    limit: Option<u16>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct UsagePage {
    /// The latest day first.
    usage: Vec<UsageLine>,
    total: i64,
    next_cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct UsageLine {
    /// In UTC.
    day: String,
    /// Null for a caller that is no person.
    person: Option<String>,
    /// As in the audit trail. Null where callers are not authenticated.
    caller: Option<String>,
    name: Option<String>,
    model: String,
    #[serde(flatten)]
    usage: Usage,
    /// Input and output together.
    tokens: u64,
}

/// The day, the owner, the model, the name, and the counts.
type Row = (String, String, String, String, i64, i64, i64, i64);

/// An admin gets everyone's.
pub(crate) async fn report(
    pool: &AnyPool,
    by: &Identity,
    filter: UsageFilter,
) -> Result<UsagePage, ToolError> {
    let text = |text: Option<String>| text.unwrap_or_default().replace('\0', " ");
    let (since, until) = (day("since", filter.since, "0")?, day("until", filter.until, "9")?);
    let (model, person) =
        (text(filter.model), text(filter.person.map(|id| format!("person:{id}"))));
    let before: [String; 3] = match filter.cursor.filter(|cursor| !cursor.is_empty()) {
        Some(cursor) => (hex::decode(cursor).ok())
            .and_then(|json| serde_json::from_slice(&json).ok())
            .ok_or_else(bad_cursor)?,
        None => ["9".to_owned(), String::new(), String::new()],
    };
    macro_rules! chosen {
        ($query:expr) => {
            $query
                .bind(&since)
                .bind(&until)
                .bind(&model)
                .bind(i64::from(by.has(Scope::Admin)))
                .bind(text(Some(by.owner().into())))
                .bind(&person)
        };
    }
    let size = PageSize::new(filter.limit.unwrap_or(USUAL_PAGE).clamp(1, LARGEST_PAGE));
    let select = format!(
        "SELECT day, owner, model, name, turns, calls, input_tokens, output_tokens {CHOSEN} \
         AND (day, owner, model) < ($7, $8, $9) ORDER BY day DESC, owner DESC, model DESC LIMIT {}",
        size.to_fetch()
    );
    let select = chosen!(sqlx::query_as(AssertSqlSafe(select)));
    let select = before.into_iter().fold(select, |select, part| select.bind(text(Some(part))));
    let rows: Vec<Row> = select.fetch_all(pool).await.map_err(read_error)?;
    let total = chosen!(sqlx::query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) {CHOSEN}"))));
    let total = total.fetch_one(pool).await.map_err(read_error)?;
    let (rows, next_cursor) =
        size.cut(rows, |it| hex::encode(json!([it.0, it.1, it.2]).to_string()));
    Ok(UsagePage { usage: rows.into_iter().map(line).collect(), total, next_cursor })
}

fn day(field: &str, given: Option<String>, open_end: &str) -> Result<String, ToolError> {
    let day = given.map(|text| text.parse::<Date>()).transpose();
    let day = day
        .map_err(|_| ToolError::invalid(format!("`{field}` must be a day such as 2026-01-31.")))?;
    Ok(day.map_or(open_end.to_owned(), |day| day.to_string()))
}

fn line((day, owner, model, name, turns, calls, input, output): Row) -> UsageLine {
    let usage = Usage::of_columns([turns, calls, input, output]);
    UsageLine {
        day,
        person: person_of(&owner).map(str::to_owned),
        name: (!owner.is_empty()).then_some(name),
        caller: Some(owner).filter(|owner| !owner.is_empty()),
        model,
        tokens: usage.input_tokens + usage.output_tokens,
        usage,
    }
}
