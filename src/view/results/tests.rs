//! What goes into a cell or a line. The bootstrap is also compared with `rliable`, from `tests/e2e`.

use proptest::prelude::*;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};
use serde_json::json;

use super::*;
use crate::primitives::{Report, Reward, Step};
use crate::study::{Purpose, Reason, Study};
use crate::view::testing::{SEARCH, StudyBuilder};

const GRID: &str = r#"
command = "python train.py"
mode = "grid"
seeds.count = 3
[space]
algo = ["sac", "ppo"]
env = ["b", "a"]
"#;

fn query(compared: &str, split: Option<&str>, conditions: &[(&str, &str)]) -> ResultsQuery {
    ResultsQuery {
        compared: compared.split(',').map(str::to_owned).collect(),
        split: split.map(str::to_owned),
        conditions: conditions
            .iter()
            .map(|(name, value)| ((*name).to_owned(), (*value).to_owned()))
            .collect(),
        pooled: Vec::new(),
        statistic: Statistic::Mean,
        interval: IntervalMethod::SmallSample,
    }
}

fn table(study: &Study, query: &ResultsQuery) -> Result<ResultsTable, GroupingError> {
    ResultsTable::new(
        &Dataset::new(&[NamedStudy {
            name: "study".to_owned(),
            study,
        }]),
        query,
        &[],
    )
}

fn grid(text: &str, cells: &[(&str, &str, &[f64])]) -> StudyBuilder {
    let mut builder = StudyBuilder::new(text);
    for (algo, env, scores) in cells {
        let trial = builder.trial(json!({"algo": algo, "env": env}));
        builder.complete(trial, Purpose::Grid, 0, scores);
    }
    builder
}

fn value(cell: &TableCell) -> Option<f64> {
    // Weights such as two thirds round the last digit.
    cell.summary
        .map(|summary| (summary.value * 1e9).round() / 1e9)
}

proptest! {
    #[test]
    fn statistics_are_those_of_the_textbook(mut scores in prop::collection::vec(-1e3..1e3f64, 1..30)) {
        let of = |statistic| Summary::of(std::slice::from_ref(&scores), statistic).unwrap().value;
        let found = [of(Statistic::Mean), of(Statistic::Iqm), of(Statistic::Median)];
        scores.sort_by(f64::total_cmp);
        let (mean, n) = (|part: &[f64]| part.iter().sum::<f64>() / part.len() as f64, scores.len());
        let expected = [mean(&scores), mean(&scores[n / 4..n - n / 4]), scores[n / 2].midpoint(scores[(n - 1) / 2])];
        prop_assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-9));
    }
}

#[test]
fn equal_and_huge_scores_come_out_as_they_are() {
    for score in [0.1, f64::MAX, f64::MIN] {
        let summary = Summary::of(&[vec![score; 3]], Statistic::Mean).unwrap();
        assert_eq!((summary.value, summary.interval), (score, Some([score; 2])));
    }
}

#[test]
fn a_task_with_fewer_seeds_has_no_less_say() {
    for statistic in [Statistic::Mean, Statistic::Iqm, Statistic::Median] {
        assert_eq!(
            Summary::of(&[vec![0.0; 2], vec![1.0; 6]], statistic)
                .unwrap()
                .value,
            0.5
        );
    }
}

#[test]
fn equal_methods_are_seldom_told_apart_even_on_three_seeds() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut method = |mean: f64| {
        let scores = StandardNormal
            .sample_iter(&mut random)
            .take(3)
            .map(|noise: f64| mean + noise)
            .collect();
        Summary::of(&[scores], Statistic::Mean).unwrap()
    };
    let mut told_apart = |gap: f64, pairs| {
        (0..pairs)
            .filter(|_| method(0.0).differs_from(&method(gap)))
            .count()
    };
    assert!(told_apart(0.0, 400) <= 20);
    assert!(told_apart(6.0, 50) >= 45);
}

