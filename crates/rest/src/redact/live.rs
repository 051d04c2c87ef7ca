//! Finds the tokens of all callers in a text by hash lookup, since they are too many to search one by one.

use std::{
    collections::{HashMap, VecDeque},
    ops::Range,
    sync::{
        RwLock,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

/// Tokens are keyed by this many trailing bytes, which are random, while the leading bytes often are not.
const TAIL: usize = 16;
const CAPACITY: usize = 50_000;

#[derive(Default)]
pub struct LiveTokens {
    known: RwLock<Known>,
    /// Lets a search skip the lock, since most connections have no tokens.
    has_any: AtomicBool,
}

#[derive(Default)]
struct Known {
    lengths: HashMap<[u8; TAIL], usize>,
    /// Oldest first.
    order: VecDeque<[u8; TAIL]>,
}

impl LiveTokens {
    pub fn add(&self, token: &[u8]) {
        let token = &token[..token.iter().rposition(|byte| *byte != b'=').map_or(0, |last| last + 1)];
        let (Some(tail), Ok(mut known)) = (token.last_chunk(), self.known.write()) else { return };
        self.has_any.store(true, SeqCst);
        if known.lengths.insert(*tail, token.len()).is_none() {
            known.order.push_back(*tail);
        }
        if known.order.len() > CAPACITY
            && let Some(oldest) = known.order.pop_front()
        {
            known.lengths.remove(&oldest);
        }
    }

    /// The ranges of `text` that contain a token verbatim.
    pub(super) fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let Some(known) = self.has_any.load(SeqCst).then(|| self.known.read().ok()).flatten() else {
            return Vec::new();
        };
        let is_in_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"-._~+/".contains(byte);
        let (mut found, mut run) = (Vec::new(), 0);
        for (place, byte) in text.iter().enumerate() {
            run = if is_in_token(byte) { run + 1 } else { 0 };
            let tail = text[..=place].last_chunk::<TAIL>().filter(|_| run >= TAIL);
            if let Some(length) = tail.and_then(|tail| known.lengths.get(tail)) {
                found.push(place + 1 - run.min(*length)..place + 1);
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::redact::{LiveTokens, Redactor};

    #[test]
    fn finds_any_of_thousands_of_tokens_that_start_alike() {
        let (live, token) =
            (Arc::new(LiveTokens::default()), |n: u64| format!("eyJhbGciOiJSUzI1NiJ9.e30.{n:021}x=="));
        (0..10_000).for_each(|n| live.add(token(n).as_bytes()));
        let text =
            format!(r#"{{"log":"saw token={}. Then {}","id":"{}"}}"#, token(0), token(9_999), token(10_000));
        let expected =
            format!(r#"{{"log":"saw token=[redacted]==. Then [redacted]==","id":"{}"}}"#, token(10_000));
        assert_eq!(Redactor::among(live).display(text), expected);
    }
}
