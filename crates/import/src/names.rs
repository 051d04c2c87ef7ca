//! Generates tool and argument names that every MCP client accepts.

use std::collections::{HashMap, HashSet};

use super::candidate::Candidate;

const MAX_LENGTH: usize = 64;

pub(super) fn in_tool_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

fn in_argument_name(c: char) -> bool {
    in_tool_name(c) || c == '.'
}

/// Gives each operation a tool name. Grants refer to names, so reordering the document must never move a name
/// to another operation. Collisions are therefore resolved with a hash suffix, not a counter.
pub(super) fn name_tools(operations: Vec<&mut Candidate<'_>>) {
    let wanted: Vec<String> = operations.iter().map(|operation| wanted_name(operation)).collect();
    let mut claims = HashMap::<(&str, bool), usize>::new();
    for (operation, name) in operations.iter().zip(&wanted) {
        *claims.entry((name, operation.id == Some(name))).or_default() += 1;
    }
    for (operation, name) in operations.into_iter().zip(&wanted) {
        let verbatim = operation.id == Some(name);
        let alone = claims[&(&**name, verbatim)] == 1 && (verbatim || !claims.contains_key(&(name, true)));
        operation.name = if alone && name.len() <= MAX_LENGTH {
            name.clone()
        } else {
            with_hash(name, &format!("{} {}", operation.verb, operation.path))
        };
    }
}

fn wanted_name(operation: &Candidate<'_>) -> String {
    match operation.id.filter(|id| id.contains(|c: char| c.is_ascii_alphanumeric())) {
        Some(id) => words(id, in_tool_name),
        None => words(&format!("{} {}", operation.verb, operation.path), in_tool_name),
    }
}

/// Joins the runs of allowed characters with `_`.
pub(super) fn words(text: &str, allowed: fn(char) -> bool) -> String {
    text.split(|c| !allowed(c)).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// Appends the FNV-1a hash of `identity` to the ASCII `name`. The hash is part of the public contract, so it
/// cannot be the standard library's, which may change.
fn with_hash(name: &str, identity: &str) -> String {
    let hash = identity
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{}_{hash:08x}", shortened(name, MAX_LENGTH - 9))
}

/// Shortens a name by cutting words from the middle, since the first is the verb and the last the object.
fn shortened(name: &str, length: usize) -> String {
    if name.len() <= length {
        return name.into();
    }
    let start = name[..length / 2].split_inclusive('_').next().unwrap_or_default();
    let end = &name[name.len() - (length - start.len())..];
    format!("{start}{}", end.split_once('_').filter(|_| start.ends_with('_')).map_or(end, |(_, words)| words))
}

/// Gives each argument a unique, valid name, from its name on the wire and its location. If several share a
/// valid wire name, the first keeps it.
pub(super) fn of_arguments(arguments: &[(&str, &str)]) -> Vec<String> {
    let mut used = HashSet::new();
    let mut claim = |name: &str| {
        (1..=MAX_LENGTH).contains(&name.len())
            && name.chars().all(in_argument_name)
            && used.insert(name.to_owned())
    };
    let kept: Vec<bool> = arguments.iter().map(|(wire, _)| claim(wire)).collect();
    let name = |(&(wire, location), kept): (&(&str, &str), bool)| {
        if kept {
            return wire.to_owned();
        }
        let alias = alias(wire);
        let stem = if alias.is_empty() { location } else { &alias };
        let readable =
            [alias.clone(), format!("{alias}_{location}")].into_iter().filter(|_| !alias.is_empty());
        let hashed = (0..).map(|attempt| with_hash(stem, &format!("{location} {wire} {attempt}")));
        readable.chain(hashed).find(|name| claim(name)).unwrap_or_default()
    };
    arguments.iter().zip(kept).map(name).collect()
}

/// Makes a wire name valid. Operators become words, so that `StartTime<` and `StartTime>` stay distinct.
fn alias(wire: &str) -> String {
    let signs = [("<=", " lte "), (">=", " gte "), ("<", " lt "), (">", " gt "), ("!", " not ")];
    let spelt = signs.iter().fold(wire.to_owned(), |name, (sign, word)| name.replace(sign, word));
    words(&spelt, in_argument_name)
}
