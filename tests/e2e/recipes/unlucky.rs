//! No recipe takes for a success what a proxy, a login page or a broken service answers in place of the real thing.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use outrigger_formats::document;
use serde_json::{Value, json};

use super::{ADMIN, ODATA, RCLONE, REST, TRANSMISSION, manual::recipe};
use crate::support::*;

const LOGIN: &str = "<!DOCTYPE html><title>Sign in</title><form><input name=user></form>";

/// A status, a header and a body.
const UNLUCKY: [(u16, (&str, &str), &str); 8] = [
    (302, ("location", "/login?next=/customers/"), ""),
    (303, ("location", "/login"), ""),
    (200, ("content-type", "text/html"), "<!DOCTYPE html><title>Error</title><h1>Something went wrong</h1>"),
    (200, ("content-type", "application/json"), r#"{"message": "Your session has expired"}"#),
    (200, ("content-type", "text/xml"), "<error>Your session has expired</error>"),
    (200, ("content-type", "text/plain"), "Down for maintenance"),
    (200, ("content-type", "application/json"), ""),
    (401, ("content-type", "text/html"), LOGIN),
];

/// Calls each of the tools of `spec` with each unlucky answer. Its login is left out, or only that would fail.
async fn assert_all_fail(mut spec: Value, calls: Value) {
    let turn = Arc::new(AtomicUsize::default());
    let current = turn.clone();
    let upstream = Upstream::new(move |seen| match UNLUCKY[current.load(Relaxed)] {
        _ if seen.target.starts_with("/login") => reply(200, &[("content-type", "text/html")], LOGIN),
        (status, header, body) => reply(status, &[header], body),
    })
    .await;
    let secrets = json!({"password": {"name": "app", "key": "password"}});
    let spec =
        json!({"upstream": {"secrets": secrets}, "tools": repeatable(spec["tools"].take())}).to_string();
    let sidecar = Sidecar::start(&upstream, &(spec + &secret("app", &[("password", "a-password")]))).await;
    let mut missed = Vec::new();
    for (number, unlucky) in UNLUCKY.iter().enumerate() {
        turn.store(number, Relaxed);
        for (tool, arguments) in calls.as_object().unwrap() {
            let (before, answer) = (upstream.seen().len(), sidecar.call(tool, arguments.clone()).await);
            assert!(upstream.seen().len() > before, "{tool} sent nothing: {answer:?}");
            if answer.result()["isError"] != true || answer.outcome()["write"] == "made" {
                missed.push(format!("{tool} with {unlucky:?}: {}", answer.body));
            }
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

#[tokio::test]
async fn the_recipes_of_the_manual_fail() {
    for (heading, calls) in [
        ("A web form", json!({"add_customer": {"name": "a"}})),
        (
            "OData with SAP's CSRF token",
            json!({"find_customers": {"city": "a"}, "add_customer": {"ID": "a", "name": "a"}}),
        ),
        ("XML-RPC", json!({"get_process": {"name": "a"}})),
        ("JSON-RPC", json!({"cancel_order": {"id": 1}})),
        ("GraphQL and search APIs", json!({"list_users": {}})),
        ("WebDAV and other methods", json!({"list_files": {}})),
    ] {
        assert_all_fail(document::parse(recipe(heading).as_bytes()).unwrap().remove(0), calls).await;
    }
}

#[tokio::test]
async fn the_examples_that_the_manual_lists_fail() {
    let (customer, versioned) = (json!({"name": "a", "email": "a"}), json!({"id": "a", "version": "a"}));
    for (example, calls) in [
        (
            ADMIN,
            json!({"list_customers": {}, "add_customer": customer, "rename_customer": {"id": 1, "name": "a"}}),
        ),
        (REST, json!({"rename_customer": customer})),
        (TRANSMISSION, json!({"list_torrents": {}, "add_torrent": {"magnet": "magnet:"}})),
        (RCLONE, json!({"list_files": {"folder": "a"}, "copy_folder": {"from": "a", "to": "b"}})),
        (
            ODATA,
            json!({
                "list_customers": {}, "get_customer": {"id": "a"}, "add_customer": {"id": "a", "name": "a"},
                "change_customer": versioned, "delete_customer": versioned,
            }),
        ),
        (
            include_str!("../../../examples/s3/connection.yaml"),
            json!({"list_objects": {}, "get_object": {"key": "a"}, "put_object": {"key": "a", "text": "a"}}),
        ),
        (include_str!("../../../examples/httpbin/connection.yaml"), json!({"who_am_i": {}, "check_in": {}})),
        (
            include_str!("../../../examples/supervisor/connection.yaml"),
            json!({"list_processes": {}, "start_process": {"name": "a"}, "stop_process": {"name": "a"}}),
        ),
    ] {
        let mut connection = document::parse(example.as_bytes()).unwrap().pop().unwrap();
        assert_all_fail(connection["spec"].take(), calls).await;
    }
}
