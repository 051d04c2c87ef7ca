//! One service and one set of rules, with the rules at each place where they can stand.

use serde_json::{Value, json};

use crate::{
    gateway::{file, gateway, member, yaml},
    support::*,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Rest,
    /// In front of an MCP server, which is an Outrigger with no rules.
    Mcp,
    Gateway,
    /// On a member, which is called through a gateway.
    Member,
}

pub const PLACES: [Place; 4] = [Place::Rest, Place::Mcp, Place::Gateway, Place::Member];

/// The way to the service for the client `ada`.
pub struct Route {
    pub place: Place,
    pub sidecar: Sidecar,
    pub ada: Client,
    behind: Option<Sidecar>,
}

impl Route {
    /// `offer` is a connection's spec. In `rules`, a name starts with `*` and a URI with `URI:`, which stand
    /// for a gateway's prefix.
    pub async fn start(place: Place, upstream: &Upstream, offer: &str, rules: &str) -> Self {
        Self::start_with(place, upstream, offer, rules, "").await
    }

    /// `front` has further lines for the spec of what the client calls.
    pub async fn start_with(
        place: Place,
        upstream: &Upstream,
        offer: &str,
        rules: &str,
        front: &str,
    ) -> Self {
        let rules = rules.replace("URI:", if place == Place::Gateway { "outrigger://shop/" } else { "" });
        let ada = clients(&[("ada", "prompts: ['*']")]);
        let access = |rules: &str| {
            format!("{front}\naudit: {{arguments: true}}\naccess: {{clients: {ada}, rules: {rules}}}\n")
        };
        let shop = |rules: &str| {
            let mut shop = member("retail/shop", &upstream.url, offer);
            (shop["spec"]["access"]["rules"], shop["spec"]["audit"]) =
                (yaml(rules), json!({"arguments": true}));
            shop
        };
        let mut behind = None;
        let manifest = match place {
            Place::Rest => manifest(&upstream.url, &format!("{}{offer}", access(&rules))),
            Place::Mcp => {
                let open = "access: {public: {tools: ['*'], resources: ['*']}}\n";
                let server = behind.insert(Sidecar::start(upstream, &format!("{open}{offer}")).await);
                manifest(&server.url, &format!("{}upstream: {{protocol: MCP}}", access(&rules)))
            }
            Place::Gateway => file(&[&gateway(&access(&rules)), &shop("[]")]),
            Place::Member => file(&[&gateway(&access("[]")), &shop(&rules)]),
        };
        let sidecar = Sidecar::serve(&manifest).await;
        assert!(!sidecar.log().contains("ERROR"), "{}", sidecar.log());
        Self { place, ada: sidecar.bearer("ada"), sidecar, behind }
    }

    pub fn is_through_a_gateway(&self) -> bool {
        matches!(self.place, Place::Gateway | Place::Member)
    }

    /// Whether the rules see each of the service's answers, and not only a tool's finished result.
    pub fn is_beside_the_service(&self) -> bool {
        matches!(self.place, Place::Rest | Place::Member)
    }

    pub fn uri(&self, uri: &str) -> String {
        if self.is_through_a_gateway() { format!("outrigger://shop/{uri}") } else { uri.into() }
    }

    /// Runs `program`, in which a tool's name starts with `*`.
    pub async fn query(&self, program: &str) -> Answer {
        let program = program.replace("\"*", if self.is_through_a_gateway() { "\"shop__" } else { "\"" });
        self.ada.call("run_query", json!({"jq": program})).await
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Answer {
        let prefix = if self.is_through_a_gateway() { "shop__" } else { "" };
        self.ada.call(&format!("{prefix}{tool}"), arguments).await
    }

    pub async fn read(&self, uri: &str) -> Answer {
        self.ada.read(&self.uri(uri)).await
    }

    /// All that the processes have logged, once `calls` have been audited at each hop.
    pub async fn logs(&self, calls: usize) -> String {
        let hops = if self.is_through_a_gateway() { 2 } else { 1 };
        let behind = self.behind.as_ref().map(Sidecar::log).unwrap_or_default();
        format!("{}{}{behind}", json!(self.sidecar.audit(calls * hops).await), self.sidecar.log())
    }
}

/// A tool, a tool of steps and a resource for each of `count` rules. All read `/answers/{n}`.
pub fn readers(count: usize) -> String {
    let get = "request: {path: '/answers/{n}'}";
    let tools = (0..count).map(|rule| {
        format!(
            "{{name: get_{rule}, {get}, arguments: [{{name: n}}, {{name: ssn}}]}},
             {{name: steps_{rule}, arguments: [{{name: n}}], response: {{transform: $steps.a}},
               steps: [{{name: a, {get}, arguments: [{{name: n}}]}}]}}"
        )
    });
    let resources = (0..count).map(|rule| format!("{{name: doc_{rule}, uri: 'doc{rule}://{{n}}', {get}}}"));
    format!(
        "tools: [{}]\nresources: [{}]",
        Vec::from_iter(tools).join(","),
        Vec::from_iter(resources).join(",")
    )
}

/// Each of `rules` over its own [`readers`].
pub fn over_readers(rules: &[&str]) -> String {
    let each = rules
        .iter()
        .enumerate()
        .map(|(n, rule)| format!("{{tools: ['*_{n}'], resources: ['*_{n}'], {rule}}}"));
    format!("[{}]", Vec::from_iter(each).join(","))
}

/// Serves each media type and body at `/answers/{n}`.
pub async fn serving(answers: Vec<(&'static str, String)>) -> Upstream {
    Upstream::new(move |seen| {
        let number =
            seen.target.strip_prefix("/answers/").and_then(|rest| rest.split('?').next()?.parse().ok());
        match number.and_then(|number: usize| answers.get(number)) {
            Some((media, body)) => reply(200, &[("content-type", media)], body.clone()),
            None => reply(404, &[], ""),
        }
    })
    .await
}

/// What each reader of `rule` gives for the answer `n`: all that was sent, and the content unless it is an error.
pub async fn read_each_way(route: &Route, rule: usize, n: usize) -> Vec<(String, Option<String>)> {
    let arguments = json!({"n": n.to_string()});
    let (get, steps) = (format!("get_{rule}"), format!("steps_{rule}"));
    let uri = format!("doc{rule}://{n}");
    let answers =
        tokio::join!(route.call(&get, arguments.clone()), route.call(&steps, arguments), route.read(&uri));
    let shown = |answer: Answer| {
        let result = answer.json()["result"].take();
        let text = result["content"][0]["text"].as_str().or(result["contents"][0]["text"].as_str());
        (answer.body, text.filter(|_| result["isError"] != true).map(String::from))
    };
    Vec::from(<[Answer; 3]>::from(answers).map(shown))
}
