//! `outrigger test`, `check --strict`, and the JSON Schema.

use std::{
    fs,
    path::{Path, PathBuf},
};

use outrigger_formats::document;
use serde_json::json;

use crate::{gateway, support::*};

const SPEC: &str = "
    upstream: {auth: {oauth2: {tokenUrl: 'URL/token', clientId: a, clientSecretRef: {name: absent, key: k}}}}
    tools:
      - {name: list, request: {path: /items}, arguments: [{name: q}], cache: {ttl: 1m}}
      - {name: add, request: {method: POST, path: /items}, arguments: [{name: n, type: integer}], confirm: true}
    access:
      clients: [{name: staff, apiKeyRef: {name: absent, key: staff}, tools: [list]}]
      rules: [{tools: [list], keep: '.owner == $caller.subject', mask: [pay]}]";

async fn test(upstream: &Upstream, cases: &str, rest: &[&str]) -> (i32, String) {
    let suite = format!(
        "---\napiVersion: mcp.outrigger.dev/v1alpha1\nkind: McpTest\nmetadata: {{name: t}}\nspec:\n  cases: [{cases}]"
    );
    let (code, output, errors) =
        run("test", manifest(&upstream.url, &SPEC.replace("URL", &upstream.url)) + &suite, rest).await;
    (code, output + &errors)
}

#[tokio::test]
async fn cases_go_through_grants_and_rules_and_contact_nothing() {
    let upstream = Upstream::ok().await;
    let items = "upstream: [{request: {path: /items}, body: [{owner: ada, pay: 1}, {owner: bob, pay: 2}]}]";
    let cases = format!(
        "{{name: a, tool: list, as: staff, claims: {{sub: ada}}, {items}, expect: {{result: [{{owner: ada}}], that: '.[0].pay != 1'}}}},
         {{name: b, tool: list, as: staff, claims: {{sub: ada}}, arguments: , upstream: [{{request: {{path: /items}}, body: []}}], expect: {{result: []}}}},
         {{name: c, tool: add, as: staff, expect: {{isError: true}}}},
         {{name: d, tool: list, upstream: [{{request: {{method: get, path: /items}}, status: 503}}], expect: {{isError: true}}}}"
    );
    let (code, output) = test(&upstream, &cases, &[]).await;
    assert!(code == 0 && output.contains("4 passed, 0 failed"), "{output}");
    assert_eq!(upstream.connections(), 0);
}

#[tokio::test]
async fn a_case_fails_with_what_differs() {
    let (upstream, post) = (
        Upstream::ok().await,
        "upstream: [{request: {method: POST, path: /items, body: {n: 1}}, body: {id: 7}}]",
    );
    for (case, message) in [
        (
            format!("tool: add, arguments: {{n: 1}}, {post}, expect: {{result: {{id: 8}}}}"),
            "result.id: expected 8, got 7",
        ),
        (format!("tool: add, arguments: {{n: 1}}, {post}, expect: {{that: .id}}"), "`.id` gave 7"),
        (format!("tool: add, arguments: {{n: 1}}, {post}, expect: {{that: 'def f: f; f'}}"), "expect.that"),
        (format!("tool: add, arguments: {{n: 1}}, {post}, expect: {{isError: true}}"), "expected an error"),
        (
            format!("tool: add, arguments: {{n: 2}}, {post}, expect: {{isError: true}}"),
            "body.n: expected 1, got 2",
        ),
        (
            format!("tool: add, arguments: {{n: x}}, {post}, expect: {{isError: true}}"),
            "POST /items was never requested",
        ),
        (
            "tool: list, arguments: {q: a}, expect: {isError: true}".into(),
            "GET /items?q=a has no recorded answer",
        ),
        ("tool: lsit, expect: {isError: true}".into(), "unknown tool: lsit"),
        ("tool: list, as: nobody, expect: {isError: true}".into(), "no client named \"nobody\""),
        ("tool: list, expect: {resutl: 1}".into(), "spec.cases[0].expect.resutl: unknown field"),
        ("tool: list, expect: {that: '('}".into(), "spec.cases[0].expect.that"),
        (
            "tool: list, upstream: [{request: {path: /}, status: 99}], expect: {}".into(),
            "upstream[0].status: must be",
        ),
    ] {
        let (code, output) = test(&upstream, &format!("{{name: a, {case}}}"), &[]).await;
        assert!(code == 1 && output.contains(message), "{case}: {output}");
    }
    assert_eq!(run("test", manifest(&upstream.url, ""), &[]).await.0, 1);
}

