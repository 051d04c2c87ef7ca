//! `delpaths` as jq has it. jaq's own reorders keys, shifts indices as it goes, and fails on a path that
//! is not there.

use std::{collections::HashMap, ops::Range};

use jaq_json::Val;

type Path<'a> = &'a [Val];

/// `value` without anything that `paths` lead to, or nothing if `paths` is not an array of arrays.
pub(super) fn delete_paths(value: &Val, paths: &Val) -> Option<Val> {
    let paths: Vec<_> = array(paths)?.iter().map(array).collect::<Option<_>>()?;
    Some(without(value, &paths).unwrap_or_default())
}

fn array(value: &Val) -> Option<&[Val]> {
    if let Val::Arr(items) = value { Some(items) } else { None }
}

/// What is left of `value`, if anything.
fn without(value: &Val, paths: &[Path]) -> Option<Val> {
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

/// The items among `window` that `path` leads through, and the rest of the path.
fn resolve(path: Path<'_>, window: Range<usize>) -> Option<(Range<usize>, Path<'_>)> {
    let position = |value: &Val| {
        let Val::Num(number) = value else { return None };
        let offset = number.as_isize()?;
        Some(if offset < 0 { window.end } else { window.start }.cast_signed().saturating_add(offset))
    };
    match path {
        [] => Some((window, path)),
        [Val::Obj(slice), rest @ ..] => {
            let bound = |name: &'static str, open: usize| {
                let position = slice.get(&Val::utf8_str(name)).and_then(position);
                position.map_or(open, |at| usize::try_from(at).unwrap_or(0).clamp(window.start, window.end))
            };
            let start = bound("start", window.start);
            resolve(rest, start..bound("end", window.end).max(start))
        }
        [index, rest @ ..] => {
            let index = usize::try_from(position(index)?).ok().filter(|index| window.contains(index))?;
            Some((index..index + 1, rest))
        }
    }
}
