//! A checked tool. Hand-mapped and imported tools both become this type.

mod argument;
mod input;

use outrigger_crds::{self as crds, Effect, Method};
use serde_json::{Map, Value, json};

pub(crate) use self::argument::{Argument, Upload};
pub use self::input::{Arguments, Input, InvalidArguments};
use crate::{access, operation::Operation, problem::Field, upstream::Upstream};

/// Who wrote a tool's schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The spec's author, who meant every word: schemas are checked at once, and formats are asserted.
    Manifest,
    /// A generator, whose `format`s are often stricter than the service that they describe.
    Imported,
}

#[derive(Debug)]
pub struct Tool {
    pub name: String,
    pub title: Option<String>,
    /// As the model sees it, with the effect's warning in front.
    pub description: String,
    pub source: Source,
    pub effect: Effect,
    pub confirm: bool,
    pub operation: Operation,
    output_schema: Option<Map<String, Value>>,
    meta: Option<Map<String, Value>>,
}

impl Tool {
    pub(crate) fn compile(
        spec: &crds::Tool,
        source: Source,
        upstream: &Upstream,
        at: &Field<'_>,
    ) -> Option<Self> {
        check_name(&spec.name, &at.field("name"));
        let effect = spec.effect.unwrap_or(match spec.request.method {
            Method::Get | Method::Head | Method::Options => Effect::Read,
            Method::Post | Method::Put | Method::Patch => Effect::Write,
            Method::Delete => Effect::Destructive,
        });
        let warning = match effect {
            Effect::Read => "",
            Effect::Write => "MODIFIES: ",
            Effect::Destructive => "IRREVERSIBLE: ",
        };
        let description = match spec.description.as_deref().map(str::trim) {
            Some(text) if !text.is_empty() => {
                format!("{warning}{}", text.strip_prefix(warning).unwrap_or(text))
            }
            _ => format!("{warning}{} {}", spec.request.method, spec.request.path),
        };
        Some(Self {
            name: spec.name.clone(),
            title: spec.title.clone(),
            description,
            source,
            effect,
            confirm: spec.confirm,
            operation: Operation::compile(spec, effect, source, upstream, at)?,
            output_schema: spec.output_schema.clone(),
            meta: spec.meta.clone(),
        })
    }

    /// Whether its own `meta` offers it to callers with no credential.
    pub(crate) fn is_marked_public(&self) -> bool {
        self.meta.as_ref().is_some_and(access::marks_public)
    }

    /// The tool as `tools/list` shows it.
    pub fn definition(&self) -> Value {
        let is_read = self.effect == Effect::Read;
        let is_idempotent =
            is_read || matches!(self.operation.request.method(), Method::Put | Method::Delete);
        let annotations = json!({
            "readOnlyHint": is_read,
            "destructiveHint": self.effect == Effect::Destructive,
            "idempotentHint": is_idempotent,
        });
        let fields = [
            ("name", Some(self.name.clone().into())),
            ("title", self.title.clone().map(Value::from)),
            ("description", Some(self.description.clone().into())),
            ("inputSchema", Some(self.operation.input.schema().into())),
            ("outputSchema", self.output_schema.clone().map(Value::from)),
            ("annotations", Some(annotations)),
            ("_meta", self.meta.clone().map(Value::from)),
        ];
        fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    /// About how long its definition is, without building it.
    pub fn weight(&self) -> usize {
        self.description.len() + self.operation.input.weight()
    }
}

pub(crate) fn check_name(name: &str, at: &Field<'_>) {
    at.require(is_name(name, b"_-"), format_args!("{name:?} must be 1 to 64 letters, digits, '_' or '-'"));
}

/// Strict clients refuse a whole list over one name that is not like this.
fn is_name(name: &str, punctuation: &[u8]) -> bool {
    (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}
