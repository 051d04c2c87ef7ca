//! A McpGateway, served with its members from one file. [`apart`] runs each in a process of its own.

pub mod apart;
mod apps;
mod broken_lists;
mod eras;
mod identity;
mod instructions;
mod streams;

use outrigger_formats::document;
use serde_json::{Value, json};

use crate::{
    relay::server::{Era, Scripted, Server},
    support::*,
};

const GET: &str = "tools: [{name: get, request: {path: /x}}]";

pub fn yaml(text: &str) -> Value {
    document::parse(text.as_bytes()).unwrap().pop().unwrap_or(json!({}))
}

fn everything(mut client: Value) -> Value {
    for kind in ["tools", "resources", "prompts"] {
        client[kind] = json!(["*"]);
    }
    client
}

/// The connection `id` in front of `url`. Unless `spec` has its own clients, it grants the gateway everything.
pub fn member(id: &str, url: &str, spec: &str) -> Value {
    let ((namespace, name), mut spec) = (id.split_once('/').unwrap(), yaml(spec));
    spec["upstream"]["url"] = url.into();
    if spec["access"]["clients"].is_null() {
        let gateway = json!({"namespace": "agents", "name": "company"});
        spec["access"]["clients"] = json!([everything(json!({"name": "company", "gateway": gateway}))]);
    }
    let metadata = json!({"namespace": namespace, "name": name, "labels": {"mcp": "company"}});
    json!({"kind": "McpConnection", "metadata": metadata, "spec": spec})
}

/// By default it selects in `retail` and `people`, and [`KEY`] may use everything.
pub fn gateway(spec: &str) -> Value {
    let mut spec = yaml(spec);
    if spec["connections"].is_null() {
        let selecting =
            |namespace| json!({"namespace": namespace, "selector": {"matchLabels": {"mcp": "company"}}});
        spec["connections"] = json!(["retail", "people"].map(selecting));
    }
    if spec["access"].is_null() {
        spec["access"] = json!({"clients": [everything(json!({"name": "test", "apiKeyRef": {"name": "test", "key": "key"}}))]});
    }
    json!({"kind": "McpGateway", "metadata": {"namespace": "agents", "name": "company"}, "spec": spec})
}

pub fn file(documents: &[&Value]) -> String {
    secret("test", &[("key", KEY)]) + &String::from_iter(documents.iter().map(|it| format!("---\n{it}\n")))
}

/// The connection `people/{name}`, in front of an MCP server.
fn relay(name: &str, server: &Server) -> Value {
    member(&format!("people/{name}"), &server.url, "upstream: {protocol: MCP}")
}

/// The MCP server at `url` as a connection of its own, on which [`KEY`] may use everything.
async fn alone(url: &str, spec: &str) -> Sidecar {
    let mut connection = member("people/wiki", url, &format!("upstream: {{protocol: MCP}}\n{spec}"));
    connection["spec"]["access"]["clients"] = gateway("")["spec"]["access"]["clients"].take();
    Sidecar::serve(&file(&[&connection])).await
}

pub async fn lists(client: &Client, names: &[&str]) {
    eventually(&format!("the tools {names:?}"), async || (client.tool_names().await == names).then_some(()))
        .await;
}

