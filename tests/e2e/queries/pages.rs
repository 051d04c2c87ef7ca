//! `records` follows the pages that an answer states, and never gives a part of a list as if it were all.

use serde_json::{Value, json};

use super::query;
use crate::support::*;

type Page = fn(usize) -> Reply;

const COUNT: &str = r#"[records("list"; {}) | .id]"#;

/// A service with one tool, `list`, whose `page` gets the number of the page that is asked for.
async fn serving(page: impl Fn(usize) -> Reply + Send + Sync + 'static) -> (Upstream, Sidecar) {
    let number = |seen: &Seen| seen.target.rsplit_once('=').and_then(|(_, it)| it.parse().ok()).unwrap_or(1);
    let upstream = Upstream::new(move |seen| page(number(seen))).await;
    let arguments = "[{name: owner, default: ada}, {name: page, type: integer}, {name: cursor}]";
    let spec =
        format!("query: true\ntools: [{{name: list, request: {{path: /list}}, arguments: {arguments}}}]");
    let sidecar = Sidecar::start(&upstream, &spec).await;
    (upstream, sidecar)
}

fn records(page: usize) -> Value {
    json!([{"id": page}])
}

#[tokio::test]
async fn follows_each_standard_way_to_state_the_next_page() {
    let envelopes: [fn(Value, Option<String>) -> Value; 7] = [
        |items, next| json!({"value": items, "@odata.nextLink": next}),
        |items, next| json!({"d": {"results": items, "__next": next}}),
        |items, next| json!({"_embedded": {"orders": items}, "_links": {"next": next.map(|it| json!({"href": it}))}}),
        |items, next| json!({"data": items, "included": [{"id": 0}], "links": {"next": next}}),
        |items, next| json!({"data": items, "links": {"next": next.map(|it| json!({"href": it}))}}),
        |items, next| json!({"count": 3, "next": next, "results": items}),
        |items, next| json!({"items": items, "next_cursor": next.map(|it| it[it.len() - 1..].to_owned())}),
    ];
    for envelope in envelopes {
        let next = |page| (page < 3).then(|| format!("/list?owner=ada&page={}", page + 1));
        let (_upstream, sidecar) = serving(move |page| json(envelope(records(page), next(page)))).await;
        assert_eq!(query(&sidecar, COUNT).await.text(), "[1,2,3]", "{}", envelope(records(1), next(1)));
    }
}

#[tokio::test]
async fn reads_only_the_pages_that_the_program_needs() {
    let (upstream, sidecar) =
        serving(|page| json(json!({"results": records(page), "next": format!("?page={}", page + 1)}))).await;
    assert_eq!(query(&sidecar, r#"[limit(2; records("list")) | .id]"#).await.text(), "[1,2]");
    assert_eq!(upstream.seen().len(), 2);
    assert!(sidecar.audit(2).await.iter().all(|line| line["outcome"] == "success"));
    let twice = r#"try [range(2) | limit(600; records("list"))] catch 0"#;
    assert_contains(query(&sidecar, twice).await.failure(), "more than 1000 pages");
}

#[tokio::test]
async fn a_list_that_breaks_off_is_an_error_or_says_so() {
    let broken: [(Page, &str); 5] = [
        (
            |page| {
                if page == 1 {
                    json(json!({"results": records(1), "next": "?page=2"}))
                } else {
                    reply(500, &[], "")
                }
            },
            "Page 2",
        ),
        (
            |page| json(json!({"results": records(page), "next": format!("?page={}", 2 + (page + 1) % 2)})),
            "repeated",
        ),
        (
            |_| json(json!({"results": records(1), "next": "/list?owner=bob&page=2"})),
            "another path or filter",
        ),
        (|_| json(json!({"results": records(1), "next": "/admin?page=2"})), "another path or filter"),
        (|_| json(json!({"results": records(1), "has_more": true})), "incomplete"),
    ];
    for (page, words) in broken {
        let (upstream, sidecar) = serving(page).await;
        assert_contains(query(&sidecar, &format!("{COUNT} | length")).await.failure(), words);
        let caught = query(&sidecar, r#"[try records("list")] | length"#).await.text();
        assert!(caught.starts_with("The list from list is incomplete"), "{caught}");
        assert!(
            upstream
                .seen()
                .iter()
                .all(|seen| !seen.target.contains("bob") && seen.target.starts_with("/list"))
        );
    }
}

#[tokio::test]
async fn says_so_when_a_total_or_a_single_call_shows_that_more_remain() {
    let (_upstream, sidecar) = serving(|_| json(json!({"results": records(1), "total": 9}))).await;
    assert_contains(query(&sidecar, COUNT).await.text(), "its total is 9");
    let (_upstream, sidecar) = serving(|_| json(json!({"results": records(1), "next": "?page=2"}))).await;
    let answer = query(&sidecar, r#"call("list").results | length"#).await;
    assert!(answer.text().starts_with("From list: ") && answer.text().ends_with("\n1"), "{}", answer.body);
}
