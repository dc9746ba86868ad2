//! Policies, and the patterns with which they and keys name tools.

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use toolyard_tools::{Caller, admission::Rule, fold_name};
use utoipa::ToSchema;

use super::{Group, Name};
use crate::source::source_of;

const LONGEST_PATTERN: usize = 256;

/// What happens to calls of some tools. Where several match, the strictest holds.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Policy {
    /// By default made from the other fields.
    #[schema(value_type = Option<String>)]
    pub(crate) id: Option<Name>,
    /// A glob, such as `delete_*` or `shop__{create,cancel}Order`. Letter case does not count.
    #[schema(value_type = String)]
    pub(crate) tools: ToolPattern,
    pub(crate) action: Action,
    /// Unless empty, it holds only for the members of these groups.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub(crate) groups: Vec<Group>,
}

/// From the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Allow,
    Approve,
    Deny,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct ToolPattern(GlobMatcher);

impl Policy {
    pub(crate) fn id(&self) -> String {
        let groups: String = self.groups.iter().map(|group| format!("\n{}", group.0)).collect();
        let rule = format!("{:?} {}{groups}", self.action, self.tools.text());
        self.id.as_ref().map_or_else(|| hex::encode(&Sha256::digest(rule)[..6]), Name::to_string)
    }

    pub(crate) fn holds_for(&self, caller: Option<&Caller>) -> bool {
        let is_member = |group: &Group| caller.is_some_and(|it| it.groups.contains(&group.0));
        self.groups.is_empty() || self.groups.iter().any(is_member)
    }

    /// Stands in for a stored policy that cannot be read, as one of a newer release may be. It
    /// denies that policy's tools, or all tools if even those cannot be told.
    pub(crate) fn denying(record: &str) -> Self {
        let named =
            record.parse::<Value>().ok().and_then(|it| Some(it["tools"].as_str()?.to_owned()));
        let tools = named.and_then(|text| text.try_into().ok());
        let every_tool = || "*".to_owned().try_into().expect("it is a pattern");
        Self {
            id: None,
            tools: tools.unwrap_or_else(every_tool),
            action: Action::Deny,
            groups: Vec::new(),
        }
    }
}

impl From<Action> for Rule {
    fn from(action: Action) -> Self {
        match action {
            Action::Allow => Self::Allow,
            Action::Approve => Self::Approve,
            Action::Deny => Self::Deny,
        }
    }
}

impl ToolPattern {
    pub(crate) fn text(&self) -> &str {
        self.0.glob().glob()
    }

    /// `tool` is the name in the catalogue. A built-in tool answers to other spellings, so a pattern
    /// may be one of those.
    pub(crate) fn matches(&self, tool: &str) -> bool {
        self.0.is_match(tool)
            || (source_of(tool).or(source_of(self.text())).is_none()
                && fold_name(tool) == fold_name(self.text()))
    }
}

impl TryFrom<String> for ToolPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        // A pattern with a space or a dot in it could match no tool, and so would protect nothing.
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-*?[]!{},".contains(c));
        if !is_plain || !(1..=LONGEST_PATTERN).contains(&text.len()) {
            return Err(format!(
                "expected a glob of tool names, such as delete_* or {{get,list}}_*, \
                 with no space and up to {LONGEST_PATTERN} characters"
            ));
        }
        if text.contains(',') && !text.contains('{') {
            return Err("put alternatives in braces, as in {get_user,list_users}".to_owned());
        }
        let glob = GlobBuilder::new(text).case_insensitive(true).empty_alternates(true).build();
        Ok(Self(glob.map_err(|error| error.kind().to_string())?.compile_matcher()))
    }
}

impl From<ToolPattern> for String {
    fn from(pattern: ToolPattern) -> Self {
        pattern.text().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn matches(pattern: &str, tool: &str) -> bool {
        ToolPattern::try_from(pattern.to_owned()).unwrap().matches(tool)
    }

    #[test]
    fn a_pattern_matches_a_built_in_tool_under_any_spelling() {
        for pattern in ["delete_user", "DeleteUser", "DELETE_*", "{update,delete}_user", "*"] {
            assert!(matches(pattern, "delete_user"), "{pattern}");
        }
        for pattern in ["delete", "delete__user", "*__*", "delete_user?"] {
            assert!(!matches(pattern, "delete_user"), "{pattern}");
        }
        assert!(matches("shop__*", "shop__list") && !matches("shoplist", "shop__list"));
    }

    #[test]
    fn a_pattern_that_could_match_nothing_is_refused() {
        for pattern in ["", "delete_.*", "a, b", "a,b", "{a", "[a"] {
            assert!(ToolPattern::try_from(pattern.to_owned()).is_err(), "{pattern}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn any_pattern_is_refused_or_reads_back(text in r"[a_*?\[\]!{},-]{0,12}") {
            if let Ok(pattern) = ToolPattern::try_from(text.clone()) {
                pattern.matches("a_a");
                prop_assert_eq!(String::from(pattern), text);
            }
        }
    }
}
