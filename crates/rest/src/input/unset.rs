//! Tells the two meanings of null apart in a value that an expression makes for an XML body.
//!
//! An empty element is read as null, and must be written back. An unset argument or a missing member is null
//! too, and must be left out. jq cannot tell them apart, so the expression runs again on data whose null members
//! are removed, and on data in which they are marked. A null is the data's if it then vanishes or has the mark.

use outrigger_jq::{self as jq, Evaluate, Expression};
use serde_json::{Map, Value};

const MARK: &str = "<empty>";
/// Either run may fail, since the expression was not written for such data. The other one then decides.
const BEFORE: &str = r#"[., $args, $steps, $item] as $data | def run(change): [$data
    | walk(if type == "object" then with_entries(if .value == null then change end) end)
    | .[1] as $args | .[2] as $steps | .[3] as $item | .[0] | ("#;
const AFTER: &str = r#")] | if length == 1 then .[0] end; def marked: run(.value = {"<empty>": true});
    try [run(empty), (try marked catch null)] catch [null, marked]"#;

/// Removes the null members of `value` that `expression` did not take from its data.
pub(crate) async fn leave_out(
    value: &mut Value,
    expression: &Expression,
    args: &Map<String, Value>,
    evaluator: &impl Evaluate,
) -> Result<(), jq::Error> {
    if has_null(value) {
        let runs = match expression.reads_steps() || args.values().any(has_null) {
            true => Box::pin(expression.within(BEFORE, AFTER).value(args, evaluator)).await?,
            false => Value::Null,
        };
        remove(value, &runs[0], &runs[1]);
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

fn remove(value: &mut Value, removed: &Value, marked: &Value) {
    match value {
        Value::Object(members) => members.retain(|key, member| {
            remove(member, &removed[key], &marked[key]);
            let has_vanished = removed.as_object().is_some_and(|it| !it.contains_key(key));
            !member.is_null() || has_vanished || marked[key][MARK] == true
        }),
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(at, item)| remove(item, &removed[at], &marked[at]));
        }
        _ => {}
    }
}
