//! Enforces `spec.enabled`. This follows authentication, so unauthenticated callers cannot learn the setting.

use std::sync::Arc;

use super::{Inbound, Refusal, Service, Transport};

pub fn service(inbound: &Inbound) -> Result<Arc<Service>, Refusal> {
    if !inbound.pipeline.enabled && inbound.transport != Transport::DryRun {
        return Err(Refusal::Disabled);
    }
    inbound.pipeline.service.clone().ok_or(Refusal::NotConfigured)
}
