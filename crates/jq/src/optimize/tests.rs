use jaq_core::{
    Compiler, Ctx, ValXs, Vars,
    load::{Arena, File, Loader, parse::Def},
};
use outrigger_testing::seeded;
use proptest::{prelude::*, sample::select};

use super::MAX_CONSTANTS;
use crate::{
    library::{self, Data},
    parse, program,
    value::Value,
    variables::NAMES,
};

const INPUTS: &str = r#"[null, 1, "a", [], {}, [1, 0, null], {"a": "b", "b": 1.50}, [[2, "a"], [1], []],
    {"b": [{"a": 2}, {"a": 1}], "a": {"b": 0}},
    [{"a": 2, "b": "x"}, {"a": 1, "b": {"a": []}}, {"b": null}, {"a": 2}]]"#;

const LEAVES: &str = r#". .a .b .a.b .[0] .[-1] .[1.5] .[] .[]? .a? .b[].a .[0].a .[1:] .["a"] $v $v.a
    $v[] 0 1.50 -1 -0.0 "a" "b" null [] {} {a} {a,b} {a,a:1} {$v} {"b":.[0],a:{b}} empty length add error"#;

/// No member of an object is empty. Optimized, `{a: error, b: empty}` fails and `path({a: empty})` does not,
/// as in jq, while jaq does the opposite.
const SHAPES: &str = r#"A|B ; A,B ; A//B ; A+B ; A==B ; [A] ; A? ; try A catch B ; A.a ; A[] ; A[0].b[]? ;
    A[B] ; .[A] ; .[A].a ; .a[A] ; $v[A] ; .[A:B] ; {a:(A,0),b:(B,0)} ; {a:[A],b:[B]} ; {a:A,a:B} ;
    {A:B,b} ; {"a\(A)",b:B} ; "x\(A)" ; @json "x\(A)" ; map(A) ; select(A) ; sort_by(A) ; group_by(A) ;
    unique_by(A) ; min_by(A) ; max_by(A) ; path(A) ; del(A) ; A=B ; A|=B ; A+=B ; first(A) ;
    with_entries(A) ; A as $v|B ; A as {a:$v,$b}|B ; if A then B end ; reduce A as $v (.;B) ;
    foreach A as $v (.;B) ; A|def map(f): f; map(.a) ; A|def _sort_by(f): f; sort_by(.a) ;
    def f(g): A|g; f(B) ; def empty: 1; select(A) ; A|def select(f): f; select(.a)"#;

/// The outputs up to the first error. Its words may differ, as they do for `null | sort_by(.a)`.
fn outcome(outputs: ValXs<'_, Value>) -> Vec<String> {
    let mut all = Vec::from_iter(outputs.take(50).map(|output| output.ok().map(|value| value.to_string())));
    all.truncate(all.iter().position(Option::is_none).map_or(all.len(), |error| error + 1));
    all.into_iter().map(|output| output.unwrap_or("an error".into())).collect()
}

fn unoptimized(source: &str) -> jaq_core::Filter<Data> {
    let mut body = program::parse(source, false).unwrap();
    let definitions = library::definitions_for(&mut body);
    let (main, arena) = (Def { name: "main", args: Vec::new(), body }, Arena::default());
    let modules =
        Loader::new(definitions.into_iter().chain([main])).load(&arena, File { code: "main", path: () });
    Compiler::default().with_funs(library::functions()).compile(modules.unwrap()).unwrap()
}

fn is_unchanged(source: &str) -> Result<(), TestCaseError> {
    let source = format!(". as $v | {source}");
    let (plain, optimized) = (unoptimized(&source), program::compile(&source, false)?);
    for input in parse::value(INPUTS)?.items().unwrap() {
        let expected = outcome(plain.id.run((Ctx::<Data>::new(&plain.lut, Vars::new([])), input.clone())));
        let actual = outcome(optimized.run(input.clone(), &NAMES.map(|_| Value::Null)));
        prop_assert_eq!(actual, expected, "{} on {}", source, input);
    }
    Ok(())
}

#[test]
fn any_program_keeps_its_outputs() {
    let leaf = select(Vec::from_iter(LEAVES.split_whitespace().map(String::from)));
    let source = leaf.prop_recursive(3, 10, 2, |inner| {
        let shapes = select(Vec::from_iter(SHAPES.split(" ;").map(str::trim)));
        (shapes, inner.clone(), inner)
            .prop_map(|(shape, a, b)| shape.replace('A', &format!("({a})")).replace('B', &format!("({b})")))
    });
    seeded(3000).run(&source, |source| is_unchanged(&source)).unwrap();
}

#[test]
fn a_program_may_have_more_literals_than_there_are_constants() {
    for count in MAX_CONSTANTS - 6..=MAX_CONSTANTS {
        let literals = "\"x\", ".repeat(count);
        is_unchanged(&format!("[{literals}{{a, $v, c: .b[].a}}?, with_entries(.)?]")).unwrap();
    }
}

#[test]
fn an_object_may_have_any_number_of_members() {
    for count in library::MAX_MEMBERS - 1..=library::MAX_MEMBERS + 1 {
        let members = Vec::from_iter((0..count).map(|index| format!("a{index}: {index}")));
        is_unchanged(&format!("{{{}}}", members.join(","))).unwrap();
    }
}
