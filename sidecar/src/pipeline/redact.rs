//! Takes the connection's credentials out of a result, and then cuts it to size.

use super::{Admitted, outcome::Ended};

pub fn output(Admitted { service, upstream, .. }: &Admitted, ended: Ended) -> Ended {
    match ended {
        Ended::Own(mut outcome) => {
            upstream.redactor().outcome(&mut outcome);
            let mut outcome = outcome.cut(service.catalog.limits.result_bytes);
            outcome.summary.explain_write();
            Ended::Own(outcome)
        }
        // An MCP upstream's messages stream, so each is redacted as it arrives. The rest is made of the
        // configuration, which holds no credential.
        Ended::Relayed(..) | Ended::Other(_) => ended,
    }
}
