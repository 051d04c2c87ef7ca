//! Watches for fields that a program looks up and never finds. jq reads a misspelt one as null, with no error.

use std::cell::{Cell, RefCell};

use super::{Text, Value};

thread_local! {
    /// The names that no lookup has found a value for, and whether some object lacked each.
    static UNFOUND: RefCell<Vec<(Text, bool)>> = const { RefCell::new(Vec::new()) };
    /// Most programs find all their fields in the first record, and then a lookup tests only this.
    static IS_WATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, and gives those of `names` that an object lacked and that none had a value for.
pub(crate) fn missing<'a, T>(
    names: impl Iterator<Item = &'a str>,
    work: impl FnOnce() -> T,
) -> (T, Vec<String>) {
    UNFOUND.set(names.map(|name| (name.into(), false)).collect());
    IS_WATCHING.set(true);
    let result = work();
    IS_WATCHING.set(false);
    let missing = UNFOUND.take().into_iter().filter(|(_, was_lacking)| *was_lacking);
    (result, missing.map(|(name, _)| name.as_str().into()).collect())
}

#[inline]
pub(super) fn note<'a>(name: &Text, found: Option<&'a Value>) -> Option<&'a Value> {
    if IS_WATCHING.get() {
        update(name, found);
    }
    found
}

#[cold]
fn update(name: &Text, found: Option<&Value>) {
    UNFOUND.with_borrow_mut(|unfound| {
        let Some(position) = unfound.iter().position(|(watched, _)| watched == name) else { return };
        match found {
            None => unfound[position].1 = true,
            // The null may be the program's own copy of a missing field.
            Some(Value::Null) => {}
            Some(_) => drop(unfound.remove(position)),
        }
        IS_WATCHING.set(!unfound.is_empty());
    });
}
