use crate::testing::connection;

#[test]
fn warns_of_a_placeholder_that_nothing_fills() {
    let catalog = connection("tools: [{name: t, request: {path: /x, headers: {X-A: '{tenant}'}}}]").catalog();
    assert_eq!(
        catalog.unwrap().warnings[0].to_string(),
        "spec.tools[0].request.headers.X-A: {tenant} is sent as it stands, since no argument has that name"
    );
}
