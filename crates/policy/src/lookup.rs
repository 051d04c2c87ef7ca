//! A call of a read tool that the manifest asks for: an approval's `preview`, or the `check` of `once`.

use outrigger_jq::{Bindings, Evaluate, Expression, InScope};
use outrigger_spec::Field;
use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Lookup {
    pub tool: String,
    arguments: Option<Expression>,
}

impl Lookup {
    /// `field` is the lookup's path from `at`.
    pub fn compile(
        tool: &str,
        arguments: Option<&str>,
        field: &str,
        in_scope: InScope<'_>,
        at: &Field<'_>,
    ) -> Self {
        at.field(field).field("tool").require(!tool.is_empty(), "must name a read tool");
        let arguments = Expression::in_field(&at.field(field), field, "arguments", arguments);
        arguments.iter().for_each(|it| it.check(in_scope, at));
        Self { tool: tool.into(), arguments }
    }

    /// The read tool's arguments, for a call whose own are `args`.
    pub async fn arguments(
        &self,
        args: &Map<String, Value>,
        bindings: Bindings<'_>,
        evaluator: &impl Evaluate,
    ) -> Result<Map<String, Value>, String> {
        let Some(expression) = &self.arguments else { return Ok(Map::new()) };
        // jq's message could quote an argument that is masked for its reader.
        match expression.value_with(bindings, args, evaluator).await {
            Ok(Value::Object(arguments)) => Ok(arguments),
            _ => Err(format!("{} did not give an object", expression.name())),
        }
    }
}
