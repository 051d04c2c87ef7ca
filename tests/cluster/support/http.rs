//! Calls Services and pods from the node.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{Background, KEY, Namespace, Run, eventually, on_node};

#[derive(Debug)]
pub struct Reply {
    /// 0 when there was no answer.
    pub status: u16,
    pub body: String,
}

impl Reply {
    /// Whether a call brought the shop's first product.
    pub fn has_product(&self) -> bool {
        self.status == 200 && self.body.contains("P001") && !self.body.contains(r#""isError":true"#)
    }
}

pub fn curl(url: &str) -> Command {
    let mut curl = on_node("curl --silent --no-buffer --noproxy * --max-time 10 --write-out");
    curl.args(["\n=%{http_code}=\n", url]);
    curl
}

pub fn call_body(tool: &str) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool}}).to_string()
}

pub fn curl_call(url: &str, key: &str, tool: &str) -> Command {
    let mut curl = curl(url);
    let authorization = format!("Authorization: Bearer {key}");
    curl.args(["-H", "Content-Type: application/json", "-H", &authorization, "--data", &call_body(tool)]);
    curl
}

/// The replies that curl has printed in full.
fn replies(output: &str) -> Vec<Reply> {
    let parse = |reply: &str| {
        let (body, status) = reply.rsplit_once("\n=")?;
        Some(Reply { status: status.strip_suffix("=\n")?.parse().ok()?, body: body.into() })
    };
    output.split_inclusive("=\n").filter_map(parse).collect()
}

pub fn reply(curl: &mut Command) -> Reply {
    match curl.attempt("") {
        Ok(output) => replies(&output).remove(0),
        Err(body) => Reply { status: 0, body },
    }
}

pub fn call(url: &str, key: &str, tool: &str) -> Reply {
    reply(&mut curl_call(url, key, tool))
}

pub fn pod_url(pod: &Value) -> String {
    format!("http://{}:8765/mcp", pod["status"]["podIP"].as_str().unwrap())
}

impl Namespace {
    pub fn service_ip(&self, service: &str) -> String {
        self.get(&format!("service/{service}"))["spec"]["clusterIP"].as_str().unwrap().into()
    }

    /// The address of a connection's Service, once a call through it has worked. kube-proxy takes a moment.
    #[track_caller]
    pub fn serving(&self, connection: &str) -> String {
        let endpoint = self.wait_for(connection, "Serving")["endpoint"].as_str().unwrap().to_owned();
        let service = endpoint.trim_start_matches("http://").split('.').next().unwrap();
        let url = format!("http://{}/mcp", self.service_ip(service));
        eventually(|| call(&url, KEY, "product"), Reply::has_product);
        url
    }
}

/// Ten requests a second, for ten minutes at most.
pub struct Traffic {
    _curl: Background,
    output: NamedTempFile,
}

impl Traffic {
    /// Each request has a new connection.
    pub fn start(url: &str, request: impl FnOnce(&str) -> Command) -> Self {
        Self::on_one_connection(url, |url| {
            let mut curl = request(url);
            curl.args(["-H", "Connection: close"]);
            curl
        })
    }

    pub fn on_one_connection(url: &str, request: impl FnOnce(&str) -> Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let mut curl = request(&format!("{url}?n=[1-6000]"));
        curl.args(["--rate", "10/s"]).stdout(output.reopen().unwrap());
        Self { _curl: Background(curl.spawn().unwrap()), output }
    }

    pub fn replies(&self) -> Vec<Reply> {
        replies(&fs::read_to_string(self.output.path()).unwrap())
    }

    /// Calls the tool `product` on one connection, and returns once that works.
    #[track_caller]
    pub fn of_caller(url: &str, key: &str) -> Self {
        let traffic = Self::on_one_connection(url, |url| curl_call(url, key, "product"));
        eventually(|| traffic.replies().last().is_some_and(Reply::has_product), |works| *works);
        traffic
    }

    /// Asserts that the caller is cut off within this many seconds from now, and stays so.
    #[track_caller]
    pub fn assert_cut_off(&self, seconds: usize) {
        let so_far = self.replies().len();
        let answered = || Vec::from_iter(self.replies().iter().skip(so_far).map(Reply::has_product));
        let is_over = |all: &Vec<bool>| all.ends_with(&[false; 20]) || all.len() > 10 * seconds + 20;
        let last = eventually(answered, is_over).iter().rposition(|answered| *answered).unwrap_or(0);
        println!("answers went on for {last} calls");
        assert!(last <= 10 * seconds, "answers went on for {last} calls");
    }

    #[track_caller]
    pub fn assert_all(self, holds: impl Fn(&Reply) -> bool) {
        let so_far = self.replies().len();
        let all = eventually(|| self.replies(), |all| all.len() > so_far + 5);
        let failed: Vec<_> = all.iter().filter(|reply| !holds(reply)).collect();
        assert!(failed.is_empty(), "{} of {} requests failed: {failed:?}", failed.len(), all.len());
    }
}
