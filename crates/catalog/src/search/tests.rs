use outrigger_testing::yaml;

use super::*;
use crate::{
    gateway::{Item, Items},
    mcp::List,
    testing::connection,
};

const SHOP: &str = "
    openapi: 3.0.3
    paths:
      /orders:
        get: {operationId: browse, summary: Lists orders, parameters: [{name: state, in: query, schema: {enum: [unpaid]}}]}
        post: {operationId: place, summary: Places an order}
      /orders/{id}: {delete: {operationId: drop, summary: Cancels an order}}
      /orders/{id}/notes: {get: {operationId: notes}, post: {operationId: createOrderNote}}
      /orders/{id}/notes/{note}: {put: {operationId: reword}}
      /notes: {get: {operationId: allNotes}}
      /customers/search: {get: {operationId: whoIs, parameters: [{name: q, in: query, required: true}]}}
      /customers/{key}/wallet:
        get:
          operationId: wallet
          responses: {200: {content: {application/json: {schema: {items: {$ref: '#/components/schemas/Wallet'}}}}}}
      /refunds:
        post: {operationId: refund, summary: Approves it, parameters: [{name: paymentId, in: query, required: true}]}
      /version: {get: {operationId: getVersion}}
    components:
      schemas:
        Wallet: {properties: {balance: {}, parent: {$ref: '#/components/schemas/Wallet'}, last: {properties: {payment_id: {}}}}}";

fn shop() -> Search {
    let spec = connection("openapi: {path: /openapi.json, include: [{}]}");
    let catalog = spec.catalog().unwrap().with_document(SHOP.into()).unwrap();
    Search::of_tools(&catalog.tools, UnknownArguments::default())
}

fn page<T: Searchable>(search: &Search<T>, query: &str, hidden: &str) -> Vec<Value> {
    let arguments = Map::from_iter([("query".into(), query.into()), ("limit".into(), 20.into())]);
    search.find(&arguments, |tool| tool.name() != hidden)["tools"].as_array().unwrap().clone()
}

fn names<T: Searchable>(search: &Search<T>, query: &str, hidden: &str) -> Vec<String> {
    page(search, query, hidden).iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
}

/// A tool that is known only by its definition.
fn remote(group: &str, definition: &Value) -> (String, Arc<Item>, Entry) {
    let mut tools = Items::default();
    tools.add(List::Tools, group, definition);
    (group.into(), tools[0].clone(), Entry::of_definition(definition))
}

#[test]
fn puts_the_best_match_first() {
    let shop = shop();
    for (query, expected) in [
        ("remove an order", "drop"),
        ("place orders", "place"),
        ("add note to order", "createOrderNote"),
        ("vers", "getVersion"),
        ("notes", "notes"),
        ("approving", "refund"),
        ("unpaid", "browse"),
        ("balance", "wallet"),
    ] {
        assert_eq!(names(&shop, query, "")[0], expected, "{query}");
    }
    assert_eq!(names(&shop, " * ", "place")[..2], ["browse", "drop"]);
}

#[test]
fn gives_each_step_of_a_task_a_place() {
    let found = names(&shop(), "create an order note for the order, then check version", "");
    assert_eq!(found[..2], ["createOrderNote", "getVersion"]);
}

#[test]
fn brings_along_and_names_what_finds_an_id() {
    let shop = shop();
    assert_eq!(names(&shop, "cancel", ""), ["drop", "browse"]);
    for (query, expected) in [
        ("cancel", json!({"id": ["browse"]})),
        ("reword", json!({"id": ["browse"], "note": ["notes", "allNotes"]})),
        ("wallet", json!({"key": ["whoIs"]})),
        ("refund", json!({"paymentId": ["wallet"]})),
        ("version", Value::Null),
    ] {
        assert_eq!(page(&shop, query, "")[0]["findWith"], expected, "{query}");
    }
}

#[test]
fn keeps_quiet_about_a_finder_that_is_not_granted() {
    let shop = shop();
    let only =
        json!({"name": "drop", "description": "IRREVERSIBLE: Cancels an order", "callWith": CALL_WRITE});
    assert_eq!(page(&shop, "cancel", "browse"), [only]);
    assert_eq!(names(&shop, "Who is Ada?", "wallet"), ["whoIs"]);
    assert!(names(&shop, "Ada", "whoIs").is_empty());
}

#[test]
fn looks_up_a_name_that_matches_nothing() {
    assert_eq!(names(&shop(), "How rich is Ada Lovelace?", ""), ["whoIs", "wallet"]);
}

#[test]
fn links_definitions_within_their_group() {
    let definitions = "
        - {name: list_orders, annotations: {readOnlyHint: true}}
        - {name: cancel_order, inputSchema: {required: [id]}}
        - {name: refund, inputSchema: {required: [order_id, amount]}}";
    let definitions: Vec<Value> = yaml(definitions);
    let of = |group, skip| definitions.iter().skip(skip).map(move |it| remote(group, it));
    let search =
        Search::new(of("shop", 0).chain(of("depot", 1)).chain(of("shop", 0)), UnknownArguments::default());
    assert_eq!(search.tools.len(), 5);
    for (query, name, finders) in [
        ("shop refund", "shop__refund", json!({"order_id": ["shop__list_orders"]})),
        ("shop cancel", "shop__cancel_order", json!({"id": ["shop__list_orders"]})),
        ("depot refund", "depot__refund", Value::Null),
    ] {
        let first = &page(&search, query, "")[0];
        assert_eq!((&first["name"], &first["findWith"]), (&json!(name), &finders));
    }
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config::with_cases(64))]

    #[test]
    fn takes_any_entry_and_any_query(text in "(\\PC|[ /{}_,.]|id|GET |ing){0,40}", query in "\\PC{0,40}") {
        let sent = json!({"name": text, "route": text, "outputs": text, "required": [text, "id"], "choices": [text]});
        let (group, tool, _) = remote("a", &json!({"name": text, "annotations": {"readOnlyHint": true}}));
        let search = Search::new([(group, tool, serde_json::from_value(sent).unwrap())], UnknownArguments::default());
        proptest::prop_assert!(page(&search, &query, "").len() + page(&search, &text, "").len() <= 2);
    }
}
