//! The members' instructions, as a gateway passes them on.

use super::*;

/// What a client is told, which must be the same in both eras.
async fn instructions(client: &Client) -> String {
    let legacy = client.request("initialize", json!({"protocolVersion": "2025-11-25"})).await.result();
    let modern = client.modern(json!({})).request("server/discover", json!({})).await.result();
    assert_eq!(
        (&modern["instructions"], &modern["cacheScope"]),
        (&legacy["instructions"], &json!("private"))
    );
    legacy["instructions"].as_str().unwrap_or_default().into()
}

#[tokio::test]
async fn a_caller_is_told_of_the_members_that_it_may_use() {
    let (upstream, server) = (Upstream::ok().await, Server::start(Era::Legacy).await);
    server.state().instructions = Some("Pages are in Welsh.".into());
    let shop = |text: &str| member("retail/shop", &upstream.url, &format!("instructions: {text}\n{GET}"));
    let (wiki, mut spec) = (relay("wiki", &server), gateway(""));
    spec["spec"]["access"]["public"] = json!({"resources": ["wiki__menu"]});
    let company = Sidecar::serve(&file(&[&spec, &shop("Prices are in cents."), &wiki])).await;
    let section = |prefix, text| {
        format!("# {prefix}\nFor the tools and prompts whose names start with {prefix}__:\n\n{text}")
    };
    let of_wiki = section("wiki", "Pages are in Welsh.");
    assert_eq!(
        instructions(&company).await,
        format!("{}\n\n{of_wiki}", section("shop", "Prices are in cents."))
    );
    assert_eq!(instructions(&company.anonymous()).await, of_wiki);

    company.rewrite(&file(&[&spec, &shop("Prices are in euros."), &wiki])).await;
    let told = async || company.request("initialize", json!({})).await.body;
    eventually("new instructions", async || told().await.contains("euros").then_some(())).await;

    spec["spec"]["instructions"] = "Ask first.".into();
    company.rewrite(&file(&[&spec, &shop("Prices are in euros."), &wiki])).await;
    assert_eq!(instructions(&company).await, "Ask first.");
}

#[tokio::test]
async fn long_instructions_are_cut_and_the_rest_are_counted() {
    let upstream = Upstream::ok().await;
    let spec = format!("instructions: {}\n{GET}", "é".repeat(9000));
    let members = (0..10).map(|number| member(&format!("retail/m{number}"), &upstream.url, &spec));
    let all = Vec::from_iter(members.chain([gateway("")]));
    let company = Sidecar::serve(&file(&Vec::from_iter(&all))).await;
    eventually("the members", async || (company.tools().await.len() == 10).then_some(())).await;
    let told = instructions(&company).await;
    assert_eq!((told.matches('é').count(), told.matches('…').count()), (7 * 4000, 7));
    assert_contains(told, "3 more services are left out");
}
