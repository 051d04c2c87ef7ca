use crate::testing::tool;

/// What is wrong with a tool `t` that has the argument `id` and these fields.
fn problems(fields: &str) -> String {
    let upstream = "upstream: {url: 'http://127.0.0.1', secrets: {key: {name: a, key: b}}}";
    let tool = tool(&format!("{upstream}\ntools: [{{name: t, arguments: [{{name: id}}], {fields}}}]"));
    Vec::from_iter(tool.err().iter().flatten().map(ToString::to_string)).join("\n")
}

#[test]
fn refuses_what_is_out_of_reach_or_would_be_ignored() {
    let step = |name: &str, more: &str| format!("{{name: {name}, request: {{path: /}}, {more}}}");
    let steps = |first: &str, second: &str| format!("steps: [{}, {}]", step("a", first), step("b", second));
    for (fields, expected) in [
        (steps("when: $steps.b", ""), "steps[0].when: $steps.b is not a step that comes before"),
        (steps("", "when: $steps.b"), "those are: a"),
        (
            steps("", r#"arguments: [{name: x, value: '"\($steps["c"].id)"'}]"#),
            "steps[1].arguments[0].value: $steps.c",
        ),
        (
            steps("", "response: {transform: $item}"),
            "steps[1].response.transform: $item needs a step with forEach",
        ),
        (steps("", "forEach: $item"), "steps[1].forEach: $item needs"),
        (steps("response: {transform: $secrets.key}", ""), "$secrets is only for building a request"),
        (steps("when: $secrets.key", ""), "$secrets is only for building a request"),
        (steps("arguments: [{name: x, value: $secrets.kye}]", ""), "not in upstream.secrets, which has: key"),
        (steps("arguments: [{name: x, value: $cookies.a}]", ""), "$cookies needs upstream.auth.login"),
        (steps("arguments: [{name: x}]", ""), "needs a value"),
        (steps("arguments: [{name: x, value: eu}]", ""), "write fixed text as"),
        (steps("effect: write, until: {condition: .}", ""), "until: is only for reads"),
        (steps("until: {condition: ., every: 1ms}", ""), "at least 100ms"),
        (steps("effect: write", "") + ", cache: {ttl: 1s}", "cache: is only for reads"),
        (steps("effect: write", "") + ", effect: read", "cannot be read"),
        (steps("", "") + ", effect: write", "belongs on the step that writes"),
        (steps("", "") + ", request: {path: /}", "request: belongs on a step"),
        (steps("", "") + ", response: {acceptStatus: [409]}", "belongs on a step"),
        (steps("", "") + ", response: {transform: $steps.c}", "response.transform: $steps.c"),
        (format!("steps: [{0}, {0}]", step("a", "")), "another step is named"),
        (
            format!("steps: [{}]", Vec::from_iter((0..21).map(|n| step(&format!("s{n}"), ""))).join(",")),
            "at most 20",
        ),
        ("request: {path: /, body: $steps.a}".into(), "request.body: $steps.a is not a step"),
    ] {
        assert!(problems(&fields).contains(expected), "{fields}: {}", problems(&fields));
    }
}

#[test]
fn a_local_variable_or_text_may_have_the_same_name() {
    let fields = r#"request: {path: /}, response: {transform: '.[] as $item | "$secrets.x \($item)"'}"#;
    assert_eq!(problems(fields), "");
}

#[test]
fn a_tool_has_its_strongest_steps_effect_and_shows_no_computed_argument() {
    let steps = "[{name: a, request: {method: DELETE, path: /}}, {name: b, request: {path: /}}]";
    let spec =
        format!("tools: [{{name: t, arguments: [{{name: id}}, {{name: n, value: 1}}], steps: {steps}}}]");
    let definition = tool(&spec).unwrap().definition();
    assert_eq!(definition["annotations"]["destructiveHint"], true);
    assert_eq!(definition["inputSchema"]["properties"], serde_json::json!({"id": {"type": "string"}}));
}
