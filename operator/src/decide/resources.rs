//! Computes a pod's CPU and memory, and fits the sidecar's requests and limits to what the namespace allows.

mod constraints;
mod fit;
mod quantity;
mod usage;

pub use self::{
    constraints::{Constraints, is_over_quota},
    fit::fit,
    usage::Usage,
};

#[cfg(test)]
mod tests;
