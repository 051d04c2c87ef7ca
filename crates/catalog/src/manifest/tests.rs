use outrigger_formats::document;
use outrigger_spec::references::ReferenceKind;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::testing::connection;

fn problems(yaml: &str) -> Vec<String> {
    connection(yaml).check().iter().map(ToString::to_string).collect()
}

#[test]
fn names_the_field_and_the_cause_of_each_mistake() {
    let tool = |rest: &str| format!("tools: [{{name: t, request: {{path: /x}}, {rest}}}]");
    let upstream = |rest: &str| format!("upstream: {{url: 'https://shop.example', {rest}}}");
    for (yaml, expected) in [
        ("enbaled: true".into(), "spec.enbaled: unknown field"),
        ("upstream: {}".into(), "spec.upstream: missing field `url`"),
        ("upstream: {url: 'shop:80'}".into(), "spec.upstream.url: must be a valid URL"),
        ("upstream: {url: 'http://shop'}".into(), "spec.upstream.url: must be https"),
        ("upstream: {url: 'http://127.0.0.1.example'}".into(), "spec.upstream.url: must be https"),
        ("upstream: {url: 'https://a:b@shop'}".into(), "spec.upstream.url: must not hold a user"),
        (upstream("timeout: soon"), "spec.upstream.timeout: \"soon\" is not a duration"),
        (upstream("timeout: 30"), "spec.upstream.timeout: must be text"),
        (upstream("retries: 300"), "spec.upstream.retries: "),
        (upstream("auth: {}"), "spec.upstream.auth: set exactly one of"),
        (upstream("headers: [{name: A}]"), "spec.upstream.headers[0]: set exactly one of"),
        (
            upstream("forwardHeaders: [Authorization]"),
            "spec.upstream.forwardHeaders[0]: authorization can never",
        ),
        (upstream("tls: {caRef: {name: ca, key: ../x}}"), "spec.upstream.tls.caRef.key: must be letters"),
        ("tools: [{name: 'a b', request: {path: /x}}]".into(), "spec.tools[0].name: \"a b\" must be"),
        ("tools: [{name: t, request: {path: '/x/{id}'}}]".into(), "spec.tools[0].request.path: {id} is not"),
        ("tools: [{name: t, request: {path: '/x/{id'}}]".into(), "spec.tools[0].request.path: has a brace"),
        ("tools: [{name: t, request: {path: /../x}}]".into(), "spec.tools[0].request.path: must not have"),
        (
            "tools: [{name: t, request: {path: /x, method: GO!}}]".into(),
            "spec.tools[0].request.method: \"GO!\" is not",
        ),
        (tool("arguments: [{name: a, in: path}]"), "spec.tools[0].arguments[0].in: request.path has no {a}"),
        (tool("arguments: [{name: a}, {name: b, as: a}]"), "spec.tools[0].arguments[1]: another argument"),
        (tool("arguments: [{name: Host, in: header}]"), "spec.tools[0].arguments[0]: host can never"),
        (tool("arguments: [{name: a, schema: {minimum: x}}]"), "spec.tools[0].arguments[0].schema: "),
        (tool("arguments: [{name: a, default: 5}]"), "spec.tools[0].arguments[0].default: "),
        (tool("effect: write, cache: {ttl: 5s}"), "spec.tools[0].cache: is only for reads"),
        (tool("response: {transform: 'map('}"), "spec.tools[0].response.transform: "),
        (
            "resources: [{name: r, uri: 'a://b', request: {path: /x, method: POST}}]".into(),
            "spec.resources[0].request.method: must be GET",
        ),
        ("openapi: {path: /o, overrides: {x: {timeout: y}}}".into(), "spec.openapi.overrides.x.timeout: "),
        (
            "access: {clients: [{name: c, serviceAccount: {name: s}, roles: [r]}]}".into(),
            "spec.access.clients[0].roles[0]: no role",
        ),
        (
            "access: {clients: [{name: c, claims: {a: b}}]}".into(),
            "spec.access.clients[0].claims: needs access.oidc",
        ),
        (
            "access: {trustUpstreamPublicTools: true}".into(),
            "spec.access.trustUpstreamPublicTools: is only for",
        ),
        ("access: {allowedOrigins: ['*']}".into(), "spec.access.allowedOrigins[0]: \"*\" is not an origin"),
        (
            "limits: {perCaller: {requests: 0, per: 1m}}".into(),
            "spec.limits.perCaller.requests: must be at least 1",
        ),
    ] {
        let found = problems(&yaml);
        assert!(matches!(&found[..], [only] if only.starts_with(expected)), "{yaml}\n{found:#?}");
    }
}

