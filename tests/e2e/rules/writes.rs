//! A write changes only the caller's own record, and stores no placeholder.

use serde_json::{Value, json};

use super::routes::*;
use crate::support::*;

const SSN: &str = "078-05-1120";

const RECIPES: &str = "
tools:
  - name: rename
    arguments: [{name: id}]
    steps:
      - {name: owned, request: {path: '/{id}'}, arguments: [{name: id}]}
      - {name: saved, request: {method: PATCH, path: '/{id}'}, arguments: [{name: id}]}
  - name: close_all
    steps:
      - {name: all, request: {path: /mixed}}
      - {name: closed, forEach: '$steps.all[]', request: {method: POST, path: '/{id}'}, arguments: [{name: id, value: $item.id}]}
  - name: close_each
    arguments: [{name: ids, type: array}]
    steps:
      - {name: owned, forEach: '$args.ids[]', request: {path: '/{id}'}, arguments: [{name: id, value: $item}]}
      - {name: closed, forEach: '$args.ids[]', request: {method: POST, path: '/{id}'}, arguments: [{name: id, value: $item}]}
  - {name: delete, request: {method: DELETE, path: '/{id}'}, arguments: [{name: id}]}";

fn writes(upstream: &Upstream) -> Vec<String> {
    upstream.seen().iter().filter(|seen| seen.method != "GET").map(Seen::line).collect()
}

#[tokio::test]
async fn under_keep_a_write_follows_only_a_read_of_the_callers_own() {
    for place in PLACES {
        let upstream = Upstream::new(|seen| match (&*seen.method, &*seen.target) {
            ("GET", "/own") => json(r#"{"owner":"ada"}"#),
            ("GET", "/own_list") => json(r#"[{"owner":"ada"}]"#),
            ("GET", "/anothers") => json(r#"{"owner":"bob"}"#),
            ("GET", "/list") => json(r#"[{"owner":"bob"}]"#),
            ("GET", "/mixed") => json(r#"[{"id":"1","owner":"bob"},{"id":"2","owner":"ada"}]"#),
            ("GET", "/csv") => reply(200, &[("content-type", "text/csv")], "owner\nbob\n"),
            ("GET", "/null") => json("null"),
            ("GET", _) => reply(204, &[], ""),
            _ => json(r#"{"ok":true}"#),
        })
        .await;
        let route = Route::start(place, &upstream, RECIPES, "[{keep: '.owner == $caller.subject'}]").await;
        let renames =
            ["anothers", "list", "mixed", "csv", "null", "empty"].map(|id| ("rename", json!({"id": id})));
        for (tool, arguments) in renames
            .into_iter()
            .chain([("delete", json!({"id": "own"})), ("close_each", json!({"ids": ["own", "empty"]}))])
        {
            let answer = route.call(tool, arguments).await;
            answer.failure();
            assert_eq!(
                (&answer.outcome()["write"], writes(&upstream)),
                (&json!("notSent"), vec![]),
                "{place:?} {answer:?}"
            );
        }
        let own = route.call("rename", json!({"id": "own"})).await;
        if !route.is_beside_the_service() {
            assert_contains(own.failure(), "cannot tell whose record");
            continue;
        }
        assert!(
            own.text().starts_with("The change was made.") && own.outcome()["write"] == "made",
            "{own:?}"
        );
        route.call("rename", json!({"id": "own_list"})).await.text();
        route.call("close_all", json!({})).await.text();
        assert_eq!(writes(&upstream), ["PATCH /own", "PATCH /own_list", "POST /2"]);
    }
}

const ROUND_TRIPS: &str = r#"
upstream: {auth: {basic: {username: agent, passwordRef: {name: erp, key: password}}}}
tools:
  - name: whole
    steps:
      - {name: old, request: {path: /person}}
      - {name: saved, request: {method: PUT, path: /person, body: '$steps.old + {name: "Bo"}'}}
  - name: transformed
    steps:
      - {name: old, request: {path: /person}, response: {transform: '.name = "Bo" | tojson | @base64'}}
      - {name: saved, request: {method: PUT, path: /person, body: '$steps.old | @base64d | fromjson'}}
  - name: paged
    steps:
      - {name: all, request: {path: /people}, pagination: {type: cursor, items: .results, next: '.results[-1].role'}}
      - name: saved
        forEach: $steps.all[]
        when: '$item.role == "admin"'
        request: {method: PUT, path: /person, body: '$item + {name: "Bo"}'}
  - name: refused
    steps:
      - {name: old, request: {path: /person}}
      - {name: saved, request: {method: PUT, path: /strict, body: $steps.old}}
  - {name: put, request: {method: PUT, path: /person}, arguments: [{name: person, type: object}]}"#;

fn person(name: &str) -> Value {
    json!({"name": name, "ssn": SSN, "role": "admin"})
}

async fn office() -> Upstream {
    Upstream::new(|seen| match (&*seen.method, &*seen.target) {
        ("GET", "/people") => json(json!({"results": [person("Al")]})),
        ("GET", "/people?cursor=admin") => json(r#"{"results":[]}"#),
        ("GET", "/person") => json(person("Al")),
        ("PUT", "/person") => json(seen.text()),
        _ => reply(
            422,
            &[("content-type", "application/json")],
            json!({"detail": format!("{SSN} is taken")}).to_string(),
        ),
    })
    .await
}

#[tokio::test]
async fn a_record_that_is_read_and_written_back_keeps_its_hidden_values() {
    for rules in ["[]", "[{mask: [ssn]}]", "[{only: [name], at: .results}]"] {
        let upstream = office().await;
        let spec = format!(
            "access: {{clients: {}, rules: {rules}}}{ROUND_TRIPS}{}",
            clients(&[("ada", "")]),
            secret("erp", &[("password", "admin")])
        );
        let sidecar = Sidecar::start(&upstream, &spec).await;
        let ada = sidecar.bearer("ada");
        for tool in ["whole", "transformed", "paged"] {
            let shown = ada.call(tool, json!({})).await.text();
            assert_eq!(
                (upstream.last().line(), upstream.last().text().parse::<Value>().unwrap()),
                ("PUT /person".into(), person("Bo")),
                "{rules} {tool}"
            );
            assert!(
                shown.contains("Bo") && !shown.contains("admin") && shown.contains(SSN) == (rules == "[]"),
                "{shown}"
            );
        }
        let failure = ada.call("refused", json!({})).await.failure();
        assert!(failure.contains("422") && failure.contains(SSN) == (rules == "[]"), "{failure}");

        let before = writes(&upstream);
        let sent_back = ada.call("put", json!({"person": {"role": ["[redacted] of sales"]}})).await;
        assert_contains(sent_back.failure(), "person has [redacted] in it");
        assert_eq!(writes(&upstream), before);
    }
}

#[tokio::test]
async fn a_model_cannot_send_a_mask_back_on_any_route() {
    let offer = "tools: [{name: put, request: {method: PUT, path: /person}, arguments: [{name: note}]}, {name: get, request: {path: /person}}]";
    for place in PLACES {
        let upstream = office().await;
        let route = Route::start(place, &upstream, offer, "[{tools: ['*get'], mask: [ssn]}]").await;
        let answer = route.call("put", json!({"note": "{\"ssn\":\"[masked]\"}"})).await;
        assert_contains(answer.failure(), "note has [masked] in it");
        assert_eq!((&answer.outcome()["write"], writes(&upstream)), (&json!("notSent"), vec![]), "{place:?}");
        // With no credential to redact, it is the caller's own word.
        route.call("put", json!({"note": "[redacted]"})).await.text();
    }
}
