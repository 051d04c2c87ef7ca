use outrigger_testing::seeded;
use proptest::{prelude::*, sample::select};
use serde_json::{Map, Value, json};

use crate::{Bindings, Expression, Interpreter, Job, Output, Predicate};

const VALUES: &str = r#"[null, true, false, 0, 100, 100.0, 100.5, -3, 1e2, 100.000000000000001, 9007199254740993,
    "", "100", "al", "alé", "a\"l\\", "\uffff", "😀", [], ["al", 100], [null, false, [1], "],"], {}, {"a": {"b": "al"}},
    {"b": {"a": 1}, "x\"a": 2, "a": [1, 2, 3]}, [{"a": 0, "b": "}"}, {"b": 1.10}, {"a": 2, "b": null}]]"#;

/// How often the answer came without jq, over every pair of input and argument.
fn times_answered(source: &str, step: usize) -> usize {
    let values: Vec<Value> = serde_json::from_str(VALUES).unwrap();
    let (expression, caller) = (Expression::compile(source).unwrap(), json!({"subject": "al"}));
    let (expressions, mut interpreter, mut answered) = ([&expression], Interpreter::default(), 0);
    let predicate = Predicate::new(expression.clone());
    for (input, argument) in
        values.iter().flat_map(|input| values.iter().map(move |it| (input, it))).step_by(step)
    {
        let (args, text) = (Map::from_iter([("v".into(), argument.clone())]), input.to_string());
        let steps = [("s", argument.to_string())];
        let bindings =
            Bindings { caller: Some(&caller), item: Some(&text), steps: &steps, ..Default::default() };
        let job = Job { bindings, ..Job::new(&expressions, &text, &args) };
        for job in [job, Job { guard: Some(&expression), expressions: &[], ..job }] {
            let Some(quick) = job.quick() else { continue };
            assert_eq!(Ok(quick), interpreter.run(&job.task(), &text), "{source} on {text} with {argument}");
            answered += 1;
        }
        if let Some(verdict) = predicate.quick(&text, &args, &caller) {
            let input = format!("[{text}]");
            let each = Expression { is_predicate: true, ..expression.clone() };
            let slow = interpreter.run(&Job { expressions: &[&each], ..job }.task(), &input);
            let expected = Output::Values(vec![format!("[\"{verdict:?}\"]")]);
            assert_eq!(Ok(expected), slow, "{source} on {text} with {argument}");
        }
    }
    answered
}

#[test]
fn common_expressions_give_what_jq_gives() {
    for source in [
        "$args.v <= 100",
        ". != $args.v and . > $args.v",
        "(. >= $args.v | not) or $args.w",
        ".a.b == $caller.subject",
        ".a?.b // $args.v // \"none\"",
        "IN(\"al\", 100, $args.v)",
        "IN($args.v[])",
        "startswith($args.v) or endswith(\"é\")",
        "\"u\\t\" + $args.v, 1 + length",
        "{total: length, all: ., none: map(select(.a == 0).b)}",
        "map(pick(.b, .a)) | .[:2]",
        "[.[] | {a, \"c\": .b}][1], first",
        "{step: $steps.s, item: $item}",
    ] {
        assert!(times_answered(source, 1) >= 20, "{source}");
    }
}

#[test]
fn any_simple_expression_gives_what_jq_gives_or_nothing() {
    let leaves = ". .a .b .[] .[1] .[1:] .[:2] .[2:1] .a? length not first $args.v $steps.s $item $caller.subject 0 1.0 \
                  null true [] {} {a} \"al\" pick(.a)";
    let leaf = select(Vec::from_iter(leaves.split(' ').map(String::from)));
    let source = leaf.prop_recursive(3, 8, 2, |inner| {
        let shapes = "(A|B) (A,B) (A//B) (A+B) (A==B) (A<B) (A)and(B) (A)or(B) [A] {a:(A),b:(B)} map(A) select(A) IN(A)";
        (select(Vec::from_iter(shapes.split(' '))), inner.clone(), inner)
            .prop_map(|(shape, a, b)| shape.replace('A', &format!("({a})")).replace('B', &format!("({b})")))
    });
    let checked = seeded(150).run(&source, |source| {
        times_answered(&source, 13);
        Ok(())
    });
    checked.unwrap();
}

fn quick(source: &str, input: &str) -> Option<Output> {
    Job::new(&[&Expression::compile(source).unwrap()], input, &Map::new()).quick()
}

#[test]
fn the_last_of_a_repeated_key_counts() {
    assert_eq!(quick(".a", r#"{"a":1,"ab":3,"a":2}"#), Some(Output::Values(vec!["2".into()])));
}

#[test]
fn work_that_multiplies_is_left_to_a_worker() {
    for doubling in ["[.,.]", "(.,.)", ".+.", "{a:.,b:.}"] {
        assert!(quick(&[doubling; 4].join("|"), "\"a\"").is_some());
        assert_eq!(quick(&[doubling; 50].join("|"), "\"a\""), None, "{doubling}");
    }
}

#[test]
fn the_deepest_source_fits_a_stack() {
    for source in [".a".repeat(256), ".|".repeat(255) + ".", "1+".repeat(255) + "1"] {
        assert!(quick(&source, "null").is_some(), "{source}");
    }
}
