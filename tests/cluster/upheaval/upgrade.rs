//! From each release to this tree, with its chart, its stored connections and its running sidecars.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use super::{
    release::{CRD, helm, install, quiet_namespace},
    *,
};

const NEW_KEY: &str = "a-key-that-only-its-digest-names";

/// The folders that `build-release` fills, oldest first.
fn built_releases() -> [PathBuf; 2] {
    let folders = Command::new(repository().join("tests/cluster/build-release")).succeed();
    Vec::from_iter(folders.lines().map(PathBuf::from)).try_into().unwrap()
}

fn install_release(release: &Path) {
    for archive in ["outrigger.tar", "outrigger-operator.tar"] {
        local_cluster("load").arg(release.join(archive)).succeed();
    }
    helm("uninstall outrigger").succeed();
    on_node(&format!("kubectl delete {CRD} crd/mcpgateways.mcp.outrigger.dev")).succeed();
    helm("install --wait --set=image.tag=release outrigger").arg(release.join("chart")).succeed();
}

fn upgrade(values: &str) {
    helm(&format!("upgrade --reuse-values --wait outrigger charts/outrigger --set={values}")).succeed();
}

fn await_new_operator() {
    let is_new = |pod: &Value| pod["spec"]["containers"][0]["image"] == "localhost/outrigger-operator:local";
    eventually(|| operator_pods().iter().all(is_new), |all| *all);
}

fn sidecar_pods(ns: &Namespace) -> Vec<Value> {
    ns.list("pods --selector=mcp.outrigger.dev/sidecar")
}

/// Each test has four pods with a sidecar.
#[track_caller]
fn await_new_sidecars(ns: &Namespace) {
    let is_upgraded = |pod: &Value| pod["spec"].to_string().contains("localhost/outrigger:local");
    eventually(|| sidecar_pods(ns).iter().map(is_upgraded).collect::<Vec<_>>(), |all| *all == [true; 4]);
}

