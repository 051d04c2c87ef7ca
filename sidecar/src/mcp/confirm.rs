//! Asks the human before a call.
//!
//! A 2026-07-28 client is sent away with the question and a seal, and comes back with both. The seal
//! ties the answer to one caller, tool and set of arguments for a few minutes, and any replica can
//! check it. An older client is asked within its session. Either way the client relays the answer,
//! so this guards against a model's mistake and not against a client that lies.

use std::{
    sync::OnceLock,
    time::{Duration, SystemTime},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::hmac;
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ElicitRequest, ElicitRequestParams, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion,
};
use serde_json::{Map, Value, json};

use super::Context;
use crate::admission::Admitted;

pub const VALID_FOR: Duration = Duration::from_secs(300);
const MAX_REMEMBERED: u64 = 10_000;
pub const INPUT_KEY: &str = "confirm";

pub const CANNOT_ASK: &str = "This tool needs a person's confirmation, and this client cannot ask for one: it must \
    support form elicitation and, before revision 2026-07-28, keep a session. Nothing was sent.";
const DECLINED: &str =
    "The user did not confirm this call, so nothing was sent. Do not try again unless they ask.";
const UNANSWERED: &str = "The user's confirmation did not arrive, so nothing was sent.";

pub struct Question {
    message: String,
    key: hmac::Key,
    /// What an approval is bound to.
    terms: String,
}

pub enum Verdict {
    Approved,
    Refused(&'static str),
    Ask(InputRequiredResult),
}

impl Verdict {
    /// For a client that was asked in its session, and may not have answered.
    pub fn of(accepted: Option<bool>) -> Self {
        match accepted {
            Some(true) => Self::Approved,
            Some(false) => Self::Refused(DECLINED),
            None => Self::Refused(UNANSWERED),
        }
    }
}

pub fn has_forms(capabilities: Option<ClientCapabilities>) -> bool {
    capabilities.and_then(|it| it.elicitation).is_some_and(|it| it.supports_form())
}

/// The seals that this replica has honoured, so that one approval makes one call.
#[derive(Default)]
pub struct Approvals(OnceLock<moka::sync::Cache<String, ()>>);

impl Question {
    pub fn new(admitted: &Admitted, tool: &str, description: &str, arguments: &Map<String, Value>) -> Self {
        let state = &admitted.visit.state;
        let mut arguments = Value::Object(arguments.clone());
        let description = outrigger_catalog::excerpt(description, 500);
        // As JSON, no value can pose as a line of the question.
        let message = format!("Run {tool} on {}?\n\n{description}\n\n{arguments:#}", state.id);
        arguments.sort_all_objects();
        let key = hmac::Key::new(hmac::HMAC_SHA256, format!("{}/{}", state.id, state.uid).as_bytes());
        Self { message, key, terms: json!([admitted.caller.id(), tool, arguments]).to_string() }
    }

    pub fn seal(&self, now: SystemTime) -> String {
        let ticket = format!("{}.{:x}", unix_seconds(now + VALID_FOR), fastrand::u64(..));
        let tag = hmac::sign(&self.key, format!("{ticket} {}", self.terms).as_bytes());
        format!("{ticket}.{}", BASE64_URL_SAFE_NO_PAD.encode(tag))
    }

    fn is_sealed_by(&self, seal: &str, now: SystemTime) -> bool {
        let expires = || {
            let (ticket, tag) = seal.rsplit_once('.')?;
            let tag = BASE64_URL_SAFE_NO_PAD.decode(tag).ok()?;
            hmac::verify(&self.key, format!("{ticket} {}", self.terms).as_bytes(), &tag).ok()?;
            ticket.split_once('.')?.0.parse().ok()
        };
        expires().is_some_and(|expires: u64| unix_seconds(now) < expires)
    }

    pub fn form(&self) -> ElicitRequestParams {
        let requested_schema = ElicitationSchema::new(Default::default());
        ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: self.message.clone(),
            requested_schema,
        }
    }
}

impl Approvals {
    pub async fn ask(
        &self,
        question: Question,
        call: &CallToolRequestParams,
        context: &Context,
        in_session: bool,
    ) -> Verdict {
        let has_forms = has_forms(context.client_capabilities());
        let is_modern = context
            .protocol_version()
            .is_some_and(|it| it.as_str() >= ProtocolVersion::NO_INITIALIZE.as_str());
        if has_forms && is_modern {
            let answer = call.input_responses.as_ref().and_then(|answers| answers.get(INPUT_KEY));
            return self.judge(&question, answer, call.request_state.as_deref(), SystemTime::now());
        }
        if !has_forms || !in_session {
            return Verdict::Refused(CANNOT_ASK);
        }
        let answer = context.peer.create_elicitation_with_timeout(question.form(), Some(VALID_FOR)).await;
        Verdict::of(answer.ok().map(|answer| answer.action == ElicitationAction::Accept))
    }

    /// An approval that is stale, spent or for something else is no approval, so the question is put again.
    pub fn judge(
        &self,
        question: &Question,
        answer: Option<&Value>,
        seal: Option<&str>,
        now: SystemTime,
    ) -> Verdict {
        match (answer.and_then(|answer| answer["action"].as_str()), seal) {
            (Some("accept"), Some(seal)) if self.redeem(question, seal, now) => Verdict::Approved,
            (Some("decline" | "cancel"), _) => Verdict::Refused(DECLINED),
            _ => {
                let form = InputRequest::Elicitation(ElicitRequest::new(question.form()));
                Verdict::Ask(InputRequiredResult::new(
                    Some([(INPUT_KEY.into(), form)].into()),
                    Some(question.seal(now)),
                ))
            }
        }
    }

    /// Spends `seal`, if it is a good one for `question`.
    pub fn redeem(&self, question: &Question, seal: &str, now: SystemTime) -> bool {
        let build =
            || moka::sync::Cache::builder().max_capacity(MAX_REMEMBERED).time_to_live(VALID_FOR).build();
        question.is_sealed_by(seal, now)
            && self.0.get_or_init(build).entry_by_ref(seal).or_default().is_fresh()
    }
}

fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seal_expires_and_cannot_be_extended() {
        let key = hmac::Key::new(hmac::HMAC_SHA256, b"retail/shop");
        let question = Question { message: String::new(), key, terms: "refund".into() };
        let now = SystemTime::now();
        let seal = question.seal(now);
        assert!(question.is_sealed_by(&seal, now + VALID_FOR - Duration::from_secs(1)));
        assert!(!question.is_sealed_by(&seal, now + VALID_FOR));
        assert!(!question.is_sealed_by(&format!("9{seal}"), now));
    }
}
