use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use outrigger_crds::UnknownArguments;
use outrigger_policy::Policy;
use outrigger_spec::examine;
use outrigger_testing::yaml;
use serde_json::{Value, json};

use super::{Filter, View, events::Decoder};
use crate::mcp::{Era, McpRequest, Rejection, era};

#[test]
fn refuses_a_message_that_could_be_read_two_ways() {
    for (extra, why) in [
        (json!({"Method": "tools/call"}), "must be spelt \"method\""),
        (json!({"param\u{17f}": {}}), "must be spelt \"params\""),
        (json!({"params": {"URI": "a"}}), "must be spelt \"uri\""),
        (json!({"params": {"ref": {"Type": "a"}}}), "must be spelt \"type\""),
        (json!({"params": []}), "params must be an object"),
        (json!({"params": {"_meta": 1}}), "_meta must be an object"),
        (json!({"id": null}), "id must be"),
        (json!({"method": 1}), "method must be"),
        (json!({"jsonrpc": "1.0"}), "jsonrpc must be"),
    ] {
        let mut message = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
        message.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        assert!(McpRequest::check(message).unwrap_err().contains(why), "{extra}");
    }
}

#[test]
fn tells_a_requests_era_by_its_headers_and_meta() {
    let meta =
        |version: &str| json!({"io.modelcontextprotocol/protocolVersion": version, era::CAPABILITIES: {}});
    let modern = "mcp-protocol-version:2026-07-28 mcp-method:tools/call";
    for (headers, meta, expected) in [
        (String::new(), Value::Null, Ok(Era::Legacy)),
        ("mcp-protocol-version:2025-03-26".into(), Value::Null, Ok(Era::Legacy)),
        ("mcp-protocol-version:1999-01-01".into(), Value::Null, Err(-32022)),
        (format!("{modern} mcp-name:=?base64?w6k=?="), meta(era::MODERN), Ok(Era::Modern)),
        (format!("{modern} mcp-name:other"), meta(era::MODERN), Err(-32020)),
        (modern.into(), meta(era::MODERN), Err(-32020)),
        (modern.into(), Value::Null, Err(-32602)),
        (String::new(), meta(era::MODERN), Err(-32020)),
    ] {
        let pairs = headers.split_whitespace().map(|pair| pair.split_once(':').unwrap());
        let map: HeaderMap =
            pairs.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let found = Era::of(&McpRequest::new("tools/call", json!({"name": "é", "_meta": meta})), Some(&map));
        assert_eq!(found.map_err(|answer| answer["error"]["code"].as_i64().unwrap()), expected, "{headers}");
    }
}

#[test]
fn gives_each_era_its_own_code_for_a_missing_resource() {
    let read = McpRequest::new("resources/read", json!({"uri": "a://b"}));
    for (era, code, data, expected) in [
        (Era::Modern, -32002, Value::Null, -32602),
        (Era::Legacy, -32602, json!({"uri": "a://b"}), -32002),
        (Era::Legacy, -32602, Value::Null, -32602),
    ] {
        let mut answer = json!({"error": {"code": code, "data": data}});
        era::inbound(&mut answer, &read, era);
        assert_eq!(answer["error"]["code"], expected);
    }
}

#[test]
fn tells_a_lost_session_from_a_bad_request() {
    for (era, status, body, expected) in [
        (Era::Legacy, 404, "", true),
        (Era::Legacy, 400, r#"{"error":{"code":-32000,"message":"No valid session ID"}}"#, true),
        (Era::Legacy, 400, "Server not initialized", true),
        (Era::Legacy, 400, r#"{"error":{"code":-32602,"message":"bad cursor"}}"#, false),
        (Era::Legacy, 404, r#"{"error":{"code":-32601}}"#, false),
        (Era::Modern, 400, r#"{"error":{"code":-32021}}"#, false),
        (Era::Modern, 400, r#"{"error":{"code":-32600}}"#, true),
    ] {
        let rejection = Rejection::of(era, StatusCode::from_u16(status).unwrap(), body.as_bytes());
        assert_eq!(rejection.is_some(), expected, "{body}");
    }
}

#[test]
fn a_glob_does_not_reach_out_of_its_directory() {
    let access = serde_json::from_value(json!({"public": {"resources": ["file:///public/*"]}})).unwrap();
    let caller = examine("", |at| Policy::compile(&access, "retail", "shop", at)).0.anonymous();
    let filter = &Filter::default();
    let view = View { caller: &caller, filter, trusts_public_marks: false, has_lost_a_tool: false };
    for (path, expected) in [
        ("a/b..c", true),
        ("../a", false),
        ("a/..", false),
        ("%2e%2E/a", false),
        ("..%2fa", false),
        ("%252e%252e/a", false),
        ("..\\a", false),
        (".\t./a", false),
    ] {
        assert_eq!(view.may_read(&format!("file:///public/{path}"), None), expected, "{path}");
    }
}

#[test]
fn names_the_field_of_a_bad_filter() {
    let spec = json!({"exclude": ["a,b"], "overrides": {"drop_*": {}, "get": {"timeout": "soon"}}});
    let (_, problems) = examine("mcp", |at| Filter::compile(&serde_json::from_value(spec).unwrap(), at));
    let paths: Vec<_> = problems.iter().map(|problem| &problem.path).collect();
    assert_eq!(paths, ["mcp.exclude[0]", "mcp.overrides.drop_*", "mcp.overrides.get.timeout"]);
}

#[test]
fn reads_the_same_events_however_the_stream_is_cut() {
    let stream = "\u{feff}data: a\r\ndata:b\r\n\r\n: hello\n\nid: 7\nretry: 20\ndata:\n\nevent: message\rdata: é\r\rid: 8\ndata: cut";
    for size in 1..=stream.len() {
        let (mut decoder, mut events) = (Decoder::new(20), Vec::new());
        for mut chunk in stream.as_bytes().chunks(size).map(Bytes::copy_from_slice) {
            events.extend(std::iter::from_fn(|| decoder.next(&mut chunk).unwrap()));
        }
        assert_eq!(events, ["a\nb\n".as_bytes(), "é\n".as_bytes()], "in chunks of {size}");
        assert_eq!((decoder.last_id.unwrap(), decoder.retry.unwrap().as_millis()), (b"7".into(), 20));
    }
    assert!(Decoder::new(20).next(&mut "data: 0123456789\n".repeat(2).into()).is_err());
}

#[test]
fn arguments_are_converted_as_for_any_other_tool() {
    let schema: Value =
        yaml("{properties: {n: {type: integer}, u: {pattern: '^\\w+$'}}, additionalProperties: false}");
    let (_, tool) = super::listing::Tool::read(&json!({"name": "t", "inputSchema": schema})).unwrap();
    let extra = json!({"n": "1", "toolCallId": "c1"});
    assert_eq!(tool.accept(&json!({"n": 1, "u": "zoë"}), UnknownArguments::Ignore), Ok(None));
    assert_eq!(tool.accept(&json!({"n": ""}), UnknownArguments::Refuse), Ok(Some(json!({}))));
    assert_eq!(tool.accept(&extra, UnknownArguments::Ignore), Ok(Some(json!({"n": 1}))));
    assert!(tool.accept(&extra, UnknownArguments::Refuse).is_err());
}
