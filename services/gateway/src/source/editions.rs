//! What an MCP server lists for each credential. People who were given the same list share an edition.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use toolyard_tools::{Secrets, ToolError, ToolList, ToolOutput};

use super::SourceTools;
use crate::connections::Access;

/// Some of a source's tools, and who has them.
pub(crate) struct Edition {
    pub(crate) readers: Arc<Readers>,
    pub(crate) tools: Arc<dyn SourceTools>,
}

/// Holders of connections.
pub(crate) enum Readers {
    Only(BTreeSet<String>),
    AllBut(BTreeSet<String>),
}

/// A server's tools under our names, and its own name for each.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Listed {
    pub(super) specs: ToolList,
    pub(super) identities: BTreeMap<String, String>,
}

/// The stored lists by their digests, each with its holders.
#[derive(Default)]
pub(super) struct Lists(pub(super) BTreeMap<String, (Arc<Listed>, BTreeSet<String>)>);

impl Readers {
    pub(crate) fn include(&self, holder: &str) -> bool {
        match self {
            Self::Only(holders) => holders.contains(holder),
            Self::AllBut(holders) => !holders.contains(holder),
        }
    }
}

impl Listed {
    /// A server may quote the token in a tool's description.
    pub(super) fn of(
        server: &dyn SourceTools,
        specs: &ToolList,
        secrets: &Secrets,
    ) -> Result<Self, ToolError> {
        let quoted = ToolOutput { content: Vec::new(), structured: Some(serde_json::json!(specs)) };
        let hidden = secrets.hide_in(Ok(quoted))?.structured.unwrap_or_default();
        let specs: ToolList = serde_json::from_value(hidden).map_err(ToolError::internal)?;
        let identities =
            specs.iter().filter_map(|it| Some((it.name.clone(), server.identity(&it.name)?)));
        Ok(Self { identities: identities.collect(), specs })
    }
}

impl Lists {
    /// What the store holds now, and the version of each holder's credential. Only a list that is
    /// not among these is read.
    pub(super) async fn read_again(
        &self,
        access: &Access,
    ) -> Result<(Self, BTreeMap<String, String>), ToolError> {
        let (mut lists, mut versions) = (BTreeMap::new(), BTreeMap::new());
        for row in access.versions().await? {
            if !row.digest.is_empty() && !lists.contains_key(&row.digest) {
                let listed = match self.0.get(&row.digest) {
                    Some((known, _)) => Some(known.clone()),
                    None => access.read_tools::<Listed>(&row).await?.map(Arc::new),
                };
                lists.extend(listed.map(|listed| (row.digest.clone(), (listed, BTreeSet::new()))));
            }
            if let Some((_, holders)) = lists.get_mut(&row.digest) {
                holders.insert(row.holder.clone());
            }
            versions.insert(row.holder, row.version);
        }
        Ok((Self(lists), versions))
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.0.keys().eq(other.0.keys())
            && self.0.values().zip(other.0.values()).all(|(own, other)| own.1 == other.1)
    }

    /// Each name once. It serves to count and to name tools, and no caller is shown it.
    pub(super) fn union(&self) -> ToolList {
        let mut seen = BTreeSet::new();
        let all = self.0.values().flat_map(|(listed, _)| listed.specs.iter());
        all.filter(|spec| seen.insert(&spec.name)).cloned().collect()
    }
}
