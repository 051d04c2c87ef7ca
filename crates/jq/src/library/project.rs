//! The functions that `optimize` puts in place of paths and object constructions.
//!
//! A template describes a term that only picks parts of its input. It is the array of keys for a path such as
//! `.a[0]`, and an object of templates for a construction such as `{id, city: .address.city}`.

use jaq_core::{
    Cv, Native, ValT as _,
    box_iter::box_once,
    native::{self, Fun, bome, v},
};

use super::Data;
use crate::value::{Error, Result, Value};

/// The most members that `!object` takes.
pub(crate) const MAX_MEMBERS: usize = 32;

pub(super) fn functions() -> impl Iterator<Item = Fun<Data>> {
    let project = Native::<Data>::new(|(mut context, input)| bome(apply(&input, &context.pop_var())));
    let project = project.with_paths(|(mut context, (input, path))| {
        let template = context.pop_var();
        let found = match &template {
            Value::Array(keys) => apply(&input, &template).map(|it| (it, path.extend(keys.iter().cloned()))),
            _ => Err(Error::path_expr(input)),
        };
        box_once(found.map_err(Into::into))
    });
    let index = Native::<Data>::new(|(mut context, input)| bome(input.index(&context.pop_var())));
    let index = index.with_paths(|(mut context, (input, path))| {
        let key = context.pop_var();
        box_once(input.index(&key).map(|it| (it, path.cons(key))).map_err(Into::into))
    });
    let objects =
        (1..=MAX_MEMBERS).map(|count| native::run::<Data>(("!object", v(count + 1), |cv| bome(object(cv)))));
    [("!project", v(1), project), ("!index", v(1), index)].into_iter().chain(objects)
}

/// Implements `map` of a template.
pub(super) fn each(input: &Value, template: &Value) -> Result {
    apply_all(input.children()?.iter().map(|item| (item, template))).map(Value::from)
}

#[inline]
fn apply(input: &Value, template: &Value) -> Result {
    match template {
        Value::Object(members) => {
            let values = apply_all(members.values().iter().map(|member| (input, member)))?;
            Ok(members.with_values(values).into())
        }
        path => path.items()?.iter().try_fold(input, Value::child).cloned(),
    }
}

/// Unlike `collect` into a `Result`, this allocates once and exactly.
fn apply_all<'a>(pairs: impl ExactSizeIterator<Item = (&'a Value, &'a Value)>) -> Result<Vec<Value>> {
    let mut values = Vec::with_capacity(pairs.len());
    for (input, template) in pairs {
        values.push(apply(input, template)?);
    }
    Ok(values)
}

/// Implements `!object(value; …; shape)`, which has the keys of the object `shape`.
fn object((mut context, _): Cv<'_, Data>) -> Result {
    let shape = context.pop_var();
    let Value::Object(shape) = &shape else { return Err(shape.not("an object")) };
    let mut values: Vec<_> = (0..shape.len()).map(|_| context.pop_var()).collect();
    values.reverse();
    Ok(shape.with_values(values).into())
}
