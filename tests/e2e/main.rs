//! End-to-end tests: the real `outrigger` binary, spoken to over loopback, in front of mock upstreams.

#![allow(clippy::unwrap_used)]

mod calls;
mod openapi;
mod support;
