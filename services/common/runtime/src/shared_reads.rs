//! Lets those who ask the same question at once share one read, which is never out of date.

use std::{hash::Hash, num::NonZeroUsize, sync::Arc};

use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

/// Forgetting a question costs only a read that could have been shared.
const MOST_QUESTIONS: NonZeroUsize = NonZeroUsize::new(1024).expect("it is not zero");

/// Unlike a cache, this gives only the answer of a read that began after it was asked for.
pub struct SharedReads<K, V>(Mutex<LruCache<K, Arc<Question<V>>>>);

struct Question<V> {
    reading: tokio::sync::Mutex<()>,
    /// The answer of the read that has not begun yet.
    next: Mutex<Arc<OnceCell<V>>>,
}

impl<K: Hash + Eq, V> Default for SharedReads<K, V> {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(MOST_QUESTIONS)))
    }
}

impl<K: Hash + Eq, V: Clone> SharedReads<K, V> {
    /// `key` must hold all that the answer depends on. `read` is awaited only if no other is.
    pub async fn get(&self, key: K, read: impl Future<Output = V>) -> V {
        let new = || Arc::new(Question { reading: Default::default(), next: Mutex::default() });
        let question = self.0.lock().get_or_insert(key, new).clone();
        let answer = question.next.lock().clone();
        let read_in_turn = || async {
            let _reading = question.reading.lock().await;
            *question.next.lock() = Arc::default();
            read.await
        };
        answer.get_or_init(read_in_turn).await.clone()
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, future::pending};

    use futures::{future::join_all, poll};
    use tokio::task::yield_now;

    use super::*;

    #[tokio::test]
    async fn those_who_come_during_a_read_share_the_next() {
        let (reads, count) = (SharedReads::default(), Cell::new(0));
        let read = async || {
            let number = count.replace(count.get() + 1);
            yield_now().await;
            number
        };
        let answers = join_all(["a", "a", "b", "a"].map(|key| reads.get(key, read()))).await;
        assert_eq!(answers, [0, 2, 1, 2]);
        assert_eq!(reads.get("a", read()).await, 3);
    }

    #[tokio::test]
    async fn a_reader_who_leaves_holds_nobody_up() {
        let reads = SharedReads::default();
        let mut leaving = [(); 2].map(|()| Box::pin(reads.get("a", pending())));
        for reader in &mut leaving {
            assert!(poll!(reader).is_pending());
        }
        let mut staying = Box::pin(reads.get("a", async { 7 }));
        assert!(poll!(&mut staying).is_pending());
        drop(leaving);
        assert_eq!(staying.await, 7);
    }
}
