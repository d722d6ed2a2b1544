//! However a study went, all that show its winner name the same one, with the same interval.

use std::path::Path;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;
use tune::assessment::Assessment;
use tune::export::json;
use tune::study::Study;
use tune::terminal::summary;
use tune::view::{Overview, StoredStudy};

use crate::faults::{draw_plan, join_unsteady_hosts, unruly};
use crate::world::World;

/// Returns whether there is a winner.
fn check(study: &Study) -> bool {
    let dir = Path::new("/nonexistent/study.tune");
    let stored = StoredStudy {
        study,
        dir,
        argument: "study.toml",
    };
    let assessment = Assessment::of(study);
    let best = json::best(stored, &assessment, 1);
    let status = json::status(
        &assessment,
        &Overview::of(&assessment, study.now, 1, |_| None),
        None,
        false,
    );
    let export = serde_json::to_value(json::export(stored, &assessment)).unwrap();
    let shown = summary::render(study, "study.toml", dir);
    assert_eq!([&status["best"], &export["best"]], [&best["best"]; 2]);
    assert_eq!(status["warnings"], best["warnings"]);

    let trials = export["trials"].as_array().unwrap();
    assert!(
        trials
            .iter()
            .all(|trial| trial["rank"].is_null() != trial["excluded"].is_null())
    );
    let Some(winner) = best["best"].as_u64() else {
        assert!(!shown.contains("Best: trial"), "{shown}");
        return false;
    };
    let answer = |trial: &Value| {
        ["id", "rank", "params", "score", "confirmed", "estimate"].map(|key| trial[key].clone())
    };
    let exported = &trials[winner as usize];
    assert_eq!(answer(&best["trials"][0]), answer(exported));
    assert_eq!(answer(&status["leaderboard"][0]), answer(exported));
    assert!(shown.contains(&format!("Best: trial {winner},")), "{shown}");
    let mut runs = exported["runs"].as_array().unwrap().iter();
    assert!(runs.any(|run| run["dir"] == best["dir"] && run["state"] == "completed"));
    true
}

#[test]
fn status_best_export_and_the_summary_agree_at_any_moment() {
    let mut winners = 0;
    for seed in 0..100 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut world = World::new(&draw_plan(&mut random).text, unruly(seed));
        join_unsteady_hosts(&mut world, &mut random);
        world.run_for(random.random_range(0..90_000));
        winners += usize::from(check(world.study()));
        world.finish();
        winners += usize::from(check(world.study()));
    }
    assert!(winners > 100, "only {winners} studies had a winner");
}
