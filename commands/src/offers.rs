//! Asks the upstream of each connection in `-f` files what it offers now, for `lock` and `diff`.

use std::{io, slice, sync::Arc};

use outrigger_catalog::{Catalog, locking, manifest::Connection};
use outrigger_crds::KeyRef;
use outrigger_lock::Lock;
use outrigger_sidecar::workbench::{ActAs, Config, Interceptor, LockState, Workbench};

use super::Failure;

pub struct Offer {
    pub connection: Connection,
    /// The catalog with every tool that is offered now.
    pub catalog: Arc<Catalog>,
    pub now: Lock,
}

impl Offer {
    /// The key that holds the lock, or that would if `spec.lockRef` were set.
    pub fn key(&self) -> KeyRef {
        let usual = || KeyRef { name: format!("{}-lock", self.connection.name), key: "tools".into() };
        self.connection.spec.lock_ref.clone().unwrap_or_else(usual)
    }
}

/// The offer of each connection whose upstream can change its tools.
pub async fn fetch_all(configs: &[Config], act_as: &ActAs) -> Result<Vec<Offer>, Failure> {
    let (workbench, mut offers) = (Workbench::new(Interceptor::default(), io::sink()), Vec::new());
    let labelled = |config: &Config, Failure(reasons)| match configs.len() {
        1 => Failure(reasons),
        _ => Failure(reasons.iter().map(|reason| format!("{}: {reason}", config.id())).collect()),
    };
    for config in configs {
        if !config.problems.is_empty() {
            return Err(labelled(config, Failure(config.problems.iter().map(ToString::to_string).collect())));
        }
        let connection = config.connection.as_ref().filter(|_| !config.is_gateway());
        if let Some(connection) = connection.filter(|it| locking::applies_to(&it.spec)) {
            let offer = fetch(&workbench, config, connection, act_as).await;
            offers.push(offer.map_err(|failure| labelled(config, failure))?);
        }
    }
    if offers.is_empty() {
        return Err(Failure::new("no connection here has spec.openapi, spec.wsdl or an MCP upstream"));
    }
    Ok(offers)
}

async fn fetch(
    workbench: &Workbench,
    config: &Config,
    connection: &Connection,
    act_as: &ActAs,
) -> Result<Offer, Failure> {
    let mut unlocked = config.clone();
    unlocked.lock = LockState::Unset;
    workbench.load(slice::from_ref(&unlocked)).await?;
    let local = workbench.dry_client(None, act_as).await?;
    let (now, catalog, redactor) = (local.offer().await, local.catalog().clone(), local.redactor());
    // These explain a tool that the upstream has, but that is left out, such as after a mistake in `overrides`.
    let (id, skipped) = (connection.id(), catalog.import.as_ref().map_or(0, |it| it.skipped.len()));
    catalog.warnings.iter().for_each(|warning| eprintln!("warning: {id}: {warning}"));
    if skipped > 0 {
        eprintln!("note: {id}: {skipped} operations are skipped; `outrigger tools` says why");
    }
    local.close().await;
    // An upstream may quote its credential, and a lock is no Secret.
    let now = Lock::read(&redactor.bytes(now?.write().as_bytes())).map_err(Failure::new)?;
    Ok(Offer { connection: connection.clone(), catalog, now })
}