/// Each member as `namespace/name State tools`.
fn states(report: &Value) -> Vec<String> {
    let line = |it: &Value| {
        format!("{}/{} {} {}", it["namespace"], it["name"], it["state"], it["tools"]).replace('"', "")
    };
    report["members"].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn merges_rest_and_mcp_members_for_every_kind_of_client() {
    let (upstream, server) = (Upstream::ok().await, Server::start(Era::Legacy).await);
    let long = "x".repeat(64);
    let offer = format!(
        "tools: [{{name: get, request: {{path: /x}}}}, {{name: {long}, request: {{path: /long}}}}]\n\
         resources: [{{name: menu, uri: 'doc://menu', text: soup}}, {{name: item, uri: 'item://{{id}}', request: {{path: '/items/{{id}}'}}}}]"
    );
    let shop = member("retail/shop", &upstream.url, &offer);
    let wiki = relay("wiki", &server);
    let company = Sidecar::serve(&file(&[&shop, &gateway(""), &wiki])).await;

    for client in [&*company, &company.initialized(json!({})).await, &company.modern(json!({}))] {
        let names = client.tool_names().await;
        assert_eq!([&names[0], &names[2], &names[5]], ["shop__get", "wiki__echo", "wiki__wipe"]);
        assert_eq!(names[1].len(), 64);
        client.call(&names[1], json!({})).await.text();
        assert_eq!(upstream.last().target, "/long");
        let echoed = client.header("mcp-param-count", "2").call("wiki__echo", json!({"count": 2})).await;
        assert_contains(echoed.text(), r#"{"count":2}"#);
        assert_contains(client.call("shop__get", json!({"typo": 1})).await.failure(), "typo");
        assert_eq!(client.call("get", json!({})).await.refusal(), (200, -32602));

        let all = async |method: &str, field: &str, key: &str| {
            Value::from_iter(
                client.request(method, json!({})).await.result()[field]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| it[key].clone()),
            )
        };
        let uris =
            ["shop/doc://menu", "wiki/doc://menu", "wiki/doc://pay"].map(|it| format!("outrigger://{it}"));
        assert_eq!(all("resources/list", "resources", "uri").await, json!(uris));
        assert_eq!(
            all("resources/templates/list", "resourceTemplates", "uriTemplate").await[0],
            "outrigger://shop/item://{id}"
        );
        assert_eq!(all("prompts/list", "prompts", "name").await, json!(["wiki__greet", "wiki__fire"]));
        let menu = client.read(&uris[0]).await.result()["contents"][0].take();
        assert_eq!(json!([menu["uri"], menu["text"]]), json!([uris[0], "soup"]));
        client.read("outrigger://shop/item://7").await.result();
        assert_eq!(upstream.last().target, "/items/7");
        client.request("prompts/get", json!({"name": "wiki__greet"})).await.result();
        assert_eq!(server.last("prompts/get").await.message["params"]["name"], "greet");
    }
    assert_eq!(
        states(&company.status().await["agents/company"]),
        ["retail/shop Ready 2", "people/wiki Ready 4"]
    );
    assert_contains(
        company.metrics().await,
        r#"member_up{connection_id="agents/company",member="retail/shop",state="Ready"} 1"#,
    );
}

#[tokio::test]
async fn a_caller_gets_what_the_gateway_the_entry_and_the_member_all_allow() {
    let upstream = Upstream::ok().await;
    let tools = ["a", "b", "c", "d"].map(|name| json!({"name": name, "request": {"path": "/x"}}));
    let consent = "{name: company, gateway: {namespace: agents, name: company}, tools: [a, b, c]}";
    let shop = member(
        "retail/shop",
        &upstream.url,
        &format!("tools: {}\naccess: {{clients: [{consent}]}}", json!(tools)),
    );
    let spec = "
connections: [{namespace: retail, name: shop, prefix: s, tools: [a, b, d]}]
access: {clients: [{name: test, apiKeyRef: {name: test, key: key}, tools: [s__a, s__c, s__d]}]}";
    for discovery in ["list", "search"] {
        let company =
            Sidecar::serve(&file(&[&gateway(&format!("{spec}\ndiscovery: {discovery}")), &shop])).await;
        if discovery == "list" {
            assert_eq!(company.tool_names().await, ["s__a"]);
        } else {
            assert_eq!(company.tool_names().await, ["search_tools", "describe_tool", "call_read_tool"]);
            assert_eq!(company.call("search_tools", json!({"query": ""})).await.value()["total"], 1);
            assert_eq!(company.call("call_read_tool", json!({"name": "s__b"})).await.status, 403);
            assert_contains(
                company.call("call_read_tool", json!({"name": "s__c"})).await.failure(),
                "No tool",
            );
        }
        assert_eq!(company.call("s__b", json!({})).await.status, 403);
        for hidden in ["s__c", "s__d"] {
            assert_eq!(company.call(hidden, json!({})).await.refusal(), (200, -32602));
        }
        // The gateway's callers are nobody to its members.
        assert_eq!(
            company.at(&format!("{}/api/retail/mcp/shop", company.origin)).call("a", json!({})).await.status,
            401
        );
    }
    assert_eq!(upstream.seen().len(), 0);
}

#[tokio::test]
async fn members_join_and_leave_live_and_a_prefix_stays_with_its_holder() {
    let upstream = Upstream::ok().await;
    let [shop, namesake, mut desk] =
        ["people/shop", "retail/shop", "people/desk"].map(|id| member(id, &upstream.url, GET));
    let (spec, unlabelled) = (gateway(""), std::mem::take(&mut desk["metadata"]["labels"]));
    let company = Sidecar::serve(&file(&[&spec, &shop, &desk])).await;
    let wanted = json!({"notifications": {"toolsListChanged": true}});
    let mut modern = company.modern(json!({})).stream("subscriptions/listen", wanted).await;
    let mut legacy = company.initialized(json!({})).await.listen().await;
    modern.next().await.unwrap();
    assert_eq!(company.tool_names().await, ["shop__get"]);

    desk["metadata"]["labels"] = unlabelled;
    company.rewrite(&file(&[&spec, &namesake, &shop, &desk])).await;
    for events in [&mut modern, &mut legacy] {
        assert_eq!(events.next().await.unwrap()["method"], "notifications/tools/list_changed");
    }
    assert_eq!(company.tool_names().await, ["desk__get", "shop__get"]);

    desk["spec"]["tools"][0]["name"] = "renamed".into();
    company.rewrite(&file(&[&spec, &namesake, &desk])).await;
    lists(&company, &["desk__renamed"]).await;
    assert_eq!(company.call("shop__get", json!({})).await.refusal(), (200, -32602));

    desk["spec"]["access"] = json!({});
    company.rewrite(&file(&[&spec, &namesake, &desk])).await;
    lists(&company, &[]).await;
    let report = company.status().await["agents/company"].take();
    assert_eq!(states(&report), ["retail/shop PrefixTaken 0", "people/desk NoConsent 0"]);
    assert_eq!(report["upstream"]["reachable"], false);
    assert_contains(report["members"][0]["message"].as_str().unwrap(), "belongs to people/shop");
}

#[tokio::test]
async fn a_search_reaches_behind_a_members_own_and_follows_its_changes() {
    let read = |id: &str, summary: &str| json!({"get": {"operationId": id, "summary": summary}});
    let mut one = read("getOrder", "Gets an order");
    one["parameters"] = json!([{"name": "id", "in": "path", "required": true}]);
    let paths = json!({"/orders": read("listOrders", "Lists orders"), "/orders/{id}": one});
    let upstream = Upstream::new(move |_| json(json!({"openapi": "3.0.0", "paths": paths}))).await;
    let shop = member("retail/shop", &upstream.url, "openapi: {path: /api.json, discovery: search}");
    let desk = member(
        "people/desk",
        &upstream.url,
        "tools: [{name: close_ticket, request: {method: POST, path: /close}}]",
    );
    let spec = gateway("discovery: search");
    let company = Sidecar::serve(&file(&[&spec, &shop, &desk])).await;
    let best = async |query: &str| {
        company.call("search_tools", json!({"query": query})).await.value()["tools"][0].clone()
    };

    let found = best("get order").await;
    assert_eq!(
        json!([found["name"], found["findWith"]]),
        json!(["shop__getOrder", {"id": ["shop__listOrders"]}])
    );
    let described = company.call("describe_tool", json!({"name": "shop__getOrder"})).await.value();
    assert_eq!((described.get("_meta"), &described["callWith"]), (None, &json!("call_read_tool")));
    company.call("call_read_tool", json!({"name": "shop__getOrder", "arguments": {"id": "7"}})).await.text();
    assert_eq!(upstream.last().target, "/orders/7");
    assert_contains(
        company.call("call_read_tool", json!({"name": "desk__close_ticket"})).await.failure(),
        "call_write_tool",
    );
    assert_eq!(best("close a ticket").await["name"], "desk__close_ticket");

    company.rewrite(&file(&[&spec, &shop])).await;
    assert_ne!(best("close a ticket").await["name"], "desk__close_ticket");
    assert_contains(
        company.call("call_write_tool", json!({"name": "desk__close_ticket"})).await.failure(),
        "No tool",
    );
}

#[tokio::test]
async fn the_command_line_checks_lists_and_calls_a_gateway() {
    let upstream = Upstream::ok().await;
    let [shop, aloof] = [("retail/shop", GET), ("people/hr", "access: {clients: []}")]
        .map(|(id, spec)| member(id, &upstream.url, spec));
    let all = file(&[&gateway(""), &shop, &aloof]);
    let (code, out, errors) = run("check", &all, &[]).await;
    assert!(
        code == 0 && out.contains("a gateway with 1 members") && errors.contains("people/hr is left out"),
        "{out}{errors}"
    );
    assert_contains(run("tools", &all, &[]).await.1, "shop__get");
    assert_eq!(run("call", &all, &["--connection", "company", "shop__get"]).await.1.trim(), r#"{"ok":true}"#);
    assert_eq!(run("call", &all, &["--connection", "shop", "get"]).await.0, 0);
    let twin = member("agents/company", &upstream.url, GET);
    assert_contains(run("check", file(&[&gateway(""), &twin]), &[]).await.2, "both named agents/company");
}
