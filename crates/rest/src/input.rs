//! A tool's input schema, and the validation of a call's arguments before anything is sent.

mod argument;
mod computed;
mod encoding;
mod placeholder;
pub(crate) mod unset;
mod upload;

use std::{collections::HashSet, fmt};

use outrigger_crds::{self as crds, UnknownArguments};
use outrigger_formats::{excerpt, number::Normalizer};
use outrigger_schema::{Budget, portable};
use outrigger_spec::Field;
use serde_json::{Map, Value, json};

pub use self::{
    argument::Argument,
    encoding::{Encoding, media_type},
    placeholder::placeholders,
    upload::{File, Upload},
};

/// The most validation errors that one result reports.
const MAX_FAULTS: usize = 10;

/// Who wrote a tool's schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The spec's author. Schemas are checked at compile time, and `format` is enforced.
    Manifest,
    /// An imported document, whose `format`s are often stricter than the service that they describe.
    Imported,
}

#[derive(Debug)]
pub struct Input {
    arguments: Box<[Argument]>,
    unknown: UnknownArguments,
}

/// Arguments that passed their schemas, with defaults filled in and in the order of their declaration.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arguments(Map<String, Value>);

impl Arguments {
    pub(crate) fn with(mut self, name: &str, value: Value) -> Self {
        self.0.insert(name.into(), value);
        self
    }
}

impl std::ops::Deref for Arguments {
    type Target = Map<String, Value>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub struct InvalidArguments(pub Vec<String>);

impl InvalidArguments {
    pub fn one(name: &str, fault: impl fmt::Display) -> Self {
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
    pub(crate) fn compile(
        spec: &crds::Tool,
        placeholders: &[&str],
        source: Source,
        unknown: UnknownArguments,
        at: &Field<'_>,
    ) -> Self {
        let mut names = HashSet::new();
        let arguments = at.items("arguments", &spec.arguments).enumerate().map(|(place, (at, argument))| {
            let is_new = names.insert(&argument.name);
            at.field("name").require(is_new, format_args!("another argument is named {:?}", argument.name));
            let wire_name = argument.wire_name.as_ref().unwrap_or(&argument.name);
            let in_path = placeholders.iter().any(|name| name == wire_name || *name == argument.name);
            Argument::compile(argument, place, &spec.request, in_path, source, &at)
        });
        Self { arguments: arguments.collect(), unknown }
    }

    pub(crate) fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// The arguments that the model sets, as opposed to computed arguments.
    fn offered(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.value.is_none())
    }

    /// Each argument that the model sets, and whether every valid call has it.
    pub(crate) fn presence(&self) -> Vec<(String, bool)> {
        self.offered().map(|it| (it.name.to_string(), it.required || it.default.is_some())).collect()
    }

    /// The tool's `inputSchema`.
    pub fn schema(&self) -> Map<String, Value> {
        let properties = self.offered().map(|argument| {
            let mut schema = argument.schema.to_portable();
            if !argument.shows_null {
                portable::remove_null(&mut schema);
            }
            portable::rebase_references(&mut schema, &argument.name);
            (&*argument.name, schema)
        });
        let required: Vec<&str> = self.offered().filter(|a| a.required).map(|a| &*a.name).collect();
        let fields = [
            Some(("type", json!("object"))),
            Some(("properties", properties.collect())),
            (!required.is_empty()).then(|| ("required", required.into())),
            (self.unknown == UnknownArguments::Refuse).then(|| ("additionalProperties", json!(false))),
        ];
        fields.into_iter().flatten().map(|(key, value)| (key.to_owned(), value)).collect()
    }

    pub(crate) fn weight(&self) -> usize {
        self.arguments.iter().map(|argument| argument.name.len() + argument.schema.size()).sum()
    }

    /// Validates a call's arguments, and coerces a value to its schema's type where that is unambiguous.
    pub fn validate(&self, mut given: Map<String, Value>) -> Result<Arguments, InvalidArguments> {
        let (mut valid, mut faults) = (Map::with_capacity(given.len()), Vec::new());
        let (mut budget, mut numbers) = (Budget::default(), Normalizer::default());
        for argument in self.offered() {
            // Stop, or the remaining arguments would fail only because an earlier one used up the budget.
            if budget.is_spent() && !faults.is_empty() {
                return Err(InvalidArguments(faults));
            }
            let name = &*argument.name;
            match given.swap_remove_entry(name).filter(|(_, value)| !argument.is_left_out(value, &mut budget))
            {
                Some((key, value)) => match argument.schema.accept(&value, &mut budget) {
                    Ok(converted) => {
                        let mut value = converted.unwrap_or(value);
                        if let Err(error) = numbers.normalize(&mut value) {
                            faults.push(format!("{name}: {error}"));
                        }
                        valid.insert(key, value);
                    }
                    Err(found) => faults.extend(found.iter().map(|fault| fault.of(name))),
                },
                None if argument.required => {
                    let kind = argument.schema.to_value()["type"].as_str().map(|kind| format!(" ({kind})"));
                    faults.push(format!("{name}: is required{}", kind.unwrap_or_default()));
                }
                None => {
                    valid.extend(argument.default.as_deref().map(|default| (name.into(), default.clone())))
                }
            }
        }
        if self.unknown == UnknownArguments::Refuse {
            faults.extend(given.keys().take(MAX_FAULTS).map(|name| self.unknown(name)));
        }
        if faults.is_empty() { Ok(Arguments(valid)) } else { Err(InvalidArguments(faults)) }
    }

    fn unknown(&self, name: &str) -> String {
        let known = self.offered().map(|argument| &*argument.name).collect::<Vec<_>>().join(", ");
        let known = excerpt(if known.is_empty() { "none" } else { &known }, 800);
        format!("{}: is not an argument of this tool, which takes {known}", excerpt(name, 80))
    }
}

/// Whether `name` is a valid name. Strict clients reject a whole list because of one invalid name.
pub(crate) fn is_name(name: &str, punctuation: &[u8]) -> bool {
    (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}
