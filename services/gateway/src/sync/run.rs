//! One sync: list the source, store what has changed, and remove what is gone if that is certain.

use std::collections::{HashMap, HashSet};

use axum::body::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde_json::json;
use toolyard_proto::current::{
    DocumentEnd, DocumentStatus, FileHeader, IngestOutcome, SyncedFile, ingest_request::Part,
};
use toolyard_runtime::grpc::document_error;
use toolyard_tools::{CallContext, ErrorKind, JsonObject, Scope, ToolError, documents::id_within};

use super::{
    Source, Syncs, context,
    feed::{Feed, File, Item, Version, digest, is_files_fault},
    folder::Folder,
    git::Git,
    ledger::{Claim, Problem},
    report::{FileProblem, Outcome, Progress, Status},
    source::Kind,
    tools::Tools,
    web::Web,
};
use crate::{
    checkpoint::Request,
    knowledge::Holdings,
    store::now,
    uploads::{ADD, DELETE},
};

/// Enough to fetch one file and parse another while a third is embedded.
const FILES_AT_ONCE: usize = 3;
const PIECE_BYTES: usize = 256 << 10;
/// After this many outages in a row, the rest would fail too.
const MOST_OUTAGES: usize = 5;

pub(super) struct Run<'a> {
    syncs: &'a Syncs,
    claim: &'a Claim,
    context: CallContext,
    outcome: &'a Mutex<Outcome>,
    holdings: Holdings,
    /// Those that earlier runs noted, by path.
    problems: HashMap<String, Problem>,
    outages: Mutex<Outages>,
}

#[derive(Default)]
struct Outages {
    first: Option<String>,
    in_a_row: usize,
}

/// What differs between a listing and the collection.
#[derive(Default)]
struct Difference {
    changed: Vec<Item>,
    /// The ids of the documents whose files are not listed.
    gone: Vec<String>,
    /// Of those, the id that each content had which is now at another path, by that path.
    moved: HashMap<String, String>,
}

impl<'a> Run<'a> {
    pub(super) async fn perform(
        syncs: &'a Syncs,
        claim: &'a Claim,
        source: &Source,
        outcome: &'a Mutex<Outcome>,
    ) -> Result<(), ToolError> {
        let (collection, checkpoint) = (&claim.collection, &syncs.checkpoint);
        let context = context(collection, Scope::Admin);
        let arguments = JsonObject::from_iter([("collection".to_owned(), json!(collection))]);
        let entry = checkpoint.audit.begin("sync", &(&context).into()).with_arguments(&arguments);
        let pass = checkpoint
            .admit(Request::of_sync(ADD), entry, std::future::pending(), &context)
            .await?;
        let working = async {
            let mut feed: Box<dyn Feed> = match &source.kind {
                Kind::Git(git) => Box::new(Git::new(git, syncs)?),
                Kind::Web(web) => Box::new(Web::new(web, syncs, collection)),
                Kind::Tools(tools) => Box::new(Tools::new(tools, checkpoint, collection)),
                Kind::Folder(folder) => Box::new(Folder::new(folder, syncs.file_limit)),
            };
            let holdings = syncs.knowledge.holdings(collection, &context).await?;
            let problems = syncs.ledger.recall_all(collection).await?;
            let run = Self {
                syncs,
                claim,
                context,
                outcome,
                holdings,
                problems,
                outages: Mutex::default(),
            };
            run.follow(&mut *feed).await
        };
        pass.entry.end(working.await)
    }

    async fn follow(&self, feed: &mut dyn Feed) -> Result<(), ToolError> {
        let listing = feed.list().await?;
        let Difference { changed, mut gone, moved } = self.compare(listing.items).await?;
        self.outcome.lock().progress = Some(Progress { done: 0, total: changed.len() });
        self.store_all(feed, &changed, &moved).await?;
        let mut gap = listing.gap.or_else(|| self.outages.lock().first.take());
        if !gone.is_empty() && feed.may_overlook() {
            let again = feed.list().await?;
            let listed: HashSet<_> = again.items.iter().map(|item| self.id_of(item)).collect();
            gone.retain(|id| !listed.contains(id));
            gap = gap.or(again.gap);
        }

        let moved: HashSet<_> = moved.values().collect();
        let vanished = gone.iter().filter(|id| !moved.contains(id)).count();
        let synced = self.holdings.documents.values().filter(|it| it.version.is_some()).count();
        let doubt = match &listing.cut {
            _ if 2 * vanished > synced => {
                Some(format!("The source no longer has {vanished} of its {synced} documents."))
            }
            cut => cut.clone().filter(|_| !gone.is_empty()),
        };
        self.outcome.lock().warning = listing.cut;
        self.remove_unless_doubted(&gone, gap, doubt).await
    }

