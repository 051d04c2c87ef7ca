//! Finds the field names that a query reads, as it spells them out.

use std::collections::BTreeSet;

use jaq_core::{load::parse::Term, path::Part};

use crate::{lower::children, simple::text};

pub(super) fn collect(term: &mut Term<&str>, names: &mut BTreeSet<String>) {
    match term {
        Term::Path(_, parts) => names.extend(parts.0.iter().filter_map(|(part, _)| match part {
            Part::Index(key) => text(key),
            Part::Range(..) => None,
        })),
        Term::Obj(members) => {
            names
                .extend(members.iter().filter(|(_, value)| value.is_none()).filter_map(|(key, _)| text(key)));
        }
        // A field that is assigned need not exist.
        Term::Call("!modify", arguments) => {
            return arguments.iter_mut().skip(1).for_each(|it| collect(it, names));
        }
        _ => {}
    }
    children(term).into_iter().for_each(|child| collect(child, names));
}
