//! What is kept of a held call, so that it can run later as it would have then.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use toolyard_tools::{CallContext, Caller, Errand, Origin, RUN_SCRIPT, ToolError};

use crate::catalogue::Target;

/// All of a held call but its arguments.
#[derive(Serialize, Deserialize)]
pub(crate) struct Held {
    pub(crate) name: String,
    is_upload: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    errand: Option<Errand>,
    /// The target's [binding](Target::binding). The first release kept none.
    binding: Option<String>,
    pub(super) caller: Option<Arc<Caller>>,
    agent: Option<String>,
    pub(super) is_from_chat: bool,
    #[serde(default)]
    wishes: Wishes,
    #[serde(default)]
    pub(crate) is_script: bool,
    /// The calls for which a script has paused.
    #[serde(default)]
    steps: Vec<Held>,
}

/// How the caller asked for the result.
#[derive(Default, Serialize, Deserialize)]
struct Wishes {
    select: Option<String>,
    room: Option<usize>,
    only_reads: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Call,
    /// It is judged as a tool, but is not run as one.
    Upload,
    /// An admin has set it up, which stands for any approval that a policy asks for.
    Sync,
    /// A server's prompt or resource, which is judged by a name like a tool's.
    Errand(Errand),
}

impl Held {
    pub(crate) fn new(form: Form, target: &Target, context: &CallContext) -> Self {
        Self {
            name: target.name.clone(),
            is_upload: form == Form::Upload,
            errand: if let Form::Errand(errand) = form { Some(errand) } else { None },
            binding: Some(target.binding()),
            caller: context.caller.clone(),
            agent: context.agent.clone(),
            is_from_chat: context.origin == Origin::Chat,
            wishes: Wishes {
                select: context.select.clone(),
                room: context.room,
                only_reads: context.only_reads,
            },
            is_script: target.script().is_some(),
            steps: Vec::new(),
        }
    }

    pub(crate) fn with_steps(self, steps: Vec<Self>) -> Self {
        Self { steps, ..self }
    }

    pub(crate) fn steps(&self) -> &[Self] {
        &self.steps
    }

    /// Every paused script is shown under one name, by which a client knows how to read its arguments.
    pub(super) fn shown_name(&self) -> String {
        if self.steps.is_empty() { self.name.clone() } else { RUN_SCRIPT.to_owned() }
    }

    pub(crate) fn form(&self) -> Form {
        if self.is_upload { Form::Upload } else { self.errand.map_or(Form::Call, Form::Errand) }
    }

    /// Fails if the call would now go elsewhere than where it would have when it was held.
    pub(crate) fn require_same(&self, target: &Target) -> Result<(), ToolError> {
        if self.binding.as_ref().is_none_or(|binding| *binding == target.binding()) {
            return Ok(());
        }
        if self.is_script {
            let message =
                format!("{} was changed while it waited, so it did not go on.", self.name);
            return Err(ToolError::conflict(message));
        }
        Err(ToolError::conflict(format!(
            "{} did not run, as {} was changed while the call waited, and it would now go \
             elsewhere. Make the call again.",
            self.name,
            target.source()
        )))
    }

    /// An approved call runs with the rights of whoever asked for it.
    pub(crate) fn context(&self, timeout: Duration) -> CallContext {
        let mut context = CallContext::new(timeout);
        (context.caller, context.agent) = (self.caller.clone(), self.agent.clone());
        context.origin = if self.is_from_chat { Origin::Chat } else { Origin::Direct };
        let Wishes { select, room, only_reads } = &self.wishes;
        (context.select, context.room, context.only_reads) = (select.clone(), *room, *only_reads);
        context
    }
}
