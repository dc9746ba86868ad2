//! Puts tool calls together from their deltas.
//!
//! Servers number calls from 0 or from 1, all with 0, or not at all. They give an id once, with
//! every delta, or never; and the same goes for the name.

use serde_json::Value;

use super::{EXTRA, reply::merge};
use crate::llm::{
    draft::{CallDraft, Draft},
    limits::{Limit, weight},
    wire::given,
};

#[derive(Clone, Copy)]
struct Delta<'a> {
    index: Option<u64>,
    id: Option<&'a str>,
    name: Option<&'a str>,
}

enum Target {
    Known(usize),
    New,
    /// A new call, unless it turns out to repeat an earlier one.
    NewOrEcho,
}

pub(super) fn read(call: &Value, is_whole: bool, draft: &mut Draft<'_>) -> Result<(), Limit> {
    let function = &call["function"];
    let delta = Delta {
        index: call["index"].as_u64(),
        id: given(&call["id"]),
        name: given(&function["name"]),
    };
    let (id, name) = (delta.id.unwrap_or_default(), delta.name.unwrap_or_default());
    let place = match if is_whole { Target::New } else { target(delta, &draft.calls) } {
        Target::Known(place) => {
            let known = &mut draft.calls[place];
            let id = if known.id.is_empty() { id } else { "" };
            let name = if known.name == name { "" } else { name };
            known.id.push_str(id);
            known.name.push_str(name);
            draft.count(id.len() + name.len())?;
            place
        }
        new => {
            let place = draft.begin_call(id, name)?;
            draft.calls[place].index = delta.index;
            draft.calls[place].may_be_echo = matches!(new, Target::NewOrEcho);
            place
        }
    };
    if let Some(extra) = call.get(EXTRA).filter(|extra| !extra.is_null()) {
        draft.count(weight(extra))?;
        merge(draft.calls[place].extra.get_or_insert_default(), extra);
    }
    draft.add_arguments(place, &function["arguments"])
}

fn target(Delta { index, id, name }: Delta<'_>, calls: &[CallDraft]) -> Target {
    let has_id = |call: &CallDraft| Some(call.id.as_str()) == id;
    let has_index = |call: &CallDraft| index.is_none() || call.index == index;
    let found = (calls.iter().rposition(|call| has_id(call) && has_index(call)))
        .or_else(|| calls.iter().rposition(has_id))
        .or_else(|| calls.iter().rposition(has_index))
        .or_else(|| calls.len().checked_sub(1).filter(|_| id.is_none() && name.is_none()));
    let Some(place) = found else { return Target::New };
    let call = &calls[place];
    let has_new_id = id.is_some() && !has_id(call) && !call.id.is_empty();
    match name {
        Some(_) if has_new_id || !has_index(call) => Target::New,
        None if has_new_id && call.is_whole() => Target::New,
        Some(name) if name == call.name && call.is_whole() => Target::NewOrEcho,
        Some(name) if name != call.name && !call.name.is_empty() => {
            // Before the arguments, a name may itself come in pieces.
            let is_piece = !call.has_arguments() && (index.is_some() || id.is_some());
            if is_piece { Target::Known(place) } else { Target::New }
        }
        _ => Target::Known(place),
    }
}
