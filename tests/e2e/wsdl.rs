//! Tools from WSDL: real spyne, documents in several files, and `init`.

mod php;

use std::{fs, process::Stdio};

use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::support::*;

const EXAMPLE: &str = include_str!("../../examples/spyne/connection.yaml");
const SHOP: &str = include_str!("../../crates/import/src/wsdl/tests/shop.wsdl");
const ANSWER: &str = "<Envelope><Body><orderResponse><id>1</id></orderResponse></Body></Envelope>";

async fn spyne(version: &str) -> Option<(Child, String)> {
    let mut command = Command::new(real_program("spyne-python")?);
    Some(
        start_server(command.args(["-c", include_str!("wsdl/bank.py"), version]).stderr(Stdio::null())).await,
    )
}

async fn serve(manifest: &str, address: &str) -> (Sidecar, Client) {
    let sidecar = Sidecar::serve(&manifest.replace("127.0.0.1:8000", address)).await;
    let client = sidecar.bearer("example-agent-key").initialized(json!({})).await;
    eventually("the tools", async || (!client.tools().await.is_empty()).then_some(())).await;
    (sidecar, client)
}

#[tokio::test]
async fn reads_and_writes_through_spyne() {
    for version in ["1.1", "1.2"] {
        let Some((_spyne, address)) = spyne(version).await else { return };
        let (sidecar, agent) = serve(EXAMPLE, &address).await;
        assert_eq!(agent.tool_names().await, ["open_account", "get_account", "list_accounts"]);
        assert!(!json!(agent.tools().await).to_string().contains("Credentials"));
        assert_eq!(agent.call("list_accounts", json!({})).await.value(), json!([]));

        let account =
            json!({"labels": {"string": ["007"]}, "frozen": false, "balance": 10.25, "owner": "<Zoë> & Co"});
        let opened = agent.call("open_account", json!({"account": account})).await;
        assert_eq!(opened.value(), json!({"open_accountResult": 1}));
        let stored = json!({"number": 1, "owner": "<Zoë> & Co", "balance": 10.25, "frozen": false, "branch": null, "labels": {"string": ["007"]}});
        assert_eq!(agent.call("get_account", json!({"number": 1})).await.value(), stored);
        assert_eq!(agent.call("list_accounts", json!({})).await.value(), json!([stored]));

        let fault = agent.call("get_account", json!({"number": 2})).await.failure();
        assert!(fault.contains("SOAP Fault") && fault.contains("There is no account 2"), "{fault}");
        assert_contains(
            agent.call("list_accounts", json!({"Credentials": {}})).await.failure(),
            "is not an argument",
        );

        // The service repeats a wrong password in its fault.
        let wrong = EXAMPLE.replace("example-bank-password", "a-wrong-password");
        sidecar.rewrite(&wrong.replace("127.0.0.1:8000", &address)).await;
        assert_contains(agent.call("list_accounts", json!({})).await.failure(), "('agent', '[redacted]')");
    }
}

#[tokio::test]
async fn signs_in_with_a_username_token() {
    let Some((_spyne, address)) = spyne("1.1").await else { return };
    for kind in ["text", "digest"] {
        let with = |password| {
            let spec = format!(
                "wsdl:
                   path: /?wsdl
                   include: [{{operationIds: [close_all]}}]
                   overrides: {{close_all: {{once: {{window: 0s}}}}}}
                   usernameToken: {{username: agent, passwordRef: {{name: bank, key: password}}, passwordType: {kind}, timestamp: true}}"
            );
            manifest(&format!("http://{address}"), &(spec + &secret("bank", &[("password", password)])))
        };
        let sidecar = Sidecar::serve(&with("a-wrong-password")).await;
        eventually("the tools", async || (!sidecar.tools().await.is_empty()).then_some(())).await;
        assert_contains(sidecar.call("close_all", json!({})).await.failure(), "Wrong credentials");
        sidecar.rewrite(&with("example-bank-password")).await;
        assert_eq!(sidecar.call("close_all", json!({})).await.value(), json!({}));

        let (_, preview, _) = run("call", with("example-bank-password"), &["close_all", "--dry-run"]).await;
        assert!(preview.contains(":Expires>") && !preview.contains("example-bank-password"), "{preview}");
    }
}

/// [`SHOP`] with its first schema at `location`, and that schema.
fn split(location: &str) -> (String, String) {
    let schema = &SHOP[SHOP.find("<x:schema").unwrap()..SHOP.find("</x:schema>").unwrap() + 11];
    let rest =
        SHOP.replace(schema, "").replace("<x:import ", &format!("<x:import schemaLocation='{location}' "));
    (
        rest,
        schema.replace(
            "<x:schema",
            "<x:schema xmlns:x='http://www.w3.org/2001/XMLSchema' xmlns:c='urn:common'",
        ),
    )
}

