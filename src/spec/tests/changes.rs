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
        "metric.repeats=all",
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
            effect: Effect::Nothing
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
        "env.TOKEN=renewed",
        "private=false",
    ] {
        let changes = changes(&[setting]);
        assert!(
            !changes.is_empty()
                && changes
                    .iter()
                    .all(|change| change.effect == Effect::Nothing),
            "{setting}: {changes:?}"
        );
    }
}

#[test]
fn what_makes_scores_incomparable_has_an_effect() {
    for setting in [
        "command=python other.py",
        "space.batch=32",
        "space.batch=[1, 2, 3]",
        "space.steps=5",
        "direction=min",
        "metric.score=best",
        "metric.window=1",
        "env.DATA=cifar",
        "args.bools=value",
        "run.workdir=sub",
        "metric.repeats=last",
        "metric={ file = 'log.csv', reward = 'loss' }",
        "pruner.max_step=243",
        "pruner.min_step=9",
        "pruner.kind=hyperband",
    ] {
        assert!(
            changes(&[setting])
                .iter()
                .any(|change| change.effect != Effect::Nothing),
            "{setting}"
        );
    }
    assert!(
        spec(GRID)
            .changes_from(&spec(SEARCH))
            .iter()
            .any(|change| change.effect != Effect::Nothing)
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

#[test]
fn a_stored_study_keeps_the_defaults_that_it_began_with() {
    let mut defaults = Defaults {
        repeats_leaders: false,
        ..Defaults::default()
    };
    defaults.keys.insert("run.retries".to_owned(), 2.into());
    defaults.keys.insert("confirm.top".to_owned(), 7.into());
    let stored = |text: String| {
        Spec::parse(&Source {
            text,
            defaults: defaults.clone(),
            ..Source::default()
        })
        .unwrap()
    };
    let silent = stored(SEARCH.to_owned());
    assert_eq!(
        (silent.run.retries, silent.seeds.auto, silent.confirm),
        (2, false, None)
    );
    let written = stored(format!("{SEARCH}[run]\nretries = 0\n[confirm]"));
    assert_eq!((written.run.retries, written.confirm.unwrap().top), (0, 7));
    assert!(spec(SEARCH).seeds.auto);
}