#[test]
fn every_seed_is_counted_also_in_a_cell_that_has_not_started() {
    let mut builder = grid(
        GRID,
        &[
            ("ppo", "a", &[1.0, 2.0, 6.0]),
            ("ppo", "b", &[5.0]),
            ("sac", "a", &[9.0]),
        ],
    );
    let (failing, sac) = (builder.study.trials[1].id, builder.study.trials[2].id);
    let run = builder.start(failing, 1, Purpose::Grid);
    builder.fail(run, Reason::Diverged, "", "");
    builder.start(sac, 1, Purpose::Grid);
    let table = table(&builder.study, &query("algo", Some("env"), &[])).unwrap();
    let cells = table
        .rows
        .iter()
        .flat_map(|row| row.cells.iter().chain([&row.aggregate]));
    let found: Vec<_> = cells
        .map(|cell| {
            (
                value(cell),
                cell.seeds.n,
                cell.seeds.failed,
                cell.seeds.missing,
            )
        })
        .collect();
    let (sac, ppo) = found.split_at(3);
    assert_eq!(
        sac,
        [(None, 0, 0, 3), (Some(9.0), 1, 0, 2), (None, 1, 0, 5)]
    );
    assert_eq!(
        ppo,
        [
            (Some(5.0), 1, 1, 1),
            (Some(3.0), 3, 0, 0),
            (Some((0.5 + 0.25) / 2.0), 4, 1, 1)
        ]
    );
}

#[test]
fn the_lowest_loss_is_the_best_also_in_the_aggregate() {
    let low: &[f64] = &[1.0, 1.1, 1.2];
    let cells = [
        ("sac", "a", low),
        ("sac", "b", low),
        ("ppo", "a", &[9.0, 9.1, 9.2]),
        ("ppo", "b", &[0.9, 1.2, 1.5]),
    ];
    let builder = grid(&format!("direction = \"minimize\"{GRID}"), &cells);
    let table = table(&builder.study, &query("algo", Some("env"), &[])).unwrap();
    let marks = |row: &TableRow| [row.cells[0].mark, row.cells[1].mark];
    assert_eq!(
        [marks(&table.rows[0]), marks(&table.rows[1])],
        [[Some(CellMark::Best); 2], [Some(CellMark::Tied), None]]
    );
    assert_eq!(
        (table.ranges[1], table.rows[0].aggregate.mark),
        (Some([1.0, 9.2]), Some(CellMark::Best))
    );
}

#[test]
fn a_confirmation_stands_in_for_a_finalists_own_runs_and_is_never_pooled_with_them() {
    let builder = StudyBuilder::confirmed(SEARCH, &[(100.0, &[1.0, 3.0]), (50.0, &[])]);
    let values = |rows, conditions| {
        let table = table(&builder.study, &query(rows, None, conditions)).unwrap();
        let is_announced = table
            .warnings
            .iter()
            .any(|warning| warning.contains("2 confirmation runs"));
        (
            table
                .rows
                .iter()
                .filter_map(|row| value(&row.aggregate))
                .collect::<Vec<_>>(),
            is_announced,
        )
    };
    assert_eq!(values("lr", &[]), (vec![2.0, 50.0], true));
    assert_eq!(values("lr", &[("purpose", "confirm")]), (vec![2.0], false));
    assert_eq!(
        values("purpose", &[("lr", "0.001235")]),
        (vec![100.0, 2.0], false)
    );
    let error = table(
        &builder.study,
        &query("lr", None, &[("purpose", "search,confirm")]),
    )
    .unwrap_err();
    assert!(error.0.contains("`purpose` (search, confirm)"), "{error}");
}

#[test]
fn values_that_look_alike_keep_their_own_rows() {
    let mut builder = StudyBuilder::new(SEARCH);
    for (lr, optimizer) in [(0.010_000_1, json!("1")), (0.010_000_2, json!(1))] {
        let trial = builder.trial(json!({"lr": lr, "optimizer": optimizer}));
        builder.complete(trial, Purpose::Search, 0, &[lr]);
    }
    let table = table(&builder.study, &query("lr,optimizer", None, &[])).unwrap();
    assert_eq!(
        [0, 1].map(|key| table.row_headings.label(key)),
        ["lr=0.0100001, optimizer=\"1\"", "lr=0.0100002, optimizer=1"]
    );
}

/// The points of one line, whose seeds report these steps and rewards.
fn line(seeds: &[Vec<(u64, f64)>], bins: usize) -> Vec<CurvePoint> {
    let builder = grid(
        GRID,
        &[(
            "ppo",
            "a",
            &Vec::from_iter((0..seeds.len()).map(|seed| seed as f64)),
        )],
    );
    let named = [NamedStudy {
        name: "study".to_owned(),
        study: &builder.study,
    }];
    let report = |(step, reward): &(u64, f64)| Report(Step::from(*step), Reward(*reward), None);
    let read = |_, run: crate::primitives::RunId, _| {
        Ok::<_, GroupingError>(seeds[run.0 as usize].iter().map(report).collect())
    };
    let query = ResultsQuery {
        interval: IntervalMethod::Bootstrap,
        ..query("algo", None, &[("algo", "ppo"), ("env", "a")])
    };
    CurveSet::new(&Dataset::new(&named), &query, bins, read)
        .unwrap()
        .panels
        .remove(0)
        .lines
        .remove(0)
        .points
}

