//! Builds the data for one connection's page: its tools, who may call them, and client setup snippets.

use outrigger_catalog::relay::listing::{effect, tokens};
use outrigger_crds::Discovery;
use serde_json::{Value, json};

use super::setup;
use crate::inventory::{Entry, Environment, Notice, Tools, principals};

pub async fn detail(entry: &Entry, environment: &dyn Environment) -> Value {
    let Tools { all, skipped, mut notices } = entry.tools(environment).await;
    if is_searched(entry) {
        notices.push(Notice::new("With discovery by search, a model is not sent these tools. It finds them with search_tools, and pays only for those that it asks about."));
    }
    let clients = Vec::from_iter(principals(entry, &entry.policy(), &all).into_iter().map(|it| {
        let grants = String::from_iter(all.iter().map(|tool| if it.may_call(tool) { '1' } else { '0' }));
        json!({"name": it.name, "credential": it.credential, "roles": it.roles, "rules": it.caller.count_rules(), "grants": grants})
    }));
    let tools = all.into_iter().map(|tool| {
        let (effect, tokens) = (effect(&tool.definition), tokens(tool.definition.to_string().len()));
        Value::from_iter([
            ("effect", json!(effect)),
            ("tokens", tokens.into()),
            ("definition", tool.definition),
        ])
    });
    let mut detail = json!({"skipped": skipped, "members": entry.members, "clients": clients, "setup": setup::for_clients(entry), "notices": notices});
    detail["tools"] = tools.collect();
    detail
}

fn is_searched(entry: &Entry) -> bool {
    let spec = &entry.manifest.spec;
    let settings = [
        spec.openapi.as_ref().map(|it| it.discovery),
        spec.wsdl.as_ref().map(|it| it.discovery),
        entry.manifest.gateway.as_ref().map(|it| it.discovery),
    ];
    settings.contains(&Some(Discovery::Search))
}
