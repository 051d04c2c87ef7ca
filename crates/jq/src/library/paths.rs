//! Sets, updates and deletes values by path. Every jq assignment is rewritten to these operations.

use jaq_core::{Cv, ValT as _, ValX};
use jaq_json::{Rc, Val};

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
            let mut path: Vec<Val> = steps.iter().map(|step| step.0.clone()).collect();
            path.reverse();
            path
        })
    });
    let mut emptied = Vec::new();
    // Collecting the paths first drops their reference to the value, so it can be changed without a copy.
    for path in paths.collect::<std::result::Result<Vec<_>, _>>()? {
        let old = get(&value, &path)?;
        // Detach the part, so that the update need not copy it either. Its slot is refilled or deleted below.
        if matches!(old.0, Val::Arr(_) | Val::Obj(_)) && !path.iter().any(|step| matches!(step, Val::Obj(_)))
        {
            value = set(value, &path, Value::NULL)?;
        }
        match update.run((update_context.clone(), old)).next().transpose()? {
            Some(new) => value = set(value, &path, new)?,
            None => emptied.push(path),
        }
    }
    let emptied: Vec<_> = emptied.iter().map(Vec::as_slice).collect();
    Ok(Value(without(&value.0, &emptied).unwrap_or_default()))
}

fn get(value: &Value, path: &[Val]) -> Result {
    path.iter().try_fold(value.clone(), |value, step| value.index(&Value(step.clone())))
}

/// Implements `setpath`. Missing parents are created, and a short array is padded with nulls.
pub(super) fn set(mut value: Value, path: &[Val], new: Value) -> Result {
    let Some((step, rest)) = path.split_first() else { return Ok(new) };
    let replace = |place: &mut Val, new| set(Value(std::mem::take(place)), rest, new).map(|it| *place = it.0);
    if matches!(value.0, Val::Null) {
        value.0 = if let Val::TStr(_) = step { Val::Obj(Rc::default()) } else { Val::Arr(Rc::default()) };
    }
    match (&mut value.0, step) {
        (Val::Obj(members), Val::TStr(_)) => {
            replace(Rc::make_mut(members).entry(step.clone()).or_default(), new)?
        }
        (Val::Arr(items), Val::Num(index)) => {
            let at = position(index, items.len()).filter(|at| *at <= MAX_INDEX);
            let at = at.ok_or_else(|| Error::str(format_args!("index {index} is out of bounds")))?;
            let items = Rc::make_mut(items);
            items.resize(items.len().max(at + 1), Val::Null);
            replace(&mut items[at], new)?;
        }
        (Val::Arr(items), Val::Obj(slice)) if let Some(bounds) = bounds(slice) => {
            let window = window(bounds, items.len())?;
            let part = set(Value(items[window.clone()].iter().cloned().collect()), rest, new)?;
            Rc::make_mut(items).splice(window, part.items()?.iter().cloned());
        }
        _ => return Err(Error::index(value, Value(step.clone()))),
    }
    Ok(value)
}

pub(super) fn delete(value: Value, paths: &[Val]) -> Result {
    let paths = paths.iter().map(|path| match path {
        Val::Arr(steps) => Ok(&steps[..]),
        other => Err(Value(other.clone()).not("a path")),
    });
    let paths: Vec<_> = paths.collect::<Result<_>>()?;
    let Some(ends) = paths.iter().map(|path| path.split_last()).collect::<Option<Vec<_>>>() else {
        return Ok(Value::NULL);
    };
    for (last, parents) in ends {
        match (get(&value, parents)?, Value(last.clone())) {
            (Value(Val::Null), _) => {}
            (parent, key @ Value(Val::Arr(_))) => return Err(Error::index(parent, key)),
            (parent, key) => _ = parent.index(&key)?,
        }
    }
    Ok(Value(without(&value.0, &paths).unwrap_or_default()))
}
