//! A service renames what the manifest protects.

use super::{imported, names};

const RENAMED: &str = "
    paths:
      /health: {get: {operationId: health}}
      /orders: {get: {operationId: listOrders, tags: [orders]}}
      /v2/orders/{id}: {delete: {operationId: removeOrder, tags: [staff]}}";
const ALL: &[&str] = &["health", "listOrders", "removeOrder"];

fn served(settings: &str) -> Vec<String> {
    let (tools, _) = imported(RENAMED, &format!("{{<<: {{include: [{{}}]}}, {settings}}}"));
    names(&tools).into_iter().map(String::from).collect()
}

#[test]
fn withholds_what_a_lost_protection_may_be_for() {
    for (settings, expected) in [
        ("overrides: {deleteOrder: {confirm: true}}", &[][..]),
        ("overrides: {deleteOrder: {response: {transform: .id}}}", &[]),
        ("overrides: {deleteOrder: {response: {errorWhen: .error}}}", &[]),
        ("overrides: {deleteOrder: {effect: destructive}}", &[]),
        ("overrides: {'DELETE /orders/{id}': {confirm: true}}", &[]),
        ("overrides: {deleteOrder: {confirm: true}, health: {}}", &["health"]),
        (
            "overrides: {deleteOrder: {confirm: true}}, include: [{operationIds: [health, '*Order']}]",
            &["health"],
        ),
        (
            "overrides: {removeOrder: {}, 'DELETE /v2/orders/{id}': {confirm: true}}",
            &["health", "listOrders"],
        ),
        ("exclude: [{operationIds: [deleteOrder]}]", &[]),
        ("exclude: [{operationIds: [health, 'delete*']}]", &[]),
        ("exclude: [{paths: ['/orders/*'], methods: [DELETE]}]", &["health", "listOrders"]),
        ("exclude: [{tags: [admin]}]", &["health"]),
        ("exclude: [{tags: [admin]}], include: [{tags: [orders]}, {methods: [DELETE]}]", &["listOrders"]),
    ] {
        assert_eq!(served(settings), expected, "{settings}");
    }
}

#[test]
fn serves_all_when_what_is_lost_protects_nothing() {
    for settings in [
        "overrides: {gone: {name: a, description: b, timeout: 1s, effect: read, cache: {ttl: 1s}}}",
        "include: [{}, {operationIds: [gone]}]",
        "exclude: [{methods: [PUT]}]",
        "exclude: [{tags: [orders], methods: [DELETE]}]",
        "exclude: [{paths: ['/admin/**'], optional: true}]",
    ] {
        assert_eq!(served(settings), ALL, "{settings}");
    }
    assert_eq!(served("include: [{methods: [GET]}], overrides: {removeOrder: {confirm: true}}"), ALL[..2]);
}

#[test]
fn says_what_is_withheld_and_why() {
    let (_, imported) =
        imported(RENAMED, "{include: [{methods: [DELETE]}], overrides: {deleteOrder: {confirm: true}}}");
    assert_eq!(
        imported.warnings[0].to_string(),
        "openapi.overrides.deleteOrder: matches no operation id or tool name in the document, so what it may \
         be meant for is withheld (1 of the selected operations); correct or remove it"
    );
    assert_eq!(
        imported.report.skipped[0].reason,
        "it is withheld, since openapi.overrides.deleteOrder has no effect and may be meant to protect it"
    );
}

#[test]
fn an_override_by_method_and_path_outlives_a_rename() {
    let settings = "{include: [{}], overrides: {'DELETE /v2/orders/{id}': {name: cancel, confirm: true}}}";
    let (tools, imported) = imported(RENAMED, settings);
    assert_eq!((&*tools[2].name, tools[2].confirm, imported.warnings), ("cancel", true, vec![]));
}
