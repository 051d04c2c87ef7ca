//! Fits a relayed result to the client's era. This follows the rules, which see one shape in both eras.

use outrigger_catalog::mcp::{Era, structured};

use super::outcome::CallResult;
use crate::backend::Target;

pub fn fit(era: Era, target: &dyn Target, mut result: CallResult) -> CallResult {
    if let (Era::Legacy, CallResult::Relayed(answer, _)) = (era, &mut result)
        && let Some(content) = answer.get_mut("result")
    {
        structured::fit_result(content, target.has_wrapped_schema());
    }
    result
}
