//! What a lock records of one tool.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{contract, shape::Shape};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// What a call does, apart from its arguments' schemas. Any change here withholds the tool.
    pub request: Map<String, Value>,
    /// What the model reads, in the form of `tools/list`, before the manifest's overrides.
    pub definition: Map<String, Value>,
    /// The fields of the answer, unless the definition's `outputSchema` says them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Shape>,
}

impl Entry {
    /// The entry without its prose. Two tools with the same contract do the same with the same arguments.
    pub(crate) fn contract(&self) -> (&Map<String, Value>, Value) {
        (&self.request, contract::of(self.schema("inputSchema")))
    }

    /// The definition, with the lists whose order means nothing sorted.
    pub(crate) fn canonical(&self) -> Map<String, Value> {
        let mut definition = self.definition.clone();
        for key in ["inputSchema", "outputSchema"] {
            definition.get_mut(key).map(contract::sort);
        }
        definition
    }

    pub(crate) fn answer(&self) -> Cow<'_, Shape> {
        let described = || Cow::Owned(Shape::of_json_schema(self.schema("outputSchema")));
        self.answer.as_ref().map_or_else(described, Cow::Borrowed)
    }

    pub(crate) fn arguments(&self) -> Shape {
        Shape::of_json_schema(self.schema("inputSchema"))
    }

    pub(crate) fn schema(&self, key: &str) -> &Value {
        self.definition.get(key).unwrap_or(&Value::Null)
    }
}
