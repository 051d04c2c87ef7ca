//! A write whose outcome is unknown is not sent again, on a connection and behind a gateway.

mod replicas;

use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    gateway::{file, gateway, member},
    relay::server::{Era, Scripted, Server},
    support::{
        refunds::{Fate, Refunds},
        *,
    },
};

const ARGUMENTS: &str = "arguments: [{name: order, type: integer}, {name: note, type: object}]";
const CHECK: &str = "once: {check: {tool: list, made: 'any(.order == $args.order)'}}";

/// `refund` has the fields `more`.
fn tools(more: &str) -> String {
    format!(
        "tools:
  - {{name: list, request: {{path: /refunds}}, cache: {{ttl: 1h}}}}
  - {{name: refund, request: {{method: POST, path: /refunds}}, {ARGUMENTS}, {more}}}
"
    )
}

struct Route {
    sidecar: Sidecar,
    service: Refunds,
    prefix: &'static str,
}

impl Route {
    /// The connection by itself, and then behind a gateway.
    async fn both(spec: &str) -> [Self; 2] {
        let (direct, behind) = (Refunds::start().await, Refunds::start().await);
        let company = file(&[&gateway(""), &member("retail/shop", &behind.server.url, spec)]);
        [
            Self { sidecar: Sidecar::start(&direct.server, spec).await, service: direct, prefix: "" },
            Self { sidecar: Sidecar::serve(&company).await, service: behind, prefix: "shop__" },
        ]
    }

    async fn call(&self, tool: &str, arguments: Value) -> Answer {
        self.sidecar.call(&format!("{}{tool}", self.prefix), arguments).await
    }

    async fn refund(&self) -> Answer {
        self.call("refund", json!({"order": 7})).await
    }

    /// Disconnects once the service has the write.
    async fn give_up(&self) {
        tokio::select! {
            answer = self.refund() => panic!("{answer:?}"),
            () = self.service.has_received(self.service.sent() + 1) => {}
        }
        audited(&self.sidecar, "cancelled").await;
    }
}

async fn audited(sidecar: &Sidecar, outcome: &str) -> Value {
    eventually(outcome, async || sidecar.audit(1).await.into_iter().find(|it| it["outcome"] == outcome)).await
}

#[track_caller]
fn assert_held(answer: &Answer) {
    let outcome = answer.outcome();
    assert_eq!([&outcome["cause"], &outcome["write"]], ["repeated", "unknown"], "{}", answer.body);
}

#[tokio::test]
async fn a_repeat_after_an_unknown_outcome_is_held_until_the_window_ends() {
    for route in Route::both(&tools("once: {window: 3s}")).await {
        route.service.next(Fate::MadeAndFails);
        let first = route.call("refund", json!({"order": 7, "note": {"a": 1, "b": 2}})).await;
        assert_eq!(first.outcome()["write"], "unknown");
        let repeat = route.call("refund", json!({"note": {"b": 2, "a": 1}, "order": "7"})).await;
        assert_held(&repeat);
        assert_contains(repeat.failure(), "as with list.");
        route.call("refund", json!({"order": 8})).await.text();
        assert_eq!(route.service.sent(), 2);

        sleep(Duration::from_secs(3)).await;
        route.call("refund", json!({"order": 7, "note": {"a": 1, "b": 2}})).await.text();
    }
}

#[tokio::test]
async fn a_repeat_after_a_known_outcome_is_sent_and_so_are_equal_calls_that_come_together() {
    for route in Route::both(&tools("")).await {
        route.service.next(Fate::Refuses(409));
        assert_eq!(route.refund().await.outcome()["write"], "notSent");
        assert_eq!(
            [route.refund().await.value()["refund"].take(), route.refund().await.value()["refund"].take()],
            [1, 2]
        );
        join_all((0..4).map(|_| route.refund())).await.iter().for_each(|answer| drop(answer.text()));
        assert_eq!(route.service.made(), 6);
    }
}

