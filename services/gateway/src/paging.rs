//! Pages of a list that is held in memory. A cursor is the position at which a page starts.

use serde::Serialize;
use toolyard_tools::{ToolError, paging::bad_cursor};

/// Room for a reply's other fields.
const ENVELOPE: usize = 128;

pub(crate) struct Paging<'a> {
    pub(crate) cursor: Option<&'a str>,
    pub(crate) most_items: usize,
    /// The most bytes of JSON in the reply.
    pub(crate) most_bytes: usize,
}

pub(crate) struct Page<T> {
    pub(crate) items: Vec<T>,
    pub(crate) total: usize,
    pub(crate) next_cursor: Option<String>,
}

impl Paging<'_> {
    /// Only the entries on the page are given to `show`.
    pub(crate) fn take<E, T: Serialize>(
        &self,
        entries: &[E],
        show: impl Fn(&E) -> T,
    ) -> Result<Page<T>, ToolError> {
        let start = match self.cursor {
            None | Some("") => 0,
            Some(cursor) => cursor.parse().map_err(|_| bad_cursor())?,
        };
        let (mut items, mut bytes) = (Vec::new(), ENVELOPE);
        for item in entries.iter().skip(start).take(self.most_items.max(1)).map(show) {
            bytes += json_size(&item) + 1;
            if bytes > self.most_bytes && !items.is_empty() {
                break;
            }
            items.push(item);
        }
        let (end, total) = (start.saturating_add(items.len()), entries.len());
        Ok(Page { items, total, next_cursor: (end < total).then(|| end.to_string()) })
    }
}

pub(crate) fn json_size(value: &(impl Serialize + ?Sized)) -> usize {
    serde_json::to_vec(value).map_or(0, |bytes| bytes.len())
}
