//! What a tool accepts, and the check that a call passes before anything is sent.

use std::{collections::HashSet, fmt};

use outrigger_crds as crds;
use serde_json::{Map, Value, json};

use super::{Argument, Source};
use crate::{excerpt, number, problem::Field};

/// How many faults the model is told about in one result.
const MAX_FAULTS: usize = 10;

#[derive(Debug)]
pub struct Input(Box<[Argument]>);

/// Arguments that passed their schemas, with defaults filled in and in the order of their declaration.
#[derive(Clone, Debug, PartialEq)]
pub struct Arguments(Map<String, Value>);

impl std::ops::Deref for Arguments {
    type Target = Map<String, Value>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub struct InvalidArguments(pub Vec<String>);

impl InvalidArguments {
    pub(crate) fn one(name: &str, fault: impl fmt::Display) -> Self {
        Self(vec![format!("{name}: {fault}")])
    }
}

impl fmt::Display for InvalidArguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Invalid arguments; nothing was sent.")?;
        self.0.iter().take(MAX_FAULTS).try_for_each(|fault| write!(f, "\n- {fault}"))
    }
}

impl Input {
    pub(crate) fn compile(spec: &crds::Tool, placeholders: &[&str], source: Source, at: &Field<'_>) -> Self {
        let mut names = HashSet::new();
        let arguments = at.items("arguments", &spec.arguments).map(|(at, argument)| {
            let is_new = names.insert(&argument.name);
            at.field("name").require(is_new, format_args!("another argument is named {:?}", argument.name));
            let wire_name = argument.wire_name.as_ref().unwrap_or(&argument.name);
            let in_path = placeholders.iter().any(|name| name == wire_name || *name == argument.name);
            Argument::compile(argument, spec.request.method, in_path, source, &at)
        });
        Self(arguments.collect())
    }

    pub(crate) fn arguments(&self) -> &[Argument] {
        &self.0
    }

    /// The tool's `inputSchema`.
    pub fn schema(&self) -> Map<String, Value> {
        let properties = self.0.iter().map(|argument| {
            let mut schema = argument.schema.to_value();
            rebase_references(&mut schema, &argument.name);
            (&*argument.name, schema)
        });
        let required: Vec<&str> = self.0.iter().filter(|a| a.required).map(|a| &*a.name).collect();
        let fields = [
            Some(("type", json!("object"))),
            Some(("properties", properties.collect())),
            (!required.is_empty()).then(|| ("required", required.into())),
            Some(("additionalProperties", json!(false))),
        ];
        fields.into_iter().flatten().map(|(key, value)| (key.to_owned(), value)).collect()
    }

    pub(crate) fn weight(&self) -> usize {
        self.0.iter().map(|argument| argument.name.len() + argument.schema.size()).sum()
    }

    pub fn validate(&self, mut given: Map<String, Value>) -> Result<Arguments, InvalidArguments> {
        let (mut valid, mut faults) = (Map::with_capacity(given.len()), Vec::new());
        for argument in &self.0 {
            let name = &*argument.name;
            match given.swap_remove_entry(name).filter(|(_, value)| argument.sends_null || !value.is_null()) {
                Some((key, mut value)) => {
                    match number::normalize(&mut value) {
                        Ok(()) => faults.extend(argument.schema.faults(name, &value)),
                        Err(error) => faults.push(format!("{name}: {error}")),
                    }
                    valid.insert(key, value);
                }
                None if argument.required => {
                    let kind = argument.schema.to_value()["type"].as_str().map(|kind| format!(" ({kind})"));
                    faults.push(format!("{name}: is required{}", kind.unwrap_or_default()));
                }
                None => {
                    valid.extend(argument.default.as_deref().map(|default| (name.into(), default.clone())))
                }
            }
        }
        faults.extend(given.keys().take(MAX_FAULTS).map(|name| self.unknown(name)));
        if faults.is_empty() { Ok(Arguments(valid)) } else { Err(InvalidArguments(faults)) }
    }

    fn unknown(&self, name: &str) -> String {
        let known = match self.0.iter().map(|argument| &*argument.name).collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => "none".into(),
            known => known,
        };
        format!(
            "{}: is not an argument of this tool, which takes {}",
            excerpt(name, 80),
            excerpt(&known, 800)
        )
    }
}

/// An argument's schema is its own root, but is published under `properties`.
fn rebase_references(schema: &mut Value, name: &str) {
    match schema {
        Value::Object(fields) => {
            for (key, value) in fields {
                match value {
                    Value::String(target) if key == "$ref" && (target == "#" || target.starts_with("#/")) => {
                        target.insert_str(1, &format!("/properties/{name}"));
                    }
                    nested => rebase_references(nested, name),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rebase_references(item, name)),
        _ => {}
    }
}
