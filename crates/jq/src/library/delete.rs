//! Deletes several paths at once, so that one deletion does not shift the indices of the next.

use std::{collections::HashMap, ops::Range};

use crate::value::{Object, Value, bounds, position, window};

type Path<'a> = &'a [Value];

/// `value` with `paths` deleted, or `None` if a path is empty and so deletes all of it.
pub(super) fn without(value: &Value, paths: &[Path]) -> Option<Value> {
    let steps: Vec<_> = paths.iter().map(|path| path.split_first()).collect::<Option<_>>()?;
    Some(match value {
        Value::Object(members) if !steps.is_empty() => {
            let mut below: HashMap<usize, Vec<Path>> = HashMap::new();
            for (key, rest) in steps {
                if let Value::String(name) = key
                    && let Some(index) = members.position(name)
                {
                    below.entry(index).or_default().push(rest);
                }
            }
            let kept = members.iter().enumerate().filter_map(|(index, (key, member))| {
                Some((key.clone(), without(member, below.get(&index).map_or(&[], Vec::as_slice))?))
            });
            Object::from_iter(kept).into()
        }
        Value::Array(items) if !steps.is_empty() => {
            let mut below = vec![Vec::new(); items.len()];
            for (indices, rest) in paths.iter().filter_map(|path| resolve(path, 0..items.len())) {
                below[indices].iter_mut().for_each(|paths| paths.push(rest));
            }
            items.iter().zip(below).filter_map(|(item, paths)| without(item, &paths)).collect()
        }
        untouched => untouched.clone(),
    })
}

/// The range of indices in `within` that `path` selects, and the rest of the path.
fn resolve(path: Path<'_>, within: Range<usize>) -> Option<(Range<usize>, Path<'_>)> {
    match path {
        [] => Some((within, path)),
        [Value::Object(slice), rest @ ..] => {
            let inner = window(bounds(slice)?, within.len()).ok()?;
            resolve(rest, within.start + inner.start..within.start + inner.end)
        }
        [Value::Number(index), rest @ ..] => {
            let index = within.start + position(index, within.len()).filter(|at| *at < within.len())?;
            Some((index..index + 1, rest))
        }
        _ => None,
    }
}