#[test]
fn reports_every_mistake_in_one_run() {
    let found = connection(
        "
        tools:
          - {name: a, descripton: x, confirm: maybe, request: {path: '/{id}'}}
          - {name: b}
          - {name: a, request: {path: /x}, timeout: never}
        access: {pubic: {}}",
    );
    let paths: Vec<_> = found.check().into_iter().map(|problem| problem.path).collect();
    let expected = [
        "spec.tools[0].descripton",
        "spec.tools[0].confirm",
        "spec.tools[1]",
        "spec.tools[0].request.path",
        "spec.tools[2].name",
        "spec.tools[2].timeout",
        "spec.access.pubic",
    ];
    assert_eq!(paths, expected);
}

#[test]
fn reads_the_switch_and_access_beside_a_broken_spec() {
    let broken = connection("{enabled: false, tools: 5, upstream: [], access: {public: {tools: [a]}}}");
    assert!(broken.catalog().is_err() && !broken.enabled());
    assert!(broken.policy().unwrap().admits_anonymous());
    assert!(!connection("enabled: 'off'").enabled());
}

#[test]
fn takes_empty_keys_and_any_letter_case() {
    assert_eq!(
        problems("tools:\n  - {name: t, request: {method: post, path: x}, arguments: }\naccess:\n"),
        [""; 0]
    );
}

#[test]
fn finds_secrets_as_a_cluster_would() {
    let documents = document::parse(
        b"{kind: Secret, metadata: {name: s}, data: {a: b2xk, b: '%'}, stringData: {a: \"new\\n\", c: 5, d: ''}}
---
{kind: Secret, metadata: {name: s, namespace: other}, stringData: {e: x}}",
    )
    .unwrap();
    let references = ["a", "b", "c", "d", "e"].map(|key| Reference {
        kind: ReferenceKind::Secret,
        name: "s".into(),
        key: key.into(),
        path: key.into(),
    });
    let (mounts, problems) = Bundle::new(&documents).mounts("retail", &references);
    assert_eq!(references.each_ref().map(|key| mounts.has(key)), [true, false, false, false, false]);
    let key = outrigger_crds::KeyRef { name: "s".into(), key: "a".into() };
    assert_eq!(mounts.secret(&key).unwrap().expose(), b"new");
    assert_eq!(problems.iter().map(|problem| &*problem.path).collect::<Vec<_>>(), ["b", "c"]);
    assert!(!format!("{mounts:?}").contains("new"));
}

fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| pointers(value, format!("{at}/{key}"), all))
        }
        Value::Array(items) => {
            (0..).zip(items).for_each(|(index, item)| pointers(item, format!("{at}/{index}"), all))
        }
        _ => {}
    }
    all.push(at);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(200) })]

    #[test]
    fn a_damaged_manifest_compiles_or_says_why_not(
        damage in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![
            "[{}/?#%.a-c é\\\\]{0,8}".prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            prop::sample::select(vec![json!(null), json!(true), json!([]), json!({}), json!([[]]), json!({"$ref": "#"})]),
        ]), 1..4),
    ) {
        let mut object = document::parse(include_bytes!("everything.yaml")).unwrap().remove(0);
        prop_assert_eq!(Connection::read(&object).check(), []);
        for (place, value) in damage {
            let mut all = Vec::new();
            pointers(&object, String::new(), &mut all);
            *object.pointer_mut(place.get::<String>(&all)).unwrap() = value;
        }
        let connection = Connection::read(&object);
        let compiles = connection.catalog().is_ok() && connection.policy().is_ok();
        prop_assert_eq!(compiles, connection.check().is_empty());
    }
}
