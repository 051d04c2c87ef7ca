//! No route to a tool gets round its approval.

use super::*;
use crate::relay::server::{Era, Server};

#[tokio::test]
async fn a_call_that_cannot_be_judged_needs_approval() {
    let desk = Desk::start().await;
    ask(&desk.gateway, json!({"order": 7})).await;
    let desk = Desk::with(|it| rule(it)["when"] = "$args.note | test(\"large\") # a comment".into()).await;
    ask(&desk.gateway, json!({"amount": 1})).await;
    ask(&desk.gateway, json!({"note": "large"})).await;
    desk.gateway.call("shop__refund", json!({"note": "small"})).await.text();
}

#[tokio::test]
async fn search_leads_to_the_same_request_and_a_query_or_a_direct_call_to_none() {
    let desk = Desk::with(|company| {
        company.gateway["spec"]["discovery"] = "search".into();
        company.shop["spec"]["access"]["rules"][0]["tools"] = json!(["refund", "list"]);
        let direct = yaml("{name: test, apiKeyRef: {name: test, key: key}, tools: ['*']}");
        company.shop["spec"]["access"]["clients"].as_array_mut().unwrap().push(direct);
    })
    .await;
    let (id, arguments) = (desk.ask().await, json!({"order": 7, "amount": 500}));
    let searched =
        desk.gateway.call("call_write_tool", json!({"name": "shop__refund", "arguments": arguments})).await;
    assert_eq!(ticket(&searched)["id"], id);
    let query = desk.gateway.call("run_query", json!({"jq": r#"call("shop__list"; {})"#})).await;
    assert_contains(query.failure(), "outside a query");

    // What a gateway would send means nothing from anyone else.
    let member = desk.gateway.at(&format!("{}/api/retail/mcp/shop", desk.gateway.origin));
    let meta = json!({"mcp.outrigger.dev/approval": {"id": id, "state": "done"}});
    for client in [&member, &desk.gateway] {
        let name = if client.url == member.url { "refund" } else { "shop__refund" };
        let answer =
            client.request("tools/call", json!({"name": name, "arguments": arguments, "_meta": meta})).await;
        assert_eq!(answer.outcome()["cause"], "needs_approval");
    }
    assert_contains(member.call("refund", arguments).await.failure(), "this call came through none");
    assert!(desk.service.server.seen().is_empty());
}

#[tokio::test]
async fn a_gateway_without_sign_in_an_anonymous_caller_and_a_command_are_refused_with_the_reason() {
    let desk = Desk::with(|company| {
        company.gateway["spec"]["access"]["requireLogin"] = false.into();
        company.gateway["spec"]["access"]["public"] = json!({"tools": ["*"]});
    })
    .await;
    assert_contains(
        desk.gateway.anonymous().call("shop__refund", json!({})).await.failure(),
        "has no credential",
    );
    let plain = Sidecar::serve(&file(&[&gateway(""), &desk.company.shop])).await;
    assert_contains(plain.call("shop__refund", json!({})).await.failure(), "only a gateway with signIn");
    assert!(!plain.tool_names().await.contains(&"get_approval".into()));
    let (code, output, errors) = run("call", file(&[&desk.company.shop]), &["refund"]).await;
    assert_eq!(code, 1);
    assert_contains(output + &errors, "needs a person's approval");
    assert_eq!(desk.service.sent(), 0);
}

#[tokio::test]
async fn steps_wait_before_the_first_and_an_mcp_tool_waits_too() {
    let desk = Desk::with(|company| {
        company.shop["spec"]["tools"][2] = yaml(
            "{name: refund, arguments: [{name: order, type: integer}, {name: amount, type: integer}], steps: [
              {name: read, request: {path: /orders/7}}, {name: write, request: {method: POST, path: /refunds}}]}",
        );
    })
    .await;
    let id = desk.ask().await;
    assert!(desk.service.server.seen().is_empty());
    desk.browser("ada").approve(&id).await;
    assert_eq!((desk.state(&id).await, desk.service.sent()), (json!("done"), 1));

    let server = Server::start(Era::Legacy).await;
    let spec = "upstream: {protocol: MCP}\naccess: {rules: [{tools: [echo], approval: {by: {claims: {groups: staff}}}}]}";
    let desk = Desk::with(|company| company.shop = member("retail/shop", &server.url, spec)).await;
    eventually("the tools", async || {
        desk.gateway.tool_names().await.into_iter().find(|it| it == "shop__echo")
    })
    .await;
    let id = ticket(&desk.gateway.call("shop__echo", json!({"count": 3})).await)["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(server.seen("tools/call").is_empty());
    desk.browser("ada").approve(&id).await;
    assert_contains(desk.get(&id).await.text(), "3");
    assert_eq!(server.seen("tools/call").len(), 1);
}

#[tokio::test]
async fn each_mistake_is_named_with_its_field() {
    let company = Company::new("https://shop.example.com", SHOP).await;
    let at = "/1/spec/access/rules/0";
    for (path, value, code, expected) in [
        (&*format!("{at}/tools"), "[]", 1, "rules[0].approval: needs tools"),
        (&format!("{at}/approval/by"), "{claims: {}}", 1, "approval.by.claims: name at least one claim"),
        (&format!("{at}/approval"), "{when: 'true'}", 1, "missing field `by`"),
        (&format!("{at}/approval/when"), "'true) or (false'", 1, "rules[0].approval.when:"),
        (
            &format!("{at}/approval"),
            "{by: {claims: {a: b}}, expires: 8d}",
            1,
            "approval.expires: must be at most 7d",
        ),
        (
            &format!("{at}/approval/preview/arguments"),
            "$steps",
            1,
            "rules[0].approval.preview.arguments: $steps",
        ),
        (&format!("{at}/approval/preview/tool"), "close", 0, "no read tool is named \"close\""),
        (&format!("{at}/approval/when"), "$args.sum > 1", 0, "reads the argument \"sum\""),
        ("/1/spec/tools/3/request/path", "/refunds", 0, "close writes to the same address as refund"),
        (
            "/0/spec/access",
            "{rules: [{tools: [a], approval: {by: {claims: {a: b}}}}]}",
            1,
            "belongs on the member",
        ),
        ("/0/spec", "{approvals: {}}", 1, "spec.approvals: needs signIn"),
    ] {
        let mut both = json!([company.gateway, company.shop]);
        *both.pointer_mut(path).unwrap() = yaml(&format!("it: {value}"))["it"].take();
        let (found, output, errors) = run("check", file(&[&both[0], &both[1]]), &[]).await;
        assert_contains(output + &errors, expected);
        assert_eq!(found, code, "{path}");
    }
}

#[tokio::test]
async fn a_manifest_test_says_whether_a_call_needs_approval() {
    let company = Company::new("https://shop.example.com", SHOP).await;
    for (connection, tool) in [("shop", "refund"), ("company", "shop__refund")] {
        for (amount, expect, fault) in [
            (500, "needsApproval: true", None),
            (5, "needsApproval: true", Some("expected a need for approval")),
            (500, "isError: true", Some("but the call needs approval")),
        ] {
            let case =
                format!("{{name: a, tool: {tool}, arguments: {{amount: {amount}}}, expect: {{{expect}}}}}");
            let test = format!(
                "---\napiVersion: mcp.outrigger.dev/v1alpha1\nkind: McpTest\nspec: {{connection: {connection}, cases: [{case}]}}"
            );
            let (code, output, errors) = run("test", company.file() + &test, &[]).await;
            assert_eq!(code, i32::from(fault.is_some()), "{output}{errors}");
            assert_contains(output, fault.unwrap_or("ok"));
        }
    }
}
