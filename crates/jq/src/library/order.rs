//! Sorts and groups an array by keys that are already computed, one for each item.
//!
//! Sorting 1,000 records with jaq's functions, which allocate an array for each key, takes ten times as long.

use std::mem::take;

use jaq_core::{Cv, ValX};

use super::Data;
use crate::value::{Result, Value};

/// The key of each item, which is the array of the filter's outputs. If every such array has one value, those
/// values are the keys, since they sort the same.
pub(super) fn keys<'a>((mut context, input): Cv<'a, Data>) -> ValX<'a, Value> {
    let (filter, context) = context.pop_fun();
    let (mut outputs, mut counts) = (Vec::new(), Vec::new());
    for item in input.items()? {
        let before = outputs.len();
        for output in filter.run((context.clone(), item.clone())) {
            outputs.push(output?);
        }
        counts.push(outputs.len() - before);
    }
    if counts.iter().all(|count| *count == 1) {
        return Ok(outputs.into());
    }
    let mut outputs = outputs.into_iter();
    Ok(counts.into_iter().map(|count| outputs.by_ref().take(count).collect()).collect())
}

pub(super) fn sort(array: Value, keys: &[Value]) -> Result {
    let mut items = into_items(array, keys)?;
    Ok(sorted(keys).into_iter().map(|at| take(&mut items[at])).collect())
}

pub(super) fn group(array: Value, keys: &[Value]) -> Result {
    let mut items = into_items(array, keys)?;
    Ok(map_groups(keys, |group| group.iter().map(|at| take(&mut items[*at])).collect()))
}

pub(super) fn unique(array: Value, keys: &[Value]) -> Result {
    let items = array.items()?;
    Ok(map_groups(keys, |group| items.get(group[0]).cloned().unwrap_or_default()))
}

/// The first of the least items.
pub(super) fn min(array: &Value, keys: &[Value]) -> Result {
    let least =
        keys.iter().zip(array.items()?).reduce(|best, next| if next.0 < best.0 { next } else { best });
    Ok(least.map(|(_, item)| item.clone()).unwrap_or_default())
}

/// The last of the greatest items.
pub(super) fn max(array: &Value, keys: &[Value]) -> Result {
    let most = keys.iter().zip(array.items()?).reduce(|best, next| if next.0 < best.0 { best } else { next });
    Ok(most.map(|(_, item)| item.clone()).unwrap_or_default())
}

fn into_items(array: Value, keys: &[Value]) -> Result<Vec<Value>> {
    if array.items()?.len() == keys.len() {
        array.into_children()
    } else {
        Err(array.not("one item per key"))
    }
}

fn map_groups(keys: &[Value], each: impl FnMut(&[usize]) -> Value) -> Value {
    sorted(keys).chunk_by(|a, b| keys[*a] == keys[*b]).map(each).collect()
}

/// The positions of `keys` in sorted order. Equal keys keep their order.
fn sorted(keys: &[Value]) -> Vec<usize> {
    let mut order: Vec<_> = keys.iter().map(rank).zip(0..).collect();
    // Integers sort several times faster than values, and they settle most of the order.
    order.sort_by_key(|(rank, _)| *rank);
    for tied in order.chunk_by_mut(|a, b| a.0 == b.0) {
        tied.sort_by_key(|(_, at)| &keys[*at]);
    }
    order.into_iter().map(|(_, at)| at).collect()
}

/// A value of lower rank sorts first. The highest bits are its type, and the rest are how it starts.
fn rank(value: &Value) -> u128 {
    let (kind, start) = match value {
        Value::Null => (0, 0),
        Value::Bool(_) => (1, 0),
        Value::Number(number) => (2, u128::from(float_rank(number.float())) << 64),
        Value::String(text) => (3, text.prefix()),
        Value::Array(items) => (4, items.first().map_or(0, rank)),
        Value::Object(_) => (5, 0),
    };
    kind << 125 | start >> 3
}

fn float_rank(float: f64) -> u64 {
    match float {
        _ if float.is_nan() => 0,
        ..0.0 => !float.to_bits(),
        // This also gives the two zeros one rank.
        _ => float.to_bits() | 1 << 63,
    }
}
