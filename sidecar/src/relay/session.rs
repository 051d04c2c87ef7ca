//! A legacy client's session. Its id is the relay's own, and the upstream's never leaves the channel.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::HeaderValue;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::channel::Channel;
use crate::offer::digest;

const MAX_OPEN_QUESTIONS: usize = 256;

pub struct Session {
    pub id: HeaderValue,
    pub channel: Arc<Channel>,
    pub closed: CancellationToken,
    /// The URIs that a modern upstream has been asked to watch, while the session has a stream.
    pub watched: watch::Sender<BTreeSet<String>>,
    stream: Mutex<Option<CancellationToken>>,
    /// The relay's own questions to the client, by their ids.
    questions: Mutex<HashMap<String, oneshot::Sender<Value>>>,
    /// The digests of the ids of the upstream's questions that the client has yet to answer.
    relayed: Mutex<VecDeque<u64>>,
}

impl Session {
    pub fn new(channel: Channel) -> Arc<Self> {
        let id = HeaderValue::try_from(unguessable()).expect("base64 makes a header");
        let (closed, watched, stream, questions, relayed) = Default::default();
        Arc::new(Self { id, channel: channel.into(), closed, watched, stream, questions, relayed })
    }

    pub fn close(&self) {
        self.closed.cancel();
    }

    /// Ends the session's stream in favour of a new one, and gives the token that will end that.
    pub fn replace_stream(&self) -> CancellationToken {
        let ended = self.closed.child_token();
        self.stream.lock().replace(ended.clone()).inspect(|before| before.cancel());
        ended
    }

    pub fn has_stream(&self) -> bool {
        self.stream.lock().as_ref().is_some_and(|ended| !ended.is_cancelled())
    }

    /// The id for a question, and where its answer will arrive.
    pub fn expect_answer(&self) -> (String, oneshot::Receiver<Value>) {
        let (id, (sender, answer)) = (format!("outrigger-{}", unguessable()), oneshot::channel());
        let mut questions = self.questions.lock();
        questions.retain(|_, asker| !asker.is_closed());
        questions.insert(id.clone(), sender);
        (id, answer)
    }

    /// Takes note of a question of the upstream's on its way to the client.
    pub fn relays(&self, question: &Value) {
        let mut relayed = self.relayed.lock();
        relayed.truncate(MAX_OPEN_QUESTIONS - 1);
        relayed.push_front(digest([&question["id"]]));
    }

    /// Takes `answer` if the relay asked for it, and says whether the upstream did. An upstream that
    /// keeps no sessions could not tell if a client answered a question that was put to another.
    pub fn is_for_upstream(&self, answer: &Value) -> bool {
        if let Some(asker) = answer["id"].as_str().and_then(|id| self.questions.lock().remove(id)) {
            asker.send(answer.clone()).ok();
            return false;
        }
        let (mut relayed, id) = (self.relayed.lock(), digest([&answer["id"]]));
        relayed.iter().position(|asked| *asked == id).and_then(|place| relayed.remove(place)).is_some()
    }
}

fn unguessable() -> String {
    let random = ring::rand::generate::<[u8; 16]>(&ring::rand::SystemRandom::new());
    BASE64_URL_SAFE_NO_PAD.encode(random.expect("the system has randomness").expose())
}
