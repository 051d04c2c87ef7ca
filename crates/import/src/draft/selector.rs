//! Recognizes selectors: the values, such as `action=delete`, that choose one of several operations at a URL.
//!
//! A selector is fixed in a tool, and requests whose selectors differ never become one tool.

use std::collections::HashSet;

use outrigger_crds::Effect;

use super::{
    address::Address,
    secrets::Secrets,
    verbs,
    words::{folded, is_among, mentions, words},
};
use crate::recording::{Pair, Recording};

/// Names whose value is the operation.
const ACTIONS: &str = "action act op operation cmd command do task method func function fn verb wsfunction \
    operationname methodname subaction fuseaction handler eventtarget aktion accion acao azione actie akcja";
/// Names whose value is a part of the operation's address.
const PLACES: &str = "module controller route restroute jsonrpc apiversion version format";
/// Names that are selectors if their value is a word, as in `index.php?page=orders`.
const VIEWS: &str = "page view template mode option service request event dispatch call endpoint";
/// Names that are selectors if their value has a verb or is a route, as in `a=edit` and `r=order/index`.
const VAGUE: &str = "a c f m r t x what type job step submit button btn";
/// Names whose value is whatever a person typed, even if that is `delete`.
const FREE_TEXT: &str = "q s query search term keyword text name title tag label";
/// Names whose value names a field, a state or a place, as in `sort=delete_time`.
const REFERENCES: &str = "sort sortby order orderby field fields select expand filter status state file filename \
    path url next redirect";
const METHOD_OVERRIDES: [&str; 3] = ["xhttpmethod", "xhttpmethodoverride", "xmethodoverride"];
const MAX_BYTES: usize = 120;
const MAX_LABEL_WORDS: usize = 5;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub(super) struct Selector {
    pub name: String,
    pub value: String,
}

impl Selector {
    pub fn new(name: &str, value: &str) -> Self {
        Self { name: name.into(), value: value.into() }
    }

    /// The selector that a query parameter or form field is, if any.
    pub fn of_pair(pair: &Pair, secrets: &Secrets) -> Option<Self> {
        let Pair { name, value, .. } = pair;
        // A button has its label as its value, as in `delete=Delete`.
        let is_named_twice = words(value).first().is_some_and(|word| words(name).contains(word));
        let is_one = match () {
            () if pair.is_disabled || pair.is_file => false,
            () if pair.is_flag => {
                is_plain(name, secrets) && name.trim_start_matches('/').starts_with(char::is_alphabetic)
            }
            () if !is_plain(value, secrets) => false,
            () if pair.selects || deletes(name, value) => true,
            () if is_among(VAGUE, name) => {
                is_word(value) && (value.contains('/') || verbs::of_action(value).is_some())
            }
            () if is_named_twice && verbs::of_command(value).is_some() => true,
            () => is_selecting(name) || (is_word(value) && is_among(VIEWS, name)),
        };
        is_one.then(|| Self::new(name, value))
    }

    /// The selector that a member of a JSON object or an XML element is, if any.
    pub fn of_member(name: &str, value: &str, secrets: &Secrets) -> Option<Self> {
        let may_select = is_among(VAGUE, name) || is_among(VIEWS, name);
        let has_verb = may_select && is_word(value) && verbs::of_action(value).is_some();
        ((is_selecting(name) || has_verb) && is_plain(value, secrets)).then(|| Self::new(name, value))
    }

    /// The HTTP method that the service is asked to assume in place of the request's.
    pub fn method(&self) -> Option<String> {
        overrides_method(&self.name).then(|| self.value.to_uppercase())
    }

    /// The selector's word in a tool's name. An action that is a URI has it at its end.
    pub fn label(&self) -> &str {
        let value = self.value.trim_matches('"');
        match value {
            "" if is_action(&self.name) => "",
            "" => &self.name,
            _ if value.contains(':') => value.rsplit(['/', '#', ':']).next().unwrap_or_default(),
            _ => value,
        }
    }

    pub fn effect(&self) -> Option<Effect> {
        let by_name = verbs::of_command(&self.name);
        if self.method().is_some() { None } else { verbs::of_action(self.label()).max(by_name) }
    }
}

/// Marks each name that chooses a write in some request, in all the requests to that address. Otherwise the tool
/// for `?w=show` would be a read with an argument that can be set to `delete`.
pub(super) fn mark(recording: &mut Recording, addresses: &[Address], secrets: &Secrets) {
    let mut choosing = HashSet::new();
    for (request, address) in recording.requests.iter_mut().zip(addresses) {
        for pair in request.pairs_mut() {
            let variable = pair.value.strip_prefix("{{").and_then(|it| it.strip_suffix("}}"));
            let saved = variable.filter(|_| is_action(&pair.name)).and_then(|it| recording.variables.get(it));
            if let Some(saved) = saved {
                pair.value.clone_from(saved);
            }
            if Selector::of_pair(pair, secrets).and_then(|it| it.effect()) > Some(Effect::Read) {
                choosing.insert((&address.path, pair.name.clone()));
            }
        }
    }
    for (request, address) in recording.requests.iter_mut().zip(addresses) {
        request.pairs_mut().for_each(|it| it.selects = choosing.contains(&(&address.path, it.name.clone())));
    }
}

/// Whether a value asks for a deletion under a name that says nothing, as `w=drop` and `w=deleteUser` do.
fn deletes(name: &str, value: &str) -> bool {
    // Drupal's routes are in `q`.
    let is_typed = is_among(FREE_TEXT, name) && !(name == "q" && value.contains('/'));
    let is_reference = is_among(REFERENCES, name) || value.starts_with('/') || value.contains(' ');
    // Short verbs are too often a part of an id, as in `RM-100`.
    let has_verb = mentions("delete remove destroy purge", value)
        && verbs::of_action(value) == Some(Effect::Destructive);
    !is_typed && (verbs::is_deletion(value) || (has_verb && !is_reference))
}

/// A checked box has the value `on`, whatever its name.
fn is_word(value: &str) -> bool {
    value.starts_with(char::is_alphabetic) && !value.contains(|c: char| c.is_ascii_digit()) && value != "on"
}

/// Whether a field or header of this name says what the service is to do.
pub(super) fn is_action(name: &str) -> bool {
    let ends_so = words(name).last().is_some_and(|last| is_among("action cmd command", last));
    ends_so || is_among(ACTIONS, name) || is_among("soapaction xamztarget", name) || overrides_method(name)
}

fn is_selecting(name: &str) -> bool {
    is_action(name) || is_among(PLACES, name)
}

fn overrides_method(name: &str) -> bool {
    ["_method", "_httpmethod"].iter().any(|it| it.eq_ignore_ascii_case(name))
        || METHOD_OVERRIDES.contains(&&*folded(name))
}

/// Whether `value` can be copied: it is a name or a short label, and holds no credential.
fn is_plain(value: &str, secrets: &Secrets) -> bool {
    let is_label = value.split(' ').count() <= MAX_LABEL_WORDS && verbs::of_action(value).is_some();
    let is_allowed = |c: char| c.is_alphanumeric() || "._-/:,$![]".contains(c) || (c == ' ' && is_label);
    (1..=MAX_BYTES).contains(&value.len()) && value.chars().all(is_allowed) && !secrets.are_in_name(value)
}
