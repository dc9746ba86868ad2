//! `toolyard ingest`: keeping the knowledge base in step with files and folders.

mod files;
mod remote;
mod report;

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode};

use anyhow::{Context, anyhow};
use clap::Args;
use futures::{StreamExt, stream};

use self::{
    files::{Found, Root},
    report::{Entry, Report, Status},
};
use crate::client::{Client, ClientArgs};

const BACKEND_PORT: u16 = 8000;
/// Enough to parse one file while another is embedded.
const UPLOADS_AT_ONCE: usize = 3;

#[derive(Args)]
pub(crate) struct IngestArgs {
    /// Files, and folders to walk
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A tag for every document; may be repeated
    #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// Remove the documents whose files under these folders are gone
    #[arg(long)]
    prune: bool,
    /// Prune even if most of a folder's files are gone
    #[arg(long, requires = "prune")]
    force: bool,
    #[command(flatten)]
    client: ClientArgs,
}

pub(crate) fn run(args: &IngestArgs) -> ExitCode {
    args.client.run(BACKEND_PORT, async |client| {
        remote::check(&client).await?;
        let mut report = Report::new(args.client.json);
        let outcome = ingest(args, &client, &mut report).await;
        let verdict = report.finish();
        outcome.and(verdict)
    })
}

async fn ingest(args: &IngestArgs, client: &Client, report: &mut Report) -> anyhow::Result<()> {
    let mut roots = Vec::new();
    for path in &args.paths {
        match Root::open(path) {
            Ok(root) => roots.push(root),
            Err(error) => report.add(Entry::failed(path, &error))?,
        }
    }
    // By id, since the paths may overlap.
    let mut files = BTreeMap::new();
    for found in roots.iter().flat_map(Root::walk) {
        match found {
            Found::File { id, path } => drop(files.insert(id, path)),
            Found::Other(entry) => report.add(entry)?,
        }
    }

    // The order of the flags must not make a file look changed.
    let mut tags = args.tags.clone();
    tags.sort();
    let progress = report.start(files.len());
    let uploads = stream::iter(&files)
        .map(async |(id, path)| (path, remote::upload(client, id, path, &tags, &progress).await));
    let mut uploads = uploads.buffer_unordered(UPLOADS_AT_ONCE);
    while let Some((path, uploaded)) = uploads.next().await {
        progress.inc(1);
        match uploaded {
            Ok(entry) => report.add(entry)?,
            Err(error) => {
                report.add(Entry::failed(path, &error))?;
                remote::check(client).await.context("stopped before the remaining files")?;
            }
        }
    }
    if args.prune { prune(&roots, args.force, client, report).await } else { Ok(()) }
}

/// Asks the disk about each document, so a file that failed or was not walked keeps its document.
async fn prune(
    roots: &[Root],
    is_forced: bool,
    client: &Client,
    report: &mut Report,
) -> anyhow::Result<()> {
    let (ids, mut gone) = (remote::document_ids(client).await?, BTreeMap::new());
    let mut is_doubted = false;
    for root in roots {
        let stored: Vec<_> = ids.iter().filter_map(|id| Some((id, root.file_of(id)?))).collect();
        let total = stored.len();
        let missing: Vec<_> = stored.into_iter().filter(|(_, path)| files::is_gone(path)).collect();
        if missing.len() * 2 > total && !is_forced {
            let doubt = anyhow!(
                "Nothing was pruned: {} of its {total} documents have lost their files, as when a \
                 disk is not mounted. If they are meant to go, add --force.",
                missing.len()
            );
            report.add(Entry::failed(root.path(), &doubt))?;
            is_doubted = true;
        }
        gone.extend(missing);
    }
    if is_doubted {
        return Ok(());
    }
    for (id, path) in gone {
        let entry = match remote::delete(client, id).await {
            Ok(()) => Entry::new(&path, Status::Removed),
            Err(error) => Entry::failed(&path, &error),
        };
        report.add(Entry { document_id: Some(id.clone()), ..entry })?;
    }
    Ok(())
}