/// A service whose schema is at `location`, and comes with `status`.
async fn shop(location: &str, status: u16) -> Upstream {
    let (document, schema) = split(location);
    Upstream::new(move |seen| match &*seen.line() {
        "GET /soap?wsdl" => reply(200, &[], document.clone()),
        "GET /soap?xsd=1" => reply(status, &[], schema.clone()),
        _ => reply(200, &[("content-type", "text/xml")], ANSWER),
    })
    .await
}

#[tokio::test]
async fn imports_come_from_the_upstream_and_from_nowhere_else() {
    let (other, spec) = (Upstream::ok().await, "wsdl: {path: '/soap?wsdl', include: [{}]}");
    for (location, status, expected) in [
        ("?xsd=1", 200, "total: 1 tool"),
        ("http://shop.example/soap?xsd=1", 200, "total: 1 tool"),
        ("?xsd=1", 404, "is not in the document"),
        ("?xsd=1", 500, "its import \"/soap?xsd=1\": the upstream answered 500"),
        (&format!("{}/common.xsd", other.url), 200, "is not in the document"),
    ] {
        let upstream = shop(location, status).await;
        let (_, out, errors) = run("tools", manifest(&upstream.url, spec), &[]).await;
        assert_contains(out + &errors, expected);
    }
    assert_eq!(other.connections(), 0);
}

#[tokio::test]
async fn a_config_map_holds_the_imports_in_its_other_keys() {
    let (upstream, (document, schema)) = (shop("", 200).await, split("types/common.xsd"));
    let wsdl = json!({"configMapRef": {"name": "api", "key": "shop.wsdl"}, "include": [{}]});
    let config_map = json!({"kind": "ConfigMap", "metadata": {"name": "api"}, "data": {"shop.wsdl": document, "common.xsd": schema}});
    let spec = format!("{}\n---\n{config_map}", json!({"wsdl": wsdl}));
    assert_contains(run("check", manifest(&upstream.url, &spec), &[]).await.1, "is valid: 1 tool");

    let spec =
        json!({"upstream": {"url": upstream.url}, "wsdl": wsdl, "access": {"public": {"tools": ["*"]}}});
    let handoff = json!({"connection": {"metadata": {"name": "shop"}, "spec": spec}});
    let files = [
        ("config/config.json", handoff.to_string()),
        ("configmaps/api/shop.wsdl", document),
        ("configmaps/api/common.xsd", schema),
    ];
    let sidecar = Sidecar::mounted(&files).await;
    assert_eq!(
        sidecar.anonymous().call("order", json!({"buyer": {"name": "a"}})).await.value(),
        json!({"id": [1]})
    );
    assert_eq!(sidecar.status().await["import"]["imported"], Value::from(1));
}

async fn init(source: &str, flags: &[&str]) -> Result<String, String> {
    let output =
        Command::from(command()).args(["init", "--wsdl", source]).args(flags).output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// `manifest` with the comment marks taken off its list of operations.
fn selected(manifest: &str) -> String {
    manifest.replace("# include:", "include:").replace("#   - ", "  - ").replace("#       - ", "      - ")
}

#[tokio::test]
async fn init_starts_from_a_service_or_from_files() {
    let upstream = shop("?xsd=1", 200).await;
    let manifest = init(&format!("{}/soap?wsdl", upstream.url), &[]).await.unwrap();
    assert_contains(run("tools", manifest.replace("query: true", ""), &[]).await.1, "total: 0 tools");
    assert_eq!(run("call", selected(&manifest), &["order", "note=a"]).await.1, "{\"id\":[1]}\n");

    let (folder, (document, schema)) = (tempfile::tempdir().unwrap(), split("types/common.xsd"));
    let path = |name| folder.path().join(name).to_str().unwrap().to_owned();
    fs::create_dir(path("types")).unwrap();
    fs::write(path("shop.wsdl"), document).unwrap();
    fs::write(path("types/common.xsd"), schema).unwrap();
    let embedded = init(&path("shop.wsdl"), &["--embed"]).await.unwrap();
    assert_contains(run("check", selected(&embedded), &[]).await.1, "is valid: 1 tool");
    assert_contains(
        init(&path("types/common.xsd"), &[]).await.unwrap_err(),
        "--wsdl: this is not a WSDL document",
    );
}
