//! `outrigger init` from recorded requests: the manifest that it prints makes those requests again.

mod browser;
mod round_trip;

use serde_json::json;

use crate::support::*;

async fn init(flag: &str, source: &str) -> String {
    let output =
        tokio::process::Command::from(command()).args(["init", flag, source]).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Serves a drafted manifest, with the Secrets that it asks for.
async fn serve(manifest: &str, secrets: &[(&str, &str)]) -> (Sidecar, Client) {
    let secrets = secret("api-keys", &[("agent", "the-agents-own-key")]) + &secret("api-api", secrets);
    let sidecar = Sidecar::serve(&(manifest.to_owned() + &secrets)).await;
    let client = sidecar.bearer("the-agents-own-key").initialized(json!({})).await;
    (sidecar, client)
}

async fn init_from(flag: &str, recording: impl ToString) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, recording.to_string()).unwrap();
    init(flag, file.path().to_str().unwrap()).await
}

#[tokio::test]
async fn a_curl_command_becomes_a_tool_without_its_credential() {
    let upstream = Upstream::ok().await;
    let options = r#"-H 'Authorization: Bearer swordfish' --json '{"no": "x", "size": {"y": 1}}'"#;
    let manifest =
        init("--curl", &format!("curl -X PUT '{}/crates/42?action=pack' {options}", upstream.url)).await;
    assert!(!manifest.contains("swordfish") && manifest.contains(r#"name: "no""#), "{manifest}");

    let manifest = manifest.replace("# auth:\n    # ", "auth:\n    ")
        + &secret("api-api", &[("token", "from-a-secret")]);
    let arguments = ["put_crates_crate_id_pack", "crate_id=7", "no=a", r#"size={"y":2.5}"#];
    let (code, _, errors) = run("call", &manifest, &arguments).await;
    assert_eq!(code, 0, "{errors}");
    let seen = upstream.last();
    assert_eq!((&*seen.line(), seen.text()), ("PUT /crates/7?action=pack", r#"{"no":"a","size":{"y":2.5}}"#));
    assert_eq!(seen.header("authorization"), Some("Bearer from-a-secret"));
}

#[tokio::test]
async fn a_recordings_text_stays_text() {
    let text = "a\n  enabled: false\u{2028}\u{85}\"# b";
    let request = json!({"url": "http://127.0.0.1:1/a", "description": text});
    let items =
        json!([{"name": "One", "request": request}, {"request": {"method": text, "url": request["url"]}}]);
    let manifest = init_from("--postman", json!({"info": {"name": text}, "item": items})).await;
    let spec = outrigger_formats::document::parse(manifest.as_bytes()).unwrap()[0]["spec"].take();
    assert_eq!(
        Vec::from_iter(spec.as_object().unwrap().keys()),
        ["instructions", "upstream", "tools", "query", "access"]
    );
    assert_eq!(spec["tools"][0]["description"], text);
}
