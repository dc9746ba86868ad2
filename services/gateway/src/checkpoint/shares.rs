//! Gives each source a share of a replica's requests, so that a slow one cannot take them all.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use toolyard_tools::ToolError;

/// However small the limit on requests, a source may run this many calls.
const SMALLEST_SHARE: usize = 8;

/// A source may hold as many places as are still free: the first busy one half of all, the next a
/// quarter, and so on. So however many are slow, places are left for the others.
pub(crate) struct Shares(Arc<Mutex<Places>>);

struct Places {
    all: usize,
    taken: usize,
    held: HashMap<String, usize>,
}

/// One call's place, until it is dropped.
pub(crate) struct Share {
    places: Arc<Mutex<Places>>,
    source: String,
}

impl Shares {
    pub(crate) fn of(places: usize) -> Self {
        Self(Arc::new(Mutex::new(Places { all: places, taken: 0, held: HashMap::new() })))
    }

    pub(crate) fn take(&self, source: &str) -> Result<Share, ToolError> {
        let mut places = self.0.lock();
        let held = places.held.get(source).copied().unwrap_or(0);
        if held >= places.all.saturating_sub(places.taken).max(SMALLEST_SHARE) {
            return Err(ToolError::unavailable(format!(
                "{source} has {held} calls running, which is its share of TOOLYARD_MAX_REQUESTS. \
                 This one was not sent. Try again shortly."
            )));
        }
        places.taken += 1;
        *places.held.entry(source.to_owned()).or_default() += 1;
        Ok(Share { places: self.0.clone(), source: source.to_owned() })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut places = self.places.lock();
        places.taken -= 1;
        match places.held.get_mut(&self.source) {
            Some(held @ 2..) => *held -= 1,
            _ => drop(places.held.remove(&self.source)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_busy_source_leaves_half_of_what_it_found() {
        let shares = Shares::of(64);
        let fill = |source| Vec::from_iter(std::iter::from_fn(|| shares.take(source).ok()));
        let held = ["a", "b", "c"].map(fill);
        assert_eq!(held.each_ref().map(Vec::len), [32, 16, 8]);
        drop(held);
        assert_eq!(fill("c").len(), 32);
    }
}
