//! Trace ids that begin with the time.
//!
//! The audit trail has an index of them. With random ids, each record would rewrite a page of its own.

use std::time::UNIX_EPOCH;

use opentelemetry::trace::{SpanId, TraceId};
use opentelemetry_sdk::trace::{IdGenerator, RandomIdGenerator};

/// Samplers read the last 64 bits, and W3C Trace Context asks that the last 56 be random.
const RANDOM_BITS: u32 = 96;

#[derive(Debug, Default)]
pub(super) struct IdsByTime(RandomIdGenerator);

impl IdGenerator for IdsByTime {
    fn new_trace_id(&self) -> TraceId {
        let seconds = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let random = u128::from_be_bytes(self.0.new_trace_id().to_bytes());
        TraceId::from((u128::from(seconds) << RANDOM_BITS) | (random % (1 << RANDOM_BITS)))
    }

    fn new_span_id(&self) -> SpanId {
        self.0.new_span_id()
    }
}
