//! A collection as an admin writes it.

use serde::Deserialize;
use toolyard_tools::JsonObject;
use utoipa::ToSchema;

use crate::definitions::Group;

const LONGEST_PERSON: usize = 256;

#[derive(Clone, PartialEq, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CollectionDefinition {
    /// Up to 64 lower-case letters, digits, hyphens and underscores.
    #[schema(value_type = String)]
    pub(crate) name: CollectionName,
    pub(crate) description: Option<String>,
    /// Each is `everyone`, `group:NAME` or `person:ID`. Admins and writers may always read.
    #[schema(value_type = Option<Vec<String>>)]
    pub(crate) readers: Option<Vec<Member>>,
    /// Who may add and delete documents, given the scope `write`, and start a sync.
    #[schema(value_type = Option<Vec<String>>)]
    pub(crate) writers: Option<Vec<Member>>,
    /// Where its documents come from: `kind` is `git`, `web` or `tools`, `every` a time such as
    /// `1h`, and the other fields depend on the kind.
    #[schema(value_type = Option<Object>)]
    pub(crate) source: Option<JsonObject>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct CollectionName(pub(crate) String);

#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Member(pub(super) String);

impl TryFrom<String> for CollectionName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        toolyard_tools::documents::check_collection_name(&name).map(|()| Self(name))
    }
}

impl TryFrom<String> for Member {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_id = |id: &str| {
            (1..=LONGEST_PERSON).contains(&id.len())
                && !id.contains(|c: char| c == '#' || c.is_control())
        };
        match text.trim().split_once(':') {
            None if text.trim() == "everyone" => Ok(Self("everyone".to_owned())),
            Some(("group", name)) => {
                Ok(Self(format!("group:{}", Group::try_from(name.to_owned())?.0)))
            }
            Some(("person", id)) if is_id(id.trim()) => Ok(Self(format!("person:{}", id.trim()))),
            _ => Err("expected everyone, group:NAME or person:ID".to_owned()),
        }
    }
}
