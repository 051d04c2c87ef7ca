//! One list that fails, hangs or never ends, behind a gateway and on a connection of its own.

use super::*;

const TOOLS: [&str; 4] = ["wiki__echo", "wiki__open", "wiki__slow", "wiki__wipe"];

fn repeating(params: &Value) -> Value {
    let cursor = format!("{}+", params["cursor"].as_str().unwrap_or_default());
    json!({"tools": [{"name": "echo", "inputSchema": {}}], "prompts": [{"name": "greet"}], "nextCursor": cursor})
}

fn broken_second_page(params: &Value) -> Value {
    if params["cursor"].is_null() { repeating(params) } else { json!({}) }
}

fn endless(params: &Value) -> Value {
    let page = params["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let prompts = (0..5000).map(|number| json!({"name": format!("p{page}-{number}")}));
    json!({"prompts": Value::from_iter(prompts), "nextCursor": (page + 1).to_string()})
}

async fn count(client: &Client, method: &str, field: &str) -> usize {
    client.request(method, json!({})).await.result()[field].as_array().unwrap().len()
}

async fn warns(sidecar: &Sidecar, words: &str) {
    eventually(words, async || sidecar.status().await.to_string().contains(words).then_some(())).await;
}

#[tokio::test]
async fn a_member_keeps_its_other_lists_and_the_status_names_the_broken_one() {
    for (era, method, scripted, why) in [
        (Era::Legacy, "prompts/list", Scripted::Status(404), "404"),
        (Era::Legacy, "resources/templates/list", Scripted::Status(501), "501"),
        (Era::Modern, "resources/templates/list", Scripted::Status(503), "503"),
        (Era::Modern, "prompts/list", Scripted::Status(403), "403"),
        (Era::Modern, "prompts/list", Scripted::Error(-32603), "broken"),
        (Era::Modern, "prompts/list", Scripted::Result(|_| json!({})), "a list has no items"),
        (Era::Legacy, "prompts/list", Scripted::Result(repeating), "a page repeats"),
        (Era::Modern, "prompts/list", Scripted::Result(endless), "does not end"),
    ] {
        let server = Server::start(era).await;
        server.state().script.insert(method, scripted);
        let mut wiki = relay("wiki", &server);
        if why.starts_with("50") {
            wiki["spec"]["upstream"]["circuitBreaker"] = json!({"failures": 1, "cooldown": "1h"});
        }
        let company = Sidecar::serve(&file(&[&gateway(""), &wiki])).await;
        warns(&company, &format!("member people/wiki is Ready: its {method} fails")).await;
        let report = company.status().await["agents/company"].take();
        assert_contains(report["members"][0]["message"].as_str().unwrap(), why);
        company.logs(&format!("the member's {method} fails")).await;
        assert_eq!(company.tool_names().await, TOOLS);
        company.call("wiki__echo", json!({})).await.text();
        assert_eq!(count(&company, "resources/list", "resources").await, 2);
        assert!(count(&company, "prompts/list", "prompts").await < 5000);
    }
}

#[tokio::test]
async fn a_list_that_hangs_holds_nothing_up() {
    let server = Server::start(Era::Modern).await;
    server.state().script.insert("prompts/list", Scripted::Silence);
    let company = Sidecar::serve(&file(&[&gateway(""), &relay("wiki", &server)])).await;
    lists(&company, &TOOLS).await;
    company.call("wiki__echo", json!({})).await.text();
    assert!(server.seen("prompts/list")[0].is_open());
    warns(&company, "its prompts/list fails: it timed out").await;
    company.call("wiki__echo", json!({})).await.text();
}

#[tokio::test]
async fn broken_tools_leave_the_prompts_and_come_back_unannounced() {
    let server = Server::start(Era::Modern).await;
    server.state().script.insert("tools/list", Scripted::Error(-32603));
    let company = Sidecar::serve(&file(&[&gateway(""), &relay("wiki", &server)])).await;
    warns(&company, "its tools/list fails").await;
    company.request("prompts/get", json!({"name": "wiki__greet"})).await.result();
    assert_contains(company.call("wiki__echo", json!({})).await.failure(), "its tools/list fails");

    server.state().script.clear();
    lists(&company, &TOOLS).await;
    let is_well = async || company.status().await["agents/company"]["members"][0]["message"].is_null();
    eventually("the warning to end", async || is_well().await.then_some(())).await;

    server.state().script.insert("tools/list", Scripted::Error(-32603));
    server.broadcast(1, crate::relay::server::notification("tools/list_changed", json!({}))).await;
    warns(&company, "its tools/list fails").await;
    assert_eq!(company.tool_names().await, TOOLS);
}

#[tokio::test]
async fn tools_whose_page_repeats_are_offered() {
    let server = Server::start(Era::Legacy).await;
    server.state().script.insert("tools/list", Scripted::Result(repeating));
    let company = Sidecar::serve(&file(&[&gateway(""), &relay("wiki", &server)])).await;
    lists(&company, &["wiki__echo"]).await;
    company.call("wiki__echo", json!({})).await.text();

    let wiki = alone(&server.url, "").await;
    wiki.call("echo", json!({})).await.text();
    warns(&wiki, "the upstream's tools/list fails: the list does not end").await;
}

#[tokio::test]
async fn the_start_of_a_list_is_offered_when_all_else_fails() {
    let server = Server::start(Era::Modern).await;
    server.state().script.insert("tools/list", Scripted::Result(broken_second_page));
    let others = ["prompts/list", "resources/list", "resources/templates/list"];
    server.state().script.extend(others.map(|method| (method, Scripted::Status(500))));
    let company = Sidecar::serve(&file(&[&gateway(""), &relay("wiki", &server)])).await;
    warns(&company, "is Ready: its tools/list fails").await;
    assert_eq!(company.tool_names().await, ["wiki__echo"]);
    company.call("wiki__echo", json!({})).await.text();
}

#[tokio::test]
async fn the_last_whole_list_outlasts_the_start_of_a_new_one() {
    for broken in [repeating, broken_second_page] {
        let server = Server::start(Era::Modern).await;
        let company = Sidecar::serve(&file(&[&gateway(""), &relay("wiki", &server)])).await;
        lists(&company, &TOOLS).await;
        server.state().script.insert("tools/list", Scripted::Result(broken));
        server.broadcast(1, crate::relay::server::notification("tools/list_changed", json!({}))).await;
        warns(&company, "its tools/list fails").await;
        assert_eq!(company.tool_names().await, TOOLS);
    }
}

#[tokio::test]
async fn a_list_that_answers_404_leaves_the_client_its_session() {
    let server = Server::start(Era::Legacy).await;
    server.state().script.insert("prompts/list", Scripted::Status(404));
    let wiki = alone(&server.url, "").await;
    let client = wiki.initialized(json!({})).await;
    client.call("echo", json!({})).await.text();
    assert_contains(client.request("prompts/list", json!({})).await.body, "404");
    client.call("echo", json!({})).await.text();
    let calls = server.seen("tools/call");
    assert_eq!(calls[0].header("mcp-session-id").unwrap(), calls[1].header("mcp-session-id").unwrap());

    server.state().sessions.clear();
    assert_eq!(client.tool_names().await.len(), TOOLS.len());
}

#[tokio::test]
async fn a_connection_warns_of_a_list_until_it_works() {
    let server = Server::start(Era::Modern).await;
    server.state().script.insert("prompts/list", Scripted::Status(500));
    let wiki = alone(&server.url, "").await;
    assert_eq!(wiki.request("prompts/list", json!({})).await.refusal(), (200, -32603));
    warns(&wiki, "the upstream's prompts/list fails").await;
    wiki.logs("prompts/list fails").await;
    wiki.call("echo", json!({})).await.text();
    server.state().script.clear();
    let is_well = async || !wiki.status().await.to_string().contains("prompts/list");
    eventually("the warning to end", async || is_well().await.then_some(())).await;
}

#[tokio::test]
async fn a_rule_on_a_listed_name_holds_while_that_list_fails() {
    let server = Server::start(Era::Modern).await;
    server.state().script.insert("resources/templates/list", Scripted::Status(500));
    let rule = |name: &str| json!([{"name": "closed", "resources": [name], "require": "false"}]);
    let mut spec = gateway("");
    spec["spec"]["access"]["rules"] = rule("wiki__page");
    let company = Sidecar::serve(&file(&[&spec, &relay("wiki", &server)])).await;
    warns(&company, "member people/wiki is Ready").await;
    let wiki = alone(&server.url, &format!("access: {{rules: {}}}", rule("page"))).await;
    for (client, prefix) in [(&company, "outrigger://wiki/"), (&wiki, "")] {
        client.read(&format!("{prefix}doc://menu")).await.result();
        assert_eq!(client.read(&format!("{prefix}page://7")).await.refusal(), (200, -32603));
    }
    assert_eq!(server.seen("resources/read").len(), 2);
}
