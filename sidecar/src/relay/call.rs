//! `tools/call`: authorize, limit, validate, send, record.

use std::{sync::Arc, time::Duration};

use outrigger_catalog::{
    access::Kind,
    relay::{
        self, Request,
        era::{self, Era},
        listing::Tool,
    },
};
use serde_json::{Map, Value};

use super::{
    Error,
    directory::{self, TOOLS},
    exchange::{Exchange, ending},
    grants::{UNLISTED, unknown},
    line::Line,
};
use crate::{
    admission::Refusal,
    mcp::confirm::Question,
    telemetry::{Ending, Subject},
    upstream::Terms,
};

impl Exchange {
    pub async fn call(&self, request: &mut Request, name: &str) -> Result<Value, Refusal> {
        let known = self.authorize_tool(name).await?;
        self.admitted.limit(&self.relay.sidecar.limiter)?;
        let timeout = self.admitted.offer.catalog.filter.timeout(name);
        let timeout = timeout.unwrap_or(self.line.upstream.settings.timeout);
        let terms = Terms::starting_now(true, self.line.max_bytes, timeout);
        let tool = match known {
            Some(tool) => Ok(tool),
            None => Box::pin(self.look_up(name, terms)).await.transpose().ok_or_else(|| unknown(name))?,
        };
        let mut line = self.line.clone();
        let subject = Subject { kind: Kind::Tool, name: if tool.is_ok() { name } else { UNLISTED } };
        let mut record = self.record(subject, request, &mut line);
        record.note_arguments(request.params()["arguments"].as_object().unwrap_or(&Map::new()));
        let (ending, answer) = match self.check(name, tool, request, &mut line).await {
            Err(why) => (Ending::Error, self.failed_call(request, why)),
            Ok(Some(question)) => Box::pin(self.send_confirmed(&line, request, timeout, &question)).await,
            Ok(None) => self.send(&line, request, timeout).await,
        };
        record.end(ending);
        Ok(answer)
    }

    /// Validates the arguments, and gives the question that a person must answer first, if any.
    async fn check(
        &self,
        name: &str,
        tool: Result<Arc<Tool>, Error>,
        request: &Request,
        line: &mut Line,
    ) -> Result<Option<Question>, String> {
        let tool = tool.map_err(|error| {
            format!("The upstream's tools cannot be listed, so nothing was sent: {error}.")
        })?;
        let none = Value::Object(Map::new());
        let arguments = request.params().get("arguments").filter(|it| it.is_object()).unwrap_or(&none);
        let tool = self.validate(name, tool, arguments).await?;
        self.mirror(&tool, arguments, line);
        let confirmed = arguments.as_object().filter(|_| self.admitted.offer.catalog.filter.confirms(name));
        Ok(confirmed.map(|arguments| Question::new(&self.admitted, name, &tool.description, arguments)))
    }

    pub async fn send(&self, line: &Line, request: &Request, timeout: Duration) -> (Ending, Value) {
        let terms = Terms::starting_now(false, line.max_bytes, timeout);
        let answer = self.ask(line, request, terms).await.unwrap_or_else(|error| {
            let advice =
                if error.may_have_arrived() { " It may have run: check before you try again." } else { "" };
            self.failed_call(request, format!("The call to the upstream failed: {error}.{advice}"))
        });
        (ending(&answer), answer)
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

    /// The schema may have changed, so it is fetched again before it refuses anything.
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

    pub fn failed_call(&self, request: &Request, why: impl ToString) -> Value {
        let mut answer = relay::failed_call(self.line.upstream.redactor().display(why));
        era::inbound(&mut answer, request, self.era);
        answer
    }
}
