//! Sets, updates and deletes values by path. Every jq assignment is rewritten to these operations.

use std::rc::Rc;

use jaq_core::{Cv, ValT as _, ValX};

use super::{Data, delete::without};
use crate::value::{Error, Result, Value, bounds, position, window};

/// jq refuses to pad an array beyond this.
const MAX_INDEX: usize = (1 << 29) - 1;

/// Implements `paths |= update`. Each path gets the update's first output, or is deleted if there is none.
pub(super) fn modify<'a>((mut context, mut value): Cv<'a, Data>) -> ValX<'a, Value> {
    let (update, update_context) = context.pop_fun();
    let (paths, paths_context) = context.pop_fun();
    let paths = paths.paths((paths_context, (value.clone(), Default::default()))).map(|found| {
        found.map(|(_, steps)| {
            let mut path: Vec<Value> = steps.iter().cloned().collect();
            path.reverse();
            path
        })
    });
    let mut emptied = Vec::new();
    // Collecting the paths first drops their reference to the value, so it can be changed without a copy.
    for path in paths.collect::<std::result::Result<Vec<_>, _>>()? {
        let old = get(&value, &path)?;
        // Detach the part, so that the update need not copy it either. Its slot is refilled or deleted below.
        if matches!(old, Value::String(_) | Value::Array(_) | Value::Object(_))
            && !path.iter().any(|step| matches!(step, Value::Object(_)))
        {
            value = set(value, &path, Value::Null)?;
        }
        match update.run((update_context.clone(), old)).next().transpose()? {
            Some(new) => value = set(value, &path, new)?,
            None => emptied.push(path),
        }
    }
    let emptied: Vec<_> = emptied.iter().map(Vec::as_slice).collect();
    Ok(if emptied.is_empty() { value } else { without(&value, &emptied).unwrap_or_default() })
}

fn get(value: &Value, path: &[Value]) -> Result {
    path.iter().try_fold(value.clone(), |value, step| value.index(step))
}

/// Implements `setpath`. Missing parents are created, and a short array is padded with nulls.
pub(super) fn set(mut value: Value, path: &[Value], new: Value) -> Result {
    let Some((step, rest)) = path.split_first() else { return Ok(new) };
    let replace = |place: &mut Value, new| set(std::mem::take(place), rest, new).map(|it| *place = it);
    if matches!(value, Value::Null) {
        value = if let Value::String(_) = step {
            Value::Object(Rc::default())
        } else {
            Value::Array(Rc::default())
        };
    }
    match (&mut value, step) {
        (Value::Object(members), Value::String(name)) => replace(Rc::make_mut(members).entry(name), new)?,
        (Value::Array(items), Value::Number(index)) => {
            let at = position(index, items.len()).filter(|at| *at <= MAX_INDEX);
            let at = at.ok_or_else(|| Error::str(format_args!("index {step} is out of bounds")))?;
            let items = Rc::make_mut(items);
            items.resize(items.len().max(at + 1), Value::Null);
            replace(&mut items[at], new)?;
        }
        (Value::Array(items), Value::Object(slice)) if let Some(bounds) = bounds(slice) => {
            let window = window(bounds, items.len())?;
            let part = set(items[window.clone()].to_vec().into(), rest, new)?;
            Rc::make_mut(items).splice(window, part.items()?.iter().cloned());
        }
        _ => return Err(Error::index(value, step.clone())),
    }
    Ok(value)
}

pub(super) fn delete(value: Value, paths: &[Value]) -> Result {
    let paths = paths.iter().map(|path| match path {
        Value::Array(steps) => Ok(&steps[..]),
        other => Err(other.not("a path")),
    });
    let paths: Vec<_> = paths.collect::<Result<_>>()?;
    let Some(ends) = paths.iter().map(|path| path.split_last()).collect::<Option<Vec<_>>>() else {
        return Ok(Value::Null);
    };
    for (last, parents) in ends {
        match (get(&value, parents)?, last) {
            (Value::Null, _) => {}
            (parent, key @ Value::Array(_)) => return Err(Error::index(parent, key.clone())),
            (parent, key) => _ = parent.index(key)?,
        }
    }
    Ok(without(&value, &paths).unwrap_or_default())
}
