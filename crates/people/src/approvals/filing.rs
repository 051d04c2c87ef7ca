//! The caller's side of a request: storing the call, and collecting what became of it.

use std::time::Duration;

use outrigger_policy::approval::Terms;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::{Asker, Call, Request, Status, record};
use crate::{Durability::Usual, Error, People, state::Expiring, time::Time};

const MAX_ARGUMENT_BYTES: usize = 256 << 10;
const MAX_CONFLICTS: usize = 20;
const POLL_EVERY: Duration = Duration::from_millis(250);

pub struct NewRequest {
    pub asker: Asker,
    pub call: Call,
    pub terms: Terms,
}

pub struct Filed {
    pub request: Request,
    pub is_new: bool,
}

/// The latest request for one call by one caller.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Latest {
    id: String,
    /// From when an equal call is a new request. `None` until the caller has been told how this one ended.
    released: Option<Time>,
    expires: Time,
}

impl Expiring for Latest {
    fn expires(&self) -> Time {
        self.expires
    }
}

impl People {
    /// Stores a call, or finds the asker's request for an equal one.
    pub async fn file(&self, NewRequest { asker, call, terms }: NewRequest) -> Result<Filed, Error> {
        if serde_json::to_vec(&call.arguments).unwrap_or_default().len() > MAX_ARGUMENT_BYTES {
            return Err(Error::invalid(format!("its arguments have more than {MAX_ARGUMENT_BYTES} bytes")));
        }
        let store = self.state.store.incarnation().await.map_err(Error::Store)?;
        let (name, status) = (self.latest_of(&terms).await?, Status::Pending { failure: None });
        let (id, volatile_store) = (Request::new_id(), (!store.is_durable).then_some(store.id));
        let mut new = Request {
            id,
            asker,
            call,
            terms,
            created: Time::now(),
            status,
            decided: None,
            repeats: None,
            volatile_store,
        };
        for _ in 0..MAX_CONFLICTS {
            let latest = self.state.read_sealed::<Latest>(&name).await?;
            if let Some(Latest { id, released, .. }) = &latest
                && let Some(equal) = self.request(id).await?
            {
                let is_over = released.is_some_and(|it| it <= Time::now())
                    || (equal.status.is_unknown() && new.terms.is_safe_repeat);
                if !is_over {
                    // This answer may be lost too, and the next retry must not ask for a second write.
                    self.release(&equal, equal.status.may_have_run()).await?;
                    return Ok(Filed { request: equal, is_new: false });
                }
                new.repeats = equal.status.may_have_run().then_some(equal.id);
            }
            if self.insert(&new, &name, &latest).await? {
                return Ok(Filed { request: new, is_new: true });
            }
        }
        Err(Error::contended())
    }

    /// The request `id` of the caller `asker`, once it has ended or `wait` has passed.
    pub async fn collect(&self, asker: &str, id: &str, wait: Duration) -> Result<Option<Request>, Error> {
        let until = Instant::now() + wait;
        loop {
            let Some(request) = self.request(id).await?.filter(|it| it.asker.id == asker) else {
                return Ok(None);
            };
            if request.status.is_final() || Instant::now() >= until {
                self.release(&request, request.status.is_unknown()).await?;
                return Ok(Some(request));
            }
            sleep(POLL_EVERY.min(until - Instant::now())).await;
        }
    }

    /// Stores `request` as the latest for its call, unless that is no longer `before`.
    async fn insert(&self, request: &Request, name: &str, before: &Option<Latest>) -> Result<bool, Error> {
        let latest = Latest { id: request.id.clone(), released: None, expires: request.expires() };
        let swap = |stored: &mut Option<Latest>| {
            (stored == before).then(|| *stored = Some(latest.clone())).is_some()
        };
        // The record comes first, so that nothing ever leads to a missing one.
        self.state.update_sealed(&record(&request.id), Usual, |it| *it = Some(request.clone())).await?;
        let indexed = self.add_to_index(request).await;
        if indexed.is_ok() && self.state.update_sealed(name, Usual, swap).await? {
            return Ok(true);
        }
        self.state.update_sealed::<Request, _>(&record(&request.id), Usual, |it| *it = None).await?;
        indexed?;
        self.remove_from_index(request).await.map(|()| false)
    }

    /// Notes that the caller is being told how `request` ended, if it has. An equal call is then a new request:
    /// at once, or `after_the_window`.
    async fn release(&self, request: &Request, after_the_window: bool) -> Result<(), Error> {
        if !request.status.is_final() {
            return Ok(());
        }
        let time = Time::now() + if after_the_window { request.terms.window } else { Duration::ZERO };
        let release = |latest: &mut Option<Latest>| {
            for latest in latest.iter_mut().filter(|it| it.id == request.id) {
                latest.released = Some(latest.released.map_or(time, |before| before.min(time)));
            }
        };
        self.state.update_sealed(&self.latest_of(&request.terms).await?, Usual, release).await?;
        self.remove_from_index(request).await
    }

    /// False for a request whose filing was cut short. An equal call cannot find it, so it must never run.
    pub(super) async fn is_latest(&self, request: &Request) -> Result<bool, Error> {
        let latest = self.state.read_sealed::<Latest>(&self.latest_of(&request.terms).await?).await?;
        Ok(latest.is_some_and(|it| it.id == request.id))
    }

    async fn latest_of(&self, terms: &Terms) -> Result<String, Error> {
        Ok(format!("call:{}", self.state.key().await?.digest(&["call", &terms.call])))
    }
}