#[tokio::test]
async fn the_guard_is_for_one_caller_and_by_default_for_post_and_patch() {
    let service = Refunds::start().await;
    let spec = format!(
        "access: {{clients: {}}}
tools:
  - {{name: post, request: {{method: POST, path: /x}}}}
  - {{name: patch, request: {{method: PATCH, path: /x}}}}
  - {{name: put, request: {{method: PUT, path: /x}}}}
  - {{name: guarded_put, request: {{method: PUT, path: /x}}, once: {{}}}}
  - {{name: off, request: {{method: POST, path: /x}}, once: {{window: 0s}}}}
  - {{name: search, request: {{method: POST, path: /x}}, effect: read}}",
        clients(&[("ada", ""), ("bob", "")])
    );
    let sidecar = Sidecar::start(&service.server, &spec).await;
    for tool in ["post", "patch", "guarded_put", "put", "off", "search"] {
        service.next(Fate::Refuses(500));
        sidecar.bearer("ada").call(tool, json!({})).await.failure();
        // A reload forgets nothing.
        sidecar.rewrite(&manifest(&service.server.url, &format!("instructions: {tool}\n{spec}"))).await;
        sidecar.bearer("bob").call(tool, json!({})).await.text();
        let is_held = sidecar.bearer("ada").call(tool, json!({})).await.outcome()["cause"] == "repeated";
        assert_eq!(is_held, ["post", "patch", "guarded_put"].contains(&tool), "{tool}");
    }
}

#[tokio::test]
async fn a_repeat_gets_the_answer_that_came_after_the_timeout_under_the_rules() {
    let rule = "access: {rules: [{mask: [card]}], clients: [{name: test, apiKeyRef: {name: test, key: key}, tools: ['*']},
  {name: company, gateway: {namespace: agents, name: company}, tools: ['*']}]}";
    for route in Route::both(&(tools(&format!("timeout: 500ms, {CHECK}")) + rule)).await {
        route.service.next(Fate::Slow);
        let first = route.refund().await;
        assert_contains(first.failure(), "timed out after 500ms");
        assert_eq!(first.outcome()["write"], "unknown");
        // The check shows nothing, but the first request is still open.
        assert_held(&route.refund().await);

        route.service.release();
        assert_eq!(audited(&route.sidecar, "late_answer").await["write"], "made");
        let repeat = route.refund().await;
        assert_contains(repeat.text(), r#"{"refund":1,"card":"[masked]"}"#);
        assert_eq!(
            (&repeat.outcome()["write"], repeat.text().matches("not sent again").count()),
            (&json!("made"), 1)
        );
        assert_eq!(route.refund().await.value()["refund"], 2);
    }
}

#[tokio::test]
async fn a_repeat_waits_for_the_write_that_its_client_gave_up_on() {
    for route in Route::both(&tools("")).await {
        route.service.next(Fate::Slow);
        route.give_up().await;
        let release = async { (sleep(Duration::from_millis(300)).await, route.service.release()) };
        let (repeat, _) = tokio::join!(route.refund(), release);
        assert_contains(repeat.text(), r#""refund":1"#);
        assert_eq!(route.service.sent(), 1);
    }
}

#[tokio::test]
async fn so_does_one_whose_client_gave_up_without_a_word() {
    for route in Route::both(&tools("")).await {
        route.service.next(Fate::Slow);
        let later = async |seconds| {
            (route.service.has_received(1).await, sleep(Duration::from_secs_f32(seconds)).await)
        };
        let repeat = async { (later(1.1).await, route.refund().await).1 };
        let (first, repeat, _) =
            tokio::join!(route.refund(), repeat, async { (later(3.0).await, route.service.release()) });
        assert_contains(repeat.text(), &first.text());
        assert_eq!(route.service.sent(), 1);
    }
}

#[tokio::test]
async fn a_cancelled_write_is_answered_at_once_and_one_that_was_queued_is_never_sent() {
    let service = Refunds::start().await;
    let sidecar =
        Sidecar::start(&service.server, &format!("upstream: {{maxConcurrent: 1}}\n{}", tools(""))).await;
    let cancelled = async |order: u8| {
        let call = json!({"jsonrpc": "2.0", "id": order, "method": "tools/call", "params": {"name": "refund", "arguments": {"order": order}}});
        let cancel = async {
            service.has_received(1).await;
            loop {
                sleep(Duration::from_millis(100)).await;
                sidecar.post(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": order}})).await;
            }
        };
        tokio::select! { answer = sidecar.post(call) => assert_contains(answer.body, "cancelled"), () = cancel => {} }
    };
    service.next(Fate::Slow);
    cancelled(1).await;
    cancelled(2).await;
    service.release();
    assert_contains(sidecar.call("refund", json!({"order": 1})).await.text(), "not sent again");
    assert_eq!(sidecar.call("refund", json!({"order": 2})).await.value()["refund"], 2);
    assert_eq!(service.sent(), 2);
}

#[tokio::test]
async fn a_check_says_whether_it_was_made_and_sends_it_only_if_not() {
    // Neither the cache nor a rule may hide the refund from the check.
    let rule = "access: {rules: [{tools: [list], keep: 'false'}], clients: [{name: test, apiKeyRef: {name: test, key: key},
  tools: ['*']}, {name: company, gateway: {namespace: agents, name: company}, tools: [refund]}]}";
    for route in Route::both(&(tools(CHECK) + rule)).await {
        route.service.next(Fate::Refuses(502));
        route.refund().await.failure();
        route.service.next(Fate::MadeAndFails);
        assert_contains(route.refund().await.failure(), "504");

        route.service.state.lock().outage = Some(500);
        let unchecked = route.refund().await;
        assert_held(&unchecked);
        assert_contains(unchecked.failure(), "The check failed");
        route.service.state.lock().outage = None;

        let repeat = route.refund().await;
        assert_contains(repeat.text(), "was made");
        assert_eq!(
            (&repeat.outcome()["write"], route.service.sent(), route.service.made()),
            (&json!("made"), 2, 1)
        );
        assert_eq!(route.refund().await.value()["refund"], 2);
    }
}

