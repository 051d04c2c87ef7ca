use std::{future::ready, sync::Mutex};

use futures::FutureExt;
use outrigger_jq::InProcess;
use outrigger_spec::examine;
use serde_json::json;

use super::*;
use crate::response::tests::{assert_fails_with, reply, shaping, text};

/// A request's query, and the status, body and `Link` header of its answer.
type Exchange<'a> = (&'a str, u16, &'a str, &'a str);

fn compile(spec: Value) -> (Pagination, Vec<String>) {
    let spec = serde_json::from_value(spec).unwrap();
    let (pagination, problems) =
        examine("", |at| Pagination::compile(&spec, &"http://shop".parse().unwrap(), &[], false, at));
    (pagination, problems.into_iter().map(|problem| problem.path).collect())
}

/// Collects from `query`, with room for 20 bytes, and checks that exactly `script` was fetched.
fn collect(spec: Value, response: Value, query: &str, script: &[Exchange]) -> Outcome {
    let (pagination, problems) = compile(spec);
    assert_eq!(problems, [""; 0]);
    let remaining = Mutex::new(script.iter());
    let fetch = |url: Url, _| {
        let &(query, status, body, link) = remaining.lock().unwrap().next().expect("no more requests");
        assert_eq!(url.as_str().trim_start_matches("http://shop/list").trim_start_matches('?'), query);
        let mut reply = reply(status, "application/json", body);
        reply.headers.insert("link", link.parse().unwrap());
        ready(Ok(reply))
    };
    let first = pagination.first_page(format!("http://shop/list{query}").parse().unwrap(), None);
    let advice = Advice { first, arguments: None, may_repeat: true, is_one_of_many: false };
    let outcome = pagination
        .collect(
            &shaping(response),
            &advice,
            &Map::new(),
            &InProcess,
            Extent { bytes: 20, ..Extent::default() },
            fetch,
        )
        .now_or_never();
    assert_eq!(remaining.lock().unwrap().next(), None);
    outcome.unwrap().outcome
}

#[track_caller]
fn assert_walk(spec: Value, query: &str, script: &[Exchange], items: &str, note: &str) {
    let outcome = collect(spec, json!({}), query, script);
    assert_eq!((text(&outcome), outcome.is_error()), (items, false));
    let notes = String::from_iter(outcome.summary.all_texts());
    assert!(notes.contains(note) && notes.is_empty() == note.is_empty(), "{notes}");
}

#[test]
fn reports_fields_that_do_not_fit_the_type() {
    for (spec, field) in [
        (json!({"type": "cursor"}), "next"),
        (json!({"type": "link", "parameter": "p"}), "parameter"),
        (json!({"type": "link", "start": 1}), "start"),
        (json!({"type": "page", "maxPages": 0}), "maxPages"),
        (json!({"type": "page", "items": "nope"}), "items"),
    ] {
        assert_eq!(compile(spec).1, [field]);
    }
}

