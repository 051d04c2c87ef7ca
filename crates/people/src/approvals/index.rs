//! The requests of one caller that may still be waiting. It enforces the caller's limit, and feeds approvers' lists.

use outrigger_policy::approval::Approvers;
use serde::{Deserialize, Serialize};

use super::Request;
use crate::{Durability::Usual, Error, People, state::Expiring, time::Time};

const KIND: &str = "asker";
const MAX_WAITING: usize = 100;
const MAX_CONFLICTS: usize = 100;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Index(Vec<Entry>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    /// As in the request's terms.
    call: String,
    pub by: Approvers,
    pub created: Time,
    pub deadline: Time,
}

impl Expiring for Index {
    fn expires(&self) -> Time {
        self.0.iter().map(|entry| entry.deadline).max().unwrap_or_default()
    }
}

impl People {
    pub(super) async fn add_to_index(&self, request: &Request) -> Result<(), Error> {
        let (Request { id, terms, created, .. }, name) = (request, self.index_of(request).await?);
        let (call, by, deadline) = (terms.call.clone(), terms.by.clone(), request.deadline());
        let new = Entry { id: id.clone(), call, by, created: *created, deadline };
        for _ in 0..MAX_CONFLICTS {
            let add = |stored: &mut Option<Index>| {
                let Index(entries) = stored.get_or_insert_default();
                // Of equal calls that come together, all but one will be taken out again.
                if entries.iter().filter(|it| it.call != new.call).count() >= MAX_WAITING {
                    return Err(entries.clone());
                }
                entries.push(new.clone());
                Ok(())
            };
            match self.state.update_sealed(&name, Usual, add).await? {
                Ok(()) => return Ok(()),
                Err(full) => self.remove_entry(&name, self.first_ended(&full).await?).await?,
            }
        }
        Err(Error::contended())
    }

    pub(super) async fn remove_from_index(&self, request: &Request) -> Result<(), Error> {
        self.remove_entry(&self.index_of(request).await?, &request.id).await
    }

    /// The entries of all callers that `is_wanted` accepts.
    pub(super) async fn indexed(&self, is_wanted: impl Fn(&Entry) -> bool) -> Result<Vec<Entry>, Error> {
        let mut all = Vec::new();
        for id in self.state.ids(KIND).await? {
            let Index(entries) = self.state.read_sealed(&format!("{KIND}:{id}")).await?.unwrap_or_default();
            all.extend(entries.into_iter().filter(&is_wanted));
        }
        Ok(all)
    }

    async fn first_ended<'a>(&self, entries: &'a [Entry]) -> Result<&'a str, Error> {
        for Entry { id, .. } in entries {
            if self.request(id).await?.is_none_or(|it| it.status.is_final()) {
                return Ok(id);
            }
        }
        Err(Error::invalid(format!("{MAX_WAITING} of this caller's calls are waiting already")))
    }

    async fn remove_entry(&self, name: &str, id: &str) -> Result<(), Error> {
        let remove =
            |index: &mut Option<Index>| index.iter_mut().for_each(|it| it.0.retain(|entry| entry.id != id));
        self.state.update_sealed(name, Usual, remove).await
    }

    async fn index_of(&self, request: &Request) -> Result<String, Error> {
        Ok(format!("{KIND}:{}", self.state.key().await?.digest(&[KIND, &request.asker.id])))
    }
}
