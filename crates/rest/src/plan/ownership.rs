//! Under a `keep` rule, allows a write only after earlier reads have shown that the caller owns the record.

use outrigger_jq::STEPS;
use outrigger_policy::RecordCounts;

use super::step::Step;
use crate::response::{Cause, Outcome};

/// Checks that `write` may be sent. `reads` has the record counts of each response to an earlier read.
pub(super) fn check(write: &Step, reads: &[(&Step, RecordCounts)]) -> Result<(), Outcome> {
    let refuse = |why: String| {
        let message = format!("{why}, so an access rule keeps the write from being sent.");
        Err(Outcome::error(Cause::Withheld, message))
    };
    if reads.is_empty() {
        return refuse("No step has read a record".into());
    }
    let filtered = filtered_for(write, reads);
    let unfiltered = reads.iter().filter(|(step, _)| !filtered.contains(&step.name.as_str()));
    for (Step { name, .. }, records) in unfiltered {
        match records {
            RecordCounts { kept: 0, .. } => return refuse(format!("Step {name} found no record")),
            RecordCounts { dropped: 0, has_gaps: false, .. } => {}
            _ => return refuse(format!("Step {name} also found what is not this caller's")),
        }
    }
    Ok(())
}

/// The read steps whose kept records `write` iterates over, so that it never gets another caller's record.
fn filtered_for<'a>(write: &'a Step, reads: &[(&'a Step, RecordCounts)]) -> Vec<&'a str> {
    let iterates =
        |step: &Step, name: &str| step.for_each.as_ref().is_some_and(|it| it.reads().has_member(STEPS, name));
    let takes =
        |step: &Step, name: &str| step.exchange.builders().any(|it| it.reads().has_member(STEPS, name));
    let mut chain = vec![write];
    for (read, _) in reads.iter().rev() {
        let is_source = chain.iter().any(|step| iterates(step, &read.name)) && !takes(write, &read.name);
        chain.extend((is_source && chain.iter().all(|step| step.name != read.name)).then_some(*read));
    }
    chain[1..].iter().map(|step| step.name.as_str()).collect()
}
