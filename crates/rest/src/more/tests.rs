use outrigger_formats::{json, xml};

use super::*;

fn of_body(body: &str) -> More {
    let json =
        if body.starts_with('<') { xml::read(body).unwrap().json } else { json::compact(body).unwrap() };
    More::of(&HeaderMap::new(), &json)
}

fn of_header(name: &'static str, values: &[&str]) -> More {
    let name = http::HeaderName::from_static(name);
    More::of(&values.iter().map(|value| (name.clone(), value.parse().unwrap())).collect(), "[1]")
}

#[test]
fn reads_each_spelling_of_a_link_header() {
    for values in [
        &[r#"<?p=2>; rel="next""#][..],
        &["<?p=2>;rel=next"],
        &[r#"<?p=2> ; title="a, <b>; c" ; REL = "last  NEXT""#],
        &[r#"<?p=9>; rel=last,<?p=2>; rel="next"; rel=prev"#],
        &["<?p=0>; rel=prev", "<?p=2>; crossorigin; rel=next"],
        &[r#"<?p=2>; rel="http://www.iana.org/assignments/relation/next""#],
        &[r#"<?p=7>; rel=next; anchor="/other", <?p=2>; anchor=""; rel=next"#],
    ] {
        assert_eq!(of_header("link", values).link(), Some("?p=2"), "{values:?}");
    }
    for value in
        [r#"<?p=1>; rel="prev first""#, r#"<?a>; title="rel=next""#, "<?a>; rel=next-archive", "<>; rel=next"]
    {
        assert_eq!(of_header("link", &[value]), More::default(), "{value}");
    }
}

#[test]
fn reads_a_range_that_ends_early() {
    for range in ["items 0-24/319", "0-317/319", "line-items 25-49/319", "bytes 0-99/319"] {
        let More { next, total, .. } = of_header("content-range", &[range]);
        assert_eq!((next, total), (Some(Next::Unnamed), Some(319)), "{range}");
    }
    for range in ["items 300-318/319", "items 1-319/319", "0-24/*", "*/0", "0-18446744073709551615/5", ""] {
        assert_eq!(of_header("content-range", &[range]).next, None, "{range}");
    }
}

#[test]
fn reads_the_link_of_each_standard() {
    for body in [
        r#"{"value": [], "@odata.nextLink": "\/l?p=2"}"#,
        r#"{"@nextLink": "/l?p=2", "value": [1]}"#,
        r#"{"value": [1], "odata.nextLink": "/l?p=2"}"#,
        r#"{"d": {"results": [1], "__next": "/l?p=2"}}"#,
        r#"{"data": [1], "links": {"prev": null, "next": "/l?p=2"}, "included": [2]}"#,
        r#"{"links": {"next": {"href": "/l?p=2", "meta": {}}}, "data": []}"#,
        r#"{"_embedded": {"orders": [1]}, "_links": {"next": {"href": "/l?p=2"}}}"#,
        r#"{"_embedded": {"orders": [1]}, "_links": {"next": [{"href": "/l?p=2"}]}}"#,
        r#"{"hydra:member": [1], "hydra:view": {"@id": "/l?p=1", "hydra:next": "/l?p=2"}}"#,
        r#"{"member": [1], "view": {"next": {"@id": "/l?p=2"}}}"#,
        r#"{"link": [{"relation": "self", "url": "/l"}, {"relation": "next", "url": "/l?p=2"}]}"#,
        r#"{"features": [1], "links": [{"href": "/l?p=2", "rel": "next"}]}"#,
        r#"{"entities": [1], "links": [{"rel": ["page", "next"], "href": "/l?p=2"}]}"#,
        r#"{"collection": {"items": [1], "links": [{"rel": "next", "href": "/l?p=2"}]}}"#,
        r#"{"tickets": [1], "next_page": "/l?p=2"}"#,
        r#"{"count": 9, "next": "/l?p=2", "results": [1]}"#,
        r#"{"data": [1], "meta": {"pagination": {"links": {"next": "/l?p=2"}}}}"#,
        r#"<feed><entry/><link rel="next" href="/l?p=2"/></feed>"#,
        r#"<a:feed xmlns:a="a"><a:link rel="self" href="/l"/><a:link href="/l?p=2" rel="next"/></a:feed>"#,
        r#"<rss><channel><link>/</link><a:link xmlns:a="a" rel="next" href="/l?p=2"/></channel></rss>"#,
        r#"<Bundle><link><relation value="next"/><url value="/l?p=2"/></link></Bundle>"#,
    ] {
        assert_eq!(
            of_body(body),
            More { next: Some(Next::Link("/l?p=2".into())), ..More::default() },
            "{body}"
        );
    }
}

#[test]
fn reads_cursors_and_flags() {
    let cursor = |name: &str, value: &str| Next::Cursor(name.into(), value.into());
    for (body, next) in [
        (r#"{"nextPageToken": "a"}"#, cursor("nextPageToken", "a")),
        (r#"{"ids": [1], "next_cursor": 17}"#, cursor("next_cursor", "17")),
        ("<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>", Next::Unnamed),
        (r#"{"data": [1], "has_more": true}"#, Next::Unnamed),
        (r#"{"data": {"a": {"users": {"nodes": [1], "pageInfo": {"hasNextPage": true}}}}}"#, Next::Unnamed),
        (r#"{"totalResults": 3, "startIndex": 1, "Resources": [1, 2]}"#, Next::Unnamed),
    ] {
        assert_eq!(of_body(body), More { next: Some(next), ..More::default() }, "{body}");
    }
    assert_eq!(of_header("x-next-page", &["2"]).next, Some(cursor("x-next-page", "2")));
    assert_eq!(of_header("x-next-page", &[""]).next, None);
}

#[test]
fn finds_nothing_on_a_last_page_or_in_a_record() {
    for body in [
        r#"{"value": [1], "@odata.nextLink": null, "@odata.deltaLink": "/l?d=1", "@odata.count": 400}"#,
        r#"{"d": {"results": [1], "__count": "400"}}"#,
        r#"{"data": [1], "links": {"prev": "/l?p=1", "next": null}}"#,
        r#"{"results": [1], "next": ""}"#,
        r#"{"ids": [1], "next_cursor": 0, "nextPageToken": "", "nextToken": null}"#,
        r#"{"data": [1], "next_cursor": "a", "has_more": false}"#,
        r#"{"data": {"users": {"pageInfo": {"hasNextPage": false}}}}"#,
        r#"{"totalResults": 4, "startIndex": 3, "Resources": [1, 2]}"#,
        r#"{"id": 7, "_links": {"next": {"href": "/posts/8"}}}"#,
        r#"{"ok": true, "next": "/dashboard"}"#,
        r#"{"steps": [1], "next": "review"}"#,
        r#"{"value": [{"next": "/a", "has_more": true, "note": "\"x@odata.nextLink\":\"/a\""}]}"#,
        r#"[{"@odata.nextLink": "/a"}]"#,
        r#"<feed><link rel="self" href="/next"/><entry><link rel="next" href="/b"/></entry></feed>"#,
    ] {
        assert_eq!(of_body(body), More::default(), "{body}");
    }
}

#[test]
fn tells_a_list_within_a_record_from_the_outer_one() {
    for (body, has_next) in [
        (r#"{"value": [{"Items": [1], "Items@odata.nextLink": "/a"}]}"#, false),
        (r#"{"value": [{"Items@odata.nextLink": "/a"}], "@odata.nextLink": "/b"}"#, true),
        (r#"{"ID": 1, "Items": [1], "Items@odata.nextLink": "/a", "data": {}}"#, false),
        (r#"{"d": {"Id": 1, "Items": {"results": [1], "__next": "/a"}}}"#, false),
        (r#"{"data": {"a": {"nodes": [{"hasNextPage": true}], "pageInfo": {"hasNextPage": true}}}}"#, true),
    ] {
        let more = of_body(body);
        assert_eq!((more.has_partial_record, more.next.is_some()), (true, has_next), "{body}");
    }
}
