//! `status`, `who-can`, `tap` and the console, for an administrator and for a user with few rights.

use std::{
    fs,
    process::{Command, Stdio},
};

use serde_json::json;
use tempfile::NamedTempFile;

use crate::support::*;

const DOCUMENT: &str = r#"{"openapi": "3.0.3", "info": {"title": "t", "version": "1"},
    "paths": {"/orders": {"get": {"operationId": "list_orders", "responses": {"200": {"description": "ok"}}}}}}"#;

/// The rows after a table's heading, with single spaces.
fn rows(table: &str) -> Vec<String> {
    table.lines().skip(1).map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect()
}

/// Runs `command`, and gives a way to wait for some text in what it prints.
fn watch(mut command: Command) -> impl Fn(&str) -> String {
    let output = NamedTempFile::new().unwrap();
    let process = Terminated(command.stdout(output.reopen().unwrap()).stdin(Stdio::null()).spawn().unwrap());
    move |text| {
        let _running = &process;
        eventually(|| fs::read_to_string(&output).unwrap(), |all| all.contains(text))
    }
}

/// Like [`Background`], but it lets a script end its children.
struct Terminated(std::process::Child);

impl Drop for Terminated {
    fn drop(&mut self) {
        let _ = Command::new("kill").arg(self.0.id().to_string()).status();
        let _ = self.0.wait();
    }
}

/// A kubeconfig whose user may list connections and gateways in `ns`, and nothing else.
fn viewer(ns: &Namespace) -> NamedTempFile {
    ns.run("create serviceaccount viewer");
    ns.run("create role viewer --verb=list --resource=mcpconnections,mcpgateways");
    ns.run(&format!("create rolebinding viewer --role=viewer --serviceaccount={}:viewer", ns.name));
    let mut config: serde_json::Value = ns.run("config view --raw --output=json").parse().unwrap();
    config["users"][0]["user"] = json!({"token": ns.run("create token viewer").trim()});
    config["contexts"][0]["context"]["namespace"] = ns.name.clone().into();
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, config.to_string()).unwrap();
    file
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn the_commands_and_the_console_show_what_each_user_may_see() {
    let ns = Namespace::new();
    let (name, bots) =
        (&ns.name, json!({"name": "bots", "serviceAccount": {"name": "bot-*"}, "tools": ["*"]}));
    let company = json!({"name": "company", "gateway": {"name": "company"}, "tools": ["list_*"]});
    let spec = json!({
        "tools": [tool("product", "/products/P001"), tool("gone", "/nowhere")],
        "openapi": {"configMapRef": {"name": "api", "key": "api.json"}},
        "access": {"clients": [client("agent"), company]},
    });
    ns.apply([
        secrets(),
        object("v1", "ConfigMap", "api", json!({"data": {"api.json": DOCUMENT}})),
        deployment("shop", 2),
        connection("shop", spec),
        connection("stray", target("Deployment", "absent")),
        gateway(json!({"connections": [{"name": "shop"}], "access": {"clients": [bots]}})),
    ]);
    ns.wait_for("shop", "Serving");
    ns.wait_for("stray", "TargetNotFound");
    ns.until("mcpg/company", |seen| seen["status"]["phase"] == "active");
    let pods = ns.settled("shop");

    let status = plugin(&format!("status -n {name} --context local --check")).attempt("").unwrap_err();
    assert_mentions(rows(&status).join("\n"), &format!("{name} shop connection active 3 2/2"));
    assert_mentions(&status, "fix: Create the workload");
    assert_mentions(plugin("status -A").succeed(), &format!("company-mcp.{name}.svc"));

    // The imported tool is known only to a sidecar, and the member caps what the gateway gives.
    let through = format!("{name} gateway/company shop__list_orders bots ServiceAccount {name}/bot-1 - -");
    assert_eq!(
        rows(&plugin(&format!("who-can -n {name} --service-account {name}/bot-1")).succeed()),
        [through]
    );
    assert_eq!(rows(&plugin(&format!("who-can -n {name} --service-account other/bot-1")).succeed()), [""; 0]);
    let callers = rows(&plugin(&format!("who-can -n {name} list_orders")).succeed());
    assert_eq!(
        Vec::from_iter(callers.iter().map(|row| row.split(' ').nth(3).unwrap())),
        ["bots", "agent", "company"]
    );
    let admin_port = pod_url(&pods[0]).replace(":8765/mcp", ":8766");
    assert_eq!(
        ["status", "tools"].map(|path| reply(&mut curl(&format!("{admin_port}/{path}"))).status),
        [200, 404]
    );

    let tapped = watch(plugin(&format!("tap shop -n {name} --errors --since 1m")));
    let fail_on = |pod: &serde_json::Value| {
        assert!(call(&pod_url(pod), KEY, "product").has_product());
        call(&pod_url(pod), KEY, "gone");
        tapped(&format!(
            "cause=upstream_status upstream=404 pod={}",
            pod["metadata"]["name"].as_str().unwrap()
        ))
    };
    pods.iter().for_each(|pod| drop(fail_on(pod)));
    ns.run("scale deployment/shop --replicas=3");
    ns.until("mcpc/shop", |seen| seen["status"]["pods"]["current"] == 3);
    let newcomer = ns
        .pods("shop")
        .into_iter()
        .find(|pod| pods.iter().all(|old| old["metadata"]["uid"] != pod["metadata"]["uid"]));
    assert_eq!(fail_on(&newcomer.unwrap()).lines().count(), 3);

    let config = viewer(&ns);
    let as_viewer = format!("--kubeconfig={}", config.path().display());
    assert_mentions(plugin(&format!("tap {as_viewer}")).attempt("").unwrap_err(), "you may not list pods");
    let partial = plugin(&format!("who-can --client agent --json {as_viewer}")).succeed();
    ["\"product\"", "only", "may be missing: you may not list pods"]
        .iter()
        .for_each(|part| assert_mentions(&partial, part));

    let console = |port: &str, flag: &str| {
        let mut command = Command::new(repository().join("scripts/demo-console"));
        command.arg(flag).env("PORT", port);
        let printed = watch(command);
        (printed("\n").split_whitespace().last().unwrap().to_owned(), printed)
    };
    let (admin, limited) = (console("18770", &format!("--namespace={name}")), console("18771", &as_viewer));
    let mut browser = Command::new("npm");
    browser.args(["run", "test:cluster"]).current_dir(repository().join("cli/ui"));
    browser.envs([
        ("CONSOLE_URL", &*admin.0),
        ("CONSOLE_LIMITED_URL", &limited.0),
        ("CONSOLE_TOOL", "product"),
        ("CONSOLE_KEY", KEY),
    ]);
    browser.env("CONSOLE_CONNECTION", format!("{name}/shop")).succeed();
}
