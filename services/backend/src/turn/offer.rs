//! What a turn puts before its model: which tools, and which instructions.

use toolyard_proto::current::OfferRequest;
use toolyard_runtime::grpc::encode_context;
use toolyard_tools::{CallContext, ToolError, ToolList, ToolSpec};

use super::{Access, Turn, check::behind_execute};
use crate::{
    gateway::offered_tool,
    model::{Entry, ToolCall},
};

/// A message such as "and in Oslo?" means little without the one before it.
const MESSAGES_IN_A_QUERY: usize = 2;
const LONGEST_QUERY: usize = 4 << 10;
const MOST_USED_TOOLS: usize = 64;

pub(super) struct Offer {
    /// What the model is shown.
    pub(super) tools: ToolList,
    /// Tools that are known here and not shown.
    pub(super) withheld: Vec<ToolSpec>,
    /// Whether the gateway's `execute` is among them.
    pub(super) has_discovery: bool,
    pub(super) instructions: String,
}

impl Turn<'_> {
    /// The gateway's choice for this conversation, or without a gateway every tool.
    pub(super) async fn offer(
        &self,
        transcript: &[Entry],
        context: &CallContext,
    ) -> Result<Offer, ToolError> {
        let read_only = self.access == Access::ReadOnly;
        let Some(gateway) = self.gateway else {
            let listed = self.tools.list(context).await?;
            let (tools, withheld): (Vec<_>, _) =
                listed.iter().cloned().partition(|spec| !read_only || spec.annotations.read_only);
            let (tools, instructions) = (tools.into(), String::new());
            return Ok(Offer { tools, withheld, has_discovery: false, instructions });
        };
        let asked = OfferRequest {
            context: Some(encode_context(context)),
            query: query(transcript),
            used_tools: used_tools(transcript),
            read_only,
            budget: self.limits.tools,
        };
        let offered = gateway.offer(asked, context).await?;
        let has_discovery = !offered.discovery.is_empty();
        let tools = offered.tools.into_iter().chain(offered.discovery).map(offered_tool);
        let (tools, instructions) = (tools.collect::<Result<_, _>>()?, offered.instructions);
        Ok(Offer { tools, withheld: Vec::new(), has_discovery, instructions })
    }
}

/// The newest message comes first, as a long query is cut.
fn query(transcript: &[Entry]) -> String {
    let messages = transcript.iter().rev().filter_map(|entry| match entry {
        Entry::User(message) => Some(&message[..message.floor_char_boundary(LONGEST_QUERY)]),
        _ => None,
    });
    messages.take(MESSAGES_IN_A_QUERY).collect::<Vec<_>>().join("\n")
}

/// The latest first, each once.
fn used_tools(transcript: &[Entry]) -> Vec<String> {
    let steps = transcript.iter().rev().filter_map(|entry| match entry {
        Entry::Assistant(step) => Some(&step.calls),
        _ => None,
    });
    let mut names = Vec::new();
    for name in steps.flatten().map(real_name) {
        if names.len() < MOST_USED_TOOLS && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn real_name(call: &ToolCall) -> String {
    behind_execute(call).map_or_else(|_| call.name.clone(), |meant| meant.call.name)
}
