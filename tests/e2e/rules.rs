//! `access.rules` in front of a REST service. The modules take each kind of rule along every [route](routes).

mod answers;
mod lists;
mod outcomes;
mod people;
mod planted;
mod requests;
pub mod routes;
mod warnings;
mod writes;

use serde_json::{Value, json};

use crate::support::*;

const SSN: &str = "078-05-1120";

fn people() -> Vec<Value> {
    let owners = [json!("ada"), json!("bob"), json!("bob"), json!("bob"), json!("ada"), Value::Null];
    owners
        .into_iter()
        .enumerate()
        .map(|(id, owner)| json!({"id": id, "owner": owner, "hr": {"SSN": SSN}}))
        .collect()
}

/// Pages hold two records, after an id or from an offset.
async fn office() -> Upstream {
    Upstream::new(|seen| {
        let (path, query) = seen.target.split_once('?').unwrap_or((&seen.target, ""));
        let number = query.split_once('=').map(|(_, number)| number.parse::<usize>().unwrap());
        let page =
            |from: usize| json(json!({"results": Vec::from_iter(people().into_iter().skip(from).take(2))}));
        match path {
            "/people" => json(json!({"results": people()})),
            "/after" => page(number.map_or(0, |last| last + 1)),
            "/offset" => page(number.unwrap()),
            "/error" => {
                reply(422, &[("content-type", "application/json")], json!({"bad": {"ssn": SSN}}).to_string())
            }
            "/crash" => reply(500, &[("content-type", "text/plain")], format!("KeyError: {SSN}")),
            "/text" => reply(200, &[("content-type", "text/plain")], SSN),
            "/xml" => {
                reply(200, &[("content-type", "text/xml")], format!("<p ssn='{SSN}'><Ssn>{SSN}</Ssn></p>"))
            }
            "/csv" => reply(200, &[("content-type", "text/csv")], format!("name,ssn\nAda,{SSN}\n")),
            "/quoted" => json(json!({"payload": json!({"ssn": SSN}).to_string()})),
            _ => match path
                .strip_prefix("/people/")
                .and_then(|id| people().get(id.parse::<usize>().ok()?).cloned())
            {
                Some(person) => json(person),
                None => {
                    reply(404, &[("content-type", "application/json")], r#"{"detail":"No such person."}"#)
                }
            },
        }
    })
    .await
}

fn spec(rules: &str) -> String {
    let clients = clients(&[("ada", ""), ("bob", ""), ("boss", "roles: [manager]")]);
    format!(
        "
audit: {{arguments: true}}
tools:
  - {{name: list_ids, request: {{path: /people}}, cache: {{ttl: 1h}}, response: {{transform: '.results | map(.id)'}}}}
  - {{name: list_ssns, request: {{path: /people}}, response: {{transform: '[.results[].hr[]] | unique | @base64'}}}}
  - name: list_after
    request: {{path: /after}}
    pagination: {{type: cursor, items: .results, next: '.results[-1].id'}}
    response: {{transform: map(.id)}}
  - name: list_offset
    request: {{path: /offset}}
    pagination: {{type: offset, items: .results}}
    response: {{transform: map(.id)}}
  - {{name: get_person, request: {{path: '/people/{{id}}'}}, arguments: [{{name: id}}], outputSchema: {{type: object}}}}
  - {{name: fetch, request: {{path: '/{{what}}'}}, arguments: [{{name: what}}, {{name: ssn}}]}}
  - {{name: refund, request: {{method: POST, path: /people/0}}, arguments: [{{name: amount, type: number}}]}}
  - name: rename
    arguments: [{{name: id}}]
    steps:
      - {{name: owned, request: {{path: '/people/{{id}}'}}, arguments: [{{name: id}}]}}
      - {{name: saved, request: {{method: PATCH, path: '/people/{{id}}'}}, arguments: [{{name: id}}]}}
resources: [{{name: person, uri: 'people://{{id}}', request: {{path: '/people/{{id}}'}}}}]
access:
  public: {{tools: [list_ids]}}
  roles: [{{name: manager}}]
  clients: {clients}
  rules: {rules}"
    )
}

#[tokio::test]
async fn require_judges_validated_arguments_before_anything_is_sent() {
    let upstream = office().await;
    for require in ["$args.amount <= 100", "[$args.amount] | all(. <= 100)"] {
        let rules = format!(
            "[{{name: small, tools: [refund], require: '{require}', message: Ask a manager., exceptRoles: [manager]}},
              {{tools: [fetch], require: '$args.what | tonumber'}}, {{resources: ['people://1'], require: 'false'}}]"
        );
        let sidecar = Sidecar::start(&upstream, &spec(&rules)).await;
        let (ada, before) = (sidecar.bearer("ada"), upstream.seen().len());
        assert!(ada.tool_names().await.contains(&"refund".into()));
        let refused = ada.call("refund", json!({"amount": "100.5"})).await.failure();
        assert_eq!(refused, "Ask a manager. Nothing was sent.");
        for what in ["text", "1"] {
            assert_contains(ada.call("fetch", json!({"what": what})).await.failure(), "rules[1]");
        }
        for uri in ["people://1", "people://%31"] {
            assert_contains(ada.read(uri).await.body, "rules[2]");
        }
        assert_eq!(upstream.seen().len(), before);
        ada.call("refund", json!({"amount": "100"})).await.text();
        sidecar.bearer("boss").call("refund", json!({"amount": 5000})).await.text();

        let line = &sidecar.audit(1).await[0];
        assert_eq!([&line["outcome"], &line["reason"], &line["rule"]], ["refused", "rule", "small"]);
        assert_contains(sidecar.metrics().await, r#"reason="rule"} 5"#);
    }
}

#[tokio::test]
async fn keep_shows_each_caller_their_own_records() {
    let upstream = office().await;
    for keep in [".owner == $caller.subject", "[.owner] | inside([$caller.subject])"] {
        let rules = format!(
            "[{{tools: ['list_*', 'get_*', rename], resources: [person], keep: '{keep}', at: .results}}]"
        );
        let sidecar = Sidecar::start(&upstream, &spec(&rules)).await;
        let (ada, bob) = (sidecar.bearer("ada"), sidecar.bearer("bob"));
        for tool in ["list_ids", "list_ids", "list_after", "list_offset"] {
            assert_eq!(ada.call(tool, json!({})).await.text(), "[0,4]", "{tool}");
            assert_eq!(bob.call(tool, json!({})).await.text(), "[1,2,3]", "{tool}");
        }
        assert_eq!(sidecar.anonymous().call("list_ids", json!({})).await.text(), "[]");

        assert_eq!(ada.call("get_person", json!({"id": "4"})).await.value()["id"], 4);
        let (of_another, of_nobody) = (json!({"id": "1"}), json!({"id": "99"}));
        assert_eq!(
            ada.call("get_person", of_another.clone()).await.body,
            ada.call("get_person", of_nobody).await.body
        );
        assert_eq!(ada.read("people://1").await.refusal(), ada.read("people://99").await.refusal());

        assert_contains(ada.call("rename", of_another.clone()).await.failure(), "Step owned failed");
        assert_eq!(upstream.last().line(), "GET /people/1");
        bob.call("rename", of_another).await.text();
        assert_eq!(upstream.last().line(), "PATCH /people/1");
    }
}

#[tokio::test]
async fn a_planted_masked_value_turns_up_nowhere() {
    let upstream = office().await;
    let sidecar = Sidecar::start(&upstream, &spec("[{mask: [ssn], exceptRoles: [manager]}]")).await;
    let (ada, boss) = (sidecar.bearer("ada"), sidecar.bearer("boss"));
    for (what, expected) in [
        ("people", "[masked]"),
        ("error", "[masked]"),
        ("xml", "[masked]"),
        ("csv", "[masked]"),
        ("quoted", "[masked]"),
        ("crash", "500"),
        ("text", "withheld"),
    ] {
        assert_contains(boss.call("fetch", json!({"what": what})).await.body, SSN);
        let shown = ada.call("fetch", json!({"what": what, "ssn": null})).await.body;
        assert!(shown.contains(expected) && !shown.contains(SSN), "{shown}");
    }
    let person = ada.call("get_person", json!({"id": "0"})).await.result();
    assert_eq!(person["structuredContent"]["hr"], json!({"SSN": "[masked]"}));
    assert_eq!(ada.call("list_ssns", json!({})).await.text(), "WyJbbWFza2VkXSJd");
    assert!(!ada.read("people://0").await.body.contains(SSN));
    ada.call("fetch", json!({"what": "csv", "ssn": SSN})).await;
    let everything = json!(sidecar.audit(18).await).to_string() + &sidecar.log() + &sidecar.metrics().await;
    assert!(!everything.contains(SSN), "{everything}");
}

#[tokio::test]
async fn rules_hold_however_an_answer_is_spelt() {
    let quoted = |json: String| json!({"payload": json}).to_string();
    let nested = |depth| format!(r#"{}{{"ssn":1}}{}"#, "[".repeat(depth), "]".repeat(depth));
    let (mask, keep) = ("mask: [ssn]", "keep: '.owner == $caller.subject', at: '.a[].b'");
    let cases = [
        (mask, r#"{ "\u0073SN" : [1, {"a": "]"}], "ssn": 2, "x": "ssn" }"#.into(), r#"{"sSN":"[masked]","ssn":"[masked]","x":"ssn"}"#.into()),
        (mask, r#"["\\",{"a\"":{"ssn":{}}},1.10]"#.into(), r#"["\\",{"a\"":{"ssn":"[masked]"}},1.10]"#.into()),
        (mask, quoted("\u{feff} {\"ssn\": 1, \"a\": \"\\ud83d\"}".into()), quoted("{\"ssn\":\"[masked]\",\"a\":\"\u{fffd}\"}".into())),
        (mask, quoted(nested(200)), quoted(nested(200).replace('1', "\"[masked]\""))),
        (mask, quoted(nested(300)), quoted("[masked]".into())),
        (mask, quoted("[INFO] \"ssn\" was read".into()), quoted("[INFO] \"ssn\" was read".into())),
        (keep, r#"{"a":[{"b":[{"owner":"bob"}],"\u0062":[{"owner":"bob"}, {"owner":"\u0061da"}]},null,{"b":null}]}"#.into(), r#"{"a":[{"b":[],"b":[{"owner":"ada"}]},null,{"b":null}]}"#.into()),
    ];
    for (rule, sent, shown) in cases {
        let upstream =
            Upstream::new(move |_| reply(200, &[("content-type", "application/json")], sent.clone())).await;
        let sidecar = Sidecar::start(&upstream, &spec(&format!("[{{{rule}}}]"))).await;
        assert_eq!(sidecar.bearer("ada").call("fetch", json!({"what": "x"})).await.text(), shown);
    }
}

#[tokio::test]
async fn rules_fail_closed_and_hold_beside_an_invalid_edit() {
    let upstream = office().await;
    let sidecar = Sidecar::start(&upstream, &spec("[]")).await;
    let ada = sidecar.bearer("ada");
    assert_eq!(ada.call("list_ids", json!({})).await.text(), "[0,1,2,3,4,5]");
    for (rule, expected) in [
        ("{keep: '.id == 2', at: .results}", "[2]"),
        ("{keep: '.id != 2', at: .rows}", "not where the rule says"),
        ("{keep: 'error(.hr)', at: .results}", "its keep expression failed"),
    ] {
        let broken = spec(&format!("[{rule}]")).replace("path: /after", "path: 7");
        sidecar.rewrite(&manifest(&upstream.url, &broken)).await;
        let answer = ada.call("list_ids", json!({})).await.body;
        assert!(answer.contains(expected) && !answer.contains(SSN), "{answer}");
    }
    sidecar.rewrite(&manifest(&upstream.url, &spec("[{keep: '.id =='}]"))).await;
    assert_eq!(ada.call("list_ids", json!({})).await.status, 401);
}

#[tokio::test]
async fn check_reports_what_a_rule_names_in_vain_and_call_obeys_the_rules() {
    let upstream = office().await;
    let rules = "[{tools: [refunds], resources: [persons], mask: [x], exceptRoles: [hr]},
                  {tools: [list_ids], keep: '.owner == $caller.subject', at: .results}]";
    let file = manifest(&upstream.url, &spec(rules));
    let (code, _, warnings) = run("check", &file, &[]).await;
    assert_eq!((code, warnings.lines().count()), (0, 3), "{warnings}");
    for expected in ["tools[0]: \"refunds\"", "resources[0]: \"persons\"", "no role is named \"hr\""] {
        assert_contains(&warnings, expected);
    }
    assert_eq!(run("call", &file, &["list_ids"]).await.1.trim(), "[]");
    assert_eq!(run("call", &file, &["list_ids", "--as", "ada"]).await.1.trim(), "[0,4]");
    assert_contains(run("tools", &file, &["--as", "eve"]).await.2, "no client named \"eve\"");
    for (rules, expected) in [
        ("[{tools: [refund]}]", "set require, keep, mask, only or approval"),
        ("[{mask: [.hr.ssn]}]", "rules[0].mask[0]"),
        ("[{only: ['lines[].id']}]", "rules[0].only[0]"),
        ("[{mask: [a], at: .b}]", "needs keep or only"),
        ("[{keep: 'true', at: 'first(.a)'}]", "rules[0].at"),
        ("[{require: '$caller.sub == 1'}]", "$caller.sub does not exist"),
    ] {
        assert_contains(run("check", manifest(&upstream.url, &spec(rules)), &[]).await.2, expected);
    }
}

#[tokio::test]
async fn a_trusted_proxy_says_who_is_behind_it() {
    let upstream = Upstream::ok().await;
    for (proxies, expected) in [("[]", "127.0.0.1"), ("[127.0.0.0/8]", "198.51.100.7")] {
        let spec = format!(
            "tools: [{{name: t, request: {{path: /}}}}]\naccess: {{public: {{tools: [t]}}, trustedProxies: {proxies}}}"
        );
        let sidecar = Sidecar::start(&upstream, &spec).await;
        sidecar
            .anonymous()
            .header("x-forwarded-for", "203.0.113.9, 198.51.100.7")
            .call("t", json!({}))
            .await
            .text();
        assert_eq!(sidecar.audit(1).await[0]["address"], expected);
    }
}
