//! Groups an element's children by the member of a JSON object that each becomes.

use std::collections::HashMap;

use outrigger_formats::xml::tree::Element;

use super::types::Complex;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Key<'a> {
    /// The position of a field in its type.
    Field(usize),
    Undeclared(&'a str),
}

type Child<'a> = (Key<'a>, &'a Element);

/// The children of each key are together, and the keys are in the order in which they first came.
pub(super) struct Members<'a>(Vec<Child<'a>>);

impl<'a> Members<'a> {
    /// Leaves out a child that `is_independent`, unless `complex` declares it.
    pub fn new(
        children: impl Iterator<Item = &'a Element>,
        complex: &Complex,
        is_independent: impl Fn(&Element) -> bool,
    ) -> Self {
        let mut keyed = Vec::with_capacity(children.size_hint().1.unwrap_or(0));
        let mut last = 0;
        for child in children {
            match complex.position(&child.name, last) {
                Some(position) => {
                    keyed.push((Key::Field(position), child));
                    last = position;
                }
                None if is_independent(child) => {}
                None => keyed.push((Key::Undeclared(&child.name.local), child)),
            }
        }
        // Children that follow the schema's order are grouped already.
        if !keyed.is_sorted_by_key(|(key, _)| *key) {
            let mut first = HashMap::new();
            for (index, (key, _)) in keyed.iter().enumerate() {
                first.entry(*key).or_insert(index);
            }
            keyed.sort_by_cached_key(|(key, _)| first.get(key).copied());
        }
        Self(keyed)
    }

    /// Each key, with its children.
    pub fn iter(&self) -> impl Iterator<Item = (Key<'a>, &[Child<'a>])> {
        self.0.chunk_by(|one, next| one.0 == next.0).map(|children| (children[0].0, children))
    }
}
