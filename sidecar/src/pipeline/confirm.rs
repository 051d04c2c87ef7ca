//! Asks the user to confirm a tool call, through MCP elicitation.
//!
//! A 2026-07-28 client gets the question and a ticket as its result, and repeats the call with the answer and
//! the ticket. An older client is asked within its session. Either way the client relays the answer, so this
//! guards against a model's mistake, not against a lying client. That is why tickets are not signed.

use std::{
    sync::OnceLock,
    time::{Duration, SystemTime},
};

use outrigger_catalog::{
    mcp::{Era, McpRequest, era},
    relay::summary::is_question,
};
use outrigger_formats::excerpt;
use outrigger_rest::{Cause, Outcome};
use rmcp::model::{
    ClientCapabilities, ElicitRequest, ElicitRequestParams, ElicitationSchema, InputRequest,
    InputRequiredResult, ServerResult,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use super::{Admitted, approval, fingerprint::Fingerprint, outcome::CallResult};
use crate::{
    backend::{Context, Output, Peer, Target},
    store::Store,
    telemetry::CallOutcome,
};

const VALID_FOR: Duration = Duration::from_secs(300);
const MAX_REMEMBERED: u64 = 10_000;
const INPUT_KEY: &str = "confirm";

/// The prefix of a `requestState` that holds a ticket followed by the upstream's own state as JSON.
const APPROVED: &str = "approved ";

const CANNOT_ASK: &str = "This tool needs a person's confirmation, and this client cannot ask for one: it must \
    support form elicitation and, before revision 2026-07-28, keep a session. Nothing was sent.";
const DECLINED: &str =
    "The user did not confirm this call, so nothing was sent. Do not try again unless they ask.";
const UNANSWERED: &str = "The user's confirmation did not arrive, so nothing was sent.";

/// The tickets already redeemed on this replica, remembered to prevent replay.
#[derive(Default)]
pub struct Tickets(OnceLock<moka::sync::Cache<String, ()>>);

/// Permission to proceed, with the accepted question if the user was asked.
pub struct Confirmation(Option<Question>);

type Unconfirmed = (CallOutcome, Output);

struct Question {
    message: String,
    /// A digest of the connection, caller, tool and arguments.
    call_digest: String,
}

/// Gets the user's confirmation if the tool needs it, and strips the confirmation's fields from `request`.
/// If the call `needs_approval`, a client that cannot ask is let through to the approver.
pub async fn ask(
    admitted: &Admitted,
    target: &dyn Target,
    request: &mut McpRequest,
    needs_approval: bool,
    context: Context<'_>,
) -> Result<Confirmation, Unconfirmed> {
    let is_typed = admitted.inbound.transport.is_typed();
    if !target.needs_confirmation() || is_typed || admitted.caller.decision().is_some() {
        return Ok(Confirmation(None));
    }
    let subject = target.subject(request, &admitted.caller);
    let arguments = subject.and_then(|it| it.arguments).unwrap_or_default().into_owned();
    let question = Question::new(admitted, target.label(), target.description(), &arguments);
    let capabilities = match context.session {
        Some(session) => &session.hello["capabilities"],
        None => &request.meta()[era::CAPABILITIES],
    };
    let elicitation = ClientCapabilities::deserialize(capabilities).ok().and_then(|it| it.elicitation);
    match (elicitation.is_some_and(|it| it.supports_form()), context.era) {
        (true, Era::Modern) => {
            let (tickets, store) = (&admitted.inbound.pipeline.tickets, admitted.service.store.as_deref());
            Box::pin(tickets.judge(&question, request, store)).await?
        }
        (true, Era::Legacy) if context.peer.can_be_asked() => Box::pin(question.put_to(context.peer)).await?,
        _ if needs_approval => return Ok(Confirmation(None)),
        _ => {
            let refusal = Outcome::error(Cause::NotConfirmed, CANNOT_ASK);
            let refusal = approval::Call { admitted, target, request }.ask_own_user(refusal);
            return Err((CallOutcome::NotConfirmed, Output::Outcome(refusal)));
        }
    }
    Ok(Confirmation(Some(question)))
}

fn refused(why: &str) -> Unconfirmed {
    (CallOutcome::NotConfirmed, Output::failure(Cause::NotConfirmed, why))
}

impl Confirmation {
    /// Adds a ticket to an upstream's own question, so that the repeated call is not confirmed twice.
    pub fn attach_ticket(self, mut result: CallResult) -> CallResult {
        if let (Some(question), CallResult::Relayed(answer, _)) = (self.0, &mut result)
            && is_question(answer)
        {
            let state = &mut answer["result"]["requestState"];
            *state = format!("{APPROVED}{} {state}", question.ticket(SystemTime::now())).into();
        }
        result
    }
}

impl Question {
    fn new(admitted: &Admitted, tool: &str, description: &str, arguments: &Map<String, Value>) -> Self {
        let connection = &admitted.inbound.pipeline.id;
        // The arguments are shown as JSON, so that no value can pose as a line of the question.
        let message =
            format!("Run {tool} on {connection}?\n\n{}\n\n{:#}", excerpt(description, 500), json!(arguments));
        Self { message, call_digest: Fingerprint::new(admitted, tool, arguments, ()).text() }
    }

    fn ticket(&self, now: SystemTime) -> String {
        format!("{}.{:x}.{}", unix_seconds(now), fastrand::u64(..), self.call_digest)
    }

    /// Whether `ticket` is recent and for this question. The issuing replica's clock may be a little ahead.
    fn is_answered_by(&self, ticket: &str, now: SystemTime) -> bool {
        let [issued, _, call_digest] = Vec::from_iter(ticket.splitn(3, '.'))[..] else { return false };
        let is_recent = |issued: u64| issued.abs_diff(unix_seconds(now)) < VALID_FOR.as_secs();
        call_digest == self.call_digest && issued.parse().is_ok_and(is_recent)
    }

    fn form(&self) -> ElicitRequest {
        ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: self.message.clone(),
            requested_schema: ElicitationSchema::new(Default::default()),
        })
    }

    async fn put_to(&self, peer: &dyn Peer) -> Result<(), Unconfirmed> {
        match timeout(VALID_FOR, peer.ask(json!(self.form()))).await {
            Ok(Some(answer)) if answer["action"] == "accept" => Ok(()),
            Ok(Some(_)) => Err(refused(DECLINED)),
            Ok(None) | Err(_) => Err(refused(UNANSWERED)),
        }
    }
}

