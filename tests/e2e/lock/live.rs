//! `test --live`: recorded cases against a service whose data, or whose shape, has changed.

use super::*;

/// `manifest`, and a recorded case for each of `tools`.
async fn recorded(manifest: &str, tools: &[&str]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    for tool in tools {
        let (code, _, errors) =
            run("call", manifest, &[tool, "--record", file.path().to_str().unwrap()]).await;
        assert_eq!(code, 0, "{errors}");
    }
    format!("{manifest}---\n{}", std::fs::read_to_string(file).unwrap())
}

#[tokio::test]
async fn other_data_passes_and_another_shape_fails() {
    let shop = Service::shop().await;
    let tests = recorded(&shop.manifest(IMPORT), &["listOrders", "addOrder"]).await;
    for (orders, code, line) in [
        (
            json!([{"id": 7, "total": 0.5, "card": "1"}, {"id": 8, "total": null}]),
            0,
            "1 passed, 0 failed, 1 skipped",
        ),
        (json!([{"id": 7, "total": 5, "card": "1", "vat": 1}]), 0, "note: in the answer, .[].vat is new"),
        (json!([]), 0, "could not be compared"),
        (json!([{"id": 7, "amount": 5, "card": "1"}]), 1, "in the answer, .[].total has gone"),
        (json!([{"id": "7", "total": 5, "card": "1"}]), 1, ".[].id was number, and is now string"),
        (json!({"items": []}), 1, "was array, and is now object"),
        (Value::Null, 1, "the call failed"),
    ] {
        shop.set("/orders", orders);
        let (ended, output, errors) = run("test", &tests, &["--live"]).await;
        assert_eq!(ended, code, "{output}{errors}");
        assert_contains(output, line);
    }
    assert_eq!(shop.upstream.seen().iter().filter(|it| it.line().starts_with("POST")).count(), 1);
    assert_eq!(run("test", &tests, &[]).await.0, 0);
}

#[tokio::test]
async fn a_read_that_has_become_a_write_is_not_sent() {
    let shop = Service::shop().await;
    let tests = recorded(&shop.manifest(IMPORT), &["listOrders"]).await;
    shop.set(
        "/openapi.json",
        json!({"openapi": "3.0.0", "paths": {"/orders": {"delete": {"operationId": "listOrders"}}}}),
    );
    let (code, output, _) = run("test", &tests, &["--live"]).await;
    assert_eq!((code, shop.upstream.last().line()), (1, "GET /openapi.json".into()));
    assert_contains(output, "its tool writes now");
}

#[tokio::test]
async fn writes_alone_are_no_success() {
    let shop = Service::shop().await;
    let spec = "
tools:
  - {name: purge, effect: destructive, request: {path: /orders}}
  - {name: sweep, steps: [{name: all, effect: write, request: {path: /orders}}]}";
    let tests = recorded(&shop.manifest(spec), &["purge", "sweep"]).await;
    let report = tempfile::NamedTempFile::new().unwrap();
    let (code, _, errors) =
        run("test", &tests, &["--live", "--junit", report.path().to_str().unwrap()]).await;
    assert_eq!((code, shop.upstream.seen().len()), (1, 2));
    assert_contains(errors, "every case was skipped");
    assert_eq!(std::fs::read_to_string(report).unwrap().matches("<skipped ").count(), 2);
}

#[tokio::test]
async fn each_step_is_compared_as_it_is_decoded_and_before_rules() {
    let rows = |rows: &str| format!("<rows>{rows}</rows>");
    let shop = Service::start(json!({"/who": {"ssn": "1"}, "/rows": rows("<row><n>1</n></row>")})).await;
    let spec = "
access: {rules: [{mask: [ssn]}]}
tools: [{name: both, steps: [{name: who, request: {path: /who}}, {name: rows, request: {path: /rows}}]}]";
    let tests = recorded(&shop.manifest(spec), &["both"]).await;
    shop.set("/rows", rows("<row><n>2</n></row><row><n/></row>"));
    assert_eq!(run("test", &tests, &["--live"]).await.0, 0);
    shop.set("/rows", rows("<row><count>2</count></row>"));
    shop.set("/who", json!({"taxId": "1"}));
    let (code, output, _) = run("test", &tests, &["--live"]).await;
    assert_eq!(code, 1);
    assert_contains(&output, "in the answer to rows, .rows.row.n has gone");
    assert_contains(&output, "in the answer to who, .ssn has gone");
}
