//! The answer's text: a tool's result, quoted passages, or a list of recent changes.

pub(crate) mod parts;
pub(crate) mod passages;
pub(crate) mod recent;
pub(crate) mod render;
