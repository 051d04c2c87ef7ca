//! A validated, compiled tool. Hand-mapped and imported tools both become this type.

use outrigger_crds::{self as crds, Effect, Method};
use outrigger_policy::{Signature, marks_public};
use outrigger_schema::Schema;
use outrigger_spec::Field;
use serde_json::{Map, Value, json};

use crate::{
    input::{Source, is_name},
    once::Once,
    operation::Operation,
    response::with_notice,
    settings::UpstreamSettings,
};

#[derive(Debug)]
pub struct Tool {
    pub name: String,
    pub title: Option<String>,
    /// The description that the model sees, prefixed with a warning if the tool writes.
    pub description: String,
    pub source: Source,
    pub effect: Effect,
    pub confirm: bool,
    pub once: Option<Once>,
    /// A digest of the tool's spec, by which an approval notices an edit.
    pub version: Box<str>,
    pub operation: Operation,
    /// The response field names from the imported document, separated by spaces, for the search index.
    pub answer_fields: Box<str>,
    /// The fields of the result as the document describes them, such as `[{id,user:{login}}]`. Empty if unknown.
    pub answer: Box<str>,
    output_schema: Option<Schema>,
    meta: Option<Map<String, Value>>,
}

impl Tool {
    pub fn compile(
        spec: &crds::Tool,
        source: Source,
        upstream: &UpstreamSettings,
        at: &Field<'_>,
    ) -> Option<Self> {
        check_name(&spec.name, &at.field("name"));
        let operation = Operation::compile(spec, source, upstream, at)?;
        let (effect, request) =
            (operation.effect, spec.steps.last().map_or(&spec.request, |step| &step.request));
        let warning = match effect {
            Effect::Read => "",
            Effect::Write => "MODIFIES: ",
            Effect::Destructive => "IRREVERSIBLE: ",
        };
        let description = match spec.description.as_deref().map(str::trim) {
            Some(text) if !text.is_empty() => {
                format!("{warning}{}", text.strip_prefix(warning).unwrap_or(text))
            }
            _ => format!("{warning}{} {}", request.method, request.path),
        };
        let once = match &spec.once {
            Some(once) => Once::compile(once, at),
            None => {
                Once::compile(&crds::Once::default(), at).filter(|_| operation.plan.is_unsafe_to_repeat())
            }
        };
        // An override's glob may match reads too.
        at.field("once").require(
            once.is_none() || effect != Effect::Read || source == Source::Imported,
            "is only for writes",
        );
        let once = once.filter(|_| effect != Effect::Read);
        Some(Self {
            once,
            version: outrigger_account::digest(&[&serde_json::to_string(spec).unwrap_or_default()]).into(),
            name: spec.name.clone(),
            title: spec.title.clone(),
            description,
            source,
            effect,
            confirm: spec.confirm,
            operation,
            answer_fields: Box::default(),
            answer: Box::default(),
            output_schema: spec.output_schema.as_ref().map(|schema| Schema::of_results(&with_notice(schema))),
            meta: spec.meta.clone(),
        })
    }

    /// Whether the tool's `meta` offers it to anonymous callers.
    pub fn is_marked_public(&self) -> bool {
        self.meta.as_ref().is_some_and(marks_public)
    }

    /// Whether the tool may delete or overwrite data. PUT and PATCH overwrite, and so may MOVE and others.
    pub fn may_destroy(&self) -> bool {
        let overwrites =
            self.writes().any(|method| matches!(method, Method::Put | Method::Patch | Method::Other(_)));
        self.effect == Effect::Destructive || (self.effect == Effect::Write && overwrites)
    }

    fn writes(&self) -> impl Iterator<Item = Method> {
        self.operation.plan.write_exchanges().map(|it| it.request.method())
    }

    pub fn has_output_schema(&self) -> bool {
        self.output_schema.is_some()
    }

    pub fn signature(&self) -> Signature {
        Signature { writes: self.operation.plan.writes(), arguments: Some(self.operation.input.presence()) }
    }

    /// The tool as `tools/list` shows it.
    pub fn definition(&self) -> Value {
        let is_read = self.effect == Effect::Read;
        let is_idempotent = self.writes().all(|method| matches!(method, Method::Put | Method::Delete));
        let annotations = json!({
            "readOnlyHint": is_read,
            "destructiveHint": self.may_destroy(),
            "idempotentHint": is_idempotent,
        });
        let fields = [
            ("name", Some(self.name.clone().into())),
            ("title", self.title.clone().map(Value::from)),
            ("description", Some(self.description.clone().into())),
            ("inputSchema", Some(self.operation.input.schema().into())),
            ("outputSchema", self.output_schema.as_ref().map(Schema::to_portable)),
            ("annotations", Some(annotations)),
            ("_meta", self.meta.clone().map(Value::from)),
        ];
        fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    /// Estimates the size of the tool's definition without building it.
    pub fn weight(&self) -> usize {
        self.description.len() + self.operation.input.weight()
    }
}

pub(crate) fn check_name(name: &str, at: &Field<'_>) {
    at.require(is_name(name, b"_-"), format_args!("{name:?} must be 1 to 64 letters, digits, '_' or '-'"));
}

#[cfg(test)]
mod tests;
