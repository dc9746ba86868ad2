//! Keeps the stored collections in step with those of the config file.

use std::{collections::HashMap, sync::Arc, time::Duration};

use toolyard_tools::{ErrorKind, Scope, ToolError};

use super::{CollectionDefinition, Collections};
use crate::knowledge::sync::{self, Source};

const RETRY: Duration = Duration::from_secs(1);

pub(crate) type DeclaredCollection = (CollectionDefinition, Option<Source>);

impl Collections {
    /// Stores each that is new or has changed, as soon as the knowledge base is up. One that has left
    /// the file keeps its documents and its rights, and is no longer synced.
    pub(crate) async fn follow_declared(self: Arc<Self>) {
        let mut changes = self.declared.subscribe();
        let mut stored = HashMap::<String, DeclaredCollection>::new();
        let mut has_warned = false;
        loop {
            let declared = changes.borrow_and_update().clone();
            let is_declared = |name: &str| declared.iter().any(|(it, _)| it.name.0 == name);
            stored.retain(|name, _| is_declared(name));
            let has_source = |name: &str| {
                declared.iter().any(|(it, source)| it.name.0 == name && source.is_some())
            };
            self.syncs.declared.lock().retain(|name, _| has_source(name));
            let mut is_late = false;
            for collection in &declared {
                let name = &collection.0.name.0;
                if stored.get(name) == Some(collection) {
                    continue;
                }
                stored.remove(name);
                match self.store_declared(collection).await {
                    Ok(()) => drop(stored.insert(name.clone(), collection.clone())),
                    Err(error) => {
                        if !has_warned {
                            tracing::warn!(collection = name, %error, "cannot set a collection up yet");
                        }
                        is_late |=
                            matches!(error.kind, ErrorKind::Unavailable | ErrorKind::Timeout);
                    }
                }
            }
            has_warned = is_late;
            if is_late {
                tokio::time::sleep(RETRY).await;
            } else if changes.changed().await.is_err() {
                return;
            }
        }
    }

    async fn store_declared(
        &self,
        (definition, source): &DeclaredCollection,
    ) -> Result<(), ToolError> {
        let name = &definition.name.0;
        self.put_rights(definition.clone(), false, &sync::context(name, Scope::Admin)).await?;
        self.syncs.declare(name, source.clone()).await
    }
}
