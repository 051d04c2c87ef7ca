//! Builds a shape from a graph of types, which may be cyclic and far too large to expand in full.

use std::{
    collections::{BTreeMap, HashSet},
    hash::Hash,
    iter,
    rc::Rc,
};

use super::{Kinds, Path, Shape};

const MAX_DEPTH: usize = 12;
const MAX_FIELDS: usize = 2000;
/// The limit on the work for one shape: a unit for each part, and one for each 64 bytes of a path.
const MAX_COST: usize = 20_000;

/// One thing that a type says about its values.
pub enum Part<'a, T> {
    Kind(Kinds),
    Field(&'a str, T),
    /// The type of every field of a map.
    AnyField(T),
    Items(T),
    /// Another type that the same value has, or may have.
    Also(T),
}

/// The types that a value is declared with, and those of the values that hold it.
struct Declared<T> {
    types: Vec<T>,
    holder: Option<Rc<Self>>,
}

type Level<T> = BTreeMap<Path, Declared<T>>;

/// The shape of `root`, level by level. A level that would pass a limit is left out whole, so that the result
/// does not depend on the order of fields.
pub fn explore<'a, T: Copy + Eq + Hash>(root: T, parts: impl Fn(T) -> Vec<Part<'a, T>>) -> Shape {
    let (mut shape, mut cost) = (Shape::default(), 0);
    let mut level = Level::from([(Path::root(), Declared { types: vec![root], holder: None })]);
    for depth in 0.. {
        let (mut next, mut found) = (Level::new(), Vec::new());
        for (path, declared) in level {
            let kinds = describe(&path, declared, &parts, &mut next, &mut cost);
            found.push((path, kinds));
        }
        let is_last = depth == MAX_DEPTH || shape.0.len() + found.len() + next.len() > MAX_FIELDS;
        for (path, kinds) in found {
            let is_cut = is_last && (kinds.overlaps(Kinds::OBJECT) || kinds.overlaps(Kinds::ARRAY));
            shape.0.insert(path, if is_cut || cost > MAX_COST { Kinds::default() } else { kinds });
        }
        if is_last || cost > MAX_COST || next.is_empty() {
            break;
        }
        level = next;
    }
    shape
}

/// Returns the kinds of the value at `path`, and adds what it holds to `next`.
fn describe<'a, T: Copy + Eq + Hash>(
    path: &Path,
    declared: Declared<T>,
    parts: &impl Fn(T) -> Vec<Part<'a, T>>,
    next: &mut Level<T>,
    cost: &mut usize,
) -> Kinds {
    let mut holders = iter::successors(declared.holder.as_deref(), |it| it.holder.as_deref());
    if holders.any(|holder| holder.types == declared.types) {
        // A recursive type has nothing new to say the second time.
        return Kinds::default();
    }
    let (mut pending, mut seen, mut kinds) = (declared.types.clone(), HashSet::new(), Kinds::default());
    let holder = Some(Rc::new(declared));
    while let Some(each) = pending.pop().filter(|_| *cost <= MAX_COST) {
        for part in seen.insert(each).then(|| parts(each)).into_iter().flatten() {
            *cost += 1;
            let (kind, inner) = match part {
                _ if *cost > MAX_COST => break,
                Part::Kind(kind) => (kind, None),
                Part::Field(name, inner) => (Kinds::OBJECT, Some((path.field(name), inner))),
                Part::AnyField(inner) => (Kinds::OBJECT, Some((path.any_field(), inner))),
                Part::Items(inner) => (Kinds::ARRAY, Some((path.items(), inner))),
                Part::Also(other) => {
                    pending.push(other);
                    continue;
                }
            };
            kinds |= kind;
            if let Some((path, inner)) = inner {
                *cost += path.bytes() / 64;
                let new = || Declared { types: Vec::new(), holder: holder.clone() };
                next.entry(path).or_insert_with(new).types.push(inner);
            }
        }
    }
    kinds
}
