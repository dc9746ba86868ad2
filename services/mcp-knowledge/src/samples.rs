//! A small fictional team's handbook, for trying Toolyard out.

use toolyard_tools::ErrorKind;

use crate::base::KnowledgeBase;
use crate::document::Document;
use crate::ingest::{Source, Submission};
use crate::rights::Writable;
use crate::store::Result;
use crate::writer::IfExists;

pub(crate) const TAG: &str = "sample";
const SAMPLES: [(&str, &str); 5] = [
    ("team-handbook", include_str!("../samples/team-handbook.md")),
    ("on-call-handbook", include_str!("../samples/on-call-handbook.md")),
    ("incident-response", include_str!("../samples/incident-response.md")),
    ("release-process", include_str!("../samples/release-process.md")),
    ("time-off-and-expenses", include_str!("../samples/time-off-and-expenses.md")),
];

/// Adds each sample whose id is free, so it never replaces a document of the user's.
pub(crate) async fn add(base: &KnowledgeBase) -> Result<()> {
    for (id, text) in SAMPLES {
        let source = Source::File { name: format!("{id}.md") };
        let sample = Submission::new(
            Writable::default_collection(),
            Some(id.into()),
            source,
            vec![TAG.into()],
            text.into(),
        );
        match base.ingest(sample, IfExists::Refuse, &|_, _| {}).await {
            Err(error) if error.kind != ErrorKind::Conflict => return Err(error),
            _ => {}
        }
    }
    base.store.note_samples().await
}

pub(crate) fn ids() -> impl Iterator<Item = &'static str> {
    SAMPLES.into_iter().map(|(id, _)| id)
}

pub(crate) fn is_sample(document: &Document) -> bool {
    ids().any(|id| id == document.id) && document.tags.iter().any(|tag| tag == TAG)
}