#[test]
fn follows_link_headers() {
    let script = [
        ("", 200, "[1.10]", r#"<?p=9>; title="a, <b>; rel=next"; rel=last, </list?p=2,3>; REL="x Next""#),
        ("p=2,3", 200, "[]", "<http://shop:80/list?p=4#top>;rel=next"),
        ("p=4", 200, "[2, 3]", "<?p=2>; rel=prev"),
    ];
    assert_walk(json!({"type": "link"}), "", &script, "[1.10,2,3]", "");
}

#[test]
fn follows_urls_in_the_body() {
    let script = [("", 200, r#"{"d": [1], "n": "?p=2"}"#, ""), ("p=2", 200, r#"{"d": null}"#, "")];
    assert_walk(json!({"type": "link", "items": ".d", "next": ".n"}), "", &script, "[1]", "");
}

#[test]
fn follows_cursors_from_the_one_it_was_given() {
    let script = [
        ("after=a&q=x%20y,z", 200, r#"{"d": [1], "n": "b&c=+"}"#, ""),
        ("q=x%20y,z&after=b%26c%3D%2B", 200, r#"{"d": [2], "n": 12345678901234567890}"#, ""),
        ("q=x%20y,z&after=12345678901234567890", 200, r#"{"d": [3], "n": ""}"#, ""),
    ];
    let spec = json!({"type": "cursor", "parameter": "after", "items": ".d", "next": ".n"});
    assert_walk(spec, "?after=a&q=x%20y,z", &script, "[1,2,3]", "");
}

#[test]
fn counts_pages_and_offsets_to_the_end() {
    for (status, body) in [(200, "[]"), (204, ""), (404, "{}")] {
        let script = [("page=1", 200, "[1]", ""), ("page=2", status, body, "")];
        assert_walk(json!({"type": "page"}), "", &script, "[1]", "");
    }
    let script = [("offset=5", 200, "[1,2]", ""), ("offset=7", 200, "[3]", ""), ("offset=8", 200, "[]", "")];
    assert_walk(json!({"type": "offset"}), "?offset=5", &script, "[1,2,3]", "");
    let script = [("page=0", 200, "[1]", "")];
    assert_walk(json!({"type": "page", "start": 0, "next": "false"}), "", &script, "[1]", "");
}

#[test]
fn says_how_to_go_on_at_a_limit() {
    let script = [("page=1", 200, "[1]", ""), ("page=2", 200, "[2]", "")];
    let note = "2 item(s) from 2 page(s). More may remain: call again with page=3";
    assert_walk(json!({"type": "page", "maxPages": 2}), "", &script, "[1,2]", note);

    let script = [("", 200, "[1234567890]", "<?p=2>; rel=next"), ("p=2", 200, "[9876543210]", "")];
    assert_walk(json!({"type": "link"}), "", &script, "[1234567890]", "More remain: call again with p=2");
}

#[test]
fn follows_a_standard_link_in_the_body_without_being_told_where() {
    let first = ("", 200, r#"{"value": [1], "@odata.nextLink": "https://www.example/list?p=2"}"#, "");
    let script = [first, ("p=2", 200, r#"{"value": [2]}"#, "")];
    assert_walk(json!({"type": "link", "items": ".value"}), "", &script, "[1,2]", "");
}

#[test]
fn says_so_when_the_settings_miss_a_next_page() {
    let script = [("", 200, r#"{"value": [1], "@odata.nextLink": "?p=2"}"#, "")];
    let spec = json!({"type": "link", "items": ".value", "next": ".nextLink"});
    assert_walk(spec, "", &script, "[1]", "1 item(s) from 1 page(s). More remain: call again with p=2");

    // A service that always gives a link has still ended with an empty page.
    let script =
        [("page=1", 200, "[1]", "<?page=2>; rel=next"), ("page=2", 200, "[]", "<?page=3>; rel=next")];
    assert_walk(json!({"type": "page"}), "", &script, "[1]", "");
}

#[test]
fn says_so_when_a_list_within_a_record_is_incomplete() {
    let first = ("", 200, r#"{"value": [{"a@odata.nextLink": "/a"}], "@odata.nextLink": "?p=2"}"#, "");
    let spec = json!({"type": "link", "items": ".value | map(1)"});
    assert_walk(spec, "", &[first, ("p=2", 200, r#"{"value": []}"#, "")], "[1]", "A list within a record");
}

#[test]
fn fails_on_a_page_without_a_body() {
    let (spec, first) =
        (json!({"type": "link", "items": ".d"}), ("", 200, r#"{"d": [1]}"#, "<?p=2>; rel=next"));
    assert_fails_with(
        &collect(spec.clone(), json!({}), "", &[first, ("p=2", 200, "", "")]),
        "it has no body",
    );
    assert_walk(spec, "", &[first, ("p=2", 204, "", "")], "[1]", "");
}

#[test]
fn stops_going_in_circles() {
    let script = [("", 200, "[1]", "<?p=2>; rel=next"), ("p=2", 200, "[2]", "</list>; rel=next")];
    assert_walk(json!({"type": "link"}), "", &script, "[1,2]", "repeated a page");
    let script = [("page=1", 200, "[1]", ""), ("page=2", 200, "[1]", "")];
    assert_walk(json!({"type": "page"}), "", &script, "[1]", "repeated a page");
    let script = [("", 200, "[1]", "<?p=2>; rel=next"), ("p=2", 200, "[1]", "<?p=2>; rel=next")];
    assert_walk(json!({"type": "link"}), "", &script, "[1]", "repeated a page");
    let script = [("", 200, "[1]", "a"), ("cursor=a", 200, "[1]", "b")];
    assert_walk(json!({"type": "cursor", "next": "$headers.link"}), "", &script, "[1]", "repeated a page");
}

#[test]
fn keeps_pages_that_are_alike_by_chance() {
    let script = [
        ("", 200, "[1]", "<?p=2>; rel=next"),
        ("p=2", 200, "[1]", "<?p=3>; rel=next"),
        ("p=3", 200, "[1]", ""),
    ];
    assert_walk(json!({"type": "link"}), "", &script, "[1,1,1]", "");
    let script = [("", 200, "[1]", "a"), ("cursor=a", 200, "[1]", "")];
    assert_walk(json!({"type": "cursor", "next": "$headers.link"}), "", &script, "[1,1]", "");
}

#[test]
fn transforms_the_joined_list() {
    let script = [("page=1", 200, "[1,2]", ""), ("page=2", 200, "[3]", ""), ("page=3", 200, "[]", "")];
    assert_eq!(text(&collect(json!({"type": "page"}), json!({"transform": "add"}), "", &script)), "6");
}

#[test]
fn fails_when_any_page_does() {
    for (status, body, expected) in [
        (500, "{}", "answered 500"),
        (200, r#"{"error": "busy"}"#, "reported an error: busy"),
        (200, "{}", "pagination.items must say where"),
    ] {
        let script = [("page=1", 200, "[1]", ""), ("page=2", status, body, "")];
        let outcome = collect(json!({"type": "page"}), json!({"errorWhen": ".error?"}), "", &script);
        assert_fails_with(&outcome, expected);
        assert!(text(&outcome).starts_with("Page 2 "), "{outcome:?}");
    }
}

#[test]
fn tells_items_that_name_nothing_from_an_empty_list() {
    let spec = |items| json!({"type": "page", "items": items});
    for (items, body) in [
        (".d", r#"{"d": null}"#),
        (".a.d # all", r#"{"a": {"d": null}}"#),
        (".d", "{}"),
        (".d // []", r#"{"n": 0}"#),
    ] {
        assert_walk(spec(items), "", &[("page=1", 200, body, "")], "[]", "");
    }
    let first = ("page=1", 200, r#"{"d": [1], "n": 1}"#, "");
    assert_walk(spec(".d"), "", &[first, ("page=2", 200, r#"{"n": 0}"#, "")], "[1]", "");

    for (items, script) in [
        (".data", &[first][..]),
        (".x.y", &[first]),
        (".x[]?", &[first]),
        (".a.d", &[("page=1", 200, r#"{"a": null, "errors": [1]}"#, "")]),
        (".d", &[first, ("page=2", 200, r#"{"detail": "expired"}"#, "")]),
    ] {
        assert_fails_with(&collect(spec(items), json!({}), "", script), "pagination.items names nothing");
    }
}

#[test]
fn fails_on_a_web_page() {
    let script = [("page=1", 200, r#"{"d": [1]}"#, ""), ("page=2", 200, "<html><h1>Log in", "")];
    let outcome = collect(json!({"type": "page", "items": ".d? // []"}), json!({}), "", &script);
    assert_fails_with(&outcome, r#"web page titled "Log in""#);
}
