//! The manifests in `examples/`, as they are written, in front of the services that they describe.

mod agent;

use std::future::pending;

use outrigger_examples::{Api, Helpdesk, Shop, serve};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::support::*;

const READER: &str = "example-reader-key";

/// Runs `api` until the test ends, with a sidecar whose manifest differs only in the port.
async fn start(api: impl Api, token: &'static str, manifest: &str) -> (Sidecar, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(serve(api, listener, token, pending()));
    (Sidecar::serve(&manifest.replace("127.0.0.1:8080", &address)).await, format!("http://{address}"))
}

async fn shop() -> (Sidecar, String) {
    start(Shop::default(), "example-shop-token", include_str!("../../examples/shop/connection.yaml")).await
}

async fn helpdesk() -> (Sidecar, Client) {
    let manifest = include_str!("../../examples/helpdesk/connection.yaml");
    let (sidecar, _) = start(Helpdesk::default(), "example-helpdesk-token", manifest).await;
    let client = sidecar.bearer("example-support-key");
    (sidecar, client)
}

async fn value(client: &Client, tool: &str, arguments: Value) -> Value {
    client.call(tool, arguments).await.text().parse().unwrap()
}

async fn resource(client: &Client, uri: &str) -> Value {
    client.read(uri).await.result()["contents"][0]["text"].as_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn the_shop_itself_demands_its_token() {
    let (_sidecar, url) = shop().await;
    assert_eq!(http("GET", &format!("{url}/health"), &[], "").await.status, 200);
    assert_eq!(
        http("GET", &format!("{url}/api/products"), &[("authorization", "Bearer x")], "").await.status,
        401
    );
}

#[tokio::test]
async fn a_reader_sees_the_shop_with_totals_and_alerts() {
    let (sidecar, _) = shop().await;
    let reader = &sidecar.bearer(READER);
    assert_eq!(reader.tool_names().await.len(), 4);

    let all = value(reader, "list_products", json!({})).await;
    assert_eq!([&all["total"], &all["unitsInStock"]], [6, 159]);
    assert_eq!(all["outOfStock"], json!(["Keyboard", "Headphones"]));
    let audio = value(reader, "list_products", json!({"category": "audio"})).await;
    assert_eq!((&audio["total"], &audio["lowStock"]), (&json!(2), &json!([{"name": "Speaker", "stock": 4}])));

    assert_eq!(value(reader, "get_product", json!({"id": "P001"})).await["name"], "Laptop");
    assert_contains(
        reader.call("get_product", json!({"id": "P9"})).await.failure(),
        "there is no product P9",
    );
    assert_eq!(value(reader, "list_orders", json!({"status": "unpaid"})).await["amount"], 527.25);
    assert_eq!(value(reader, "get_order", json!({"id": "O1003"})).await["status"], "shipped");
    assert_contains(reader.call("get_order", json!({"id": "O9"})).await.failure(), "404");
    assert_eq!(reader.call("update_stock", json!({"productId": "P003", "quantity": 1})).await.status, 403);
}

#[tokio::test]
async fn stock_changes_once_a_person_confirms() {
    let (sidecar, _) = shop().await;
    let manager = &sidecar.bearer("example-manager-key").modern(json!({"elicitation": {"form": {}}}));
    let mut call = json!({"name": "update_stock", "arguments": {"productId": "P003", "quantity": 50}});
    let question = manager.request("tools/call", call.clone()).await.result();
    assert_eq!(
        value(manager, "list_products", json!({})).await["outOfStock"],
        json!(["Keyboard", "Headphones"])
    );

    call["requestState"] = question["requestState"].clone();
    call["inputResponses"] = json!({"confirm": {"action": "accept", "content": {}}});
    assert_contains(manager.request("tools/call", call).await.text(), r#""stock":50"#);
    assert_eq!(value(manager, "list_products", json!({})).await["outOfStock"], json!(["Headphones"]));
}

#[tokio::test]
async fn the_helpdesk_offers_articles_and_staff() {
    let (_sidecar, client) = helpdesk().await;
    let index = resource(&client, "knowledge-base://articles").await;
    let article = &client.read(index[1].as_str().unwrap()).await.result()["contents"][0];
    assert_eq!(article["mimeType"], "text/markdown");
    assert_contains(article["text"].as_str().unwrap(), "# Connect to the VPN\n");
    assert_eq!(
        resource(&client, "agents://active").await,
        json!([
            {"id": "A1", "name": "First line", "openTickets": 8},
            {"id": "A2", "name": "Billing desk", "openTickets": 8},
        ])
    );
}

#[tokio::test]
async fn ticket_search_goes_through_pages() {
    let (_sidecar, client) = helpdesk().await;
    let count = async |arguments| value(&client, "search_tickets", arguments).await.as_array().unwrap().len();
    assert_eq!(count(json!({"query": "vpn"})).await, 7);
    assert_eq!(count(json!({"status": "open"})).await, 24);
    assert_contains(client.call("search_tickets", json!({})).await.text(), "call again with page=4");
    assert_eq!(count(json!({"page": 4})).await, 2);
}

#[tokio::test]
async fn a_subscriber_hears_of_a_new_ticket() {
    let (_sidecar, client) = helpdesk().await;
    let wanted = json!({"notifications": {"resourceSubscriptions": ["tickets://recent"]}});
    let mut events = client.modern(json!({})).stream("subscriptions/listen", wanted).await;
    events.next().await.expect("an acknowledgement");
    // The first poll may come after the first ticket, and then sees no change.
    let opening = async {
        loop {
            client.call("open_ticket", json!({"subject": "Screen flickers"})).await.text();
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        }
    };
    tokio::select! {
        event = events.next() => assert_eq!(event.unwrap()["params"]["uri"], "tickets://recent"),
        () = opening => {}
    }
    let recent = resource(&client, "tickets://recent").await;
    assert_eq!((recent.as_array().unwrap().len(), &recent[0]["subject"]), (20, &json!("Screen flickers")));
}
