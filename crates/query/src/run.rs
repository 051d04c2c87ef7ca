//! Runs one query to its end, and words its error.

use std::rc::Rc;

use outrigger_formats::excerpt;
use outrigger_jq::{
    Step,
    query::{Evaluated, Query, Records, Tools},
};

use crate::{Finished, Reply, Request, session::Session, stream::Stream};

/// A value is outlined long before this. The limit only spares the sidecar from reading more.
const MAX_VALUE_BYTES: usize = 2 << 20;
/// Leaves room for the fields after the message, within the size to which an error is cut.
const MAX_MESSAGE_CHARS: usize = 1500;
const IF_NULL: &str = " Where a field may be null, write `.a[]?`, `.a // 0` or `select(.a != null)`.";

/// `ask` blocks until the sidecar has replied.
pub fn run(program: &str, ask: impl Fn(Request) -> Reply + 'static) -> Finished {
    let query = match Query::compile(program) {
        Ok(query) => query,
        Err(why) => {
            return Finished { value: Err(format!("The query is not valid: {why}.")), notices: Vec::new() };
        }
    };
    let session = Rc::new(Session::new(ask));
    let value = query.run(session.clone()).and_then(|value| match value.json.len() {
        ..=MAX_VALUE_BYTES => Ok(value),
        size => Err(format!("its value has {size} bytes, so pick fewer fields or records")),
    });
    let witness = session.witness.take();
    match value {
        Ok(Evaluated { json, missing }) => Finished { value: Ok(json), notices: witness.notices(&missing) },
        Err(why) => {
            let joint = if why.starts_with("in `") { "" } else { ":" };
            let advice = if why.contains("cannot use null as") { IF_NULL } else { "" };
            let why = excerpt(why.trim_end_matches('.'), MAX_MESSAGE_CHARS);
            let error = format!("The query failed{joint} {why}.{advice}{}", witness.fields());
            Finished { value: Err(error), notices: Vec::new() }
        }
    }
}

impl Tools for Session {
    fn call(&self, tool: &str, arguments: &str) -> Result<String, String> {
        let json = self
            .ask(Request::Call { tool: tool.into(), arguments: arguments.into() })?
            .unwrap_or_default()
            .json;
        self.witness.borrow_mut().sample(format!("The result of {tool} has"), &json);
        Ok(json)
    }

    fn records(self: Rc<Self>, tool: &str, arguments: &str, path: Option<Vec<Step>>) -> Box<dyn Records> {
        Box::new(Stream::new(self, (tool, arguments), path))
    }
}
