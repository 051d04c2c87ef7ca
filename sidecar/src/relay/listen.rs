//! What a client asks to hear outside any call: a legacy session's GET and subscriptions, and a
//! modern `subscriptions/listen`.

use std::time::Duration;

use outrigger_catalog::{
    access::Kind,
    relay::{self, Interests, Request, code, era::Era},
};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    Error, channel::Channel, exchange::Exchange, listener::Listener, outlet::Ending, session::Session,
};
use crate::mcp::check_subscription;

/// How long a subscription waits to reach a modern upstream, which it does only with an open stream.
const SUBSCRIBE_PATIENCE: Duration = Duration::from_secs(5);

impl Exchange {
    pub async fn stream_session(&self) -> Ending {
        let Some(session) = &self.session else { return Ok(None) };
        let listener = Listener::new(self, session.channel.clone(), Interests::of_session());
        let ended = session.replace_stream();
        let _ends_with_this = ended.drop_guard_ref();
        ended.run_until_cancelled(listener.run()).await;
        Ok(None)
    }

    pub async fn listen(&self, request: &Request) -> Ending {
        let (interests, uris) = match Interests::of_request(request, &self.admitted.caller) {
            Ok(asked) => asked,
            Err(why) => return Ok(Some(relay::error(code::INVALID_PARAMS, why))),
        };
        let channel = Channel::new(&Value::Null, self.relay.sidecar.directory.era(), None);
        for uri in uris {
            if let Err(why) = check_subscription(&channel.wishes.borrow().uris, uri) {
                return Ok(Some(relay::error(code::INVALID_PARAMS, why)));
            }
            // The acknowledgement tells the client which of them it got.
            if self.authorize(&self.admitted, Kind::Resource, uri).await.is_ok() {
                channel.wishes.send_if_modified(|wishes| wishes.uris.insert(uri.into()));
            }
        }
        let listener = Listener::new(self, channel.into(), interests);
        Ok(Some(match listener.run().await {
            Some(error) => self.failed(&error),
            None => listener.interests.farewell(),
        }))
    }

    /// Answers a method that only a legacy session has, and remembers what it asks for.
    pub async fn wish(&self, session: &Session, request: &Request) -> Result<Value, Error> {
        let (channel, terms, uri) = (&session.channel, self.terms(true), request.name().unwrap_or_default());
        let subscribes = request.method() == "resources/subscribe";
        if subscribes && let Err(why) = check_subscription(&channel.wishes.borrow().uris, uri) {
            return Ok(relay::error(code::INVALID_PARAMS, why));
        }
        let level = relay::era::log_level(&request.params()["level"]);
        let era = self.attempt(terms, || channel.agree(&self.line)).await?.era;
        let answer = match era {
            Era::Legacy => self.ask(&self.line, request, terms).await?,
            Era::Modern if request.method() == "logging/setLevel" && level.is_none() => {
                relay::error(code::INVALID_PARAMS, "params.level is not a log level")
            }
            Era::Modern => relay::result(json!({})),
        };
        channel.wishes.send_if_modified(|wishes| match request.method() {
            _ if !answer["result"].is_object() => false,
            "resources/subscribe" => {
                check_subscription(&wishes.uris, uri).is_ok() && wishes.uris.insert(uri.into())
            }
            "resources/unsubscribe" => wishes.uris.remove(uri),
            "logging/setLevel" => {
                wishes.log_level = level.map(String::from);
                false
            }
            _ => false,
        });
        if subscribes && era == Era::Modern && session.has_stream() {
            timeout(SUBSCRIBE_PATIENCE, session.watched.subscribe().wait_for(|it| it.contains(uri)))
                .await
                .ok();
        }
        Ok(answer)
    }
}
