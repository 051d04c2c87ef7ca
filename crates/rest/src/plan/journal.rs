//! Records the writes and notices of a plan's steps, so that the result reports them even after a failure.

use outrigger_crds::Effect;

use super::step::Step;
use crate::response::{Content, Outcome, Summary, Write};

pub(super) struct Journal {
    pub summary: Summary,
    /// A description of each write by an earlier step, for error messages.
    pub writes: Vec<String>,
}

/// What happened to the items of one `forEach`. They are numbered from 1, counting the skipped items.
#[derive(Default)]
pub(super) struct Items {
    pub total: usize,
    pub skipped: Vec<usize>,
    pub writes: Vec<(usize, Write)>,
}

impl Journal {
    pub fn new(steps: &[Step]) -> Self {
        let write = steps.iter().any(|step| step.exchange.effect != Effect::Read).then_some(Write::NotSent);
        Self { summary: Summary { write, ..Summary::default() }, writes: Vec::new() }
    }

    /// Merges one request's write status into the journal, and moves its notices there.
    pub fn note(&mut self, step: &Step, outcome: &mut Outcome) {
        self.summary.write = self.summary.write.max(outcome.summary.write);
        for mut notice in outcome.summary.notices.drain(..) {
            notice.texts_mut().for_each(|text| text.insert_str(0, &format!("Step {}: ", step.name)));
            if !self.summary.notices.contains(&notice) {
                self.summary.notices.push(notice);
            }
        }
    }

    pub fn skipped(&mut self, step: &Step) {
        if step.exchange.effect != Effect::Read {
            self.summary.notices.push(format!("Step {} was skipped, and wrote nothing.", step.name).into());
        }
    }

    pub fn wrote(&mut self, step: &Step, write: Option<Write>) {
        self.writes.extend(match write {
            Some(Write::Made) => Some(step.name.clone()),
            Some(Write::Unknown) => Some(format!("{} (not confirmed)", step.name)),
            Some(Write::NotSent) | None => None,
        });
    }

    pub fn wrote_items(&mut self, step: &Step, Items { total, skipped, writes }: &Items) {
        let listed = |numbers: &[usize]| {
            let all = Vec::from_iter(numbers.iter().map(usize::to_string));
            let noun = if numbers.len() == 1 { "item" } else { "items" };
            (!all.is_empty()).then(|| format!("{noun} {} of {total}", all.join(", ")))
        };
        let with = |wanted| listed(&Vec::from_iter(writes.iter().filter(|it| it.1 == wanted).map(|it| it.0)));
        self.writes.extend(with(Write::Made).map(|items| format!("{} (for {items})", step.name)));
        self.writes
            .extend(with(Write::Unknown).map(|items| format!("{} (not confirmed, for {items})", step.name)));
        let skipped = listed(skipped).filter(|_| step.exchange.effect != Effect::Read);
        let notice = skipped.map(|items| format!("Step {} wrote nothing for {items}.", step.name).into());
        self.summary.notices.extend(notice);
    }

    pub fn failure(&mut self, what: &str, outcome: Outcome) -> Outcome {
        if !outcome.is_error() {
            return prefixed(&format!("{what} comes first, and the rest depend on it:\n"), outcome);
        }
        if self.writes.is_empty() {
            return prefixed(&format!("{what} failed. No step had written before it. "), outcome);
        }
        let account =
            format!("These steps had already written, and nothing was undone: {}.", self.writes.join(", "));
        self.summary.notices.push(account.into());
        prefixed(&format!("{what} failed. "), outcome)
    }

    pub fn append_to(mut self, mut outcome: Outcome) -> Outcome {
        self.summary.notices.append(&mut outcome.summary.notices);
        outcome.summary =
            Summary { write: self.summary.write, notices: self.summary.notices, ..outcome.summary };
        outcome
    }
}

/// The failure of the step `name`, for a host that reports it while the plan still runs.
pub fn step_failure(name: &str, written: Vec<String>, outcome: Outcome) -> Outcome {
    let mut journal =
        Journal { summary: Summary { write: outcome.summary.write, ..Summary::default() }, writes: written };
    let outcome = journal.failure(&format!("Step {name}"), outcome);
    journal.append_to(outcome)
}

pub(super) fn prefixed(start: &str, mut outcome: Outcome) -> Outcome {
    if let Content::Text { text, .. } = &mut outcome.content {
        // Earlier steps may have sent requests, so "nothing was sent" is true only of this step.
        *text = format!("{start}{}", text.replacen("nothing was sent", "this step sent nothing", 1));
    }
    outcome
}
