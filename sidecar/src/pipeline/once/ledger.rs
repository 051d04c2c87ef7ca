//! Remembers a connection's attempts: in the store, or in this replica if there is none or it is down.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use outrigger_account::digest;
use outrigger_formats::json;
use parking_lot::Mutex;

use super::attempt::{Attempt, Id, State, now};
use crate::{memory::BUDGETS, pipeline::fingerprint::Fingerprint, store::Store};

const SWEEP_EVERY: u64 = 1000;
const CATCH_UP_EVERY: Duration = Duration::from_millis(250);
const CATCH_UP_TRIES: usize = 2400;

/// This replica's part. It outlives reloads.
#[derive(Default)]
pub struct Ledger(Mutex<Local>);

#[derive(Default)]
struct Local {
    attempts: HashMap<Fingerprint, Vec<(Id, Attempt)>>,
    bytes: usize,
    swept: u64,
}

/// The attempts of one call.
pub struct Attempts<'a> {
    pub ledger: &'a Arc<Ledger>,
    store: Option<&'a Arc<Store>>,
    pub call: Fingerprint,
    /// Whether the store has taken a change from this call.
    has_shared: AtomicBool,
}

impl Ledger {
    /// Whether `bytes` more can be kept. An answer may use half of the room, and the rest is for attempts.
    pub fn has_room(&self, answer_bytes: usize) -> bool {
        let mut local = self.0.lock();
        local.sweep(now());
        local.bytes + answer_bytes < if answer_bytes > 0 { BUDGETS.cache / 2 } else { BUDGETS.cache }
    }
}

impl<'a> Attempts<'a> {
    pub fn new(ledger: &'a Arc<Ledger>, store: Option<&'a Arc<Store>>, call: Fingerprint) -> Self {
        Self { ledger, store, call, has_shared: false.into() }
    }

    pub async fn all(&self) -> Vec<(Id, Attempt)> {
        let mut all = self.ledger.0.lock().attempts.get(&self.call).cloned().unwrap_or_default();
        if let Some(store) = self.store {
            Box::pin(self.add_shared(store, &mut all)).await;
        }
        let now = now();
        all.retain(|(_, attempt)| now < attempt.expires);
        all
    }

    async fn add_shared(&self, store: &Store, all: &mut Vec<(Id, Attempt)>) {
        for (field, text) in store.fields(&self.key()).await.unwrap_or_default() {
            let Some((id, attempt)) = field.parse().ok().zip(json::parse::<Attempt>(&text).ok()) else {
                continue;
            };
            if now() >= attempt.expires {
                store.set_field(&self.key(), &field, Some(text), None).await;
            } else if all.iter().all(|(known, _)| *known != id) {
                all.push((id, attempt));
            }
        }
    }

    /// Stores or removes an attempt.
    pub async fn set(&self, id: Id, new: Option<Attempt>) {
        let is_shared =
            self.store.is_some() && Box::pin(self.set_shared(id, None, new.as_ref())).await.is_some();
        let has_ended = !matches!(new, Some(Attempt { state: State::Running { .. }, .. }));
        if let Some(store) = self.store.filter(|_| has_ended && !is_shared && self.has_shared.load(Relaxed)) {
            tokio::spawn(catch_up(self.ledger.clone(), store.clone(), (self.call, id), new.clone()));
        }
        self.ledger.0.lock().set(self.call, id, new.filter(|_| !is_shared));
    }

    /// Like `set`, unless another call has changed `old` first.
    pub async fn replace(&self, id: Id, old: &Attempt, new: Attempt) -> bool {
        {
            let mut local = self.ledger.0.lock();
            if let Some((_, own)) = local.attempts.get(&self.call).into_iter().flatten().find(|it| it.0 == id)
            {
                return (own == old).then(|| local.set(self.call, id, Some(new))).is_some();
            }
        }
        Box::pin(self.set_shared(id, Some(old), Some(&new))).await == Some(true)
    }

    async fn set_shared(&self, id: Id, old: Option<&Attempt>, new: Option<&Attempt>) -> Option<bool> {
        let text = |attempt: &Attempt| serde_json::to_string(attempt).unwrap_or_default();
        let new = new.map(|it| (text(it), it.expires.saturating_sub(now())));
        let is_set = self.store?.set_field(&self.key(), &id.to_string(), old.map(text), new).await?;
        self.has_shared.fetch_or(is_set, Relaxed);
        Some(is_set)
    }

    /// The fingerprint itself stays out of the store, since it is the key to a sealed answer.
    fn key(&self) -> String {
        format!("once:{}", digest(&["once", &self.call.text()]))
    }
}

/// Tells a store that went down during a write how it ended. Its entry there would otherwise count as unknown.
async fn catch_up(
    ledger: Arc<Ledger>,
    store: Arc<Store>,
    (call, id): (Fingerprint, Id),
    ending: Option<Attempt>,
) {
    let attempts = Attempts::new(&ledger, Some(&store), call);
    for _ in 0..CATCH_UP_TRIES {
        tokio::time::sleep(CATCH_UP_EVERY).await;
        if attempts.set_shared(id, None, ending.as_ref()).await.is_some() {
            return ledger.0.lock().set(call, id, None);
        }
    }
}

impl Local {
    fn set(&mut self, call: Fingerprint, id: Id, new: Option<Attempt>) {
        let attempts = self.attempts.entry(call).or_default();
        if let Some(place) = attempts.iter().position(|(known, _)| *known == id) {
            self.bytes -= attempts.swap_remove(place).1.bytes();
        }
        self.bytes += new.as_ref().map_or(0, Attempt::bytes);
        attempts.extend(new.map(|attempt| (id, attempt)));
        if attempts.is_empty() {
            self.attempts.remove(&call);
        }
    }

    fn sweep(&mut self, now: u64) {
        if now.abs_diff(self.swept) < SWEEP_EVERY {
            return;
        }
        self.attempts.retain(|_, attempts| {
            attempts.retain(|(_, attempt)| now < attempt.expires);
            !attempts.is_empty()
        });
        self.bytes = self.attempts.values().flatten().map(|(_, attempt)| attempt.bytes()).sum();
        self.swept = now;
    }
}
