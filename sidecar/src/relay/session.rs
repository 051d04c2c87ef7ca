//! A legacy client's session. Its id is the relay's own, and the upstream's never leaves the channel.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::HeaderValue;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::channel::Channel;

pub struct Session {
    pub id: HeaderValue,
    pub channel: Arc<Channel>,
    pub closed: CancellationToken,
    /// The URIs that a modern upstream has been asked to watch, while the session has a stream.
    pub watched: watch::Sender<BTreeSet<String>>,
    stream: Mutex<CancellationToken>,
    /// The relay's own questions to the client, by their ids.
    questions: Mutex<HashMap<String, oneshot::Sender<Value>>>,
}

impl Session {
    pub fn new(channel: Channel) -> Arc<Self> {
        let id = HeaderValue::try_from(unguessable()).expect("base64 makes a header");
        let (closed, watched, stream, questions) = Default::default();
        Arc::new(Self { id, channel: channel.into(), closed, watched, stream, questions })
    }

    pub fn close(&self) {
        self.closed.cancel();
    }

    /// Ends the session's stream in favour of a new one, and gives the token that will end that.
    pub fn replace_stream(&self) -> CancellationToken {
        let ended = self.closed.child_token();
        std::mem::replace(&mut *self.stream.lock(), ended.clone()).cancel();
        ended
    }

    /// The id for a question, and where its answer will arrive.
    pub fn expect_answer(&self) -> (String, oneshot::Receiver<Value>) {
        let (id, (sender, answer)) = (format!("outrigger-{}", unguessable()), oneshot::channel());
        let mut questions = self.questions.lock();
        questions.retain(|_, asker| !asker.is_closed());
        questions.insert(id.clone(), sender);
        (id, answer)
    }

    /// Whether `answer` was for one of the relay's own questions.
    pub fn take_answer(&self, answer: &Value) -> bool {
        let asker = answer["id"].as_str().and_then(|id| self.questions.lock().remove(id));
        asker.map(|asker| asker.send(answer.clone())).is_some()
    }
}

fn unguessable() -> String {
    let random = ring::rand::generate::<[u8; 16]>(&ring::rand::SystemRandom::new());
    BASE64_URL_SAFE_NO_PAD.encode(random.expect("the system has randomness").expose())
}
