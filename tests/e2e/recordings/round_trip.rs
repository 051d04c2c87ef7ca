//! Each drafted tool, called with the recorded values, sends what curl itself sends for the recorded command.
//! The same requests are drafted from curl commands, from a HAR file and from a Postman collection.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{init_from, serve};
use crate::support::*;

/// Three lines for each operation: curl's arguments; the tool and its effect; and the recorded values.
const OPERATIONS: &str = include_str!("operations.txt");

/// A request without what is each client's own choice: escapes, the order of fields, and a form's boundary.
fn meaning(seen: &Seen) -> Value {
    let decoded = |text| percent_decode_str(text).decode_utf8().unwrap().into_owned();
    let fields = |text: &str| {
        let mut fields = Vec::from_iter(form_urlencoded::parse(text.as_bytes()).into_owned());
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        json!(fields)
    };
    let (path, query) = seen.target.split_once('?').unwrap_or((&seen.target, ""));
    let mut media_type = seen.header("content-type").unwrap_or_default();
    let body =
        match (serde_json::from_str::<Value>(seen.text()), media_type.split_once("form-data; boundary=")) {
            (Ok(value), _) => value,
            (_, Some((start, boundary))) => {
                media_type = start;
                let mut parts = Vec::from_iter(seen.text().split(boundary));
                parts.sort();
                json!(parts)
            }
            _ if media_type.ends_with("urlencoded") => fields(seen.text()),
            _ => seen.text().into(),
        };
    let is_own = |name: &str| {
        ["user-agent", "content-", "accept", "traceparent", "x-request-id"]
            .iter()
            .any(|it| name.starts_with(it))
    };
    let headers = seen.headers.iter().filter(|(name, _)| !is_own(name.as_str()));
    let headers = BTreeMap::from_iter(headers.map(|(name, value)| (name.as_str(), value.to_str().unwrap())));
    json!([
        seen.method,
        Vec::from_iter(path.split('/').map(decoded)),
        fields(query),
        headers,
        media_type,
        body
    ])
}

#[tokio::test]
async fn each_tool_sends_the_request_that_it_was_drafted_from() {
    let upstream = Upstream::ok().await;
    let lines = Vec::from_iter(OPERATIONS.lines().filter(|it| !it.is_empty() && !it.starts_with('#')));
    let command = |arguments: &str| {
        format!("curl -sSg --noproxy '*' {}\n", arguments.replacen("URL", &upstream.url, 1))
    };
    let commands = String::from_iter(lines.chunks(3).map(|it| command(it[0])));
    let home = tempfile::TempDir::new().unwrap();
    std::fs::write(home.path().join("a.txt"), "héllo").unwrap();
    let curl = Command::new("bash").args(["-ec", &commands]).current_dir(&home).output().await.unwrap();
    assert!(curl.status.success(), "{curl:?}");
    let recorded = upstream.seen();

    assert_eq!(recorded.len() * 3, lines.len());

    let saved = |to_json: fn(&Seen, String) -> Value| {
        Value::from_iter(recorded.iter().map(|seen| to_json(seen, upstream.url.clone() + &seen.target)))
    };
    for (flag, recording) in [
        ("--curl", commands),
        ("--har", json!({"log": {"entries": saved(har_entry)}}).to_string()),
        ("--postman", json!({"item": saved(postman_item)}).to_string()),
    ] {
        assert_replays(&init_from(flag, recording).await, &lines, &recorded, &upstream).await;
    }
}

fn headers(seen: &Seen, key: &str) -> Value {
    let pairs = seen.headers.iter();
    pairs.map(|(name, value)| json!({key: name.as_str(), "value": value.to_str().unwrap()})).collect()
}

fn har_entry(seen: &Seen, url: String) -> Value {
    let (headers, posted) = (headers(seen, "name"), json!({"text": seen.text()}));
    json!({"request": {"method": seen.method, "url": url, "headers": headers, "postData": posted}})
}

fn postman_item(seen: &Seen, url: String) -> Value {
    let parameter = |it: &str| match it.split_once('=') {
        Some((key, value)) => json!({"key": key, "value": value}),
        None => json!({"key": it, "value": null}),
    };
    let query = url.split_once('?').into_iter().flat_map(|(_, query)| query.split('&')).map(parameter);
    let url = json!({"raw": url, "query": Value::from_iter(query)});
    let body = json!({"mode": "raw", "raw": seen.text()});
    json!({"request": {"method": seen.method, "url": url, "header": headers(seen, "key"), "body": body}})
}

async fn assert_replays(manifest: &str, lines: &[&str], recorded: &[Seen], upstream: &Upstream) {
    let (_sidecar, agent) = serve(manifest, &[]).await;
    let described = agent.tools().await.into_iter().filter(|tool| tool["name"] != "run_query").map(|tool| {
        let effect = match tool["description"].as_str().unwrap_or_default() {
            _ if tool["annotations"]["readOnlyHint"] == true => "read",
            text if text.starts_with("IRREVERSIBLE") => "destructive",
            _ => "write",
        };
        format!("{} {effect}", tool["name"].as_str().unwrap())
    });
    let (mut described, mut expected) =
        (Vec::from_iter(described), Vec::from_iter(lines.chunks(3).map(|it| it[1])));
    described.sort();
    expected.sort();
    expected.dedup();
    assert_eq!(described, expected, "{manifest}");

    for (operation, recorded) in lines.chunks(3).zip(recorded) {
        let tool = operation[1].split(' ').next().unwrap();
        agent.call(tool, serde_json::from_str(operation[2]).unwrap()).await.text();
        assert_eq!(meaning(&upstream.last()), meaning(recorded), "{}", operation[0]);
    }
}

