//! `require`, along every route: arguments, a template's variables, URIs, completions and prompts.

use serde_json::json;

use super::routes::*;
use crate::{
    relay::server::{Era, Server},
    support::*,
};

#[tokio::test]
async fn require_fails_closed_on_every_route() {
    let offer = "
tools:
  - {name: refund, request: {method: POST, path: /x}, arguments: [{name: amount, type: number}]}
  - {name: pay, request: {method: POST, path: /x}, arguments: [{name: total, type: number}]}
  - {name: order, request: {method: POST, path: /x}, arguments: [{name: order, type: object}]}
  - {name: wipe, request: {method: POST, path: /x}, arguments: [{name: all, type: boolean, default: true}]}
  - {name: team, request: {path: /x}, arguments: [{name: team}]}
resources:
  - {name: person, uri: 'people://{id}', request: {path: '/people/{id}'}}
  - {name: file, uri: 'file:///{+path}', request: {path: '/files/{path}'}}";
    let rules = r#"[
        {tools: ['*refund', '*pay'], require: '$args["amount"] > 100 | not'},
        {tools: ['*order'], require: '$args.order | .rush != true and all(.lines[]?; .free != true)'},
        {tools: ['*wipe'], require: '.all != true'},
        {tools: ['*team'], require: '$args.team == $caller.claims.team'},
        {resources: ['*person'], require: '$args.id != "0"'},
        {resources: ['URI:file:///data/hr/*'], require: 'false'}]"#;
    for place in PLACES {
        let upstream = Upstream::ok().await;
        let route = Route::start(place, &upstream, offer, rules).await;
        for (tool, arguments) in [
            ("refund", json!({})),
            ("refund", json!({"amount": "101"})),
            ("pay", json!({"total": 5000})),
            ("order", json!({"order": {"Rush": true}})),
            ("order", json!({"order": {"lines": [{"FREE": true}]}})),
            ("wipe", json!({})),
            ("team", json!({})),
        ] {
            let answer = route.call(tool, arguments).await;
            assert_contains(answer.failure(), "Nothing was sent");
            assert_eq!(
                answer.outcome()["write"],
                json!((tool != "team").then_some("notSent")),
                "{place:?} {tool}"
            );
        }
        let uris = "people://0 people://%30 people://0/ people://1/../0 file:///data/hr/a file:///data/./hr/a \
                    file:///data//hr/a file:///data/%2e/hr/a file:///DATA/hr/a";
        for uri in uris.split(' ') {
            assert!(route.read(uri).await.json()["error"].is_object(), "{place:?} {uri}");
        }
        assert!(upstream.seen().iter().all(|seen| seen.target == "/"), "{place:?}: {:?}", upstream.seen());

        route.call("refund", json!({"amount": 100})).await.text();
        route.call("order", json!({"order": {"lines": [{"n": 1}], "note": {"Rush": 1}}})).await.text();
        route.call("wipe", json!({"all": false})).await.text();
        route.read("people://1").await.result();
        route.read("file:///data/public/a").await.result();
    }
}

#[tokio::test]
async fn a_caller_with_no_subject_owns_nothing_however_the_rule_is_spelt() {
    let upstream = Upstream::new(|_| json(r#"[{"owner":null}]"#)).await;
    for subject in
        ["$caller as $c | $c.subject", "$caller | getpath([\"subject\"])", "$caller | .[\"sub\" + \"ject\"]"]
    {
        let spec = format!(
            "tools: [{{name: list, request: {{path: /x}}}}, {{name: get, request: {{path: /x}}}}]
access:
  public: {{tools: ['*']}}
  rules:
    - {{tools: [list], keep: '\"\\(.owner)\" == \"\\({subject})\"'}}
    - {{tools: [get], require: '({subject}) != \"eve\"'}}"
        );
        let sidecar = Sidecar::start(&upstream, &spec).await;
        assert_eq!(sidecar.anonymous().call("list", json!({})).await.text(), "[]");
        assert_contains(sidecar.anonymous().call("get", json!({})).await.failure(), "Nothing was sent");
    }
}

#[tokio::test]
async fn completions_and_prompts_are_under_rules() {
    let server = Server::start(Era::Modern).await;
    let ada = clients(&[("ada", "prompts: ['*']")]);
    let start = async |rules: &str| {
        let spec = format!("upstream: {{protocol: MCP}}\naccess: {{clients: {ada}, rules: {rules}}}");
        Sidecar::serve(&manifest(&server.url, &spec)).await
    };
    let (page, greet) = (
        json!({"type": "ref/resource", "uri": "page://{id}"}),
        json!({"type": "ref/prompt", "name": "greet"}),
    );
    for (rules, reference, is_asked) in [
        ("[{resources: [page], require: '$args.id == \"1\"'}]", &page, false),
        ("[{resources: ['page://hr-*'], require: 'false'}]", &page, false),
        ("[{mask: [ssn]}]", &greet, false),
        ("[{resources: [menu, 'doc://*'], require: 'false'}]", &page, true),
    ] {
        let (sidecar, before) = (start(rules).await, server.seen("completion/complete").len());
        let params = json!({"ref": reference, "argument": {"name": "id", "value": ""}});
        let result = sidecar.bearer("ada").request("completion/complete", params).await.result();
        assert_eq!(server.seen("completion/complete").len() > before, is_asked, "{rules}");
        assert_eq!(result["completion"]["values"] == json!([]), !is_asked, "{result}");
    }
    let sidecar = start("[{require: '$args.team == \"red\"'}]").await;
    let get = json!({"name": "greet", "arguments": {"team": "blue"}});
    assert_contains(sidecar.bearer("ada").request("prompts/get", get).await.body, "Nothing was sent");
    assert!(server.seen("prompts/get").is_empty());
}
