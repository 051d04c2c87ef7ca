//! How a catalog's writes relate to its other tools: the reads that show them, and the tools that make them too.

use std::collections::HashMap;

use outrigger_policy::{Caller, Kind, Policy, Writes};
use outrigger_rest::{Source, Tool};

use crate::Catalog;

const MAX_SUGGESTED: usize = 3;

impl Catalog {
    /// What is wrong with the tool that the `once.check` of `tool` names.
    pub(crate) fn check_problem(&self, tool: &Tool) -> Option<String> {
        let name = &tool.once.as_ref()?.check.as_ref()?.lookup.tool;
        let is_usable = self.tools.get(name).is_some_and(|it| is_read(it) && !it.confirm);
        (!is_usable).then(|| format!("{name:?} must be a read tool without confirm"))
    }

    /// The caller's read tools on the path that `write` changes, or above it. They may show whether it was made.
    pub fn reads_near(&self, write: &Tool, caller: &Caller) -> Vec<&str> {
        let Some((_, changed)) = routes(write).last() else { return Vec::new() };
        let reads = self.tools.values().filter(|it| is_read(it) && caller.may(Kind::Tool, &it.name));
        let mut near = Vec::from_iter(reads.filter_map(|tool| {
            let path = segments(&tool.operation.plan.main().request.path_template());
            (!path.is_empty() && changed.starts_with(&path))
                .then(|| (changed.len() - path.len(), &*tool.name))
        }));
        near.sort_unstable();
        near.into_iter().take(MAX_SUGGESTED).map(|(_, name)| name).collect()
    }

    pub(crate) fn write_warnings(&self, policy: &Policy) -> Vec<String> {
        // Where all tools are mapped by hand, a wrong check is an error.
        let checks = self.tools.values().filter(|_| self.importer.is_some()).filter_map(|tool| {
            Some(format!("spec: the once.check of {}: {}", tool.name, self.check_problem(tool)?))
        });
        checks.chain(self.ways_round_approval(policy)).collect()
    }

    /// Rules cover tools by name, so another tool that makes the same request would need no approval.
    fn ways_round_approval(&self, policy: &Policy) -> Vec<String> {
        let rule = |tool: &Tool| policy.rules.approval_rule(&tool.name);
        let mut covered = HashMap::new();
        for (tool, rule) in self.tools.values().filter_map(|tool| Some((tool, rule(tool)?))) {
            covered.extend(routes(tool).map(|route| (route, (tool, rule))));
        }
        let others = self.tools.values().filter(|tool| !covered.is_empty() && rule(tool).is_none());
        let twins = others.filter_map(|other| {
            let (tool, rule) = routes(other).find_map(|route| covered.get(&route))?;
            // The operations of one document differ even if they share an address, as SOAP's do.
            (other.source == Source::Manifest || tool.source == Source::Manifest).then(|| format!(
                "spec.access: {} writes to the same address as {}, but the approval of {rule} does not cover it",
                other.name, tool.name
            ))
        });
        twins.collect()
    }
}

fn is_read(tool: &Tool) -> bool {
    tool.operation.plan.writes() == Writes::No
}

/// The method and path of each of the tool's writes.
fn routes(tool: &Tool) -> impl Iterator<Item = (String, Vec<String>)> {
    let requests = tool.operation.plan.write_exchanges().map(|it| &it.request);
    requests.map(|request| (request.method().to_string(), segments(&request.path_template())))
}

/// The segments of a path, with all placeholders alike.
fn segments(path: &str) -> Vec<String> {
    let all = path.split('/').filter(|it| !it.is_empty());
    all.map(|it| if it.starts_with('{') { "{}" } else { it }.into()).collect()
}
