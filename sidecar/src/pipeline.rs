//! The steps of every request, in order. HTTP, stdio and the command line all come through here.
//!
//! [`admit`] needs only the headers, so it runs before the body is read. [`run`] does the other steps.

mod account;
mod approval;
mod audience;
mod authenticate;
mod authorize;
mod confirm;
pub mod connect;
mod enabled;
mod era;
mod fingerprint;
mod inbound;
mod inner;
mod invoke;
mod limit;
mod once;
mod outcome;
mod own_tools;
mod parts;
mod placeholders;
mod query;
mod record;
mod redact;
mod refusal;
mod resolve;
mod rules;
mod size;
mod step_up;
mod stored_result;
mod validate;

use std::{
    borrow::Cow,
    ops::ControlFlow,
    sync::{Arc, Weak},
};

use futures::{TryFutureExt, future::OptionFuture};
use outrigger_catalog::{Catalog, mcp::McpRequest};
use outrigger_policy::Writes;
use outrigger_rest::Cause;
use parking_lot::Mutex;

use self::{approval::Stop, invoke::Invocation, outcome::CallResult};
pub use self::{
    approval::{StoredCalls, Webhook},
    authorize::may_read,
    confirm::Tickets,
    inbound::{Admitted, Inbound, Transport},
    limit::Limiter,
    once::Ledger,
    refusal::Refusal,
    resolve::find,
};
use crate::{
    auth::Authenticator,
    backend::{Backend, Context, Output, gateway::Gateway},
    sandbox::Sandbox,
    store::Store,
    telemetry::Telemetry,
    upstream::Upstreams,
};

pub async fn admit(inbound: &Arc<Inbound>) -> Result<Admitted, Refusal> {
    let caller = authenticate::caller(inbound).await?;
    let service = enabled::service(inbound)?;
    let upstream = service.upstreams.of(&caller, account::sealed(inbound, &service)).await;
    Ok(Admitted { inbound: inbound.clone(), service, caller, upstream })
}

pub fn run(
    admitted: &Admitted,
    request: &mut McpRequest,
    context: Context<'_>,
) -> impl Future<Output = Result<Output, Refusal>> {
    steps(admitted, request, context).map_ok(CallResult::into_output)
}

