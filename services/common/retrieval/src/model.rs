//! Local models: what one is, where its files come from, and the engine that runs it.

mod attempt;
mod bert;
mod description;
mod download;
mod engine;
mod graph;
mod lane;
mod name;
mod network;
mod onnx;
mod onnxruntime;
pub(crate) mod pinned;
mod safetensors;
mod source;

pub(crate) use attempt::Attempt;
pub(crate) use description::{Description, Output};
pub(crate) use lane::Lane;
pub(crate) use name::ModelName;
pub(crate) use network::Network;
pub(crate) use source::FetchError;
pub use source::ModelSource;
