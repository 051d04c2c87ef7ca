//! Calls that wait for a person. `tests/interop` has a real browser, a real service and the test of faults.

mod routes;
mod staleness;

use std::time::Duration;

use futures::future::join_all;

use super::{browser::attribute, *};
use crate::support::refunds::{Fate, Refunds};

const SHOP: &str = "
tools:
  - {name: get_order, request: {path: '/orders/{id}'}, arguments: [{name: id, type: integer, required: true}], cache: {ttl: 1h}}
  - {name: list, request: {path: /refunds}}
  - name: refund
    description: Pays back.
    request: {method: POST, path: /refunds}
    arguments: [{name: order, type: integer}, {name: amount, type: integer}, {name: card}, {name: note}]
  - {name: close, request: {method: POST, path: /close}, confirm: true}
access:
  rules:
    - name: large
      tools: [refund]
      approval:
        when: $args.amount > 100
        by: {claims: {groups: staff}}
        preview: {tool: get_order, arguments: '{id: $args.order}'}";

/// Staff may approve, and [`KEY`] is an agent's.
struct Desk {
    company: Company,
    service: Refunds,
    gateway: Sidecar,
}

impl Desk {
    async fn start() -> Self {
        Self::with(|_| ()).await
    }

    async fn with(adjust: impl FnOnce(&mut Company)) -> Self {
        let service = Refunds::start().await;
        let mut company = Company::new(&service.server.url, SHOP).await;
        company.provider.state.lock().outsiders.push("eve".into());
        adjust(&mut company);
        Self { gateway: company.serve().await, company, service }
    }

    fn browser(&self, name: &str) -> Browser {
        Browser::new(name, &[&self.gateway])
    }

    async fn ask(&self) -> String {
        ask(&self.gateway, json!({"order": 7, "amount": 500})).await
    }

    async fn get(&self, id: &str) -> Answer {
        self.gateway.call("get_approval", json!({"id": id})).await
    }

    async fn state(&self, id: &str) -> Value {
        ticket(&self.get(id).await)["state"].take()
    }

