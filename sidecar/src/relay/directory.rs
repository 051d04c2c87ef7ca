//! What the upstream lists to the relay itself. Requests are judged and named by it, and `/status`
//! counts it. A client's own lists always come from the upstream.

mod cached;

use std::{collections::HashSet, sync::Arc, time::Duration};

use http::HeaderMap;
use outrigger_catalog::relay::{
    Request, code,
    era::Era,
    listing::{Resources, Tool, Tools},
};
use outrigger_crds::report::{Report, UpstreamHealth};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::timeout;

use self::cached::{Cached, Listed};
use super::{Error, channel::Channel, line::Line, reply::result_of};
use crate::{offer::Offer, state::Sidecar, upstream};

const MAX_ITEMS: usize = 20_000;
const MAX_PAGES: usize = 1000;
const MAX_LIST_BYTES: usize = 16 << 20;

/// How long `/status` waits for the tools before it reports the ones from before.
const PATIENCE: Duration = Duration::from_millis(400);

const CANNOT_LIST: &str = "the upstream's tools cannot be listed";

/// A method that lists, and the field of its result that holds the items.
type List = (&'static str, &'static str);
pub const TOOLS: List = ("tools/list", "tools");
const PROMPTS: List = ("prompts/list", "prompts");
const RESOURCES: List = ("resources/list", "resources");
const TEMPLATES: List = ("resources/templates/list", "resourceTemplates");

pub struct Directory {
    channel: Channel,
    tools: Cached<Tools>,
    prompts: Cached<HashSet<String>>,
    resources: Cached<Resources>,
    warned: Mutex<Vec<String>>,
}

impl Default for Directory {
    fn default() -> Self {
        let (tools, prompts, resources, warned) = Default::default();
        Self { channel: Channel::new(&Value::Null, Era::Modern, None), tools, prompts, resources, warned }
    }
}

impl Directory {
    pub(super) async fn tools(&self, offer: &Offer, doubts: bool) -> Listed<Tools> {
        let fetch = || async {
            let mut tools = Tools::new();
            let listed = self.list(offer, TOOLS, |item| tools.extend(Tool::read(item))).await;
            self.warn(match &listed {
                Ok(()) => offer.catalog.filter.warnings(&tools),
                Err(error) => vec![offer.upstream.redactor().display(format!("{CANNOT_LIST}: {error}"))],
            });
            listed.map(|()| tools)
        };
        self.tools.get(&offer.upstream, doubts, fetch).await
    }

    pub(super) async fn prompts(&self, offer: &Offer, doubts: bool) -> Option<Arc<HashSet<String>>> {
        let fetch = || async {
            let mut names = HashSet::new();
            let add = |item: &Value| names.extend(item["name"].as_str().map(String::from));
            self.list(offer, PROMPTS, add).await.map(|()| names)
        };
        self.prompts.get(&offer.upstream, doubts, fetch).await.list
    }

    pub(super) async fn resources(&self, offer: &Offer, doubts: bool) -> Option<Arc<Resources>> {
        let fetch = || async {
            let mut resources = Resources::default();
            for list in [RESOURCES, TEMPLATES] {
                self.list(offer, list, |item| resources.add(item)).await?;
            }
            Ok(resources)
        };
        self.resources.get(&offer.upstream, doubts, fetch).await.list
    }

    async fn list(&self, offer: &Offer, list: List, add: impl FnMut(&Value)) -> Result<(), Error> {
        each_item(&self.channel, &Line::new(offer, &HeaderMap::new()), list, add).await
    }

    /// Logs each of `warnings` once, for as long as it holds.
    fn warn(&self, warnings: Vec<String>) {
        let mut warned = self.warned.lock();
        warnings.iter().filter(|it| !warned.contains(it)).for_each(|warning| tracing::warn!("{warning}"));
        *warned = warnings;
    }

    /// Takes note of a notification on its way to a client.
    pub(super) fn overhear(&self, notification: &Value) {
        match notification["method"].as_str() {
            Some("notifications/tools/list_changed") => self.tools.changed(),
            Some("notifications/prompts/list_changed") => self.prompts.changed(),
            Some("notifications/resources/list_changed") => self.resources.changed(),
            _ => {}
        }
    }

    /// Takes note of a list on its way to a client, who may use any of it next.
    pub(super) fn compare(&self, offer: &Offer, method: &str, result: &Value) {
        let items = |(_, field): List| result[field].as_array().into_iter().flatten();
        let text = |item: &Value, field: &str| item[field].as_str().unwrap_or_default().to_owned();
        if method == TOOLS.0
            && let Some(known) = self.tools.last(&offer.upstream).list
            && !items(TOOLS).all(|it| known.get(&text(it, "name")).is_some_and(|tool| tool.agrees_with(it)))
        {
            self.tools.changed();
        }
        if method == RESOURCES.0
            && let Some(known) = self.resources.last(&offer.upstream).list
            && !items(RESOURCES).all(|it| known.find(&text(it, "uri")).is_some())
        {
            self.resources.changed();
        }
    }

