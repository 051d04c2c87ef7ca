//! The stated limits, against callers and upstreams that misbehave.

use std::time::Duration;

use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    time::timeout,
};

use crate::{gateway::yaml, support::*};

const TOOLS: &str = "
tools:
  - {name: get, request: {path: /x}, arguments: [{name: v, type: any}]}
  - {name: post, request: {method: POST, path: /x}, timeout: 1s}";

async fn connect(sidecar: &Sidecar, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(sidecar.origin.strip_prefix("http://").unwrap()).await.unwrap();
    stream.write_all(sent.as_bytes()).await.ok();
    stream
}

/// Whatever the sidecar says before it closes the connection.
async fn last_words(mut stream: TcpStream) -> String {
    let mut words = Vec::new();
    timeout(PATIENCE, stream.read_to_end(&mut words)).await.expect("the connection to close").ok();
    String::from_utf8(words).unwrap()
}

fn head(length: usize) -> String {
    format!(
        "POST /mcp HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {KEY}\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n"
    )
}

fn call(value: &str) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"get","arguments":{{"v":{value}}}}}}}"#
    )
}

#[tokio::test]
async fn a_string_carries_no_values_past_the_limits() {
    let hidden = json!({"$serde_json::private::RawValue": json!(vec![0; 300_000]).to_string()}).to_string();
    let body = hidden.clone();
    let upstream =
        Upstream::new(move |_| reply(200, &[("content-type", "application/json")], body.clone())).await;
    let typed = "{name: typed, request: {path: /x}, arguments: [{name: v, type: array}], outputSchema: {type: object}}";
    let sidecar = Sidecar::start(&upstream, &format!("{TOOLS}\n  - {typed}")).await;

    let refused = sidecar.post(&call(&hidden)).await;
    assert_eq!(refused.refusal(), (400, -32600));
    assert_contains(refused.body, "is reserved");
    assert_contains(sidecar.call("typed", json!({"v": hidden})).await.failure(), "array");
    assert_contains(sidecar.call("typed", json!({})).await.failure(), "is reserved");
    assert!(sidecar.call("get", json!({})).await.text() == hidden);
}

#[tokio::test]
async fn refuses_requests_that_are_too_large_deep_or_malformed() {
    let upstream = Upstream::ok().await;
    let sidecar = Sidecar::start(&upstream, TOOLS).await;
    assert_contains(last_words(connect(&sidecar, &head(5 << 20)).await).await, "413");
    let endless_head = format!("POST /mcp HTTP/1.1\r\nx: {}", "x".repeat(32 << 10));
    assert_contains(last_words(connect(&sidecar, &endless_head).await).await, "431");
    for (body, expected) in [
        (call(&format!("{}{}", "[".repeat(100), "]".repeat(100))), (400, -32600)),
        (call(&json!(vec![0; 60_000]).to_string()), (413, -32600)),
        ("{".into(), (400, -32700)),
        (String::new(), (400, -32700)),
        ("null".into(), (400, -32600)),
        ("{}".into(), (400, -32600)),
    ] {
        assert_eq!(sidecar.post(&body).await.refusal(), expected, "{body:.80}");
    }
    assert_contains(sidecar.post(call("1e999999999")).await.failure(), "more than 400 digits");
    assert_contains(
        sidecar.call("get", json!({"v": "[,".repeat(60_000)})).await.failure(),
        "URL of more than",
    );
    assert_eq!(upstream.seen().len(), 0);
}

#[tokio::test]
async fn drops_slow_clients_and_serves_others_meanwhile() {
    let upstream = Upstream::ok().await;
    let sidecar = Sidecar::start(&upstream, TOOLS).await;
    let (silent, slow_head) =
        (connect(&sidecar, "").await, connect(&sidecar, "POST /mcp HTTP/1.1\r\n").await);
    let slow_body = connect(&sidecar, &(head(100) + "{")).await;
    sidecar.call("get", json!({})).await.text();
    assert_contains(last_words(slow_body).await, "408");
    assert_eq!([last_words(silent).await, last_words(slow_head).await], ["", ""]);
}

#[tokio::test]
async fn refuses_calls_and_connections_past_their_limits() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let (_, socket) = closed_port();
    let upstream = Upstream::on(socket.listen(4096).unwrap(), None, |_| std::future::pending());
    let sidecar = Sidecar::start(&upstream, TOOLS).await;
    let mut held = Vec::new();
    for _ in 0..2048 {
        held.push(connect(&sidecar, &(head(call("1").len()) + &call("1"))).await);
    }
    upstream.received(2048).await;
    let refused = sidecar.call("get", json!({})).await;
    assert_eq!((refused.status, refused.headers["retry-after"].to_str().unwrap()), (503, "1"));

    for _ in 0..2048 {
        held.push(connect(&sidecar, "").await);
    }
    assert_eq!(last_words(connect(&sidecar, "GET / HTTP/1.1\r\n\r\n").await).await, "");
    held.clear();
    eventually("the calls to be dropped", async || (upstream.closed_connections() == 2048).then_some(()))
        .await;
    assert_eq!(sidecar.tool_names().await, ["get", "post"]);
}

#[tokio::test]
async fn survives_an_upstream_that_resets_trickles_or_never_ends() {
    const OK: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n";
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let spec =
        json!({"tools": repeatable(yaml(TOOLS)["tools"].take()), "limits": {"responseBytes": 100_000}})
            .to_string();
    let sidecar =
        Sidecar::serve(&manifest(&format!("http://{}", listener.local_addr().unwrap()), &spec)).await;
    for (first, repeated, expected) in [
        (&b""[..], &b""[..], "broke before an answer came"),
        (b"SSH-2.0-OpenSSH\r\n", b"", "broke before an answer came"),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\n[1,", b"", "the body broke off"),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 99999999999\r\n\r\n", b"", "larger than the limit"),
        (b"HTTP/1.1 200 OK\r\nx-slow: ", b"a", "timed out after 1s"),
        (OK, b" ", "timed out after 1s"),
        (OK, &[b' '; 60_000], "larger than the limit"),
    ] {
        let (answer, ()) = tokio::join!(sidecar.call("post", json!({})), async {
            let (mut stream, _) = listener.accept().await.unwrap();
            assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
            stream.write_all(first).await.unwrap();
            while !repeated.is_empty() && stream.write_all(repeated).await.is_ok() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        });
        assert_contains(answer.failure(), expected);
    }
}
