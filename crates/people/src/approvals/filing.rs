//! The caller's side of a request: storing the call, and collecting what became of it.

use std::time::Duration;

use outrigger_policy::approval::Terms;
use tokio::time::{Instant, sleep};

use super::{
    Asker, Call, Request, Status,
    index::{self, Index, MAX_ENTRIES},
    record,
};
use crate::{Error, People, state::Durability::Usual, time::Time};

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

impl People {
    /// Stores a call, or finds the asker's request for an equal one whose ending they have yet to hear.
    pub async fn file(&self, NewRequest { asker, call, terms }: NewRequest) -> Result<Filed, Error> {
        if serde_json::to_vec(&call.arguments).unwrap_or_default().len() > MAX_ARGUMENT_BYTES {
            return Err(Error::invalid(format!("its arguments have more than {MAX_ARGUMENT_BYTES} bytes")));
        }
        let store = self.state.store.incarnation().await.map_err(Error::Store)?;
        let (name, status) = (self.index_of(&asker.id).await?, Status::Pending { failure: None });
        let (id, volatile_store) = (Request::new_id(), (!store.is_durable).then_some(store.id));
        let mut new =
            Request { id, asker, call, terms, created: Time::now(), status, decided: None, repeats: None, volatile_store };
        for _ in 0..MAX_CONFLICTS {
            let index = self.state.read_sealed::<Index>(&name).await?.unwrap_or_default();
            let entry = index.find(&new.terms.call);
            if let Some(entry) = entry
                && let Some(equal) = self.request(&entry.id).await?
            {
                if !entry.is_collected || !equal.status.is_final() {
                    self.mark_collected(&equal).await?;
                    return Ok(Filed { request: equal, is_new: false });
                }
                new.repeats = equal.status.may_have_run().then_some(equal.id);
            }
            let spare = match index.has_room_for(&new.terms.call) {
                true => None,
                false => Some(self.oldest_finished(&index).await?),
            };
            let insert = |stored: &mut Option<Index>| {
                let index = stored.get_or_insert_default();
                index.0.retain(|it| Some(&*it.id) != spare);
                let is_free = index.find(&new.terms.call) == entry && index.has_room_for(&new.terms.call);
                is_free.then(|| index.insert(&new)).is_some()
            };
            // The record comes first, so that an entry never leads to nothing.
            self.state.update_sealed(&record(&new.id), Usual, |it| *it = Some(new.clone())).await?;
            if self.state.update_sealed(&name, Usual, insert).await? {
                return Ok(Filed { request: new, is_new: true });
            }
            self.state.update_sealed::<Request, _>(&record(&new.id), Usual, |it| *it = None).await?;
        }
        Err(Error::Store("too many requests are changing one record".into()))
    }

    /// The request `id` of the caller `asker`, once it has ended or `wait` has passed.
    pub async fn collect(&self, asker: &str, id: &str, wait: Duration) -> Result<Option<Request>, Error> {
        let until = Instant::now() + wait;
        loop {
            let Some(request) = self.request(id).await?.filter(|it| it.asker.id == asker) else {
                return Ok(None);
            };
            if request.status.is_final() || Instant::now() >= until {
                self.mark_collected(&request).await?;
                return Ok(Some(request));
            }
            sleep(POLL_EVERY.min(until - Instant::now())).await;
        }
    }

    async fn mark_collected(&self, request: &Request) -> Result<(), Error> {
        if !request.status.is_final() {
            return Ok(());
        }
        let mark = |index: &mut Option<Index>| {
            let entries = index.iter_mut().flat_map(|index| &mut index.0);
            entries.filter(|entry| entry.id == request.id).for_each(|entry| entry.is_collected = true);
        };
        self.state.update_sealed(&self.index_of(&request.asker.id).await?, Usual, mark).await
    }

    /// The entry that can best make room in a full index.
    async fn oldest_finished<'a>(&self, Index(entries): &'a Index) -> Result<&'a str, Error> {
        if let Some(entry) = entries.iter().find(|entry| entry.is_collected) {
            return Ok(&entry.id);
        }
        for entry in entries {
            if self.request(&entry.id).await?.is_none_or(|it| it.status.is_final()) {
                return Ok(&entry.id);
            }
        }
        Err(Error::invalid(format!("{MAX_ENTRIES} of this caller's calls are waiting already")))
    }

    async fn index_of(&self, asker: &str) -> Result<String, Error> {
        Ok(format!("{}:{}", index::KIND, self.state.key().await?.digest(&[index::KIND, asker])))
    }
}
