//! Globs as keys, and the settings of single arguments.

use serde_json::json;

use super::{imported, names, signature};
use crate::testing::importer;

const DOCUMENT: &str = "
    paths:
      /Orders:
        parameters: [{name: tenant, in: query, required: true}, {name: limit, in: query, type: integer}]
        get: {operationId: listOrders}
        post: {operationId: addOrder, requestBody: {content: {application/json: {}, text/plain: {}}}}
      /Orders/{*rest}: {delete: {operationId: purge}}
      /Orders/{unrest}: {delete: {operationId: drop}}";
const ALL: &[&str] = &["listOrders", "addOrder", "purge", "drop"];

fn with(overrides: &str) -> (Vec<outrigger_crds::Tool>, super::Imported) {
    imported(DOCUMENT, &format!("{{include: [{{}}], overrides: {{{overrides}}}}}"))
}

#[test]
fn a_glob_matches_names_or_with_a_space_routes() {
    for (overrides, expected) in [
        ("'*Order*': {confirm: true}", &ALL[..2]),
        ("'DELETE *': {confirm: true}", &ALL[2..]),
        ("'DELETE /Orders/{*rest}': {confirm: true}", &["purge"]),
        ("'wip?': {confirm: true}, purge: {name: wipe}", &["wipe"]),
        ("'*': {confirm: true}, purge: {confirm: false}", ALL),
    ] {
        let (mut tools, imported) = with(overrides);
        tools.retain(|tool| tool.confirm);
        assert_eq!((&names(&tools)[..], imported.warnings), (expected, vec![]), "{overrides}");
    }
}

#[test]
fn the_most_exact_key_counts_most() {
    let (tools, _) = with(
        "'*': {timeout: 1s, title: a, response: {errorWhen: .error}}, '*Order*': {timeout: 2s},
         addOrder: {timeout: 3s, response: {transform: .id}}",
    );
    let timeouts = Vec::from_iter(tools.iter().filter_map(|tool| tool.timeout.as_deref()));
    assert_eq!(timeouts, ["2s", "3s", "1s", "1s"]);
    let tool = &tools[1];
    let joined = [&tool.title, &tool.response.error_when, &tool.response.transform].map(Option::as_deref);
    assert_eq!(joined, [Some("a"), Some(".error"), Some(".id")]);
}

#[test]
fn a_glob_sets_what_an_operation_has() {
    let (tools, imported) =
        with("'*': {contentType: text, arguments: [{name: tenant, value: 7}, {name: limit, value: 'null'}]}");
    assert_eq!((&names(&tools)[..], imported.warnings), (ALL, vec![]));
    assert_eq!((signature(&tools[0]), &tools[0].arguments[0].value), ("tenant!".into(), &Some(json!(7))));
    assert_eq!(tools[1].request.content_type.as_deref(), Some("text/plain"));
}

#[test]
fn a_lost_glob_or_pin_withholds_what_it_may_be_for() {
    for (overrides, expected) in [
        ("'delete*': {confirm: true}", &[][..]),
        ("'delete*': {confirm: true}, '*': {timeout: 1s}, drop: {}", &["drop"]),
        ("'*Order': {name: one, confirm: true}", &[]),
        ("gone: {arguments: [{name: tenant, value: 7}]}", &[]),
        ("addOrder: {arguments: [{name: org, value: 7}]}", &["listOrders", "purge", "drop"]),
        ("'*Order*': {arguments: [{name: org, value: 7}]}", &ALL[2..]),
        ("'*Order*': {arguments: [{name: org, default: 7}]}", ALL),
        ("'delete*': {timeout: 1s}", ALL),
    ] {
        let (tools, imported) = with(overrides);
        assert_eq!((&names(&tools)[..], imported.warnings.len()), (expected, 1), "{overrides}");
    }
}

#[test]
fn skips_an_operation_whose_arguments_cannot_be_set_so() {
    for (argument, expected) in [
        ("{name: tenant, value: 'null'}", "its override hides tenant, which is required; give it a value"),
        ("{name: limit, default: many}", "the default in its override does not fit: limit"),
    ] {
        let skipped = with(&format!("listOrders: {{arguments: [{argument}]}}")).1.report.skipped;
        assert!(skipped[0].reason.starts_with(expected), "{skipped:?}");
    }
}

#[test]
fn mistakes_show_before_the_document_is_there() {
    for (argument, expected) in [
        ("{name: a, value: null}", "arguments[0]: set one of value, default, description"),
        ("{name: a, value: '$secrets.key'}", "is not in upstream.secrets"),
        ("{name: a, value: 'two words'}", "arguments[0].value: "),
        ("{name: a, value: 1}, {name: a, value: 2}", "arguments[1].name: another argument is named"),
    ] {
        let source = format!("openapi: {{path: /a, overrides: {{'*': {{arguments: [{argument}]}}}}}}");
        let problems = importer(&source).err().unwrap();
        assert!(problems[0].to_string().contains(expected), "{problems:?}");
    }
}
