//! A McpGateway, with members in two namespaces.

use std::{fs, process::Stdio};

use serde_json::{Value, json};

use crate::support::*;

/// Waits until the gateway gives this reason and has these members, each as `name State tools`.
#[track_caller]
fn members(ns: &Namespace, reason: &str, expected: &[&str]) -> Value {
    let line = |it: &Value| format!("{} {} {}", it["name"], it["state"], it["tools"]).replace('"', "");
    ns.until("mcpg/company", |seen| {
        let (status, lines) =
            (&seen["status"], seen["status"]["members"].as_array().into_iter().flatten().map(line));
        status["observedGeneration"] == seen["metadata"]["generation"]
            && ready(status)["reason"] == reason
            && lines.eq(expected.iter().copied())
    })["status"]
        .take()
}

fn gateway_pods(ns: &Namespace) -> Vec<Value> {
    ns.list("pods --selector=connection.mcp.outrigger.dev/company")
}

fn real_program(name: &str) -> String {
    let tools = std::env::var("OUTRIGGER_REAL_SERVERS").unwrap_or("/var/tmp/outrigger-real-servers".into());
    format!("{tools}/bin/{name}")
}

/// Traefik on the node, which sends each request to the next of `pods`.
fn traefik(pods: &[Value], directory: &tempfile::TempDir) -> (Background, String) {
    const ADDRESS: &str = "127.0.0.1:9180";
    let servers =
        Value::from_iter(pods.iter().map(|pod| json!({"url": pod_url(pod).trim_end_matches("/mcp")})));
    let routes = json!({"http": {
        "routers": {"mcp": {"rule": "PathPrefix(`/`)", "service": "mcp"}},
        "services": {"mcp": {"loadBalancer": {"servers": servers}}},
    }});
    let file = directory.path().join("routes.yaml");
    fs::write(&file, routes.to_string()).unwrap();
    let mut traefik = on_node(&format!(
        "{} --global.checkNewVersion=false --entryPoints.web.address={ADDRESS}",
        real_program("traefik")
    ));
    traefik.arg(format!("--providers.file.filename={}", file.display()));
    (Background(traefik.stdout(Stdio::null()).spawn().unwrap()), format!("http://{ADDRESS}/mcp"))
}

/// A client of revision 2025-11-25, in a session.
struct Session {
    url: String,
    id: String,
}

