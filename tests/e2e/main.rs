//! End-to-end tests: the real `outrigger` binary, spoken to over loopback, in front of mock upstreams.

#![allow(clippy::unwrap_used)]

mod access;
mod budget;
mod calls;
mod cli;
mod confirm;
mod credentials;
mod examples;
mod formats;
mod limits;
mod manual;
mod openapi;
mod pagination;
mod relay;
mod reloads;
mod resilience;
mod resources;
mod shaping;
mod subscriptions;
mod support;
mod telemetry;
mod tls;
mod tokens;
