//! A service that makes a refund for each request, and whose next answers a test can spoil.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::{Upstream, json, reply};

#[derive(Clone, Copy)]
pub enum Fate {
    /// It answers with this status, and makes no refund.
    Refuses(u16),
    MadeAndFails,
    /// It waits for [`Refunds::release`], before or after it makes the refund.
    Slow,
    MadeAndSlow,
}

pub struct Refunds {
    pub server: Upstream,
    pub state: Arc<Mutex<State>>,
    gate: Arc<Semaphore>,
}

#[derive(Default)]
pub struct State {
    pub made: Vec<Value>,
    pub order: Value,
    /// The status of reads, if they fail.
    pub outage: Option<u16>,
    fates: VecDeque<Fate>,
}

impl Refunds {
    pub async fn start() -> Self {
        let order = json!({"id": 7, "amount": 900, "card": "4111", "owner": "bob"});
        let (state, gate) =
            (Arc::new(Mutex::new(State { order, ..State::default() })), Arc::new(Semaphore::new(0)));
        let shared = (state.clone(), gate.clone());
        let server = Upstream::slow(move |seen| {
            let (state, gate) = shared.clone();
            async move {
                if seen.method == "GET" {
                    let State { made, order, outage, .. } = &*state.lock();
                    let body = if seen.target.starts_with("/orders") { order.clone() } else { json!(made) };
                    return outage.map_or_else(|| json(body), |status| reply(status, &[], "down"));
                }
                let make = || {
                    let made = &mut state.lock().made;
                    made.push(serde_json::from_slice(&seen.body).unwrap_or_default());
                    json(json!({"refund": made.len(), "card": "4111"}))
                };
                let wait = async || gate.acquire().await.unwrap().forget();
                let fate = state.lock().fates.pop_front();
                match fate {
                    None => make(),
                    Some(Fate::Refuses(status)) => reply(status, &[], "no"),
                    Some(Fate::MadeAndFails) => (make(), reply(504, &[], "")).1,
                    Some(Fate::Slow) => (wait().await, make()).1,
                    Some(Fate::MadeAndSlow) => (make(), wait().await).0,
                }
            }
        });
        Self { server: server.await, state, gate }
    }

    pub fn next(&self, fate: Fate) {
        self.state.lock().fates.push_back(fate);
    }

    pub fn release(&self) {
        self.gate.add_permits(1);
    }

    pub fn made(&self) -> usize {
        self.state.lock().made.len()
    }

    /// How many writes have arrived.
    pub fn sent(&self) -> usize {
        self.server.seen().iter().filter(|seen| seen.method != "GET").count()
    }

    pub async fn has_received(&self, count: usize) {
        super::eventually("the write", async || (self.sent() >= count).then_some(())).await;
    }
}
