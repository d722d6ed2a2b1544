//! Ranks trials that stopped at different steps on one scale.
