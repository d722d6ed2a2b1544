//! What more than one fuzz target checks.

use tune::space::Params;
use tune::spec::{RunFacts, Source, Spec};

/// A study file is refused with a message, or gives a command at any point of its space.
pub fn check_study(mut source: Source) {
    for pattern in source.glob_patterns().unwrap_or_default() {
        source
            .globs
            .insert(pattern, vec!["a.yaml".into(), "b c.yaml".into()]);
    }
    let spec = match Spec::parse(&source) {
        Ok(spec) => spec,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    assert!(spec.changes_from(&spec).is_empty());
    let axes = spec.space.axes().count();
    let points =
        [0.0, 0.4, 1.0].map(|place| spec.space.decode(&vec![place; axes], &Params::default()));
    let last_cell = spec
        .space
        .grid_without_constraints()
        .and_then(|grid| Some(grid.cell(grid.cells().checked_sub(1)?)));
    for params in points.iter().chain(&last_cell) {
        assert_eq!(spec.space.encode(params).len(), axes);
        let launch = spec.launch(RunFacts {
            trial: 1,
            run: 2,
            seed: 3,
            confirming: true,
            task: None,
            folder: "runs/1",
            params,
        });
        let argv: Vec<_> = launch
            .argv
            .iter()
            .map(|word| word.fill(&|_| "it's a, b".into()))
            .collect();
        assert!(!argv.is_empty());
    }
}