#[tokio::test]
async fn a_check_also_settles_a_write_that_never_answers() {
    for route in Route::both(&tools(&format!("timeout: 500ms, {CHECK}"))).await {
        route.service.next(Fate::MadeAndSlow);
        route.refund().await.failure();
        assert_contains(route.refund().await.text(), "was made");
        assert_eq!(route.refund().await.value()["refund"], 2);
    }
}

#[tokio::test]
async fn a_check_that_is_not_sure_sends_nothing() {
    let partial = "limits: {resultBytes: 256}\n".to_owned();
    for (spec, list) in [
        (tools("once: {check: {tool: list, made: '.found'}}"), json!({})),
        (
            partial + &tools("once: {check: {tool: list, made: '.results | length > 0'}}"),
            json!({"results": [], "next": "/refunds?page=2"}),
        ),
    ] {
        let upstream =
            Upstream::new(move |seen| if seen.method == "GET" { json(&list) } else { reply(500, &[], "") })
                .await;
        let sidecar = Sidecar::start(&upstream, &spec).await;
        sidecar.call("refund", json!({})).await.failure();
        assert_held(&sidecar.call("refund", json!({})).await);
    }
}

#[tokio::test]
async fn a_service_that_takes_a_key_gets_the_repeat_with_the_same_one() {
    let spec = "tools: [{name: refund, request: {method: POST, path: /refunds},
  arguments: [{name: order, type: integer}, {name: Idempotency-Key, in: header, value: $idempotencyKey}]}]";
    for route in Route::both(spec).await {
        // The 409 is such a service's answer while the first is still under way.
        route.service.next(Fate::MadeAndFails);
        route.service.next(Fate::Refuses(409));
        route.refund().await.failure();
        assert_eq!(
            route.refund().await.failure().matches("an equal call before it had an unknown outcome").count(),
            1
        );
        route.refund().await.text();
        route.refund().await.text();
        let keys = Vec::from_iter(
            route.service.server.seen().iter().map(|it| it.header("idempotency-key").unwrap().to_owned()),
        );
        assert_eq!(Vec::from_iter(keys.iter().map(|key| *key == keys[0])), [true, true, true, false]);
        assert_eq!(keys[0].len(), 36);
    }
}

#[tokio::test]
async fn a_late_step_says_what_was_written_and_no_write_starts_after_the_deadline() {
    let step = |name| format!("{{name: {name}, request: {{method: POST, path: /{name}}}}}");
    let steps = ["first", "second", "third"].map(step).join(", ");
    for route in
        Route::both(&format!("tools: [{{name: refund, timeout: 1s, {ARGUMENTS}, steps: [{steps}]}}]")).await
    {
        route.service.next(Fate::Slow);
        route.service.release();
        route.service.next(Fate::Slow);
        let first = route.refund().await.failure();
        assert!(
            first.contains("Step second failed") && first.contains("nothing was undone: first."),
            "{first}"
        );
        route.service.release();
        audited(&route.sidecar, "late_answer").await;
        assert_contains(route.refund().await.failure(), "nothing was undone: first, second.");
        assert_eq!(route.service.sent(), 2);
    }
}

#[tokio::test]
async fn a_write_that_was_cancelled_before_it_was_sent_is_not_sent_and_holds_nothing_back() {
    let steps = "[{name: read, request: {method: POST, path: /x}, effect: read}, {name: write, request: {method: POST, path: /y}}]";
    for route in Route::both(&format!("tools: [{{name: refund, {ARGUMENTS}, steps: {steps}}}]")).await {
        route.service.next(Fate::Slow);
        route.give_up().await;
        eventually("the member's line", async || {
            route.sidecar.audit(1).await.into_iter().find(|it| it["write"] == "notSent")
        })
        .await;
        route.refund().await.text();
        assert_eq!(
            Vec::from_iter(route.service.server.seen().iter().map(|it| it.target.clone())),
            ["/x", "/x", "/y"]
        );
    }
}

