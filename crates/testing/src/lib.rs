//! What the unit tests of several crates share. It depends on none of them.

use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde::de::DeserializeOwned;

/// A property-test runner that tries the same `cases` inputs on every run.
pub fn seeded(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })
}

/// Reads a test's YAML by way of JSON, as the API server would hand it over.
pub fn yaml<T: DeserializeOwned>(text: &str) -> T {
    let value = serde_yaml::from_str(text).expect("the test's YAML parses");
    serde_json::from_value(value).expect("the test's YAML has the fields of its type")
}
