//! A list that goes on says so by every route, even if a rule or a transform hides the link.

use serde_json::{Value, json};

use super::routes::*;
use crate::support::*;

const OFFER: &str = "
tools:
  - name: list
    request: {path: /rows}
    arguments: [{name: from, as: $skiptoken}]
    response: {transform: '{value}'}
    cache: {ttl: 1m}
  - name: steps
    steps: [{name: rows, request: {path: /rows}}]
    response: {transform: '{value}'}
resources:
  - {name: rows, uri: 'shop://rows', request: {path: /rows}}
";

#[tokio::test]
async fn says_that_more_remain_and_quotes_no_cursor_under_a_rule() {
    for place in [Place::Rest, Place::Gateway, Place::Member] {
        for rule in
            ["", "keep: '.owner == $caller.subject', at: .value", "only: [value, owner]", "mask: [ssn]"]
        {
            let upstream = Upstream::new(|seen| {
                let next = (seen.target == "/rows").then_some("/rows?$skiptoken=LEAK");
                let body = json!({"value": [{"owner": "ada"}, {"owner": "bob"}], "@odata.nextLink": next});
                reply(
                    200,
                    &[("content-type", "application/json"), ("x-total-count", "400")],
                    body.to_string(),
                )
            })
            .await;
            let (rules, advice) = match rule {
                "" => ("[]".into(), "with from=LEAK, or narrow the call. The upstream counts 400 in all."),
                _ => (
                    format!("[{{tools: ['*'], resources: ['*'], {rule}}}]"),
                    "the next value of from, or narrow the call.",
                ),
            };
            let route = Route::start(place, &upstream, OFFER, &rules).await;
            for _ in 0..2 {
                let list = route.call("list", json!({})).await;
                assert!(list.text().ends_with(advice), "{place:?} {rule}: {list:?}");
            }
            assert_eq!(upstream.seen().len(), 1, "the second answer comes from the cache");

            let steps = route.call("steps", json!({})).await;
            assert_contains(
                steps.text(),
                "Step rows: This result covers one page of the upstream's answer. More remain",
            );
            assert_eq!(steps.body.contains("LEAK"), rule.is_empty(), "{place:?} {rule}: {steps:?}");
            let resource = route.read("shop://rows").await.result();
            assert_contains(resource["contents"][1]["text"].as_str().unwrap(), "More remain");
            assert_eq!(route.call("list", json!({"from": "2"})).await.outcome(), Value::Null);
        }
    }
}
