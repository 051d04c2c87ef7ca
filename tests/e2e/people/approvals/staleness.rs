//! An approved call is judged again, and runs only if all is as the approver saw it.

use super::*;

#[tokio::test]
async fn any_change_between_the_page_and_the_click_makes_the_request_stale() {
    type Change = fn(&mut Company);
    let changes: [(Change, &str); 10] = [
        (|it| it.gateway["spec"]["access"]["clients"][0]["tools"] = json!(["shop__list"]), "not granted"),
        (
            |it| it.gateway["spec"]["access"]["clients"][0]["apiKeyRef"] = yaml("{name: people, key: seal}"),
            "no longer known",
        ),
        (
            |it| it.gateway["spec"]["access"]["rules"] = json!([{"require": "$args.amount < 10"}]),
            "does not allow",
        ),
        (|it| it.shop["spec"]["access"]["rules"][0]["require"] = "false".into(), "does not allow"),
        (|it| it.shop["spec"]["access"]["clients"][0]["claims"] = json!({"sub": "other"}), "403"),
        (|it| it.shop["spec"]["tools"][2]["request"]["path"] = "/payouts".into(), "has changed"),
        (
            |it| {
                it.shop["spec"]["upstream"]["url"] =
                    format!("{}/v2", it.shop["spec"]["upstream"]["url"].as_str().unwrap()).into()
            },
            "has changed",
        ),
        (|it| drop(it.shop["spec"]["tools"].as_array_mut().unwrap().remove(2)), "unknown tool"),
        (|it| rule(it)["by"]["claims"]["groups"] = "finance".into(), "has changed"),
        (|it| it.shop["spec"]["access"]["rules"] = json!([]), "no longer needs approval"),
    ];
    let mut desk = Desk::start().await;
    let (gateway, shop, ada) = (desk.company.gateway.clone(), desk.company.shop.clone(), desk.browser("ada"));
    for (change, expected) in changes {
        let id = eventually("the tool", async || {
            ticket(
                &Some(desk.gateway.call("shop__refund", json!({"order": 7, "amount": 500})).await)
                    .filter(|it| it.body.contains("pending"))?,
            )["id"]
                .as_str()
                .map(String::from)
        })
        .await;
        let page = ada.review(&id).await;
        change(&mut desk.company);
        desk.reload().await;
        assert_contains(ada.press_approve(&page).await.body, expected);
        (desk.company.gateway, desk.company.shop) = (gateway.clone(), shop.clone());
        desk.reload().await;
        assert_eq!(desk.state(&id).await, "stale", "{expected}");
    }
    assert_eq!(desk.service.sent(), 0);
}

#[tokio::test]
async fn the_record_must_be_readable_and_as_the_approver_saw_it() {
    let desk = Desk::start().await;
    desk.gateway.call("shop__get_order", json!({"id": 7})).await.text();
    let (id, ada) = (desk.ask().await, desk.browser("ada"));
    let page = ada.review(&id).await;

    desk.service.state.lock().outage = Some(500);
    let unread = ada.press_approve(&page).await.body;
    assert!(
        unread.contains("The record cannot be shown") && !unread.contains(r#"value="approve""#),
        "{unread}"
    );
    assert_eq!(desk.state(&id).await, "pending");

    desk.service.state.lock().outage = None;
    desk.service.state.lock().order["amount"] = 400.into();
    ada.press_approve(&page).await;
    assert_contains(desk.get(&id).await.failure(), "The record has changed");
    assert_eq!((desk.state(&id).await, desk.service.sent()), (json!("stale"), 0));
    assert_contains(ada.approve(&desk.ask().await).await.body, "the call was made");
}

#[tokio::test]
async fn a_person_who_has_signed_out_asks_for_nothing() {
    let desk = Desk::start().await;
    let bob = Person::signed_in("bob", &[&desk.gateway]).await;
    let id = ask(&bob.agent, json!({"order": 7, "amount": 500})).await;
    assert_eq!(http("DELETE", &format!("{}/people?name=bob", desk.gateway.admin), &[], "").await.status, 200);
    assert_contains(desk.browser("ada").review(&id).await.body, "this sign-in has ended");
}

#[tokio::test]
async fn the_call_and_its_preview_use_the_askers_own_account() {
    let (mut company, service) = Company::with_accounts().await;
    company.shop["spec"]["access"]["rules"] =
        json!([yaml("{tools: [save], approval: {by: {claims: {groups: staff}}, preview: {tool: get}}}")]);
    let gateway = company.serve().await;
    let (bob, ada) = (Person::connected("bob", &[&gateway]).await, Browser::new("ada", &[&gateway]));
    let id = ticket(&bob.agent.call("shop__save", json!({})).await)["id"].as_str().unwrap().to_owned();
    assert_contains(ada.review(&id).await.body, "&#34;bob&#34;");
    ada.approve(&id).await;
    assert_contains(bob.agent.call("get_approval", json!({"id": id})).await.text(), r#"{"name":"bob"}"#);
    assert_eq!(service.server.seen().iter().filter(|it| it.method == "POST").count(), 1);
}
