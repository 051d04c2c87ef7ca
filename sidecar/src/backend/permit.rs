//! The type-level proof that a request passed authorization.

use outrigger_catalog::mcp::{McpRequest, Need};
use outrigger_policy::Caller;

use super::{BoxTarget, Context, Invalid, Output, Target};

/// Required to invoke a target. Only this file can construct it, so authorization cannot be skipped.
pub struct Proof(());

pub struct Permitted<'a>(BoxTarget<'a>);

impl<'a> Permitted<'a> {
    /// Checks the caller's grants. If they do not cover the target, it is returned as the error.
    pub fn check(target: BoxTarget<'a>, need: Need<'_>, caller: &Caller) -> Result<Self, BoxTarget<'a>> {
        let is_granted = match need {
            Need::Nothing => true,
            Need::One(..) => target.is_granted(caller),
            Need::Everything => caller.may_use_everything(),
        };
        if is_granted { Ok(Self(target)) } else { Err(target) }
    }

    pub fn target(&self) -> &dyn Target {
        &*self.0
    }

    pub async fn validate(&mut self, request: &mut McpRequest, context: Context<'_>) -> Result<(), Invalid> {
        self.0.validate(request, context).await
    }

    pub async fn invoke(&self, request: &mut McpRequest, context: Context<'_>) -> Output {
        self.0.invoke(Proof(()), request, context).await
    }
}
