//! `check` and the status point out the rules that refuse more than their author may expect.

use super::routes::*;
use crate::support::*;

const OFFER: &str = "
tools:
  - {name: refund, request: {method: POST, path: /x}, arguments: [{name: amount, type: number}]}
  - {name: pay, request: {method: POST, path: /x}, arguments: [{name: total, type: number, required: true}]}
  - {name: list, request: {path: /x}}";

#[tokio::test]
async fn each_stricter_rule_is_pointed_out_until_it_says_what_it_means() {
    let cases = [
        ("tools: ['*pay'], require: '$args.amount <= 100'", "require: reads the argument \"amount\", which"),
        ("tools: ['*refund'], require: '$args.amount <= 100'", "refund when $args.amount is missing"),
        (
            "tools: ['*list'], keep: '.team == $caller.claims.team', at: .a",
            "keep: fails when .team and $caller.claims.team are missing",
        ),
        ("tools: ['*list'], keep: '.confidential != true'", "at: is not set"),
        ("tools: ['*list'], keep: 'tojson | test(\"ada\")', at: .a", "keep: may read any field"),
        ("tools: ['*pay'], keep: '.owner == $caller.subject'", "keep: refuses"),
        ("tools: ['*pay'], require: '$args.total <= 100'", ""),
        ("tools: ['*refund'], require: '($args.amount // 0) <= 100'", ""),
        ("tools: ['*refund'], require: '$args.amount == null or $args.amount <= 100'", ""),
        ("tools: ['*list'], keep: '.team == ($caller.claims.team // \"\")', at: .a", ""),
        ("tools: ['*list'], keep: '.confidential != true', at: .", ""),
    ];
    let rules =
        format!("[{}]", Vec::from_iter(cases.iter().map(|(rule, _)| format!("{{{rule}}}"))).join(","));
    let upstream = Upstream::ok().await;
    for place in PLACES {
        let route = Route::start(place, &upstream, OFFER, &rules).await;
        let status = eventually("the status", async || {
            let mut status = route.sidecar.status().await;
            let report = match place {
                Place::Rest | Place::Mcp => status,
                Place::Gateway => status["agents/company"].take(),
                Place::Member => status["retail/shop"].take(),
            };
            (report["tools"] == 3).then(|| {
                Vec::from_iter(
                    report["warnings"].as_array().unwrap().iter().map(|it| it.as_str().unwrap().to_owned()),
                )
            })
        });
        let checked = run("check", std::fs::read(&route.sidecar.file).unwrap(), &[]).await.2;
        let checked = Vec::from_iter(checked.lines().map(String::from));
        // `check` contacts nothing, and so does not know an MCP server's tools.
        for warnings in [status.await, checked].iter().take(if place == Place::Mcp { 1 } else { 2 }) {
            for (index, (rule, expected)) in cases.iter().enumerate() {
                let own =
                    Vec::from_iter(warnings.iter().filter(|it| it.contains(&format!("rules[{index}]."))));
                let is_right = own.len() == usize::from(!expected.is_empty())
                    && own.iter().all(|it| it.contains(expected));
                assert!(is_right, "{place:?}, {rule}: {own:?}");
            }
        }
    }
}

#[tokio::test]
async fn a_public_tool_that_writes_is_pointed_out() {
    let marked =
        "tools: [{name: wipe, request: {method: DELETE, path: /x}, meta: {mcp.studio: {public_tool: true}}}]";
    for (spec, expected) in [
        (format!("{OFFER}\naccess: {{public: {{tools: ['*']}}}}"), Some("refund, pay is public and writes")),
        (format!("{OFFER}\naccess: {{public: {{tools: [list]}}}}"), None),
        (marked.into(), Some("wipe is public and writes")),
    ] {
        let manifest = manifest("http://127.0.0.1:1", &spec);
        let status = Sidecar::serve(&manifest).await.status().await["warnings"].to_string();
        for warnings in [status, run("check", &manifest, &[]).await.2] {
            assert_eq!(warnings.contains("is public"), expected.is_some(), "{warnings}");
            assert_contains(warnings, expected.unwrap_or_default());
        }
    }
}
