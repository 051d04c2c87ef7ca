//! A member's tool, prompt, resource or template, under the gateway's names. Its definition is stored as JSON
//! text, since a parsed tree takes over ten times the memory.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, OnceLock},
    time::Duration,
};

use outrigger_crds::Effect;
use outrigger_formats::{excerpt, json};
use outrigger_policy::{Signature, Writes};
use outrigger_rest::{Once, Tool};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};

use super::names;
use crate::{
    mcp::{Era, List, Mirrored, apps, object_at, remove, structured},
    relay::listing,
    search::{Entry, Searchable},
};

/// The key in a tool's `_meta` under which a member sends the tool's search entry to a gateway.
const ENTRY_KEY: &str = "mcp.outrigger.dev/search";
/// The key under which it sends the window of the tool's `once`, in milliseconds.
const WINDOW_KEY: &str = "mcp.outrigger.dev/once";
/// The memory that an item uses in addition to its definition.
const ITEM_BYTES: usize = 400;
const SUMMARY_CHARS: usize = 200;

pub struct Item {
    /// The item's name or, for a resource, its [full URI](names::full_uri). It is unique within its list.
    pub key: String,
    pub name: String,
    pub own_name: String,
    text: Arc<RawValue>,
    pub digest: u64,
    /// The definition for legacy clients, if it differs. This field and the rest apply only to tools.
    legacy_text: Option<Arc<RawValue>>,
    pub has_wrapped_schema: bool,
    pub is_hidden_from_model: bool,
    pub mirrored: Mirrored,
    /// The start of the description.
    summary: Box<str>,
    effect: Effect,
    pub writes: Writes,
    /// It has no `check`, which is the member's to run.
    pub once: Option<Once>,
    /// The tool's search [`Entry`] as JSON text, if the member sent one.
    entry: Option<Box<str>>,
    checker: OnceLock<Option<Arc<listing::Tool>>>,
    signature: OnceLock<Signature>,
}

/// The tool definition that a member sends to a gateway, which includes the search entry.
pub fn definition_for_gateways(tool: &Tool) -> Value {
    let mut definition = tool.definition();
    object_at(&mut definition, "_meta")[ENTRY_KEY] = json!(Entry::of_tool(tool));
    state_window(&mut definition, tool.once.as_ref());
    definition
}

/// Tells a gateway of the tool's `once`, so that the guard holds even if the member restarts.
pub fn state_window(definition: &mut Value, once: Option<&Once>) {
    match once {
        Some(once) => object_at(definition, "_meta")[WINDOW_KEY] = (once.window.as_millis() as u64).into(),
        None => drop(definition.get_mut("_meta").map(|meta| remove(meta, WINDOW_KEY))),
    }
}

impl Item {
    /// Reads an item of `list`. `None` if it lacks its name or its URI.
    pub(super) fn read(list: List, prefix: &str, mut definition: Value) -> Option<Self> {
        let own_name = definition["name"].as_str()?.to_owned();
        let name = names::name(prefix, &own_name);
        definition["name"] = name.clone().into();
        let key = match list {
            List::Tools | List::Prompts => name.clone(),
            List::Resources | List::Templates => {
                let uri = &mut definition[if list == List::Templates { "uriTemplate" } else { "uri" }];
                let full = names::full_uri(prefix, uri.as_str()?);
                *uri = names::shown_uri(&full).into();
                full
            }
        };
        names::prefix_app_uris(prefix, &mut definition);
        let entry = definition.get_mut("_meta").and_then(|meta| remove(meta, ENTRY_KEY));
        let entry = entry.map(|entry| entry.to_string().into_boxed_str());
        let window = definition.get_mut("_meta").and_then(|meta| remove(meta, WINDOW_KEY)?.as_u64());
        if definition["_meta"] == json!({}) {
            remove(&mut definition, "_meta");
        }
        let (text, mut hasher) = (to_raw_value(&definition).ok()?, DefaultHasher::new());
        (text.get(), &entry, window).hash(&mut hasher);
        let has_wrapped_schema = structured::needs_wrapping(&definition);
        let differs = structured::fit_definition(&mut definition);
        Some(Self {
            key,
            name,
            own_name,
            text: text.into(),
            digest: hasher.finish(),
            legacy_text: if differs { Some(to_raw_value(&definition).ok()?.into()) } else { None },
            has_wrapped_schema,
            is_hidden_from_model: apps::is_hidden_from_model(&definition),
            mirrored: Mirrored::of(&definition["inputSchema"]),
            summary: excerpt(definition["description"].as_str().unwrap_or_default(), SUMMARY_CHARS).into(),
            effect: listing::effect(&definition),
            writes: listing::writes(&definition),
            once: window.map(|window| Once { window: Duration::from_millis(window), check: None }),
            entry,
            checker: OnceLock::new(),
            signature: OnceLock::new(),
        })
    }

    /// The definition that a client of `era` is shown.
    pub fn text(&self, era: Era) -> &Arc<RawValue> {
        self.legacy_text.as_ref().filter(|_| era == Era::Legacy).unwrap_or(&self.text)
    }

    /// The approximate memory use.
    pub(super) fn bytes(&self) -> usize {
        let texts =
            [Some(self.text.get()), self.legacy_text.as_deref().map(RawValue::get), self.entry.as_deref()];
        ITEM_BYTES + texts.into_iter().flatten().map(str::len).sum::<usize>()
    }

    pub fn entry(&self) -> Entry {
        let told = self.entry.as_deref().and_then(|text| json::parse(text).ok());
        told.unwrap_or_else(|| {
            let mut definition = self.definition();
            definition["name"] = self.own_name.clone().into();
            Entry::of_definition(&definition)
        })
    }

    /// The validator for a tool's arguments, built on first use.
    pub fn checker(&self) -> Option<&listing::Tool> {
        self.checker.get_or_init(|| Some(listing::Tool::read(&self.definition())?.1)).as_deref()
    }

    pub fn signature(&self) -> Signature {
        self.signature.get_or_init(|| listing::signature(&self.definition())).clone()
    }

    pub fn definition(&self) -> Value {
        json::parse(self.text.get()).unwrap_or_default()
    }
}

impl Searchable for Arc<Item> {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        &self.summary
    }

    fn definition(&self) -> Value {
        Item::definition(self)
    }

    fn answer(&self) -> String {
        self.entry().answer
    }

    fn effect(&self) -> Effect {
        self.effect
    }
}
