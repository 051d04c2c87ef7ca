//! Turns a refused token exchange into a 401, if the issuer said how the caller can get a better token.

use outrigger_rest::Write;

use super::{Admitted, Refusal, outcome::CallResult};

pub fn refusal(Admitted { caller, .. }: &Admitted, result: &mut CallResult) -> Option<Refusal> {
    // A member leaves the challenge in the summary, since the client signs in for the gateway.
    let summary = result.summary_mut().filter(|_| caller.gateway().is_none())?;
    let step_up = summary.step_up.take().filter(|it| it.is_usable() && caller.token().is_some())?;
    // A client repeats its request after a 401, which would repeat what an earlier step wrote.
    matches!(summary.write, None | Some(Write::NotSent)).then_some(Refusal::StepUp(step_up))
}
