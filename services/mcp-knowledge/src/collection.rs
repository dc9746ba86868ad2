//! A collection: a set of documents with the same readers and writers.

use serde::{Deserialize, Serialize};
pub(crate) use toolyard_tools::documents::{
    DEFAULT_COLLECTION as DEFAULT, no_such_collection as no_such,
};
use toolyard_tools::{Caller, Scope, ToolError, documents};

const EVERYONE: &str = "everyone";
pub(crate) const MAX_COLLECTIONS: usize = 256;
const MAX_DESCRIPTION_BYTES: usize = 1024;
const MAX_MEMBERS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Collection {
    pub name: String,
    pub description: String,
    pub readers: Vec<String>,
    /// They may read too.
    pub writers: Vec<String>,
}

impl Collection {
    pub(crate) fn of_everyone() -> Self {
        let everyone = vec![EVERYONE.to_owned()];
        Self {
            name: DEFAULT.to_owned(),
            description: String::new(),
            readers: everyone.clone(),
            writers: everyone,
        }
    }

    pub(crate) fn is_read_by(&self, caller: Option<&Caller>) -> bool {
        admits(&self.readers, Scope::Read, caller) || admits(&self.writers, Scope::Read, caller)
    }

    pub(crate) fn is_written_by(&self, caller: Option<&Caller>) -> bool {
        admits(&self.writers, Scope::Write, caller)
    }

    pub(crate) fn check(&self) -> Result<(), ToolError> {
        check_changeable(&self.name)?;
        if self.description.len() > MAX_DESCRIPTION_BYTES {
            let message =
                format!("The description is over the limit of {MAX_DESCRIPTION_BYTES} bytes.");
            return Err(ToolError::invalid(message));
        }
        if self.readers.len().max(self.writers.len()) > MAX_MEMBERS {
            return Err(ToolError::invalid(format!(
                "A collection may name {MAX_MEMBERS} readers and as many writers. Use a group."
            )));
        }
        Ok(())
    }
}

pub(crate) fn check_changeable(name: &str) -> Result<(), ToolError> {
    documents::check_collection_name(name)
        .map_err(|problem| ToolError::invalid(format!("Invalid collection: {problem}.")))
}

/// Where callers are not authenticated there is none, and everything is open.
fn admits(members: &[String], scope: Scope, caller: Option<&Caller>) -> bool {
    let Some(caller) = caller else { return true };
    let is_member = |member: &String| match member.strip_prefix("group:") {
        Some(group) => caller.groups.iter().any(|own| own == group),
        None => member == EVERYONE || *member == caller.id,
    };
    caller.has(Scope::Admin) || caller.has(scope) && members.iter().any(is_member)
}
