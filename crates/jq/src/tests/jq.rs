//! Holds every builtin, and the language around them, to a real jq.
//! `tests/tools/install-real-servers` fetches it.

use std::{
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use super::*;

/// What the manual lists as accepted here and refused by jq 1.8, in jq's own terms.
const LENIENT: &str = r#"
    def strict: tonumber; def tonumber: if type == "string" then gsub("^[ \t\r\n]+|[ \t\r\n]+$"; "") end | strict;
    def strict($x): ltrimstr($x); def ltrimstr($x): . as $in | try strict($x) catch $in;
    def strict($x): rtrimstr($x); def rtrimstr($x): . as $in | try strict($x) catch $in;
    def trimstr($x): ltrimstr($x) | rtrimstr($x);
    def strict: from_entries; def from_entries: map((.key | numbers) |= tostring) | strict;
    def with_entries(f): to_entries | map(f) | from_entries;
"#;

/// What the manual lists as not available, and `now`, which no two runs agree on.
const UNTESTED: &str = "builtins debug env get_jq_origin get_prog_origin get_search_list halt halt_error input \
                        input_filename input_line_number inputs modulemeta stderr now";

const VALUES: &str = r#"[
    null, true, false, 0, 1, -1, 2, 7, 0.5, -2.5, 1.10, 1e3, 1.5e-7, 1425599507.5,
    "", "a", "ab", "A b,É\t\"'<&\\😀", " 12 ", "-007.50", "1 234", "true", "[1,{\"a\":2}]", "YWI", "a%20b", "text",
    "2015-03-05T23:51:47Z", [], [1], [0, 1], [3, null, 1.10, "b", false, 1], ["a"], ["a", "b"], [[1, 2], [3]],
    [["a"], ["b", 0]], [[], [[2]]], [2015, 2, 5, 23, 51, 47, 4, 63], [{"a": 2, "b": 1}, {"a": 1}, {"a": 2}],
    [{"key": "a", "value": 1}, {"name": "b"}, {"key": 1, "value": null}],
    {}, {"a": 1}, {"b": [1, {"c": null}], "a": {"b": "x"}}
]"#;

/// Fewer values, for the functions that take two or three.
const FEW: &str = r#"[null, 0, 2, -1.5, "a", "g", ["a"], {"a": 1}]"#;

/// Arguments for the functions that take a filter.
const FILTERS: [&str; 6] = [".", ".a", ".[]?", "empty", "(.[0], .[1])", "length > 1"];

fn reference() -> Option<PathBuf> {
    let folder =
        std::env::var_os("OUTRIGGER_REAL_SERVERS").unwrap_or("/var/tmp/outrigger-real-servers".into());
    let jq = PathBuf::from(folder).join("bin/jq");
    if !jq.exists() {
        let why = "jq is not installed; run tests/tools/install-real-servers";
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{why}");
        // The test harness would hide `eprintln!`.
        writeln!(std::io::stderr(), "SKIPPED: {why}").unwrap();
    }
    jq.exists().then_some(jq)
}

fn ask(jq: &PathBuf, source: &str, input: &str) -> Value {
    let mut command = Command::new(jq);
    command.args(["-c", &format!("{LENIENT} {source}")]).env_clear().env("TZ", "UTC");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "jq failed on {source}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Equal in value and in the order of keys. Two maths libraries may differ in a float's last digits.
fn agree(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Number(ours), Value::Number(theirs)) => {
            let [ours, theirs] = [ours, theirs].map(|it| it.as_str().parse::<f64>().unwrap());
            ours == theirs || (ours - theirs).abs() <= theirs.abs() * 1e-12
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| agree(ours, theirs))
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().eq(theirs.keys()) && ours.iter().all(|(key, ours)| agree(ours, &theirs[key]))
        }
        _ => ours == theirs,
    }
}

