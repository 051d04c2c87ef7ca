//! No result is cut blind: it becomes an outline, or is cut between records.

use serde_json::{Value, json};

use super::query;
use crate::{
    rules::routes::{PLACES, Route},
    support::*,
};

const OFFER: &str = "
tools:
  - {name: list, request: {path: /list}, arguments: [{name: state}], cache: {ttl: 1m}}
  - {name: typed, request: {path: /list}, outputSchema: {type: object}}
  - {name: save, request: {method: POST, path: /list}}
";

async fn orders(count: usize) -> Upstream {
    let order = |id: usize| json!({"id": id, "owner": (["ada", "bob"][id % 2]), "ssn": "078-05", "note": "é".repeat(50)});
    let body = json!({"orders": Vec::from_iter((0..count).map(order))}).to_string();
    Upstream::new(move |_| json(&body)).await
}

fn block(answer: &Answer, index: usize) -> Value {
    serde_json::from_str(answer.result()["content"][index]["text"].as_str().unwrap()).unwrap()
}

#[tokio::test]
async fn an_outline_shows_only_what_the_rules_allow_and_its_query_runs() {
    let upstream = orders(2000).await;
    let rules = "[{tools: ['*'], keep: '.owner == $caller.subject', at: .orders, mask: [ssn]}]";
    for place in PLACES {
        let route = Route::start_with(place, &upstream, OFFER, rules, "query: true").await;
        let answer = route.call("list", json!({"state": "open"})).await;
        assert!(
            answer.text().starts_with("This is only an outline") && answer.body.len() < 5000,
            "{}",
            answer.body
        );
        assert!(!answer.body.contains("bob") && !answer.body.contains("078"), "{}", answer.body);
        let outline = block(&answer, 1);
        assert_eq!((&outline["count"], &outline["first"][1]["id"]), (&json!(1000), &json!(2)), "{place:?}");
        assert_eq!(outline["fields"], "{orders:[{id,owner,ssn,note}]}");
        let rest = query(&route.ada, outline["query"].as_str().unwrap()).await.value();
        assert_eq!(
            (rest[4]["id"].as_u64(), upstream.last().line()),
            (Some(8), "GET /list?state=open".into())
        );
        assert_eq!(route.query(r#"call("*list"; {state: "open"}).orders | length"#).await.value(), 1000);
    }
}

#[tokio::test]
async fn outlines_a_write_a_typed_result_and_a_querys_own_value() {
    let upstream = orders(2000).await;
    for place in PLACES {
        let route = Route::start_with(place, &upstream, OFFER, "[]", "query: true").await;
        let saved = route.call("save", json!({})).await;
        assert_eq!((&saved.outcome()["write"], &block(&saved, 1)["query"]), (&json!("made"), &Value::Null));
        // A client would refuse a success that lacks its structured content.
        let typed = route.call("typed", json!({})).await;
        assert!(typed.failure().contains("outline") && typed.body.len() < 5000, "{}", typed.body);
        assert_eq!(block(&route.query(r#"[records("*typed")]"#).await, 1)["count"], 2000);
    }
}

#[tokio::test]
async fn without_query_a_list_is_cut_between_records() {
    let upstream = orders(14_000).await;
    let sidecar = Sidecar::start(&upstream, OFFER).await;
    let answer = sidecar.call("list", json!({})).await;
    let kept = block(&answer, 0)["orders"].as_array().unwrap().len();
    assert!(kept > 6000, "{kept}");
    assert_contains(answer.text(), &format!("the first {kept} of 14000 records at .orders"));
}
