//! Works out, once for a document, what its types demand of a caller and which of them answers can hold.

use outrigger_rest::soap::types::{Complex, Content, Field, Presence, TypeId, Types};

/// For each type, whether a value can be refused for a field that it lacks, at any depth.
pub(super) fn demanding(types: &Types) -> Vec<bool> {
    let mut holders = vec![Vec::new(); types.list.len()];
    for id in 0..types.list.len() {
        within(types, id).for_each(|inner| holders[inner].push(id));
    }
    let demands = |id: &TypeId| {
        (types[*id].is_abstract && !types[*id].subtypes.is_empty())
            || fields(types, *id).iter().any(|field| field.presence == Presence::Required)
    };
    reachable(types, (0..types.list.len()).filter(demands).collect(), |id| holders[id].clone())
}

/// For each type, whether one of `answers` can hold a value of it.
pub(super) fn readable<'a>(types: &Types, answers: impl Iterator<Item = &'a Complex>) -> Vec<bool> {
    let kinds = answers.flat_map(|answer| &answer.fields).map(|field| field.kind);
    reachable(types, kinds.collect(), |id| within(types, id).collect())
}

fn reachable(types: &Types, mut pending: Vec<TypeId>, next: impl Fn(TypeId) -> Vec<TypeId>) -> Vec<bool> {
    let mut found = vec![false; types.list.len()];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut found[id], true) {
            pending.extend(next(id));
        }
    }
    found
}

/// The types of a type's fields, and its subtypes.
fn within(types: &Types, id: TypeId) -> impl Iterator<Item = TypeId> {
    fields(types, id).iter().map(|field| field.kind).chain(types[id].subtypes.iter().copied())
}

fn fields(types: &Types, id: TypeId) -> &[Field] {
    match &types[id].content {
        Content::Complex(complex) => &complex.fields,
        Content::Array(item) => std::slice::from_ref(item),
        Content::Any | Content::Simple(..) | Content::Missing(_) => &[],
    }
}