#[tokio::test]
async fn an_error_in_a_200_is_an_error() {
    let upstream = Upstream::new(|seen| match (seen.text().contains("good"), &*seen.target) {
        (true, _) => json(r#"{"data": {"a": 1}, "errors": [], "error": null}"#),
        (_, "/rpc") => json(r#"{"id": 1, "error": {"message": "no such crate"}}"#),
        _ => json(r#"{"data": {"crate": null}, "errors": [{"message": "no such crate"}]}"#),
    })
    .await;
    let commands = r#"
        curl URL/graphql --json '{"query": "query Find($id: ID) { crate(id: $id) { id } }", "variables": {"id": "1"}}'
        curl URL/graphql --json '[{"query": "mutation Pack { pack(id: \"1\") }", "variables": {}}]'
        curl URL/raw -H 'Content-Type: application/graphql' -d '{ crate(id: "1") { id } }'
        curl URL/rpc --json '{"method": "stock", "params": ["1"], "id": 1}'"#;
    let (_sidecar, agent) =
        serve(&init_from("--curl", commands.replace("URL", &upstream.url)).await, &[]).await;
    for tool in ["post_graphql_Find", "post_graphql_Pack", "post_raw_crate", "post_rpc_stock"] {
        let arguments = |id| if tool.contains("rpc") { json!({"params": [id]}) } else { json!({"id": id}) };
        assert_contains(agent.call(tool, arguments("bad")).await.failure(), "no such crate");
        assert_eq!(agent.call(tool, arguments("good")).await.value()["data"], json!({"a": 1}));
    }
}

#[tokio::test]
async fn a_token_that_a_login_gave_is_fetched_again() {
    let upstream = Upstream::new(|seen| match (&*seen.target, seen.header("authorization")) {
        ("/api/session", _)
            if seen.text() == r#"{"user":{"email":"ann@example.com","password":"right-one"}}"# =>
        {
            json(r#"{"data": {"access": "fresh0123456789"}}"#)
        }
        ("/api/session", _) => json(r#"{"data": null}"#),
        ("/api/crates", Some("Token fresh0123456789")) => json("[42]"),
        _ => reply(401, &[], ""),
    })
    .await;
    let answer =
        |text: &str| json!({"status": 200, "content": {"mimeType": "application/json", "text": text}});
    let sent = json!({"mimeType": "application/json", "text": r#"{"user":{"email":"ann@example.com","password":"swordfish"}}"#});
    let headers = json!([{"name": "Authorization", "value": "Token stale0123456789"}]);
    let entries = json!([
        {"request": {"method": "POST", "url": upstream.url.clone() + "/api/session", "postData": sent},
         "response": answer(r#"{"data": {"access": "stale0123456789"}}"#)},
        {"request": {"method": "GET", "url": upstream.url.clone() + "/api/crates", "headers": headers}, "response": answer("[]")},
    ]);
    let manifest = init_from("--har", json!({"log": {"entries": entries}})).await;
    assert!(!manifest.contains("swordfish") && !manifest.contains("stale"), "{manifest}");

    let (_sidecar, agent) = serve(&manifest, &[("password", "right-one")]).await;
    assert_eq!(agent.tool_names().await, ["get_api_crates", "run_query"]);
    assert_eq!(agent.call("get_api_crates", json!({})).await.value(), json!([42]));
    let (_sidecar, agent) = serve(&manifest, &[("password", "wrong-one")]).await;
    assert_contains(agent.call("get_api_crates", json!({})).await.failure(), "It gave no token");
}

#[tokio::test]
async fn saps_token_is_fetched_with_its_session() {
    let upstream =
        Upstream::new(|seen| match ["authorization", "x-csrf-token", "cookie"].map(|it| seen.header(it)) {
            [Some("Basic YW5uOnJpZ2h0LW9uZQ=="), Some("Fetch"), _] => reply(
                200,
                &[("x-csrf-token", "fresh-token"), ("set-cookie", "SAP_SESSIONID=session-one")],
                "",
            ),
            [Some(_), Some("fresh-token"), Some("SAP_SESSIONID=session-one")] => json(r#"{"ID": 7}"#),
            _ => reply(403, &[("x-csrf-token", "Required")], ""),
        })
        .await;
    let commands = r#"
        curl -u ann:swordfish URL/odata/ -H 'X-CSRF-Token: Fetch'
        curl -u ann:swordfish URL/odata/Crates -H 'X-CSRF-Token: stale-token' --json '{"label": "a"}'"#;
    let manifest = init_from("--curl", commands.replace("URL", &upstream.url)).await;
    let (_sidecar, agent) = serve(&manifest, &[("username", "ann"), ("password", "right-one")]).await;
    assert_eq!(agent.call("post_odata_Crates", json!({"label": "b"})).await.value(), json!({"ID": 7}));
}
