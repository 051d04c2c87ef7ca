//! Lists that come in pages.

use serde_json::{Value, json};

use crate::support::*;

/// Serves the numbers 0 to 4 in twos, with every way of finding the next page.
async fn numbers() -> Upstream {
    Upstream::new(|seen| {
        let parameter =
            |name| seen.target.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.parse().ok());
        let from: usize = parameter("page=").map(|page| (page - 1) * 2).or(parameter("from=")).unwrap_or(0);
        let next = Some(from + 2).filter(|next| *next < 5);
        let link = next.map(|next| format!("</x?from={next}>; rel=\"next\"")).unwrap_or_default();
        let body = json!({"items": (from..5).take(2).collect::<Vec<_>>(), "next": next});
        reply(200, &[("content-type", "application/json"), ("link", &link)], body.to_string())
    })
    .await
}

async fn start(upstream: &Upstream, mut pagination: Value) -> Sidecar {
    pagination["items"] = ".items".into();
    let spec = json!({
        "upstream": {"auth": {"bearer": {"secretRef": {"name": "api", "key": "token"}}}},
        "tools": [{"name": "list", "request": {"path": "/x"}, "arguments": [{"name": "from"}], "pagination": pagination}],
    });
    Sidecar::start(upstream, &format!("{spec}{}", secret("api", &[("token", "upstream-token")]))).await
}

#[tokio::test]
async fn joins_the_pages_of_each_type() {
    for (pagination, targets) in [
        (json!({"type": "link"}), "/x /x?from=2 /x?from=4"),
        (json!({"type": "cursor", "parameter": "from", "next": ".next"}), "/x /x?from=2 /x?from=4"),
        (json!({"type": "page"}), "/x?page=1 /x?page=2 /x?page=3 /x?page=4"),
        (json!({"type": "offset", "parameter": "from"}), "/x?from=0 /x?from=2 /x?from=4 /x?from=5"),
    ] {
        let upstream = numbers().await;
        let sidecar = start(&upstream, pagination).await;
        assert_eq!(sidecar.call("list", json!({})).await.text(), "[0,1,2,3,4]");
        let seen = upstream.seen();
        assert_eq!(seen.iter().map(|seen| &*seen.target).collect::<Vec<_>>().join(" "), targets);
        assert!(seen.iter().all(|seen| seen.header("authorization") == Some("Bearer upstream-token")));
    }
}

#[tokio::test]
async fn a_model_can_go_on_from_the_note() {
    let upstream = numbers().await;
    let sidecar =
        start(&upstream, json!({"type": "cursor", "parameter": "from", "next": ".next", "maxPages": 2}))
            .await;
    let first = sidecar.call("list", json!({})).await.text();
    assert!(first.starts_with("[0,1,2,3]\n") && first.contains("call again with from=4"), "{first}");
    assert_eq!(sidecar.call("list", json!({"from": "4"})).await.text(), "[4]");
}

#[tokio::test]
async fn takes_no_credential_to_another_origin() {
    let other = numbers().await;
    let link = format!("<{}/x>; rel=next", other.url);
    let upstream = Upstream::new(move |_| reply(200, &[("link", &link)], r#"{"items": [1]}"#)).await;
    let sidecar = start(&upstream, json!({"type": "link"})).await;
    let text = sidecar.call("list", json!({})).await.text();
    assert!(text.starts_with("[1]\n") && text.contains("another origin"), "{text}");
    assert_eq!((upstream.seen().len(), other.seen().len()), (1, 0));
}

#[tokio::test]
async fn sends_a_query_key_once_and_keeps_it_out_of_the_note() {
    let upstream = Upstream::new(|seen| {
        let link = format!("</x?key=upstream-key&p={}>; rel=next", seen.number + 1);
        reply(200, &[("link", &link)], format!("[{}]", seen.number))
    })
    .await;
    let spec = "
        upstream: {auth: {apiKey: {in: query, name: key, secretRef: {name: api, key: key}}}}
        tools: [{name: list, request: {path: /x}, pagination: {type: link, maxPages: 2}}]";
    let sidecar =
        Sidecar::start(&upstream, &(spec.to_owned() + &secret("api", &[("key", "upstream-key")]))).await;
    let text = sidecar.call("list", json!({})).await.text();
    assert!(text.starts_with("[0,1]\n") && text.contains("p=2") && !text.contains("upstream-key"), "{text}");
    assert_eq!(upstream.last().target.matches("key=upstream-key").count(), 1, "{}", upstream.last().target);
}
