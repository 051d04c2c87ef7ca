//! A rule's `approval`: whether a call needs one, and who may give it.

mod message;

use std::{fmt, time::Duration};

use outrigger_crds as crds;
use outrigger_jq::{Evaluate, Expression, InScope, Predicate};
use outrigger_spec::Field;
use serde::{Deserialize, Serialize};

pub use self::message::{Decision, Preview, Reply, Review, Terms};
use super::{
    ApplicableRules, Caller, Lookup, Subject,
    claims::{self, Claims},
    judge::is_met,
};

const USUAL_EXPIRY: Duration = Duration::from_hours(24);
const MAX_EXPIRY: Duration = Duration::from_hours(7 * 24);

/// The claims that each name one person. Entra ID gives a person another `sub` in each application.
const NAMING_CLAIMS: [&str; 3] = ["sub", "oid", "email"];

#[derive(Debug)]
pub(super) struct Approval {
    /// True only if `when` is known to be false.
    pub exemption: Option<Predicate>,
    claims: Vec<(String, String)>,
    pub preview: Option<Lookup>,
    expires: Duration,
}

/// What all the rules that hold one call ask for.
pub struct Need<'a> {
    pub rule: &'a str,
    pub by: Approvers,
    pub previews: Vec<&'a Lookup>,
    pub expires: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Approvers {
    /// Anyone who has all these claims, except the person who asks.
    Others(Vec<(String, String)>),
    /// The person who asks, for a tool with `confirm`.
    OwnUser,
}

impl Approval {
    /// `at` is the rule.
    pub fn compile(spec: &crds::Approval, at: &Field<'_>) -> Self {
        let own = at.field("approval");
        let when = Expression::in_field(&own, "approval", "when", spec.when.as_deref());
        let exemption = when.inspect(|when| when.check(InScope::default(), at)).and_then(|when| {
            // The line break ends any trailing `#` comment.
            own.field("when")
                .check(Expression::named(when.name(), &format!("({}\n) == false", when.source())))
        });
        let expires = own.field("expires").duration(spec.expires.as_deref()).unwrap_or(USUAL_EXPIRY);
        own.field("expires").require(expires <= MAX_EXPIRY, "must be at most 7d");
        let preview = |it: &crds::Preview| {
            Lookup::compile(&it.tool, it.arguments.as_deref(), "approval.preview", InScope::default(), at)
        };
        Self {
            exemption: exemption.map(Predicate::new),
            claims: own.field("by.claims").check(claims::required(&spec.by.claims)).unwrap_or_default(),
            preview: spec.preview.as_ref().map(preview),
            expires,
        }
    }
}

impl<'a> ApplicableRules<'a> {
    pub fn has_approval(&self) -> bool {
        self.rules.iter().any(|rule| rule.approval.is_some())
    }

    /// The approval that this call needs, if any. One approver must satisfy every rule that holds it.
    pub async fn approval(&self, subject: &Subject<'_>, evaluator: &impl Evaluate) -> Option<Need<'a>> {
        let mut holding = Vec::new();
        for (rule, approval) in self.rules.iter().filter_map(|it| Some((&*it.name, it.approval.as_ref()?))) {
            match approval.exemption.as_ref().zip(subject.arguments.as_deref()) {
                Some((exemption, args)) if is_met(exemption, args, self.caller, evaluator).await => {}
                _ => holding.push((rule, approval)),
            }
        }
        let (rule, _) = *holding.first()?;
        let all = holding.iter().map(|(_, approval)| *approval);
        let mut previews = Vec::from_iter(all.clone().flat_map(|it| &it.preview));
        previews.dedup();
        let by = Approvers::Others(all.clone().flat_map(|it| it.claims.clone()).collect());
        Some(Need { rule, by, previews, expires: all.map(|it| it.expires).min()? })
    }
}

impl Caller {
    /// The approvers of each rule that may hold this caller's calls of `tool`.
    pub fn approvers_of(&self, tool: &str) -> Vec<Approvers> {
        let approvals = self.rules().filter(|rule| rule.covers_tool(tool)).flat_map(|rule| &rule.approval);
        approvals.map(|it| Approvers::Others(it.claims.clone())).collect()
    }
}

impl Approvers {
    /// Whether the person with these claims is an approver for some asker.
    pub fn may_include(&self, person: &Claims) -> bool {
        !matches!(self, Self::Others(required) if !claims::has_all(person, required))
    }

    /// Whether the person with the claims `approver` may decide a call by the caller with the claims `asker`.
    pub fn admit(&self, asker: &Claims, approver: &Claims) -> bool {
        match self {
            Self::Others(_) => self.may_include(approver) && !may_be_one_person(asker, approver),
            Self::OwnUser => claims::subject(asker).is_some_and(|it| Some(it) == claims::subject(approver)),
        }
    }
}

impl fmt::Display for Approvers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Others(required) = self else { return f.write_str("the caller's own user") };
        f.write_str(&Vec::from_iter(required.iter().map(|(name, value)| format!("{name}={value}"))).join(","))
    }
}

pub fn may_be_one_person(a: &Claims, b: &Claims) -> bool {
    NAMING_CLAIMS.iter().any(|name| {
        let of_b = claims::values(b, name);
        claims::values(a, name)
            .iter()
            .any(|a| !a.is_empty() && of_b.iter().any(|b| a.eq_ignore_ascii_case(b)))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn nobody_approves_their_own_call_under_any_of_their_names() {
        let claims = |value: Value| value.as_object().cloned().unwrap();
        let managers = Approvers::Others(vec![("groups".into(), "managers".into())]);
        let ada = claims(json!({"sub": "7", "oid": "o", "email": "ada@example.com", "groups": ["managers"]}));
        for (asker, is_another, is_own_user) in [
            (json!({}), true, false),
            (json!({"sub": "8", "email": "bob@example.com"}), true, false),
            (json!({"sub": 7}), false, true),
            (json!({"sub": "8", "oid": "o"}), false, false),
            (json!({"sub": "8", "email": "Ada@example.com"}), false, false),
        ] {
            assert_eq!(managers.admit(&claims(asker.clone()), &ada), is_another, "{asker}");
            assert_eq!(Approvers::OwnUser.admit(&claims(asker.clone()), &ada), is_own_user, "{asker}");
        }
        assert!(!managers.admit(&Claims::new(), &claims(json!({"sub": "8", "groups": ["staff"]}))));
        assert!(!Approvers::OwnUser.admit(&Claims::new(), &Claims::new()));
    }
}
