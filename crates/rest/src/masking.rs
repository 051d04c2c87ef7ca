//! Lets a plan build requests from values that the caller and its expressions never see.

use outrigger_jq::Evaluate;

/// An evaluator that hides masked values and credentials from its expressions.
pub(crate) trait Masking: Evaluate + Send + Sized {
    /// An evaluator that hides nothing, for values that are sent back upstream. Returns `None` if the result
    /// would be the same: nothing has been hidden so far, and `has_other_input` is false.
    fn revealing(&self, has_other_input: bool) -> Option<Self>;
}

#[cfg(test)]
impl Masking for outrigger_jq::InProcess {
    fn revealing(&self, has_other_input: bool) -> Option<Self> {
        has_other_input.then_some(Self)
    }
}
