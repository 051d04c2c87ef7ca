//! `records` sums an export that no transform could hold, with rules applied, in the chart's memory.

use std::fmt::Write;

use bytes::Bytes;
use serde_json::json;

use super::query;
use crate::{
    rules::routes::{Place, Route},
    support::*,
};

const OFFER: &str = "tools: [{name: export, request: {path: /export}}]";
const SUM: &str = r#"reduce records("*export") as $r ([0, null]; [.[0] + ($r.total | tonumber), $r.ssn])"#;

/// At least `bytes` of `format`, its path to the records, and the sum of ada's totals.
fn export(format: &str, bytes: usize) -> (String, &'static str, usize) {
    let (start, end, at) = match format {
        "application/json" => (r#"{"orders":["#, r#"{"owner":"eve"}]}"#, ", at: .orders"),
        "text/csv" => ("owner,total,ssn,note\r\n", "", ""),
        _ => ("<orders>", "</orders>", ", at: .orders.order"),
    };
    let (mut text, mut sum, note) = (start.to_owned(), 0, "lorem, ipsum ".repeat(40));
    for id in 0.. {
        if text.len() >= bytes {
            break;
        }
        let (owner, total) = (["ada", "bob", "cy"][id % 3], id % 100);
        sum += if owner == "ada" { total } else { 0 };
        match format {
            "application/json" => {
                write!(text, r#"{{"owner":"{owner}","total":{total},"ssn":"1","note":"{note}"}},"#)
            }
            "text/csv" => write!(text, "{owner},{total},1,\"{note}\"\r\n"),
            _ => write!(
                text,
                "<order><owner>{owner}</owner><total>{total}</total><ssn>1</ssn><note>{note}</note></order>"
            ),
        }
        .unwrap();
    }
    (text + end, at, sum)
}

async fn serving(format: &'static str, text: String) -> Upstream {
    let body = Bytes::from(text);
    Upstream::new(move |_| reply(200, &[("content-type", format)], body.clone())).await
}

fn rules(at: &str) -> String {
    format!("[{{tools: ['*'], keep: '.owner == $caller.subject', mask: [ssn]{at}}}]")
}

#[tokio::test]
async fn sums_30_megabytes_under_keep_and_mask_within_256_mebibytes() {
    for format in ["application/json", "text/csv", "application/xml"] {
        let (text, at, sum) = export(format, 30_000_000);
        let upstream = serving(format, text).await;
        let access = format!("access: {{clients: {}, rules: {}}}", clients(&[("ada", "")]), rules(at));
        let manifest = manifest(&upstream.url, &format!("query: true\n{OFFER}\n{access}"));
        let limit = (256 << 20).to_string();
        let sidecar = Sidecar::serve_with(&manifest, |it| _ = it.env("OUTRIGGER_MEMORY_LIMIT", limit)).await;
        let ada = sidecar.bearer("ada");
        assert_eq!(query(&ada, &SUM.replace('*', "")).await.value(), json!([sum, "[masked]"]), "{format}");
        assert_contains(ada.call("export", json!({})).await.failure(), "run_query");
    }
}

#[tokio::test]
async fn sums_an_export_through_a_gateway_under_its_rules_or_the_members() {
    for format in ["application/json", "text/csv", "application/xml"] {
        let (text, at, sum) = export(format, 9_000_000);
        let upstream = serving(format, text).await;
        for place in [Place::Gateway, Place::Member] {
            let route = Route::start_with(place, &upstream, OFFER, &rules(at), "query: true").await;
            assert_eq!(route.query(SUM).await.value(), json!([sum, "[masked]"]), "{format} {place:?}");
        }
    }
}

#[tokio::test]
async fn an_export_that_breaks_off_gives_no_sum() {
    for format in ["application/json", "application/xml"] {
        let upstream = serving(format, export(format, 1_000_000).0[..900_000].into()).await;
        let sidecar = Sidecar::start(&upstream, &format!("query: true\n{OFFER}")).await;
        query(&sidecar, &SUM.replace('*', "")).await.failure();
    }
}
