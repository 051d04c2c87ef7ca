//! Specs that are costly to check, beside other tenants' services.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use serde_json::{Map, Value, json};

use super::{release::quiet_namespace, *};

/// The chart's limit, which this cluster does not enforce.
const LIMIT_MIB: u64 = 256;

fn with_tools(name: &str, tools: impl IntoIterator<Item = Value>) -> [Value; 2] {
    let tools: Vec<_> = tools.into_iter().collect();
    [deployment(name, 0), connection(name, merged(target("Deployment", name), json!({"tools": tools})))]
}

fn taking(number: usize, schemas: impl IntoIterator<Item = Value>) -> Value {
    let argument = |(index, schema)| json!({"name": format!("field_{index}"), "schema": schema});
    let arguments: Vec<_> = schemas.into_iter().enumerate().map(argument).collect();
    merged(tool(&format!("tool_{number}"), "/products"), json!({"arguments": arguments}))
}

/// Valid, and of about 790 KB.
fn large(name: &str) -> [Value; 2] {
    let schema = |least| json!({"type": "object", "properties": {"id": {"type": "integer", "minimum": least}, "note": {"type": "string", "maxLength": 9}}});
    with_tools(name, (0..1000).map(|number| taking(number, vec![schema(number); 5])))
}

fn unicode_patterns() -> [Value; 2] {
    let schema = json!({"type": "string", "pattern": r"^\p{L}[\p{L}\p{N} _-]{0,99}$"});
    with_tools("unicode", (0..50).map(|number| taking(number, [schema.clone()])))
}

fn doubling_definitions() -> [Value; 2] {
    let level = |level: usize| json!({"$ref": format!("#/$defs/d{level}")});
    let mut definitions: Map<_, _> =
        (0..26).map(|n| (format!("d{n}"), json!({"allOf": [level(n + 1), level(n + 1)]}))).collect();
    definitions.insert("d26".into(), json!({"type": "string"}));
    with_tools("doubling", [taking(0, [merged(level(0), json!({"$defs": definitions}))])])
}

/// Small enough to store, and as a tree too large for a worker.
fn glutton() -> Value {
    merged(tool("product", "/products/P001"), json!({"meta": {"zeros": vec![0; 420_000]}}))
}

/// The most memory that these operator pods' processes held together in one of them, while `job` ran.
fn peak_mib(pods: &[Value], job: impl FnOnce()) -> u64 {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let sampler = scope.spawn(|| {
            let held =
                |pod| processes(pod, "outrigger-operator").iter().map(Process::memory_kib).sum::<u64>();
            let mut peak = 0;
            while !is_done.load(Ordering::Relaxed) {
                peak = pods.iter().map(held).fold(peak, u64::max);
                thread::sleep(Duration::from_millis(100));
            }
            peak / 1024
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(job));
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        sampler.join().unwrap()
    })
}

