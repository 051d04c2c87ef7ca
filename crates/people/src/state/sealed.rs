//! Records that are encrypted as a whole, with the state key. Each opens only under its own name.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Record, State};
use crate::{Durability, Error, time::Time};

pub trait Expiring: Clone + PartialEq + Serialize + DeserializeOwned {
    fn expires(&self) -> Time;
}

#[derive(Default, Serialize, Deserialize)]
struct Sealed {
    expires: Time,
    sealed: String,
}

impl Record for Sealed {
    fn expires(&self) -> Option<Time> {
        Some(self.expires)
    }
}

impl State {
    pub async fn read_sealed<R: Expiring>(&self, name: &str) -> Result<Option<R>, Error> {
        Ok(self.key().await?.open(&[name], &self.read::<Sealed>(name).await?.sealed))
    }

    /// Applies `change` atomically. It runs again if another replica changed the record meanwhile.
    pub async fn update_sealed<R: Expiring, T>(
        &self,
        name: &str,
        durability: Durability,
        mut change: impl FnMut(&mut Option<R>) -> T,
    ) -> Result<T, Error> {
        let key = self.key().await?;
        let change = |stored: &mut Sealed| {
            let before = key.open::<R>(&[name], &stored.sealed);
            let mut record = before.clone();
            let result = change(&mut record);
            if record != before {
                let seal =
                    |it: R| Sealed { expires: it.expires(), sealed: key.seal(&[name], &it, it.expires()) };
                *stored = record.map(seal).unwrap_or_default();
            }
            Ok(result)
        };
        self.update_with(name, durability, change).await
    }
}
