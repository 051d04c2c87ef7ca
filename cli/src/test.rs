//! `outrigger test`: runs McpTest cases against their recorded answers, or with `--live` against the service.

mod answers;
mod difference;
mod junit;
mod live;
mod offline;
mod placeholders;
mod replay;
mod suite;
mod verdict;

use std::{cell::LazyCell, path::PathBuf, time::Instant};

use clap::Args;
use outrigger_commands::print;
use outrigger_sidecar::{
    Failure,
    workbench::{Config, Files},
};
use wildmatch::WildMatch;

use self::{
    live::Live,
    offline::Offline,
    placeholders::Placeholders,
    verdict::{Ending, Verdict},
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
    /// Send the cases that only read to the real service, and compare the shapes of its answers
    #[arg(long)]
    live: bool,
}

enum Runner {
    Offline(Offline),
    Live(Live),
}

impl Test {
    pub async fn run(self) -> Result<(), Failure> {
        let verdicts = self.run_cases().await?;
        if verdicts.is_empty() {
            return Err(Failure::new("--case: no case has such a name"));
        }
        if let Some(path) = &self.junit {
            let written = junit::report(&verdicts).and_then(|report| std::fs::write(path, report));
            written.map_err(|error| Failure::new(format!("--junit: {}: {error}", path.display())))?;
        }
        let failed = verdicts.iter().filter(|verdict| !verdict.faults().is_empty()).count();
        let skipped = verdicts.iter().filter(|verdict| verdict.is_skipped()).count();
        let more = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
        print(format_args!("\n{} passed, {failed} failed{more}", verdicts.len() - failed - skipped))?;
        if skipped == verdicts.len() {
            return Err(Failure::new("--live: every case was skipped, so nothing is known"));
        }
        if failed == 0 { Ok(()) } else { Err(Failure(Vec::new())) }
    }

    async fn run_cases(&self) -> Result<Vec<Verdict>, Failure> {
        let runner = if self.live { Runner::Live(Live::new()) } else { Runner::Offline(Offline::new(None)) };
        let (chosen, mut verdicts) = (WildMatch::new(self.case.as_deref().unwrap_or("*")), Vec::new());
        for suite in &suite::read_all(&self.files)? {
            let files = || Files::new(&self.files, suite.connection.clone());
            let replayed = Config::read_all(&mut Placeholders(files()), &[]);
            let real = LazyCell::new(|| Config::read_all(&mut files(), &[]));
            for case in suite.cases.iter().filter(|case| chosen.matches(&case.spec.name)) {
                let began = Instant::now();
                let ending = match &runner {
                    Runner::Offline(offline) => {
                        Ending::with_faults(offline.run(&replayed, suite, case).await)
                    }
                    Runner::Live(live) => live.run([&real, &replayed], suite, case).await,
                };
                let (suite, case) = (suite.name.clone(), case.spec.name.clone());
                let verdict = Verdict { suite, case, took: began.elapsed(), ending };
                print(verdict.describe())?;
                verdicts.push(verdict);
            }
        }
        Ok(verdicts)
    }
}
