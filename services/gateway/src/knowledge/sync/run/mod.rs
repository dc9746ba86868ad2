//! One sync: list the source, store what has changed, and remove what is gone if that is certain.

mod storing;

use std::collections::{HashMap, HashSet};

use parking_lot::Mutex;
use serde_json::json;
use toolyard_tools::{CallContext, JsonObject, Scope, ToolError, documents::id_within};

use super::{
    Source, Syncs, context,
    feed::{Feed, Item, Version, digest},
    folder::Folder,
    git::Git,
    ledger::{Claim, Problem},
    report::{Outcome, Progress, Status},
    source::Kind,
    tools::Tools,
    web::Web,
};
use crate::{
    checkpoint::Request,
    knowledge::{
        Holdings,
        uploads::{ADD, DELETE},
    },
};

const EMPTY: &str = "The source has no files, or none that its settings choose.";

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
        let is_empty = listing.items.is_empty();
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
        let doubt = listing.cut.clone().filter(|_| !gone.is_empty()).or_else(|| {
            (2 * vanished > synced)
                .then(|| format!("The source no longer has {vanished} of its {synced} documents."))
        });
        self.outcome.lock().warning = listing.cut.or(is_empty.then(|| EMPTY.to_owned()));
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
                "{doubt} Nothing was removed. If the missing ones are meant to go, run \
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

    fn id_of(&self, item: &Item) -> String {
        id_within(&self.claim.collection, &item.path)
    }
}

/// What a document records: its file's version, then a hash of its URL, as either may change alone.
fn version_of(own: &str, item: &Item) -> String {
    format!("{own} {}", digest(&[item.url.as_deref().unwrap_or_default().as_bytes()]))
}
