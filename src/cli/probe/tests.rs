use proptest::prelude::*;

use super::printed;
use crate::agent::follow::{Findings, Matcher, Pattern};
use crate::wire::ReportSource;

/// The best candidate's name, and what a real study would read with its pattern.
fn read(output: &str) -> Option<String> {
    let best = printed::candidates(output).into_iter().next()?;
    let ReportSource::Pattern {
        pattern,
        step_pattern,
    } = &best.source
    else {
        return None;
    };
    let pattern = Pattern::new(pattern, step_pattern.as_deref()).unwrap();
    let (mut matcher, mut found) = (Matcher::new(&pattern), Findings::default());
    matcher.feed(output.as_bytes(), &mut found);
    matcher.finish(&mut found);
    let reports = found
        .reports
        .iter()
        .map(|report| format!(" {}:{}", report.0, report.1.0));
    Some(best.name + &String::from_iter(reports))
}

#[test]
fn the_pattern_for_the_likeliest_score_reads_it_with_its_step() {
    for (output, expected) in [
        (
            "reward_scale=2\nglobal_step=12, episodic_return=[12.]\nSPS: 300\n\
             global_step=40, episodic_return=[28.]\n",
            "episodic_return 12:12 40:28",
        ),
        (
            "step=1,reward=-2,loss=3\nstep=2,reward=5,loss=1\n",
            "reward 1:-2 2:5",
        ),
        (
            "Epoch 1/2\n9/9 - 1s - loss: 0.9 - val_loss: 0.8\nEpoch 2/2\n9/9 - loss: 0.5 - val_loss: 0.6\n",
            "val_loss 1:0.8 2:0.6",
        ),
        (
            "{'loss': '2', 'epoch': '0.5'}\n{'eval_loss': '1.5', 'eval_runtime': '3', 'epoch': '1'}\n\
             {'eval_loss': '1.25', 'eval_runtime': '3', 'epoch': '2'}\n",
            "eval_loss 1:1.5 2:1.25",
        ),
        (
            "|    ep_rew_mean     | 21.5     |\n|    iterations  | 1    |\n|    total_timesteps | 2048 |\n\
             |    ep_rew_mean  | 1.2e+02 |\n|    iterations  | 2    |\n|    total_timesteps   | 4096 |\n",
            "ep_rew_mean 2048:21.5 4096:120",
        ),
        (
            "Epoch [1/9] train loss 0.9 acc 0.7 | val loss 1.0 acc 0.6\n\
             Epoch [2/9] train loss 0.5 acc 0.9 | val loss 0.7 acc 0.8\n",
            "val acc 1:0.6 2:0.8",
        ),
        (
            "Train: Accuracy: 99%\nTest set: Accuracy: 97/100\nTest set: Accuracy: 98/100\n",
            "Test Accuracy 1:97 2:98",
        ),
        (
            "Episode 1 steps 9 mean reward 3\nEpisode 2 steps 20 mean reward 4\n",
            "mean reward 1:3 2:4",
        ),
    ] {
        assert_eq!(read(output).as_deref(), Some(expected), "{output}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_pattern_that_is_offered_is_valid(
        output in r#"((é|val |\[|\n| )?(step|loss|epoch|a\.b)[=: ]['\[]?-?[0-9]{1,2}[,/^\\\]é ]){1,8}"#
    ) {
        read(&output);
    }
}
