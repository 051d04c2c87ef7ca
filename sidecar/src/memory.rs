//! Divides the container's memory limit into budgets. An OOM-killed sidecar makes its pod unready, so the
//! sidecar refuses work before it runs out of memory.

use std::{
    hash::{BuildHasher, RandomState},
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use bytes::Bytes;
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// The part of each body that is not counted, so that large calls cannot crowd out small ones.
pub const FREE_BYTES: usize = 32 * KIB;

/// The program's own code.
const PROGRAM_BYTES: usize = 16 * MIB;
/// A body that a query reads counts as an export from this size on.
const EXPORT_BYTES: usize = MIB;

pub static BUDGETS: LazyLock<Budgets> = LazyLock::new(|| Budgets::within(limit()));

#[derive(Debug, PartialEq)]
pub struct Budgets {
    pub total: usize,
    /// Bytes for bodies from upstreams. Callers' requests and unread replies have a second budget this size.
    pub bodies: usize,
    pub workers: usize,
    /// Bytes for queries: their workers, and the exports that they read. Either may take half on its own.
    pub queries: usize,
    pub cache: usize,
    pub connections: usize,
    pub calls: usize,
    pub streams: usize,
    pub sessions: usize,
}

impl Budgets {
    /// Derives the budgets from `limit`, clamped to between 64 MiB and 1 GiB.
    fn within(limit: usize) -> Self {
        let total = limit.clamp(64 * MIB, 1024 * MIB);
        let connections = (total / (128 * KIB)).min(4096);
        Self {
            total,
            bodies: (total / 12).min(64 * MIB),
            workers: ((total - PROGRAM_BYTES) * 2 / 5).min(176 * MIB),
            queries: total / 3,
            cache: (total / 32).min(16 * MIB),
            connections,
            calls: connections / 2,
            streams: connections / 4,
            sessions: (connections / 4).min(512),
        }
    }
}

/// The lowest of the memory limits from the operator, the cgroup and the process's rlimit.
fn limit() -> usize {
    let cgroups = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let stated = cgroups.map(|path| std::fs::read_to_string(path).ok());
    let stated = stated.into_iter().chain([std::env::var("OUTRIGGER_MEMORY_LIMIT").ok()]).flatten();
    let of_process = getrlimit(Resource::Data).current.and_then(|bytes| bytes.try_into().ok());
    stated.filter_map(|text| text.trim().parse().ok()).chain(of_process).min().unwrap_or(usize::MAX)
}

static FROM_UPSTREAMS: AtomicUsize = AtomicUsize::new(0);
static OF_ALL_CALLERS: AtomicUsize = AtomicUsize::new(0);
static OF_EXPORTS: AtomicUsize = AtomicUsize::new(0);

/// What the workers of queries may take now, when the sidecar itself has `own` bytes. The other budgets can fill
/// the limit on their own, so under pressure it is the queries that give way.
pub fn left_for_queries(own: usize) -> usize {
    let unused = BUDGETS.total.saturating_sub(PROGRAM_BYTES + BUDGETS.workers + own);
    BUDGETS.queries.saturating_sub(OF_EXPORTS.load(Relaxed)).min(unused)
}

/// Bytes held per caller. Callers are hashed into fixed buckets, so more callers need no more memory.
static ACCOUNTS: [AtomicUsize; 1024] = [const { AtomicUsize::new(0) }; 1024];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("too many large bodies are in memory; try again shortly")]
    Full,
    #[error("{} bytes are more than a sidecar with {} MiB of memory can hold", .0, BUDGETS.total / MIB)]
    NeverFits(usize),
}

/// One body's reservation from a budget, released on drop. The default uses the upstream budget.
#[derive(Default)]
pub struct Reservation {
    bytes: usize,
    budget: Budget,
}

#[derive(Clone, Copy, Default)]
enum Budget {
    #[default]
    Upstreams,
    Caller(&'static AtomicUsize),
    /// The upstream budget while the body is small, so that one large export does not stop every other query.
    PossibleExport,
    Exports,
}

impl Reservation {
    /// A reservation for one caller, who may hold at most half of the budget that all callers share.
    pub fn of_caller(id: &str) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self { bytes: 0, budget: Budget::Caller(&ACCOUNTS[HASHER.hash_one(id) as usize % ACCOUNTS.len()]) }
    }

