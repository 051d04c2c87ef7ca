//! What the unit tests of several crates share. It depends on none of them.

use proptest::test_runner::{Config, RngSeed, TestRunner};

/// A property-test runner that tries the same `cases` inputs on every run.
pub fn seeded(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })
}