fn reason(ns: &Namespace, name: &str) -> String {
    ns.run(&format!("get mcpc/{name} -o jsonpath={{.status.conditions[?(@.type=='Ready')].reason}}"))
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn no_tenant_stalls_the_operator_or_harms_another() {
    let ns = quiet_namespace();
    let shops = STRATEGIES.map(|(kind, name)| [shop_as(kind, name), connection(name, target(kind, name))]);
    ns.apply(shops.into_iter().flatten().chain([secrets()]));
    let urls = STRATEGIES.map(|(_, name)| ns.serving(name));
    ns.settled("rolling");
    let probes = STRATEGIES.map(|(_, name)| Probe::start(&ns, name));
    let (costly, names) = (ns.sibling(), (0..12).map(|n| format!("large-{n}")).collect::<Vec<_>>());

    // The next leader finds all of them at once, as after a restart.
    operator_kubectl("scale deployment/outrigger --replicas=0");
    let back = Undo(on_node("kubectl -n outrigger scale deployment/outrigger --replicas=2"));
    eventually(operator_pods, Vec::is_empty);
    let others = [unicode_patterns(), doubling_definitions(), with_tools("glutton", [glutton()])];
    let all = names.iter().map(|name| large(name)).chain(others).flatten();
    costly.send("create", all.chain([secrets()])).unwrap();
    ns.edit("set", json!({"enabled": false}));
    // One is deleted before it was ever judged, and an editor may not hurry that along.
    let held = json!({"metadata": {"finalizers": ["mcp.outrigger.dev/sidecar"]}});
    costly.send("create", [merged(connection("deleted", json!({"tools": [glutton()]})), held)]).unwrap();
    costly.run("delete mcpc/deleted --wait=false");
    costly.run("create role editor --verb=get,patch --resource=mcpconnections");
    costly.run("create rolebinding editor --role=editor --user=editor");
    let mut hurry = costly
        .kubectl(r#"patch mcpc/deleted --as=editor --type=merge --patch={"metadata":{"finalizers":null}}"#);
    eventually(|| hurry.attempt("").unwrap_err(), |refusal| refusal.contains("may not patch"));
    drop(back);
    let operators = eventually(operator_pods, |pods| pods.len() == 2);

    let peak = peak_mib(&operators, || {
        eventually(|| call(&urls[0], KEY, "product"), |reply| reply.status == 503);
        costly.run("wait --for=delete mcpc/deleted --timeout=120s");
        let unjudged = names.iter().rev().any(|name| reason(&costly, name).is_empty());
        assert!(unjudged, "the edit waited for every spec of another namespace");

        for name in names.iter().map(String::as_str).chain(["unicode"]) {
            assert_eq!(eventually(|| reason(&costly, name), |it| !it.is_empty()), "ScaledToZero", "{name}");
        }
        assert_mentions(ready(&costly.wait_for("doubling", "InvalidSpec")), "spec.tools[0]");
        assert_mentions(ready(&costly.wait_for("glutton", "InvalidSpec")), "over 128 MiB to check");
    });
    eprintln!("the operator and its workers took {peak} MiB");
    assert!((1..LIMIT_MIB).contains(&peak), "{peak} MiB");
    costly.run("delete mcpc/glutton mcpc/doubling mcpc/unicode --timeout=120s");

    // A spec that cannot be checked may have taken any tool away, and its access applies.
    let edit = |spec| {
        let whole = connection("rolling", merged(target("Deployment", "rolling"), spec));
        ns.send("apply --server-side --force-conflicts", [whole]).unwrap();
        assert_mentions(ready(&ns.wait_for("rolling", "InvalidSpec")), "over 128 MiB to check");
    };
    edit(json!({"tools": [glutton()]}));
    eventually(|| call(&urls[2], KEY, "product"), |reply| reply.body.contains("unknown tool"));
    edit(json!({"tools": [glutton()], "access": {"clients": [client("token")]}}));
    eventually(|| [KEY, TOKEN].map(|key| call(&urls[2], key, "product").status), |all| *all == [401, 200]);

    probes.iter().for_each(|probe| probe.assert_restarts(0));
    assert!(lives(&operator_pods()).iter().all(|life| life[1] == 0), "an operator restarted");
    costly.run("delete mcpc --all --timeout=300s");
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn a_spec_too_large_to_keep_is_repaired_and_outlasts_an_invalid_edit() {
    let instructions = json!({"instructions": "A shop. ".repeat(5000)});
    let ns = Namespace::alone().with_shop(1, instructions);
    let handoff = || ns.get("configmap/shop-mcp")["data"]["config.json"].to_string();
    ns.patch("configmap/shop-mcp", json!({"data": {"config.json": "{}"}}));
    eventually(|| handoff().contains("/products/P001"), |is_back| *is_back);

    for is_restarted in [false, true] {
        if is_restarted {
            operator_kubectl(&format!("delete pods {SELECTOR}"));
        }
        ns.edit("shop", merged(broken_tools(), json!({"audit": {"arguments": is_restarted}})));
        assert_mentions(ready(&ns.wait_for("shop", "InvalidSpec")), "generation 1 stay in use");
        assert!(handoff().contains("/products/P001"));
    }
}