fn client_by_digest() -> Value {
    json!({"name": "new", "apiKeySha256": sha256(NEW_KEY), "tools": ["*"]})
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn old_sidecars_serve_and_take_edits_and_close_on_what_they_do_not_know() {
    let (ns, [release, _]) = (quiet_namespace(), built_releases());
    let _restore = Undo(install(""));
    install_release(&release);
    let shops = STRATEGIES.map(|(kind, name)| [shop_as(kind, name), connection(name, target(kind, name))]);
    let upstream =
        json!({"url": format!("http://rolling.{}.svc/api", ns.name), "tls": {"allowPlaintext": true}});
    let proxy = connection("proxy", json!({"targetRef": null, "upstream": upstream}));
    ns.apply(shops.into_iter().flatten().chain([secrets(), service("rolling", "rolling"), proxy]));
    let names = ["set", "recreate", "rolling", "proxy"];
    let [set, recreate, rolling, proxy] = names.map(|name| ns.serving(name));
    ns.settled("rolling");
    ns.edit("recreate", broken_tools());
    ns.wait_for("recreate", "InvalidSpec");
    let probes = STRATEGIES.map(|(_, name)| Probe::start(&ns, name));
    let before = lives(&sidecar_pods(&ns));
    let calls = Traffic::start(&recreate, |url| curl_call(url, KEY, "product"));

    upgrade("image.tag=local,sidecar.maxConcurrentUpgrades=0");
    await_new_operator();

    // Edits are live, and the spec that was invalid all along still has its last good tools.
    let two_tools = json!({"tools": [tool("product", "/products/P001"), tool("added", "/products")]});
    for (name, url) in [("set", &set), ("rolling", &rolling), ("proxy", &proxy)] {
        ns.edit(name, two_tools.clone());
        assert_mentions(&ns.wait_for(name, "Serving")["warnings"], "waiting for its turn");
        assert!(call(url, KEY, "added").has_product(), "{name}");
    }
    ns.edit("recreate", json!({"access": {"clients": [client("agent"), client("token")]}}));
    eventually(|| call(&recreate, TOKEN, "product"), Reply::has_product);
    calls.assert_all(Reply::has_product);
    ns.until("mcpc/recreate", |seen| {
        ready(&seen["status"]).to_string().contains("still serves what the edit takes")
    });

    // A new field in the offer, one in `access`, and a new meaning of an old field.
    let globs = json!({"openapi": {"path": "/swagger.json", "overrides": {"delete*": {"confirm": true}}}});
    for (name, url, edit, cause) in [
        ("set", &set, json!({"unknownArguments": "ignore"}), "unknownArguments"),
        (
            "rolling",
            &rolling,
            json!({"access": {"clients": [client("agent"), client_by_digest()]}}),
            "apiKeySha256",
        ),
        ("proxy", &proxy, globs, "needsOverrideGlobs"),
    ] {
        ns.edit(name, edit);
        let status = ns.wait_for(name, "SidecarOutdated");
        assert_eq!(status["phase"], "error");
        assert_mentions(ready(&status), cause);
        let reply = call(url, KEY, "product");
        assert!(reply.status != 0 && !reply.has_product(), "{name}: {reply:?}");
    }
    // It stays closed when the spec that it cannot read becomes the last good one.
    ns.edit("set", broken_tools());
    ns.wait_for("set", "InvalidSpec");
    ns.until("mcpc/set", |seen| seen["status"]["pods"]["current"] == 1);
    assert!(!call(&set, KEY, "product").has_product());
    ns.edit("set", two_tools.clone());
    ns.edit("recreate", two_tools);
    ns.edit("proxy", json!({"openapi": null}));
    assert_eq!(lives(&sidecar_pods(&ns)), before);
    probes.iter().for_each(|probe| probe.assert_restarts(0));

    upgrade("sidecar.maxConcurrentUpgrades=4");
    await_new_sidecars(&ns);
    for name in names {
        ns.serving(name);
    }
    assert!(call(&rolling, NEW_KEY, "product").has_product());
    probes.iter().for_each(|probe| probe.assert_restarts(1));
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn the_second_releases_gateways_holds_and_sidecars_carry_over() {
    let (ns, [_, release]) = (quiet_namespace(), built_releases());
    let _restore = Undo(install(""));
    install_release(&release);
    let probes = ns.probed_shops(|_| {});
    ns.connect_shops(consent(&ns.name));
    ns.apply([gateway(json!({"connections": [{"selector": {}}]}))]);
    let before = ns.until("mcpg/company", |seen| seen["status"]["readyMembers"] == "3/3")["status"].take();
    ns.shops_settled();
    ns.run("rollout undo deployment/recreate");
    ns.wait_for("recreate", "RolledBack");
    ns.shops_settled();
    let url = format!("http://{}/mcp", ns.service_ip("company-mcp"));
    eventually(|| call(&url, KEY, "rolling__product"), Reply::has_product);
    let calls = Traffic::start(&url, |url| curl_call(url, KEY, "rolling__product"));

    upgrade("image.tag=local,sidecar.maxConcurrentUpgrades=0");
    await_new_operator();
    ns.edit("set", json!({"enabled": false}));
    ns.wait_for("set", "Disabled");
    assert!(!call(&url, KEY, "set__product").has_product());
    ns.run("scale mcpg/company --replicas=2");
    ns.until("mcpg/company", |seen| seen["status"]["pods"]["current"] == 2);
    calls.assert_all(Reply::has_product);

    upgrade("sidecar.maxConcurrentUpgrades=4");
    await_new_sidecars(&ns);
    eventually(|| call(&url, KEY, "rolling__product"), Reply::has_product);
    let after = ns.get("mcpg/company")["status"].take();
    assert_eq!([&after["prefixes"], &after["publicKey"]], [&before["prefixes"], &before["publicKey"]]);
    assert_eq!(ready(&ns.get("mcpc/recreate")["status"])["reason"], "RolledBack");
    assert_mentions(ns.template("statefulset/set"), "RuntimeDefault");
    probes.iter().for_each(|probe| probe.assert_restarts(2));
}

/// For each field and word that `new` has and `old` lacks: its name, and a value of the schema that uses it.
fn additions(new: &Value, old: &Value) -> Vec<(String, Value)> {
    let within = |key: &str, wrap: fn(Value) -> Value| {
        let found = if new[key].is_object() { additions(&new[key], &old[key]) } else { Vec::new() };
        found.into_iter().map(move |(name, value)| (name, wrap(value)))
    };
    let is_new = |word: &&Value| old["enum"].as_array().is_some_and(|known| !known.contains(word));
    let words = new["enum"].as_array().into_iter().flatten().filter(is_new);
    let fields = new["properties"].as_object().into_iter().flatten().flat_map(|(field, schema)| {
        let found = match old["properties"].get(field) {
            Some(known) => additions(schema, known),
            None => vec![(format!("{field}: unknown field"), json!("set"))],
        };
        found.into_iter().map(move |(name, value)| (name, json!({field: value})))
    });
    (words.map(|word| (format!("{word} is not one of"), word.clone())).chain(fields))
        .chain(within("items", |item| json!([item])))
        .chain(within("additionalProperties", |value| json!({"any": value})))
        .collect()
}

/// An old sidecar closes on what it refuses, so it must refuse all that has been added since.
#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn the_released_sidecars_pass_over_no_new_field_or_word() {
    // Building the release beside other tests would starve them.
    let _alone = Namespace::alone();
    let file = tempfile::NamedTempFile::new().unwrap();
    let spec_in = |chart: PathBuf| {
        let text = fs::read_to_string(chart.join("files/mcpconnections.yaml")).unwrap();
        let mut crd: Value = serde_yaml::from_str(&text).unwrap();
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"].take()
    };
    for release in built_releases() {
        let added =
            additions(&spec_in(repository().join("charts/outrigger")), &spec_in(release.join("chart")));
        assert!(!added.is_empty());
        for (refusal, spec) in added {
            fs::write(&file, connection("shop", spec).to_string()).unwrap();
            let checked =
                Command::new(release.join("outrigger")).args(["check", "-f"]).arg(file.path()).attempt("");
            assert_mentions(checked.unwrap_err(), &refusal);
        }
    }
}
