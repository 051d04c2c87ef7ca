//! The recipes as the manual has them, with a good answer and with the errors that are their own.

use serde_json::{Value, json};

use crate::{gateway::yaml, support::*};

/// The YAML under a heading of `docs/recipes.md`.
pub fn recipe(heading: &str) -> String {
    let manual = include_str!("../../../docs/recipes.md");
    let (_, section) = manual.split_once(&format!("\n## {heading}\n")).expect(heading);
    let block = section.split("```").nth(1).and_then(|block| block.strip_prefix("yaml\nspec:\n"));
    block.expect(heading).into()
}

/// Calls a recipe's tool once for each of `replies`, which the upstream gives in turn.
async fn answers<const N: usize>(
    heading: &str,
    tool: &str,
    arguments: Value,
    replies: [Reply; N],
) -> [Answer; N] {
    let upstream = Upstream::new(move |seen| replies[seen.number].clone()).await;
    let mut spec = yaml(&recipe(heading));
    spec["tools"] = repeatable(spec["tools"].take());
    let sidecar = Sidecar::start(&upstream, &spec.to_string()).await;
    let mut answers = Vec::new();
    for _ in 0..N {
        answers.push(sidecar.call(tool, arguments.clone()).await);
    }
    answers.try_into().unwrap()
}

fn xml(status: u16, body: String) -> Reply {
    reply(status, &[("content-type", "text/xml")], body)
}

#[tokio::test]
async fn a_web_form_is_saved_only_if_it_leads_to_its_records() {
    let to = |location| reply(302, &[("location", location)], "");
    let form = r#"<!DOCTYPE html><ul class="errorlist"><li>It is taken.</li></ul>"#;
    let replies = [
        to("/customers/"),
        to("https://crm.example/customers/7/?saved=1"),
        to("/login?next=/customers/"),
        to("https://sso.example/?return=/customers/7"),
        to("/customers/add/?error=1"),
        reply(200, &[("content-type", "text/html")], form),
    ];
    let [list, record, login, sso, again, invalid] =
        answers("A web form", "add_customer", json!({"name": "Dune"}), replies).await;
    for saved in [list, record] {
        assert_eq!((saved.value(), saved.outcome()), (json!({"added": true}), json!({"write": "made"})));
    }
    for (answer, says) in
        [(login, "/login"), (sso, "sso.example"), (again, "error=1"), (invalid, "It is taken.")]
    {
        assert_contains(answer.failure(), says);
    }
}

#[tokio::test]
async fn xml_rpc_gives_a_value_or_a_fault() {
    let member = |name, value| format!("<member><name>{name}</name><value>{value}</value></member>");
    let value = |members: [String; 2]| format!("<value><struct>{}</struct></value>", members.concat());
    let process = value([member("name", "web"), member("statename", "RUNNING")]);
    let fault = value([member("faultCode", "<int>10</int>"), member("faultString", "BAD_NAME")]);
    let replies = [format!("<params><param>{process}</param></params>"), format!("<fault>{fault}</fault>")]
        .map(|inner| xml(200, format!("<methodResponse>{inner}</methodResponse>")));
    let [found, fault] = answers("XML-RPC", "get_process", json!({"name": "web"}), replies).await;
    assert_eq!(found.value(), json!({"name": "web", "statename": "RUNNING"}));
    assert_contains(fault.failure(), "BAD_NAME");
}

#[tokio::test]
async fn json_rpc_gives_a_result_or_an_error() {
    let upstream = Upstream::new(|seen| {
        let call: Value = seen.text().parse().unwrap();
        assert_eq!([&call["jsonrpc"], &call["method"]], ["2.0", "orders.cancel"]);
        json(match call["params"]["id"].as_u64().unwrap() {
            1 => json!({"jsonrpc": "2.0", "id": call["id"], "result": {"state": "cancelled"}}),
            2 => json!({"jsonrpc": "2.0", "id": call["id"], "result": null}),
            3 => json!({"jsonrpc": "2.0", "id": null, "error": {"code": 100, "message": "Session expired"}}),
            _ => json!({"id": call["id"], "result": null, "error": "No such order"}),
        })
    })
    .await;
    let sidecar = Sidecar::start(&upstream, &recipe("JSON-RPC")).await;
    let cancel = async |id: u8| sidecar.call("cancel_order", json!({"id": id})).await;
    assert_eq!(cancel(1).await.value(), json!({"state": "cancelled"}));
    assert_eq!(cancel(2).await.outcome(), json!({"write": "made"}));
    assert_contains(cancel(3).await.failure(), "Session expired");
    assert_contains(cancel(4).await.failure(), "No such order");
}

#[tokio::test]
async fn graphql_gives_all_pages_or_says_why_not() {
    let page = |name: &str, has_next: bool, cursor: Value| {
        let info = json!({"hasNextPage": has_next, "endCursor": cursor});
        json!({"data": {"users": {"nodes": [{"name": name}], "pageInfo": info}}, "errors": []})
    };
    let (first, last) = (page("Ada", true, json!("a")), page("Bob", false, json!("b")));
    let mut partial = last.clone();
    partial["errors"] = json!([{"message": "Not allowed"}]);
    let script =
        [&first, &last, &first, &partial, &first, &json!({"data": null}), &page("Ada", true, Value::Null)];
    let script = script.map(Value::clone);
    let upstream = Upstream::new(move |seen| json(&script[seen.number])).await;
    let sidecar = Sidecar::start(&upstream, &recipe("GraphQL and search APIs")).await;
    let list = async || sidecar.call("list_users", json!({})).await;
    assert_eq!(list().await.value(), json!([{"name": "Ada"}, {"name": "Bob"}]));
    assert_contains(upstream.last().text(), r#""variables":{"after":"a"}"#);
    assert_contains(list().await.failure(), "Not allowed");
    assert_contains(list().await.failure(), "Page 2 of the list failed");
    assert_contains(list().await.text(), "More remain");
}

#[tokio::test]
async fn webdav_reports_a_status_within_its_answer() {
    let found =
        "<response><href>/files/</href><propstat><status>HTTP/1.1 200 OK</status></propstat></response>";
    let cut = "<response><href>/files/</href><status>HTTP/1.1 507 Insufficient Storage</status></response>";
    let replies = [found.to_owned(), [found, cut].concat()]
        .map(|responses| xml(207, format!(r#"<multistatus xmlns="DAV:">{responses}</multistatus>"#)));
    let [whole, cut] = answers("WebDAV and other methods", "list_files", json!({}), replies).await;
    assert_eq!(whole.value(), json!(["/files/"]));
    assert_contains(cut.failure(), "507");
}
