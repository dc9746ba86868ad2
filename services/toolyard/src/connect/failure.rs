//! What the client is told when the deployment gives no answer of its own.

use std::fmt::Display;

use serde_json::{Value, json};
use toolyard_tools::Effect;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INTERNAL_ERROR: i32 = -32603;

pub(super) struct Failure {
    code: i32,
    pub(super) cause: String,
    effect: Effect,
}

impl Failure {
    pub(super) fn unparsed(error: serde_json::Error) -> Self {
        Self { code: PARSE_ERROR, ..Self::unsent(format!("Parse error: {error}")) }
    }

    pub(super) fn invalid(cause: impl Display) -> Self {
        Self { code: INVALID_REQUEST, ..Self::unsent(cause) }
    }

    /// The request never left, or was refused.
    pub(super) fn unsent(cause: impl Display) -> Self {
        Self { code: INTERNAL_ERROR, cause: format!("{cause:#}"), effect: Effect::None }
    }

    /// The request went out, and its answer was lost.
    pub(super) fn cut(cause: impl Display) -> Self {
        Self { effect: Effect::Unknown, ..Self::unsent(cause) }
    }

    /// For a failure of what had to come before a request.
    pub(super) fn before_sending(self) -> Self {
        Self { effect: Effect::None, ..self }
    }

    pub(super) fn answer_to(self, request: &Value) -> Value {
        let mut error = json!({"code": self.code, "message": self.cause});
        if let Some(warning) = self.effect.warning().filter(|_| request["method"] == "tools/call") {
            error["message"] = format!("{} {warning}", self.cause).into();
            error["data"] = json!({"toolyard/effect": self.effect});
        }
        json!({"jsonrpc": "2.0", "id": request["id"], "error": error})
    }
}
