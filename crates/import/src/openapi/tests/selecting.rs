use outrigger_crds::{Effect, OpenApi};

use super::{Selection, examine, imported, names, yaml};
use crate::glob::PathGlob;

const SHOP: &str = "
    paths:
      x-note: {get: {}}
      /orders: {get: {operationId: listOrders, tags: [Orders]}, POST: {operationId: orders.add, tags: [Orders]}}
      /orders/{id}: {summary: One order, delete: {operationId: dropOrder, tags: Admin}}
      /stock: {get: {}}";

#[test]
fn selects_by_tag_method_path_and_id() {
    for (settings, expected) in [
        ("{}", &["listOrders", "get_stock"][..]),
        ("include: [{}]", &["listOrders", "orders_add", "dropOrder", "get_stock"]),
        ("include: [{tags: [orders, admin]}]", &["listOrders", "orders_add", "dropOrder"]),
        ("include: [{tags: [orders], methods: [post]}, {paths: [/stock]}]", &["orders_add", "get_stock"]),
        ("include: [{operationIds: ['orders.*', get_stock]}]", &["orders_add", "get_stock"]),
        ("{include: [{}], exclude: [{paths: ['/orders/**']}]}", &["get_stock"]),
        ("exclude: [{operationIds: ['list*']}]", &["get_stock"]),
    ] {
        let (tools, imported) = imported(SHOP, settings);
        assert_eq!((names(&tools), imported.warnings), (expected.to_vec(), vec![]), "{settings}");
        assert_eq!(imported.report.imported, expected.len());
    }
}

#[test]
fn matches_path_globs() {
    for (glob, path, expected) in [
        ("/a/*", "/a/{id}", true),
        ("/a/*", "/a/{id}/b", false),
        ("/a/*", "/a", false),
        ("/a/**", "/a", true),
        ("/a/**", "/a/b/c/", true),
        ("/a/**", "/ab", false),
        ("/a/**/c", "/a/c", true),
        ("/a/**/c", "/a/b/b/c", true),
        ("/a/**/c", "/a/bc", false),
        ("/a**", "/ab/c", true),
        ("**.json", "/a/b.json", true),
        ("/a/{id}/", "/a/{id}", true),
        ("/", "/a", false),
    ] {
        assert_eq!(PathGlob::new(glob).matches(path), expected, "{glob} {path}");
    }
}

#[test]
fn reports_what_has_no_effect() {
    for (settings, expected) in [
        (
            "include: [{tags: [orders, odrers]}]",
            "openapi.include[0].tags[1]: matches no operation in the document",
        ),
        (
            "exclude: [{tags: [admin], methods: [GET]}]",
            "openapi.exclude[0]: matches no operation in the document",
        ),
        (
            "overrides: {nope: {}}",
            "openapi.overrides.nope: matches no operation id or tool name in the document",
        ),
        (
            "overrides: {dropOrder: {}}",
            "openapi.overrides.dropOrder: matches DELETE /orders/{id}, which include and exclude do not select",
        ),
        (
            "{include: [{}], overrides: {orders.add: {}, orders_add: {}}}",
            "openapi.overrides.orders.add: is ignored, since the override \"orders_add\" is for the same operation",
        ),
        ("{include: [{}], exclude: [{}]}", "openapi: none of the document's 4 operations is selected"),
    ] {
        let warnings: Vec<_> = imported(SHOP, settings).1.warnings.iter().map(ToString::to_string).collect();
        assert_eq!(warnings, [expected]);
    }
}

#[test]
fn refuses_filters_that_cannot_match() {
    let spec: OpenApi = serde_json::from_value(yaml("{include: [], exclude: [{paths: [orders]}]}")).unwrap();
    let (_, problems) = examine("openapi", |at| Selection::compile(&spec, at));
    let paths: Vec<_> = problems.iter().map(|problem| &problem.path).collect();
    assert_eq!(paths, ["openapi.include", "openapi.exclude[0].paths[0]"]);
}

#[test]
fn applies_an_override_by_id_or_by_name() {
    let settings = "
        include: [{operationIds: [add, get_stock]}]
        overrides: {orders.add: {name: add, confirm: true, effect: destructive}, get_stock: {description: Stock.}}";
    let (tools, imported) = imported(SHOP, settings);
    assert_eq!((&*tools[0].name, tools[0].confirm), ("add", true));
    assert_eq!(tools[0].effect, Some(Effect::Destructive));
    assert_eq!(tools[0].description.as_deref(), Some("POST /orders"));
    assert_eq!((tools[1].description.as_deref(), imported.warnings), (Some("Stock."), vec![]));
}
