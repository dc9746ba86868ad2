//! The part of the catalogue that one caller may see and call. Every list and every call uses it.

use std::{collections::BTreeSet, sync::Arc};

use toolyard_tools::{
    CallContext, Caller, ErrorKind, Scope, ToolError, ToolList,
    admission::{Admission, Subject},
    unknown_tool,
};

use super::{Snapshot, no_such};
use crate::{
    connections::holder_of,
    definitions::{
        Agent, Skill,
        policy::{Action, ToolPattern},
    },
    source::Source,
};

pub(crate) struct View<'a> {
    snapshot: &'a Snapshot,
    caller: Option<&'a Caller>,
    /// The agent that the call names.
    agent_id: Option<&'a str>,
    /// That agent, or else those of the caller's key. `None` if the view is not limited to any.
    agents: Option<Vec<AgentPart<'a>>>,
    /// What the patterns of the caller's key match.
    key_tools: Option<Arc<BTreeSet<usize>>>,
    obeys_policies: bool,
    /// Whose editions of per-person servers it has. `None` if everyone's.
    holder: Option<&'a str>,
}

struct AgentPart<'a> {
    id: &'a String,
    agent: &'a Agent,
    /// `None` if it has every tool.
    tools: Option<&'a BTreeSet<usize>>,
}

impl Snapshot {
    /// For the admin API: denied tools too.
    pub(crate) fn whole(&self) -> View<'_> {
        let (caller, agent_id, agents, key_tools) = (None, None, None, None);
        View {
            snapshot: self,
            caller,
            agent_id,
            agents,
            key_tools,
            obeys_policies: false,
            holder: None,
        }
    }

    /// The same for showing to an admin, who sees no other person's edition of a server.
    pub(crate) fn whole_for<'a>(&'a self, admin: Option<&'a Caller>) -> View<'a> {
        View { holder: Some(holder_of(admin)), ..self.whole() }
    }

    /// Fails if the call names an agent that does not exist, or that its caller may not use.
    pub(crate) fn seen_by<'a>(&'a self, context: &'a CallContext) -> Result<View<'a>, ToolError> {
        let (caller, agent_id) = (context.caller.as_deref(), context.agent.as_deref());
        let (own_agents, patterns) =
            caller.map_or((&[][..], &[][..]), |caller| (&caller.agents, &caller.tools));
        let part = |id: &str| {
            let (id, agent) = self.contents.agents.get_key_value(id)?;
            Some(AgentPart { id, agent, tools: self.tools_of_agent(id, agent) })
        };
        let agents = match agent_id {
            Some(id) => {
                let is_own = own_agents.is_empty() || own_agents.iter().any(|own| own == id);
                Some(vec![part(id).filter(|_| is_own).ok_or_else(|| no_such("agent", id))?])
            }
            None if own_agents.is_empty() => None,
            None => Some(own_agents.iter().filter_map(|id| part(id)).collect()),
        };
        let key_tools = (!patterns.is_empty()).then(|| self.tools_matching(patterns));
        let holder = Some(holder_of(caller));
        Ok(View {
            snapshot: self,
            caller,
            agent_id,
            agents,
            key_tools,
            obeys_policies: true,
            holder,
        })
    }
}

impl<'a> View<'a> {
    pub(crate) fn specs(&self) -> ToolList {
        if self.hides_nothing() {
            return self.snapshot.specs.clone();
        }
        self.positions().into_iter().map(|at| self.snapshot.specs[at].clone()).collect()
    }

    pub(crate) fn positions(&self) -> Vec<usize> {
        let all = 0..self.snapshot.specs.len();
        if self.hides_nothing() {
            all.collect()
        } else {
            all.filter(|&at| self.shows(at)).collect()
        }
    }

    /// The position of a tool that is shown.
    pub(crate) fn shown(&self, name: &str) -> Option<usize> {
        self.snapshot.positions_of(name).find(|&at| self.shows(at))
    }

    /// The APIs and servers that have a tool to show, each with its name.
    pub(crate) fn sources(&self) -> impl Iterator<Item = (&'a String, &'a Arc<Source>)> {
        let sources = self.snapshot.contents.sources.iter();
        sources.filter(|(name, _)| self.snapshot.tools_of_source(name).any(|at| self.shows(at)))
    }

    /// A skill's tools, but those that are hidden.
    pub(crate) fn tools_of(&self, skill: &Skill) -> Vec<usize> {
        self.snapshot.tools_of(skill).into_iter().filter(|&at| self.shows(at)).collect()
    }

