use super::*;
use crate::space::Params;
use crate::spec::{Direction, Mode, RunFacts, SamplerKind, Source, Spec};

#[track_caller]
fn imported(sweep: &str) -> (Spec, String) {
    let Imported { study, notes } = import_sweep(sweep).unwrap();
    let spec = Spec::parse_to_run(&Source {
        text: study.clone(),
        ..Source::default()
    });
    (
        spec.unwrap_or_else(|error| panic!("{study}{error}")),
        notes.join("\n"),
    )
}

/// The domain of one parameter, and the notes.
#[track_caller]
fn parameter(entry: &str) -> (String, String) {
    let (spec, notes) = imported(&format!(
        "program: a.py\nmethod: bayes\nparameters:\n  x: {{{entry}}}\n"
    ));
    (
        spec.space
            .parameters
            .iter()
            .map(|each| format!("{}: {}", each.name, each.domain))
            .collect::<Vec<_>>()
            .join("; "),
        notes,
    )
}

fn first_command(spec: &Spec) -> Vec<String> {
    let params = &spec
        .space
        .decode(&vec![0.0; spec.space.axes().count()], &Params::new());
    let launch = spec.launch(RunFacts {
        steps: Default::default(),
        trial: 0,
        run: 0,
        seed: 0,
        confirming: false,
        task: None,
        folder: "",
        params,
    });
    launch
        .argv
        .iter()
        .map(|word| word.fill(&|hole| format!("<{hole:?}>")))
        .collect()
}

#[test]
fn each_distribution_keeps_its_values() {
    for (entry, domain) in [
        ("min: 1, max: 8", "int [1, 8]"),
        ("min: 0, max: .5", "uniform [0, 0.5]"),
        ("min: !!float 1, max: 8", "uniform [1, 8]"),
        ("min: 1e2, max: 1e3", "uniform [100, 1000]"),
        ("distribution: uniform, min: 1, max: 8", "uniform [1, 8]"),
        (
            "distribution: log_uniform_values, min: 1e-5, max: '1e-2'",
            "log_uniform [0.00001, 0.01]",
        ),
        (
            "distribution: log_uniform, min: -6.907755278982137, max: 0",
            "log_uniform [0.001, 1]",
        ),
        (
            "distribution: inv_log_uniform, min: 0, max: 6.907755278982137",
            "log_uniform [0.001, 1]",
        ),
        (
            "distribution: inv_log_uniform_values, min: 0.1, max: 2",
            "log_uniform [0.1, 2]",
        ),
        (
            "distribution: q_uniform, min: 16, max: 250, q: 32",
            "int [32, 256] step 32",
        ),
        (
            "distribution: q_uniform, min: 0.1, max: 0.7, q: 0.1",
            "uniform [0.1, 0.7] step 0.1",
        ),
        (
            "distribution: q_log_uniform_values, min: 32, max: 256, q: 8",
            "log_int [32, 256] step 8",
        ),
        (
            "distribution: q_log_uniform, min: 0, max: 4.605",
            "log_int [1, 100]",
        ),
        (
            "values: [1e-4, 1e6, '3', no, y, 1_000]",
            "one of [0.0001, 1000000, 3, false, y, 1000]",
        ),
        ("distribution: uniform, values: [0.2]", "one of [0.2]"),
        ("values: [null, 0.5]", "one of [0.5], or none"),
        ("value: [64, 64]", "[64,64]"),
    ] {
        assert_eq!(parameter(entry).0, format!("x: {domain}"), "{entry}");
    }
}

