//! Tests of what the lower crates do together, which need a whole manifest.

mod grants;
mod pod_ip;
mod problems;
