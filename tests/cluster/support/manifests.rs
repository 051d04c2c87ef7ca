//! The example shop, cut down to start and stop quickly.

use serde_json::{Value, json};

pub const TOKEN: &str = "token-of-the-shop";
pub const KEY: &str = "key-of-the-agent";

pub fn merged(mut base: Value, patch: Value) -> Value {
    json_patch::merge(&mut base, &patch);
    base
}

pub fn object(api_version: &str, kind: &str, name: &str, fields: Value) -> Value {
    merged(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}), fields)
}

pub fn secret(name: &str, data: Value) -> Value {
    object("v1", "Secret", name, json!({"stringData": data}))
}

/// The Secret that [`connection`] refers to.
pub fn secrets() -> Value {
    secret("shop", json!({"token": TOKEN, "agent": KEY}))
}

pub fn restricted() -> Value {
    json!({
        "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": true,
        "seccompProfile": {"type": "RuntimeDefault"},
    })
}

pub fn workload(kind: &str, name: &str, spec: Value) -> Value {
    let labels = json!({"app": name[..name.len().min(63)]});
    let container = json!({
        "name": "shop",
        "image": "localhost/outrigger-examples:local",
        "args": ["shop", "--listen", "0.0.0.0:8080"],
        "env": [{"name": "API_TOKEN", "value": TOKEN}],
        "ports": [{"containerPort": 8080}],
        "readinessProbe": {"httpGet": {"path": "/health", "port": 8080}, "periodSeconds": 1, "timeoutSeconds": 5},
    });
    let pod = json!({"terminationGracePeriodSeconds": 1, "containers": [container]});
    let base = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    object("apps/v1", kind, name, json!({"spec": merged(base, spec)}))
}

pub fn deployment(name: &str, replicas: u32) -> Value {
    workload("Deployment", name, json!({"replicas": replicas}))
}

pub fn service(name: &str, app: &str) -> Value {
    let spec = json!({"selector": {"app": app}, "ports": [{"port": 80, "targetPort": 8080}]});
    object("v1", "Service", name, json!({"spec": spec}))
}

pub fn target(kind: &str, name: &str) -> Value {
    json!({"targetRef": {"kind": kind, "name": name}})
}

pub fn tool(name: &str, path: &str) -> Value {
    json!({"name": name, "description": "Reads from the shop.", "request": {"path": path}})
}

/// A client that may call everything, with this key of the Secret `shop`.
pub fn client(key: &str) -> Value {
    json!({"name": key, "apiKeyRef": {"name": "shop", "key": key}, "tools": ["*"]})
}

/// A connection to the Deployment `shop`, with one tool `product`, and then `spec` merged in.
pub fn connection(name: &str, spec: Value) -> Value {
    let base = json!({
        "targetRef": {"kind": "Deployment", "name": "shop"},
        "upstream": {
            "url": "http://127.0.0.1:8080/api",
            "auth": {"bearer": {"secretRef": {"name": "shop", "key": "token"}}},
        },
        "tools": [tool("product", "/products/P001")],
        "access": {"clients": [client("agent")]},
    });
    object("mcp.outrigger.dev/v1alpha1", "McpConnection", name, json!({"spec": merged(base, spec)}))
}

/// An edit that the API server accepts and the operator does not.
pub fn broken_tools() -> Value {
    let broken = merged(tool("broken", "/orders"), json!({"response": {"transform": "map("}}));
    json!({"tools": [broken, tool("product", "/products/P001")]})
}

/// What [`scripted`] runs to serve on port 8080.
pub const SERVE: &str = "httpd -f -p 8080 -h /www";

/// Puts a shell script in place of the shop, with no declared port. It has the shop's health page and first product.
pub fn scripted(mut shop: Value, script: &str) -> Value {
    let pages = "busybox mkdir -p /www/api; echo ok >/www/health; echo P001 >/www/api/product.txt";
    let container = &mut shop["spec"]["template"]["spec"]["containers"][0];
    let fields = json!({"image": "localhost/busybox:local", "args": ["-c", format!("{pages}; {script}")], "ports": null});
    json_patch::merge(container, &fields);
    shop
}

/// Mounts the ConfigMap `name`, which need not exist, at `/etc/{name}`.
pub fn mount_config_map(shop: &mut Value, name: &str) {
    let pod = &mut shop["spec"]["template"]["spec"];
    pod["volumes"] = json!([{"name": name, "configMap": {"name": name, "optional": true}}]);
    pod["containers"][0]["volumeMounts"] = json!([{"name": name, "mountPath": format!("/etc/{name}")}]);
}

/// The fields of a connection to a [`scripted`] workload.
pub fn to_script(kind: &str, name: &str) -> Value {
    merged(target(kind, name), json!({"tools": [tool("product", "/product.txt")]}))
}

/// A key's `apiKeySha256`.
pub fn sha256(key: &str) -> String {
    outrigger_spec::names::digest(key)
}

/// The gateway `company`, whose one client is [`client`] `agent`.
pub fn gateway(spec: Value) -> Value {
    let base = json!({"access": {"clients": [client("agent")]}});
    object("mcp.outrigger.dev/v1alpha1", "McpGateway", "company", json!({"spec": merged(base, spec)}))
}

/// The `access` of a member of [`gateway`] in this namespace.
pub fn consent(namespace: &str) -> Value {
    let company =
        json!({"name": "company", "gateway": {"namespace": namespace, "name": "company"}, "tools": ["*"]});
    json!({"access": {"clients": [client("agent"), company]}})
}
