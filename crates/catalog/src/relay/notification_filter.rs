//! Tracks which notifications a client has subscribed to on a stream that is not tied to a call.

use std::collections::BTreeSet;

use outrigger_policy::Caller;
use serde_json::{Map, Value, json};

use crate::mcp::{McpRequest, era::SUBSCRIPTION_ID, object_at, remove};

const URIS: &str = "resourceSubscriptions";

/// Each list's name, its field in a subscription filter, and its change notification.
const LISTS: [(&str, &str, &str); 3] = [
    ("tools", "toolsListChanged", "notifications/tools/list_changed"),
    ("prompts", "promptsListChanged", "notifications/prompts/list_changed"),
    ("resources", "resourcesListChanged", "notifications/resources/list_changed"),
];

pub struct NotificationFilter {
    /// The filter of `subscriptions/listen`, without its resource URIs.
    filter: Map<String, Value>,
    /// A modern client's listen request. `None` for a legacy session, which gets every notification.
    request: Option<McpRequest>,
}

impl NotificationFilter {
    pub const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
    pub const UPDATED: &str = "notifications/resources/updated";

    pub fn of_session() -> Self {
        let filter = LISTS.iter().map(|(_, field, _)| (field.to_string(), true.into())).collect();
        Self { filter, request: None }
    }

    pub fn is_session(&self) -> bool {
        self.request.is_none()
    }

    /// The subscriptions in `request` that `caller` may have, and the URIs that still need authorization.
    pub fn of_request<'r>(
        request: &'r McpRequest,
        caller: &Caller,
    ) -> Result<(Self, Vec<&'r str>), &'static str> {
        let asked = request.params()["notifications"].as_object();
        let asked = asked.ok_or("params.notifications must be an object")?;
        let uris = match asked.get(URIS) {
            None | Some(Value::Null) => Some(Vec::new()),
            Some(uris) => uris.as_array().and_then(|uris| uris.iter().map(Value::as_str).collect()),
        };
        let uris = uris.ok_or("params.notifications.resourceSubscriptions must be a list of URIs")?;
        let is_known = |key: &str| LISTS.iter().any(|(_, field, _)| *field == key);
        let mut filter = asked.clone();
        filter.retain(|key, _| key != URIS && (is_known(key) || caller.may_use_everything()));
        Ok((Self { filter, request: Some(request.clone()) }, uris))
    }

    /// The `subscriptions/listen` request to send to a modern upstream.
    pub fn request(&self, uris: &BTreeSet<String>) -> McpRequest {
        let mut request =
            self.request.clone().unwrap_or_else(|| McpRequest::new("subscriptions/listen", json!({})));
        let mut filter = self.filter.clone();
        filter.extend((!uris.is_empty()).then(|| (URIS.into(), json!(uris))));
        request.params_mut()["notifications"] = filter.into();
        request
    }

    /// Builds the acknowledgement on behalf of a legacy upstream with `capabilities`, which sends none.
    pub fn acknowledgement(&self, uris: &BTreeSet<String>, capabilities: &Value) -> Value {
        let lists =
            LISTS.iter().filter(|(list, field, _)| self.wants(field) && capabilities.get(list).is_some());
        let mut accepted: Value = lists.map(|(_, field, _)| (*field, true)).collect();
        if !uris.is_empty() && capabilities["resources"]["subscribe"] == true {
            accepted[URIS] = json!(uris);
        }
        json!({"jsonrpc": "2.0", "method": Self::ACKNOWLEDGED, "params": {"notifications": accepted}})
    }

    /// Sets or removes the subscription id in `message` for this client. Returns whether to deliver it.
    pub fn tag_for_subscriber(&self, message: &mut Value, caller: &Caller) -> bool {
        let Some(id) = self.request.as_ref().and_then(McpRequest::id) else {
            message.pointer_mut("/params/_meta").map(|meta| remove(meta, SUBSCRIPTION_ID));
            return true;
        };
        let method = message["method"].as_str().unwrap_or_default();
        let is_wanted = match LISTS.iter().find(|(.., notification)| *notification == method) {
            Some((_, field, _)) => self.wants(field),
            None if matches!(method, Self::ACKNOWLEDGED | Self::UPDATED) => true,
            None => message["params"]["_meta"].get(SUBSCRIPTION_ID).is_some() && caller.may_use_everything(),
        };
        object_at(object_at(message, "params"), "_meta")[SUBSCRIPTION_ID] = id.clone();
        is_wanted
    }

    /// The final response that ends a modern client's stream.
    pub fn closing_response(&self) -> Value {
        let id = self.request.as_ref().and_then(McpRequest::id);
        crate::mcp::result(json!({"resultType": "complete", "_meta": {SUBSCRIPTION_ID: id}}))
    }

    fn wants(&self, field: &str) -> bool {
        self.filter.get(field).is_some_and(|wanted| *wanted == true)
    }
}
