//! What differs between the eras on every route to a tool: structured output, and `Mcp-Param-*` headers.

use super::*;

#[tokio::test]
async fn output_that_is_no_object_is_wrapped_for_legacy_clients_after_the_rules() {
    let server = Server::start(Era::Modern).await;
    let schema = json!({"type": "array", "items": {"type": "object"}});
    server.state().tools[0]["outputSchema"] = schema.clone();
    let rows = |_: &Value| json!({"content": [], "structuredContent": [{"team": "red"}, {"team": "blue"}]});
    server.state().script.insert("tools/call", Scripted::Result(rows));
    let rules = json!([{"name": "own", "keep": ".team == \"red\""}]);
    let serve = async |spec: &str| {
        let mut spec = gateway(spec);
        spec["spec"]["access"]["rules"] = rules.clone();
        Sidecar::serve(&file(&[&spec, &relay("wiki", &server)])).await
    };
    let wiki = alone(&server.url, &format!("access: {{rules: {rules}}}")).await;
    let (company, searching) = (serve("").await, serve("discovery: search").await);

    let wrapped = json!({"type": "object", "properties": {"result": schema}, "required": ["result"]});
    let kept = json!([{"team": "red"}]);
    for (era, schema, value) in
        [(Era::Modern, &schema, &kept), (Era::Legacy, &wrapped, &json!({"result": kept}))]
    {
        let speaking =
            |client: &Client| if era == Era::Modern { client.modern(json!({})) } else { client.clone() };
        for (client, name) in [(speaking(&wiki), "echo"), (speaking(&company), "wiki__echo")] {
            assert_eq!(&client.tools().await[0]["outputSchema"], schema);
            assert_eq!(&client.call(name, json!({})).await.result()["structuredContent"], value);
        }
        let (client, named) = (speaking(&searching), json!({"name": "wiki__echo"}));
        assert_eq!(&client.call("describe_tool", named.clone()).await.value()["outputSchema"], schema);
        assert_eq!(&client.call("call_write_tool", named).await.result()["structuredContent"], value);
    }
}

#[tokio::test]
async fn a_rest_tools_output_schema_has_no_boolean_for_a_property() {
    let tools =
        "tools: [{name: t, request: {path: /x}, outputSchema: {type: object, properties: {a: true}}}]";
    let sidecar = Sidecar::start(&Upstream::ok().await, tools).await;
    assert_eq!(sidecar.tools().await[0]["outputSchema"]["properties"]["a"], json!({}));
}

#[tokio::test]
async fn parameter_headers_are_checked_on_every_kind_of_connection() {
    let upstream = Upstream::ok().await;
    let (legacy, modern) = (Server::start(Era::Legacy).await, Server::start(Era::Modern).await);
    let rest = "tools: [{name: echo, request: {path: /x}, arguments: [{name: count, type: integer, schema: {x-mcp-header: Count}}]}]";
    let members = [member("retail/shop", &upstream.url, rest), relay("old", &legacy), relay("new", &modern)];
    let company = Sidecar::serve(&file(&[&gateway(""), &members[0], &members[1], &members[2]])).await;
    let (shop, old, new) =
        (Sidecar::start(&upstream, rest).await, alone(&legacy.url, "").await, alone(&modern.url, "").await);
    let direct = [&shop, &old, &new].map(|sidecar| (sidecar, "echo"));
    for (sidecar, name) in
        direct.into_iter().chain(["shop__echo", "old__echo", "new__echo"].map(|it| (&company, it)))
    {
        let (client, three) = (sidecar.modern(json!({})), json!({"count": 3}));
        let sending = |value| client.header("Mcp-Param-Count", value);
        for (client, arguments) in [
            (&client, &three),
            (&sending("4"), &three),
            (&sending("=?base64?Mw?="), &three),
            (&sending("3"), &json!({})),
        ] {
            let answer = client.call(name, arguments.clone()).await;
            assert_eq!((answer.refusal(), &answer.json()["id"]), ((400, -32020), &json!(1)), "{name}");
            assert_contains(answer.body, "mcp-param-count");
        }
        for client in [&sending("3.0"), &sending("=?base64?Mw==?="), &sidecar.header("mcp-param-count", "4")]
        {
            client.call(name, three.clone()).await.text();
        }
        client.header("mcp-param-other", "x").call(name, json!({})).await.text();
    }
    let calls = modern.seen("tools/call");
    let sent = Vec::from_iter(calls.iter().map(|call| call.header("mcp-param-count")));
    assert_eq!(sent, [Some("3"), Some("3"), Some("3"), None].repeat(2));
    assert_eq!((upstream.seen().len(), legacy.seen("tools/call").len()), (8, 8));
}

#[tokio::test]
async fn a_call_through_a_search_tool_needs_no_parameter_header_and_sends_one() {
    let server = Server::start(Era::Modern).await;
    let company = Sidecar::serve(&file(&[&gateway("discovery: search"), &relay("wiki", &server)])).await;
    let call = json!({"name": "wiki__echo", "arguments": {"count": "3"}});
    company.modern(json!({})).call("call_write_tool", call).await.text();
    assert_eq!(server.last("tools/call").await.header("mcp-param-count"), Some("3"));
}
