//! `auth.login`, in front of a mock. `programs` has real ones.

mod forbidden;

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use futures::future::join_all;
use serde_json::json;

use crate::support::*;

const SPEC: &str = r#"
upstream:
  secrets: {password: {name: app, key: password}}
  auth:
    login:
      steps:
        - {name: page, request: {path: /login}}
        - name: session
          request: {method: POST, path: /login, contentType: form}
          arguments:
            - {name: password, value: $secrets.password}
            - {name: csrf, value: '$steps.page | css("input[name=csrf]")[0].attributes.value'}
      headers: {X-CSRFToken: $cookies.csrftoken}
      expiredWhen: '($headers.location // "" | startswith("/login")) or .error? == "expired"'
tools:
  - {name: get, request: {path: /data}}
  - {name: open, request: {path: /home}}
  - {name: rpc, request: {method: POST, path: /rpc}, once: {window: 0s}}
  - {name: late, request: {method: POST, path: /late}}
  - {name: form, request: {method: POST, path: /data}, once: {window: 0s}, arguments: [{name: token, value: $cookies.csrftoken}]}"#;

/// A service whose only good session is the number in the counter.
struct App {
    upstream: Upstream,
    session: Arc<AtomicUsize>,
}

impl App {
    async fn start() -> Self {
        let session = Arc::new(AtomicUsize::new(0));
        let current = session.clone();
        let upstream = Upstream::new(move |seen| {
            let is_in = seen
                .header("cookie")
                .is_some_and(|it| it.contains(&format!("sid=session-{}", current.load(SeqCst))));
            match (seen.line().as_str(), seen.text()) {
                ("POST /login", "password=right&csrf=a%26b") => {
                    let number = current.fetch_add(1, SeqCst) + 1;
                    let cookies =
                        [format!("sid=session-{number}; Path=/"), format!("csrftoken=csrf-token-{number}")];
                    reply(
                        302,
                        &[("location", "/home"), ("set-cookie", &cookies[0]), ("set-cookie", &cookies[1])],
                        "",
                    )
                }
                ("GET /login" | "POST /login", _) => reply(
                    200,
                    &[("content-type", "text/html")],
                    "<form><input name=csrf value='a&amp;b'></form>",
                ),
                ("GET /home", _) => json("{}"),
                ("POST /late", _) => reply(303, &[("location", "/gone")], ""),
                ("POST /rpc", _) if !is_in => json(r#"{"error":"expired"}"#),
                (line, _) if is_in && line != "GET /gone" => {
                    json(json!([seen.header("cookie"), seen.header("x-csrftoken")]))
                }
                _ => reply(302, &[("location", "/login?next=/")], ""),
            }
        });
        Self { upstream: upstream.await, session }
    }

    fn manifest(&self, password: &str) -> String {
        manifest(&self.upstream.url, &format!("{SPEC}{}", secret("app", &[("password", password)])))
    }

    fn count(&self, line: &str) -> usize {
        self.upstream.seen().iter().filter(|seen| seen.line() == line).count()
    }

    fn expire(&self) {
        self.session.fetch_add(1, SeqCst);
    }
}

#[tokio::test]
async fn one_login_serves_a_burst_and_so_does_the_next() {
    let app = App::start().await;
    let sidecar = Sidecar::serve(&app.manifest("right")).await;
    for logins in [1, 2] {
        for answer in join_all((0..20).map(|_| sidecar.call("get", json!({})))).await {
            let text = answer.text();
            assert!(text.contains("sid=[redacted]") && !text.contains("csrf-token"), "{text}");
        }
        assert_eq!(app.count("POST /login"), logins);
        app.expire();
    }
    assert_eq!(app.upstream.last().header("x-csrftoken"), Some("csrf-token-3"));
    assert_eq!(app.count("GET /login?next=/"), 0, "the redirect is not followed");
}

#[tokio::test]
async fn a_refused_write_goes_again_once_and_one_that_may_have_run_does_not() {
    let app = App::start().await;
    let sidecar = Sidecar::serve(&app.manifest("right")).await;
    sidecar.call("get", json!({})).await.text();
    app.expire();
    sidecar.call("form", json!({})).await.text();
    assert_eq!((app.count("POST /data"), app.upstream.last().text()), (2, r#"{"token":"csrf-token-3"}"#));
    app.expire();
    assert_contains(sidecar.call("rpc", json!({})).await.text(), "sid=");
    assert_eq!(app.count("POST /rpc"), 2);
    assert_contains(sidecar.call("late", json!({})).await.failure(), "does not confirm");
    assert_eq!(app.count("POST /late"), 1);
}

#[tokio::test]
async fn a_wrong_password_is_not_tried_again_until_it_is_rotated() {
    let app = App::start().await;
    let sidecar = Sidecar::serve(&app.manifest("n0t-1t")).await;
    for tool in ["get", "form", "rpc"].repeat(3) {
        assert_contains(sidecar.call(tool, json!({})).await.failure(), "as if the session had ended");
    }
    assert_contains(sidecar.status().await["warnings"].to_string(), "give that step an errorWhen");
    // A page that needs no session does not show that the login works.
    for _ in 0..3 {
        sidecar.call("open", json!({})).await.text();
        sidecar.call("get", json!({})).await.failure();
    }
    assert_eq!(app.count("POST /login"), 2, "the first refusal alone could be of a forbidden record");

    sidecar.rewrite(&app.manifest("right")).await;
    sidecar.call("get", json!({})).await.text();
    eventually("health", async || (sidecar.status().await["upstream"]["reachable"] == true).then_some(()))
        .await;
}

#[tokio::test]
async fn a_token_from_a_body_is_redacted_and_a_refused_login_shows_before_any_call() {
    let upstream = Upstream::new(|seen| match (seen.target.as_str(), seen.text()) {
        ("/token", r#"{"password":"right"}"#) => json(r#"{"token":"0123456789abcdef"}"#),
        ("/token", _) => reply(400, &[], format!("no such user: {}", seen.text())),
        _ => json(json!(seen.header("authorization").unwrap().split(' ').next_back())),
    })
    .await;
    let spec = r#"
      upstream:
        secrets: {password: {name: app, key: password}}
        auth:
          login:
            steps: [{name: a, request: {method: POST, path: /token, body: '{password: $secrets.password}'}}]
            headers: {Authorization: '"Token " + $steps.a.token'}
      tools: [{name: get, request: {path: /x}}]"#;
    let with =
        |password| manifest(&upstream.url, &format!("{spec}{}", secret("app", &[("password", password)])));
    let sidecar = Sidecar::serve(&with("n0t-1t")).await;
    let status = eventually("the status", async || {
        sidecar.status().await["upstream"]["message"].as_str().map(String::from)
    });
    assert_contains(status.await, r#"400 Bad Request: no such user: {"password":"[redacted]"}"#);
    assert_contains(sidecar.call("get", json!({})).await.failure(), "not tried again for");
    assert_eq!(upstream.seen().len(), 1);
    sidecar.rewrite(&with("right")).await;
    assert_eq!(sidecar.call("get", json!({})).await.text(), r#""[redacted]""#);
}
