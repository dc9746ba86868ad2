//! Reading the files that have changed, storing them, and noting what became of each.

use std::collections::HashMap;

use axum::body::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use toolyard_proto::current::{
    DocumentEnd, DocumentStatus, FileHeader, IngestOutcome, SyncedFile, ingest_request::Part,
};
use toolyard_runtime::grpc::document_error;
use toolyard_tools::{ErrorKind, ToolError};

use super::{Run, version_of};
use crate::{
    knowledge::sync::{
        feed::{Feed, File, Item, Version, digest, is_files_fault},
        ledger::Problem,
        report::FileProblem,
    },
    store::now,
};

/// Enough to fetch one file and parse another while a third is embedded.
const FILES_AT_ONCE: usize = 3;
const PIECE_BYTES: usize = 256 << 10;
/// After this many outages in a row, the rest would fail too.
const MOST_OUTAGES: usize = 5;

impl Run<'_> {
    pub(super) async fn store_all(
        &self,
        feed: &mut dyn Feed,
        items: &[Item],
        moved: &HashMap<String, String>,
    ) -> Result<(), ToolError> {
        let files = stream::unfold((feed, items), |(feed, items)| async move {
            let (item, next) = items.split_first()?;
            Some(((item, feed.read(item, next).await), (feed, next)))
        });
        let storing = files.map(|(item, file)| self.settle(item, file, moved.get(&item.path)));
        storing.buffer_unordered(FILES_AT_ONCE).boxed().try_collect().await
    }

    async fn settle(
        &self,
        item: &Item,
        file: Result<File, ToolError>,
        moved_from: Option<&String>,
    ) -> Result<(), ToolError> {
        let version = match (&item.version, &file) {
            (Version::Content(own) | Version::Stamp(own), _) => Some(version_of(own, item)),
            (_, Ok(File { name, content, title, url, .. })) => {
                let labels = json!([name, title, url]).to_string();
                Some(version_of(&digest(&[labels.as_bytes(), content]), item))
            }
            _ => None,
        };
        let is_known_now = matches!(item.version, Version::Unknown);
        if is_known_now && self.is_settled(item, version.clone()).await? {
            self.outages.lock().in_a_row = 0;
        } else {
            let storing = async {
                self.store(item, file?, version.clone().unwrap_or_default(), moved_from).await
            };
            let stored = storing.await;
            self.note(item, version, stored).await?;
        }
        self.outcome.lock().progress.iter_mut().for_each(|progress| progress.done += 1);
        let outages = self.outages.lock();
        match outages.first.as_ref().filter(|_| outages.in_a_row >= MOST_OUTAGES) {
            Some(cause) => Err(ToolError::unavailable(format!("{cause} Nothing was removed."))),
            None => Ok(()),
        }
    }

    async fn store(
        &self,
        item: &Item,
        file: File,
        version: String,
        moved_from: Option<&String>,
    ) -> Result<DocumentStatus, ToolError> {
        let File { name, content, title, url, changed_at } = file;
        // Later on, a change counts from when it is seen, so that whoever asks what is new misses none.
        let is_backfill =
            self.claim.is_first && !self.holdings.documents.contains_key(&self.id_of(item));
        let updated_at = changed_at.filter(|&time| is_backfill && (0..now()).contains(&time));
        let (url, moved_from) = (url.or_else(|| item.url.clone()), moved_from.cloned());
        let header = FileHeader {
            name,
            document_id: self.id_of(item),
            collection: self.claim.collection.clone(),
            synced: Some(SyncedFile { version, url, title, updated_at, moved_from }),
            ..FileHeader::default()
        };
        let content = Bytes::from(content);
        let pieces: Vec<_> =
            content.chunks(PIECE_BYTES).map(|it| Part::Content(content.slice_ref(it))).collect();
        let parts = stream::iter(pieces.into_iter().chain([Part::End(DocumentEnd {})]));
        let status =
            self.syncs.knowledge.store(Part::File(header), parts, &self.context, None).await?;
        document_error(&status).map_or(Ok(status), Err)
    }

    /// Counts what became of a file, and keeps its failure or its warnings.
    pub(super) async fn note(
        &self,
        item: &Item,
        version: Option<String>,
        stored: Result<DocumentStatus, ToolError>,
    ) -> Result<(), ToolError> {
        let (mut shown, mut hopeless) =
            (FileProblem { path: item.path.clone(), ..FileProblem::default() }, None);
        match stored {
            Ok(status) => {
                let mut outcome = self.outcome.lock();
                outcome.embedded += status.embedded as usize;
                match status.outcome() {
                    IngestOutcome::Created => outcome.created += 1,
                    IngestOutcome::Replaced => outcome.replaced += 1,
                    _ => outcome.unchanged += 1,
                }
                self.outages.lock().in_a_row = 0;
                shown.warnings = status.warnings;
            }
            Err(error) => {
                self.outcome.lock().failed += 1;
                if !is_files_fault(&error) {
                    let mut outages = self.outages.lock();
                    outages.in_a_row += usize::from(!matches!(item.version, Version::Failed(_)));
                    outages.first.get_or_insert_with(|| {
                        format!("{} could not be synced. {error}", item.path)
                    });
                } else if error.kind != ErrorKind::Conflict {
                    hopeless = version.map(|version| (version, self.holdings.parser));
                }
                shown.error = Some(format!("{:.1000}", error.message));
            }
        }
        let (ledger, collection) = (&self.syncs.ledger, &self.claim.collection);
        if shown.error.is_some() || !shown.warnings.is_empty() {
            ledger.remember(collection, &item.path, &Problem { shown, hopeless }).await
        } else if self.problems.contains_key(&item.path) {
            ledger.forget::<Problem>(collection, &item.path).await
        } else {
            Ok(())
        }
    }
}