#[tokio::test]
async fn a_check_never_runs_several_writes_again() {
    let steps =
        "[{name: a, request: {method: POST, path: /x}}, {name: b, request: {method: POST, path: /y}}]";
    let spec = tools(CHECK).replace("request: {method: POST, path: /refunds}", &format!("steps: {steps}"));
    for route in Route::both(&spec).await {
        route.service.next(Fate::Slow);
        route.service.release();
        route.service.next(Fate::Refuses(502));
        route.refund().await.failure();
        assert_contains(route.refund().await.failure(), "some of its steps may have written");
        assert_eq!(route.service.sent(), 2);
    }
}

#[tokio::test]
async fn a_write_that_hangs_through_its_window_is_repeated_with_the_same_key() {
    let spec =
        "tools: [{name: refund, request: {method: POST, path: /refunds}, timeout: 200ms, once: {window: 3s},
  arguments: [{name: order, type: integer}, {name: key, in: header, value: $idempotencyKey}]}]";
    for route in Route::both(spec).await {
        route.service.next(Fate::Slow);
        route.refund().await.failure();
        sleep(Duration::from_millis(3500)).await;
        route.refund().await.text();
        let seen = route.service.server.seen();
        assert_eq!(seen[0].header("key"), seen[1].header("key"));
    }
}

#[tokio::test]
async fn a_drain_waits_for_a_write_whose_client_has_left() {
    let [mut route, _] = Route::both(&tools("")).await;
    route.service.next(Fate::Slow);
    route.give_up().await;
    route.sidecar.terminate();
    route.sidecar.logs("draining").await;
    sleep(Duration::from_millis(200)).await;
    route.service.release();
    route.sidecar.exited().await;
    assert_eq!(audited(&route.sidecar, "late_answer").await["write"], "made");
}

#[tokio::test]
async fn an_mcp_tool_and_an_imported_one_take_once_from_their_overrides() {
    let server = Server::start(Era::Modern).await;
    server.state().script.insert("tools/call", Scripted::Status(502));
    let spec = "upstream: {protocol: MCP}\nmcp: {overrides: {echo: {once: {}}}}";
    let company = Sidecar::serve(&file(&[&gateway(""), &member("retail/shop", &server.url, spec)])).await;
    eventually("the tools", async || company.tools().await.pop()).await;
    assert!(!json!(company.tools().await).to_string().contains("outrigger.dev/once"));
    company.call("shop__echo", json!({})).await.failure();
    assert_held(&company.call("shop__echo", json!({})).await);
    assert_eq!(server.seen("tools/call").len(), 1);

    let ok = json!({"responses": {"200": {"description": ""}}});
    let document = json!({"openapi": "3.0.0", "info": {"title": "", "version": ""}, "paths": {"/x": {"get": ok, "put": ok}}});
    let upstream =
        Upstream::new(move |seen| if seen.method == "GET" { json(&document) } else { reply(500, &[], "") })
            .await;
    let sidecar =
        Sidecar::start(&upstream, "openapi: {path: /api.json, include: [{methods: [GET, PUT]}], overrides: {'*': {once: {window: 1h}}}}").await;
    let names = sidecar.tool_names().await;
    assert_eq!(names.len(), 2);
    sidecar.call(&names[1], json!({})).await.failure();
    assert_held(&sidecar.call(&names[1], json!({})).await);
}

#[tokio::test]
async fn each_mistake_is_named_with_its_field() {
    for (more, expected) in [
        ("once: {window: soon}", "tools[1].once.window: \"soon\" is not a duration"),
        ("once: {window: 25h}", "once.window: must be at most 24h"),
        ("once: {}, effect: read", "tools[1].once: is only for writes"),
        ("once: {check: {tool: refund, made: 'true'}}", "once.check.tool: \"refund\" must be a read tool"),
        ("once: {check: {tool: list, made: '('}}", "tools[1].once.check.made:"),
        (
            "once: {check: {tool: list, arguments: $secrets.a, made: 'true'}}",
            "tools[1].once.check.arguments: $secrets",
        ),
        ("once: {window: 0s, check: {tool: list, made: 'true'}}", "once.check: has no effect"),
        ("response: {transform: $idempotencyKey}", "$idempotencyKey is only for"),
    ] {
        let (code, output, errors) =
            run("check", manifest("https://shop.example.com", &tools(more)), &[]).await;
        assert_eq!(code, 1, "{more}");
        assert_contains(output + &errors, expected);
    }
}
