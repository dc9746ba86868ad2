//! A person: what an admin says of them, and what the issuer does.

use serde::{Deserialize, Serialize};
use toolyard_tools::{Caller, Scope, ToolError, person_of};
use utoipa::ToSchema;

use crate::{definitions::Group, store::show_time};

pub(super) const LONGEST_ID: usize = 64;
const LONGEST_TEXT: usize = 254;
const MOST_GROUPS: usize = 64;
/// Enough to chat, and to approve one's own calls.
pub(super) const USUAL_SCOPES: [Scope; 3] = [Scope::Read, Scope::Write, Scope::Approve];

#[derive(Clone, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PersonDefinition {
    /// Letters, digits and `.`, `_`, `@` or `-`; by default made from the name. It cannot change.
    #[serde(skip_serializing)]
    pub(crate) id: Option<String>,
    pub(crate) name: String,
    /// Whoever first signs in at the issuer with this address, verified, is this person.
    pub(crate) email: Option<String>,
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub(crate) groups: Vec<Group>,
    /// The most that any of their credentials may do; by default `read`, `write` and `approve`.
    #[schema(value_type = Option<Vec<String>>)]
    pub(crate) scopes: Option<Vec<Scope>>,
}

pub(crate) struct Person {
    /// The id of their callers.
    pub(crate) owner: String,
    pub(crate) definition: PersonDefinition,
    pub(super) issuer_groups: Vec<String>,
    /// One of those groups makes them an admin.
    pub(super) is_issuers_admin: bool,
    pub(super) came_by_setting: bool,
    pub(super) created_at: i64,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct PersonView {
    id: String,
    name: String,
    email: Option<String>,
    /// With those of `issuer_groups`.
    groups: Vec<String>,
    /// The groups that the issuer named at their last sign-in.
    issuer_groups: Vec<String>,
    #[schema(value_type = Vec<String>)]
    scopes: Vec<Scope>,
    created_at: String,
}

impl PersonDefinition {
    pub(super) fn named(name: &str, scopes: &[Scope]) -> Self {
        let scopes = Some(scopes.to_vec());
        Self { id: None, name: name.to_owned(), email: None, groups: Vec::new(), scopes }
    }

    /// In the form that is stored.
    pub(super) fn checked(mut self) -> Result<Self, ToolError> {
        self.name = self.name.trim().to_owned();
        self.email = self.email.map(|it| it.trim().to_lowercase()).filter(|it| !it.is_empty());
        self.groups.sort();
        self.groups.dedup();
        let scopes = self.scopes.get_or_insert_with(|| USUAL_SCOPES.into());
        scopes.sort();
        scopes.dedup();
        let is_text = |text: &str| {
            (1..=LONGEST_TEXT).contains(&text.len()) && !text.contains(char::is_control)
        };
        let is_email = |text: &str| is_text(text) && email_address::EmailAddress::is_valid(text);
        let is_id = |id: &str| {
            id.len() <= LONGEST_ID
                && id.starts_with(char::is_alphanumeric)
                && id.chars().all(|c| c.is_alphanumeric() || "._@-".contains(c))
        };
        Err(ToolError::invalid(if !is_text(&self.name) {
            format!("`name` must have 1 to {LONGEST_TEXT} bytes, and no control character.")
        } else if !self.id.as_deref().is_none_or(is_id) {
            format!("`id` takes up to {LONGEST_ID} letters and digits, with . _ @ or - among them.")
        } else if !self.email.as_deref().is_none_or(is_email) {
            "`email` is not an email address.".to_owned()
        } else if self.groups.len() > MOST_GROUPS {
            format!("`groups` passes the limit of {MOST_GROUPS}.")
        } else if scopes.is_empty() {
            "`scopes` is empty, so the person could do nothing.".to_owned()
        } else {
            return Ok(self);
        }))
    }
}

impl Person {
    pub(crate) fn id(&self) -> &str {
        person_of(&self.owner).unwrap_or_default()
    }

    pub(crate) fn scopes(&self) -> Vec<Scope> {
        let mut scopes = self.definition.scopes.clone().unwrap_or_default();
        if self.is_issuers_admin && !scopes.contains(&Scope::Admin) {
            scopes.push(Scope::Admin);
        }
        scopes
    }

    /// Makes a credential's caller this person, with no more rights than theirs.
    pub(crate) fn take(&self, mut caller: Caller) -> Caller {
        caller.act_for(&self.owner);
        caller.keep_within(&self.scopes());
        // An issuer's token may name a group that they have joined since they last signed in.
        let is_issuers = caller.credential().starts_with("oidc:");
        let mut groups = self.groups();
        groups.extend(caller.groups.drain(..).filter(|_| is_issuers));
        groups.sort();
        groups.dedup();
        (caller.name, caller.groups) = (self.definition.name.clone(), groups);
        caller
    }

    pub(crate) fn view(&self) -> PersonView {
        PersonView {
            id: self.id().to_owned(),
            name: self.definition.name.clone(),
            email: self.definition.email.clone(),
            groups: self.groups(),
            issuer_groups: self.issuer_groups.clone(),
            scopes: self.scopes(),
            created_at: show_time(self.created_at),
        }
    }

    /// What the issuer gives must end when it says so, even if a view was sent back as an update.
    pub(super) fn leave_out_issuers(&self, update: &mut PersonDefinition) {
        let own = &self.definition;
        update.groups.retain(|it| own.groups.contains(it) || !self.issuer_groups.contains(&it.0));
        let was_admin = own.scopes.iter().flatten().any(|&scope| scope == Scope::Admin);
        if let Some(scopes) = update.scopes.as_mut().filter(|it| it.len() > 1) {
            scopes.retain(|&scope| scope != Scope::Admin || was_admin || !self.is_issuers_admin);
        }
    }

    fn groups(&self) -> Vec<String> {
        let own = self.definition.groups.iter().map(|group| &group.0);
        let mut groups: Vec<String> = own.chain(&self.issuer_groups).cloned().collect();
        groups.sort();
        groups.dedup();
        groups
    }
}
