//! The checks and names that every part of a spec shares.
//!
//! Each crate that compiles a part of a spec reports mistakes to a [`problem::Field`]. The other modules check
//! values that several parts have: URLs, paths, headers, Kubernetes names and references to Secrets.

pub mod header;
pub mod mounts;
pub mod names;
pub mod pod_ip;
pub mod problem;
pub mod references;
pub mod target;
pub mod urls;
