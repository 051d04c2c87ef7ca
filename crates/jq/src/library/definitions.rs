//! The part of the standard library that is written in jq. A program is compiled with only what it calls.
//!
//! Compiling all of it takes 10 to 30 times as long as compiling a usual program this way.

use std::{collections::HashSet, sync::LazyLock};

use jaq_core::load::{
    self,
    parse::{Def, Term},
};

use super::{WITHHELD, own};
use crate::lower;

/// A function's name and its number of arguments.
type Signature<'s> = (&'s str, usize);

/// Each lowered definition, with the functions that it calls.
static DEFINITIONS: LazyLock<Vec<(Def, Vec<Signature<'static>>)>> = LazyLock::new(|| {
    // A definition shadows earlier and native ones, so jaq's are dropped if `own` has them.
    let replaced: Vec<_> = own().map(|(name, arguments, _)| (name, arguments.len())).collect();
    let jaq = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
    let jaq = jaq.filter(|it| !WITHHELD.contains(&it.name) && !replaced.contains(&(it.name, it.args.len())));
    let prelude =
        load::parse(include_str!("../prelude.jq"), |parser| parser.defs()).expect("the prelude parses");
    let lowered = jaq.chain(prelude).map(|mut definition| {
        lower::term(&mut definition.body);
        let mut calls = Vec::new();
        find_calls(&mut definition.body, &mut calls);
        (definition, calls)
    });
    lowered.collect()
});

/// The definitions that `term` may call, directly or not, in the library's order.
pub(crate) fn definitions_for<'s>(term: &mut Term<&'s str>) -> Vec<Def<&'s str>> {
    let mut calls = Vec::new();
    find_calls(term, &mut calls);
    let mut wanted: HashSet<_> = calls.into_iter().collect();
    let mut needed = Vec::new();
    // A call means the last definition of its name that does not come after it.
    for (definition, calls) in DEFINITIONS.iter().rev() {
        let signature = (definition.name, definition.args.len());
        if wanted.remove(&signature) {
            wanted.extend(calls.iter().filter(|call| **call != signature));
            needed.push(definition.clone());
        }
    }
    needed.reverse();
    needed
}

fn find_calls<'s>(term: &mut Term<&'s str>, calls: &mut Vec<Signature<'s>>) {
    match term {
        Term::Call(name, arguments) => calls.push((name, arguments.len())),
        Term::Str(Some(format), _) => calls.push((format, 0)),
        _ => {}
    }
    lower::children(term).into_iter().for_each(|child| find_calls(child, calls));
}
