//! MCP Apps behind a gateway.

use super::*;

const OWN: &str = "ui://crates/view.html";
const SHOWN: &str = "ui://wiki/crates/view.html";

fn meta(uri: &str) -> Value {
    json!({"ui": {"resourceUri": uri, "prefersBorder": true}, "ui/resourceUri": uri, "openai/outputTemplate": uri})
}

async fn server(era: Era) -> Server {
    let server = Server::start(era).await;
    server.state().tools[0]["_meta"] = meta(OWN);
    server.state().tools[1]["_meta"] = json!({"ui": {"visibility": ["app"]}});
    type Answering = fn(&Value) -> Value;
    let script: [(_, Answering); 4] = [
        ("resources/list", |_| json!({"resources": [{"name": "view", "uri": OWN, "_meta": meta(OWN)}]})),
        (
            "resources/templates/list",
            |_| json!({"resourceTemplates": [{"name": "card", "uriTemplate": "ui://cards/{id}"}]}),
        ),
        ("resources/read", |params| json!({"contents": [{"uri": params["uri"], "text": params["uri"]}]})),
        (
            "tools/call",
            |_| json!({"content": [{"type": "resource", "resource": {"uri": OWN}}], "_meta": meta(OWN)}),
        ),
    ];
    server.state().script.extend(script.map(|(method, result)| (method, Scripted::Result(result))));
    server
}

#[tokio::test]
async fn every_address_of_an_app_keeps_its_scheme_and_can_be_read() {
    for era in [Era::Legacy, Era::Modern] {
        let server = server(era).await;
        let company = Sidecar::serve(&file(&[&gateway(""), &relay("wiki", &server)])).await;
        for client in [&*company, &company.modern(json!({}))] {
            assert_eq!(client.tools().await[0]["_meta"], meta(SHOWN));
            let listed = client.request("resources/list", json!({})).await.result()["resources"].take();
            assert_eq!(listed, json!([{"name": "wiki__view", "uri": SHOWN, "_meta": meta(SHOWN)}]));
            assert_contains(
                client.request("resources/templates/list", json!({})).await.body,
                "ui://wiki/cards/{id}",
            );
            let result = client.call("wiki__echo", json!({})).await.result();
            assert_eq!(
                (&result["_meta"], &result["content"][0]["resource"]["uri"]),
                (&meta(SHOWN), &json!(SHOWN))
            );
            for (shown, own) in [(SHOWN, OWN), ("ui://wiki/unlisted", "ui://unlisted")] {
                assert_eq!(
                    client.read(shown).await.result()["contents"],
                    json!([{"uri": shown, "text": own}])
                );
            }
            assert_contains(client.read(OWN).await.body, "resource not found");
        }
        let first = server.seen(if era == Era::Legacy { "initialize" } else { "tools/list" });
        assert!(first.iter().any(|seen| seen.message.to_string().contains("io.modelcontextprotocol/ui")));
    }
}

#[tokio::test]
async fn grants_and_rules_hold_under_either_address() {
    let server = server(Era::Modern).await;
    let (wiki, full) = (relay("wiki", &server), format!("outrigger://wiki/{OWN}"));
    let company = Sidecar::serve(&file(&[&gateway(""), &wiki])).await;
    for pattern in ["wiki__view", "outrigger://wiki/ui://crates/*", "ui://wiki/crates/*"] {
        let mut spec = gateway("");
        spec["spec"]["access"]["clients"][0]["resources"] = json!([pattern]);
        company.rewrite(&file(&[&spec, &wiki])).await;
        assert_contains(company.request("resources/list", json!({})).await.body, SHOWN);
        for uri in [SHOWN, &full] {
            company.read(uri).await.result();
        }
        for uri in ["ui://wiki/cards/7", "ui://wiki/crates/../cards/7"] {
            assert_eq!(company.read(uri).await.status, 403, "{pattern} {uri}");
        }

        let mut spec = gateway("");
        spec["spec"]["access"]["rules"] =
            json!([{"name": "closed", "resources": [pattern], "require": "false"}]);
        company.rewrite(&file(&[&spec, &wiki])).await;
        company.read("ui://wiki/cards/7").await.result();
        let respelt = ["UI", "%75i"].map(|scheme| full.replace("ui:", &format!("{scheme}:")));
        for uri in [SHOWN, &full, "ui://wiki/%63rates/view.html", &respelt[0], &respelt[1]] {
            assert_eq!(company.read(uri).await.refusal(), (200, -32603), "{pattern} {uri}");
        }
    }
}

#[tokio::test]
async fn a_search_keeps_an_apps_own_tools_from_the_model() {
    let server = server(Era::Modern).await;
    let company = Sidecar::serve(&file(&[&gateway("discovery: search"), &relay("wiki", &server)])).await;
    let found = company.call("search_tools", json!({})).await.text();
    assert!(found.contains("wiki__echo") && !found.contains("wiki__open"), "{found}");
}