/// Runs each source on each of its values, with `$a` and `$b` as any two of them if it names those.
/// The first outputs must agree, and so must whether an error ends them.
fn compare(jq: &PathBuf, cases: impl IntoIterator<Item = (String, String)>) {
    let (mut wrong, mut count) = (Vec::new(), 0);
    for (source, values) in cases {
        let each = |name| if source.contains(name) { "$all[]" } else { "null" };
        let program = format!(
            r#". as $all | [.[] | {} as $a | {} as $b | [[., $a, $b], [limit(40; try ({source} | [.]) catch "error")]]]"#,
            each("$a"),
            each("$b"),
        );
        let theirs = ask(jq, &program, &values);
        let ours = run(&program, &values).unwrap_or_else(|error| panic!("{source}: {error}"));
        let ours: Vec<Value> = serde_json::from_str(&ours).unwrap();
        assert_eq!(Some(ours.len()), theirs.as_array().map(Vec::len));
        count += ours.len();
        let differing =
            ours.iter().zip(theirs.as_array().unwrap()).filter(|(ours, theirs)| !agree(ours, theirs));
        wrong.extend(differing.take(4).map(|(ours, theirs)| {
            format!("{source} with [., $a, $b] = {}: {}, but jq gives {}", ours[0], ours[1], theirs[1])
        }));
    }
    println!("{count} results were compared");
    assert!(count > 0 && wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Calls of a builtin, with the values to try each on.
fn calls(name: &str, arity: &str) -> Vec<(String, &'static str)> {
    let with_filters = |call: &str| FILTERS.map(|filter| (call.replace('F', filter), VALUES)).to_vec();
    match (name, arity) {
        (_, "0") => vec![(name.into(), VALUES)],
        // These would run without end on most arguments. `cases.jq` has them.
        ("until" | "while" | "recurse" | "repeat" | "combinations" | "JOIN", _) => Vec::new(),
        ("jn" | "yn" | "range", "2") | ("range", "1") => {
            vec![(format!("{name}({})", if arity == "1" { "." } else { "$a; ." }), FEW)]
        }
        ("range", _) => vec![("range(.; $a; $b)".into(), "[0, 3, -1.5, 0.5]")],
        ("limit" | "skip" | "nth", "2") => vec![(format!("{name}(.; 1, 2, 3)"), FEW)],
        ("any" | "all" | "IN" | "INDEX", "2") => with_filters(&format!("{name}(.[]; F)")),
        ("sub" | "gsub", "3") => vec![(format!(r#"{name}($a; "x"; $b)"#), FEW)],
        ("fma", _) => vec![("fma(.; $a; $b)".into(), FEW)],
        (
            "IN" | "INDEX" | "add" | "all" | "any" | "del" | "first" | "group_by" | "isempty" | "last"
            | "map" | "map_values" | "max_by" | "min_by" | "path" | "paths" | "pick" | "select" | "sort_by"
            | "unique_by" | "walk" | "with_entries",
            "1",
        ) => with_filters(&format!("{name}(F)")),
        // jq repeats an empty match for each byte of a character, as the manual says.
        ("scan" | "splits", "1") => vec![(format!(r#"select($a != "") | {name}($a)"#), VALUES)],
        ("setpath", _) => vec![("setpath($a; 9)".into(), VALUES)],
        ("strftime" | "strflocaltime" | "strptime", _) => {
            vec![(format!(r#"{name}("%Y-%m-%dT%H:%M:%SZ")"#), VALUES)]
        }
        (_, "1") => vec![(format!("{name}($a)"), VALUES)],
        _ => vec![(format!("{name}($a; $b)"), FEW)],
    }
}

#[test]
fn every_builtin_agrees_with_jq() {
    let Some(jq) = reference() else { return };
    let builtins: Vec<String> = serde_json::from_value(ask(&jq, "builtins", "null")).unwrap();
    let mut cases = Vec::new();
    for (name, arity) in builtins.iter().filter_map(|builtin| builtin.split_once('/')) {
        if UNTESTED.split(' ').any(|untested| untested == name) {
            assert!(name == "now" || Expression::compile(name).is_err(), "{name}");
            continue;
        }
        let calls = calls(name, arity);
        assert!(!calls.is_empty() || include_str!("cases.jq").contains(&format!("{name}(")), "{name}");
        cases.extend(calls.into_iter().map(|(source, values)| (source, values.into())));
    }
    compare(&jq, cases);
}

#[test]
fn the_language_agrees_with_jq() {
    let Some(jq) = reference() else { return };
    let lines = include_str!("cases.jq").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let cases = lines.map(|line| line.split_once("  # ").unwrap_or((line, VALUES)));
    compare(&jq, cases.map(|(source, values)| (source.into(), values.into())));
}
