//! `toolyard ingest`: keeping the knowledge base in step with files and folders.

mod files;
mod prune;
mod remote;
mod report;
mod scan;
mod watch;

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode};

use anyhow::Context;
use clap::Args;
use futures::{StreamExt, stream};

use self::{
    files::{Found, Root},
    prune::prune,
    remote::Destination,
    report::{Entry, Report},
    watch::Watch,
};
use crate::client::{BACKEND_PORT, ClientArgs};

/// Enough to parse one file while another is embedded.
const UPLOADS_AT_ONCE: usize = 3;

#[derive(Args)]
pub(crate) struct IngestArgs {
    /// Files, and folders to walk
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The collection to put them in [default: the one that everyone may read]
    #[arg(long, value_name = "NAME")]
    collection: Option<String>,
    /// A tag for every document; may be repeated
    #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// Remove the documents whose files under these folders are gone
    #[arg(long)]
    prune: bool,
    /// Prune even if most of a folder's files are gone
    #[arg(long, requires = "prune", conflicts_with = "watch")]
    force: bool,
    /// Keep running, and send each file that changes
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    client: ClientArgs,
}

pub(crate) fn run(args: &IngestArgs) -> ExitCode {
    args.client.run(BACKEND_PORT, async |client| {
        let destination =
            Destination::open(&client, args.collection.as_deref(), &args.tags).await?;
        if args.watch {
            let open = |path: &PathBuf| {
                Root::open(path, destination.collection)
                    .with_context(|| format!("cannot watch {}", path.display()))
            };
            let roots = args.paths.iter().map(open).collect::<Result<Vec<_>, _>>()?;
            return Watch::new(&roots, &destination, args.prune, args.client.json).run().await;
        }
        let mut report = Report::new(args.client.json);
        let outcome = ingest(args, &destination, &mut report).await;
        let verdict = report.finish();
        outcome.and(verdict)
    })
}

async fn ingest(
    args: &IngestArgs,
    destination: &Destination<'_>,
    report: &mut Report,
) -> anyhow::Result<()> {
    let mut roots = Vec::new();
    for path in &args.paths {
        match Root::open(path, destination.collection) {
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

    let progress = report.start(files.len());
    let uploads = stream::iter(&files)
        .map(async |(id, path)| (path, destination.upload(id, path, &progress).await));
    let mut uploads = uploads.buffer_unordered(UPLOADS_AT_ONCE);
    while let Some((path, uploaded)) = uploads.next().await {
        progress.inc(1);
        match uploaded {
            Ok(entry) => report.add(entry)?,
            Err(error) => {
                report.add(Entry::failed(path, &error))?;
                destination.check().await.context("stopped before the remaining files")?;
            }
        }
    }
    if args.prune { prune(&roots, args.force, destination, report).await } else { Ok(()) }
}
