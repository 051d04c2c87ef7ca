//! Authenticates the caller.

use std::sync::Arc;

use outrigger_policy::Caller;

use super::{Inbound, Refusal, Transport};

pub async fn caller(inbound: &Inbound) -> Result<Arc<Caller>, Refusal> {
    // Without a configuration, no credential can be valid.
    inbound.pipeline.service.as_ref().ok_or(Refusal::NotConfigured)?;
    let authenticator = &inbound.pipeline.authenticator;
    let caller = match inbound.transport {
        Transport::Http(_) => authenticator.authenticate(&inbound.headers).await?,
        Transport::Stdio | Transport::Command | Transport::DryRun => {
            authenticator.policy.local().ok_or(Refusal::NotConfigured)?.into()
        }
    };
    Ok(inbound.caller.get_or_init(|| caller).clone())
}
