//! End-to-end tests: the real `outrigger` binary, spoken to over loopback, in front of mock upstreams.

#![allow(clippy::unwrap_used)]

mod calls;
mod examples;
mod formats;
mod openapi;
mod pagination;
mod shaping;
mod support;
