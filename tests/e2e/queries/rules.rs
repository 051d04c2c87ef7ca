//! A query sees what its caller could, wherever the rules stand.

use serde_json::json;

use super::query;
use crate::{
    rules::routes::{PLACES, Place, Route},
    support::*,
};

const SSN: &str = "078-05-1120";
const OFFER: &str = "
tools:
  - {name: linked, request: {path: /people}}
  - {name: paged, request: {path: /people}, pagination: {type: link, items: .results, maxPages: 1}}
  - {name: one, request: {path: '/people/{id}'}, arguments: [{name: id, type: integer, required: true}]}
  - {name: steps, steps: [{name: a, request: {path: /people}}]}
";
const RULES: &str = "[
  {tools: ['*'], mask: [ssn]},
  {tools: ['*linked', '*steps'], keep: '.owner == $caller.subject', at: .results},
  {tools: ['*one'], require: '$args.id < 10', keep: '.owner == $caller.subject'}
]";

/// Six people on three pages, of whom ada owns the even ones.
async fn office() -> Upstream {
    let person = |id: usize| json!({"id": id, "owner": (["ada", "bob"][id % 2]), "ssn": SSN});
    Upstream::new(move |seen| {
        if let Some(id) = seen.target.strip_prefix("/people/") {
            return json(person(id.parse().unwrap()));
        }
        let page = seen.target.split_once('=').map_or(0, |(_, page)| page.parse().unwrap());
        let link =
            if page < 2 { format!("</people?page={}>; rel=next", page + 1) } else { "</>; rel=up".into() };
        let body = json!({"results": [person(2 * page), person(2 * page + 1)]}).to_string();
        reply(200, &[("content-type", "application/json"), ("link", &link)], body)
    })
    .await
}

#[tokio::test]
async fn rules_apply_to_every_inner_call_and_page() {
    let upstream = office().await;
    for place in PLACES {
        let route = Route::start_with(place, &upstream, OFFER, RULES, "query: true").await;
        let run = async |program: &str| {
            let answer = route.query(program).await;
            assert!(
                !answer.body.contains("1120") && !answer.body.contains("bob"),
                "{place:?}: {}",
                answer.body
            );
            answer
        };
        let ids = run(r#"[records("*linked") | [.id, .ssn]]"#).await;
        if place == Place::Mcp {
            // An MCP server gives one result, and its own notice about the rest is prose, which rules withhold.
            assert_contains(ids.text(), "withheld");
        } else {
            assert_eq!(ids.value(), json!([[0, "[masked]"], [2, "[masked]"], [4, "[masked]"]]), "{place:?}");
            let masked = run(r#"[records("*paged") | .ssn] | [length, unique]"#).await;
            assert_eq!(masked.value(), json!([6, ["[masked]"]]), "{place:?}");
        }
        let first_page = run(r#"[records("*steps") | .id]"#).await.text();
        assert!(first_page.starts_with("From ") && first_page.ends_with("[0]"), "{place:?}: {first_page}");
        assert_eq!(run(r#"call("*one"; {id: 2}) | .ssn"#).await.text(), "[masked]");
        run(r#"call("*one"; {id: 1})"#).await.failure();
        run(r#"[records("*one"; {id: 1}; .owner)]"#).await.failure();
        run(r#"call("*linked") | error"#).await.failure();
        let before = upstream.seen().len();
        run(r#"call("*one"; {id: 10})"#).await.failure();
        assert_eq!(upstream.seen().len(), before, "{place:?}");
    }
}

#[tokio::test]
async fn the_audit_log_masks_a_program_that_names_a_masked_field() {
    let upstream = office().await;
    for place in PLACES {
        let route = Route::start_with(place, &upstream, OFFER, RULES, "query: true").await;
        route.query(&format!("{{ssn: \"{SSN}\"}} | length")).await.text();
        let line = route.sidecar.audit(1).await.remove(0);
        assert!(line["tool"] == "run_query" && !line.to_string().contains(SSN), "{place:?}: {line}");
    }
}

#[tokio::test]
async fn a_revocation_stops_a_query_that_is_under_way() {
    let (release, released) = tokio::sync::watch::channel(false);
    let upstream = Upstream::slow(move |_| {
        let mut released = released.clone();
        async move {
            released.wait_for(|it| *it).await.unwrap();
            json(json!({"secret": "plans"}))
        }
    })
    .await;
    let spec = |names: &[(&str, &str)]| {
        format!(
            "query: true\ntools: [{{name: get, request: {{path: /x}}}}]\naccess: {{clients: {}}}",
            clients(names)
        )
    };
    let sidecar = Sidecar::start(&upstream, &spec(&[("ada", ""), ("bob", "")])).await;
    let (ada, bob) = (sidecar.bearer("ada"), sidecar.bearer("bob"));
    let program = r#"[range(3) | call("get").secret] | length"#;
    let revoke = async {
        upstream.received(2).await;
        sidecar.rewrite(&manifest(&upstream.url, &spec(&[("bob", "")]))).await;
        release.send_replace(true);
    };
    let (of_ada, of_bob, ()) = tokio::join!(query(&ada, program), query(&bob, program), revoke);
    assert_contains(of_ada.failure(), "access has changed");
    assert_eq!((of_bob.value(), upstream.seen().len()), (json!(3), 4));
}
