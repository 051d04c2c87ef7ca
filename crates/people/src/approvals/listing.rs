//! An approver's two lists: what waits for them, and what they have decided.

use outrigger_formats::printable;
use serde::{Deserialize, Serialize};

use super::{Request, index::Entry};
use crate::{Durability, Error, Identity, People, state::Expiring, time::Time};

const MAX_WAITING: usize = 200;
const MAX_DECIDED: usize = 50;

pub struct Listed {
    pub id: String,
    pub tool: String,
    pub asker: String,
    pub created: Time,
    pub state: &'static str,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Decided {
    /// The newest first.
    ids: Vec<String>,
    expires: Time,
}

impl Expiring for Decided {
    fn expires(&self) -> Time {
        self.expires
    }
}

impl People {
    /// The oldest requests that `person` may decide, and whether there are more.
    pub(crate) async fn waiting_for(&self, person: &Identity) -> Result<(Vec<Listed>, bool), Error> {
        let is_open = |entry: &Entry| Time::now() < entry.deadline && entry.by.may_include(&person.claims);
        let (mut candidates, mut waiting) = (self.indexed(is_open).await?, Vec::new());
        candidates.sort_by_key(|entry| entry.created);
        for Entry { id, .. } in candidates {
            let request = self.request(&id).await?;
            let Some(request) = request.filter(|it| it.status.is_pending() && it.may_be_decided_by(person))
            else {
                continue;
            };
            if !self.is_latest(&request).await? {
                continue;
            }
            if waiting.len() == MAX_WAITING {
                return Ok((waiting, true));
            }
            waiting.push(Listed::from(request));
        }
        Ok((waiting, false))
    }

    pub(crate) async fn decided_by(&self, person: &Identity) -> Result<Vec<Listed>, Error> {
        let mut decided = Vec::new();
        for id in self.state.read_sealed::<Decided>(&self.decided(person)).await?.unwrap_or_default().ids {
            decided.extend(self.request(&id).await?.filter(|it| !it.status.is_pending()).map(Listed::from));
        }
        Ok(decided)
    }

    pub(super) async fn remember_decision(&self, person: &Identity, request: &Request) -> Result<(), Error> {
        let add = |stored: &mut Option<Decided>| {
            let Decided { ids, expires } = stored.get_or_insert_default();
            ids.retain(|id| *id != request.id);
            ids.insert(0, request.id.clone());
            ids.truncate(MAX_DECIDED);
            *expires = request.expires().max(*expires);
        };
        self.state.update_sealed(&self.decided(person), Durability::Usual, add).await
    }

    fn decided(&self, person: &Identity) -> String {
        format!("decided:{}", self.person_id(person.subject()))
    }
}

impl From<Request> for Listed {
    fn from(Request { id, call, asker, created, status, .. }: Request) -> Self {
        Self { id, tool: call.tool, asker: printable(asker.name()), created, state: status.state() }
    }
}
