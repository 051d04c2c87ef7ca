//! Runs the target that `FUZZ_TARGET` names under libFuzzer. Start it with `fuzz/run`.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<outrigger_fuzz::Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    outrigger_fuzz::TARGETS.iter().find(|(name, _)| *name == wanted).expect("FUZZ_TARGET names a target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    TARGET(bytes);
});
