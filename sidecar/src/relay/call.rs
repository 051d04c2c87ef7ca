//! `tools/call`: authorize, limit, validate, confirm, send, record.

use std::{sync::Arc, time::SystemTime};

use outrigger_catalog::{
    access::Kind,
    excerpt,
    relay::{
        self, Request,
        era::{self, Era},
        listing::Tool,
    },
};
use rmcp::model::ClientCapabilities;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Error,
    directory::{self, TOOLS},
    exchange::{Exchange, UNLISTED, ending, view},
    line::Line,
};
use crate::{
    admission::{MAX_NAME_CHARS, Refusal},
    mcp::confirm::{self, Question, Verdict},
    telemetry::{Ending, Subject},
    upstream::Terms,
};

/// Marks a `requestState` that holds an approval, and then the upstream's own state as JSON.
const APPROVED: &str = "approved ";

impl Exchange {
    pub async fn call(&self, request: &Request, name: &str) -> Result<Value, Refusal> {
        let known = self.authorize_tool(name).await?;
        self.admitted.limit(&self.relay.sidecar.limiter)?;
        let timeout = self.admitted.offer.catalog.filter.timeout(name);
        let timeout = timeout.unwrap_or(self.line.upstream.settings.timeout);
        let terms = |is_read| Terms::starting_now(is_read, self.line.max_bytes, timeout);
        let tool = match known {
            Some(tool) => Ok(tool),
            None => {
                Box::pin(self.look_up(name, terms(true))).await.transpose().ok_or_else(|| unknown(name))?
            }
        };
        let (mut request, mut line) = (request.clone(), self.line.clone());
        let subject = Subject { kind: Kind::Tool, name: if tool.is_ok() { name } else { UNLISTED } };
        let mut record = self.record(subject, &mut request, &mut line);
        let arguments = request.params()["arguments"].as_object().cloned().unwrap_or_default();
        record.note_arguments(&arguments);
        let confirms = self.admitted.offer.catalog.filter.confirms(name);
        let question = tool.as_ref().ok().filter(|_| confirms);
        let question =
            question.map(|tool| Question::new(&self.admitted, name, &tool.description, &arguments));
        let arguments = Value::Object(arguments);

        let (ending, answer) = 'call: {
            let checked = match tool {
                Ok(tool) => self.validate(name, tool, &arguments).await,
                Err(error) => {
                    Err(format!("The upstream's tools cannot be listed, so nothing was sent: {error}."))
                }
            };
            match checked {
                Ok(tool) => self.mirror(&tool, &arguments, &mut line),
                Err(why) => break 'call (Ending::Error, self.failed_call(&request, why)),
            }
            if let Some(question) = &question {
                match Box::pin(self.confirm(question, &mut request)).await {
                    Verdict::Approved => {}
                    Verdict::Refused(why) => {
                        break 'call (Ending::NotConfirmed, self.failed_call(&request, why));
                    }
                    Verdict::Ask(ask) => break 'call (Ending::InputRequired, relay::result(json!(ask))),
                }
            }
            let mut answer = self.ask(&line, &request, terms(false)).await.unwrap_or_else(|error| {
                let advice = if error.may_have_arrived() {
                    " It may have run: check before you try again."
                } else {
                    ""
                };
                self.failed_call(&request, format!("The call to the upstream failed: {error}.{advice}"))
            });
            if let Some(question) = question.filter(|_| ending(&answer) == Ending::InputRequired) {
                let state = &mut answer["result"]["requestState"];
                *state = format!("{APPROVED}{} {state}", question.seal(SystemTime::now())).into();
            }
            (ending(&answer), answer)
        };
        record.end(ending);
        Ok(answer)
    }

    /// The tool, if the directory has it.
    async fn authorize_tool(&self, name: &str) -> Result<Option<Arc<Tool>>, Refusal> {
        let (admitted, view) = (&self.admitted, view(&self.admitted));
        let is_granted = admitted.caller.may(Kind::Tool, name);
        let listed = self.relay.sidecar.directory.tools(&admitted.offer, false).await;
        let tool = listed.list.as_ref().and_then(|tools| tools.get(name));
        // A mark that can no longer be checked is not trusted.
        let is_marked = listed.failure.is_none() && tool.is_some_and(|tool| tool.is_marked_public);
        let is_absent = !view.filter.shows(name) || (tool.is_none() && listed.failure.is_none());
        if view.may_call(name, is_marked) {
            Ok(tool.cloned())
        } else if is_absent && (is_granted || !admitted.caller.is_anonymous()) {
            Err(unknown(name))
        } else {
            Err(admitted.not_granted("tool", name))
        }
    }

    /// Looks in the client's own list, since the tool may be new, or offered to this session alone.
    async fn look_up(&self, name: &str, terms: Terms) -> Result<Option<Arc<Tool>>, Error> {
        let channel = self.channel();
        let look = || async {
            let mut found = None;
            let add = |item: &Value| {
                found = found.take().or_else(|| (item["name"] == name).then(|| Tool::read(item))?)
            };
            directory::each_item(&channel, &self.line, TOOLS, add).await.map(|()| found)
        };
        let Some((_, tool)) = self.attempt(terms, look).await? else { return Ok(None) };
        self.relay.sidecar.directory.tools(&self.admitted.offer, true).await;
        Ok(Some(tool))
    }

    /// Arguments are refused only by a schema that was fetched just now.
    async fn validate(&self, name: &str, tool: Arc<Tool>, arguments: &Value) -> Result<Arc<Tool>, String> {
        if tool.validate(arguments).is_ok() {
            return Ok(tool);
        }
        let newest = Box::pin(self.relay.sidecar.directory.tools(&self.admitted.offer, true)).await.list;
        let tool = newest.and_then(|tools| tools.get(name).cloned()).unwrap_or(tool);
        tool.validate(arguments).map(|()| tool).map_err(|invalid| invalid.to_string())
    }

    /// Adds the headers that repeat arguments. A modern client's own go on, for the upstream to check.
    fn mirror(&self, tool: &Tool, arguments: &Value, line: &mut Line) {
        if self.era == Era::Legacy {
            return line.headers.extend(tool.parameter_headers(arguments));
        }
        for (name, value) in self.headers.iter().filter(|(name, _)| tool.mirrors(name)) {
            line.headers.append(name, value.clone());
        }
    }

    /// Leaves `request` with no trace of the confirmation.
    async fn confirm(&self, question: &Question, request: &mut Request) -> Verdict {
        let capabilities = match &self.session {
            Some(session) => &session.channel.hello["capabilities"],
            None => &request.meta()[era::CAPABILITIES],
        };
        let has_forms = confirm::has_forms(ClientCapabilities::deserialize(capabilities).ok());
        if !has_forms || (self.era == Era::Legacy && !self.can_be_asked()) {
            return Verdict::Refused(confirm::CANNOT_ASK);
        }
        if self.era == Era::Legacy {
            let asking = self.ask_client(json!({"method": "elicitation/create", "params": question.form()}));
            let answer = tokio::time::timeout(confirm::VALID_FOR, asking).await;
            return Verdict::of(answer.ok().and_then(Result::ok).map(|answer| answer["action"] == "accept"));
        }
        let (approvals, now) = (&self.relay.sidecar.approvals, SystemTime::now());
        let (answers, state) =
            (&request.params()["inputResponses"], request.params()["requestState"].as_str());
        // The upstream had questions of its own about a call that was approved.
        if let Some((seal, theirs)) = state.and_then(|it| it.strip_prefix(APPROVED)?.split_once(' '))
            && approvals.redeem(question, seal, now)
        {
            let theirs = serde_json::from_str::<String>(theirs).ok().map(Value::from);
            request.resume(request.params().get("inputResponses").cloned(), theirs);
            return Verdict::Approved;
        }
        let verdict = approvals.judge(question, answers.get(confirm::INPUT_KEY), state, now);
        request.resume(None, None);
        verdict
    }

    fn failed_call(&self, request: &Request, why: impl ToString) -> Value {
        let mut answer = relay::failed_call(self.line.upstream.redactor().display(why));
        era::inbound(&mut answer, request, self.era);
        answer
    }
}

fn unknown(name: &str) -> Refusal {
    Refusal::UnknownTool(excerpt(name, MAX_NAME_CHARS).into())
}
