use outrigger_spec::checked;
use serde_json::json;

use super::*;

/// The policy of a connection `retail/shop` whose spec is `yaml`.
pub(crate) fn policy_of(yaml: &str) -> Policy {
    let access = outrigger_testing::yaml::<serde_json::Value>(yaml).get("access").cloned();
    let access = access.map(|access| serde_json::from_value(access).unwrap()).unwrap_or_default();
    checked("spec.access", |at| Some(Policy::compile(&access, "retail", "shop", at))).unwrap()
}

const TOOLS: [&str; 5] = ["ping", "list_orders", "get_order", "refund", "wipe"];

fn policy() -> Policy {
    let access = "
        access:
          public: {tools: [ping]}
          roles: [{name: reader, tools: ['list_*', 'get_*'], resources: ['kb://*']}]
          clients:
            - {name: cursor, apiKeyRef: {name: keys, key: cursor}, roles: [reader]}
            - {name: agent, serviceAccount: {name: stock}, tools: ['*']}
            - {name: support, claims: {groups: support, org.verified: true}, tools: [refund]}
            - {name: scoped, claims: {scope: 'orders:read'}, tools: [get_order]}
          oidc: {issuer: 'https://login.example', audience: shop, rolesClaim: realm.roles}
          allowedOrigins: ['HTTPS://App.Example:443/']";
    policy_of(access)
}

fn granted(caller: &Caller) -> String {
    TOOLS.into_iter().filter(|tool| caller.may(Kind::Tool, tool)).collect::<Vec<_>>().join(" ")
}

#[test]
fn grants_a_token_what_its_claims_earn() {
    for (claims, expected) in [
        (json!({"sub": "a"}), "ping"),
        (json!({"groups": ["staff", "support"], "org": {"verified": true}}), "ping refund"),
        (json!({"groups": "support"}), "ping"),
        (json!({"groups": "support-2", "org": {"verified": true}}), "ping"),
        (json!({"scope": "openid orders:read"}), "ping get_order"),
        (json!({"realm": {"roles": ["reader", "unknown"]}}), "ping list_orders get_order"),
        (json!({"roles": ["reader"]}), "ping"),
        (json!({"permissions": {"shop": ["wipe"]}}), "ping wipe"),
        (json!({"permissions": {"retail/shop": ["*"]}}), "ping list_orders get_order refund wipe"),
        (json!({"permissions": {"helpdesk": ["*"], "other/shop": ["*"], "*": ["*"]}}), "ping"),
        (json!({"permissions": ["*"]}), "ping"),
        (json!({"sub": "system:serviceaccount:retail:stock"}), "ping"),
    ] {
        assert_eq!(granted(&policy().token_holder(claims.as_object().unwrap())), expected, "{claims}");
    }
}

#[test]
fn reaches_claims_whose_keys_hold_dots() {
    let access = "
        access:
          roles: [{name: reader, tools: [get_order]}]
          clients:
            - {name: nested, claims: {resource_access: {shop.example.com: {roles: admin}}}, tools: [wipe]}
            - {name: dotted, claims: {'https://example.com/app.plan': gold}, tools: [refund]}
          oidc: {issuer: 'https://login.example', audience: shop, rolesClaim: resource_access.shop.example.com.roles}";
    let policy = policy_of(access);
    for (claims, expected) in [
        (json!({"resource_access": {"shop.example.com": {"roles": ["admin", "reader"]}}}), "get_order wipe"),
        (json!({"resource_access": {"shop": {}, "shop.example.com": {"roles": ["reader"]}}}), "get_order"),
        (json!({"resource_access": {"shop.example.org": {"roles": ["admin", "reader"]}}}), ""),
        (json!({"https://example.com/app": {"plan": "gold"}}), "refund"),
        (json!({"https://example.com/app": {"plan": "free"}}), ""),
    ] {
        assert_eq!(granted(&policy.token_holder(claims.as_object().unwrap())), expected, "{claims}");
    }
}

#[test]
fn a_service_account_is_known_by_namespace_and_name() {
    assert_eq!(granted(&policy().service_account("system:serviceaccount:retail:stock")), TOOLS.join(" "));
    assert_eq!(granted(&policy().service_account("system:serviceaccount:other:stock")), "ping");
}

#[test]
fn a_service_account_may_be_a_glob() {
    let access = "
        access:
          clients:
            - {name: neighbours, serviceAccount: {name: '*'}, tools: [ping]}
            - {name: stock, serviceAccount: {name: stock}, tools: [refund]}
            - {name: teams, serviceAccount: {namespace: 'team-*', name: agent}, tools: [get_order]}
            - {name: auditors, serviceAccount: {namespace: '*', name: audit}, tools: [list_orders]}";
    let policy = policy_of(access);
    for (subject, expected) in [
        ("system:serviceaccount:retail:any", "ping"),
        ("system:serviceaccount:retail:stock", "ping refund"),
        ("system:serviceaccount:other:any", ""),
        ("system:serviceaccount:team-a:agent", "get_order"),
        ("system:serviceaccount:team-a:other", ""),
        ("system:serviceaccount:other:audit", "list_orders"),
        ("system:node:retail:audit", ""),
    ] {
        assert_eq!(granted(&policy.service_account(subject)), expected, "{subject}");
    }
    assert_eq!(policy.service_account("system:serviceaccount:retail:stock").name(), "stock");
}

#[test]
fn a_grant_of_one_kind_gives_nothing_of_another() {
    let policy = policy();
    let (_, cursor) = policy.key_holders().next().unwrap();
    assert_eq!(granted(&cursor), "ping list_orders get_order");
    assert!(cursor.may(Kind::Resource, "kb://articles/1"));
    assert!(!cursor.may(Kind::Resource, "list_orders") && !cursor.may(Kind::Prompt, "ping"));
    assert!(!policy.service_account("system:serviceaccount:retail:stock").may_use_everything());
}

#[test]
fn is_closed_by_default() {
    let policy = policy_of("{}");
    assert!(!policy.admits_anonymous());
    assert_eq!(granted(&policy.anonymous()), "");
}

#[test]
fn compares_origins_as_browsers_write_them() {
    let allowed = ["https://app.example", "http://app.example", "https://app.example:8443", "null"];
    assert_eq!(allowed.map(|origin| policy().allows_origin(origin)), [true, false, false, false]);
}
