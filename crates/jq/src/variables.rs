//! The variables of expressions, such as `$steps` and `$secrets`, and where each is available.

use outrigger_spec::Field;
use serde_json::{Map, Value};

use super::reads::{Path, Reads};

pub const ARGS: &str = "$args";
pub(super) const STATUS: &str = "$status";
pub(super) const HEADERS: &str = "$headers";
pub const STEPS: &str = "$steps";
pub(super) const ITEM: &str = "$item";
pub(super) const SECRETS: &str = "$secrets";
pub(super) const ACCOUNT: &str = "$account";
pub(super) const COOKIES: &str = "$cookies";
pub const CALLER: &str = "$caller";
pub(super) const IDEMPOTENCY_KEY: &str = "$idempotencyKey";

pub(super) const NAMES: [&str; 10] =
    [ARGS, STATUS, HEADERS, STEPS, ITEM, SECRETS, ACCOUNT, COOKIES, CALLER, IDEMPOTENCY_KEY];

const OF_CALLER: [&str; 4] = ["client", "subject", "roles", "claims"];

/// The values of the variables that only some expressions may use.
#[derive(Clone, Copy, Default)]
pub struct Bindings<'a> {
    /// Each step's name, and its value as JSON.
    pub steps: &'a [(&'a str, String)],
    /// The value of `$item`, as JSON.
    pub item: Option<&'a str>,
    pub secrets: Option<&'a Map<String, Value>>,
    pub account: Option<&'a Map<String, Value>>,
    pub cookies: Option<&'a Map<String, Value>>,
    pub caller: Option<&'a Value>,
    pub idempotency_key: Option<&'a str>,
}

/// The variables that are in scope for one field's expression.
#[derive(Clone, Copy, Default)]
pub struct InScope<'a> {
    pub earlier_steps: &'a [&'a str],
    pub has_item: bool,
    /// The names in `$secrets`. `None` unless the expression builds a request.
    pub secrets: Option<&'a [String]>,
    /// The names in `$account`, likewise.
    pub account: Option<&'a [String]>,
    pub has_cookies: bool,
    pub has_idempotency_key: bool,
}

impl InScope<'_> {
    /// Reports a read of a variable that is out of scope, or of a member that the variable does not have.
    pub(super) fn check(self, read: &Path, at: &Field<'_>) {
        let (variable, member) = (read.root, read.member());
        let lacks = |known: &[&str]| member.map_or(known.is_empty(), |name| !known.contains(&name));
        let named = member.map_or_else(|| variable.to_string(), |name| format!("{variable}.{name}"));
        let among = |known: &[&str]| if known.is_empty() { "none".into() } else { known.join(", ") };
        let names = if variable == ACCOUNT { self.account } else { self.secrets };
        match (variable, names.map(|names| Vec::from_iter(names.iter().map(String::as_str)))) {
            (STEPS, _) if lacks(self.earlier_steps) => at.report(format_args!(
                "{named} is not a step that comes before this; those are: {}",
                among(self.earlier_steps)
            )),
            (ITEM, _) => at.require(self.has_item, "$item needs a step with forEach"),
            (SECRETS | ACCOUNT | COOKIES, None) => {
                at.report(format_args!("{variable} is only for building a request"))
            }
            (SECRETS | ACCOUNT, Some(names)) if lacks(&names) => {
                let field = &variable[1..];
                at.report(format_args!("{named} is not in upstream.{field}, which has: {}", among(&names)))
            }
            (CALLER, _) if lacks(&OF_CALLER) => {
                at.report(format_args!("{named} does not exist; $caller has: {}", among(&OF_CALLER)))
            }
            (IDEMPOTENCY_KEY, _) => at.require(
                self.has_idempotency_key,
                "$idempotencyKey is only for building the request of a write, and for once.check",
            ),
            (COOKIES, _) => at.require(
                self.has_cookies,
                "$cookies needs upstream.auth.login, or a login in a client's upstreamAuth",
            ),
            _ => {}
        }
    }
}

impl Bindings<'_> {
    /// The values as JSON, without the members that `reads` never uses.
    pub(super) fn to_json<'r>(self, reads: impl Iterator<Item = &'r Reads> + Clone) -> [String; 7] {
        let object = |variable, members: &mut dyn Iterator<Item = (&str, &dyn ToString)>| {
            let is_used = |name: &str| reads.clone().any(|it| it.has_member(variable, name));
            let members = members.filter(|(name, _)| is_used(name));
            let members = members.map(|(name, json)| format!("{}:{}", Value::from(name), json.to_string()));
            format!("{{{}}}", Vec::from_iter(members).join(","))
        };
        let of_map = |variable, map: Option<&Map<String, Value>>| {
            let mut members = map.into_iter().flatten().map(|(name, json)| (&**name, json as &dyn ToString));
            object(variable, &mut members)
        };
        [
            object(STEPS, &mut self.steps.iter().map(|(name, json)| (*name, json as &dyn ToString))),
            self.item.filter(|_| reads.clone().any(|it| it.has(ITEM))).unwrap_or("null").to_owned(),
            of_map(SECRETS, self.secrets),
            of_map(ACCOUNT, self.account),
            of_map(COOKIES, self.cookies),
            of_map(CALLER, self.caller.and_then(Value::as_object)),
            Value::from(self.idempotency_key).to_string(),
        ]
    }
}