    /// A reservation for an upstream's body. That of an export may be larger, and does not crowd out calls.
    pub fn of_upstream(is_export: bool) -> Self {
        Self { bytes: 0, budget: if is_export { Budget::PossibleExport } else { Budget::Upstreams } }
    }

    /// The counters that this reservation is charged to, each with its limit.
    fn counters(&self) -> impl Iterator<Item = (&'static AtomicUsize, usize)> + use<> {
        let (own, shared) = match self.budget {
            Budget::Upstreams | Budget::PossibleExport => (None, (&FROM_UPSTREAMS, BUDGETS.bodies)),
            Budget::Caller(own) => (Some((own, BUDGETS.bodies / 2)), (&OF_ALL_CALLERS, BUDGETS.bodies)),
            Budget::Exports => (None, (&OF_EXPORTS, BUDGETS.queries / 2)),
        };
        own.into_iter().chain([shared])
    }

    pub fn resize(&mut self, length: usize) -> Result<(), Error> {
        if length > EXPORT_BYTES && matches!(self.budget, Budget::PossibleExport) {
            self.set(0);
            self.budget = Budget::Exports;
        }
        let (before, wanted) = (self.bytes, length.saturating_sub(FREE_BYTES));
        if wanted > before && self.counters().any(|(_, limit)| wanted > limit) {
            return Err(Error::NeverFits(length));
        }
        self.set(wanted);
        if wanted > before && self.is_full() {
            self.set(before);
            return Err(Error::Full);
        }
        Ok(())
    }

    /// Charges a reply to the budget until the caller has read it. The work is already done, so even a reply
    /// larger than the budget is accepted, as long as the budget is not already exceeded.
    pub fn hold(mut self, answer: Vec<u8>) -> Result<Bytes, Error> {
        if answer.len() <= FREE_BYTES {
            return Ok(answer.into());
        }
        // The lock stops two replies from both passing the check before either is charged.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        if self.is_full() {
            return Err(Error::Full);
        }
        self.set(answer.len() - FREE_BYTES);
        Ok(Bytes::from_owner(Held { bytes: answer, _share: self }))
    }

    fn is_full(&self) -> bool {
        self.counters().any(|(held, limit)| held.load(Relaxed) > limit)
    }

    fn set(&mut self, bytes: usize) {
        // With wrapping arithmetic, `fetch_add` also handles a decrease.
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.bytes, bytes));
        if change != 0 {
            for (held, _) in self.counters() {
                held.fetch_add(change, Relaxed);
            }
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// Bytes that stay charged to a budget until they are dropped.
struct Held {
    bytes: Vec<u8>,
    _share: Reservation,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn budgets_follow_the_limit() {
        let row = |mib: usize| {
            let it = Budgets::within(mib * MIB);
            [it.bodies / MIB, it.workers / MIB, it.cache / MIB, it.connections, it.calls, it.sessions]
        };
        assert_eq!(row(64), [5, 19, 2, 512, 256, 128]);
        assert_eq!(row(256), [21, 96, 8, 2048, 1024, 512]);
        assert_eq!(row(1024), [64, 176, 16, 4096, 2048, 512]);
        assert_eq!((row(0), row(65_536)), (row(64), row(1024)));
    }

    #[test]
    fn a_caller_who_fills_their_half_shuts_out_only_themselves() {
        let half = BUDGETS.bodies / 2;
        let mut greedy = Reservation::of_caller("greedy");
        greedy.resize(half + FREE_BYTES).unwrap();
        assert_eq!(Reservation::of_caller("greedy").resize(2 * FREE_BYTES), Err(Error::Full));
        assert_eq!(Reservation::of_caller("greedy").resize(FREE_BYTES), Ok(()));
        assert!(["a", "b"].iter().any(|other| Reservation::of_caller(other).resize(half).is_ok()));
        drop(greedy);
        assert_eq!(Reservation::of_caller("greedy").resize(half), Ok(()));
        assert_eq!(Reservation::of_caller("greedy").resize(2 * half), Err(Error::NeverFits(2 * half)));
    }
}
