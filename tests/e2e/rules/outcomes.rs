//! What a result says of its write and of its own completeness, with rules and gateways in the way.

use std::time::Duration;

use serde_json::json;

use super::routes::*;
use crate::support::*;

const OFFER: &str = "
tools:
  - {name: post, request: {method: POST, path: '/{what}'}, arguments: [{name: what}], timeout: 1s, response: {errorWhen: '.ssn? == 0'}}
  - {name: get, request: {path: '/{what}'}, arguments: [{name: what}]}
  - name: two
    steps:
      - {name: first, request: {method: POST, path: /none}}
      - {name: second, request: {method: POST, path: /invalid}}
  - name: sum
    request: {path: /page}
    pagination: {type: cursor, items: .results, next: '.results[-1].ssn', maxPages: 1}
    response: {transform: '{total: map(.n) | add}'}
    outputSchema: {type: object, properties: {total: {type: number}}, additionalProperties: false}
  - name: list
    request: {path: /page}
    pagination: {type: cursor, items: .results, next: '.results[-1].ssn', maxPages: 1}
resources: [{name: doc, uri: 'doc://{what}', request: {path: '/{what}'}}]";

async fn service() -> Upstream {
    Upstream::slow(async |seen| match &*seen.target {
        "/none" => reply(204, &[], ""),
        "/text" => reply(200, &[("content-type", "text/plain")], "Saved LEAK"),
        "/failed" => json(r#"{"ssn":0}"#),
        "/invalid" => reply(422, &[], "LEAK is invalid"),
        "/gateway" => reply(504, &[], "LEAK"),
        "/moved" => reply(303, &[("location", "/page?ssn=LEAK")], ""),
        "/slow" => {
            tokio::time::sleep(Duration::from_secs(30)).await;
            json("{}")
        }
        page if page.starts_with("/page") => {
            json(r#"{"results":[{"owner":"ada","n":1},{"owner":"bob","n":2,"ssn":"LEAK"}]}"#)
        }
        _ => reply(404, &[], ""),
    })
    .await
}

#[tokio::test]
async fn every_write_gets_the_same_account_on_every_route() {
    let upstream = service().await;
    for place in PLACES {
        let route = Route::start(place, &upstream, OFFER, "[{mask: [ssn]}]").await;
        for (tool, what, write, is_error, says) in [
            ("post", Some("none"), "made", false, ""),
            ("post", Some("text"), "made", false, "The change was made."),
            ("post", Some("failed"), "unknown", true, "may have been made"),
            ("post", Some("invalid"), "notSent", true, ""),
            ("post", Some("gateway"), "unknown", true, "may have been made"),
            ("post", Some("slow"), "unknown", true, "may have been made"),
            ("post", Some("moved"), "unknown", false, "does not confirm"),
            ("post", None, "notSent", true, ""),
            ("two", None, "made", true, "A change was made"),
        ] {
            let answer = route.call(tool, what.map_or(json!({}), |what| json!({"what": what}))).await;
            let (text, outcome) = (if is_error { answer.failure() } else { answer.text() }, answer.outcome());
            assert!(
                outcome["write"] == write && outcome["cause"].is_string() == is_error,
                "{place:?}: {answer:?}"
            );
            assert!(text.contains(says) && !answer.body.contains("LEAK"), "{place:?}: {answer:?}");
            assert_eq!(
                text.matches("may have been made").count(),
                usize::from(is_error && write == "unknown"),
                "{text}"
            );
            assert_eq!(answer.result()["_meta"].as_object().unwrap().len(), 1, "{answer:?}");
        }
        let lines = route.sidecar.audit(8).await;
        assert_eq!([&lines[0]["write"], &lines[0]["outcome"]], ["made", "success"]);
    }
}

#[tokio::test]
async fn a_cut_list_is_marked_and_quotes_no_record_that_a_rule_hides() {
    let upstream = service().await;
    for place in [Place::Rest, Place::Gateway, Place::Member] {
        let rules = "[{tools: ['*sum'], mask: [ssn]}, {tools: ['*list'], keep: '.owner == $caller.subject', at: .results}]";
        let route = Route::start(place, &upstream, OFFER, rules).await;
        let (sum, list) = (route.call("sum", json!({})).await, route.call("list", json!({})).await);
        let notice = "This result covers 2 item(s) from 1 page(s). More remain: narrow the call to see them.";
        assert_eq!(sum.result()["structuredContent"], json!({"_notice": notice, "total": 3}), "{place:?}");
        assert_eq!(
            (sum.text(), sum.outcome()),
            (format!("{{\"total\":3}}\n{notice}"), json!({"notices": [notice]}))
        );
        assert!(list.text().contains("More remain") && !list.body.contains("LEAK"), "{place:?}: {list:?}");
        let tools = route.ada.tools().await;
        assert!(tools.iter().any(|tool| tool["outputSchema"]["properties"]["_notice"].is_object()));
    }
    let route = Route::start(Place::Gateway, &upstream, OFFER, "[]").await;
    assert_contains(route.call("list", json!({})).await.text(), "call again with cursor=LEAK");
}

#[tokio::test]
async fn a_gateway_audits_what_its_members_service_answered() {
    let upstream = service().await;
    for (place, rules) in [(Place::Gateway, "[]"), (Place::Gateway, "[{mask: [ssn]}]")] {
        let route = Route::start(place, &upstream, OFFER, rules).await;
        route.call("get", json!({"what": "missing"})).await.failure();
        assert!(!route.read("doc://missing").await.body.contains("mcp.outrigger.dev"));
        assert_contains(route.call("get", json!({"what": "none"})).await.text(), "Success");
        assert_contains(route.call("get", json!({})).await.failure(), "required");
        let lines = route.sidecar.audit(7).await;
        let own = lines.iter().filter(|line| line["connection"] == "agents/company");
        assert_eq!(
            json!(Vec::from_iter(own.take(3).map(|line| [&line["error"], &line["upstream_status"]]))),
            json!([["upstream_status", 404], ["upstream_status", 404], [null, 204]])
        );
    }
}

#[tokio::test]
async fn a_rule_cannot_hide_an_error_from_error_when() {
    let upstream = Upstream::new(|seen| match &*seen.target {
        "/good" => json(r#"{"status":"ok","id":1}"#),
        _ => json(r#"{"status":"LEAK","id":1}"#),
    })
    .await;
    let offer = "tools: [{name: get, request: {path: '/{what}'}, arguments: [{name: what}], response: {errorWhen: '.status | select(. != \"ok\")'}}]";
    let route = Route::start(Place::Rest, &upstream, offer, "[{only: [id]}]").await;
    assert_eq!(route.call("get", json!({"what": "good"})).await.text(), r#"{"id":1}"#);
    let failure = route.call("get", json!({"what": "bad"})).await.failure();
    assert!(failure.contains("errorWhen") && !failure.contains("LEAK"), "{failure}");
}

#[tokio::test]
async fn a_write_that_was_sent_twice_says_so_and_blames_no_password() {
    for arguments in ["[]", "[{name: csrf, value: $cookies.sid}]"] {
        let upstream = Upstream::new(|seen| match &*seen.target {
            "/login" => reply(204, &[("set-cookie", "sid=0123456789")], ""),
            "/save" => reply(302, &[("location", "/login?saved")], ""),
            _ => json("{}"),
        })
        .await;
        let spec = format!(
            "upstream: {{auth: {{login: {{steps: [{{name: in, request: {{path: /login}}}}], expiredWhen: '$status == 302'}}}}}}
tools: [{{name: get, request: {{path: /x}}}}, {{name: save, request: {{method: POST, path: /save}}, arguments: {arguments}}}]"
        );
        let sidecar = Sidecar::start(&upstream, &spec).await;
        sidecar.call("get", json!({})).await.text();
        let answer = sidecar.call("save", json!({})).await;
        let failure = answer.failure();
        assert!(
            failure.contains("sent twice")
                && failure.contains("may have been made")
                && !failure.contains("password"),
            "{failure}"
        );
        assert_eq!(answer.outcome()["write"], "unknown");
        assert_eq!(upstream.seen().iter().filter(|seen| seen.target == "/save").count(), 2);
        sidecar.call("get", json!({})).await.text();
    }
}
