use outrigger_crds::PrefixHolder;
use outrigger_testing::yaml;
use serde_json::{Value, json};

use super::*;
use crate::manifest::Connection;

/// A connection that consents, with the label `mcp: company`.
fn candidate(id: &str, created: i64) -> Candidate {
    let spec = json!({"access": {"clients": [{"name": "a", "gateway": {"namespace": "agents", "name": "company"}}]}});
    let (namespace, name) = id.split_once('/').unwrap();
    let labels = [("mcp".into(), "company".into())].into();
    Candidate { labels, created, ..Candidate::read(namespace, name, &spec.to_string()) }
}

/// Each connection as `prefix=namespace` or `State=namespace`.
fn choose(entries: &str, candidates: &[Candidate], held: &mut Vec<PrefixHolder>) -> String {
    let entries: Vec<MemberRef> = yaml(entries);
    let within = |namespace: &str| Vec::from_iter(candidates.iter().filter(|it| it.namespace == namespace));
    let Selection { members, left_out, prefixes } = select(("agents", "company"), &entries, within, held);
    *held = prefixes;
    let members = members.iter().map(|it| format!("{}={}", it.prefix, it.namespace));
    Vec::from_iter(members.chain(left_out.iter().map(|it| format!("{}={}", it.state, it.namespace))))
        .join(" ")
}

const BOTH: &str = "{namespace: b, selector: {}}, {namespace: a, selector: {matchLabels: {mcp: company}}}";

#[test]
fn a_prefix_never_passes_to_a_newcomer_by_itself() {
    let (entries, held) = (format!("[{BOTH}]"), &mut Vec::new());
    // The newcomer is older, and its entry comes first.
    let (holder, newcomer) = (candidate("a/shop", 2), candidate("b/shop", 1));
    assert_eq!(choose(&entries, std::slice::from_ref(&holder), held), "shop=a");
    assert_eq!(choose(&entries, &[holder.clone(), newcomer.clone()], held), "shop=a PrefixTaken=b");
    assert_eq!(choose(&entries, std::slice::from_ref(&newcomer), held), "PrefixTaken=b");
    let withdrawn = Candidate { gateways: Default::default(), ..holder.clone() };
    assert_eq!(choose(&entries, &[withdrawn, newcomer.clone()], held), "PrefixTaken=b NoConsent=a");

    let named = format!("[{{namespace: b, name: shop}}, {BOTH}]");
    assert_eq!(choose(&named, std::slice::from_ref(&newcomer), held), "PrefixTaken=b");
    let given = format!("[{{namespace: b, name: shop, prefix: shop}}, {BOTH}]");
    assert_eq!(choose(&given, &[holder.clone(), newcomer.clone()], held), "shop=a PrefixTaken=b");
    assert_eq!(choose(&given, std::slice::from_ref(&newcomer), held), "shop=b");
    assert_eq!(choose(&entries, &[holder, newcomer], held), "shop=b PrefixTaken=a");
}

#[test]
fn a_name_reserves_its_prefix() {
    let all = [candidate("a/shop", 1), candidate("b/shop", 2)];
    let reserved = format!("[{BOTH}, {{namespace: c, name: shop}}]");
    assert_eq!(choose(&reserved, &all, &mut Vec::new()), "NotFound=c PrefixTaken=a PrefixTaken=b");
    let apart = format!("[{BOTH}, {{namespace: b, name: shop, prefix: other}}]");
    assert_eq!(choose(&apart, &all, &mut Vec::new()), "other=b shop=a");
}

#[test]
fn a_contested_prefix_with_no_holder_on_record_is_nobodys_until_the_spec_says() {
    let (entries, held) = (format!("[{BOTH}]"), &mut Vec::new());
    let all = [candidate("a/shop", 1), candidate("b/shop", 2)];
    assert_eq!(choose(&entries, &all, held), "PrefixTaken=a PrefixTaken=b");
    assert_eq!(choose(&entries, &all[..1], held), "PrefixTaken=a");
    let settled = format!("[{BOTH}, {{namespace: b, name: shop}}]");
    assert_eq!(choose(&settled, &all, held), "shop=b PrefixTaken=a");

    let withdrawn = [all[0].clone(), Candidate { gateways: Default::default(), ..all[1].clone() }];
    assert_eq!(choose(&entries, &withdrawn, &mut Vec::new()), "PrefixTaken=a NoConsent=b");
    let named = |more| format!("[{{namespace: a, name: shop}}, {{namespace: b, name: shop{more}}}]");
    let held = &mut Vec::new();
    assert_eq!(choose(&named(""), &all, held), "PrefixTaken=a PrefixTaken=b");
    assert_eq!(choose(&named(", prefix: shop"), &all, held), "shop=b PrefixTaken=a");
}