#[test]
fn a_few_reports_at_shared_steps_are_drawn_as_they_are() {
    let points = line(
        &[
            vec![(10, 1.0), (20, 5.0), (50, 2.0)],
            vec![(10, 3.0), (20, 5.0), (50, 4.0)],
        ],
        100,
    );
    let found: Vec<_> = points
        .iter()
        .map(|point| (point.step, point.value, point.interval.unwrap()))
        .collect();
    assert_eq!(
        found,
        [
            (10.0, 2.0, [1.0, 3.0]),
            (20.0, 5.0, [5.0, 5.0]),
            (50.0, 3.0, [2.0, 4.0])
        ]
    );
}

#[test]
fn a_band_ends_with_its_first_seed_and_a_ragged_end_is_cut_off() {
    let level = |reward: f64, last: u64| {
        (0..=last)
            .step_by(10)
            .map(|step| (step, reward))
            .collect::<Vec<_>>()
    };
    let points = line(&[level(0.0, 50), level(2.0, 100), level(4.0, 100)], 100);
    for point in &points {
        let expected = if point.step <= 50.0 {
            (2.0, 3, true)
        } else {
            (3.0, 2, false)
        };
        assert_eq!((point.value, point.n, point.interval.is_some()), expected);
    }
    assert_eq!(points.len(), 11);
    let ragged = line(&[level(0.0, 290), level(2.0, 300)], 100);
    assert_eq!(
        (ragged.len(), ragged.iter().all(|point| point.value == 1.0)),
        (30, true)
    );
}

#[test]
fn a_seed_that_reports_often_has_no_more_say() {
    let often = (0..=5000).map(|step| (1_000_000 + step, 0.0)).collect();
    let points = line(&[often, vec![(1_000_000, 2.0), (1_005_000, 2.0)]], 10);
    assert_eq!(
        points.iter().map(|point| point.value).collect::<Vec<_>>(),
        [1.0; 10]
    );
}

#[test]
fn runs_from_before_an_edit_are_shown_only_on_request() {
    let mut builder = grid(GRID, &[("ppo", "a", &[100.0, 102.0])]);
    builder.edit(&GRID.replace("train.py", "train.py --short"));
    builder.complete(builder.study.trials[0].id, Purpose::Grid, 2, &[0.0]);
    let today = table(&builder.study, &query("algo", Some("env"), &[])).unwrap();
    assert_eq!(value(&today.rows[1].cells[1]), Some(0.0));
    let cell = |outdated| {
        let table = table(
            &builder.study,
            &query(
                "algo",
                None,
                &[("algo", "ppo"), ("env", "a"), ("outdated", outdated)],
            ),
        );
        let cell = &table.unwrap().rows[0].cells[0];
        (value(cell), cell.seeds.exceptions())
    };
    assert_eq!(
        [cell("true"), cell("false")],
        [
            (Some(101.0), vec!["2 outdated".to_owned()]),
            (Some(0.0), vec![])
        ]
    );
}

#[test]
fn an_interval_holds_about_95_times_in_100_at_every_number_of_seeds() {
    const TRIES: usize = 600;
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for statistic in [Statistic::Mean, Statistic::Iqm, Statistic::Median] {
        for (tasks, seeds) in [
            (1, 2),
            (1, 3),
            (1, 4),
            (1, 5),
            (1, 6),
            (1, 10),
            (4, 3),
            (3, 8),
        ] {
            let mut draw = || {
                let mut scores = |_| {
                    StandardNormal
                        .sample_iter(&mut random)
                        .take(seeds)
                        .collect()
                };
                Summary::of(&(0..tasks).map(&mut scores).collect::<Vec<_>>(), statistic)
                    .unwrap()
                    .interval
            };
            let Some(intervals) = (0..TRIES).map(|_| draw()).collect::<Option<Vec<_>>>() else {
                assert!(statistic == Statistic::Median && seeds < 6);
                continue;
            };
            let held = intervals
                .iter()
                .filter(|[low, high]| *low <= 0.0 && 0.0 <= *high)
                .count();
            let share = held as f64 / TRIES as f64;
            assert!(
                (0.915..=0.99).contains(&share),
                "{statistic:?} of {tasks} tasks and {seeds} seeds: {share}"
            );
        }
    }
}
