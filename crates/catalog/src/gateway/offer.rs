//! One member's tools, prompts and resources, under the gateway's names. Definitions are stored as JSON text,
//! since a parsed tree takes over ten times the memory.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, OnceLock},
};

use indexmap::IndexMap;
use outrigger_crds::Effect;
use outrigger_formats::{excerpt, json};
use outrigger_policy::{FieldNames, Signature, Writes};
use outrigger_rest::Tool;
use serde::Deserialize;
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use wildmatch::WildMatch;

use super::names;
use crate::{
    mcp::{object_at, remove},
    relay::{listing, listing::Resources},
    search::{Entry, Searchable},
};

#[derive(Default)]
pub struct Offer {
    /// The tools, like the prompts, are keyed by their names at the gateway.
    pub tools: IndexMap<String, Arc<Item>>,
    pub prompts: IndexMap<String, Arc<Item>>,
    /// The resources, like the templates, are keyed by their URIs at the gateway.
    pub resources: IndexMap<String, Arc<Item>>,
    pub templates: IndexMap<String, Arc<Item>>,
    pub uris: Resources,
    /// The fields that the member's rules mask, which the gateway keeps out of its audit log.
    pub masked: FieldNames,
    /// The approximate memory use.
    pub bytes: usize,
    /// A hash of all the items, in order.
    pub digest: u64,
}

/// A tool, prompt, resource or template.
pub struct Item {
    /// The item's name or, for a resource, its URI. It is unique within its list.
    pub key: String,
    pub name: String,
    pub own_name: String,
    pub text: Arc<RawValue>,
    pub digest: u64,
    /// The start of the description. This field and the next three apply only to tools.
    summary: Box<str>,
    effect: Effect,
    pub writes: Writes,
    /// The tool's search [`Entry`] as JSON text, if the member sent one.
    entry: Option<Box<str>>,
    checker: OnceLock<Option<Arc<listing::Tool>>>,
    signature: OnceLock<Signature>,
}

/// The key in a tool's `_meta` under which a member sends the tool's search entry to a gateway.
const ENTRY_KEY: &str = "mcp.outrigger.dev/search";
/// The key in the `_meta` of `server/discover` under which a member lists the fields that its rules mask.
pub const MASKED_KEY: &str = "mcp.outrigger.dev/masked";
/// The memory that an item uses in addition to its definition.
const ITEM_BYTES: usize = 400;
const SUMMARY_CHARS: usize = 200;

/// The tool definition that a member sends to a gateway, which includes the search entry.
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

    fn effect(&self) -> Effect {
        self.effect
    }
}

impl Offer {
    /// An empty offer for a member whose `server/discover` result is `discovered`.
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
