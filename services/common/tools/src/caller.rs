use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::ToolError;

/// Who makes a call, and what their credential allows. The default may do nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Caller {
    /// Owns conversations, sessions and approvals: `person:…`, or for a credential that is no
    /// person's, `key:…`, `oidc:…` or `token:…`.
    pub id: String,
    /// For people to read. It need not be unique.
    pub name: String,
    pub scopes: Vec<Scope>,
    /// Unless empty, only these agents' tools may be used.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<String>,
    /// Unless empty, only tools that match one of these patterns may be used.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    /// When the credential ends, in seconds since 1970.
    pub expires_at: Option<i64>,
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// What a person came with: `key:…`, `grant:…` or `oidc:…`.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credential: Option<String>,
    /// If set, the credential is only for the routes under this one, as in `gateway/mcp`.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audience: Option<String>,
}

/// A right. `Admin` includes the others, and each of the others includes `Read`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Scope {
    Read,
    Write,
    Approve,
    Admin,
}

impl Caller {
    pub fn new(id: impl Into<String>, name: impl Into<String>, scopes: Vec<Scope>) -> Self {
        Self { id: id.into(), name: name.into(), scopes, ..Self::default() }
    }

    pub fn has(&self, wanted: Scope) -> bool {
        wanted.is_given_by(&self.scopes)
    }

    pub fn require(&self, wanted: Scope) -> Result<(), ToolError> {
        if self.has(wanted) {
            return Ok(());
        }
        let message = format!("This needs the scope `{wanted}`, which your credential lacks.");
        Err(ToolError::denied(message))
    }

    pub fn is_limited(&self) -> bool {
        !self.agents.is_empty() || !self.tools.is_empty()
    }

    /// The id of the person who calls, if one does.
    #[doc(hidden)]
    pub fn person(&self) -> Option<&str> {
        person_of(&self.id)
    }

    #[doc(hidden)]
    pub fn credential(&self) -> &str {
        self.credential.as_deref().unwrap_or(&self.id)
    }

    /// Makes `owner` the owner of what this credential does.
    #[doc(hidden)]
    pub fn act_for(&mut self, owner: &str) {
        if self.id != owner {
            let own = std::mem::replace(&mut self.id, owner.to_owned());
            self.credential.get_or_insert(own);
        }
    }

    /// Drops every right that `ceiling` does not give.
    #[doc(hidden)]
    pub fn keep_within(&mut self, ceiling: &[Scope]) {
        let shared = |&scope: &Scope| self.has(scope) && scope.is_given_by(ceiling);
        self.scopes = Scope::ALL.iter().copied().filter(shared).collect();
    }
}

/// The id of the person whom an owner's name stands for. Someone who gets the id of a person who was
/// removed has a suffix after `#`, and so inherits nothing.
#[doc(hidden)]
pub fn person_of(owner: &str) -> Option<&str> {
    owner.strip_prefix("person:")?.split('#').next()
}

impl Scope {
    pub const ALL: &[Self] = &[Self::Read, Self::Write, Self::Approve, Self::Admin];

    #[doc(hidden)]
    pub fn is_given_by(self, held: &[Self]) -> bool {
        held.iter().any(|held| self == Self::Read || [self, Self::Admin].contains(held))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Approve => "approve",
            Self::Admin => "admin",
        }
    }
}

impl FromStr for Scope {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL.iter().copied().find(|scope| scope.as_str() == text);
        known.ok_or("expected read, write, approve or admin")
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::{Scope::*, *};

    #[test]
    fn admin_includes_every_scope_and_every_scope_includes_read() {
        let held = |scopes: &[Scope]| {
            let caller = Caller::new("id", "name", scopes.to_vec());
            Scope::ALL.iter().copied().filter(|&scope| caller.has(scope)).collect::<Vec<_>>()
        };
        assert_eq!(held(&[]), []);
        assert_eq!(held(&[Write]), [Read, Write]);
        assert_eq!(held(&[Approve]), [Read, Approve]);
        assert_eq!(held(&[Admin]), Scope::ALL);
    }

    #[test]
    fn a_ceiling_leaves_the_rights_that_both_give() {
        let left = |scopes: &[Scope], ceiling: &[Scope]| {
            let mut caller = Caller::new("id", "name", scopes.to_vec());
            caller.keep_within(ceiling);
            caller.scopes
        };
        assert_eq!(left(&[Admin], &[Write]), [Read, Write]);
        assert_eq!(left(&[Write], &[Approve]), [Read]);
        assert_eq!(left(&[Approve], &[Admin]), [Read, Approve]);
        assert_eq!(left(&[], &[Admin]), []);
    }
}
