//! Redacts the connection's credentials from a result, and then truncates it to the size limit.

use super::{Admitted, outcome::CallResult};

pub fn output(Admitted { service, upstream, .. }: &Admitted, result: CallResult) -> CallResult {
    match result {
        CallResult::Own(mut outcome) => {
            upstream.redactor().outcome(&mut outcome);
            let mut outcome = outcome.cut(service.catalog.limits.result_bytes);
            outcome.summary.explain_write();
            CallResult::Own(outcome)
        }
        // An MCP upstream's messages are streamed, so each was redacted as it arrived. Other output is built
        // from the configuration, which holds no credential.
        CallResult::Relayed(..) | CallResult::Other(_) => result,
    }
}
