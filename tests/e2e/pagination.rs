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
async fn asks_the_upstream_for_a_link_to_another_origin() {
    let other = numbers().await;
    let link = format!("<{}/public/x?from=1>; rel=next", other.url);
    let upstream = Upstream::new(move |seen| {
        let link = if seen.number == 0 { &link } else { "" };
        reply(200, &[("link", link)], json!({"items": [seen.number]}).to_string())
    })
    .await;
    let sidecar = start(&upstream, json!({"type": "link"})).await;
    let text = sidecar.call("list", json!({})).await.text();
    assert_eq!(text, "[0,1]");
    assert_eq!((&*upstream.last().target, other.seen().len()), ("/x?from=1", 0));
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

#[tokio::test]
async fn every_page_keeps_the_query_of_the_upstream_url() {
    let upstream = Upstream::new(|seen| {
        let link = ["</x?from=1>; rel=next", "</x?client=001&from=2>; rel=next", ""][seen.number % 3];
        let body = json!({"items": [seen.number], "next": (!link.is_empty()).then_some(seen.number + 1)});
        reply(200, &[("link", link)], body.to_string())
    })
    .await;
    let mut tools = Vec::new();
    for kind in ["link", "cursor", "page", "offset"] {
        let pagination =
            json!({"type": kind, "items": ".items", "next": (kind != "link").then_some(".next")});
        tools.push(json!({"name": kind, "request": {"path": "/x"}, "pagination": pagination}));
    }
    let spec = json!({"upstream": {"url": format!("{}?client=200", upstream.url)}, "tools": tools});
    let sidecar = Sidecar::start(&upstream, &spec.to_string()).await;
    for tool in &tools {
        let list = sidecar.call(tool["name"].as_str().unwrap(), json!({})).await.value();
        assert_eq!(list.as_array().unwrap().len(), 3);
    }
    for seen in upstream.seen() {
        assert!(seen.target.contains("client=200") && !seen.target.contains("001"), "{}", seen.target);
    }
}

#[tokio::test]
async fn a_position_goes_where_its_argument_does() {
    let upstream = Upstream::new(|seen| {
        json(json!({"items": [seen.number], "next": (seen.number % 2 == 0).then_some("b")}))
    })
    .await;
    for (request, argument, parameter, second) in [
        ("", "{name: cursor}", "cursor", r#"/x {"cursor":"b"}"#),
        ("", "{name: after, as: start.at}", "start.at", r#"/x {"start.at":"b"}"#),
        (
            "",
            "{name: page, type: object, default: {size: 2}}",
            "page.at",
            r#"/x {"page":{"size":2,"at":"b"}}"#,
        ),
        (
            "",
            "{name: all, wholeBody: true, type: object, schema: {properties: {at: {}}}}",
            "at",
            r#"/x {"at":"b"}"#,
        ),
        ("contentType: form", "{name: at}", "at", "/x at=b"),
        ("body: '{v: {after: $args.at}}'", "{name: at}", "at", r#"/x {"v":{"after":"b"}}"#),
        ("body: '{v: {at: $args.at}}'", "{name: at}", "v.at", r#"/x {"v":{"at":"b"}}"#),
        ("", "{name: at, in: query}", "at", "/x?at=b "),
        ("", "{name: other, default: a}", "at", r#"/x?at=b {"other":"a"}"#),
    ] {
        let paged = format!(
            "effect: read, request: {{method: POST, path: /x, {request}}}, arguments: [{argument}],
             pagination: {{type: cursor, parameter: {parameter}, items: .items, next: .next}}"
        );
        let sidecar = Sidecar::start(&upstream, &format!("tools: [{{name: list, {paged}}}]")).await;
        assert_eq!(sidecar.call("list", json!({})).await.value().as_array().unwrap().len(), 2);
        assert_eq!(format!("{} {}", upstream.last().target, upstream.last().text()), second);
    }
}

#[tokio::test]
async fn a_cursor_goes_in_the_header_of_its_argument() {
    let upstream = Upstream::new(|seen| {
        reply(
            200,
            &[("x-ms-continuation", if seen.number == 0 { "b" } else { "" })],
            format!("[{}]", seen.number),
        )
    })
    .await;
    let spec = r#"
        tools:
          - name: list
            request: {path: /x}
            arguments: [{name: from, as: x-ms-continuation, in: header}]
            pagination: {type: cursor, parameter: x-ms-continuation, next: '$headers["x-ms-continuation"]'}"#;
    let sidecar = Sidecar::start(&upstream, spec).await;
    assert_eq!(sidecar.call("list", json!({})).await.text(), "[0,1]");
    let last = upstream.last();
    assert_eq!((&*last.target, last.header("x-ms-continuation")), ("/x", Some("b")));
}

#[tokio::test]
async fn the_lists_of_a_for_each_share_one_notice() {
    let upstream = Upstream::new(|seen| {
        let (link, total) = (format!("<?after={}>; rel=next", seen.number), seen.number.to_string());
        reply(200, &[("link", &link), ("x-total-count", &total)], "[1]")
    })
    .await;
    let spec = "tools: [{name: list, steps: [{name: rows, forEach: '[1, 2, 3]', request: {path: /x}}]}]";
    let sidecar = Sidecar::start(&upstream, spec).await;
    let notice = "Step rows: This result covers one page of the upstream's answer. \
                  More remain: narrow the call to see them.";
    assert_eq!(sidecar.call("list", json!({})).await.outcome(), json!({"notices": [notice]}));
}

#[tokio::test]
async fn a_step_counts_on_from_a_page_in_its_body() {
    let upstream = Upstream::new(|seen| json(format!("[{}]", seen.text()))).await;
    let spec = "
        tools:
          - name: list
            effect: read
            arguments: [{name: page}]
            steps:
              - name: rows
                request: {method: POST, path: /x}
                arguments: [{name: page}]
                pagination: {type: page, maxPages: 2}";
    let sidecar = Sidecar::start(&upstream, spec).await;
    for (arguments, first) in [(json!({}), 1), (json!({"page": "4"}), 4)] {
        let text = sidecar.call("list", arguments).await.text();
        assert!(text.starts_with(&json!([{"page": first}, {"page": first + 1}]).to_string()), "{text}");
        assert_contains(text, &format!("call again with page={}", first + 2));
    }
}

#[tokio::test]
async fn a_page_that_is_not_followed_comes_with_advice_that_fits_the_tool() {
    let upstream = Upstream::new(|seen| match &*seen.target {
        "/self?b=2&a=1" => reply(200, &[("link", "<?a=1&b=2>; rel=next")], "[1]"),
        "/missing" => reply(404, &[("link", "<?p=2>; rel=next")], "[1]"),
        "/csv" => reply(206, &[("content-type", "text/csv"), ("content-range", "items 0-0/9")], "a\n1"),
        _ => reply(200, &[("link", "<https://www.example/x?page[at]=2>; rel=next")], "[1]"),
    })
    .await;
    let spec = "
        tools:
          - {name: named, request: {path: /x}, arguments: [{name: at, as: 'page[at]'}], response: {transform: add}}
          - {name: object, request: {path: /x}, arguments: [{name: page, type: object, style: deepObject}]}
          - {name: bare, request: {path: /x}}
          - {name: csv, request: {path: /csv}}
          - {name: write, request: {method: POST, path: /x}}
          - {name: steps, steps: [{name: a, request: {path: /x}}, {name: b, request: {method: PUT, path: '/self?b=2&a=1'}}]}
          - {name: last, request: {path: '/self?b=2&a=1'}}
          - {name: missing, request: {path: /missing}}";
    let sidecar = Sidecar::start(&upstream, spec).await;
    for (tool, advice) in [
        ("named", "More remain: call again with at=2, or narrow the call."),
        ("object", "More remain: call again with page[at]=2, or narrow the call."),
        ("bare", "this tool has no argument to call again with page[at]=2: narrow the call."),
        (
            "csv",
            "for the next page if the tool takes that, or narrow the call. The upstream counts 9 in all.",
        ),
        ("write", "More remain, but this tool may change data, so call it again only if that is safe."),
        ("steps", "More remain, but this tool may change data, so call it again only if that is safe."),
    ] {
        let text = sidecar.call(tool, json!({})).await.text();
        assert!(text.ends_with(advice), "{tool}: {text}");
    }
    for tool in ["last", "missing"] {
        assert_eq!(sidecar.call(tool, json!({})).await.outcome()["notices"], Value::Null, "{tool}");
    }
}
