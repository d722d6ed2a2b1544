//! The behaviour of a simulated training script.

use tune::study::Millis;
use tune::wire::Exit;

/// What one attempt does if nothing stops it.
#[derive(Clone)]
pub struct Script {
    pub reports: Vec<(u64, f64)>,
    pub between_reports: Millis,
    /// `None` hangs.
    pub exit: Option<Exit>,
    pub declined: bool,
    /// What it passes to `finish` after its reports.
    pub finish: Option<f64>,
}

impl Script {
    /// Ten reports of one reward, a second apart.
    pub fn flat(reward: f64) -> Self {
        let reports = (1..=10).map(|step| (step, reward)).collect();
        Self {
            reports,
            between_reports: 1000,
            exit: Some(Exit::Code(0)),
            declined: false,
            finish: None,
        }
    }

    pub fn crash() -> Self {
        Self {
            reports: Vec::new(),
            between_reports: 10,
            exit: Some(Exit::Code(1)),
            declined: false,
            finish: None,
        }
    }
}
