mod jq;

use futures::FutureExt;
use outrigger_testing::seeded;
use proptest::prelude::*;
use serde_json::json;

use super::*;

fn run(source: &str, input: &str) -> Result<String, String> {
    let expression = Expression::compile(source).unwrap();
    let (expressions, args) = ([&expression], Map::new());
    let job = Job::new(&expressions, input, &args);
    match Interpreter::default().run(&job.task(), input) {
        Ok(Output::Values(values)) => Ok(values.concat()),
        Ok(caught) => panic!("{caught:?} without a guard"),
        Err(error) => Err(error.to_string()),
    }
}

#[track_caller]
fn assert_values(cases: &[(&str, &str, &str)]) {
    let wrong: Vec<_> =
        (cases.iter().map(|&(source, input, expected)| (source, run(source, input), expected)))
            .filter(|(_, actual, expected)| actual.as_deref() != Ok(expected))
            .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn points_at_the_mistake() {
    for (source, expected) in [
        ("map(.a) | lenght", "unknown function `lenght/0` at line 1, column 11"),
        (
            ".a\n| $arg.b",
            "unknown variable `$arg` (there are $args, $status, $headers, $steps, $item, $secrets, $account, $cookies, $caller, $idempotencyKey) at line 2, column 3",
        ),
        ("map(.a", "expected closing parenthesis but the expression ends at line 1, column 7"),
        (".a |", "expected term but the expression ends at line 1, column 5"),
        ("\"é\" ]", "unexpected `]` at line 1, column 5"),
        (".a == 'x'", "strings take plain double quotes at line 1, column 7"),
        (" # nothing\n", "the expression is empty; `.` is the whole input"),
    ] {
        assert_eq!(Expression::compile(source).unwrap_err().to_string(), expected, "{source}");
    }
}

#[test]
fn reaches_nothing_outside_its_input() {
    let calls = "env $ENV halt halt(1) halt_error input inputs input_filename debug debug(1) stderr";
    let modules = [r#"import "a" as a; ."#, r#"import "a" as $a; $a"#, r#"include "a"; ."#];
    for source in calls.split(' ').chain(modules) {
        assert!(Expression::compile(source).is_err(), "{source}");
    }
}

#[test]
fn compiles_or_refuses_the_deepest_sources() {
    let nested = |open: &str, close: &str, depth| format!("{}.{}", open.repeat(depth), close.repeat(depth));
    for (source, compiles) in [
        (nested("-", "", 511), true),
        (nested("-", "", 4000), true),
        (nested("try ", "", 4000), true),
        (nested(".|", "", 255), true),
        (nested("-[-----", "]", 63), true),
        (nested("1+", "", 2000), true),
        (nested(".|", "", 2000), true),
        (nested(".//", "", 2000), true),
        (nested("if ", " then 1 end", 1000), true),
        (nested("def f:", ";f", 800), true),
        (nested(". as $a|", "", 1000), true),
        (nested("{(", "):1}", 30), true),
        (nested("{a:", "}", 60), true),
        (nested("\"\\(", ")\"", 60), true),
        (nested("{\"\\(", ")\":1}", 30), true),
        (nested(".[", "]", 60), true),
        (nested("[", "]", 65), false),
        (nested("(", ")", 8000), false),
        (nested("(", "", 16_000), false),
        (nested("\"\\(", "", 5000), false),
        (nested("-", "", 16_000), false),
        (nested(" ", "", 20_000), false),
    ] {
        assert_eq!(Expression::compile(&source).is_ok(), compiles, "{}", &source[..20]);
    }
}

#[test]
fn writes_numbers_as_json_that_loses_nothing() {
    assert_values(&[
        (".", "[12345678901234567890123,1.10,1e400]", "[12345678901234567890123,1.10,1e400]"),
        (". + 1", "9007199254740993", "9007199254740994"),
        (". / 2", "42000000", "21000000"),
        (". * 1.5", "3", "4.5"),
        ("map(tonumber)", r#"["007","007.50","+1.5","1.10"]"#, "[7,7.50,1.5,1.10]"),
        ("[nan, infinite]", "null", "[null,1.7976931348623157e+308]"),
        ("{(1): 2}", "null", r#"{"1":2}"#),
    ]);
}

#[test]
fn gathers_any_number_of_outputs() {
    assert_values(&[(".[]", "[]", "null"), (".[]", "[1]", "1"), (".[]", "[1,2]", "[1,2]")]);
}

#[test]
fn behaves_as_jq_users_expect() {
    assert_values(&[
        (r#"join("-")"#, r#"["a",null,1]"#, r#""a--1""#),
        (r#"join("-")"#, "[]", r#""""#),
        ("map(IN(1, 2))", "[1,3]", "[true,false]"),
        ("INDEX(.id)", r#"[{"id":1}]"#, r#"{"1":{"id":1}}"#),
        ("from_entries", r#"[{"name":"a","value":false},{"Key":"b","Value":2}]"#, r#"{"a":false,"b":2}"#),
        ("with_entries(.value += 1)", r#"{"b":1,"a":2}"#, r#"{"b":2,"a":3}"#),
        ("@csv", r#"["a\"b",1,null,""]"#, r#""\"a\"\"b\",1,,\"\"""#),
        ("@tsv", r#"["a\tb\\",1]"#, r#""a\\tb\\\\\t1""#),
        ("map(toarray)", "[null,1,[2]]", "[[],[1],[2]]"),
        ("[leaf_paths]", r#"{"a":[1]}"#, r#"[["a",0]]"#),
        (".a.b", "{}", "null"),
        ("del(.a)", r#"{"a":1,"b":2,"c":3,"d":4}"#, r#"{"b":2,"c":3,"d":4}"#),
        ("del(.a, .c)", r#"{"a":1,"b":2,"c":3,"d":4}"#, r#"{"b":2,"d":4}"#),
        ("del(.[0, 1])", "[1,2,3,4]", "[3,4]"),
        ("del(.x.y)", r#"{"a":1}"#, r#"{"a":1}"#),
        ("del(.[].a)", r#"[{"a":1,"b":2,"c":3}]"#, r#"[{"b":2,"c":3}]"#),
        ("del(.. | nulls)", r#"{"a":null,"b":[null,1],"c":3}"#, r#"{"b":[1],"c":3}"#),
        (
            "[del(.[-2:]), del(.[3:1]), del(.[-9:9]), del(.[-9]), del(.)]",
            "[1,2,3]",
            "[[1],[1,2,3],[],[1,2,3],null]",
        ),
        ("del(.[1:3])", "[1,2,3,4]", "[1,4]"),
        ("del(.[] | select(. > 2))", "[3,1,4,2]", "[1,2]"),
        (r#"setpath(["a","b"]; 1)"#, "{}", r#"{"a":{"b":1}}"#),
        ("del(.[-1], .[9], .[1:][0].a)", r#"[{"a":1},{"a":2},3]"#, r#"[{"a":1},{}]"#),
        (r#"ltrimstr("a")"#, r#""ab""#, r#""b""#),
        (r#"test("e"; "i")"#, r#""E""#, "true"),
        ("todate", "0", r#""1970-01-01T00:00:00Z""#),
        ("group_by(.k) | map(length)", r#"[{"k":1},{"k":2},{"k":1}]"#, "[2,1]"),
    ]);
}

#[test]
fn reads_a_number_whole_or_not_at_all() {
    assert_values(&[("map(tonumber)", r#"["-007.50"," 12 ",".5"]"#, "[-7.50,12,0.5]")]);
    for cell in [r#"[""]"#, r#"["1 234"]"#, r#"["1,5"]"#, "[null]"] {
        assert!(run("map(tonumber)", cell).unwrap_err().ends_with("as a number"), "{cell}");
    }
}

#[test]
fn goes_beyond_jq_where_the_manual_says() {
    assert_values(&[
        ("fromdate", r#""1970-01-01T01:00:01.5+01:00""#, "1.5"),
        (r#"strftime("%Z")"#, "0", r#""UTC""#),
        (".a = .b // 2", "{}", r#"{"a":2}"#),
        (
            r#"css("input")"#,
            r#""<input NAME=a>""#,
            r#"[{"text":"","attributes":{"name":"a"},"html":"<input name=\"a\">"}]"#,
        ),
    ]);
}

#[test]
fn css_searches_in_what_css_found() {
    let page = r#""<table><tr id=a><td>1 &lt;b><td><tr id=b><td><table><tr><td>2</table><td><a href=/x>3</a></table>""#;
    assert_values(&[
        (r#"css("tr[id]") | map(css(":scope > td") | map(.text))"#, page, r#"[["1 <b>",""],["2","3"]]"#),
        (r##"css("#b") | css("td") | css("a") | map(.attributes.href)"##, page, r#"["/x"]"#),
        (r#"css("tr[id]") | map(css("tr") | length)"#, page, "[0,1]"),
        (
            r#"css("tr:contains('3')") | tojson | fromjson | css("a")[0].html"#,
            page,
            r#""<a href=\"/x\">3</a>""#,
        ),
        (r#"css("body") | css("tbody") | length"#, page, "2"),
        (r#"css("p") | css("b")"#, page, "[]"),
        (r#"css("tr") | map(css("td, th") | length)"#, r#""<!-- rows --> <TR><th>a<td>b<tr><td>c""#, "[2,1]"),
        (r#"css("td") | map(.text)"#, r#""<td>a<td>b""#, r#"["a","b"]"#),
        (
            r#"css("tr") | css("input")[0].attributes.name"#,
            r#""<tr><input type=hidden name=id><td>""#,
            r#""id""#,
        ),
        (r#"css("p") | css("script")[0].text"#, r#""<p><script>a<b</script>""#, r#""a<b""#),
    ]);
    assert!(run(r#"css("td")"#, r#"{"text":"a"}"#).unwrap_err().ends_with("an element that css gave"));
}

#[test]
fn formdata_gives_what_a_browser_would_submit() {
    let page = r#""<form><input name=a value=1><input name=b><input name=off value=1 disabled><input type=file name=f><input type=checkbox name=c checked><input type=checkbox name=d><input type=radio name=r value=x><input type=radio name=r value=y checked><textarea name=t>\n\nx </textarea><select name=s><option>p  q<option>r</select><select name=m multiple><option selected value=1><option value=2><option selected value=3></select><button name=go value=1></button></form><form><input name=other></form>""#;
    let expected = r#"{"a":"1","b":"","c":"on","r":"y","t":"\r\nx ","s":"p q","m":["1","3"]}"#;
    assert_values(&[(r#"css("form:has([name=a])") | formdata"#, page, expected)]);
    assert!(run(r#"css("form") | formdata"#, page).unwrap_err().ends_with("needs one form, and was given 2"));
}

#[test]
fn keeps_data_out_of_its_errors() {
    for (source, input, expected) in [
        (".name", r#"[{"ssn":"1"}]"#, r#"cannot index an array with "name""#),
        (". + 1", r#"{"ssn":"]"}"#, "cannot calculate an object + 1"),
        (r#"error("no [luck]")"#, "1", "no [luck]"),
        ("reduce range(300) as $i (.; [.])", "1", "its value nests more than 256 deep"),
    ] {
        assert_eq!(run(source, input), Err(format!("the expression failed: {expected}")));
    }
}

#[test]
fn makes_a_body_from_arguments() {
    let args = json!({"id": 21_000_000, "note": "a\"b"});
    let expression = Expression::compile("{order: {id: $args.id, note: .note, status: $status}}").unwrap();
    let value = expression.value(args.as_object().unwrap(), &InProcess).now_or_never().unwrap();
    assert_eq!(value, Ok(json!({"order": {"id": 21_000_000, "note": "a\"b", "status": null}})));
}

#[test]
fn no_source_panics_the_compiler() {
    let pieces = prop::sample::select(vec![
        ".", "a", "|", "(", ")", "[", "]", "{", "}", ":", "\"", "\\(", "\\u", "é", "$", "@", " as ", "def ",
        ";", "1", "?", "#", "\n", "if ", "::",
    ]);
    let checked = seeded(200).run(&prop::collection::vec(pieces, 0..10), |pieces| {
        if let Err(error) = Expression::compile(&pieces.concat()) {
            prop_assert_ne!(error.to_string(), "the expression cannot be compiled");
        }
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn sorts_as_comparing_the_keys_does() {
    let keys = r#"null false true -1e400 -2.5 -0.0 0 1 1.0 9007199254740992 9007199254740993 "" "a" "é"
        [] [null] [1] [1,0] [[1]] ["a"] {} {"a":1} "sixteen-bytes-of-a" "sixteen-bytes-of-b"
        "sixteen-bytes-of-it-and-many-more""#;
    let keys = prop::collection::vec(prop::sample::select(Vec::from_iter(keys.split_whitespace())), 0..60);
    // jaq's `sort` only compares.
    let source = "to_entries | (map([.value, .key]) | sort | map(.[1])) as $order
        | [sort_by(.value), sort_by(.value, 0), [group_by(.value)[][]]] | all(map(.key) == $order)";
    let checked = seeded(100).run(&keys, |keys| {
        prop_assert_eq!(run(source, &format!("[{}]", keys.join(","))), Ok("true".into()));
        Ok(())
    });
    checked.unwrap();
}
