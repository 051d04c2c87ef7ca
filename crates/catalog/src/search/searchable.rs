//! The trait through which a search reads a tool after it is indexed.

use std::sync::Arc;

use outrigger_crds::Effect;
use outrigger_rest::{Source, Tool};
use serde_json::Value;

pub trait Searchable {
    /// The name that callers see and that grants refer to.
    fn name(&self) -> &str;
    fn description(&self) -> &str;
    /// The definition as `tools/list` would show it.
    fn definition(&self) -> Value;
    /// The fields of its result, or nothing if they are unknown.
    fn answer(&self) -> String;
    fn effect(&self) -> Effect;

    /// Whether the tool may delete or overwrite data.
    fn overwrites(&self) -> bool {
        self.effect() == Effect::Destructive
    }

    /// Whether the tool is also listed directly, beside the meta-tools.
    fn is_listed(&self) -> bool {
        false
    }
}

impl Searchable for Arc<Tool> {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn definition(&self) -> Value {
        Tool::definition(self)
    }

    fn answer(&self) -> String {
        self.answer.to_string()
    }

    fn effect(&self) -> Effect {
        self.effect
    }

    fn overwrites(&self) -> bool {
        self.may_destroy()
    }

    fn is_listed(&self) -> bool {
        self.source == Source::Manifest
    }
}
