//! What the agent's unit tests share.

use proptest::test_runner::{Config, RngSeed};

pub fn property_config() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
