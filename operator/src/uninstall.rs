//! Removes the finalizers and the Lease after `helm uninstall`. Connections and sidecars stay as they are.

use k8s_openapi::api::coordination::v1::Lease;
use kube::{
    Api, Client,
    api::{DeleteParams, ListParams, Patch, PatchParams},
};
use tracing::{info, warn};

use crate::{
    cluster::{CONNECTIONS_PAGE_SIZE, Error, Scope},
    connection::{ResourceKind, Stored},
};

pub async fn remove_finalizers(scopes: &[Scope]) -> Result<(), Error> {
    for scope in scopes {
        for kind in ResourceKind::ALL {
            while !sweep(scope, kind).await? {}
        }
    }
    Ok(())
}

pub async fn remove_lease(client: Client, name: &str) -> Result<(), Error> {
    let deleted = Api::<Lease>::default_namespaced(client).delete(name, &DeleteParams::default()).await;
    match deleted.map_err(Error::from) {
        Ok(_) | Err(Error::Stale) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Removes the finalizer from every resource of `kind`. Returns true if none was left to remove.
async fn sweep(scope: &Scope, kind: ResourceKind) -> Result<bool, Error> {
    let (mut is_done, mut page) = (true, ListParams::default().limit(CONNECTIONS_PAGE_SIZE));
    loop {
        let connections = match scope.stored(kind).list(&page).await.map_err(Error::from) {
            // The CRD is gone, and the connections with it.
            Err(Error::Stale) => return Ok(true),
            listed => listed?,
        };
        for connection in &connections {
            is_done &= !remove_finalizer(&scope.client, connection).await?;
        }
        match connections.metadata.continue_.filter(|token| !token.is_empty()) {
            Some(token) => page = page.continue_token(&token),
            None => return Ok(is_done),
        }
    }
}

/// Returns whether the connection must be checked again, because it was patched or the patch conflicted.
async fn remove_finalizer(client: &Client, connection: &Stored) -> Result<bool, Error> {
    let Some(patch) = connection.finalizer_patch(false) else { return Ok(false) };
    let api = connection.id().api(client);
    let patched = api.patch(&connection.id().name, &PatchParams::default(), &Patch::Merge(patch)).await;
    match patched.map_err(Error::from) {
        Ok(_) => info!(connection = ?connection.id(), "removed the finalizer"),
        Err(Error::Stale) => {}
        Err(error @ Error::NamespaceGone) => {
            warn!(connection = ?connection.id(), %error, "cannot remove the finalizer");
            return Ok(false);
        }
        Err(error) => return Err(error),
    }
    Ok(true)
}
