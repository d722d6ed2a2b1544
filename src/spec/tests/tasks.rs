use super::*;
use crate::space::Value;

const SETS: &str =
    "[tasks.sets]\nshort = { env = 'Hop', max_step = 10 }\nlong = { env = 'Ant', width = 9 }\n";

/// The command of the middle trial on this task, without the program.
fn line(spec: &Spec, task: &str, confirming: bool) -> String {
    let params = spec.space.decode(&[], &Params::new());
    let run = RunFacts {
        steps: Default::default(),
        trial: 0,
        run: 0,
        seed: 7,
        confirming,
        task: Some(task),
        folder: "",
        params: &params,
    };
    argv(&spec.launch(run))[1..].join(" ")
}

#[test]
fn a_task_is_passed_as_a_parameter_but_is_no_part_of_a_trial() {
    let spec = search(
        "[space]\nout = '{env}/x'\n[seeds]\n[tasks]\nname = 'env'\nvalues = ['a b', 3]\nrange.3 = [-1, 1e3]",
    );
    assert_eq!(line(&spec, "a b", false), "--out=a b/x --env=a b --seed=7");
    assert_eq!(
        line(&spec, "removed", false),
        "--out=removed/x --env=removed --seed=7"
    );
    assert_eq!(
        spec.space
            .decode(&[], &Params::new())
            .keys()
            .collect::<Vec<_>>(),
        ["out"]
    );
    let three = Task {
        params: [("env".into(), Value::Int(3))].into(),
        range: Some([-1.0, 1000.0]),
        max_step: None,
    };
    assert_eq!(
        (spec.task(Some("3")), spec.tasks.as_ref().unwrap().aggregate),
        (Some(&three), Aggregate::Mean)
    );

    assert_eq!(
        line(
            &search("[tasks]\nvalues = ['a']\narg = '-t {value}'"),
            "a",
            false
        ),
        "-t a"
    );
    assert_eq!(
        line(
            &super::spec("command = 't {task}'\nmode = 'grid'\ntasks.values = ['a']"),
            "a",
            false
        ),
        "a"
    );
}

#[test]
fn the_members_of_a_task_are_passed_and_override_constants() {
    let spec = search(&format!("[space]\nwidth = 1\nlog = '{{task}}'\n{SETS}"));
    assert_eq!(
        line(&spec, "short", false),
        "--width=1 --log=short --env=Hop --max_step=10"
    );
    assert_eq!(line(&spec, "long", false), "--width=9 --log=long --env=Ant");
}

#[test]
fn max_step_is_that_of_the_confirmation_or_the_task_or_the_pruner() {
    let tables =
        format!("[pruner]\nmax_step = 2.5\n[confirm]\nmax_step = 1e3\n[seeds]\nname = ''\n{SETS}");
    let by_placeholder = search(&format!("[space]\nsteps = '{{tune.max_step}}'\n{tables}"));
    assert_eq!(
        line(&by_placeholder, "short", false),
        "--steps=10 --env=Hop"
    );
    assert_eq!(
        line(&by_placeholder, "long", false),
        "--steps=2.5 --env=Ant --width=9"
    );
    assert_eq!(
        line(&by_placeholder, "short", true),
        "--steps=1000 --env=Hop"
    );
    assert_eq!(
        line(&search(&tables), "short", true),
        "--env=Hop --max_step=1000"
    );
    let same_name = search(&format!(
        "[space]\nmax_step = '{{tune.max_step}}'\n{tables}"
    ));
    assert_eq!(line(&same_name, "short", false), "--max_step=10 --env=Hop");
    let all_their_own = search("[pruner]\n[tasks.sets]\na.max_step = 5\nb.max_step = 50");
    assert_eq!(
        all_their_own.pruner.map(|pruner| pruner.max_step),
        Some(50.into())
    );
    let grid = spec("command = 't {tune.max_step}'\nmode = 'grid'\ntasks.sets.a.max_step = 5");
    assert_eq!(line(&grid, "a", false), "5");
}

#[test]
fn tasks_may_come_and_go_but_not_change() {
    let study = format!("{SEARCH}{SETS}");
    let breaks = |text: &str, setting: &str| {
        let changes = parse_with(text, &[setting])
            .unwrap()
            .changes_from(&spec(&study));
        (!changes.is_empty()).then(|| {
            changes
                .iter()
                .any(|change| change.effect != Effect::Nothing)
        })
    };
    for setting in [
        "tasks.sets.new={ env = 'Walk' }",
        "tasks.sets={ long = { env = 'Ant', width = 9 } }",
        "tasks.aggregate=iqm",
        "tasks.range.long=[0, 1]",
    ] {
        assert_eq!(breaks(&study, setting), Some(false), "{setting}");
    }
    for setting in [
        "tasks.name=problem",
        "tasks.sets.long.width=8",
        "tasks.sets.short.max_step=20",
        "tasks={ values = ['long'] }",
    ] {
        assert_eq!(breaks(&study, setting), Some(true), "{setting}");
    }
    assert_eq!(
        breaks(&study, "tasks.sets.long={ width = 9, env = 'Ant' }"),
        None
    );
    let spelled = format!("{SEARCH}[tasks]\narg = '-{{name}} {{value}}'\n{SETS}");
    let added = parse_with(&spelled, &["tasks.sets.new.depth=2"])
        .unwrap()
        .changes_from(&spec(&spelled));
    assert_eq!(
        added
            .iter()
            .map(|change| change.key.as_str())
            .collect::<Vec<_>>(),
        ["task new"]
    );
    assert_eq!(breaks(SEARCH, "trials=5"), Some(true));
    assert!(
        spec(&study)
            .changes_from(&spec(SEARCH))
            .iter()
            .any(|change| change.effect != Effect::Nothing)
    );
}
