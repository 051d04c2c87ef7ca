//! Watches the data that a query reads, to tell the model which fields there are and which it has misspelt.

use std::collections::BTreeSet;

use memchr::memmem;
use outrigger_formats::fields::{self, Fields};

/// How many tools' fields are told, and from how many records of each.
const MAX_SAMPLES: usize = 3;
const SAMPLE_RECORDS: usize = 10;
const SKETCH_BYTES: usize = 800;
const MAX_NOTICES: usize = 8;

#[derive(Default)]
pub(crate) struct Witness {
    /// The names that the program reads, and that no result has had so far.
    unseen: BTreeSet<String>,
    /// The start of a sentence, and the fields that end it.
    samples: Vec<(String, Fields)>,
    notices: Vec<String>,
}

impl Witness {
    pub fn expecting(fields: BTreeSet<String>) -> Self {
        Self { unseen: fields, ..Self::default() }
    }

    /// A word anywhere in the text counts, since a program can make a key of a value.
    pub fn see(&mut self, json: &str) {
        let is_letter = |at: Option<usize>| {
            at.and_then(|at| json.as_bytes().get(at))
                .is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_')
        };
        self.unseen.retain(|name| {
            let mut places = memmem::find_iter(json.as_bytes(), name);
            places.all(|at| is_letter(at.checked_sub(1)) || is_letter(Some(at + name.len())))
        });
    }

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

    pub fn note(&mut self, notice: String) {
        if self.notices.len() < MAX_NOTICES && !self.notices.contains(&notice) {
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

    pub fn notices(mut self) -> Vec<String> {
        if !self.unseen.is_empty() && !self.samples.is_empty() {
            let names = Vec::from_iter(self.unseen.iter().map(|name| fields::path([name]))).join(", ");
            let notice =
                format!("No result had the field {names}, which the query read as null.{}", self.fields());
            self.notices.push(notice);
        }
        self.notices
    }
}
