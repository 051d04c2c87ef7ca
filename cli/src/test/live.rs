//! Sends a case that only reads to the real service, and compares the shapes of its answers with the recorded.

use std::{io, sync::Arc};

use outrigger_formats::excerpt;
use outrigger_sidecar::{
    Failure,
    workbench::{Config, Interceptor, LocalClient, Workbench},
};

use super::{
    answers::{Answers, Collector},
    offline::Offline,
    suite::{Case, Suite},
    verdict::Ending,
};

const WRITES: &str = "its tool is not known only to read";

pub struct Live {
    workbench: Workbench,
    /// Replays the recordings, so that they are decoded just as the live answers are.
    offline: Offline,
    collector: Arc<Collector>,
}

impl Live {
    pub fn new() -> Self {
        let collector = Arc::new(Collector::default());
        let interceptor = Interceptor { observer: Some(collector.clone()), ..Interceptor::default() };
        let offline = Offline::new(Some(collector.clone()));
        Self { workbench: Workbench::new(interceptor, io::sink()), offline, collector }
    }

    /// `real` has the upstream's Secrets, and `replayed` has placeholders for them.
    pub async fn run(&self, [real, replayed]: [&[Config]; 2], suite: &Suite, case: &Case) -> Ending {
        if case.spec.expect.is_error || case.spec.expect.needs_approval {
            return Ending::Skipped("it expects an error");
        }
        let was_read = self.offline.is_read(replayed, suite, case).await;
        if was_read == Some(false) {
            return Ending::Skipped(WRITES);
        }
        let ended = async {
            self.collector.take();
            if !case.answers.is_empty() {
                let mut faults = self.offline.run(replayed, suite, case).await;
                if !faults.is_empty() {
                    faults.insert(0, "it fails on its own recordings:".into());
                    return Err(Failure(faults));
                }
            }
            let recorded = self.collector.take();
            self.workbench.load(real).await?;
            let local = self.workbench.client(None, &case.act_as()).await?;
            let ending = self.call(&local, case, was_read.is_some(), &recorded).await;
            local.close().await;
            ending
        };
        ended.await.unwrap_or_else(|Failure(reasons)| Ending::with_faults(reasons))
    }

    async fn call(
        &self,
        local: &LocalClient,
        Case { spec, .. }: &Case,
        was_read: bool,
        recorded: &Answers,
    ) -> Result<Ending, Failure> {
        match local.is_read(&spec.tool, spec.arguments.clone()).await {
            None => {
                let tool = &spec.tool;
                return Err(Failure::new(format!(
                    "{tool:?} has gone or is withheld; `outrigger diff` says which"
                )));
            }
            Some(false) if was_read => return Err(Failure::new("its tool writes now, so nothing was sent")),
            Some(false) => return Ok(Ending::Skipped(WRITES)),
            Some(true) if recorded.is_empty() && spec.expect.result.is_none() => {
                return Ok(Ending::Skipped("it has no recorded answer or expected result to compare with"));
            }
            Some(true) => {}
        }
        let called = local.call(&spec.tool, spec.arguments.clone()).await?;
        let (live, result) = (self.collector.take(), called.value());
        let expected = spec.expect.result.as_ref().filter(|_| !called.is_error());
        let mut findings = recorded.compare(expected, &live, &result);
        if called.is_error() {
            let text = result.as_str().map_or_else(|| result.to_string(), String::from);
            findings.faults.insert(0, format!("the call failed: {}", excerpt(&text, 2000)));
            findings.notes.clear();
        }
        Ok(Ending::Ran(findings))
    }
}
