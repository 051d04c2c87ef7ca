//! Gateways and targets under a HorizontalPodAutoscaler.

use serde_json::{Value, json};

use crate::support::*;

fn autoscaler(target: Value, least: u32) -> Value {
    let cpu = json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}}});
    let spec = json!({"scaleTargetRef": target, "minReplicas": least, "maxReplicas": 5, "metrics": [cpu]});
    object("autoscaling/v2", "HorizontalPodAutoscaler", "scaler", json!({"spec": spec}))
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn an_autoscaler_scales_a_gateway_and_an_apply_leaves_it_so() {
    let ns = Namespace::new();
    ns.apply([secrets(), gateway(json!({}))]);
    ns.until("mcpg/company", |seen| seen["status"]["pods"]["current"] == 1);
    let target = json!({"apiVersion": "mcp.outrigger.dev/v1alpha1", "kind": "McpGateway", "name": "company"});
    ns.apply([autoscaler(target, 2)]);
    ns.until("mcpg/company", |seen| seen["status"]["pods"] == json!({"current": 2, "total": 2}));

    ns.apply([gateway(json!({"instructions": "An edit."}))]);
    let scale = ns.get("mcpg/company --subresource=scale");
    assert_eq!([&scale["spec"]["replicas"], &scale["status"]["replicas"]], [2, 2]);
    assert_eq!(
        ns.list(&format!("pods --selector={}", scale["status"]["selector"].as_str().unwrap())).len(),
        2
    );
}

#[test]
#[ignore = "needs the local cluster: make test-cluster"]
fn warns_when_the_sidecar_shifts_a_workloads_autoscaler() {
    let (ns, mut shop) = (Namespace::new(), deployment("shop", 1));
    with_resources(&mut shop);
    let scaler = autoscaler(json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "shop"}), 1);
    ns.apply([secrets(), shop, scaler.clone(), connection("shop", json!({}))]);
    assert_mentions(&ns.wait_for("shop", "Serving")["warnings"], "33% of each pod's cpu request");

    let cpu = merged(scaler["spec"]["metrics"][0]["resource"].clone(), json!({"container": "shop"}));
    ns.patch(
        "hpa/scaler",
        json!({"spec": {"metrics": [{"type": "ContainerResource", "containerResource": cpu}]}}),
    );
    ns.until("mcpc/shop", |seen| seen["status"]["warnings"] == json!([]));
}
