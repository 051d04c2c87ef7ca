//! Legacy formats, as they come from an upstream.

mod requests;

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::support::*;

/// Calls a tool once for each of `replies`, which the upstream gives in turn.
async fn answers(response: Value, replies: impl IntoIterator<Item = Reply>) -> Vec<Answer> {
    let replies: Vec<_> = replies.into_iter().collect();
    let count = replies.len();
    let upstream = Upstream::new(move |seen| replies[seen.number].clone()).await;
    let tool = json!({"name": "get", "request": {"method": "POST", "path": "/x"}, "once": {"window": "0s"}, "response": response});
    let spec = json!({"limits": {"responseBytes": 100_000}, "tools": [tool]});
    let sidecar = Sidecar::start(&upstream, &spec.to_string()).await;
    let mut answers = Vec::new();
    for _ in 0..count {
        answers.push(sidecar.call("get", json!({})).await);
    }
    answers
}

fn typed(content_type: &str, body: &[u8]) -> Reply {
    reply(200, &[("content-type", content_type)], body.to_vec())
}

fn gzip(body: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(body).unwrap();
    encoder.finish().unwrap()
}

fn gzipped(bytes: &[u8]) -> Reply {
    reply(200, &[("content-type", "application/json"), ("content-encoding", "gzip")], bytes.to_vec())
}

#[tokio::test]
async fn reads_each_text_format() {
    let cases = [
        (
            typed("application/json", b"\xef\xbb\xbf{\"b\": 1.10,\r\n \"a\": \"\\u00e9\"}"),
            r#"{"b":1.10,"a":"é"}"#,
        ),
        (typed("application/json", b"not  json"), "not  json"),
        (typed("text/xml", b"<a id='007'><b>1</b><b>&lt;</b></a>"), r#"{"a":{"@id":"007","b":["1","<"]}}"#),
        (typed("text/csv", b"\xef\xbb\xbfid,name\r\n007,\"a,b\"\r\n"), r#"[{"id":"007","name":"a,b"}]"#),
        (typed("text/plain; charset=windows-1252", b"\x80 5"), "€ 5"),
        (gzipped(&gzip(b"[ 1 ]")), "[1]"),
    ];
    let (replies, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    for (answer, expected) in answers(json!({}), replies).await.iter().zip(expected) {
        assert_eq!(answer.result()["content"][0]["text"], expected);
        assert_ne!(answer.result()["isError"], true);
    }
}

#[tokio::test]
async fn believes_the_spec_over_the_upstream() {
    let response = json!({"format": "csv", "delimiter": ";", "charset": "latin1", "transform": "map(.Name)"});
    let answers = answers(response, [typed("text/html; charset=utf-8", b"Nr;Name\n1;M\xfcller")]).await;
    assert_eq!(answers[0].text(), r#"["Müller"]"#);
}

#[tokio::test]
async fn gives_binaries_their_own_content_types() {
    let replies = ["image/png", "audio/wav", "application/pdf"].map(|kind| typed(kind, b"\0\xff\xfe"));
    let blocks: Vec<_> =
        answers(json!({}), replies).await.iter().map(|it| it.result()["content"][0].clone()).collect();
    assert_eq!(blocks[0], json!({"type": "image", "data": "AP/+", "mimeType": "image/png"}));
    assert_eq!(blocks[1], json!({"type": "audio", "data": "AP/+", "mimeType": "audio/wav"}));
    assert_eq!(blocks[2]["resource"]["blob"], "AP/+");
    assert_eq!(blocks[2]["resource"]["mimeType"], "application/pdf");
}

#[tokio::test]
async fn a_soap_fault_is_an_error_in_any_status() {
    let fault = "<e:Envelope xmlns:e='http://www.w3.org/2003/05/soap-envelope'><e:Body><e:Fault>\
                 <e:Reason><e:Text>No such account</e:Text></e:Reason></e:Fault></e:Body></e:Envelope>";
    let replies = [200, 500].map(|status| reply(status, &[("content-type", "application/soap+xml")], fault));
    for answer in answers(json!({"transform": ".Envelope.Body.Balance"}), replies).await {
        assert_contains(answer.failure(), r#"SOAP Fault: {"Reason":{"Text":"No such account"}}"#);
    }
}

#[tokio::test]
async fn counts_a_body_after_decompression() {
    let (fits, over) = (vec![b'1'; 100_000], vec![b'1'; 100_001]);
    let replies = [
        gzipped(&gzip(&fits)),
        gzipped(&gzip(&over)),
        typed("text/plain", &over),
        gzipped(&gzip(&fits)[..50]),
    ];
    let answers = answers(json!({}), replies).await;
    assert_eq!(answers[0].text().len(), 100_000);
    assert_contains(answers[1].failure(), "limit of 100000 bytes");
    assert_contains(answers[2].failure(), "limit of 100000 bytes");
    assert_contains(answers[3].failure(), "cannot be decompressed");
}

#[tokio::test]
async fn bounds_an_error_page() {
    let page = reply(500, &[("content-type", "text/html")], "<p>trace</p>".repeat(8000));
    let failure = answers(json!({}), [page]).await[0].failure();
    let failure =
        failure.strip_suffix("\nThe change may have been made: check before you try again.").unwrap();
    assert!(failure.len() < 4200 && failure.contains("500") && failure.contains("was cut"), "{failure}");
}
