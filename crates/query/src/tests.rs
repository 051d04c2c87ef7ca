use std::{cell::RefCell, rc::Rc};

use outrigger_rest::{Part, Slice};
use serde_json::{Map, Value, json};

use crate::{Finished, Notices, Origin, Request, definition, outline, run};

/// Runs `program` where every call has these parts, and returns the names of its requests too.
fn over(parts: Vec<Part>, program: &str) -> (Finished, String) {
    let (log, next) = (Rc::new(RefCell::new(String::new())), RefCell::new(0));
    let written = log.clone();
    let finished = run(program, move |request| {
        *written.borrow_mut() += format!("{request:?}").split_inclusive(' ').next().unwrap();
        let index = if let Request::Next { .. } = request { *next.borrow() + 1 } else { 0 };
        next.replace(index);
        Ok(parts.get(index).map(|part| Part { slice: part.slice.clone(), ..Part::whole(part.json.clone()) }))
    });
    (finished, log.take())
}

fn value(pages: &[&str], program: &str) -> Result<String, String> {
    over(pages.iter().map(|page| Part::whole(page.to_string())).collect(), program).0.value
}

#[test]
fn the_description_is_short_and_its_examples_run() {
    let description = definition()["description"].as_str().unwrap().to_owned();
    // At three bytes a token, which is less than prose or code has in common tokenizers.
    assert!(description.len() < 900, "{}", description.len());
    let page = r#"[{"id":1,"userId":1,"name":"Ada","customer":{"name":"Bob"}}]"#;
    let example = |label| description.lines().find_map(|line| line.strip_prefix(label)).unwrap();
    assert_eq!(value(&[page], example("Count: ")).unwrap(), r#"[{"name":"Bob","n":1}]"#);
    assert_eq!(value(&[page], example("Join: ")).unwrap(), r#"[{"id":1,"by":"Ada"}]"#);
}

#[test]
fn finds_the_one_list_of_records() {
    for (page, records) in [
        ("[1,2]", "[1,2]"),
        (r#"{"tags":["a"],"data":{"items":[{"id":1}]},"links":[{"rel":"self"}]}"#, r#"[{"id":1}]"#),
        (r#"{"orders":{"order":{"id":"1"}}}"#, r#"[{"id":"1"}]"#),
        (r#"{"orders":null}"#, "[]"),
        ("null", "[]"),
    ] {
        assert_eq!(value(&[page], r#"[records("t")]"#).unwrap(), records, "{page}");
    }
}

#[test]
fn refuses_to_guess_where_the_records_are() {
    for (page, program, words) in [
        (r#"{"a":[{}],"b":[{}]}"#, r#"[records("t")]"#, ".a or .b"),
        (r#"{"id":1}"#, r#"[records("t")]"#, "has no list"),
        (r#"{"a":[{}]}"#, r#"[records("t"; {}; .b)]"#, "has no b"),
        ("[]", r#"records("t", {})"#, "`;`"),
        ("[]", "call(t; {})", "double quotes"),
    ] {
        let error = value(&[page], program).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
    let error = value(&[r#"{"a":[1]}"#, r#"{"error":"busy"}"#], r#"[records("t")]"#).unwrap_err();
    assert!(error.contains("{error}"), "{error}");
}

#[test]
fn takes_a_path_in_each_spelling() {
    let page = r#"{"a":{"b":[{"c":[1,2]},{"c":3},{}]},"z":[{}]}"#;
    for path in [".a.b", ".a.b[]", r#""a.b""#, r#"".a.b""#, r#"["a","b"]"#] {
        assert_eq!(
            value(&[page], &format!(r#"[records("t"; {{}}; {path})] | length"#)).unwrap(),
            "3",
            "{path}"
        );
    }
    assert_eq!(value(&[page], r#"[records("t"; {}; .a.b[].c)]"#).unwrap(), "[1,2,3]");
}

#[test]
fn what_lies_beside_a_sliced_list_counts_once() {
    let slice = |index| Part {
        slice: Some(Slice { list: vec!["long".into()], index }),
        ..Part::whole(format!(r#"{{"long":[{index}],"short":[9]}}"#))
    };
    let program = r#"[[records("t"; {}; .long)], [records("t"; {}; .short)]]"#;
    assert_eq!(over(vec![slice(0), slice(1)], program).0.value.unwrap(), "[[0,1],[9]]");
}

#[test]
fn closes_a_list_that_it_stops_reading() {
    let pages = || vec![Part::whole("[1]".into()), Part::whole("[2]".into())];
    assert_eq!(over(pages(), r#"first(records("t"))"#).1, "Open Close ");
    assert_eq!(over(pages(), r#"[records("t")]"#).1, "Open Next Next ");
}

#[test]
fn warns_of_a_list_that_is_not_read_from_its_start() {
    for (arguments, count) in [("{page: 2}", 1), (r#"{offset: "50"}"#, 1), ("{page: 1, offset: 0}", 0)] {
        let (finished, _) = over(vec![Part::whole("[1]".into())], &format!(r#"[records("t"; {arguments})]"#));
        assert_eq!(finished.notices.len(), count, "{arguments}");
    }
}

#[test]
fn an_outline_is_json_within_any_limit() {
    let records = Vec::from_iter((0..500).map(|id| json!({"id": id, "text": "é\"".repeat(400)})));
    let arguments = Map::from_iter([("q".into(), "x".repeat(200).into())]);
    for result in [json!({"items": records}), json!("é".repeat(50_000)), json!({"a": "x".repeat(50_000)})] {
        for limit in [256, 300, 1000, 40_000] {
            let (text, _) =
                outline(&result.to_string(), limit, Origin::Read { tool: "t", arguments: &arguments });
            assert!(text.len() <= limit.min(4000), "{text}");
            assert_eq!(serde_json::from_str::<Value>(&text).unwrap()["bytes"], result.to_string().len());
        }
    }
}

#[test]
fn many_notices_become_a_few_and_a_warning() {
    let mut notices = Notices::default();
    (0..100).for_each(|n| notices.add("a", vec!["same".into(), format!("page {n}").into()]));
    notices.add("b", vec!["same".into()]);
    let texts = Vec::from_iter(notices.into_leading().map(|notice| notice.text));
    assert_eq!(texts[..4], ["From a: same", "From a: page 0", "From a: page 1", "From b: same"]);
    assert!(texts.len() == 5 && texts[4].contains("incomplete"));
}