    async fn reload(&self) {
        self.gateway.rewrite(&self.company.file()).await;
        // The gateway and its member load one after the other, and the gateway then lists again.
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

fn ticket(answer: &Answer) -> Value {
    answer.result()["_meta"]["mcp.outrigger.dev/approval"].take()
}

async fn ask(agent: &Client, arguments: Value) -> String {
    let answer = agent.call("shop__refund", arguments).await;
    assert_eq!(
        [&ticket(&answer)["state"], &answer.outcome()["write"]],
        ["pending", "notSent"],
        "{}",
        answer.body
    );
    ticket(&answer)["id"].as_str().unwrap().into()
}

impl Browser {
    async fn review(&self, id: &str) -> Answer {
        self.open(&format!("{BASE}/approvals/{id}")).await
    }

    async fn press_approve(&self, page: &Answer) -> Answer {
        self.submit(page, &[("decision", "approve"), ("seen", attribute(page, r#"name="seen" value=""#))])
            .await
    }

    async fn approve(&self, id: &str) -> Answer {
        self.press_approve(&self.review(id).await).await
    }
}

fn rule(company: &mut Company) -> &mut Value {
    &mut company.shop["spec"]["access"]["rules"][0]["approval"]
}

#[tokio::test]
async fn an_agent_asks_someone_approves_and_the_write_is_made_once() {
    let webhook = Upstream::new(|seen| reply(if seen.number == 0 { 503 } else { 200 }, &[], "")).await;
    let desk = Desk::with(|company| {
        company.secrets.insert("hook", format!("{}/hook\n", webhook.url));
        company.gateway["spec"]["approvals"] = yaml("webhookRef: {name: people, key: hook}");
    })
    .await;
    assert!(desk.gateway.tool_names().await.contains(&"get_approval".into()));
    desk.gateway.call("shop__refund", json!({"order": 7, "amount": 100})).await.text();

    let arguments = json!({"order": 7, "amount": 500, "note": "<b>urgent</b>"});
    let asked = desk.gateway.call("shop__refund", arguments.clone()).await;
    let (id, link) = (ticket(&asked)["id"].as_str().unwrap().to_owned(), link_in(&asked.failure()));
    assert_eq!(ticket(&asked), json!({"id": id, "url": link, "state": "pending"}));
    assert_eq!(ask(&desk.gateway, json!({"note": "<b>urgent</b>", "amount": "500", "order": 7})).await, id);
    webhook.received(2).await;
    let text = format!("key:test asks to run shop__refund. Approve or reject it: {link}");
    assert_eq!(webhook.last().text(), json!({"text": text}).to_string());

    let ada = desk.browser("ada");
    assert_contains(ada.open(&format!("{BASE}/approvals")).await.body, &link);
    let page = ada.open(&link).await;
    for shown in [
        "key:test",
        "Pays back.",
        "<del><code>900</code></del>",
        "<ins><code>500</code></ins>",
        "&#60;b&#62;urgent",
        "4111",
    ] {
        assert_contains(&page.body, shown);
    }
    assert_eq!(desk.service.sent(), 1);

    let waiting = desk.gateway.call("get_approval", json!({"id": id, "wait": 50}));
    let (result, decided) = tokio::join!(waiting, ada.press_approve(&page));
    assert_contains(decided.body, "ada@example.com approved it, and the call was made.");
    assert_contains(result.text(), r#"{"refund":2,"#);
    assert_eq!([&ticket(&result)["state"], &result.outcome()["write"]], ["done", "made"]);
    assert_eq!(desk.service.state.lock().made[1], arguments);
    assert_eq!(ada.press_approve(&page).await.status, 409);
    assert_contains(ada.open(&format!("{BASE}/approvals")).await.body, "badge done");

    let lines = eventually("the write's lines", async || {
        let own = desk
            .gateway
            .audit(1)
            .await
            .into_iter()
            .filter(|it| it["approval"] == id && it["tool"] != "get_order");
        let all = Vec::from_iter(own.map(|it| {
            format!("{} {} {} {}", it["outcome"], it["identity"], it["approver"], it["write"])
                .replace('"', "")
        }));
        (all.len() >= 9).then_some(all)
    });
    let (asked, reviewed) = ("approval_required key:test null notSent", "reviewed key:test oidc:ada null");
    let made = "success key:test oidc:ada made";
    assert_eq!(
        lines.await,
        [asked, asked, reviewed, reviewed, "approved oidc:ada oidc:ada null", made, made, reviewed, reviewed]
    );
    let state = std::fs::read(desk.company.folder.path().join("state")).unwrap();
    assert!(!String::from_utf8_lossy(&state).contains("urgent"));
    assert_eq!((desk.service.sent(), webhook.seen().len()), (2, 2));
}

#[tokio::test]
async fn an_agent_that_only_repeats_its_call_keeps_getting_the_result_until_it_has_collected_it() {
    let desk = Desk::start().await;
    let id = desk.ask().await;
    desk.browser("ada").approve(&id).await;
    for _ in 0..2 {
        let repeat = desk.gateway.call("shop__refund", json!({"order": 7, "amount": 500})).await;
        assert_contains(repeat.text(), r#""refund":1"#);
    }
    desk.get(&id).await.text();
    let second = desk.ask().await;
    assert_ne!(second, id);
    assert_contains(desk.browser("bob").review(&second).await.body, "The same call was approved before");
    assert_eq!(desk.service.sent(), 1);
}

#[tokio::test]
async fn a_rejection_reaches_the_agent_with_its_reason_and_a_request_expires() {
    let mut desk = Desk::start().await;
    let (id, ada) = (desk.ask().await, desk.browser("ada"));
    let page = ada.review(&id).await;
    ada.submit(&page, &[("decision", "reject"), ("reason", "Ask <Bob> first")]).await;
    assert_contains(desk.get(&id).await.failure(), "Their reason: Ask <Bob> first");
    assert_eq!((ada.press_approve(&page).await.status, desk.state(&id).await), (409, json!("rejected")));

    rule(&mut desk.company)["expires"] = "2s".into();
    desk.reload().await;
    let id = desk.ask().await;
    let page = ada.review(&id).await;
    assert_eq!(
        ticket(&desk.gateway.call("get_approval", json!({"id": id, "wait": "30s"})).await)["state"],
        "expired"
    );
    ada.press_approve(&page).await;
    assert_eq!(desk.service.sent(), 0);
}

#[tokio::test]
async fn nobody_approves_their_own_call_and_nobody_else_reads_it() {
    let desk = Desk::start().await;
    let (ada, eve) = (Person::signed_in("ada", &[&desk.gateway]).await, desk.browser("eve"));
    let (own, agents) = (ask(&ada.agent, json!({"order": 7, "amount": 501})).await, desk.ask().await);
    let page = ada.browser.review(&own).await;
    assert_contains(&page.body, "someone else must decide");
    assert!(!ada.browser.open(&format!("{BASE}/approvals")).await.body.contains(&own));

    // Her form for another request, sent to her own.
    let mut other = ada.browser.review(&agents).await;
    other.body = other.body.replace(&agents, &own);
    assert_eq!(ada.browser.press_approve(&other).await.status, 403);
    assert_eq!(eve.review(&own).await.status, 403);
    assert!(!eve.open(&format!("{BASE}/approvals")).await.body.contains("shop__refund"));
    assert_eq!(eve.press_approve(&other).await.status, 403);
    assert_contains(desk.get(&own).await.failure(), "has no request");
    assert_eq!(desk.service.sent(), 0);

    let page = desk.browser("bob").approve(&own).await;
    assert!(
        ["ada@example.com", "Desktop", "the call was made"].iter().all(|it| page.body.contains(it)),
        "{}",
        page.body
    );
}

#[tokio::test]
async fn of_approvers_who_click_at_once_one_decides() {
    let desk = Desk::start().await;
    let id = desk.ask().await;
    let browsers = ["ada", "bob", "cy", "di"].map(|name| desk.browser(name));
    let pages = join_all(browsers.iter().map(|it| it.review(&id))).await;
    let answers =
        join_all(browsers.iter().zip(&pages).map(|(browser, page)| browser.press_approve(page))).await;
    assert_eq!(answers.iter().filter(|it| it.status == 200).count(), 1);
    assert_eq!(desk.service.sent(), 1);
}

#[tokio::test]
async fn the_approver_sees_the_call_and_the_record_under_their_own_masks_at_both_hops() {
    let desk = Desk::with(|company| {
        let access = &mut company.shop["spec"]["access"];
        let gateway = json!({"namespace": "agents", "name": "company"});
        access["roles"] = json!([{"name": "agent", "tools": ["refund"]}]);
        access["clients"] =
            json!([{"name": "agent", "gateway": gateway, "claims": {"sub": "test"}, "roles": ["agent"]}]);
        access["rules"].as_array_mut().unwrap().push(yaml("{mask: [card], exceptRoles: [agent]}"));
        company.gateway["spec"]["access"]["rules"] =
            json!([yaml("{tools: [shop__get_order], mask: [owner]}")]);
    })
    .await;
    let id = ask(&desk.gateway, json!({"order": 7, "amount": 500, "card": "5500-5500"})).await;
    let page = desk.browser("ada").review(&id).await.body;
    assert!(
        page.contains("900") && ["4111&", "5500-5500", "bob&"].iter().all(|it| !page.contains(it)),
        "{page}"
    );
    assert_contains(desk.browser("ada").approve(&id).await.body, "the call was made");
    assert_contains(desk.get(&id).await.text(), "4111");
}

#[tokio::test]
async fn each_ending_of_an_approved_write_is_reported_as_it_is() {
    let desk = Desk::with(|company| company.shop["spec"]["tools"][2]["timeout"] = "500ms".into()).await;
    let ada = desk.browser("ada");
    for (amount, fate, state, write) in [
        (201, Fate::Refuses(403), "done", json!("notSent")),
        (202, Fate::Refuses(429), "pending", json!("notSent")),
        (203, Fate::MadeAndFails, "unknown", json!("unknown")),
    ] {
        let id = ask(&desk.gateway, json!({"order": 7, "amount": amount})).await;
        desk.service.next(fate);
        ada.approve(&id).await;
        let answer = desk.get(&id).await;
        answer.failure();
        assert_eq!(
            [&ticket(&answer)["state"], &answer.outcome()["write"]],
            [&json!(state), &write],
            "{}",
            answer.body
        );
    }
    // The unknown write is not even offered for approval again.
    let repeat = desk.gateway.call("shop__refund", json!({"order": 7, "amount": 203})).await;
    assert_eq!((&repeat.outcome()["cause"], ticket(&repeat)), (&json!("repeated"), Value::Null));

    // An answer that comes after the tool's timeout still counts.
    let id = desk.ask().await;
    desk.service.next(Fate::Slow);
    let release = async {
        desk.service.has_received(4).await;
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_contains(desk.get(&id).await.failure(), "being sent");
        desk.service.release();
    };
    tokio::join!(ada.approve(&id), release);
    assert_eq!(desk.state(&id).await, "done");
}

#[tokio::test]
async fn an_unknown_request_gives_way_to_a_new_one_only_if_a_check_shows_that_it_was_not_made() {
    let desk = Desk::with(|it| {
        it.shop["spec"]["tools"][2]["once"] = yaml("check: {tool: list, made: 'length > 0'}")
    })
    .await;
    let (ada, first) = (desk.browser("ada"), desk.ask().await);
    desk.service.next(Fate::Refuses(502));
    ada.approve(&first).await;
    let second = desk.ask().await;
    assert_ne!(second, first);
    desk.service.next(Fate::MadeAndFails);
    ada.approve(&second).await;
    let repeat = async || desk.gateway.call("shop__refund", json!({"order": 7, "amount": 500})).await;
    assert_contains(repeat().await.text(), "was made");
    // That answer may have been lost.
    assert_eq!([&ticket(&repeat().await)["id"], &desk.state(&second).await], [&*second, "unknown"]);
}

#[tokio::test]
async fn a_caller_has_a_limit_on_waiting_requests_and_on_their_size() {
    let desk = Desk::start().await;
    let large = desk.gateway.call("shop__refund", json!({"amount": 500, "note": "x".repeat(300_000)})).await;
    assert_contains(large.failure(), "its arguments have more than");
    let mut ids = Vec::new();
    for batch in (101..201).step_by(10) {
        ids.extend(
            join_all(
                (batch..batch + 10).map(|amount| ask(&desk.gateway, json!({"order": 7, "amount": amount}))),
            )
            .await,
        );
    }
    assert_contains(
        desk.gateway.call("shop__refund", json!({"amount": 500})).await.failure(),
        "100 of this caller's calls",
    );
    ask(&Person::signed_in("bob", &[&desk.gateway]).await.agent, json!({"amount": 500})).await;
    desk.browser("ada").approve(&ids[50]).await;
    let equal = join_all((0..5).map(|_| desk.ask())).await;
    assert!(equal.iter().all(|id| *id == equal[0]));
}

#[tokio::test]
async fn confirm_gives_a_client_that_cannot_ask_a_link_for_its_own_user() {
    let desk = Desk::start().await;
    assert_contains(desk.gateway.call("shop__close", json!({})).await.failure(), "cannot ask");
    let ada = Person::signed_in("ada", &[&desk.gateway]).await;
    let asking = ada.agent.modern(json!({"elicitation": {}})).call("shop__close", json!({})).await;
    assert_eq!(asking.result()["resultType"], "input_required");

    let asked = ada.agent.modern(json!({})).call("shop__close", json!({})).await;
    assert_contains(asked.failure(), "Ask the user to confirm it");
    let id = ticket(&asked)["id"].as_str().unwrap().to_owned();
    assert_eq!(desk.browser("bob").review(&id).await.status, 403);
    ada.browser.approve(&id).await;
    let result = ada.agent.modern(json!({})).call("get_approval", json!({"id": id})).await;
    assert_eq!([&result.result()["resultType"], &result.outcome()["write"]], ["complete", "made"]);
    assert_eq!(desk.service.sent(), 1);
}

#[tokio::test]
async fn two_people_who_are_each_in_many_groups_fit_in_one_token() {
    let desk = Desk::start().await;
    let roles = Vec::from_iter((0..220).map(|number| format!("{number:036}")));
    desk.company.provider.state.lock().claims = json!({"roles": roles});
    let id = ask(&Person::signed_in("bob", &[&desk.gateway]).await.agent, json!({"order": 7, "amount": 500}))
        .await;
    assert_contains(desk.browser("ada").approve(&id).await.body, "the call was made");
}
