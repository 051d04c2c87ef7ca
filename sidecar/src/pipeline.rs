//! The steps of every request, in order. HTTP, stdio and the command line all come through here.
//!
//! [`admit`] needs only the headers, so it runs before the body is read. [`run`] does the other steps.

mod authenticate;
mod authorize;
mod confirm;
mod enabled;
mod fit;
mod inbound;
mod limit;
mod outcome;
mod placeholders;
mod record;
mod redact;
mod refusal;
mod resolve;
mod rules;
mod step_up;
mod validate;

use std::{borrow::Cow, sync::Arc};

use outrigger_catalog::{Catalog, mcp::McpRequest};
use outrigger_rest::Cause;

pub use self::{
    authorize::may_read,
    confirm::Approvals,
    inbound::{Admitted, Inbound, Transport},
    limit::Limiter,
    refusal::Refusal,
};
use crate::{
    auth::Authenticator,
    backend::{Backend, Context, Output},
    sandbox::Sandbox,
    store::Store,
    telemetry::Telemetry,
    upstream::Upstreams,
};

pub async fn admit(inbound: &Arc<Inbound>) -> Result<Admitted, Refusal> {
    let caller = authenticate::caller(inbound).await?;
    let service = enabled::service(inbound)?;
    let upstream = service.upstreams.of(&caller).await;
    Ok(Admitted { inbound: inbound.clone(), service, caller, upstream })
}

pub async fn run(
    admitted: &Admitted,
    request: &mut McpRequest,
    context: Context<'_>,
) -> Result<Output, Refusal> {
    let target = resolve::target(admitted, request, context).await?;
    let mut call = authorize::permit(admitted, request, target)?;
    limit::take(admitted, request).await?;
    let as_they_came = record::arguments(admitted, call.target(), request);
    let validated = validate::arguments(admitted, &mut call, request, context).await?;
    let Some(subject) = call.target().subject(request, &admitted.caller) else {
        let record = record::begin(admitted, call.target(), request, as_they_came);
        let output = match validated {
            Ok(()) => call.invoke(request, record.continued_in(context)).await,
            Err(invalid) => invalid,
        };
        return record.end(redact::output(admitted, outcome::of_method(admitted, request, output).into()));
    };
    let (rules, writes) = (admitted.caller.rules_for(&subject), subject.writes);
    let screen = rules.screen();

    // From here on the call is recorded however it ends, even if it is dropped.
    let audited =
        if validated.is_ok() { record::arguments(admitted, call.target(), request) } else { as_they_came };
    let mut record = record::begin(admitted, call.target(), request, audited);
    let unsent = |output| redact::output(admitted, outcome::unsent(output, writes));
    if let Err(invalid) = validated.and_then(|()| placeholders::check(admitted, &subject)) {
        return record.end(unsent(invalid));
    }
    if request.method() == "completion/complete" && !rules.is_empty() {
        return Ok(rules::no_completions());
    }
    if let Err(violation) = rules.judge(&subject, &*admitted.service.sandbox).await {
        let withheld = Output::failure(Cause::Withheld, violation.message);
        return Ok(record.end_refused(violation.rule, unsent(withheld)));
    }
    let arguments = screen.as_ref().and(subject.arguments).map(Cow::into_owned).unwrap_or_default();
    let approval = match confirm::ask(admitted, call.target(), request, context).await {
        Ok(approval) => approval,
        Err((call_outcome, unconfirmed)) => return Ok(record.end_as(call_outcome, unsent(unconfirmed))),
    };
    record.sending(writes);
    let output =
        call.invoke(request, Context { screen: screen.as_ref(), ..record.continued_in(context) }).await;
    let result = outcome::of_call(admitted, request, output, writes);
    let result = rules::screen(admitted, screen.as_ref(), result, (&arguments, writes)).await;
    let result = fit::to_era(context.era, call.target(), result);
    record.end(redact::output(admitted, approval.attach_ticket(result)))
}

/// One connection's state as of one reload. A request keeps the pipeline that it began with.
pub struct Pipeline {
    /// `namespace/name`, or empty until a connection has been read.
    pub id: String,
    pub enabled: bool,
    pub authenticator: Authenticator,
    /// Absent until there is a valid configuration.
    pub service: Option<Arc<Service>>,
    pub limiter: Arc<Limiter>,
    pub approvals: Arc<Approvals>,
    pub telemetry: Arc<Telemetry>,
}

/// The backend and the resources that serve a validly configured connection.
pub struct Service {
    pub catalog: Arc<Catalog>,
    pub upstreams: Upstreams,
    pub sandbox: Arc<Sandbox>,
    pub store: Option<Arc<Store>>,
    pub backend: Box<dyn Backend>,
    pub needs_sessions: bool,
    pub audits_arguments: bool,
    pub is_gateway: bool,
}

impl Pipeline {
    /// A pipeline that refuses every request.
    pub fn unconfigured(telemetry: Arc<Telemetry>) -> Self {
        let (id, authenticator, limiter, approvals) = Default::default();
        Self { id, enabled: false, authenticator, service: None, limiter, approvals, telemetry }
    }
}
