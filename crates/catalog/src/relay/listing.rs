//! The parts of an upstream's tool and resource lists that the relay needs to check and identify a request.

use std::{
    borrow::Cow,
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use indexmap::IndexMap;
use outrigger_crds::{Effect, UnknownArguments};
use outrigger_formats::number;
use outrigger_policy::{Signature, Subject, Writes, marks_public, may_resolve_to};
use outrigger_rest::{InvalidArguments, UriTemplate};
use outrigger_schema::{Budget, Schema};
use serde_json::{Map, Value};

use crate::mcp::{Mirrored, structured};

pub type Tools = IndexMap<String, Arc<Tool>>;

#[derive(Debug)]
pub struct Tool {
    pub description: String,
    pub is_marked_public: bool,
    pub signature: Signature,
    pub mirrored: Mirrored,
    pub has_wrapped_schema: bool,
    /// Whether a lock withholds it.
    pub is_withheld: bool,
    defaults: Map<String, Value>,
    schema: Schema,
    digest: u64,
}

impl Tool {
    pub fn read(definition: &Value) -> Option<(String, Arc<Self>)> {
        Some((definition["name"].as_str()?.to_owned(), Arc::new(Self::new(definition))))
    }

    /// Reads a tool that the upstream lists as `offered`, and that a lock has served as `served`.
    pub(super) fn locked(offered: &Value, served: &Value, is_withheld: bool) -> Self {
        Self { is_withheld, digest: digest(offered), ..Self::new(served) }
    }

    fn new(definition: &Value) -> Self {
        let description = definition["description"].as_str().unwrap_or_default();
        let properties = definition["inputSchema"]["properties"].as_object().into_iter().flatten();
        let defaults =
            properties.filter_map(|(name, schema)| Some((name.clone(), schema.get("default")?.clone())));
        Self {
            signature: signature(definition),
            defaults: defaults.collect(),
            description: outrigger_formats::excerpt(description, 500).into(),
            is_marked_public: is_marked_public(definition),
            schema: Schema::new(&definition["inputSchema"], false),
            mirrored: Mirrored::of(&definition["inputSchema"]),
            has_wrapped_schema: structured::needs_wrapping(definition),
            is_withheld: false,
            digest: digest(definition),
        }
    }

    /// Whether `definition` has the same description, input schema, kind of output, annotations and public mark as this tool.
    pub fn agrees_with(&self, definition: &Value) -> bool {
        self.digest == digest(definition)
    }

    /// Validates `arguments`. Returns `None` if they are valid as sent, or else the coerced arguments.
    ///
    /// A schema that cannot be compiled here, such as one with a remote `$ref`, is left to the upstream.
    pub fn accept(
        &self,
        arguments: &Value,
        unknown: UnknownArguments,
    ) -> Result<Option<Value>, InvalidArguments> {
        if !self.schema.is_usable() {
            return Ok(None);
        }
        let mut budget = Budget::default();
        let known = match unknown {
            UnknownArguments::Ignore => self.schema.without_unknown(arguments, &mut budget),
            UnknownArguments::Refuse => None,
        };
        let converted = self.schema.accept(known.as_ref().unwrap_or(arguments), &mut budget);
        let converted = converted
            .map_err(|faults| InvalidArguments(faults.iter().map(|it| it.of("arguments")).collect()))?;
        let changed = converted.or(known);
        // Numbers are forwarded as written, and the upstream may expand a huge exponent in full.
        number::check(changed.as_ref().unwrap_or(arguments))
            .map_err(|it| InvalidArguments::one("arguments", it))?;
        Ok(changed)
    }

    /// `arguments`, with the defaults that the upstream says it fills in.
    pub fn with_defaults<'a>(
        &self,
        mut arguments: Cow<'a, Map<String, Value>>,
    ) -> Cow<'a, Map<String, Value>> {
        for (name, default) in &self.defaults {
            if !arguments.contains_key(name) {
                arguments.to_mut().insert(name.clone(), default.clone());
            }
        }
        arguments
    }

    pub fn input_schema(&self) -> Value {
        self.schema.to_value()
    }
}

/// Estimates the tokens in JSON of this size, well enough to warn of a list that fills a context window.
pub fn tokens(bytes: usize) -> usize {
    bytes / 4
}

/// The effect that a tool's annotations declare. A tool without hints is treated as destructive.
pub fn effect(definition: &Value) -> Effect {
    match hints(definition) {
        [Some(true), _] => Effect::Read,
        [_, Some(false)] => Effect::Write,
        _ => Effect::Destructive,
    }
}

