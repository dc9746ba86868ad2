//! What a tool is: toolsets, schemas, results and errors. This crate does no I/O.
//!
//! A [`Toolset`] lists tools and calls them. [`LocalTools`] makes one from typed Rust functions.

#[doc(hidden)]
pub mod admission;
mod argument_names;
mod asking;
mod caller;
mod context;
#[doc(hidden)]
pub mod documents;
mod error;
mod execute;
mod local;
mod names;
mod output;
#[doc(hidden)]
pub mod paging;
mod references;
mod relay;
mod resources;
mod schema;
mod secrets;
#[doc(hidden)]
pub mod shape;
mod spec;
mod toolset;
mod validation;

#[doc(hidden)]
pub use argument_names::ArgumentNames;
#[doc(hidden)]
pub use asking::{Asker, Round};
pub use caller::{Caller, Scope, person_of};
pub use context::{CallContext, Origin, Progress, ProgressSink};
#[doc(hidden)]
pub use error::CredentialFault;
pub use error::{Effect, ErrorKind, PendingApproval, ToolError};
pub use execute::execute_arguments;
#[doc(hidden)]
pub use execute::{EXECUTE, READ, RUN_SCRIPT, take_filter};
#[doc(hidden)]
pub use local::check_arguments;
pub use local::{Answer, LocalTools, NoArguments};
#[doc(hidden)]
pub use names::name_words;
pub use names::{fold_name, unknown_tool};
#[doc(hidden)]
pub use output::OUTLINE;
pub use output::{Content, ToolOutput};
#[doc(hidden)]
pub use relay::{Entries, Errand, Relay, Shelf};
pub use resources::{Resource, ResourcePage, ResourceTemplate, ResourceText, Resources};
pub use secrets::Secrets;
pub use spec::{Annotations, Tool, ToolSpec};
pub use toolset::{Changes, ToolList, Toolset};
pub use validation::ArgumentValidator;

/// A JSON object: a tool's arguments, or one of its schemas.
pub type JsonObject = serde_json::Map<String, serde_json::Value>;
