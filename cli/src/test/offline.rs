//! Runs a case against its recorded answers, and judges the result.

use std::{io, sync::Arc};

use outrigger_formats::excerpt;
use outrigger_sidecar::{
    Failure,
    workbench::{Config, Error, Interceptor, LocalClient, Observer, Refusal, Workbench},
};
use serde_json::Value;

use super::{
    difference,
    replay::Replay,
    suite::{Case, Suite},
};

pub struct Offline {
    workbench: Workbench,
    replay: Arc<Replay>,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Result,
    Error,
    NeedsApproval,
}

impl Ending {
    fn noun(self) -> &'static str {
        match self {
            Self::Result => "a result",
            Self::Error => "an error",
            Self::NeedsApproval => "a need for approval",
        }
    }

    fn verb(self) -> &'static str {
        match self {
            Self::Result => "gave",
            Self::Error => "failed",
            Self::NeedsApproval => "needs approval",
        }
    }
}

impl Offline {
    pub fn new(observer: Option<Arc<dyn Observer>>) -> Self {
        let replay = Arc::new(Replay::default());
        let interceptor = Interceptor { mock: Some(replay.clone()), observer, ..Interceptor::default() };
        Self { workbench: Workbench::new(interceptor, io::sink()), replay }
    }

    /// Returns the faults, which are none if the case passes.
    pub async fn run(&self, configs: &[Config], suite: &Suite, case: &Case) -> Vec<String> {
        self.replay.begin(&suite.shared, &case.answers);
        let ended = self.call(configs, case).await;
        let mut faults = self.replay.end();
        match ended {
            Ok((ending, value)) => faults.extend(self.judge(case, ending, &value).await),
            Err(Failure(reasons)) => faults.extend(reasons),
        }
        faults
    }

    /// Whether the case's tool only read when it was recorded, or `None` if the recordings do not tell.
    pub async fn is_read(&self, configs: &[Config], suite: &Suite, case: &Case) -> Option<bool> {
        self.replay.begin(&suite.shared, &[]);
        self.client(configs, case).await.ok()?.is_read(&case.spec.tool, case.spec.arguments.clone()).await
    }

    async fn client(&self, configs: &[Config], case: &Case) -> Result<LocalClient, Failure> {
        self.workbench.load(configs).await?;
        if self.workbench.relays_a_server() {
            return Err(Failure::new("an MCP upstream's answers cannot be replayed; test it with --live"));
        }
        Ok(self.workbench.client(None, &case.act_as()).await?)
    }

    /// Returns how the tool call ended, and its result. `Err` means that the call could not be attempted.
    async fn call(&self, configs: &[Config], case: &Case) -> Result<(Ending, Value), Failure> {
        match self.client(configs, case).await?.call(&case.spec.tool, case.spec.arguments.clone()).await {
            Ok(called) if called.needs_approval() => Ok((Ending::NeedsApproval, called.value())),
            Ok(called) if called.is_error() => Ok((Ending::Error, called.value())),
            Ok(called) => Ok((Ending::Result, called.value())),
            Err(Error::Refused(refusal @ Refusal::NotGranted { .. })) => {
                Ok((Ending::Error, refusal.to_string().into()))
            }
            // A misspelt tool name must fail the case, even if the case expects an error.
            Err(error) => Err(error.into()),
        }
    }

    async fn judge(&self, case: &Case, ending: Ending, value: &Value) -> Vec<String> {
        let (expect, text) = (&case.spec.expect, value.to_string());
        let shown = excerpt(value.as_str().unwrap_or(&text), 2000);
        let expected = match (expect.needs_approval, expect.is_error) {
            (true, _) => Ending::NeedsApproval,
            (false, true) => Ending::Error,
            (false, false) => Ending::Result,
        };
        if ending != expected {
            return vec![format!("expected {}, but the call {}: {shown}", expected.noun(), ending.verb())];
        }
        let differences =
            expect.result.as_ref().map(|expected| difference::between("result", expected, value));
        let mut faults = differences.unwrap_or_default();
        if let Some(that) = &case.that {
            let source = that.source().trim();
            match self.workbench.evaluate(that, &text, &case.spec.arguments).await {
                Ok(verdict) if verdict == "true" => {}
                Ok(verdict) => {
                    faults.push(format!("`{source}` gave {} for: {shown}", excerpt(&verdict, 200)))
                }
                Err(error) => faults.push(format!("expect.that: {error}")),
            }
        }
        faults
    }
}
