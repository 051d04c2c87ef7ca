//! Prevents parameter injection through the keys of an object argument.
//!
//! The keys of an exploded object become parameters, and the caller chooses them. A key that names another
//! argument's parameter would bypass that argument's schema.

use std::collections::BTreeMap;

use outrigger_crds::{Location, Style};
use outrigger_formats::{case, excerpt};
use serde_json::Value;

use super::style;
use crate::input::{Argument, InvalidArguments};

/// The reserved parameter names in one part of a request. Empty if no argument there can choose names.
#[derive(Debug, Default)]
pub struct ReservedNames(Option<BTreeMap<String, Vec<Claim>>>);

#[derive(Debug)]
struct Claim {
    name: String,
    owner: Owner,
}

#[derive(Debug, PartialEq)]
pub enum Owner {
    /// The connection or the request template, which sets a fixed value.
    Fixed,
    Pagination,
    Argument(Box<str>),
    /// An exploded object, whose schema declares the name as a property.
    Property(Box<str>),
}

impl ReservedNames {
    pub fn new(arguments: &[Argument], location: Location) -> Self {
        let here = || arguments.iter().filter(|argument| argument.location == location);
        if !here().any(|argument| chooses_names(argument) && argument.may_be_object) {
            return Self(None);
        }
        let mut reserved = Self(Some(BTreeMap::new()));
        for argument in here() {
            let spreads = argument.explode && argument.style != Style::DeepObject && argument.may_be_object;
            let properties = if spreads { argument.schema.property_names() } else { Vec::new() };
            if properties.is_empty() {
                reserved.add(argument.wire_name(), Owner::Argument(argument.name.clone()));
            }
            properties.iter().for_each(|name| reserved.add(name, Owner::Property(argument.name.clone())));
        }
        reserved
    }

    pub fn add(&mut self, name: &str, owner: Owner) {
        if let Some(reserved) = &mut self.0 {
            reserved.entry(canonical(name)).or_default().push(Claim { name: name.into(), owner });
        }
    }

    /// Like [`style::pairs`], but fails if the argument would set a reserved parameter name.
    pub fn pairs(
        &self,
        argument: &Argument,
        value: &Value,
        escape: impl Fn(&str) -> String,
    ) -> Result<Vec<(String, String)>, InvalidArguments> {
        let pairs = style::pairs(argument, value, escape)?;
        if value.is_object() && chooses_names(argument) {
            pairs.iter().try_for_each(|(name, _)| self.check(argument, name))?;
        }
        Ok(pairs)
    }

    pub fn check(&self, argument: &Argument, name: &str) -> Result<(), InvalidArguments> {
        let Some(reserved) = &self.0 else { return Ok(()) };
        let key = canonical(name);
        // `a` and `a[b]` are one parameter to PHP and Rails.
        let around = key.match_indices('[').filter_map(|(end, _)| reserved.get(&key[..=end]));
        let within = reserved.range(key.clone()..).take_while(|(it, _)| it.starts_with(&key));
        let mut rivals = around.chain(within.map(|(_, reserved)| reserved)).flatten();
        let own = Owner::Property(argument.name.clone());
        let is_declared =
            reserved.get(&key).into_iter().flatten().any(|it| it.owner == own && it.name == name);
        let advice = rivals.find_map(|claim| match &claim.owner {
            Owner::Argument(other) if *other == argument.name => None,
            Owner::Pagination | Owner::Property(_) if is_declared => None,
            Owner::Fixed | Owner::Pagination => Some(String::new()),
            Owner::Argument(other) => Some(format!("; pass the argument {other}")),
            Owner::Property(other) => Some(format!("; pass {:?} in {other}", claim.name)),
        });
        let refusal = |advice| format!("may not set {:?}{advice}", excerpt(name, 80));
        advice.map_or(Ok(()), |advice| Err(InvalidArguments::one(&argument.name, refusal(advice))))
    }
}

fn chooses_names(argument: &Argument) -> bool {
    argument.style == Style::DeepObject || (argument.explode && argument.style != Style::Json)
}

/// Normalizes a name so that spellings which some framework treats as equal match, with `[` after each level.
/// ASP.NET ignores case, and PHP reads `.` and a space as `_` and stops at a NUL.
fn canonical(name: &str) -> String {
    let name = name.split('\0').next().unwrap_or_default();
    let levels = name.split(['[', ']']).map(str::trim).filter(|level| !level.is_empty());
    levels.map(|level| case::fold(level).replace(['.', ' '], "_") + "[").collect()
}
