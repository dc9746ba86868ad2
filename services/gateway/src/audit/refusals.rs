//! Requests that were refused at the door. Like ones share a record, so that a flood cannot fill
//! the trail.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use toolyard_proto::current::Refusal;

use super::{Audit, Outcome, Record, redaction::cut};

const PERIOD: Duration = Duration::from_secs(10 * 60);
/// Past this many records in a period, refusals are summed by their service and status alone.
const MOST_RECORDS: usize = 32;

/// The records of this period.
#[derive(Default)]
pub(super) struct Sums {
    began: Option<Instant>,
    /// By the service, the status, the caller and the reason.
    records: HashMap<(String, u32, String, String), Record>,
}

impl Audit {
    pub(crate) fn sum_refusals(&self, service: &str, refusals: Vec<Refusal>) {
        let mut sums = self.refusals.lock();
        for refusal in refusals {
            self.writer.keep_if_room(sums.add(service, refusal, Instant::now()));
        }
    }
}

impl Sums {
    fn add(&mut self, service: &str, mut refusal: Refusal, now: Instant) -> Record {
        if self.began.is_none_or(|began| now - began >= PERIOD) {
            *self = Self { began: Some(now), records: HashMap::new() };
        }
        let kind = |it: &Refusal| (cut(service), it.status, cut(&it.caller), cut(&it.reason));
        if self.records.len() >= MOST_RECORDS && !self.records.contains_key(&kind(&refusal)) {
            refusal =
                Refusal { status: refusal.status, count: refusal.count, ..Refusal::default() };
        }
        let record = self.records.entry(kind(&refusal)).or_insert_with(|| {
            let text = |text: &str| Some(cut(text)).filter(|text| !text.is_empty());
            let reason = text(&refusal.reason).unwrap_or("Various callers and reasons.".to_owned());
            Record {
                caller: text(&refusal.caller),
                caller_name: text(&refusal.caller_name),
                outcome: Outcome::Denied,
                trace_id: String::new(),
                detail: Some(format!("At the {}: {reason}", cut(service))),
                ..Record::new(&format!("refuse {}", refusal.status))
            }
        });
        record.count = Some(record.count.unwrap_or_default().saturating_add(refusal.count));
        record.clone()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_flood_from_many_callers_is_counted_whole_in_few_records() {
        let (mut sums, start, mut counts) = (Sums::default(), Instant::now(), BTreeMap::new());
        for (caller, time) in (0..1000).map(|n| (n, start)).chain([(0, start + PERIOD)]) {
            let refusal = Refusal {
                status: 429,
                caller: format!("key:{caller}"),
                count: 2,
                ..Refusal::default()
            };
            let record = sums.add("gateway", refusal, time);
            counts.insert(record.id, record.count.unwrap());
        }
        assert_eq!((counts.len(), counts.values().sum::<u64>()), (MOST_RECORDS + 2, 2002));
    }
}
