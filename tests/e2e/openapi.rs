//! Imported tools: the bytes that they send, their discovery, and real documents and servers.

mod bodies;
mod corpus;
mod init;
mod parameters;
mod real;
mod search;
mod tolerance;

use base64::{Engine, prelude::BASE64_STANDARD};
use outrigger_formats::document;
use serde_json::{Value, json};

use crate::support::*;

/// A spec that imports all of `document` from a ConfigMap, unless the YAML `settings` say otherwise.
fn importing(document: impl AsRef<[u8]>, settings: &str) -> String {
    let mut spec = document::parse(settings.as_bytes()).unwrap().pop().unwrap_or_default();
    spec["openapi"]["configMapRef"] = json!({"name": "api", "key": "document"});
    spec["openapi"].as_object_mut().unwrap().entry("include").or_insert(json!([{}]));
    let data = json!({"document": BASE64_STANDARD.encode(document)});
    format!(
        "{spec}\n---\n{}\n",
        json!({"kind": "ConfigMap", "metadata": {"name": "api"}, "binaryData": data})
    )
}

async fn serve(document: &str) -> (Upstream, Sidecar) {
    let upstream = Upstream::ok().await;
    let sidecar = Sidecar::start(&upstream, &importing(document, "")).await;
    (upstream, sidecar)
}

/// The request that a successful call makes.
async fn sent((upstream, sidecar): &(Upstream, Sidecar), tool: &str, arguments: Value) -> Seen {
    sidecar.call(tool, arguments).await.text();
    upstream.last()
}

fn parsed(answer: Answer) -> Value {
    serde_json::from_str(&answer.text()).unwrap()
}

fn say_skipped(why: &str) {
    // The test harness would swallow `eprintln!`.
    std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {why}\n").as_bytes()).unwrap();
}
