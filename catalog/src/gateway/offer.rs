//! What one member lists, under the gateway's names. Definitions stay text, since a tree takes over ten
//! times the room.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, OnceLock},
};

use indexmap::IndexMap;
use outrigger_crds::Effect;
use serde::Deserialize;
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use wildmatch::WildMatch;

use super::names;
use crate::{
    access::{FieldNames, Signature, Writes},
    excerpt, json,
    relay::{
        listing::{self, Resources},
        object_at, remove,
    },
    search::{Entry, Searchable},
    tool::Tool,
};

#[derive(Default)]
pub struct Offer {
    /// By their names at the gateway, as are the prompts.
    pub tools: IndexMap<String, Arc<Item>>,
    pub prompts: IndexMap<String, Arc<Item>>,
    /// By their URIs at the gateway, as are the templates.
    pub resources: IndexMap<String, Arc<Item>>,
    pub templates: IndexMap<String, Arc<Item>>,
    pub uris: Resources,
    /// The fields that the member's rules mask, which the gateway keeps out of its audit log.
    pub masked: FieldNames,
    /// About how much memory it takes.
    pub bytes: usize,
    /// Of all its items, in order.
    pub digest: u64,
}

/// A tool, prompt, resource or template.
pub struct Item {
    /// Its name or, for a resource, its URI. No other of its list has it.
    pub key: String,
    pub name: String,
    pub own_name: String,
    pub text: Arc<RawValue>,
    pub digest: u64,
    /// For a tool, as are the next three.
    summary: Box<str>,
    effect: Effect,
    pub writes: Writes,
    /// What it is found by, as the text of an [`Entry`], if its member has said.
    entry: Option<Box<str>>,
    checker: OnceLock<Option<Arc<listing::Tool>>>,
    signature: OnceLock<Signature>,
}

/// Where in a tool's `_meta` a member tells a gateway what the tool is found by.
const ENTRY_KEY: &str = "mcp.outrigger.dev/search";
/// Where in the `_meta` of `server/discover` a member tells a gateway which fields its rules mask.
pub const MASKED_KEY: &str = "mcp.outrigger.dev/masked";
/// What an item takes beside its definition.
const ITEM_BYTES: usize = 400;
const SUMMARY_CHARS: usize = 200;

/// A member's tool as a gateway gets it.
pub fn definition_for_gateways(tool: &Tool) -> Value {
    let mut definition = tool.definition();
    object_at(&mut definition, "_meta")[ENTRY_KEY] = json!(Entry::of_tool(tool));
    definition
}

impl Item {
    pub fn entry(&self) -> Entry {
        let told = self.entry.as_deref().and_then(|text| json::parse(text).ok());
        told.unwrap_or_else(|| {
            let mut definition = self.definition();
            definition["name"] = self.own_name.clone().into();
            Entry::of_definition(&definition)
        })
    }

    /// What checks a tool's arguments. It is made when it is first needed.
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

    fn is_read(&self) -> bool {
        self.effect == Effect::Read
    }

    fn deletes(&self) -> bool {
        self.effect == Effect::Destructive
    }

    fn overwrites(&self) -> bool {
        self.deletes()
    }

    fn is_listed(&self) -> bool {
        false
    }
}

impl Offer {
    /// An offer with no items yet, from a member that has said `discovered` of itself.
    pub fn new(discovered: &Value) -> Self {
        let masked =
            FieldNames::deserialize(&discovered["_meta"][MASKED_KEY]).unwrap_or_else(|_| FieldNames::all());
        let mut hasher = DefaultHasher::new();
        masked.hash(&mut hasher);
        Self { masked, digest: hasher.finish(), ..Self::default() }
    }

    pub fn add_tool(&mut self, prefix: &str, definition: &Value) {
        if let Some(tool) = self.item(prefix, definition.clone()) {
            self.tools.entry(tool.name.clone()).or_insert(tool.into());
        }
    }

    pub fn add_prompt(&mut self, prefix: &str, definition: &Value) {
        if let Some(prompt) = self.item(prefix, definition.clone()) {
            self.prompts.entry(prompt.name.clone()).or_insert(prompt.into());
        }
    }

    pub fn add_resource(&mut self, prefix: &str, definition: &Value) {
        let is_template = definition.get("uriTemplate").is_some();
        let field = if is_template { "uriTemplate" } else { "uri" };
        let Some(uri) = definition[field].as_str().map(|own| names::uri(prefix, own)) else { return };
        let mut definition = definition.clone();
        definition[field] = uri.clone().into();
        let Some(resource) = self.item(prefix, definition) else { return };
        self.uris.add(&Value::from_iter([("name", resource.name.as_str()), (field, &uri)]));
        if is_template { &mut self.templates } else { &mut self.resources }
            .insert(uri.clone(), Item { key: uri, ..resource }.into());
    }

    fn item(&mut self, prefix: &str, mut definition: Value) -> Option<Item> {
        let own_name = definition["name"].as_str()?.to_owned();
        let name = names::name(prefix, &own_name);
        definition["name"] = name.clone().into();
        let entry = definition.get_mut("_meta").and_then(|meta| remove(meta, ENTRY_KEY));
        let entry = entry.map(|entry| entry.to_string().into_boxed_str());
        if definition["_meta"] == json!({}) {
            remove(&mut definition, "_meta");
        }
        let effect = listing::effect(&definition);
        let summary = excerpt(definition["description"].as_str().unwrap_or_default(), SUMMARY_CHARS).into();
        let (text, mut hasher) = (to_raw_value(&definition).ok()?, DefaultHasher::new());
        (text.get(), &entry).hash(&mut hasher);
        self.bytes += ITEM_BYTES + text.get().len() + entry.as_deref().map_or(0, str::len);
        let digest = hasher.finish();
        self.digest.hash(&mut hasher);
        self.digest = hasher.finish();
        Some(Item {
            key: name.clone(),
            name,
            own_name,
            digest,
            text: text.into(),
            summary,
            effect,
            writes: listing::writes(&definition),
            checker: OnceLock::new(),
            signature: OnceLock::new(),
            entry,
        })
    }
}

/// `connections[].tools`.
pub struct ToolFilter(Option<Vec<WildMatch>>);

impl ToolFilter {
    pub fn new(patterns: Option<&[String]>) -> Self {
        Self(patterns.map(|all| all.iter().map(|pattern| WildMatch::new(pattern)).collect()))
    }

    pub fn shows(&self, own_name: &str) -> bool {
        self.0.as_ref().is_none_or(|globs| globs.iter().any(|glob| glob.matches(own_name)))
    }
}