#[tokio::test]
async fn the_junit_report_is_xml_whatever_the_text() {
    let (upstream, file) = (Upstream::ok().await, tempfile::NamedTempFile::new().unwrap());
    let cases = r#"{name: "<a> & \"\x01", tool: "]]>", expect: {}}, {name: b, tool: add, as: staff, expect: {isError: true}}"#;
    assert_eq!(test(&upstream, cases, &["--junit", file.path().to_str().unwrap()]).await.0, 1);
    let script = "import sys, xml.etree.ElementTree as x; r = x.parse(sys.argv[1]).getroot(); \
                  print(r.get('tests'), r.get('failures'), r.find('*/testcase').get('name'), r.find('.//failure').text)";
    let read = std::process::Command::new("python3").args(["-c", script]).arg(file.path()).output().unwrap();
    assert_eq!(String::from_utf8(read.stdout).unwrap(), "2 1 <a> & \"\\u{1} unknown tool: ]]>\n");
}

#[tokio::test]
async fn strict_fails_on_a_warning() {
    let clean = manifest("https://shop.example", "tools: [{name: a, request: {path: /}}]");
    let warned = clean.replacen("\"test\"", "\"other\"", 1);
    for (manifest, flags, code) in
        [(&clean, &["--strict"][..], 0), (&warned, &[], 0), (&warned, &["--strict"], 1)]
    {
        assert_eq!(run("check", manifest, flags).await.0, code);
    }
}

#[tokio::test]
async fn a_members_notice_is_not_its_result() {
    let tool = "tools: [{name: add, request: {method: POST, path: /}, response: {acceptStatus: [302], transform: $status}}]";
    let answer =
        json!({"request": {"method": "POST", "path": "/"}, "status": 302, "headers": {"location": "/7"}});
    let case = json!({"name": "a", "tool": "shop__add", "upstream": [answer], "expect": {"result": 302}});
    let suite = json!({"apiVersion": "mcp.outrigger.dev/v1alpha1", "kind": "McpTest", "metadata": {"name": "t"}, "spec": {"connection": "agents/company", "cases": [case]}});
    let shop = gateway::member("retail/shop", "http://127.0.0.1:9", tool);
    let (code, output, errors) =
        run("test", gateway::file(&[&gateway::gateway(""), &shop, &suite]), &[]).await;
    assert_eq!(code, 0, "{output}{errors}");
}

/// The manifests of each example that has a connection or a gateway, and its tests.
fn examples() -> Vec<Vec<PathBuf>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples");
    let with_tests = |folder: PathBuf| {
        let manifests = match folder.join("gateway.yaml") {
            gateway if gateway.exists() => {
                vec![gateway, root.join("shop/connection.yaml"), root.join("helpdesk/connection.yaml")]
            }
            _ => vec![Some(folder.join("connection.yaml")).filter(|it| it.exists())?],
        };
        Some([manifests, vec![folder.join("tests/tools.yaml")]].concat())
    };
    let all =
        Vec::from_iter(fs::read_dir(&root).unwrap().filter_map(|entry| with_tests(entry.unwrap().path())));
    assert!(all.len() > 10);
    all
}

#[test]
fn every_example_has_tests_that_pass() {
    for files in examples() {
        let output = command().args(["test", "-f"]).args(&files).output().unwrap();
        assert!(
            output.status.success(),
            "{files:?}: {}{}",
            output.stdout.escape_ascii(),
            output.stderr.escape_ascii()
        );
    }
}

#[test]
fn the_json_schema_takes_the_examples_and_marks_a_typo() {
    let schema =
        jsonschema::validator_for(&include_str!("../../schemas/outrigger.json").parse().unwrap()).unwrap();
    for file in examples().concat() {
        for mut document in document::parse(&fs::read(&file).unwrap()).unwrap() {
            assert_eq!(
                schema.validate(&document).map_err(|error| format!("{}: {error}", error.instance_path())),
                Ok(()),
                "{file:?}"
            );
            document["spec"]["tpyo"] = json!(1);
            assert_eq!(schema.is_valid(&document), !document["kind"].as_str().unwrap().starts_with("Mcp"));
        }
    }
}
