//! A service that answers 401 both for an ended session and for a record that the account may not see.

use super::*;

const LOGIN: &str = "{login: {steps: [{name: in, request: {method: POST, path: /login}}]}}";
const TOOLS: &str = "
tools:
  - {name: get, request: {path: /record}, arguments: [{name: id}]}
  - {name: put, request: {method: PUT, path: '/record/{id}'}, arguments: [{name: id}]}
  - {name: about, request: {path: /about}}";

struct Office {
    upstream: Upstream,
    /// The sessions that began before this many requests have ended.
    ended: Arc<AtomicUsize>,
}

impl Office {
    async fn start() -> Self {
        let ended = Arc::new(AtomicUsize::new(0));
        let oldest = ended.clone();
        let upstream = Upstream::new(move |seen| {
            let session = seen.header("cookie").and_then(|it| it.strip_prefix("sid=")?.parse::<usize>().ok());
            match &*seen.target {
                "/login" => reply(204, &[("set-cookie", &format!("sid={}", seen.number))], ""),
                "/login?as=bob" => reply(403, &[], "the account is disabled"),
                "/about" => json("{}"),
                _ if session.is_none_or(|it| it < oldest.load(SeqCst)) => reply(401, &[], "log in"),
                target if target.contains("secret") => reply(401, &[], "that record is not yours"),
                _ => json("{}"),
            }
        });
        Self { upstream: upstream.await, ended }
    }

    fn logins(&self) -> usize {
        self.upstream.seen().iter().filter(|seen| seen.target.starts_with("/login")).count()
    }

    fn end_sessions(&self) {
        self.ended.store(self.upstream.seen().len(), SeqCst);
    }
}

async fn is_forbidden(client: &Client, tool: &str, number: usize) {
    let answer = client.call(tool, json!({"id": format!("secret-{number}")})).await;
    assert_contains(answer.failure(), "that record is not yours");
    assert_eq!(answer.outcome()["cause"], "upstream_status");
}

#[tokio::test]
async fn forbidden_records_cost_two_logins_and_never_hold_up_the_next() {
    let office = Office::start().await;
    let sidecar = Sidecar::start(&office.upstream, &format!("upstream: {{auth: {LOGIN}}}{TOOLS}")).await;
    for number in 0..20 {
        sidecar.call("get", json!({"id": number.to_string()})).await.text();
        sidecar.call("about", json!({})).await.text();
        is_forbidden(&sidecar, ["get", "put"][number % 2], number).await;
    }
    join_all((0..20).map(|number| is_forbidden(&sidecar, "get", number))).await;
    assert_eq!(office.logins(), 1 + 2);
    let status =
        eventually("a probe", async || Some(sidecar.status().await).filter(|it| !it["upstream"].is_null()));
    let status = status.await;
    assert_eq!((&status["upstream"]["reachable"], &status["warnings"]), (&json!(true), &json!([])));

    for tool in ["get", "put"] {
        is_forbidden(&sidecar, "get", 0).await;
        let before = office.logins();
        office.end_sessions();
        for answer in join_all((0..10).map(|n| sidecar.call(tool, json!({"id": format!("new-{n}")})))).await {
            answer.text();
        }
        assert_eq!(office.logins(), before + 1);
    }
}

#[tokio::test]
async fn a_first_call_that_is_forbidden_holds_up_nobody() {
    for headers in ["[]", "[{name: X-User, expression: $caller.subject}]"] {
        for tool in ["get", "put"] {
            let (office, people) = (Office::start().await, clients(&[("eve", ""), ("ada", "")]));
            let spec = format!(
                "upstream: {{auth: {LOGIN}, headers: {headers}}}{TOOLS}\naccess: {{clients: {people}}}"
            );
            let sidecar = Sidecar::start(&office.upstream, &spec).await;
            for _ in 0..5 {
                is_forbidden(&sidecar.bearer("eve"), tool, 0).await;
            }
            assert_eq!(office.logins(), 1);
            for person in ["ada", "ada", "eve"] {
                office.end_sessions();
                sidecar.bearer(person).call(tool, json!({"id": "1"})).await.text();
            }
        }
    }
}

#[tokio::test]
async fn the_status_names_each_client_whose_login_or_token_fails() {
    let (office, issuer) =
        (Office::start().await, Upstream::new(|_| reply(401, &[], r#"{"error":"invalid_client"}"#)).await);
    let (ada, bob) = (
        format!("upstreamAuth: {LOGIN}"),
        format!("upstreamAuth: {}", LOGIN.replace("/login", "'/login?as=bob'")),
    );
    let zoe = format!(
        "upstreamAuth: {{oauth2: {{tokenUrl: '{}', clientId: zoe, clientSecretRef: {{name: test, key: key}}}}}}",
        issuer.url
    );
    let spec =
        format!("{TOOLS}\naccess: {{clients: {}}}", clients(&[("ada", &ada), ("bob", &bob), ("zoe", &zoe)]));
    let sidecar = Sidecar::start(&office.upstream, &spec).await;
    sidecar.bearer("zoe").call("about", json!({})).await.failure();
    let status = eventually("both warnings", async || {
        let status = sidecar.status().await;
        (status["warnings"][1].is_string() && !status["upstream"].is_null() && office.logins() == 2)
            .then_some(status)
    });
    let status = status.await;
    let warnings =
        Vec::from_iter(status["warnings"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()));
    assert_eq!((warnings.len(), &status["upstream"]["reachable"]), (2, &json!(true)));
    assert_contains(warnings[0], "the upstreamAuth of bob: the login failed");
    assert_contains(warnings[0], "the account is disabled");
    assert_contains(warnings[1], "the upstreamAuth of zoe: no OAuth2 token could be had");

    sidecar.bearer("ada").call("get", json!({})).await.text();
    assert_contains(sidecar.bearer("bob").call("get", json!({})).await.failure(), "not tried again");
    sidecar.status().await;
    assert_eq!(office.logins(), 2);
}

#[tokio::test]
async fn forbidden_records_cost_few_tokens_and_do_not_take_the_token_from_other_calls() {
    for issued in [1, 100] {
        let issuer = Upstream::new(move |seen| match seen.number < issued {
            true => json(json!({"access_token": format!("token-{}", seen.number)})),
            false => reply(429, &[], ""),
        })
        .await;
        let upstream = Upstream::new(|seen| match seen.target.contains("secret") {
            true => reply(401, &[], "that record is not yours"),
            false => json("{}"),
        })
        .await;
        let auth = format!(
            "{{oauth2: {{tokenUrl: '{}', clientId: a, clientSecretRef: {{name: test, key: key}}}}}}",
            issuer.url
        );
        let sidecar = Sidecar::start(&upstream, &format!("upstream: {{auth: {auth}}}{TOOLS}")).await;
        let began = std::time::Instant::now();
        for number in 0..30 {
            is_forbidden(&sidecar, "get", number).await;
            sidecar.call("get", json!({"id": "1"})).await.text();
        }
        assert!(issuer.seen().len() as u64 <= 4 + began.elapsed().as_secs(), "{}", issuer.seen().len());
    }
}
