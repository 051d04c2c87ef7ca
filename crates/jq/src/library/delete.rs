//! Deletes several paths at once, so that one deletion does not shift the indices of the next.

use std::{collections::HashMap, ops::Range};

use jaq_json::Val;

use crate::value::{bounds, position, window};

type Path<'a> = &'a [Val];

/// `value` with `paths` deleted, or `None` if a path is empty and so deletes all of it.
pub(super) fn without(value: &Val, paths: &[Path]) -> Option<Val> {
    let steps: Vec<_> = paths.iter().map(|path| path.split_first()).collect::<Option<_>>()?;
    Some(match value {
        Val::Obj(members) if !steps.is_empty() => {
            let mut below: HashMap<usize, Vec<Path>> = HashMap::new();
            for (key, rest) in steps {
                if let Some(index) = members.get_index_of(key) {
                    below.entry(index).or_default().push(rest);
                }
            }
            let kept = members.iter().enumerate().filter_map(|(index, (key, member))| {
                Some((key.clone(), without(member, below.get(&index).map_or(&[], Vec::as_slice))?))
            });
            Val::obj(kept.collect())
        }
        Val::Arr(items) if !steps.is_empty() => {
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
        [Val::Obj(slice), rest @ ..] => {
            let inner = window(bounds(slice)?, within.len()).ok()?;
            resolve(rest, within.start + inner.start..within.start + inner.end)
        }
        [Val::Num(index), rest @ ..] => {
            let index = within.start + position(index, within.len()).filter(|at| *at < within.len())?;
            Some((index..index + 1, rest))
        }
        _ => None,
    }
}