    async fn remove_unless_doubted(
        &self,
        gone: &[String],
        gap: Option<String>,
        doubt: Option<String>,
    ) -> Result<(), ToolError> {
        let is_confirmed = self.claim.request.is_some_and(|confirmed| gone.len() <= confirmed);
        if is_confirmed || (gap.is_none() && doubt.is_none()) {
            for id in gone {
                self.syncs.checkpoint.judge(Request::of_sync(DELETE), &self.context).await?;
                self.syncs
                    .knowledge
                    .remove_synced(&self.claim.collection, id, &self.context)
                    .await?;
                self.outcome.lock().removed += 1;
            }
            return gap.map_or(Ok(()), |gap| Err(ToolError::unavailable(gap)));
        }
        let mut outcome = self.outcome.lock();
        (outcome.status, outcome.held) = (Status::Held, gone.len());
        outcome.error = doubt.map(|doubt| {
            format!(
                "{doubt} Nothing was removed. If they are meant to go, run \
                 `toolyard collection sync {} --confirm`.",
                self.claim.collection
            )
        });
        gap.map_or(Ok(()), |gap| Err(ToolError::unavailable(format!("{gap} Nothing was removed."))))
    }

    async fn compare(&self, items: Vec<Item>) -> Result<Difference, ToolError> {
        let listed: HashSet<_> = items.iter().map(|item| self.id_of(item)).collect();
        for path in self.problems.keys() {
            if !listed.contains(&id_within(&self.claim.collection, path)) {
                self.syncs.ledger.forget::<Problem>(&self.claim.collection, path).await?;
            }
        }
        let (mut difference, mut ids_by_content) = (Difference::default(), HashMap::new());
        for (id, held) in self.holdings.documents.iter().filter(|(id, _)| !listed.contains(*id)) {
            let Some(version) = &held.version else { continue };
            ids_by_content.insert(version.split(' ').next().unwrap_or_default(), id);
            difference.gone.push(id.clone());
        }
        for item in items {
            let version = match &item.version {
                Version::Content(own) | Version::Stamp(own) => Some(version_of(own, &item)),
                Version::Unknown => None,
                Version::Failed(error) => {
                    self.note(&item, None, Err(error.clone())).await?;
                    continue;
                }
            };
            if self.is_settled(&item, version).await? {
                continue;
            }
            if let Version::Content(content) = &item.version
                && let Some(id) = ids_by_content.remove(content.as_str())
            {
                difference.moved.insert(item.path.clone(), id.clone());
            }
            difference.changed.push(item);
        }
        Ok(difference)
    }

    /// Whether this version is stored, or has failed for good, and if so counts it.
    async fn is_settled(&self, item: &Item, version: Option<String>) -> Result<bool, ToolError> {
        let Some(version) = version else { return Ok(false) };
        let (parser, problem) = (self.holdings.parser, self.problems.get(&item.path));
        let held = self.holdings.documents.get(&self.id_of(item));
        if held.is_some_and(|held| held.version.as_ref() == Some(&version) && held.parser >= parser)
        {
            self.outcome.lock().unchanged += 1;
            if problem.is_some_and(|it| it.shown.error.is_some()) {
                self.syncs.ledger.forget::<Problem>(&self.claim.collection, &item.path).await?;
            }
            return Ok(true);
        }
        // Whoever asks for a sync may just have raised a limit, or installed OCR.
        let is_hopeless = self.claim.request.is_none()
            && problem.is_some_and(|it| it.hopeless == Some((version, parser)));
        self.outcome.lock().failed += usize::from(is_hopeless);
        Ok(is_hopeless)
    }

    async fn store_all(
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
    async fn note(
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

    fn id_of(&self, item: &Item) -> String {
        id_within(&self.claim.collection, &item.path)
    }
}

/// What a document records: its file's version, then a hash of its URL, as either may change alone.
fn version_of(own: &str, item: &Item) -> String {
    format!("{own} {}", digest(&[item.url.as_deref().unwrap_or_default().as_bytes()]))
}
