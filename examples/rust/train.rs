//! An epsilon-greedy agent on a drifting ten-armed bandit. It speaks tune's protocol with the standard library alone.

use std::error::Error;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

/// Does nothing outside tune.
struct Tune(Option<BufReader<UnixStream>>);

impl Tune {
    fn connect() -> io::Result<Self> {
        let stream = std::env::var_os("TUNE_SOCKET")
            .map(UnixStream::connect)
            .transpose()?;
        Ok(Self(stream.map(BufReader::new)))
    }

    fn should_stop(&mut self, reward: f64, step: u64) -> io::Result<bool> {
        let Some(socket) = &mut self.0 else {
            return Ok(false);
        };
        let reward = reward.to_string().replace("inf", "Infinity");
        let line = format!("{{\"type\": \"report\", \"reward\": {reward}, \"step\": {step}}}\n");
        socket.get_mut().write_all(line.as_bytes())?;

        // A program that has a JSON crate would parse the reply.
        let mut reply = String::new();
        socket.read_line(&mut reply)?;
        match reply.replace(' ', "").split_once("\"decision\":") {
            Some((_, decision)) => Ok(!decision.starts_with("\"continue\"")),
            None => Err(io::Error::other(format!("tune answered {reply:?}"))),
        }
    }
}

/// Uniform in 0..1, from a linear congruential generator.
fn random(state: &mut u64) -> f64 {
    *state = state
        .wrapping_mul(6364136223846793005)
        .wrapping_add(1442695040888963407);
    (*state >> 11) as f64 / (1u64 << 53) as f64
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [epsilon, rate, steps] = arguments.as_slice() else {
        return Err("usage: train EPSILON RATE STEPS".into());
    };
    let (epsilon, rate, steps): (f64, f64, u64) = (epsilon.parse()?, rate.parse()?, steps.parse()?);
    let mut rng = std::env::var("TUNE_SEED").map_or(Ok(0), |seed| seed.parse())?;
    let mut tune = Tune::connect()?;

    let (mut chances, mut estimates, mut wins) = ([0.5f64; 10], [0.0f64; 10], 0.0);
    for step in 1..=steps {
        for chance in &mut chances {
            *chance = (*chance + 0.05 * (random(&mut rng) - 0.5)).clamp(0.0, 1.0);
        }
        let arm = if random(&mut rng) < epsilon {
            (random(&mut rng) * 10.0) as usize
        } else {
            (0..10)
                .max_by(|&a, &b| estimates[a].total_cmp(&estimates[b]))
                .unwrap_or(0)
        };
        let win = f64::from(random(&mut rng) < chances[arm]);
        estimates[arm] += rate * (win - estimates[arm]);
        wins += win;
        if step % 1000 == 0 && tune.should_stop(wins / step as f64, step)? {
            return Ok(());
        }
    }
    println!("won {:.1}% of {steps} pulls", 100.0 * wins / steps as f64);
    Ok(())
}
