//! Whether a caller may use what a message names, and may go on listening.

use std::sync::Arc;

use outrigger_catalog::{
    access::Kind,
    excerpt,
    relay::{Request, View, listing::Tool},
};
use serde_json::Value;

use super::exchange::Exchange;
use crate::{
    admission::{Admitted, MAX_NAME_CHARS, Refusal, Visit},
    state::State,
};

/// The label of whatever the upstream has not listed, since a caller must not make labels up.
pub const UNLISTED: &str = "(unlisted)";

pub fn view(admitted: &Admitted) -> View<'_> {
    View {
        caller: &admitted.caller,
        filter: &admitted.offer.catalog.filter,
        trusts_public_marks: admitted.visit.state.authenticator.policy.trusts_upstream_public_tools,
    }
}

pub fn unknown(name: &str) -> Refusal {
    Refusal::UnknownTool(excerpt(name, MAX_NAME_CHARS).into())
}

impl Exchange {
    /// The tool, if the directory has it.
    pub async fn authorize_tool(&self, name: &str) -> Result<Option<Arc<Tool>>, Refusal> {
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

    /// The name under which the upstream lists a resource or prompt that the caller may use.
    pub async fn authorize(&self, admitted: &Admitted, kind: Kind, name: &str) -> Result<String, Refusal> {
        let (directory, offer) = (&self.relay.sidecar.directory, &admitted.offer);
        if kind == Kind::Prompt && !admitted.caller.may(kind, name) {
            return Err(admitted.not_granted("prompt", name));
        }
        for doubts in [false, true] {
            if kind == Kind::Prompt {
                if directory.prompts(offer, doubts).await.is_some_and(|names| names.contains(name)) {
                    return Ok(name.into());
                }
                continue;
            }
            let resources = directory.resources(offer, doubts).await;
            let listed = resources.as_ref().and_then(|resources| resources.find(name));
            match (view(admitted).may_read(name, listed), doubts) {
                (true, _) => return Ok(listed.map_or(UNLISTED, |it| it.name).into()),
                (false, true) => return Err(admitted.not_granted("resource", name)),
                (false, false) => {}
            }
        }
        Ok(UNLISTED.into())
    }

    pub fn admit_unknown(&self, request: &Request) -> Result<(), Refusal> {
        if !self.admitted.caller.may_use_everything() {
            return Err(self.admitted.not_granted("method", request.method()));
        }
        self.admitted.limit(&self.relay.sidecar.limiter)
    }

    pub async fn may_hear(&self, admitted: &Admitted, notification: &Value) -> bool {
        self.relay.sidecar.directory.overhear(notification);
        let uri = notification["params"]["uri"].as_str().unwrap_or_default();
        notification["method"] != "notifications/resources/updated"
            || view(admitted).may_read(uri, None)
            || Box::pin(self.authorize(admitted, Kind::Resource, uri)).await.is_ok()
    }

    /// Waits until the response is a stream and its caller would no longer be let in.
    pub async fn revoked(&self) -> Refusal {
        self.outlet.streaming.cancelled().await;
        let mut states = self.relay.sidecar.states.subscribe();
        loop {
            let state = states.borrow_and_update().clone();
            if !Arc::ptr_eq(&state, &self.admitted.visit.state)
                && let Err(refusal) = Box::pin(self.readmit(state)).await
            {
                return refusal;
            }
            states.changed().await.ok();
        }
    }

    pub async fn readmit(&self, state: Arc<State>) -> Result<Admitted, Refusal> {
        Visit::new(state, &self.headers, self.admitted.visit.address).admit(&self.headers).await
    }
}
