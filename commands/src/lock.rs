//! `outrigger lock`: prints a ConfigMap that records what each upstream offers now.

use clap::Args;
use outrigger_crds::KeyRef;
use outrigger_lock::MAX_BYTES;
use outrigger_sidecar::workbench::Config;

use super::{
    Failure, Impersonation, Manifest, config_map,
    offers::{self, Offer},
    print, yaml,
};

/// `kubectl apply` copies an object into an annotation, and annotations hold 256 KiB.
const MAX_APPLIED_BYTES: usize = 250 << 10;
/// A ConfigMap holds 1 MiB, which is this much in base64.
const MAX_ENCODED_BYTES: usize = (1 << 20) / 3 * 4;

#[derive(Args)]
pub struct LockOffer {
    #[command(flatten)]
    manifest: Manifest,
    #[command(flatten)]
    caller: Impersonation,
}

impl LockOffer {
    pub async fn run(self) -> Result<(), Failure> {
        let configs = Config::read_all(&mut self.manifest.files(), &[]);
        let offers = offers::fetch_all(&configs, &self.caller.act_as()).await?;
        let documents = offers.iter().map(write).collect::<Result<Vec<_>, _>>()?;
        print(documents.join("---\n").trim_end())
    }
}

fn write(offer: &Offer) -> Result<String, Failure> {
    let (KeyRef { name, key }, id, json) = (offer.key(), offer.connection.id(), offer.now.write());
    if offer.now.is_empty() {
        return Err(Failure::new(format!(
            "{id}: there is nothing to lock, since no tool of the upstream is offered"
        )));
    }
    let data = match yaml::quoted(&json).len() {
        ..=MAX_APPLIED_BYTES => config_map::json(&key, &json),
        _ => config_map::gzipped(&key, json.as_bytes())?,
    };
    if json.len() > MAX_BYTES || data.len() > MAX_ENCODED_BYTES {
        let why = "the lock does not fit in a ConfigMap; select fewer tools, or split the connection";
        return Err(Failure::new(format!("{id}: {why}")));
    }
    eprintln!("note: {id}: locked {} tools", offer.now.names().len());
    if data.starts_with("binaryData") && data.len() > MAX_APPLIED_BYTES {
        eprintln!("note: {id}: a lock of this size needs `kubectl apply --server-side`");
    }
    if offer.connection.spec.lock_ref.is_none() {
        eprintln!("note: {id}: to enforce it, add `lockRef: {{name: {name}, key: {key}}}` to the spec");
    }
    // With no namespace, it goes wherever its connection is applied.
    let namespace = Some(&offer.connection.namespace).filter(|it| *it != "default");
    let namespace = namespace.map(|it| format!("  namespace: {}\n", yaml::word(it))).unwrap_or_default();
    Ok(config_map::head(&name) + &namespace + &data)
}
