//! `outrigger test`: runs McpTest cases offline, answering every upstream request from a recording.

mod difference;
mod junit;
mod placeholders;
mod replay;
mod suite;

use std::{
    io,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use clap::Args;
use outrigger_commands::print;
use outrigger_formats::{excerpt, printable};
use outrigger_sidecar::{
    Failure,
    workbench::{ActAs, Config, Error, Files, Interceptor, Refusal, Workbench},
};
use serde_json::Value;
use wildmatch::WildMatch;

use self::{
    placeholders::Placeholders,
    replay::Replay,
    suite::{Case, Suite},
};

#[derive(Args)]
pub struct Test {
    /// YAML or JSON files with McpTests, and the connections that they call
    #[arg(short = 'f', long = "file", value_name = "FILE", required = true, num_args = 1..)]
    files: Vec<PathBuf>,
    /// Only the cases whose name matches this glob
    #[arg(long, value_name = "NAME")]
    case: Option<String>,
    /// Also write a JUnit XML report to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

struct Verdict {
    suite: String,
    case: String,
    took: Duration,
    /// Empty if the case passed.
    faults: Vec<String>,
}

impl Test {
    pub async fn run(self) -> Result<(), Failure> {
        let (suites, replay) = (suite::read_all(&self.files)?, Arc::new(Replay::default()));
        let workbench =
            Workbench::new(Interceptor { mock: Some(replay.clone()), ..Interceptor::default() }, io::sink());
        let (chosen, mut verdicts) = (WildMatch::new(self.case.as_deref().unwrap_or("*")), Vec::new());
        for suite in &suites {
            let configs =
                Config::read_all(&mut Placeholders(Files::new(&self.files, suite.connection.clone())), &[]);
            for case in suite.cases.iter().filter(|case| chosen.matches(&case.spec.name)) {
                let began = Instant::now();
                let faults = run_case(&workbench, &replay, &configs, suite, case).await;
                let took = began.elapsed();
                let verdict =
                    Verdict { suite: suite.name.clone(), case: case.spec.name.clone(), took, faults };
                print(verdict.describe())?;
                verdicts.push(verdict);
            }
        }
        if verdicts.is_empty() {
            return Err(Failure::new("--case: no case has such a name"));
        }
        if let Some(path) = &self.junit {
            let written = junit::report(&verdicts).and_then(|report| std::fs::write(path, report));
            written.map_err(|error| Failure::new(format!("--junit: {}: {error}", path.display())))?;
        }
        let failed = verdicts.iter().filter(|verdict| !verdict.faults.is_empty()).count();
        print(format_args!("\n{} passed, {failed} failed", verdicts.len() - failed))?;
        if failed == 0 { Ok(()) } else { Err(Failure(Vec::new())) }
    }
}

async fn run_case(
    workbench: &Workbench,
    replay: &Replay,
    configs: &[Config],
    suite: &Suite,
    case: &Case,
) -> Vec<String> {
    replay.begin(&suite.shared, &case.answers);
    let ended = call(workbench, configs, case).await;
    let mut faults = replay.end();
    match ended {
        Ok((is_error, value)) => faults.extend(judge(workbench, case, is_error, &value).await),
        Err(Failure(reasons)) => faults.extend(reasons),
    }
    faults
}

/// Returns whether the tool call failed, and its result. `Err` means that the call could not be attempted.
async fn call(workbench: &Workbench, configs: &[Config], case: &Case) -> Result<(bool, Value), Failure> {
    workbench.load(configs).await?;
    if workbench.relays_a_server() {
        return Err(Failure::new("tests cover REST upstreams, and not MCP ones"));
    }
    let act_as = ActAs { client: case.spec.client.clone(), claims: case.spec.claims.clone() };
    match workbench.client(None, &act_as).await?.call(&case.spec.tool, case.spec.arguments.clone()).await {
        Ok(called) => Ok((called.is_error(), called.value())),
        Err(Error::Refused(refusal @ Refusal::NotGranted { .. })) => Ok((true, refusal.to_string().into())),
        // A misspelt tool name must fail the case, even if the case expects an error.
        Err(error) => Err(error.into()),
    }
}

async fn judge(workbench: &Workbench, case: &Case, is_error: bool, value: &Value) -> Vec<String> {
    let (expect, text) = (&case.spec.expect, value.to_string());
    let shown = excerpt(value.as_str().unwrap_or(&text), 2000);
    match (expect.is_error, is_error) {
        (false, true) => return vec![format!("expected a result, but the call failed: {shown}")],
        (true, false) => return vec![format!("expected an error, but the call gave: {shown}")],
        _ => {}
    }
    let differences = expect.result.as_ref().map(|expected| difference::between("result", expected, value));
    let mut faults = differences.unwrap_or_default();
    if let Some(that) = &case.that {
        let source = that.source().trim();
        match workbench.evaluate(that, &text, &case.spec.arguments).await {
            Ok(verdict) if verdict == "true" => {}
            Ok(verdict) => faults.push(format!("`{source}` gave {} for: {shown}", excerpt(&verdict, 200))),
            Err(error) => faults.push(format!("expect.that: {error}")),
        }
    }
    faults
}

impl Verdict {
    fn describe(&self) -> String {
        let mark = if self.faults.is_empty() { "ok  " } else { "FAIL" };
        let mut text = printable(&format!("{mark} {}: {}", self.suite, self.case));
        let lines = self.faults.iter().flat_map(|fault| fault.lines());
        text.extend(lines.map(|line| format!("\n       {}", printable(line))));
        text
    }
}
