//! The one rule for whether a call runs, waits for a person, or is refused.

use crate::{CallContext, Caller, Origin, Scope, ToolError, ToolSpec};

/// A tool, with what its place knows of it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub spec: &'a ToolSpec,
    /// Whether a write may do harm, so that chat must ask first.
    pub may_harm: bool,
    /// The strictest policy that matches it.
    pub rule: Option<Rule>,
}

/// What a policy says of a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Allow,
    Approve,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Run,
    Hold,
}

pub fn admit(subject: Subject<'_>, context: &CallContext) -> Result<Admission, ToolError> {
    subject.permit(context.caller.as_deref())?;
    let writes = !subject.spec.annotations.read_only;
    let waits = match subject.rule {
        Some(rule) => rule != Rule::Allow,
        None => context.origin == Origin::Chat && writes && subject.may_harm,
    };
    Ok(if waits { Admission::Hold } else { Admission::Run })
}

impl Subject<'_> {
    /// Whether [`permit`](Self::permit) would pass, at no cost for the error.
    pub fn is_open_to(&self, caller: Option<&Caller>) -> bool {
        self.lacking_scope(caller).is_none() && self.rule != Some(Rule::Deny)
    }

    /// Fails if `caller` may not use the tool at all.
    pub fn permit(&self, caller: Option<&Caller>) -> Result<(), ToolError> {
        let name = &self.spec.name;
        let message = match self.lacking_scope(caller) {
            Some(scope) => {
                format!("{name} needs the scope `{scope}`, which your credential lacks.")
            }
            None if self.rule == Some(Rule::Deny) => format!("A policy denies calls of {name}."),
            None => return Ok(()),
        };
        Err(ToolError::denied(message))
    }

    fn lacking_scope(&self, caller: Option<&Caller>) -> Option<Scope> {
        let needed = if self.spec.annotations.read_only { Scope::Read } else { Scope::Write };
        caller.filter(|caller| !caller.has(needed)).map(|_| needed)
    }
}
