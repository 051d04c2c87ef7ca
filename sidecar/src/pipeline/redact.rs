//! Redacts the connection's credentials from a result.

use super::{Admitted, outcome::CallResult};

pub fn output(Admitted { upstream, .. }: &Admitted, result: CallResult) -> CallResult {
    match result {
        CallResult::Own(mut outcome) => {
            upstream.redactor().outcome(&mut outcome);
            CallResult::Own(outcome)
        }
        // An MCP upstream's messages are streamed, so each was redacted as it arrived. Other output is built
        // from the configuration, which holds no credential.
        CallResult::Relayed(..) | CallResult::Other(_) => result,
    }
}
