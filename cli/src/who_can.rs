//! `outrigger who-can`: shows which callers may call which tools in a cluster.

use clap::Args;
use futures::{StreamExt, stream};
use outrigger_commands::print;
use outrigger_policy::Policy;
use outrigger_sidecar::Failure;
use serde::Serialize;
use serde_json::json;
use wildmatch::WildMatch;

use crate::{
    cluster::{DefaultScope, Options},
    inventory::{Entry, Environment, MAX_CONCURRENT_LISTINGS, Notice, Principal, Tool, principals},
    table::table,
};

#[derive(Args)]
#[command(group(clap::ArgGroup::new("question").required(true).multiple(true)))]
pub struct WhoCan {
    /// Who may call this tool. It may be a glob, and it finds the tool behind a gateway's prefix too
    #[arg(group = "question")]
    tool: Option<String>,
    /// Which tools the entries of access.clients with this name have
    #[arg(long, visible_alias = "as", value_name = "NAME", group = "question")]
    client: Option<String>,
    /// Which tools this ServiceAccount has
    #[arg(long, value_name = "NAMESPACE/NAME", group = "question", conflicts_with = "client", value_parser = service_account)]
    service_account: Option<(String, String)>,
    #[command(flatten)]
    cluster: Options,
    /// Print {"grants": [...], "notices": [...]}
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Grant {
    kind: &'static str,
    namespace: String,
    name: String,
    tool: String,
    client: String,
    credential: String,
    /// Whether a rule may refuse a call, or hide part of its answer.
    rules: bool,
    /// The claims of those who may approve a call, for each rule that may hold one.
    approvers: Vec<String>,
}

impl WhoCan {
    pub async fn run(self) -> Result<(), Failure> {
        let cluster = self.cluster.connect(DefaultScope::Everywhere).await?;
        let (entries, mut notices) = cluster.entries().await?;
        let asked = entries.iter().filter(|it| it.manifest.enabled()).map(|entry| self.ask(entry, &cluster));
        let (mut answers, mut grants) = (stream::iter(asked).buffered(MAX_CONCURRENT_LISTINGS), Vec::new());
        while let Some((found, doubts)) = answers.next().await {
            grants.extend(found);
            doubts.into_iter().for_each(|doubt| notices.extend((!notices.contains(&doubt)).then_some(doubt)));
        }
        notices.iter().for_each(|notice| eprintln!("warning: {notice}"));
        if self.json {
            return print(format_args!("{:#}", json!({"grants": grants, "notices": notices})));
        }
        if grants.is_empty() {
            eprintln!("No grant matches{}.", if notices.is_empty() { "" } else { " in what could be read" });
            return Ok(());
        }
        let rows = grants.into_iter().map(|it| {
            let rules = if it.rules { "apply" } else { "-" };
            [
                it.namespace,
                format!("{}/{}", it.kind, it.name),
                it.tool,
                it.client,
                it.credential,
                rules.into(),
                if it.approvers.is_empty() { "-".into() } else { it.approvers.join("; ") },
            ]
        });
        print(table(["NAMESPACE", "THROUGH", "TOOL", "CLIENT", "CREDENTIAL", "RULES", "APPROVERS"], rows))
    }

    async fn ask(&self, entry: &Entry, environment: &dyn Environment) -> (Vec<Grant>, Vec<Notice>) {
        let clients = &entry.manifest.spec.access.clients;
        let is_relevant = self.client.as_ref().is_none_or(|name| clients.iter().any(|it| it.name == *name));
        // With an invalid `access`, nobody may call.
        let Some(policy) = entry.manifest.policy().ok().filter(|_| is_relevant) else {
            return Default::default();
        };
        let (mut tools, chosen) =
            (entry.tools(environment).await, WildMatch::new(self.tool.as_deref().unwrap_or("*")));
        tools.all.retain(|tool| chosen.matches(&tool.name) || chosen.matches(&tool.own_name));
        let is_open_question = self.client.is_none() && self.service_account.is_none();
        if let Some(oidc) = policy.oidc.as_ref().filter(|_| is_open_question && !tools.all.is_empty()) {
            let (issuer, id) = (&oidc.issuer, entry.id());
            let message = format!("a token from {issuer} may grant more of {id} in its `permissions` claim");
            tools.notices.push(Notice::new(message));
        }
        let principals = self.principals(entry, &policy, &tools.all);
        let pairs =
            tools.all.iter().flat_map(|tool| principals.iter().map(move |principal| (tool, principal)));
        let grants =
            pairs.filter(|(tool, principal)| principal.may_call(tool)).map(|(tool, principal)| Grant {
                kind: entry.kind,
                namespace: entry.namespace.clone(),
                name: entry.name.clone(),
                tool: tool.name.clone(),
                client: principal.name.clone(),
                credential: principal.credential.clone(),
                rules: principal.is_under_rules(tool),
                approvers: principal.approvers(tool),
            });
        (grants.collect(), tools.notices)
    }

    fn principals(&self, entry: &Entry, policy: &Policy, tools: &[Tool]) -> Vec<Principal> {
        if let Some((namespace, name)) = &self.service_account {
            return vec![Principal::of_service_account(policy, namespace, name)];
        }
        let mut all = principals(entry, policy, tools);
        all.retain(|principal| self.client.as_ref().is_none_or(|name| principal.name == *name));
        all
    }
}

fn service_account(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.trim_start_matches("system:serviceaccount:").split_once(['/', ':']);
    parts.map(|(namespace, name)| (namespace.into(), name.into())).ok_or("expected NAMESPACE/NAME")
}
