use super::*;

const STUDY: &str = "command = 'python train.py'\ntrials = 20\n[space]\nlr = { uniform = [0, 1] }\nbatch = 64\n\
                     [pruner]\nkind = 'asha'\nmax_step = 81\n[env]\nTOKEN = 'secret'";

fn changes(overrides: &[&str]) -> Vec<Change> {
    parse_with(STUDY, overrides)
        .unwrap()
        .changes_from(&spec(STUDY))
}

#[test]
fn another_spelling_is_no_change() {
    let same = [
        "command=['python', 'train.py']",
        "trials=2e1",
        "pruner.reduction_factor=3",
        "direction=max",
        "run.grace=10",
        "metric.window=1",
        "metric.repeats=first",
        "dir=elsewhere",
    ];
    assert_eq!(changes(&same), []);
}

#[test]
fn budgets_ranges_and_hosts_may_change() {
    assert_eq!(
        changes(&["trials=40"]),
        [Change {
            key: "trials".into(),
            description: "trials: 20 -> 40".into(),
            breaking: false
        }]
    );
    for setting in [
        "space.lr={ uniform = [0, 2] }",
        "space.lr=0.5",
        "space.batch=[32, 64, 128]",
        "space.depth={ int = [1, 3] }",
        "seeds.count=3",
        "seeds.count=auto",
        "confirm.top=2",
        "time_limit=1h",
        "resources.runs_per_gpu=2",
        "ssh.hosts=['a']",
        "slurm.jobs=2",
        "sampler.kind=random",
        "run.timeout=5",
    ] {
        let changes = changes(&[setting]);
        assert!(
            !changes.is_empty() && changes.iter().all(|change| !change.breaking),
            "{setting}: {changes:?}"
        );
    }
}

#[test]
fn what_makes_scores_incomparable_is_breaking() {
    for setting in [
        "command=python other.py",
        "space.batch=32",
        "space.batch=[1, 2, 3]",
        "space.steps=5",
        "direction=min",
        "metric.score=best",
        "metric.window=5",
        "metric.repeats=last",
        "metric={ file = 'log.csv', reward = 'loss' }",
        "pruner.max_step=243",
        "pruner.min_step=9",
        "pruner.kind=hyperband",
    ] {
        assert!(
            changes(&[setting]).iter().any(|change| change.breaking),
            "{setting}"
        );
    }
    assert!(
        spec(GRID)
            .changes_from(&spec(SEARCH))
            .iter()
            .any(|change| change.breaking)
    );
}

#[test]
fn secrets_are_not_printed() {
    let lines: Vec<_> = changes(&["env.TOKEN=hidden", "env.NEW=hidden"])
        .into_iter()
        .map(|each| each.description)
        .collect();
    assert_eq!(lines, ["env.TOKEN: changed", "env.NEW: added"]);
    let own = "ssh.hosts=[{ name = 'a.b', setup = 'hidden' }]";
    for setting in [
        "slurm.setup=export A=hidden",
        "ssh={ hosts = 'a', setup = 'hidden' }",
        own,
    ] {
        assert!(
            !format!("{:?}", changes(&[setting])).contains("hidden"),
            "{setting}"
        );
    }
}
