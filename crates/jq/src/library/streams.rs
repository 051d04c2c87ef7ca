//! The native functions that consume the outputs of a filter.

use std::iter;

use jaq_core::{
    Cv, Native, ValX,
    native::{Fun, v},
};

use super::Data;
use crate::value::Value;

pub(super) fn empty() -> Fun<Data> {
    ("empty", v(0), Native::new(|_| Box::new(iter::empty())).with_paths(|_| Box::new(iter::empty())))
}

pub(super) fn map<'a>((mut context, input): Cv<'a, Data>) -> ValX<'a, Value> {
    let (filter, context) = context.pop_fun();
    let mut outputs = Vec::new();
    for item in input.into_children()? {
        for output in filter.run((context.clone(), item)) {
            outputs.push(output?);
        }
    }
    Ok(outputs.into())
}

pub(super) fn last_or_null<'a>((mut context, input): Cv<'a, Data>) -> ValX<'a, Value> {
    let (filter, context) = context.pop_fun();
    filter.run((context, input)).try_fold(Value::Null, |_, output| output)
}
