//! Checks a request against the access rules before anything is sent upstream.

use outrigger_formats::{case, excerpt};
use outrigger_jq::{ARGS, Evaluate, INPUT, Predicate, Reads, Step, Verdict};
use serde_json::{Map, Value};

use super::{ApplicableRules, Caller, Rule, Subject, Writes};

/// A rule's refusal of a request.
pub struct RuleViolation<'a> {
    pub rule: &'a str,
    pub message: String,
}

impl<'a> ApplicableRules<'a> {
    pub async fn judge(
        &self,
        subject: &Subject<'_>,
        evaluator: &impl Evaluate,
    ) -> Result<(), RuleViolation<'a>> {
        for rule in &self.rules {
            let judged = rule.judge(self.caller, subject, evaluator).await;
            judged.map_err(|why| RuleViolation {
                rule: &rule.name,
                message: format!("{why} Nothing was sent."),
            })?;
        }
        Ok(())
    }
}

impl Rule {
    async fn judge(
        &self,
        caller: &Caller,
        subject: &Subject<'_>,
        evaluator: &impl Evaluate,
    ) -> Result<(), String> {
        let (name, none) = (&self.name, Map::new());
        if self.keep.is_some() && subject.writes == Writes::Directly {
            return Err(format!("The rule {name} cannot tell whose record this write would change."));
        }
        // In `require` and `when`, `.` is the arguments. In `keep`, `.` is a record, so only `$args` reads them.
        let when = self.approval.iter().flat_map(|it| &it.exemption);
        let of_require =
            self.require.iter().chain(when).flat_map(|it| [(it.reads(), ARGS), (it.reads(), INPUT)]);
        for (reads, root) in of_require.chain(self.keep.iter().map(|it| (it.test.reads(), ARGS))) {
            if let Some(args) = &subject.arguments {
                check_spelling(args, reads, root)?;
            } else if reads.has(root) {
                return Err(format!("The rule {name} cannot read this URI's variables."));
            }
        }
        if let Some(require) = &self.require
            && !is_met(require, subject.arguments.as_deref().unwrap_or(&none), caller, evaluator).await
        {
            let default = || format!("The rule {name} does not allow this call.");
            return Err(self.message.clone().unwrap_or_else(default));
        }
        Ok(())
    }
}

/// Whether `require` is true. An expression that fails counts as false.
pub(super) async fn is_met(
    require: &Predicate,
    args: &Map<String, Value>,
    caller: &Caller,
    evaluator: &impl Evaluate,
) -> bool {
    if caller.lacks_subject_for(require.reads()) {
        return false;
    }
    let input = require.reads().has(INPUT).then(|| serde_json::to_string(args).ok()).flatten();
    let input = input.as_deref().unwrap_or("null");
    if let Some(verdict) = require.quick(input, args, caller.value()) {
        return verdict == Verdict::True;
    }
    Box::pin(require.verdicts(&[input], args, caller.value(), evaluator)).await == Ok(vec![Verdict::True])
}

/// Refuses `Amount` if the rule reads `amount`: the rule would miss it, but some servers ignore case.
fn check_spelling(args: &Map<String, Value>, reads: &Reads, root: &str) -> Result<(), String> {
    match reads.under(root).find_map(|path| misspelt_member(args, &path.steps, reads)) {
        Some(name) => Err(format!("The argument {} must be spelled just so.", excerpt(name, 80))),
        None => Ok(()),
    }
}

/// The name that the rule reads, if `object` has that key in a different letter case along `path`.
fn misspelt_member<'a>(object: &Map<String, Value>, path: &'a [Step], reads: &'a Reads) -> Option<&'a str> {
    object.iter().find_map(|(key, value)| match path.split_first() {
        Some((Step::Field(name), rest)) if name == key => misspelt(value, rest, reads),
        Some((Step::Field(name), _)) => case::eq(name, key).then_some(name.as_str()),
        // Any of the expression's literals may be used as a key here.
        Some((Step::Any, _)) | None => {
            let alike = reads.literals.iter().find(|name| *name != key && case::eq(name, key));
            alike.map(String::as_str).or_else(|| misspelt(value, path.get(1..).unwrap_or_default(), reads))
        }
    })
}

fn misspelt<'a>(value: &Value, path: &'a [Step], reads: &'a Reads) -> Option<&'a str> {
    match value {
        Value::Object(object) => misspelt_member(object, path, reads),
        Value::Array(items) => {
            items.iter().find_map(|item| misspelt(item, path.get(1..).unwrap_or_default(), reads))
        }
        _ => None,
    }
}
