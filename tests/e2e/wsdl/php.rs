//! The SOAP encoding as PHP's SoapServer speaks it.

use std::process::Stdio;

use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::support::*;

async fn start(version: &str, rules: &str) -> Option<(Child, Sidecar, Client)> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/e2e/wsdl/stock.php");
    let mut command = Command::new(real_program("php")?);
    command.args(["-q", "-S", "127.0.0.1:0", script]).stderr(Stdio::piped()).kill_on_drop(true);
    let mut php = command.spawn().unwrap();
    let mut started = String::new();
    BufReader::new(php.stderr.as_mut().unwrap()).read_line(&mut started).await.unwrap();
    let url = started.split(['(', ')']).find(|part| part.starts_with("http://")).expect(&started);
    let spec = format!(
        "wsdl: {{path: '/?wsdl={version}', include: [{{}}], overrides: {{'*': {{effect: read}}}}}}\n\
         access: {{clients: {}, rules: {rules}}}",
        clients(&[("ada", "prompts: ['*']")])
    );
    let sidecar = Sidecar::serve(&manifest(url, &spec)).await;
    let ada = sidecar.bearer("ada");
    eventually("the tools", async || (!ada.tools().await.is_empty()).then_some(())).await;
    Some((php, sidecar, ada))
}

#[tokio::test]
async fn reads_shared_objects_and_sends_any_value() {
    for version in ["1.1", "1.2"] {
        let Some((_php, _sidecar, ada)) = start(version, "[]").await else { return };
        let answer = ada.call("crates", json!({})).await.result();
        let owner = json!({"name": "ada", "ssn": "078-05-1120"});
        let cyclic =
            json!({"name": "bob\u{b}", "ssn": "219-09-9999", "deputy": {"@href": "#ref1"}, "@id": "ref1"});
        let crates = json!({"return": [
            {"number": 1, "owner": owner}, {"number": 2, "owner": cyclic}, {"number": 3, "owner": owner},
        ]});
        assert_eq!(answer["content"][0]["text"], crates.to_string(), "{version}");
        assert_contains(answer.to_string(), "contain themselves");

        let value = json!(["007", 2, null, [true], {"ids": [1.5], "none": []}]);
        let dumped = ada.call("dump", json!({"value": value})).await.value();
        assert_eq!(dumped, json!({"return": value.to_string()}), "{version}");
    }
}

#[tokio::test]
async fn rules_judge_the_objects_that_are_referred_to() {
    let rules = "[{tools: [crates], keep: '.owner.name == $caller.subject', at: .return}, {mask: [ssn]}]";
    let Some((_php, _sidecar, ada)) = start("1.1", rules).await else { return };
    let owner = json!({"name": "ada", "ssn": "[masked]"});
    let kept = json!({"return": [{"number": 1, "owner": owner}, {"number": 3, "owner": owner}]});
    assert_eq!(ada.call("crates", json!({})).await.result()["content"][0]["text"], kept.to_string());
}
