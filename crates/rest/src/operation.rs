//! The part that tool calls and resource reads share: the arguments, and the plan to run with them.

use std::{sync::Arc, time::Duration};

use outrigger_crds::{self as crds, Effect};
use outrigger_spec::Field;

use crate::{
    input::{Input, Source},
    plan::{Plan, READS_ONLY},
    settings::UpstreamSettings,
};

pub struct Operation {
    pub input: Arc<Input>,
    pub plan: Plan,
    /// The effect that the spec sets, or else the strongest effect of any step.
    pub effect: Effect,
    pub cache_ttl: Option<Duration>,
    pub timeout: Duration,
}

impl std::fmt::Debug for Operation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Operation").field("request", &self.plan.main().request).finish_non_exhaustive()
    }
}

impl Operation {
    pub(crate) fn compile(
        spec: &crds::Tool,
        source: Source,
        upstream: &UpstreamSettings,
        at: &Field<'_>,
    ) -> Option<Self> {
        let cache_ttl = at.field("cache.ttl").duration(spec.cache.as_ref().map(|cache| cache.ttl.as_str()));
        let timeout = at.field("timeout").duration(spec.timeout.as_deref()).unwrap_or(upstream.timeout);
        let (plan, input) = Plan::compile(spec, source, upstream, at)?;
        let has = |effect: &Effect| plan.exchanges().any(|exchange| exchange.effect == *effect);
        let strongest = [Effect::Destructive, Effect::Write].into_iter().find(has).unwrap_or(Effect::Read);
        let effect = spec.effect.unwrap_or(strongest);
        at.field("cache").require(effect == Effect::Read || spec.cache.is_none(), READS_ONLY);
        Some(Self { input, plan, effect, cache_ttl, timeout })
    }
}
