use crate::testing::connection;

#[test]
fn warns_of_a_placeholder_that_nothing_fills() {
    let catalog = connection("tools: [{name: t, request: {path: /x, headers: {X-A: '{tenant}'}}}]").catalog();
    assert_eq!(
        catalog.unwrap().warnings[0].to_string(),
        "spec.tools[0].request.headers.X-A: {tenant} is sent as it stands, since no argument has that name"
    );
}

#[test]
fn mistakes_in_the_spec_name_their_field() {
    for (spec, expected) in [
        ("{wsdl: {path: /a}, openapi: {path: /b}}", "spec.wsdl: set at most one of openapi, wsdl"),
        ("wsdl: {}", "spec.wsdl: set exactly one of path, configMapRef"),
        (
            "wsdl: {path: /a, overrides: {a: {contentType: json}}}",
            "spec.wsdl.overrides.a.contentType: must be an XML",
        ),
        (
            "wsdl: {path: /a, usernameToken: {username: '', passwordRef: {name: a, key: b}}}",
            "spec.wsdl.usernameToken.username",
        ),
        (
            "wsdl: {path: /a, usernameToken: {username: a, passwordRef: {name: A, key: b}}}",
            "spec.wsdl.usernameToken.passwordRef.name",
        ),
    ] {
        let problems = connection(spec).check();
        assert!(problems.iter().any(|it| it.to_string().starts_with(expected)), "{problems:?}");
    }
}

#[test]
fn a_tool_needs_a_request_or_steps() {
    let problems = connection("tools: [{name: t, steps: []}]").check();
    assert_eq!(problems[0].to_string(), "spec.tools[0]: missing field `request`, or `steps`");
}
