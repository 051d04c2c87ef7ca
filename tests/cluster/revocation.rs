//! A caller that is cut off stops getting answers within seconds, or the status says that it still can.

use serde_json::{Value, json};

use crate::support::*;

/// Far less than the kubelet's own refresh, or than a pod here takes to end.
const SECONDS: usize = 10;

/// The application runs this long after its pod has begun to end, before it is told.
fn with_pre_stop(mut shop: Value, seconds: u32) -> Value {
    let pod = &mut shop["spec"]["template"]["spec"];
    pod["terminationGracePeriodSeconds"] = 40.into();
    pod["containers"][0]["lifecycle"] = json!({"preStop": {"sleep": {"seconds": seconds}}});
    shop
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_terminating_pod_takes_no_more_calls_and_its_application_goes_on() {
    let ns = Namespace::new();
    let mut shop = with_pre_stop(deployment("shop", 1), 25);
    // The sidecar is not the first process then.
    shop["spec"]["template"]["spec"]["shareProcessNamespace"] = true.into();
    ns.apply([secrets(), shop, connection("shop", json!({}))]);
    ns.serving("shop");
    let pod = ns.list("pods --selector=connection.mcp.outrigger.dev/shop").remove(0);
    let caller = Traffic::of_caller(&pod_url(&pod), KEY);
    let others = Traffic::start(&pod_url(&pod).replace("8765/mcp", "8080/health"), curl);

    let name = pod["metadata"]["name"].as_str().unwrap();
    ns.run(&format!("delete pod/{name} --wait=false"));
    ns.edit("shop", json!({"access": null}));
    caller.assert_cut_off(SECONDS);
    others.assert_all(|reply| reply.status == 200);
    assert_eq!(ns.get(&format!("pod/{name}"))["status"]["initContainerStatuses"][0]["ready"], true);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_gateway_loses_no_call_while_a_member_rolls() {
    let ns = Namespace::new();
    // It stops listening when it is told, and takes its time to exit.
    let script = format!("{SERVE} & trap 'kill $!; sleep 12; exit' TERM; wait");
    let member = connection("shop", merged(to_script("Deployment", "shop"), consent(&ns.name)));
    let shop = with_pre_stop(scripted(deployment("shop", 2), &script), 5);
    ns.apply([secrets(), shop, member, gateway(json!({"connections": [{"name": "shop"}]}))]);
    ns.serving("shop");
    ns.settled("shop");
    ns.until("mcpg/company", |seen| seen["status"]["readyMembers"] == "1/1");
    let url = format!("http://{}/mcp", ns.service_ip("company-mcp"));
    eventually(|| call(&url, KEY, "shop__product"), Reply::has_product);

    let calls = Traffic::on_one_connection(&url, |url| curl_call(url, KEY, "shop__product"));
    ns.run("rollout restart deployment/shop");
    ns.settled("shop");
    calls.assert_all(Reply::has_product);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn an_edit_lands_or_closes_the_endpoint_while_config_maps_are_frozen() {
    for (frozen, when_enabled) in [(&["UPDATE"][..], "Serving"), (&["UPDATE", "CREATE"], "WriteRefused")] {
        let ns = Namespace::new().with_shop(1, json!({}));
        let caller = Traffic::of_caller(&ns.serving("shop"), KEY);
        let policy = ns.freeze_config_maps(frozen);
        ns.edit("shop", json!({"enabled": false}));
        caller.assert_cut_off(SECONDS);
        ns.wait_for("shop", "Disabled");

        ns.edit("shop", json!({"enabled": true}));
        ns.wait_for("shop", when_enabled);
        drop(policy);
        ns.serving("shop");
    }
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn the_service_closes_and_the_status_tells_the_rest_when_the_config_map_cannot_go() {
    let ns = Namespace::new().with_shop(1, json!({}));
    let url = ns.serving("shop");
    let policy = ns.freeze_config_maps(&["UPDATE", "DELETE"]);
    ns.edit("shop", json!({"enabled": false}));
    let status = ns.wait_for("shop", "StaleConfig");
    assert_eq!((&status["phase"], &ready(&status)["status"]), (&json!("error"), &json!("False")));
    assert_mentions(ready(&status), "can still call");
    assert_mentions(ready(&status), "ConfigMaps are frozen");
    eventually(|| call(&url, KEY, "product"), |reply| reply.status == 0);

    drop(policy);
    ns.wait_for("shop", "Disabled");
    eventually(|| call(&url, KEY, "product"), |reply| reply.status == 503);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_key_in_an_immutable_secret_ends_with_that_secret() {
    let ns = Namespace::new();
    let keys = |name: &str, key: &str, immutable: bool| {
        merged(secret(name, json!({"key": key})), json!({"immutable": immutable}))
    };
    let access = |name: &str| {
        let holder = |client, secret| json!({"name": client, "apiKeyRef": {"name": secret, "key": "key"}, "tools": ["*"]});
        json!({"access": {"clients": [client("agent"), holder("guest", name), holder("plain", "plain")]}})
    };
    ns.apply([keys("guests", "the-leaked-key", true), keys("plain", "the-first-key", false)]);
    let ns = ns.with_shop(1, access("guests"));
    let url = ns.serving("shop");
    let [agent, guest] = [KEY, "the-leaked-key"].map(|key| Traffic::of_caller(&url, key));

    ns.send("replace --force", [keys("guests", "the-new-key", true), keys("plain", "the-second-key", false)])
        .unwrap();
    guest.assert_cut_off(SECONDS);
    assert_mentions(
        ready(&ns.wait_for("shop", "ImmutableReplaced")),
        "Secret guests replaced an immutable one",
    );
    eventually(|| call(&url, "the-second-key", "product"), Reply::has_product);
    let loaded = ns.until("mcpc/shop", |seen| seen["status"]["pods"]["current"] == 1);
    assert_mentions(ready(&loaded["status"]), "so it is not used");
    agent.assert_all(Reply::has_product);

    // The node still has the old contents for a pod that starts beside the old one.
    ns.run("scale deployment/shop --replicas=2");
    for pod in ns.settled("shop") {
        eventually(|| call(&pod_url(&pod), KEY, "product"), Reply::has_product);
        assert_eq!(call(&pod_url(&pod), "the-leaked-key", "product").status, 401);
    }
    ns.apply([keys("guests-2", "the-new-key", true)]);
    ns.edit("shop", access("guests-2"));
    ns.serving("shop");
    eventually(|| call(&url, "the-new-key", "product"), Reply::has_product);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn an_invalid_edit_takes_a_tool_away_and_guards_another() {
    let tools = ["product", "refund", "stays"].map(|name| tool(name, "/products/P001"));
    let ns = Namespace::new().with_shop(1, json!({"tools": tools}));
    let url = ns.serving("shop");
    let (caller, others) =
        (Traffic::of_caller(&url, KEY), Traffic::start(&url, |url| curl_call(url, KEY, "stays")));
    let [_, refund, stays] = tools;
    ns.edit(
        "shop",
        json!({"tools": [broken_tools()["tools"][0], merged(refund, json!({"confirm": true})), stays]}),
    );
    caller.assert_cut_off(SECONDS);
    assert_mentions(call(&url, KEY, "refund").body, "confirm");
    ns.wait_for("shop", "InvalidSpec");
    let loaded = ns.until("mcpc/shop", |seen| seen["status"]["tools"] == 2);
    assert_mentions(ready(&loaded["status"]), "less what the edit takes away");
    others.assert_all(Reply::has_product);
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_gateway_that_is_created_again_gives_a_contested_prefix_to_nobody() {
    let agents = Namespace::new();
    let (older, holder) = (agents.sibling(), agents.sibling());
    older.apply([secrets(), deployment("shop", 1), connection("shop", consent(&agents.name))]);
    older.serving("shop");
    holder.apply([secrets(), deployment("shop", 0), connection("shop", consent(&agents.name))]);
    let entries = [&older, &holder]
        .map(|ns| json!({"namespace": ns.name, "selector": {"matchLabels": {"mcp": "yes"}}}));
    let company = gateway(json!({"connections": entries}));
    agents.apply([secrets(), company.clone()]);
    let states = |expected: [&str; 2]| {
        agents.until("mcpg/company", |seen| {
            let members = seen["status"]["members"].as_array().into_iter().flatten();
            seen["status"]["pods"]["current"] == 1 && members.map(|it| &it["state"]).eq(expected.iter())
        })
    };
    holder.run("label mcpc/shop mcp=yes");
    agents.until("mcpg/company", |seen| seen["status"]["prefixes"][0]["namespace"] == *holder.name);
    older.run("label mcpc/shop mcp=yes");
    states(["Unreachable", "PrefixTaken"]);

    agents.run("delete mcpg/company");
    agents.apply([company]);
    assert_mentions(&states(["PrefixTaken"; 2])["status"]["members"], "none is on record as its holder");
    let url = format!("http://{}/mcp", agents.service_ip("company-mcp"));
    let reply = eventually(|| call(&url, KEY, "shop__product"), |reply| reply.status == 200);
    assert_mentions(reply.body, "unknown tool");
}