    /// The newest era that the upstream is known or hoped to speak.
    pub(super) fn era(&self) -> Era {
        self.channel.agreement().map_or(Era::Modern, |agreement| agreement.era)
    }

    pub(super) fn is_sessionless(&self) -> bool {
        self.channel.agreement().is_some_and(|agreement| !agreement.has_session())
    }

    /// A channel of its own for a client, which skips the handshake if that would leave no state.
    pub(super) fn private_channel(&self) -> Channel {
        Channel::new(&Value::Null, self.era(), self.channel.agreement().filter(|it| !it.has_session()))
    }

    /// Completes `report` with what the upstream offers now.
    pub async fn report(sidecar: &Arc<Sidecar>, offer: &Arc<Offer>, report: &mut Report) {
        let (shared, asked) = (sidecar.clone(), offer.clone());
        let doubts = report.upstream.as_ref().is_some_and(|it| !it.reachable);
        timeout(PATIENCE, tokio::spawn(async move { shared.directory.tools(&asked, doubts).await }))
            .await
            .ok();
        let Listed { list, failure } = sidecar.directory.tools.last(&offer.upstream);
        let failure = failure.map(|why| format!("{CANNOT_LIST}: {why}"));
        match list {
            Some(tools) => {
                report.tools = tools.keys().filter(|name| offer.catalog.filter.shows(name)).count();
                report.warnings.extend(offer.catalog.filter.warnings(&tools));
            }
            None => {
                report.waiting = failure.clone().or(Some("the upstream has yet to list its tools".into()))
            }
        }
        if let Some(message) = failure {
            report.upstream = Some(UpstreamHealth { reachable: false, message });
        }
    }

    /// Every tool's definition, for the command line.
    pub async fn definitions(&self, offer: &Offer) -> Result<Vec<Value>, Error> {
        let (mut all, patience) = (Vec::new(), offer.upstream.settings.timeout);
        let listed = timeout(patience, self.list(offer, TOOLS, |item| all.push(item.clone()))).await;
        listed.map_err(|_| upstream::Error::TimedOut(patience))?.map(|()| all)
    }

    /// The result of one call, for the command line.
    pub async fn call(
        &self,
        offer: &Offer,
        name: &str,
        tool: &Tool,
        arguments: Value,
    ) -> Result<Value, Error> {
        let mut line = Line::new(offer, &HeaderMap::new());
        line.headers.extend(tool.parameter_headers(&arguments));
        let request = Request::new("tools/call", json!({"name": name, "arguments": arguments}));
        let patience = offer.catalog.filter.timeout(name).unwrap_or(offer.upstream.settings.timeout);
        let call = async { self.channel.send(&line, &request).await?.result("tools/call").await };
        timeout(patience, call).await.map_err(|_| upstream::Error::TimedOut(patience))?
    }

    /// Ends the relay's own session with the upstream.
    pub async fn close(&self) {
        if let Some(end) = self.channel.agreement().and_then(|agreement| agreement.end()) {
            end.await;
        }
    }
}

/// Gives `add` each item on each page of a list.
pub(super) async fn each_item(
    channel: &Channel,
    line: &Line,
    (method, field): List,
    mut add: impl FnMut(&Value),
) -> Result<(), Error> {
    let (mut params, mut count, mut size) = (json!({}), 0, 0);
    for _ in 0..MAX_PAGES {
        let mut reply = channel.send(line, &Request::new(method, params)).await?;
        let answer = reply.answer().await?;
        if answer["error"]["code"] == code::METHOD_NOT_FOUND {
            return Ok(());
        }
        let page = result_of(answer, method)?;
        let items = page[field].as_array().ok_or(Error::Garbled("a list has no items"))?;
        (count, size) = (count + items.len(), size + reply.messages.size);
        if count > MAX_ITEMS || size > MAX_LIST_BYTES {
            break;
        }
        items.iter().for_each(&mut add);
        match page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) {
            Some(cursor) => params = json!({"cursor": cursor}),
            None => return Ok(()),
        }
    }
    let limits = format!("{MAX_ITEMS} items, {MAX_PAGES} pages or {MAX_LIST_BYTES} bytes");
    Err(Error::TooLarge(format!("{method} has more than {limits}")))
}