impl Tickets {
    /// Checks the client's answer, and asks again if its ticket is expired, used or for another call.
    async fn judge(
        &self,
        question: &Question,
        request: &mut McpRequest,
        store: Option<&Store>,
    ) -> Result<(), Unconfirmed> {
        let answers = request.params().get("inputResponses");
        let state = request.params()["requestState"].as_str().unwrap_or_default();
        let action = answers.and_then(|answers| answers[INPUT_KEY]["action"].as_str());
        match (state.strip_prefix(APPROVED).and_then(|rest| rest.split_once(' ')), action) {
            (Some((ticket, theirs)), _) if self.redeem(question, ticket, store).await => {
                let theirs = serde_json::from_str::<String>(theirs).ok().map(Value::from);
                request.resume(answers.cloned(), theirs);
            }
            (_, Some("accept")) if self.redeem(question, state, store).await => request.resume(None, None),
            (_, Some("decline" | "cancel")) => return Err(refused(DECLINED)),
            _ => {
                let form = [(INPUT_KEY.into(), InputRequest::Elicitation(question.form()))];
                let ticket = question.ticket(SystemTime::now());
                let result = InputRequiredResult::new(Some(form.into()), Some(ticket));
                let output = Output::result(ServerResult::InputRequiredResult(result));
                return Err((CallOutcome::InputRequired, output));
            }
        }
        Ok(())
    }

    /// Marks `ticket` as used, and returns whether it was unused and valid for `question`.
    async fn redeem(&self, question: &Question, ticket: &str, store: Option<&Store>) -> bool {
        let spent = || {
            let cache = moka::sync::Cache::builder().eviction_policy(moka::policy::EvictionPolicy::lru());
            cache.max_capacity(MAX_REMEMBERED).time_to_live(2 * VALID_FOR).build()
        };
        let is_good_here = ticket.len() < 128
            && question.is_answered_by(ticket, SystemTime::now())
            && self.0.get_or_init(spent).entry_by_ref(ticket).or_default().is_fresh();
        match store.filter(|_| is_good_here) {
            Some(store) => store.claim(&format!("approval:{ticket}"), 2 * VALID_FOR).await != Some(false),
            None => is_good_here,
        }
    }
}

fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use async_trait::async_trait;

    use super::*;

    fn question() -> Question {
        Question { message: String::new(), call_digest: "refund".into() }
    }

    #[test]
    fn a_ticket_expires() {
        let (question, now) = (question(), SystemTime::now());
        let ticket = question.ticket(now);
        assert!(question.is_answered_by(&ticket, now + VALID_FOR - Duration::from_secs(1)));
        assert!(!question.is_answered_by(&ticket, now + VALID_FOR));
        assert!(!question.is_answered_by(&format!("9{ticket}"), now));
    }

    #[tokio::test(start_paused = true)]
    async fn a_person_has_five_minutes() {
        struct Away;

        #[async_trait]
        impl Peer for Away {
            async fn ask(&self, _: Value) -> Option<Value> {
                std::future::pending().await
            }
        }

        let began = tokio::time::Instant::now();
        assert!(matches!(question().put_to(&Away).await, Err((CallOutcome::NotConfirmed, _))));
        assert_eq!(began.elapsed(), VALID_FOR);
    }
}
