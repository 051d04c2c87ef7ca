//! All that one member offers. Each list is replaced by itself, so that one that fails leaves the others.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    ops::{Deref, Index},
    sync::{Arc, OnceLock},
};

use indexmap::IndexMap;
use outrigger_account::{FORM_KEY, Form};
use outrigger_policy::FieldNames;
use serde::Deserialize;
use serde_json::Value;
use wildmatch::WildMatch;

use super::{Item, instructions};
use crate::{mcp::List, relay::listing::Resources};

/// The key in the `_meta` of `server/discover` under which a member lists the fields that its rules mask.
pub const MASKED_KEY: &str = "mcp.outrigger.dev/masked";
/// The key there under which it says that some of its calls may wait for a person.
pub const ASKS_PEOPLE_KEY: &str = "mcp.outrigger.dev/asksPeople";
/// How much is kept of a list that never ends, so that it cannot take the memory of other members' lists.
const PARTIAL_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Offer {
    /// The fields that the member's rules mask, which the gateway keeps out of its audit log.
    pub masked: FieldNames,
    pub instructions: Option<String>,
    /// Present if each person has their own account on the member's service.
    pub account: Option<Form>,
    pub asks_people: bool,
    lists: [Arc<Items>; 4],
    uris: OnceLock<Resources>,
}

/// One list, by [`Item::key`]. The default is a list of which nothing is known.
#[derive(Default)]
pub struct Items {
    by_key: IndexMap<String, Arc<Item>>,
    pub is_whole: bool,
    /// A hash of all the items, in order.
    pub digest: u64,
    bytes: usize,
}

impl Offer {
    /// The offer of a member whose `server/discover` result is `discovered`, with the lists of `before`.
    pub fn new(discovered: &Value, before: Option<&Self>) -> Self {
        let masked = FieldNames::deserialize(&discovered["_meta"][MASKED_KEY]);
        Self {
            masked: masked.unwrap_or_else(|_| FieldNames::all()),
            instructions: instructions::of_member(discovered),
            account: Form::deserialize(&discovered["_meta"][FORM_KEY]).ok(),
            asks_people: discovered["_meta"][ASKS_PEOPLE_KEY] == true,
            lists: before.map(|it| it.lists.clone()).unwrap_or_default(),
            uris: OnceLock::new(),
        }
    }

    pub fn with(mut self, list: List, items: Items) -> Self {
        // An unchanged list stays, with the validators that its tools have built.
        if (items.digest, items.is_whole) != (self[list].digest, self[list].is_whole) {
            self.lists[list as usize] = items.into();
        }
        Self { uris: OnceLock::new(), ..self }
    }

    /// The resources and templates, by their full URIs.
    pub fn uris(&self) -> &Resources {
        self.uris.get_or_init(|| {
            let mut uris = Resources::default();
            for (list, field) in [(List::Resources, "uri"), (List::Templates, "uriTemplate")] {
                uris.is_partial |= !self[list].is_whole;
                for item in self[list].values() {
                    uris.add(&Value::from_iter([("name", item.name.as_str()), (field, &item.key)]));
                }
            }
            uris
        })
    }

    /// The approximate memory use.
    pub fn bytes(&self) -> usize {
        self.lists.iter().map(|items| items.bytes).sum::<usize>()
            + self.instructions.as_ref().map_or(0, String::len)
    }

    pub fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.masked, &self.instructions, &self.account, self.asks_people).hash(&mut hasher);
        self.lists.iter().for_each(|items| (items.digest, items.is_whole).hash(&mut hasher));
        hasher.finish()
    }
}

impl Index<List> for Offer {
    type Output = Items;

    fn index(&self, list: List) -> &Items {
        &self.lists[list as usize]
    }
}

impl Items {
    /// Adds an item of `list`. Of two with the same key, the first is kept.
    pub fn add(&mut self, list: List, prefix: &str, definition: &Value) {
        if let Some(item) = Item::read(list, prefix, definition.clone()) {
            self.by_key.entry(item.key.clone()).or_insert(item.into());
        }
    }

    /// Ends the list after the last [`add`](Self::add).
    pub fn finish(mut self, is_whole: bool) -> Self {
        let (mut hasher, mut bytes) = (DefaultHasher::new(), 0);
        self.by_key.retain(|_, item| {
            let fits = is_whole || bytes < PARTIAL_BYTES;
            if fits {
                bytes += item.bytes();
                item.digest.hash(&mut hasher);
            }
            fits
        });
        self.by_key.shrink_to_fit();
        Self { is_whole, digest: hasher.finish(), bytes, ..self }
    }
}

impl Deref for Items {
    type Target = IndexMap<String, Arc<Item>>;

    fn deref(&self) -> &Self::Target {
        &self.by_key
    }
}

/// The allowlist of tool name patterns in `connections[].tools`.
pub struct ToolFilter(Option<Vec<WildMatch>>);

impl ToolFilter {
    pub fn new(patterns: Option<&[String]>) -> Self {
        Self(patterns.map(|all| all.iter().map(|pattern| WildMatch::new(pattern)).collect()))
    }

    pub fn shows(&self, own_name: &str) -> bool {
        self.0.as_ref().is_none_or(|globs| globs.iter().any(|glob| glob.matches(own_name)))
    }
}
