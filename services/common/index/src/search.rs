//! The searches. Each returns its best hit first.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::documents::Part;
use crate::postings::Query;
use crate::top::Top;
use crate::{Filter, Hit, Index, Key};

impl Index {
    /// The passages with any of `terms`, by BM25. Collections outside the filter change no score.
    pub fn matching(&self, terms: &[String], filter: Filter, limit: usize) -> Vec<Hit> {
        let selection = self.documents.select(filter);
        let query = Query::new(terms, &selection.readable().collect::<Vec<_>>());
        let mut top = Top::new(limit);
        for Part { postings, slots } in selection.parts() {
            query.score(postings, &slots, &mut top);
        }
        top.best_first()
    }

    /// The terms of the filter's collections that are `wanted`.
    pub fn terms(&self, filter: Filter, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let selection = self.documents.select(filter);
        let terms = selection.readable().flat_map(|postings| postings.terms());
        let terms: BTreeSet<_> = terms.filter(|term| wanted(term)).collect();
        terms.into_iter().map(str::to_owned).collect()
    }

    /// The passages of the highest cosine. Among very many, a few of them may be missed.
    pub fn nearest(&self, vector: &[f32], filter: Filter, limit: usize) -> Result<Vec<Hit>> {
        let selection = self.documents.select(filter);
        let parts = selection.parts();
        let wanted = parts.iter().map(Part::passages).sum();
        let mut probe = self.vectors.probe(vector);
        if let Some(hits) = probe.among_many(wanted, |key| selection.has_passage(key), limit)? {
            return Ok(hits);
        }
        probe.among(parts.iter().flat_map(Part::keys), limit)
    }

    /// The passage of the highest cosine in each of these documents.
    pub fn nearest_in(
        &self,
        vector: &[f32],
        filter: Filter,
        documents: &[Key],
    ) -> Result<Vec<Hit>> {
        let (selection, mut probe) = (self.documents.select(filter), self.vectors.probe(vector));
        let mut top = Top::new(documents.len());
        for &document in BTreeSet::from_iter(documents) {
            if let Some(passages) = self.documents.passages_of(document)
                && selection.has_passage(document)
                && let Some(best) = probe.among(passages, 1)?.pop()
            {
                top.offer(best);
            }
        }
        Ok(top.best_first())
    }
}
