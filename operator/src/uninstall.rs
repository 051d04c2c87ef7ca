//! What the chart runs after `helm uninstall`. Connections and their sidecars stay as they are.

use kube::{
    Api, ResourceExt,
    api::{ListParams, Patch, PatchParams},
};
use tracing::info;

use crate::{
    cluster::{Error, Scope},
    connection::Stored,
};

pub async fn remove_finalizers(scopes: &[Scope]) -> Result<(), Error> {
    for scope in scopes {
        while !pass(scope).await? {}
    }
    Ok(())
}

/// Whether there was nothing left to remove.
async fn pass(scope: &Scope) -> Result<bool, Error> {
    let connections = match scope.api::<Stored>().list(&ListParams::default()).await.map_err(Error::from) {
        // The CRD is gone, and the connections with it.
        Err(Error::Stale) => return Ok(true),
        listed => listed?,
    };
    let mut done = true;
    for connection in connections {
        let Some(patch) = connection.finalizer_patch(false) else { continue };
        done = false;
        let api = Api::<Stored>::namespaced(scope.client.clone(), &connection.id().namespace);
        match api
            .patch(&connection.name_any(), &PatchParams::default(), &Patch::Merge(patch))
            .await
            .map_err(Error::from)
        {
            Ok(_) => info!(connection = ?connection.id(), "removed the finalizer"),
            Err(Error::Stale) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(done)
}
