//! Finds the field names that a query expects of its data. jq reads a misspelt one as null, with no error.

use std::collections::BTreeSet;

use jaq_core::{load::parse::Term, path::Part};

use crate::{lower::children, simple::text};

/// The fields that builtins make: `to_entries`, `match` and `css`.
const OF_BUILTINS: &str = "key value offset length string captures name text attributes html";

#[derive(Default)]
struct Names {
    read: BTreeSet<String>,
    /// Keys, assigned paths and strings, any of which may make a field.
    made: String,
}

pub(super) fn expected(term: &mut Term<&str>) -> BTreeSet<String> {
    let mut names = Names::default();
    names.collect(term, false);
    let Names { mut read, made } = names;
    let words =
        BTreeSet::from_iter(made.split(|c: char| !c.is_alphanumeric() && c != '_').chain(made.lines()));
    read.retain(|name| !words.contains(&**name));
    read
}

impl Names {
    fn collect(&mut self, term: &mut Term<&str>, is_assigned: bool) {
        match term {
            Term::Path(head, parts) if !is_assigned => {
                self.collect(head, false);
                for (part, _) in &mut parts.0 {
                    if let Part::Index(key) = part {
                        self.key(key);
                    }
                }
            }
            Term::Obj(members) => members.iter_mut().for_each(|(key, value)| match value {
                Some(value) => [key, value].into_iter().for_each(|term| self.collect(term, false)),
                None => self.key(key),
            }),
            Term::Call("!modify", arguments) => {
                arguments.iter_mut().enumerate().for_each(|(index, term)| self.collect(term, index == 0));
            }
            // What a tool is given makes no field of what it gives.
            Term::Call("call" | "records", arguments) => {
                let made = self.made.len();
                arguments.iter_mut().take(2).for_each(|term| self.collect(term, false));
                self.made.truncate(made);
            }
            _ => {
                let made = match term {
                    Term::Call("to_entries" | "with_entries" | "match" | "css", _) => {
                        Some(OF_BUILTINS.into())
                    }
                    Term::Var(name) => Some(name.to_string()),
                    _ => text(term),
                };
                self.made.extend(made.map(|text| text + "\n"));
                children(term).into_iter().for_each(|child| self.collect(child, is_assigned));
            }
        }
    }

    fn key(&mut self, key: &mut Term<&str>) {
        match text(key) {
            Some(name) => _ = self.read.insert(name),
            None => self.collect(key, false),
        }
    }
}
