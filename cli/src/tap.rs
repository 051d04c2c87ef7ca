//! `outrigger tap`: prints a cluster's calls as they happen, from the sidecars' audit logs.

use std::{
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use clap::Args;
use outrigger_formats::printable;
use outrigger_sidecar::Failure;
use wildmatch::WildMatch;

use crate::{
    calls::{Call, CallEvent},
    cluster::{DefaultScope, Options},
    inventory::Environment,
};

#[derive(Args)]
pub struct Tap {
    /// Only the connection or gateway of this name
    name: Option<String>,
    #[command(flatten)]
    cluster: Options,
    /// Only this tool, resource or prompt. It may be a glob
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only this client or identity. It may be a glob
    #[arg(long, value_name = "NAME")]
    client: Option<String>,
    /// Only calls that failed or were refused
    #[arg(long)]
    errors: bool,
    /// Begin this far back, such as 10m
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, default_value = "0s")]
    since: Duration,
    /// Print each call's audit line, with its pod
    #[arg(long)]
    json: bool,
}

impl Tap {
    pub async fn run(self) -> Result<(), Failure> {
        let cluster = Arc::new(self.cluster.connect(DefaultScope::OwnNamespace).await?);
        cluster.may_follow_calls().await?;
        // Check the name only if listing succeeds, so that a user who may read only logs can still tap.
        if let (Some(name), Ok((entries, unseen))) = (&self.name, cluster.entries().await)
            && unseen.is_empty()
            && entries.iter().all(|entry| entry.name != *name)
        {
            return Err(Failure::new(format!(
                "no connection or gateway here is named {name:?}; see -n and -A"
            )));
        }
        let mut events =
            cluster.follow_calls(self.name.clone().map(|name| (None, name)), self.since.min(MAX_PAST));
        while let Some(next) = events.recv().await {
            let line = match next {
                CallEvent::Notice(notice) => {
                    eprintln!("warning: {notice}");
                    continue;
                }
                CallEvent::Call(call) if !self.shows(&call) => continue,
                CallEvent::Call(call) if self.json => call.to_json().to_string(),
                CallEvent::Call(call) => describe(&call),
            };
            // Stop quietly when a reader such as `head` closes the pipe.
            if writeln!(io::stdout(), "{line}").is_err() {
                break;
            }
        }
        Ok(())
    }

    fn shows(&self, call: &Call) -> bool {
        let matches = |glob: &Option<String>, names: [Option<&str>; 2]| {
            glob.as_deref()
                .map(WildMatch::new)
                .is_none_or(|glob| names.into_iter().flatten().any(|name| glob.matches(name)))
        };
        matches(&self.tool, [call.subject(), None])
            && matches(&self.client, [call.caller.as_deref(), call.identity.as_deref()])
            && (!self.errors || call.has_failed())
    }
}

/// The cap on `--since`, which is longer than a node keeps logs.
const MAX_PAST: Duration = Duration::from_secs(365 * 24 * 3600);

fn describe(call: &Call) -> String {
    let Call { time, connection, outcome, duration_ms, .. } = call;
    let (caller, subject) = (call.caller.as_deref().unwrap_or("-"), call.subject().unwrap_or("-"));
    let details = [
        call.cause().map(|cause| format!(" cause={cause}")),
        call.upstream_status.map(|status| format!(" upstream={status}")),
        call.attempts.filter(|count| *count > 1).map(|count| format!(" attempts={count}")),
        call.approval.as_ref().map(|id| format!(" approval={id}")),
        call.pod.as_ref().map(|pod| format!(" pod={pod}")),
    ];
    let details: String = details.into_iter().flatten().collect();
    printable(&format!(
        "{time}  {connection:20}  {caller:12}  {subject:24}  {outcome:7}  {duration_ms:7.1} ms {details}"
    ))
}
