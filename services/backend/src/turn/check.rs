//! Matches a model's call to a tool that the turn may use.

use serde_json::Value;
use toolyard_tools::{
    EXECUTE, Effect, ErrorKind, JsonObject, READ, ToolError, ToolSpec, execute_arguments,
    fold_name, take_filter, unknown_tool,
};

use super::{Access, calls::Calls};
use crate::{model::ToolCall, reply::CallRecord};

const MOST_CALLS_IN_A_STEP: usize = 32;

/// A call that was matched to a tool of the catalogue, or the reason why it will not run.
pub(super) struct Checked {
    /// The name and arguments as the caller is shown them.
    pub(super) shown: (String, Value),
    /// Harmless calls may run together.
    pub(super) is_harmless: bool,
    pub(super) permit: Result<(String, JsonObject), ToolError>,
    pub(super) select: Option<String>,
}

/// The call that a model means.
pub(super) struct Meant {
    pub(super) call: ToolCall,
    select: Option<String>,
    only_reads: bool,
}

impl Checked {
    pub(super) fn record(&self) -> CallRecord {
        let (name, arguments) = self.shown.clone();
        CallRecord { name, arguments, ..CallRecord::default() }
    }
}

impl Calls<'_> {
    pub(super) async fn check(&self, place: usize, call: &ToolCall) -> Checked {
        let meant =
            if self.offer.has_discovery { behind_execute(call) } else { Ok(Meant::as_given(call)) };
        let call = meant.as_ref().map_or(call, |meant| &meant.call);
        let permitted = async { self.permit(place, meant.as_ref().map_err(Clone::clone)?).await };
        match permitted.await {
            Ok((spec, arguments)) => Checked {
                shown: executed_tool(&spec, &arguments)
                    .unwrap_or_else(|| (spec.name.clone(), call.arguments.clone())),
                is_harmless: spec.annotations.read_only,
                permit: Ok((spec.name.clone(), arguments)),
                select: meant.ok().and_then(|meant| meant.select),
            },
            Err(error) => Checked {
                shown: (call.name.clone(), call.arguments.clone()),
                is_harmless: true,
                permit: Err(error),
                select: None,
            },
        }
    }

    /// A model may name any tool, offered or not, so access is enforced here.
    async fn permit(
        &self,
        place: usize,
        Meant { call, only_reads, .. }: &Meant,
    ) -> Result<(ToolSpec, JsonObject), ToolError> {
        if place >= MOST_CALLS_IN_A_STEP {
            return Err(ToolError::new(
                ErrorKind::TooLarge,
                format!("A step may make {MOST_CALLS_IN_A_STEP} calls. Make this one in the next."),
            ));
        }
        let spec = self.find(&call.name).await?;
        if self.turn.access == Access::ReadOnly && !spec.annotations.read_only {
            return Err(ToolError::denied(format!(
                "{} may change data, and this turn has only read-only tools.",
                spec.name
            )));
        }
        if *only_reads && !spec.annotations.read_only {
            let message = format!("{} may change data, so it cannot be run with read.", spec.name);
            return Err(ToolError::denied(message));
        }
        match &call.arguments {
            Value::Object(arguments) => Ok((spec, arguments.clone())),
            garbled => Err(ToolError::invalid(format!(
                "The arguments for {} must be one valid JSON object, not: {garbled}",
                spec.name
            ))),
        }
    }

    async fn find(&self, name: &str) -> Result<ToolSpec, ToolError> {
        let known = || self.offer.tools.iter().chain(&self.offer.withheld);
        if let Some(spec) = known().find(|spec| spec.name == name) {
            return Ok(spec.clone());
        }
        // Another spelling counts only if it fits exactly one tool.
        let folded = fold_name(name);
        let mut alike = known().filter(|spec| fold_name(&spec.name) == folded);
        match (alike.next().filter(|_| alike.next().is_none()), self.turn.gateway) {
            (Some(spec), _) => Ok(spec.clone()),
            (None, Some(gateway)) => {
                let context = self.context.within(self.turn.limits.call_time);
                let described = context.bound(gateway.describe(name, &context)).await;
                described.map_err(|error| error.with_effect(Effect::None))
            }
            (None, None) => Err(unknown_tool(name, self.offer.tools.iter().map(|it| &*it.name))),
        }
    }
}

impl Meant {
    fn as_given(call: &ToolCall) -> Self {
        Self { call: call.clone(), select: None, only_reads: false }
    }
}

/// A call of the gateway's `execute` or `read` is judged, run and recorded as the call that it stands for.
pub(super) fn behind_execute(call: &ToolCall) -> Result<Meant, ToolError> {
    let folded = fold_name(&call.name);
    let arguments = call.arguments.as_object().filter(|_| folded == EXECUTE || folded == READ);
    let Some(mut arguments) = arguments.cloned() else { return Ok(Meant::as_given(call)) };
    let select = take_filter(&mut arguments)?;
    let (name, params) = execute_arguments(arguments)?;
    let call = ToolCall { id: call.id.clone(), name, arguments: params.into() };
    Ok(Meant { call, select, only_reads: folded == READ })
}

/// The real tool and arguments behind a call of a gateway's `execute(name, params)`.
fn executed_tool(spec: &ToolSpec, arguments: &JsonObject) -> Option<(String, Value)> {
    let takes_params = spec.input_schema.get("properties")?.get("params").is_some();
    let name =
        arguments.get("name")?.as_str().filter(|_| spec.name == "execute" && takes_params)?;
    let params = arguments.get("params").cloned().unwrap_or_else(|| JsonObject::new().into());
    Some((name.to_owned(), params))
}
