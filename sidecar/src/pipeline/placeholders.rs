//! Refuses a write that would store the placeholder `[masked]` or `[redacted]` over the real value.

use outrigger_policy::{MASKED, Subject, Writes};
use outrigger_rest::{Cause, REDACTED, placeholder};

use super::Admitted;
use crate::backend::Output;

/// A placeholder is refused only if this caller can be shown it. Otherwise it is the caller's own text.
pub fn check(Admitted { caller, upstream, .. }: &Admitted, subject: &Subject<'_>) -> Result<(), Output> {
    let Some(arguments) = subject.arguments.as_deref().filter(|_| subject.writes != Writes::No) else {
        return Ok(());
    };
    let redacts = upstream.settings.auth.is_some() || !upstream.redactor().is_empty();
    let placeholders = caller.has_masks().then_some(MASKED).into_iter().chain(redacts.then_some(REDACTED));
    let refusal = placeholder::refusal(arguments, &Vec::from_iter(placeholders));
    refusal.map_or(Ok(()), |why| Err(Output::failure(Cause::InvalidArguments, why)))
}