/// Whether a tool writes. It is never `AfterRead`, since rules cannot see what an MCP tool reads first.
pub fn writes(definition: &Value) -> Writes {
    match hints(definition) {
        [Some(true), _] => Writes::No,
        [Some(false), _] | [_, Some(true)] => Writes::Directly,
        [None, _] => Writes::Unstated,
    }
}

fn hints(definition: &Value) -> [Option<bool>; 2] {
    ["readOnlyHint", "destructiveHint"].map(|hint| definition["annotations"][hint].as_bool())
}

pub fn signature(definition: &Value) -> Signature {
    let schema = &definition["inputSchema"];
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
    let presence =
        |(name, own): (&String, &Value)| (name.clone(), is_required(name) || !own["default"].is_null());
    let arguments = schema["properties"].as_object().map(|all| all.iter().map(presence).collect());
    Signature { writes: writes(definition), arguments }
}

pub fn is_marked_public(definition: &Value) -> bool {
    definition["_meta"].as_object().is_some_and(marks_public)
}

fn digest(definition: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&definition["inputSchema"], &definition["annotations"], is_marked_public(definition)).hash(&mut hasher);
    (&definition["description"], structured::needs_wrapping(definition)).hash(&mut hasher);
    hasher.finish()
}

#[derive(Default)]
pub struct Resources {
    /// Names, by URI or template.
    names: HashMap<String, String>,
    templates: Vec<(UriTemplate, String)>,
    /// Part of the lists could not be read. It may hold any URI, so only the fixed ones here are known.
    pub is_partial: bool,
}

/// A listed resource or template.
#[derive(Clone, Copy)]
pub struct Resource<'a> {
    pub name: &'a str,
    pub uri: &'a str,
}

impl<'a> Resource<'a> {
    pub(super) fn read(definition: &'a Value) -> Option<Self> {
        let uri = definition["uriTemplate"].as_str().or(definition["uri"].as_str())?;
        Some(Self { name: definition["name"].as_str().unwrap_or(uri), uri })
    }
}

impl Resources {
    pub fn add(&mut self, definition: &Value) {
        let Some(Resource { name, uri }) = Resource::read(definition) else { return };
        self.names.insert(uri.into(), name.into());
        let template = definition.get("uriTemplate").and_then(|_| UriTemplate::parse(uri).ok());
        self.templates.extend(template.map(|template| (template, uri.into())));
    }

    /// The subject that access rules see for a read of `uri`. The upstream may match URIs differently, so it
    /// names every entry that could match, and has variables only if all of those entries agree on them.
    pub fn subject<'a>(&'a self, uri: &'a str) -> Subject<'a> {
        let names = |(listed, name): (&'a String, &'a String)| [name.as_str(), listed.as_str()];
        if let Some(fixed) = self.names.get_key_value(uri) {
            return Subject::resource(uri, Some(names(fixed).into()), Some(Cow::Owned(Map::new())));
        }
        if self.is_partial {
            return Subject::resource(uri, None, None);
        }
        let matching =
            self.templates.iter().filter_map(|(template, text)| Some((text, template.matches(uri)?)));
        let (texts, readings): (Vec<_>, Vec<_>) = matching.unzip();
        if texts.is_empty() {
            let alike = self.names.iter().filter(|(listed, _)| may_resolve_to(listed, uri));
            return Subject::resource(uri, Some(alike.flat_map(names).collect()), None);
        }
        let mut variables = Map::new();
        let agrees =
            |(name, value): (String, Value)| *variables.entry(name).or_insert(value.clone()) == value;
        let variables = readings.into_iter().flatten().all(agrees).then_some(Cow::Owned(variables));
        let listed = texts.into_iter().filter_map(|text| self.names.get_key_value(text));
        Subject::resource(uri, Some(listed.flat_map(names).collect()), variables)
    }

    /// The listed resource that matches `uri`. A fixed URI wins over a template.
    pub fn find(&self, uri: &str) -> Option<Resource<'_>> {
        let by_template = || {
            let (_, text) = self.templates.iter().find(|(template, _)| template.matches(uri).is_some())?;
            self.names.get_key_value(text).filter(|_| !self.is_partial)
        };
        self.names.get_key_value(uri).or_else(by_template).map(|(uri, name)| Resource { name, uri })
    }
}