impl Session {
    fn open(url: &str) -> Self {
        let (mut session, info) =
            (Self { url: url.into(), id: String::new() }, json!({"name": "test", "version": "1"}));
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}, "clientInfo": info});
        let answer = reply(session.curl(Some(request("initialize", hello))).arg("--include"))
            .body
            .replace("Mcp-Session-Id", "mcp-session-id");
        session.id = answer.split_once("mcp-session-id: ").unwrap().1.lines().next().unwrap().into();
        session
    }

    fn curl(&self, message: Option<Value>) -> std::process::Command {
        let mut curl = curl(&self.url);
        curl.args([
            "--insecure",
            "--max-time",
            "100",
            "-H",
            "Accept: application/json, text/event-stream",
            "-H",
            "Content-Type: application/json",
        ]);
        curl.args([
            "-H",
            &format!("Authorization: Bearer {KEY}"),
            "-H",
            &format!("Mcp-Session-Id: {}", self.id),
        ]);
        curl.args(message.into_iter().flat_map(|message| ["--data".into(), message.to_string()]));
        curl
    }

    /// Gives a way to wait for the first line of the stream that has some text.
    fn stream(&self, message: Option<Value>) -> impl Fn(&str) -> String + use<> {
        let output = tempfile::NamedTempFile::new().unwrap();
        let curl = Background(self.curl(message).stdout(output.reopen().unwrap()).spawn().unwrap());
        move |text| {
            let _running = &curl;
            let all = eventually(
                || fs::read_to_string(output.path()).unwrap(),
                |all| all.contains(text) && all.ends_with('\n'),
            );
            all.lines().find(|line| line.contains(text)).unwrap().trim_start_matches("data: ").into()
        }
    }
}

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn two_replicas_behind_traefik_follow_their_members_with_no_restart() {
    let agents = Namespace::new();
    let (retail, people, files) = (agents.sibling(), agents.sibling(), tempfile::tempdir().unwrap());
    let tools = json!({"tools": [tool("product", "/products/P001"), merged(tool("asks", "/products/P001"), json!({"confirm": true}))]});
    retail.apply([
        secrets(),
        deployment("shop", 1),
        connection("shop", merged(consent(&agents.name), tools)),
    ]);
    people.apply([secrets(), deployment("shop", 1), connection("desk", json!({}))]);
    let entries = json!([{"namespace": retail.name, "name": "shop"}, {"namespace": people.name, "selector": {"matchLabels": {"mcp": "company"}}}]);
    agents.apply([
        secrets(),
        gateway(json!({"connections": entries, "query": true, "sidecar": {"replicas": 2}})),
    ]);
    agents.until("mcpg/company", |seen| seen["status"]["pods"]["current"] == 2);
    let endpoint = members(&agents, "Serving", &["shop Ready 2"])["endpoint"].take();
    assert_eq!(endpoint, format!("http://company-mcp.{}.svc/mcp", agents.name));
    people.wait_for("desk", "Serving");
    let everyone = || [gateway_pods(&agents), retail.settled("shop")].map(|pods| lives(&pods));
    let (before, (_traefik, url)) = (everyone(), traefik(&gateway_pods(&agents), &files));
    eventually(|| call(&url, KEY, "shop__product"), Reply::has_product);

    // With no other traffic, a question goes out through one replica and its answer comes to the other.
    let session = Session::open(&url);
    for _ in 0..2 {
        let events = session.stream(Some(request("tools/call", json!({"name": "shop__asks"}))));
        let question: Value = serde_json::from_str(&events("elicitation/create")).unwrap();
        let yes = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}});
        assert_eq!(reply(&mut session.curl(Some(yes))).status, 202);
        events("P001");
        assert_eq!(reply(&mut session.curl(Some(request("ping", json!({}))))).status, 200);
    }
    let (news, traffic) =
        (session.stream(None), Traffic::start(&url, |url| curl_call(url, KEY, "shop__product")));

    people.run("label mcpc/desk mcp=company");
    let status = members(&agents, "Serving", &["shop Ready 2", "desk NoConsent 0"]);
    assert_mentions(&status["members"][1]["message"], "access.clients");
    assert_mentions(call(&url, KEY, "desk__product").body, "unknown tool");

    people.edit("desk", consent(&agents.name));
    news("notifications/tools/list_changed");
    members(&agents, "Serving", &["desk Ready 1", "shop Ready 2"]);
    assert!(call(&url, KEY, "desk__product").has_product());
    let jq = r#"[call("shop__product"), records("desk__product"; {}; .)] | map(.id) | join("+")"#;
    let query = request("tools/call", json!({"name": "run_query", "arguments": {"jq": jq}}));
    for pod in gateway_pods(&agents) {
        let session = Session::open(&pod_url(&pod));
        eventually(|| reply(&mut session.curl(Some(query.clone()))).body, |body| body.contains("P001+P001"));
    }
    assert_mentions(
        eventually(|| people.run("logs deployment/shop -c outrigger-desk"), |log| log.contains("key:agent")),
        &format!("{}/company", agents.name),
    );

    people.run("scale deployment/shop --replicas=0");
    members(&agents, "Serving", &["desk Unreachable 1", "shop Ready 2"]);
    assert_mentions(
        eventually(|| call(&url, KEY, "desk__product"), |it| !it.has_product()).body,
        &format!("member {}/desk", people.name),
    );
    assert_mentions(reply(&mut session.curl(Some(request("tools/list", json!({}))))).body, "desk__product");
    traffic.assert_all(Reply::has_product);

    let key = status["publicKey"].as_str().unwrap();
    agents.run("delete secret company-mcp-signing-key");
    agents.until("mcpg/company", |seen| seen["status"]["publicKey"].as_str().is_some_and(|new| new != key));
    eventually(
        || retail.run("get configmap shop-mcp -o yaml"),
        |handoff| handoff.contains("gatewayKeys") && !handoff.contains(key),
    );
    retail.wait_for("shop", "Serving");
    eventually(|| call(&url, KEY, "shop__product"), Reply::has_product);

    people.run("delete mcpc/desk");
    retail.edit("shop", json!({"access": {"clients": [client("agent")]}}));
    members(&agents, "NoMembers", &["shop NoConsent 0"]);
    for pod in gateway_pods(&agents) {
        assert_mentions(call(&pod_url(&pod), KEY, "shop__product").body, "unknown tool");
    }
    assert_eq!(everyone(), before);

    agents.run("delete mcpg/company");
    eventually(|| agents.run("get deployments,services,secrets -o name"), |left| !left.contains("company"));
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_member_knows_a_gateways_caller_and_statuses_point_out_strict_rules() {
    let ns = Namespace::new();
    let company = json!({"name": "company"});
    let clients = json!([
        {"name": "company", "gateway": company, "tools": ["other"]},
        {"name": "agent", "gateway": company, "claims": {"sub": "agent"}, "tools": ["*"]},
    ]);
    let rules = json!([{"only": ["id"]}, {"tools": ["other"], "require": "$args.amount <= 100"}]);
    let tools = json!([tool("product", "/products/P001"), tool("other", "/products/P002")]);
    let shop = json!({"access": {"clients": clients, "rules": rules}, "tools": tools});
    let keep = json!({"rules": [{"tools": ["shop__other"], "keep": ".confidential != true"}]});
    ns.apply([
        secrets(),
        deployment("shop", 1),
        connection("shop", shop),
        gateway(json!({"connections": [{"name": "shop"}], "access": keep})),
    ]);
    members(&ns, "Serving", &["shop Ready 2"]);
    let url = pod_url(&gateway_pods(&ns)[0]);
    let answer = eventually(|| call(&url, KEY, "shop__product"), |it| it.body.contains("P001"));
    assert_mentions(answer.body, r#""{\"id\":\"P001\"}""#);
    for (object, warning) in [("mcpc/shop", "which other does not have"), ("mcpg/company", "at: is not set")]
    {
        ns.until(object, |seen| seen["status"]["warnings"].to_string().contains(warning));
    }
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn the_example_agent_calls_two_services_with_one_token() {
    let ns = Namespace::new();
    ns.run("apply -f examples/shop -f examples/helpdesk -f examples/gateway/gateway.yaml");
    members(&ns, "Serving", &["helpdesk Ready 1", "shop Ready 4"]);
    let job = fs::read_to_string(repository().join("examples/gateway/job.yaml")).unwrap();
    ns.kubectl("apply -f -").attempt(&job.replace("/default/", &format!("/{}/", ns.name))).unwrap();
    ns.until("job/company-agent", |job| job["status"]["succeeded"] == 1);
    let log = ns.run("logs job/company-agent");
    assert!(log.contains("O1001") && log.contains("helpdesk__search_tickets: ["), "{log}");

    // A connection of the gateway's name can neither take its objects nor, when deleted, take them away.
    let before = lives(&gateway_pods(&ns));
    ns.apply([secrets(), connection("company", json!({"targetRef": null}))]);
    ns.wait_for("company", "NameConflict");
    ns.run("delete mcpc/company --timeout=120s");
    members(&ns, "Serving", &["helpdesk Ready 1", "shop Ready 4"]);
    assert_eq!(lives(&gateway_pods(&ns)), before);
}

/// A CA, and a certificate from it for these names, as the keys of a Secret.
fn certificates(names: &str, directory: &tempfile::TempDir) -> Value {
    let issue = |name: &str, more: &str| {
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        let words = format!("req -x509 {key} -subj /CN={name} -keyout {name}.key -out {name}.crt {more}");
        std::process::Command::new("openssl").args(words.split_whitespace()).current_dir(directory).succeed();
    };
    issue("ca", "");
    issue(
        "tls",
        &format!("-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName={names}"),
    );
    let read = |file| (file, fs::read_to_string(directory.path().join(file)).unwrap());
    ["ca.crt", "tls.crt", "tls.key"].into_iter().map(read).collect()
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn members_the_store_and_the_other_replica_are_all_reached_over_tls() {
    const NODE: &str = "10.200.0.1";
    let (ns, files) = (Namespace::new(), tempfile::tempdir().unwrap());
    let pem = certificates(&format!("DNS:shop-mcp.{}.svc,IP:{NODE}", ns.name), &files);
    let mut valkey =
        on_node(&format!("{} --port 0 --tls-port 6380 --bind {NODE}", real_program("valkey-server")));
    valkey.args(["--tls-auth-clients", "no", "--requirepass", TOKEN, "--save", ""]);
    valkey
        .arg("--tls-cert-file")
        .arg(files.path().join("tls.crt"))
        .arg("--tls-key-file")
        .arg(files.path().join("tls.key"));
    let _valkey = Background(valkey.stdout(Stdio::null()).spawn().unwrap());

    let (tls, ca) = (json!({"secretRef": {"name": "tls"}}), json!({"name": "tls", "key": "ca.crt"}));
    let asks = merged(tool("asks", "/products/P001"), json!({"confirm": true}));
    let member = json!({"sidecar": {"tls": tls}, "tools": [tool("product", "/products/P001"), asks]});
    let store = json!({"url": format!("rediss://{NODE}:6380"), "caRef": ca, "passwordRef": {"name": "shop", "key": "token"}});
    ns.apply([
        secrets(),
        secret("tls", pem),
        deployment("shop", 1),
        connection("shop", merged(consent(&ns.name), member)),
        gateway(json!({"connections": [{"name": "shop"}], "sidecar": {"replicas": 2, "tls": tls}})),
    ]);
    ns.wait_for("shop", "Serving");
    ns.until("mcpg/company", |seen| seen["status"]["members"].to_string().contains("certificate"));
    let limits = json!({"store": store, "perCaller": {"requests": 6, "per": "24h"}});
    ns.patch("mcpg/company", json!({"spec": {"memberCaRef": ca, "limits": limits}}));
    members(&ns, "Serving", &["shop Ready 2"]);
    ns.until("mcpg/company", |seen| {
        seen["status"]["pods"]["current"] == 2 && seen["status"]["warnings"] == json!([])
    });

    // The question goes out through one replica, and its answer comes to the other.
    let urls = Vec::from_iter(gateway_pods(&ns).iter().map(|pod| pod_url(pod).replace("http:", "https:")));
    let first = Session::open(&urls[0]);
    let second = Session { url: urls[1].clone(), id: first.id.clone() };
    let events = first.stream(Some(request("tools/call", json!({"name": "shop__asks"}))));
    let question: Value = serde_json::from_str(&events("elicitation/create")).unwrap();
    let yes = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}});
    assert_eq!(reply(&mut second.curl(Some(yes))).status, 202);
    events("P001");

    // Each replica alone would allow six.
    let calls =
        urls.iter().cycle().take(8).map(|url| reply(curl_call(url, KEY, "shop__product").arg("--insecure")));
    assert_eq!(Vec::from_iter(calls.map(|reply| reply.status)), [200, 200, 200, 200, 200, 429, 429, 429]);
}
