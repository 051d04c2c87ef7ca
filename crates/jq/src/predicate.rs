//! Predicates for access rules: jq, except that a comparison with a missing value fails the rule.

use jaq_core::{
    load::{
        self,
        parse::{self, BinaryOp},
    },
    ops::Cmp,
};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Bindings, Error, Evaluate, Expression, Item, Job, Output, Reads, Run, lower};

type Term<'s> = parse::Term<&'s str>;

/// The wrapper that maps each input item to a [`Verdict`]. `_test` is replaced with the rule's expression.
const EACH: &str = r#"map([label $missing | _test] | if . == [[true]] then "True" elif (.[0] | length == 1 and .[0]) then "Truthy" else "False" end)"#;

#[derive(Debug)]
pub struct Predicate(Expression);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Verdict {
    True,
    /// The only output is neither a boolean nor null.
    Truthy,
    /// The output was false, null, empty or several values, or a comparison had a missing operand.
    False,
}

impl Predicate {
    pub fn new(expression: Expression) -> Self {
        Self(Expression { is_predicate: true, ..expression })
    }

    pub fn reads(&self) -> &Reads {
        self.0.reads()
    }

    /// The fast path: tests compact JSON without jq. Returns `None` unless the expression is simple.
    pub fn quick(&self, input: &str, args: &Map<String, Value>, caller: &Value) -> Option<Verdict> {
        let bindings = Bindings { caller: Some(caller), ..Bindings::default() };
        Run::new(args, bindings, input.len()).verdict(self.0.analysis.simple.as_ref()?, Item::Text(input))
    }

    /// Tests each of `inputs` with jq, in one job.
    pub async fn verdicts(
        &self,
        inputs: &[&str],
        args: &Map<String, Value>,
        caller: &Value,
        evaluator: &impl Evaluate,
    ) -> Result<Vec<Verdict>, Error> {
        let (expressions, input) = ([&self.0], format!("[{}]", inputs.join(",")));
        let bindings = Bindings { caller: Some(caller), ..Bindings::default() };
        let verdicts =
            match evaluator.evaluate(Job { bindings, ..Job::new(&expressions, &input, args) }).await? {
                Output::Values(json) => serde_json::from_str::<Vec<Verdict>>(&json.concat()).ok(),
                Output::Caught(_) => None,
            };
        verdicts.filter(|it| it.len() == inputs.len()).ok_or_else(|| self.0.failed("it gave no verdict"))
    }
}

/// Wraps the predicate `test` in a program that maps an array of inputs to an array of verdicts.
pub(super) fn program(mut test: Term<'_>) -> Term<'_> {
    fn graft<'s>(term: &mut Term<'s>, test: &mut Term<'s>) {
        match term {
            Term::Call("_test", _) => *term = std::mem::take(test),
            _ => lower::children(term).into_iter().for_each(|child| graft(child, test)),
        }
    }
    guard_comparisons(&mut test);
    let definitions =
        load::parse(include_str!("predicate.jq"), |it| it.defs()).expect("the definitions parse");
    let mut program = load::parse(EACH, |it| it.term()).expect("the frame parses");
    graft(&mut program, &mut Term::Def(definitions, Term::Arr(Some(test.into())).into()));
    program
}

fn guard_comparisons(term: &mut Term<'_>) {
    lower::children(term).into_iter().for_each(guard_comparisons);
    match term {
        Term::BinOp(left, BinaryOp::Cmp(comparison), right) => {
            let name = match comparison {
                Cmp::Eq | Cmp::Ne if has_literal_null(left) || has_literal_null(right) => return,
                Cmp::Eq => "_equal",
                Cmp::Ne => "_unequal",
                Cmp::Lt => "_less",
                Cmp::Le => "_at_most",
                Cmp::Gt => "_greater",
                Cmp::Ge => "_at_least",
            };
            *term = Term::Call(name, vec![std::mem::take(left), std::mem::take(right)]);
        }
        Term::Call(name @ "IN", values) if matches!(&values[..], [values] if has_literal_null(values)) => {
            *name = "_among"
        }
        _ => {}
    }
}

/// Whether `term` is `null` or a comma list with `null`, which makes a comparison an explicit null check.
pub(super) fn has_literal_null(term: &Term<'_>) -> bool {
    match term {
        Term::Call("null", arguments) => arguments.is_empty(),
        Term::BinOp(left, BinaryOp::Comma, right) => has_literal_null(left) || has_literal_null(right),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use serde_json::json;

    use super::*;
    use crate::InProcess;

    #[test]
    fn a_missing_value_is_not_true() {
        let (args, caller) = (Map::from_iter([("n".into(), 5.into())]), json!({"claims": {}}));
        for (source, expected) in [
            ("$args.n <= 100 and .text >= \"1\"", Verdict::True),
            ("$args.amount <= 100", Verdict::False),
            ("$args.amount > 100 | not", Verdict::False),
            ("try ($args.amount <= 100) catch true", Verdict::False),
            ("[true, ($args.amount <= 100)] | first", Verdict::False),
            ("true, $args.amount <= 100", Verdict::False),
            ("($args.amount <= 100) // true", Verdict::False),
            ("($args.amount // 0) <= 100", Verdict::True),
            ("$args.amount == null or $args.amount <= 100", Verdict::True),
            (".text >= 100", Verdict::False),
            (".text != 2", Verdict::False),
            (".text != 3 and true != .text", Verdict::True),
            (".team == $caller.claims.team", Verdict::False),
            (".team != $caller.claims.team | not", Verdict::False),
            ("[.text, .team] == [\"2\", $caller.claims.team]", Verdict::False),
            (".team | IN($caller.claims.team, \"all\")", Verdict::False),
            ("IN(.team; $caller.claims.team)", Verdict::False),
            ("IN(.text; \"1\", .text)", Verdict::True),
            ("[.team] | inside([$caller.claims.team])", Verdict::False),
            ("[.text] | contains([\"2\"])", Verdict::True),
            (".team | IN(\"all\", null)", Verdict::True),
            ("null == .team and .team != true", Verdict::True),
            ("7 % 4 * 2 == 6", Verdict::True),
            (".text", Verdict::Truthy),
            ("true, true", Verdict::False),
        ] {
            let (predicate, record) =
                (Predicate::new(Expression::compile(source).unwrap()), r#"{"text":"2"}"#);
            let verdicts = predicate.verdicts(&[record], &args, &caller, &InProcess).now_or_never().unwrap();
            assert_eq!(verdicts, Ok(vec![expected]), "{source}");
            assert_eq!(predicate.quick(record, &args, &caller).unwrap_or(expected), expected, "{source}");
        }
    }
}
