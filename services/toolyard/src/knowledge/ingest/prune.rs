//! Removing the documents whose files are gone.

use std::collections::BTreeMap;

use anyhow::anyhow;

use super::{
    files::{self, Root},
    remote::Destination,
    report::{Entry, Report, Status},
};

/// Asks the disk about each document, so a file that failed or was not walked keeps its document.
pub(super) async fn prune(
    roots: &[Root],
    is_forced: bool,
    destination: &Destination<'_>,
    report: &mut Report,
) -> anyhow::Result<()> {
    let (ids, mut gone) = (destination.document_ids().await?, BTreeMap::new());
    let mut is_doubted = false;
    for root in roots {
        let stored: Vec<_> = ids.iter().filter_map(|id| Some((id, root.file_of(id)?))).collect();
        let total = stored.len();
        let missing: Vec<_> = stored.into_iter().filter(|(_, path)| files::is_gone(path)).collect();
        if missing.len() * 2 > total && !is_forced {
            let doubt = anyhow!(
                "Nothing was pruned: {} of its {total} documents have lost their files, as when a \
                 disk is not mounted. If they are meant to go, prune once with --force.",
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
        let entry = match destination.delete(id).await {
            Ok(()) => Entry::new(&path, Status::Removed),
            Err(error) => Entry::failed(&path, &error),
        };
        report.add(Entry { document_id: Some(id.clone()), ..entry })?;
    }
    Ok(())
}