async fn steps(
    admitted: &Admitted,
    request: &mut McpRequest,
    context: Context<'_>,
) -> Result<CallResult, Refusal> {
    let gateway = parts::ToGateway(context.peer);
    let context =
        Context { audience: audience::of(admitted, request, context.audience, &gateway), ..context };
    let target = resolve::target(admitted, request, context).await?;
    let mut call = authorize::permit(admitted, request, target)?;
    if context.lookup_for.is_none() {
        limit::take(admitted, request).await?;
    }
    let as_they_came = record::arguments(admitted, call.target(), request);
    let fit = size::Fit::new(admitted, request, context.audience);
    let validated = validate::arguments(admitted, &mut call, request, context).await?;
    let Some(subject) = call.target().subject(request, &admitted.caller) else {
        let record = record::begin(admitted, call.target(), request, as_they_came);
        let output = match validated {
            Ok(()) => call.invoke(request, record.continued_in(context)).await,
            Err(invalid) => invalid,
        };
        let output = own_tools::add_to_list(admitted, request, outcome::of_method(admitted, request, output));
        return record.end(fit.apply(redact::output(admitted, output.into()), Writes::No));
    };
    let rules = context.lookup_for.unwrap_or(&admitted.caller).rules_for(&subject);
    let writes = if admitted.caller.is_under_review() { Writes::No } else { subject.writes };
    let screen = rules.screen();

    // From here on the call is recorded however it ends, even if it is dropped.
    let audited =
        if validated.is_ok() { record::arguments(admitted, call.target(), request) } else { as_they_came };
    let mut record = record::begin(admitted, call.target(), request, audited);
    let unsent = |output| fit.apply(redact::output(admitted, outcome::unsent(output, writes)), writes);
    let checked = audience::check(context.audience, call.target(), writes).and(validated);
    if let Err(invalid) = checked.and_then(|()| placeholders::check(admitted, &subject)) {
        return record.end(unsent(invalid));
    }
    if request.method() == "completion/complete" && !rules.is_empty() {
        return Ok(rules::no_completions().into());
    }
    if let Err(violation) = rules.judge(&subject, &*admitted.service.sandbox).await {
        let withheld = Output::failure(Cause::Withheld, violation.message);
        return Ok(record.end_refused(violation.rule, unsent(withheld)));
    }
    if let Err(missing) = account::require(admitted).await {
        return record.end(unsent(missing));
    }
    let target = call.target();
    let checking = approval::applies(admitted, &rules, context).then(|| {
        Box::pin(approval::check(
            approval::Call { admitted, target, request },
            (&rules, &subject),
            record.continued_in(context),
        ))
    });
    let need = match OptionFuture::from(checking).await.transpose() {
        Ok(need) => need.flatten(),
        Err(Stop::Refused(rule, refusal)) => {
            return Ok(record.end_refused(rule, unsent(Output::Outcome(refusal))));
        }
        Err(Stop::Undecided(undecided)) => return record.end(unsent(Output::Outcome(undecided))),
    };
    let mut once = once::Guard::new(admitted, target, &subject);
    if let Some(once) = &mut once
        && let ControlFlow::Break(earlier) =
            Box::pin(once.recall(request, need.is_some(), record.continued_in(context))).await
    {
        return record.end(era::fit(context.era, target, earlier));
    }
    let arguments = screen.as_ref().and(subject.arguments).map(Cow::into_owned).unwrap_or_default();
    let confirmation = match confirm::ask(admitted, target, request, need.is_some(), context).await {
        Ok(confirmation) => confirmation,
        Err((call_outcome, unconfirmed)) => return Ok(record.end_as(call_outcome, unsent(unconfirmed))),
    };
    if let Some(need) = need {
        let terms =
            approval::Call { admitted, target, request }.ask(&need, once.is_some_and(|it| it.is_repeat()));
        return record.by_rule(need.rule).end(unsent(Output::Outcome(terms)));
    }
    let sending =
        match OptionFuture::from(once.map(|once| Box::pin(once.begin(context.peer)))).await.transpose() {
            Ok(sending) => sending,
            Err(held) => return record.end(held.into()),
        };

    record.sending(writes);
    let invocation = Invocation {
        admitted,
        call: &call,
        screen: screen.as_ref(),
        arguments: &arguments,
        writes,
        fit: &fit,
    };
    let Some(result) = invocation.run(request, sending.as_deref(), &record, context).await else {
        record.cancelled(sending.is_some_and(|it| it.write.has_sent()));
        return Ok(Output::empty().into());
    };
    let result = match approval::to_file(admitted, &result) {
        Some(filing) => Box::pin(approval::file(admitted, request, filing, context)).await,
        None => result,
    };
    record.end(confirmation.attach_ticket(era::fit(context.era, target, result)))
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
    pub tickets: Arc<Tickets>,
    pub ledger: Arc<Ledger>,
    pub telemetry: Arc<Telemetry>,
    /// The connection's newest pipeline, for a query, which goes on making calls after a reload.
    pub newest: Arc<Mutex<Weak<Pipeline>>>,
}

/// The backend and the resources that serve a validly configured connection.
pub struct Service {
    pub catalog: Arc<Catalog>,
    pub upstreams: Upstreams,
    pub sandbox: Arc<Sandbox>,
    pub store: Option<Arc<Store>>,
    pub backend: Box<dyn Backend>,
    pub needs_sessions: bool,
    pub has_confirm: bool,
    pub webhook: Option<Webhook>,
    pub audits_arguments: bool,
    /// The same backend, if it is a gateway.
    pub gateway: Option<Gateway>,
}

impl Pipeline {
    /// A pipeline that refuses every request.
    pub fn unconfigured(telemetry: Arc<Telemetry>) -> Self {
        let (id, authenticator, limiter, tickets, ledger, newest) = Default::default();
        Self { id, enabled: false, authenticator, service: None, limiter, tickets, ledger, telemetry, newest }
    }
}
