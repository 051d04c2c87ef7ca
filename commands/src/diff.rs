//! `outrigger diff`: shows how what each upstream offers now differs from its lock.

use std::sync::Arc;

use clap::Args;
use outrigger_catalog::{gateway::names, locking};
use outrigger_formats::printable;
use outrigger_lock::{Lock, Side};
use outrigger_sidecar::workbench::{Config, Files};
use outrigger_spec::references::{Reference, ReferenceKind};

use super::{
    Failure, Impersonation, Manifest,
    offers::{self, Offer},
    print,
};

#[derive(Args)]
pub struct Diff {
    #[command(flatten)]
    manifest: Manifest,
    #[command(flatten)]
    caller: Impersonation,
}

impl Diff {
    pub async fn run(self) -> Result<(), Failure> {
        let mut files = self.manifest.files();
        let (configs, mut has_changed) = (Config::read_all(&mut files, &[]), false);
        for offer in offers::fetch_all(&configs, &self.caller.act_as()).await? {
            let readers = |tool: &str, side, field: &str| readers(&offer, &configs, tool, side, field);
            let lines = outrigger_lock::changes(Arc::new(locked(&offer, &files)?), &offer.now, &readers);
            let verdict = if lines.is_empty() { "offers what was locked" } else { "differs from its lock" };
            print(format_args!("{} {verdict}", offer.connection.id()))?;
            lines.iter().try_for_each(|line| print(format_args!("  {}", printable(line))))?;
            has_changed |= !lines.is_empty();
        }
        if has_changed { Err(Failure(Vec::new())) } else { Ok(()) }
    }
}

fn locked(offer: &Offer, files: &Files) -> Result<Lock, Failure> {
    let (key, id) = (offer.key(), offer.connection.id());
    let reference = Reference {
        kind: ReferenceKind::ConfigMap,
        name: key.name.clone(),
        key: key.key.clone(),
        path: "spec.lockRef".into(),
    };
    let absent = format!("{id}: not in these files: {reference}; `outrigger lock` prints it");
    let (mounts, problems) = files.bundle().mounts(&offer.connection.namespace, &[reference]);
    let lock = problems.into_iter().next().map(Err).or_else(|| locking::read(&key, &mounts));
    lock.ok_or(Failure::new(absent))?.map_err(|problem| Failure::new(format!("{id}: {problem}")))
}

/// The parts of the connection, and of its gateways in `configs`, that name a field of `tool`.
fn readers(offer: &Offer, configs: &[Config], tool: &str, side: Side, field: &str) -> Vec<String> {
    let (id, mut readers) = (offer.connection.id(), Vec::new());
    for (config, policy) in configs.iter().filter_map(|it| Some((it, it.policy.as_ref()?))) {
        if config.id() == id {
            readers.extend(offer.catalog.naming(policy, tool, side, field));
        }
        for member in config.federation.members.iter().filter(|member| member.id() == id) {
            let rules = locking::rules_naming(policy, &names::name(&member.prefix, tool), side, field);
            readers.extend(rules.iter().map(|rule| format!("{rule} of the gateway {}", config.id())));
        }
    }
    readers
}
