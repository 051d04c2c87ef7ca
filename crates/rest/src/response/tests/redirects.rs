//! Redirects, web pages in place of data, and accepted statuses.

use http::StatusCode;

use super::*;

const LOGIN: &str = "<!DOCTYPE html><title>Log in</title><form>hidden from a transform</form>";

fn redirected(mut reply: Reply) -> Reply {
    reply.redirects.push(Redirect { status: StatusCode::FOUND, to: "/login".into() });
    reply
}

fn unfollowed() -> Reply {
    let mut reply = redirected(reply(302, "text/html", "<a href=/login>Found</a>"));
    reply.headers.insert("location", "/login".parse().unwrap());
    reply
}

fn write(spec: Value, reply: Reply) -> Outcome {
    let shaping = shaping(spec).for_request(false, Expected::Anything);
    shaping.shape(&reply, &Map::new(), &InProcess).now_or_never().unwrap()
}

#[test]
fn a_redirected_write_is_never_confirmed() {
    for (spec, reply, is_error) in [
        (json!({}), redirected(reply(200, "text/html", LOGIN)), false),
        (json!({}), redirected(reply(204, "", "")), false),
        (json!({}), redirected(reply(200, "application/pdf", "%PDF")), false),
        (json!({}), redirected(reply(404, "", "")), true),
        (json!({"transform": "{ok: true}"}), redirected(reply(200, "text/html", LOGIN)), false),
        (json!({"transform": ".id"}), redirected(reply(200, JSON, r#"{"id": 1}"#)), false),
        (json!({"transform": "{id: .id?}"}), redirected(reply(200, "text/html", LOGIN)), true),
        (json!({"followRedirects": false}), unfollowed(), true),
    ] {
        let outcome = write(spec.clone(), reply);
        assert_eq!(outcome.is_error(), is_error, "{spec}: {outcome:?}");
        assert!(!format!("{outcome:?}").contains("Success"));
        assert_eq!(outcome.summary.write, Some(Write::Unknown));
        let notice = String::from_iter(outcome.cut(3).summary.texts(true));
        let start = "The upstream redirected this write to /login (302 Found). This does not confirm";
        assert!(notice.starts_with(start));
    }
}

#[test]
fn a_structured_result_has_room_for_its_notices_or_is_an_error() {
    let closed = json!({"type": "object", "properties": {"id": {}}, "additionalProperties": false});
    for (schema, has_room) in [
        (json!({"type": "object"}), true),
        (closed, true),
        (json!({"type": "object", "maxProperties": 1}), false),
    ] {
        let spec = json!({"outputSchema": schema});
        let outcome = write(spec.clone(), redirected(reply(200, JSON, r#"{"id": 1}"#)));
        let outcome = shaping(spec).check_room_for_notices(outcome);
        assert_eq!((outcome.is_error(), outcome.structured), (!has_room, has_room.then(|| json!({"id": 1}))));
    }
}

#[test]
fn a_write_is_made_only_if_its_answer_says_so() {
    for (spec, status, body, expected) in [
        (json!({}), 204, "", Write::Made),
        (json!({"transform": "error"}), 200, "{}", Write::Made),
        (json!({"outputSchema": {"type": "object"}}), 200, "[]", Write::Made),
        (json!({"errorWhen": ".error"}), 200, r#"{"error": 1}"#, Write::Unknown),
        (json!({"errorWhen": ".[0]"}), 200, "{}", Write::Unknown),
        (json!({"transform": ".id"}), 200, LOGIN, Write::Unknown),
        (json!({}), 500, "{}", Write::Unknown),
        (json!({}), 504, "", Write::Unknown),
        (json!({}), 408, "", Write::Unknown),
        (json!({}), 422, "{}", Write::NotSent),
        (json!({"acceptStatus": [409]}), 409, "{}", Write::NotSent),
    ] {
        let outcome = write(spec.clone(), reply(status, JSON, body));
        assert_eq!(outcome.summary.write, Some(expected), "{spec} {status}");
    }
}

#[test]
fn a_read_that_needs_data_refuses_a_page() {
    for spec in [
        json!({"transform": "[.[]?]"}),
        json!({"transform": "length"}),
        json!({"transform": "{items: .}"}),
        json!({"transform": ".[:5]"}),
        json!({"transform": "{s: $status, all: (.items? // [])}"}),
        json!({"errorWhen": ".error?"}),
        json!({"outputSchema": {"type": "object"}}),
        json!({"format": "json"}),
        json!({"format": "csv"}),
        json!({"delimiter": ";"}),
    ] {
        for content_type in ["text/html", "application/xhtml+xml", "text/plain", JSON, "text/csv", ""] {
            let outcome = shape(spec.clone(), reply(200, content_type, LOGIN));
            let is_refused = outcome.is_error() && text(&outcome).contains(r#"a web page titled "Log in""#);
            assert!(is_refused, "{spec}: {outcome:?}");
            assert!(!text(&outcome).contains("hidden"), "{spec}");
        }
    }
    for spec in [json!({"format": "binary"}), json!({"format": "xml"}), json!({"transform": r#"test("x")"#})]
    {
        let outcome = shape(spec, redirected(reply(200, "text/html", LOGIN)));
        assert_fails_with(&outcome, "redirected this read to /login");
    }
}

#[test]
fn a_read_that_wants_a_page_gets_it() {
    for (spec, expected) in [
        (json!({}), LOGIN),
        (json!({"transform": r#"{title: capture("<title>(?<t>[^<]*)").t}"#}), r#"{"title":"Log in"}"#),
        (json!({"transform": "{up: ($status == 200)}"}), r#"{"up":true}"#),
        (json!({"format": "text", "transform": ".[:2]"}), "<!"),
    ] {
        let outcome = shape(spec, reply(200, "text/html", LOGIN));
        assert_eq!((text(&outcome), outcome.is_error(), outcome.summary.notices.len()), (expected, false, 0));
    }
    let moved = shape(json!({}), redirected(reply(200, "text/html", LOGIN)));
    assert!(moved.summary.notices[0].text.contains("to /login"));
    assert_eq!(text(&shape(json!({"transform": "tonumber"}), reply(200, "text/html", "42"))), "42");
    assert_eq!(text(&shape(json!({"format": "xml"}), reply(200, "text/html", "<a>1</a>"))), r#"{"a":"1"}"#);
}

#[test]
fn an_accepted_status_is_an_answer() {
    let conflict =
        write(json!({"acceptStatus": [409], "transform": "[$status, .a]"}), reply(409, JSON, r#"{"a":1}"#));
    assert_eq!((text(&conflict), conflict.is_error(), conflict.summary.status), ("[409,1]", false, None));
    assert!(write(json!({"acceptStatus": [409]}), reply(404, "", "")).is_error());

    assert!(!shaping(json!({"acceptStatus": [302]})).follows_redirects());
    assert!(shaping(json!({"acceptStatus": [304]})).follows_redirects());
    let plain = write(json!({"acceptStatus": [302]}), unfollowed());
    assert_eq!(text(&plain), "The upstream answered 302 Found with a redirect to /login.");
    assert!(!plain.is_error());
    let blind = write(json!({"acceptStatus": [302], "transform": "$status == 302"}), unfollowed());
    for Outcome { summary, .. } in [plain, blind] {
        assert_eq!((summary.write, summary.texts(true).count()), (Some(Write::Unknown), 1));
    }
    let judged =
        write(json!({"acceptStatus": [302], "errorWhen": r#"$headers.location == "/""#}), unfollowed());
    assert_eq!((judged.summary.write, judged.summary.notices), (Some(Write::Made), vec![]));
    let guard = r#"$headers.location == "/login""#;
    assert!(write(json!({"acceptStatus": [302], "errorWhen": guard}), unfollowed()).is_error());

    let (_, problems) = compile(json!({"acceptStatus": [99]}));
    assert_eq!(problems, ["response.acceptStatus[0]: must be from 200 to 599"]);
}
