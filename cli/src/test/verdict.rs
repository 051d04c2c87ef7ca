//! How a case ended, and how that is shown.

use std::time::Duration;

use outrigger_formats::printable;
use outrigger_lock::shape::Findings;

pub struct Verdict {
    pub suite: String,
    pub case: String,
    pub took: Duration,
    pub ending: Ending,
}

pub enum Ending {
    /// The case passed if there are no faults.
    Ran(Findings),
    Skipped(&'static str),
}

impl Ending {
    pub fn with_faults(faults: Vec<String>) -> Self {
        Self::Ran(Findings { faults, notes: Vec::new() })
    }
}

impl Verdict {
    pub fn faults(&self) -> &[String] {
        if let Ending::Ran(findings) = &self.ending { &findings.faults } else { &[] }
    }

    pub fn is_skipped(&self) -> bool {
        matches!(self.ending, Ending::Skipped(_))
    }

    pub fn describe(&self) -> String {
        let (mark, details) = match &self.ending {
            Ending::Skipped(why) => ("skip", vec![why.to_string()]),
            Ending::Ran(Findings { faults, notes }) => {
                let notes = notes.iter().map(|note| format!("note: {note}"));
                (
                    if faults.is_empty() { "ok  " } else { "FAIL" },
                    faults.iter().cloned().chain(notes).collect(),
                )
            }
        };
        let mut text = printable(&format!("{mark} {}: {}", self.suite, self.case));
        let lines = details.iter().flat_map(|detail| detail.lines());
        text.extend(lines.map(|line| format!("\n       {}", printable(line))));
        text
    }
}
