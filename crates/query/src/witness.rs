//! Watches the data that a query reads, to tell the model which fields there are, and what to doubt.

use outrigger_formats::fields::{self, Fields};
use outrigger_rest::Notice;

/// How many tools' fields are told, and from how many records of each.
const MAX_SAMPLES: usize = 3;
const SAMPLE_RECORDS: usize = 10;
const SKETCH_BYTES: usize = 800;
const MAX_NOTICES: usize = 8;

#[derive(Default)]
pub(crate) struct Witness {
    /// The start of a sentence, and the fields that end it.
    samples: Vec<(String, Fields)>,
    notices: Vec<Notice>,
}

impl Witness {
    pub fn sample(&mut self, label: String, json: &str) {
        self.sample_each(label, &[json]);
    }

    pub fn sample_each(&mut self, label: String, values: &[&str]) {
        if self.samples.len() < MAX_SAMPLES && self.samples.iter().all(|(known, _)| *known != label) {
            let mut fields = Fields::default();
            values.iter().take(SAMPLE_RECORDS).for_each(|value| fields.add(value, SAMPLE_RECORDS));
            self.samples.extend((!fields.is_empty()).then_some((label, fields)));
        }
    }

    pub fn note(&mut self, notice: Notice) {
        let alike = self.notices.iter().filter(|known| known.leads == notice.leads);
        if alike.count() < MAX_NOTICES && !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    /// A line for each tool that was read.
    pub fn fields(&self) -> String {
        self.samples
            .iter()
            .map(|(label, fields)| format!("\n{label} {}", fields.sketch(SKETCH_BYTES)))
            .collect()
    }

    /// `missing` are the fields that the program looked for in vain.
    pub fn notices(mut self, missing: &[String]) -> Vec<Notice> {
        if !missing.is_empty() && !self.samples.is_empty() {
            let names = Vec::from_iter(missing.iter().map(|name| fields::path([name]))).join(", ");
            let notice =
                format!("The query never found {names} where it looked, and read null.{}", self.fields());
            self.notices.push(notice.into());
        }
        self.notices
    }
}