#[test]
fn what_differs_from_the_sweep_is_named() {
    for (entry, space, note) in [
        (
            "distribution: log_uniform, min: 0.001, max: 1",
            "x: log_uniform [1.00100050017, 2.71828182846]",
            "If you meant",
        ),
        (
            "distribution: normal, mu: 1, sigma: 0.1",
            "x: uniform [0.8, 1.2]",
            "tune has no `normal`",
        ),
        (
            "distribution: q_log_uniform_values, min: 1, max: 64, q: 8",
            "x: log_int [8, 64] step 8",
            "`x` is never 0",
        ),
        (
            "distribution: loguniform, min: 1, max: 2",
            "",
            "`x` is left out: `loguniform` is not a distribution",
        ),
        (
            "distribution: log_uniform_values, min: 0, max: 2",
            "",
            "`x` is left out",
        ),
        (
            "distribution: q_log_uniform_values, min: 1e-5, max: 0.003",
            "",
            "every draw would be rounded to 0",
        ),
        ("value: null", "", "`x` is not passed where it is null"),
        (
            "values: [1], typo: 2",
            "x: one of [1]",
            "`typo` of `x` is left out",
        ),
        (
            "parameters: {a: {value: 1}, b: {value: {c: 2}}}",
            "x.a: 1; x.b.c: 2",
            "`x` is nested",
        ),
        (
            "values: [{a: 1}, {a: 2, b: [3]}]",
            "x: one of the sets set1, set2",
            "`x` is nested",
        ),
    ] {
        let (found, notes) = parameter(entry);
        assert_eq!(found, space);
        assert!(notes.contains(note), "{notes}");
    }
}

#[test]
fn probabilities_become_weights() {
    let (spec, _) =
        imported("parameters: {x: {values: [a, null, b], probabilities: [0.5, 0.125, 0.375]}}");
    assert_eq!(
        spec.space.parameters[0]
            .weights
            .as_ref()
            .unwrap()
            .probabilities(),
        [0.5, 0.375, 0.125]
    );
}

#[test]
fn the_command_passes_what_the_agent_would() {
    let parameters =
        "parameters: {fast: {value: true}, off: {value: false}, out: {value: '{run}'}}";
    for (command, expected) in [
        ("", "python a.py --fast=True --off=False --out={run}"),
        (
            "command:\n- ${env}\n- python3\n- ${program}\n- ${args_no_boolean_flags}\n- 1.50",
            "python3 a.py --fast --out={run} 1.50",
        ),
        (
            "command: [run, '{a}', '${B}', '${args_no_hyphens}']",
            "run {a} ${B} fast=True off=False out={run}",
        ),
        (
            "command: [run, '${args_no_equals}']",
            "run --fast True --off False --out {run}",
        ),
        ("command: [run, '${args_json_file}']", "run <Params>"),
        ("command: [run]", "run"),
    ] {
        let (spec, _) = imported(&format!("program: a.py\n{parameters}\n{command}"));
        assert_eq!(first_command(&spec).join(" "), expected);
    }
}

#[test]
fn the_method_the_goal_and_early_termination_carry_over() {
    let rest = "program: a.py\nproject: p\nrun_cap: 20\nparameters: {x: {values: [1, 2]}}\n";
    let hyperband = "early_terminate: {type: hyperband, max_iter: 27, s: 2}";
    let (spec, notes) = imported(&format!(
        "{rest}method: random\nmetric: {{name: loss, target: 0.1}}\n{hyperband}"
    ));
    assert_eq!(
        (spec.sampler, spec.direction),
        (SamplerKind::Random, Direction::Minimize)
    );
    assert_eq!((spec.trials, spec.target), (Some(20), Some(0.1)));
    let pruner = spec.pruner.unwrap();
    assert_eq!(
        (
            pruner.min_step.unwrap().as_f64(),
            pruner.max_step.as_f64(),
            pruner.reduction_factor
        ),
        (3.0, 27.0, Some(3))
    );
    assert!(
        notes.contains("`project` is left out") && notes.contains("reports `loss`"),
        "{notes}"
    );

    let (spec, notes) = imported(&format!(
        "{rest}method: grid\nmetric: {{goal: maximize}}\n{hyperband}"
    ));
    assert_eq!(
        (spec.mode, spec.direction),
        (Mode::Grid, Direction::Maximize)
    );
    assert!(
        notes.contains("`run_cap` is left out") && notes.contains("`early_terminate` is left out"),
        "{notes}"
    );
    let (spec, notes) = imported(&format!(
        "{rest}early_terminate: {{type: hyperband, min_iter: 3}}"
    ));
    assert!(
        spec.pruner.is_none() && notes.contains("min_step = 3"),
        "{notes}"
    );
}