    /// A tool beyond an agent's or a key's limit does not exist. One within it may still be refused.
    pub(crate) fn find(&self, name: &str) -> Result<usize, ToolError> {
        let position = self.locate(name)?;
        self.subject(position).permit(self.caller).map(|()| position)
    }

    pub(super) fn locate(&self, name: &str) -> Result<usize, ToolError> {
        let found = self.snapshot.positions_of(name).find(|&at| self.reaches(at));
        found.ok_or_else(|| self.unknown(name))
    }

    /// Judges what reads and is no tool, such as a prompt, by the patterns that match its name.
    pub(crate) fn admit_reading(&self, name: &str) -> Result<Admission, ToolError> {
        let contents = &self.snapshot.contents;
        let is_in_skill = |skill: &String| {
            let tools = contents.skills.get(skill).map_or(&[][..], |skill| &skill.tools);
            tools
                .iter()
                .any(|tool| tool.strip_suffix('*').is_some_and(|start| name.starts_with(start)))
        };
        let patterns = self.caller.map_or(&[][..], |caller| &caller.tools);
        let is_matched =
            |text: &String| ToolPattern::try_from(text.clone()).is_ok_and(|it| it.matches(name));
        if !self.any_agent(|part| part.tools.is_none() || part.agent.skills.iter().any(is_in_skill))
            || !(patterns.is_empty() || patterns.iter().any(is_matched))
        {
            return Err(no_such("prompt or resource", name));
        }
        self.admit_by_policy(name)
    }

    /// For what no key or agent leaves out, and needs no more than the scope `read`.
    pub(crate) fn admit_by_policy(&self, name: &str) -> Result<Admission, ToolError> {
        let policies = self.snapshot.contents.policies.values();
        let holding = policies.filter(|it| it.tools.matches(name) && it.holds_for(self.caller));
        match holding.map(|policy| policy.action).max() {
            Some(Action::Deny) => Err(ToolError::denied(format!("A policy denies {name}."))),
            Some(Action::Approve) => Ok(Admission::Hold),
            Some(Action::Allow) | None => Ok(Admission::Run),
        }
    }

    pub(crate) fn agents(&self) -> impl Iterator<Item = (&'a String, &'a Arc<Agent>)> {
        let agents = self.snapshot.contents.agents.iter();
        agents.filter(|(id, _)| self.any_agent(|part| part.id == *id))
    }

    pub(crate) fn skill(&self, name: &str) -> Option<&'a Skill> {
        let skill = self.snapshot.contents.skills.get(name)?;
        let is_of_agent = self.any_agent(|part| part.agent.has_skill(name));
        let is_of_use = self.key_tools.is_none() || !self.tools_of(skill).is_empty();
        (is_of_agent && is_of_use).then_some(skill)
    }

    pub(super) fn unknown(&self, name: &str) -> ToolError {
        if self.snapshot.withholds(name) {
            let message = format!(
                "{name} is withheld: its server is pinned and has changed it. An admin can read the \
                 change with `toolyard server changes`, and accept it."
            );
            return ToolError::denied(message);
        }
        let shown = self.positions().into_iter().map(|at| self.snapshot.specs[at].name.as_str());
        let unknown = unknown_tool(name, shown);
        match self.agent_id.filter(|_| self.any_agent(|part| part.tools.is_some())) {
            Some(id) => ToolError::new(
                ErrorKind::UnknownTool,
                format!("Only the tools of the agent {id} can be used here. {unknown}"),
            ),
            None => unknown,
        }
    }

    fn hides_nothing(&self) -> bool {
        self.caller.is_none_or(|it| it.has(Scope::Write) && !it.is_limited())
            && self.agents.is_none()
            && !self.snapshot.has_editions
            && !self.snapshot.denies_any(self.caller)
    }

    pub(crate) fn shows(&self, position: usize) -> bool {
        self.reaches(position) && self.subject(position).is_open_to(self.caller)
    }

    fn reaches(&self, position: usize) -> bool {
        self.any_agent(|part| part.tools.is_none_or(|tools| tools.contains(&position)))
            && self.key_tools.as_ref().is_none_or(|tools| tools.contains(&position))
            && self.holder.is_none_or(|holder| self.snapshot.is_for(position, holder))
    }

    fn subject(&self, position: usize) -> Subject<'a> {
        let subject = self.snapshot.subject(position, self.caller);
        Subject { rule: subject.rule.filter(|_| self.obeys_policies), ..subject }
    }

    /// True as well if the view is not limited to agents.
    fn any_agent(&self, test: impl Fn(&AgentPart<'a>) -> bool) -> bool {
        self.agents.as_ref().is_none_or(|parts| parts.iter().any(test))
    }
}