#[test]
fn consent_names_this_very_gateway() {
    let read = |namespace, spec: &str| Candidate::read(namespace, "shop", &yaml::<Value>(spec).to_string());
    let all = [
        read("a", "access: {clients: [{name: x, gateway: {name: company}}]}"),
        read("agents", "{upstream: 5, access: {clients: [{name: x, gateway: {name: company}}]}}"),
        read(
            "b",
            "{enabled: false, access: {clients: [{name: x, gateway: {namespace: agents, name: company}}]}}",
        ),
    ];
    let entries =
        "[{namespace: a, name: shop, prefix: x}, {name: shop}, {namespace: b, name: shop, prefix: y}]";
    assert_eq!(choose(entries, &all, &mut Vec::new()), "shop=agents NoConsent=a Disabled=b");
}

#[test]
fn selects_by_every_kind_of_requirement() {
    for (requirement, is_selected) in [
        ("key: mcp, operator: In, values: [x, company]", true),
        ("key: mcp, operator: NotIn, values: [company]", false),
        ("key: tier, operator: NotIn, values: [x]", true),
        ("key: tier, operator: Exists", false),
        ("key: tier, operator: DoesNotExist", true),
    ] {
        let entries = format!("[{{namespace: a, selector: {{matchExpressions: [{{{requirement}}}]}}}}]");
        let chosen = choose(&entries, &[candidate("a/shop", 0)], &mut Vec::new());
        assert_eq!(chosen == "shop=a", is_selected, "{requirement}");
    }
}

#[test]
fn names_fit_and_stay_as_they_were_released() {
    assert_eq!(names::name("shop", &"x".repeat(58)), format!("shop__{}", "x".repeat(58)));
    assert_eq!(names::name("shop", &"x".repeat(59)), format!("shop__{}-1816efd5", "x".repeat(49)));
    let prefix = names::default_prefix(&"long.name".repeat(20));
    let [one, other] = ["a", "b"].map(|end| names::name(&prefix, &format!("{}{end}", "é".repeat(70))));
    assert!(one != other && one.len() <= 64 && names::prefix_of(&one) == Some(&prefix), "{one}");
    assert_eq!(names::check_prefix(&prefix), Ok(()));
}

#[test]
fn prefixes_the_uris_in_an_answer_and_nothing_else() {
    let answer = |uri: &str| {
        let blocks = json!([{"uri": uri}, {"resource": {"uri": uri}}, {"text": "a://b"}, 5]);
        json!({"result": {"content": blocks, "messages": [{"content": {"uri": uri}}], "structuredContent": {"uri": "a://b"}}})
    };
    let mut given = answer("a://b");
    names::prefix_uris("shop", &mut given);
    assert_eq!(given, answer("outrigger://shop/a://b"));
}

#[test]
fn every_uri_leads_back_to_its_member() {
    for own in ["a://b", "ui://b/c?d", "ui:///b", "ui://", "UI://b", "outrigger://other/ui://b"] {
        for uri in [names::uri("shop", own), names::full_uri("shop", own)] {
            assert_eq!(names::split_uri(&uri), Some(("shop", own.into())), "{uri}");
        }
    }
    for own in ["ui://b/c", "UI:/b/c", " u\ti://b/c", "%2575i%3A//b/c"] {
        assert_eq!(names::app_alias("shop", own).as_deref(), Some("ui://shop/b/c"), "{own}");
    }
    assert_eq!(names::app_alias("shop", "gui://b/c"), None);
}

#[test]
fn each_mistake_in_a_gateway_has_its_path() {
    let spec = "
        upstream: {url: 'http://127.0.0.1'}
        connections:
          - {name: a, prefix: a__b}
          - {selector: {matchLabel: {a: b}}, prefix: a}
          - {namespace: A}
        access: {clients: [{name: a, gateway: {name: other}}]}";
    let object = json!({"kind": "McpGateway", "metadata": {"name": "g"}, "spec": yaml::<Value>(spec)});
    let found = Connection::read(&object).check();
    let mut paths = Vec::from_iter(found.into_iter().map(|problem| problem.path));
    paths.sort();
    let expected = [
        "spec.access.clients[0].gateway",
        "spec.connections[0].prefix",
        "spec.connections[1].prefix",
        "spec.connections[1].selector.matchLabel",
        "spec.connections[2]",
        "spec.connections[2].namespace",
        "spec.upstream",
    ];
    assert_eq!(paths, expected);
}
