//! How a turn's calls reach their tools: through the gateway, or straight to one MCP server.

pub(crate) mod approver;
pub(crate) mod cautious;
pub(crate) mod timed;
