//! Tells the two meanings of null apart in a value that an expression makes for an XML body.
//!
//! An empty element is read as null, and must be written back. An unset argument is null too, and must be left
//! out. To jq a missing member is null as well, so the expression runs again on data without its null members:
//! the nulls that are still there are the expression's own.

use outrigger_jq::{self as jq, Evaluate, Expression};
use serde_json::{Map, Value};

const WITHOUT_NULLS: &str = "[., $args, $steps, $item] \
    | walk(if type == \"object\" then with_entries(select(.value != null)) else . end) \
    | .[1] as $args | .[2] as $steps | .[3] as $item | .[0] | (";

/// Removes the members of `value` that `expression` itself set to null.
pub(crate) async fn leave_out(
    value: &mut Value,
    expression: &Expression,
    args: &Map<String, Value>,
    evaluator: &impl Evaluate,
) -> Result<(), jq::Error> {
    if has_null(value) {
        let own = match expression.reads_steps() || args.values().any(has_null) {
            true => Box::pin(expression.within(WITHOUT_NULLS, ")").value(args, evaluator)).await?,
            false => Value::Null,
        };
        remove(value, &own);
    }
    Ok(())
}

fn has_null(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().any(|it| it.is_null() || has_null(it)),
        Value::Array(items) => items.iter().any(has_null),
        _ => false,
    }
}

/// Keeps a null member only if `own` has the same object without that member.
fn remove(value: &mut Value, own: &Value) {
    match value {
        Value::Object(members) => members.retain(|key, member| {
            remove(member, &own[key]);
            !member.is_null() || own.as_object().is_some_and(|own| !own.contains_key(key))
        }),
        Value::Array(items) => items.iter_mut().enumerate().for_each(|(at, item)| remove(item, &own[at])),
        _ => {}
    }
}