#[test]
fn text_stays_text_and_other_files_are_refused() {
    let (spec, _) = imported(
        "name: \"a\\ncommand = 'x'\"\n\"\\n[ssh]\": 1\nparameters: {'a\" = 1 #': {values: [\"\\\"]\"]}}",
    );
    assert_eq!(
        first_command(&spec),
        ["python", "train.py", "--a\" = 1 #=\"]"]
    );
    let doubling = (0..40)
        .map(|level| format!("l{}: &l{0} [*l{level}, *l{level}]\n", level + 1))
        .collect::<String>();
    for (sweep, cause) in [
        ("rules: [a]", "not a W&B sweep"),
        ("a: [", "line 1"),
        (&format!("l0: &l0 1\n{doubling}"), "too large"),
    ] {
        assert!(
            import_sweep(sweep)
                .err()
                .unwrap()
                .to_string()
                .contains(cause),
            "{cause}"
        );
    }
}

#[test]
fn the_rungs_end_a_factor_below_max_iter() {
    let rungs = |rules: &str| {
        let sweep = format!(
            "parameters: {{x: {{values: [1]}}}}\nearly_terminate: {{type: hyperband, {rules}}}"
        );
        let ladder = crate::pruner::ladder(&imported(&sweep).0).unwrap();
        Vec::from_iter(ladder.brackets[0].iter().map(|rung| rung.as_f64().floor()))
    };
    assert_eq!(rungs("max_iter: 50, s: 2"), [5.0, 16.0]);
    assert_eq!(rungs("max_iter: 100, s: 3, eta: 2"), [12.0, 25.0, 50.0]);
    assert_eq!(rungs("max_iter: 10, s: 5"), [1.0, 3.0]);
}

#[test]
fn groups_may_be_nested_deeply() {
    let nested = "parameters: {g: {".repeat(12) + "values: [1]" + &"}}".repeat(12);
    assert_eq!(
        parameter(&nested).0,
        format!("x{}: one of [1]", ".g".repeat(12))
    );
}

fn sweeper(keys: &str) -> (Spec, String) {
    imported(&format!(
        "defaults: [_self_, override /hydra/sweeper: optuna]\nhydra: {{sweeper: {{{keys}}}}}"
    ))
}

#[test]
fn hydras_optuna_sweeper_keeps_its_values() {
    for (written, domain) in [
        ("'interval(-5, 5)'", "uniform [-5, 5]"),
        (
            "'tag(log, interval(1e-4, 0.1))'",
            "log_uniform [0.0001, 0.1]",
        ),
        ("'int(interval(1, 8))'", "int [1, 8]"),
        ("'range(2, 10, 2)'", "int [2, 10] step 2"),
        ("'range(start=1, step=3, stop=8)'", "int [1, 7] step 3"),
        (
            "'range(-5.5, 5.5, step=0.5)'",
            "uniform [-5.5, 5.5] step 0.5",
        ),
        ("'choice(32, 64)'", "one of [32, 64]"),
        ("'adam,sgd'", "one of [adam, sgd]"),
        ("3", "3"),
        (
            "{type: float, low: 0.1, high: 1, log: true}",
            "log_uniform [0.1, 1]",
        ),
        ("{type: int, low: 0, high: 9, step: 2}", "int [0, 8] step 2"),
        ("{type: categorical, choices: [a, 1]}", "one of [a, 1]"),
    ] {
        let (spec, _) = sweeper(&format!("params: {{x: {written}}}"));
        assert_eq!(spec.space.parameters[0].domain.to_string(), domain);
        assert_eq!(
            (spec.direction, spec.trials),
            (Direction::Minimize, Some(20))
        );
    }
}

#[test]
fn hydras_sampler_and_direction_carry_over() {
    let params = "params: {+a.b: 'range(1, 3)', c: 'range(1, ${n})'}";
    let sampler = "sampler: {_target_: optuna.samplers.RandomSampler, seed: 7}";
    let (spec, notes) = sweeper(&format!(
        "{params}, {sampler}, n_trials: 9, direction: maximize, n_jobs: 2"
    ));
    assert_eq!(
        (spec.sampler, spec.direction),
        (SamplerKind::Random, Direction::Maximize)
    );
    assert_eq!((spec.trials, spec.study_seed), (Some(9), Some(7)));
    assert_eq!(first_command(&spec)[2..4], ["hydra.mode=RUN", "+a.b=1"]);
    assert!(
        notes.contains("`c` is left out") && notes.contains("n_jobs` is left out"),
        "{notes}"
    );

    let (basic, _) = imported(&format!("hydra: {{sweeper: {{{params}}}}}"));
    assert_eq!(basic.space.grid().unwrap().cells(), 2);
}
