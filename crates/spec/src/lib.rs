//! The checks and names that every part of a spec shares.
//!
//! Each crate that compiles a part of a spec reports mistakes to a [`Field`]. The other modules check
//! values that several parts have: URLs, paths, headers, Kubernetes names and references to Secrets.

pub mod header;
mod mounts;
pub mod names;
pub mod pod_ip;
mod problem;
pub mod references;
pub mod target;
mod urls;

pub use self::{
    mounts::{Missing, Mounts, Secret},
    problem::{Field, Problem, checked, examine},
    urls::{check_proxy, http_url, is_host, is_loopback, secure_url},
};
