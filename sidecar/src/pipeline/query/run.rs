//! Runs one query: takes a worker, and answers its requests until it finishes or passes a limit.

use std::{pin::pin, time::Duration};

use outrigger_formats::json::read;
use outrigger_query::{Finished, Request};
use outrigger_rest::{Cause, Outcome};
use tokio::time::timeout;

use super::calls::{Calls, stopped};
use crate::{
    backend::{Context, digest, keeping_alive},
    pipeline::Admitted,
    sandbox::queries::{self, Worker},
};

const MAX_TIME: Duration = Duration::from_secs(120);

pub async fn run(admitted: &Admitted, program: &str, context: Context<'_>) -> Outcome {
    let work = async {
        let (worker, watchdog) =
            admitted.service.sandbox.queries.worker(digest([admitted.limit_key()])).await?;
        tokio::select! {
            biased;
            ended = converse(worker, program, Calls::new(admitted, context)) => ended,
            error = watchdog.run() => Err(error),
        }
    };
    match keeping_alive(context.peer, pin!(timeout(MAX_TIME, work))).await {
        Ok(ended) => ended.unwrap_or_else(|error| stopped(error.cause(), error)),
        Err(_) => stopped(Cause::Timeout, format_args!("it took more than {} s", MAX_TIME.as_secs())),
    }
}

async fn converse(
    mut worker: Worker<'_>,
    program: &str,
    mut calls: Calls<'_>,
) -> Result<Outcome, queries::Error> {
    let mut request = worker.start(program).await?;
    loop {
        let reply = match (calls.readmit().await, request) {
            (Err(outcome), _) => Err(outcome),
            (Ok(()), Request::Call { tool, arguments }) => calls.call(&tool, &arguments).await,
            (Ok(()), Request::Open { stream, tool, arguments }) => calls.open(stream, tool, &arguments).await,
            (Ok(()), Request::Next { stream }) => calls.next(stream).await,
            (Ok(()), Request::Close { stream }) => calls.close(stream).await,
            (Ok(()), Request::Finish(finished)) => {
                worker.release();
                return Ok(result(finished, calls));
            }
        };
        request = match reply {
            Ok(reply) => worker.resume(reply).await?,
            Err(outcome) => return Ok(*outcome),
        };
    }
}

fn result(Finished { value, notices }: Finished, calls: Calls<'_>) -> Outcome {
    let mut outcome = match value {
        Ok(json) if json.starts_with('"') => {
            Outcome::text(read::text(&json).unwrap_or_default().into(), "text/plain")
        }
        Ok(json) => Outcome::text(json, "application/json"),
        Err(why) => return Outcome::error(Cause::Query, why),
    };
    outcome.summary.notices.extend(calls.notices.into_leading().chain(notices));
    outcome
}
