//! Bounds the memory of the JSON requests that a replica works on.
//!
//! Parsed, a list of small numbers is fifty times its text, and is copied on its way to a tool.
//! So a request is weighed before it is parsed, and holds its weight until it ends.

use std::sync::Arc;

use bytesize::ByteSize;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolyard_tools::{ErrorKind, ToolError};

use crate::Limits;

const BYTES_PER_VALUE: usize = 100;
/// A list or an object starts with room for several values.
const VALUES_PER_CONTAINER: usize = 3;
/// A lighter request is never refused. The limit on requests at once bounds these.
const FREE: usize = 64 << 10;
/// What a real OpenAPI document weighs, as a multiple of its text.
const DOCUMENT_FACTOR: usize = 5;
/// Twice the depth at which the parser gives up, with a better error than ours.
const DEEPEST: usize = 256;
const SETTING: &str = "TOOLYARD_MAX_REQUEST_MEMORY";

/// Shared by all doors of a service. Its permits are kibibytes.
#[derive(Clone)]
pub(crate) struct Budget {
    room: Arc<Semaphore>,
    capacity: usize,
    request_bytes: usize,
    refusals: Counter,
}

/// A request's part of the budget, given back when dropped.
pub(crate) type Share = Option<OwnedSemaphorePermit>;

impl Budget {
    pub(crate) fn new(limits: &Limits, refusals: Counter) -> Self {
        let Limits { request_memory, request_bytes, .. } = *limits;
        let capacity = request_memory.max(request_bytes.saturating_mul(2));
        let room = Arc::new(Semaphore::new(permits(capacity) as usize));
        Self { room, capacity, request_bytes, refusals }
    }

    /// Fails if `json` is too heavy by itself, or if there is no room for it now.
    pub(crate) fn take(&self, json: &[u8]) -> Result<Share, ToolError> {
        self.take_within(json, self.request_bytes)
    }

    /// For a route that takes up to `limit` bytes. Where that is more than usual, it is for
    /// documents, and one may outweigh the whole budget; it then runs alone.
    pub(crate) fn take_within(&self, json: &[u8], limit: usize) -> Result<Share, ToolError> {
        let Some(needed) = self.needed(json, limit)? else { return Ok(None) };
        self.room.clone().try_acquire_many_owned(needed).map(Some).map_err(|_| {
            self.refusals.inc();
            ToolError::unavailable(format!(
                "Other large requests hold the memory for this one ({SETTING}). Try again shortly."
            ))
        })
    }

    /// For standard input, where what cannot be taken yet waits in the pipe.
    pub(crate) async fn wait_for(&self, json: &[u8]) -> Result<Share, ToolError> {
        let Some(needed) = self.needed(json, self.request_bytes)? else { return Ok(None) };
        self.room.clone().acquire_many_owned(needed).await.map(Some).map_err(ToolError::internal)
    }

    fn needed(&self, json: &[u8], limit: usize) -> Result<Option<u32>, ToolError> {
        // Longer text is an upload's, which has limits of its own and must not wait for another.
        let text = json.len().min(self.request_bytes);
        let weight = count_values(json).saturating_mul(BYTES_PER_VALUE).saturating_add(text);
        let heaviest = match limit > self.request_bytes {
            true => self.capacity.max(json.len().saturating_mul(DOCUMENT_FACTOR)),
            false => self.capacity,
        };
        if weight > heaviest {
            let [weight, heaviest] = [weight, heaviest].map(|bytes| ByteSize::b(bytes as u64));
            let message = format!(
                "The request holds too many JSON values: they would take {weight} of memory, and \
                 the limit is {heaviest} ({SETTING}). Send fewer at a time."
            );
            return Err(ToolError::new(ErrorKind::TooLarge, message));
        }
        Ok((weight > FREE).then(|| permits(weight.min(self.capacity))))
    }
}

fn permits(bytes: usize) -> u32 {
    // A semaphore of a 32-bit system takes no more.
    bytes.div_ceil(1 << 10).min(1 << 28) as u32
}

/// At least the number of keys and values in `json`. Text that is not JSON gets some number too.
fn count_values(json: &[u8]) -> usize {
    let (mut values, mut depth, mut is_in_string, mut bytes) = (1, 0_usize, false, json.iter());
    while let Some(byte) = bytes.next().filter(|_| depth <= DEEPEST) {
        match (byte, is_in_string) {
            (b'"', _) => is_in_string = !is_in_string,
            (b'\\', true) => _ = bytes.next(),
            (b',' | b':', false) => values += 1,
            (b'[' | b'{', false) => (values, depth) = (values + VALUES_PER_CONTAINER, depth + 1),
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
    use serde_json::{Value, json};

    use super::*;
    use crate::Settings;

    fn budget(memory: &str) -> Budget {
        let settings = Settings::default().with(SETTING, memory);
        Budget::new(&Limits::read(&settings), Counter::default())
    }

    fn numbers(count: usize) -> Vec<u8> {
        json!(vec![1; count]).to_string().into()
    }

    #[test]
    fn a_heavy_request_holds_its_room_until_it_ends() {
        let (budget, half) = (budget("64MiB"), numbers(328_000));
        assert_eq!(budget.take(&numbers(700_000)).unwrap_err().kind, ErrorKind::TooLarge);
        let held = [budget.take(&half).unwrap(), budget.take(&half).unwrap()];
        assert_eq!(budget.take(&numbers(5000)).unwrap_err().kind, ErrorKind::Unavailable);
        assert!(budget.take(&numbers(600)).unwrap().is_none());
        drop(held);
        budget.take(&half).unwrap();
    }

    #[test]
    fn the_longest_text_and_a_large_document_always_fit() {
        let budget = budget("1");
        budget.take(json!(",".repeat((4 << 20) - 2)).to_string().as_bytes()).unwrap();
        let document = json!(vec!["x".repeat(30); 200_000]).to_string();
        budget.take_within(document.as_bytes(), 32 << 20).unwrap();
        budget.take_within(&numbers(200_000), 32 << 20).unwrap_err();
    }

    fn least_and_most(value: &Value) -> (usize, usize) {
        let (children, keys): (Vec<_>, _) = match value {
            Value::Array(items) => (items.iter().collect(), 0),
            Value::Object(fields) => (fields.values().collect(), fields.len()),
            _ => return (1, 1),
        };
        let own = (1 + keys, 1 + keys + VALUES_PER_CONTAINER);
        children.into_iter().map(least_and_most).fold(own, |a, b| (a.0 + b.0, a.1 + b.1))
    }

    fn values() -> impl Strategy<Value = Value> {
        let text = r#"[a,:\[{"\\]{0,6}"#;
        let leaf = prop_oneof![any::<i8>().prop_map(Value::from), text.prop_map(Value::from)];
        leaf.prop_recursive(4, 40, 6, move |inner| {
            prop_oneof![
                vec(inner.clone(), 0..6).prop_map(Value::from),
                vec((text, inner), 0..6).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_value_is_counted_and_nothing_in_a_string(value in values()) {
            let (least, most) = least_and_most(&value);
            prop_assert!((least..=most).contains(&count_values(value.to_string().as_bytes())));
        }
    }
}
