//! A document's faults cost no more than the operations that have them.

use super::*;

#[tokio::test]
async fn serves_what_is_sound_and_reports_the_rest() {
    let document = "\u{feff}openapi: 3.0.3
paths:
  /trees: {post: {requestBody: {content: {application/json: {schema: {$ref: '#/Tree'}}}}}}
  /far: {get: {parameters: [{$ref: 'common.yaml#/page'}]}}
  /up/../and-out: {get: {}}
  /mine: {get: {}}
Tree: {properties: {children: {type: array, items: {$ref: '#/Tree'}}}}";
    let upstream = Upstream::ok().await;
    let settings =
        "{tools: [{name: get_mine, request: {path: /by-hand}}], openapi: {exclude: [{tags: [typo]}]}}";
    let sidecar = Sidecar::start(&upstream, &importing(document.replace('\n', "\r\n"), settings)).await;
    assert_eq!(sidecar.tool_names().await, ["get_mine", "post_trees"]);

    let status = sidecar.status().await;
    let skipped = status["import"]["skipped"].as_array().unwrap();
    assert_eq!((&status["import"]["imported"], skipped.len()), (&json!(1), 3));
    for (skipped, (operation, reason)) in skipped.iter().zip([
        ("GET /far", "another document"),
        ("GET /up/../and-out", "'..'"),
        ("GET /mine", "another tool"),
    ]) {
        assert_eq!(skipped["operation"], operation);
        assert_contains(skipped["reason"].as_str().unwrap(), reason);
    }
    assert_contains(status["warnings"].to_string(), "spec.openapi.exclude[0].tags[0]: matches no operation");

    let deep = (0..10).fold(json!({}), |tree, _| json!({"children": [tree]}));
    sidecar.call("post_trees", deep.clone()).await.text();
    assert_eq!(upstream.last().text(), deep.to_string());
}

#[tokio::test]
async fn checks_an_answer_only_against_an_output_schema_that_was_asked_for() {
    let document = "
        openapi: 3.0.3
        paths:
          /a: {get: &get {responses: {200: {content: {application/json: {schema: {required: [absent]}}}}}}}
          /b: {get: *get}";
    let overrides =
        "openapi: {overrides: {get_b: {outputSchema: {type: object}, response: {transform: '{fine: .ok}'}}}}";
    let upstream = Upstream::ok().await;
    let sidecar = Sidecar::start(&upstream, &importing(document, overrides)).await;
    let declared: Vec<_> =
        sidecar.tools().await.iter().map(|tool| tool.get("outputSchema").is_some()).collect();
    assert_eq!(declared, [false, true]);
    assert_eq!(sidecar.call("get_a", json!({})).await.text(), r#"{"ok":true}"#);
    assert_eq!(sidecar.call("get_b", json!({})).await.result()["structuredContent"], json!({"fine": true}));
}
