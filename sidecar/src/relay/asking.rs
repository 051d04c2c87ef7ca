//! Takes a request to the upstream and its answer back, and carries the questions in between.

use futures::future::try_join_all;
use outrigger_catalog::relay::{
    self, Request, code,
    era::{self, Era},
};
use serde_json::{Map, Value, json};

use super::{Error, channel::Channel, exchange::Exchange, line::Line, reply::Said};
use crate::upstream::Terms;

/// How often a modern upstream may ask for more input within one request of a legacy client.
const MAX_ROUNDS: usize = 16;
const MAX_QUESTIONS: usize = 16;

impl Exchange {
    pub async fn ask(&self, line: &Line, request: &Request, terms: Terms) -> Result<Value, Error> {
        let channel = self.channel();
        let mut again: Option<Request> = None;
        for _ in 0..MAX_ROUNDS {
            let request = again.as_ref().unwrap_or(request);
            let (mut answer, era) = self.attempt(terms, || self.converse(&channel, line, request)).await?;
            if era == self.era {
                return Ok(answer);
            }
            if era == Era::Legacy || answer["result"]["resultType"] != "input_required" {
                era::inbound(&mut answer, request, self.era);
                return Ok(answer);
            }
            match terms.bound(Box::pin(self.supply(request, &answer["result"]))).await? {
                Ok(supplied) => again = Some(supplied),
                Err(why) if request.method() == "tools/call" => return Ok(relay::failed_call(why)),
                Err(why) => return Ok(relay::error(code::INTERNAL, why)),
            }
        }
        Err(Error::Garbled("it never stops asking for input"))
    }

    /// Does `work` within its time, under the concurrency cap and the circuit breaker, and again if it
    /// is a read that might do better.
    pub async fn attempt<T, F: Future<Output = Result<T, Error>>>(
        &self,
        terms: Terms,
        work: impl Fn() -> F,
    ) -> Result<T, Error> {
        let (upstream, mut retry) = (&self.line.upstream, 0);
        loop {
            let turn = upstream.turn(terms).await?;
            let done = terms.bound(work()).await.unwrap_or_else(|late| Err(late.into()));
            let attempt = done.as_ref().map_or_else(Error::as_attempt, |_| Ok(http::StatusCode::OK));
            turn.end(attempt);
            let asked = if let Err(Error::Busy(_, wait)) = done { Some(wait) } else { None };
            let Some(wait) = upstream.pause(retry, attempt, asked, terms) else { return done };
            drop(done);
            tokio::time::sleep(wait).await;
            retry += 1;
        }
    }

    async fn converse(
        &self,
        channel: &Channel,
        line: &Line,
        request: &Request,
    ) -> Result<(Value, Era), Error> {
        let mut reply = channel.send(line, request).await?;
        loop {
            match reply.next().await? {
                Said::Answer(answer) => return Ok((answer, reply.era)),
                Said::Question(question) if self.can_be_asked() => self.relay_question(&question).await,
                Said::Question(question) => reply.decline(&question).await?,
                Said::Notification(notification) => {
                    if self.may_hear(&self.admitted, &notification).await
                        && self.wants(request, &notification)
                    {
                        self.outlet.send(&notification).await;
                    }
                }
            }
        }
    }

    /// A modern client gets log messages only if its request names a level.
    fn wants(&self, request: &Request, notification: &Value) -> bool {
        self.era == Era::Legacy
            || notification["method"] != "notifications/message"
            || era::is_loud_enough(&notification["params"]["level"], &request.meta()[era::LOG_LEVEL])
    }

    pub fn can_be_asked(&self) -> bool {
        self.session.is_some() && self.outlet.takes_streams()
    }

    pub async fn relay_question(&self, question: &Value) {
        self.session.as_ref().inspect(|session| session.relays(question));
        self.outlet.send(question).await;
    }

    /// The result that a legacy client gives to `question`, which has a `method` and `params`.
    pub async fn ask_client(&self, mut question: Value) -> Result<Value, String> {
        let method =
            question["method"].as_str().ok_or("The upstream asked a question that has no method.")?;
        let method = outrigger_catalog::excerpt(method, 80).into_owned();
        let session = self.session.as_ref().filter(|_| self.can_be_asked()).ok_or_else(|| {
            format!(
                "The upstream needs {method} from the client, which must keep a session and accept streams."
            )
        })?;
        let (id, answer) = session.expect_answer();
        (question["jsonrpc"], question["id"]) = (json!("2.0"), id.into());
        self.outlet.send(&question).await;
        let mut answer = answer.await.unwrap_or_default();
        let refused = || format!("The upstream needs {method} from the client, which refused it.");
        relay::remove(&mut answer, "result").ok_or_else(refused)
    }

    /// `request` again, with the input that a modern upstream `required` of a legacy client.
    async fn supply(&self, request: &Request, required: &Value) -> Result<Request, String> {
        let questions = Vec::from_iter(required["inputRequests"].as_object().into_iter().flatten());
        if questions.len() > MAX_QUESTIONS {
            return Err(format!("The upstream asked more than {MAX_QUESTIONS} questions at once."));
        }
        let answers = try_join_all(questions.iter().map(|(_, it)| self.ask_client((*it).clone()))).await?;
        let answers = Map::from_iter(questions.iter().map(|(key, _)| (*key).clone()).zip(answers));
        let mut request = request.clone();
        request.resume((!answers.is_empty()).then(|| answers.into()), required.get("requestState").cloned());
        Ok(request)
    }
}
