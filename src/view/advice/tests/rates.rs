//! How often advice is given when it should not be, and when it should.

use std::io::Write;

use super::{ASHA, At, CUBE, search};
use crate::view::advice::{self, Advice, Finding};

struct Case {
    name: &'static str,
    pruner: &'static str,
    reward: fn(&At) -> f64,
    speaks: fn(&Advice) -> bool,
    is_due: bool,
}

fn has_importance(advice: &Advice) -> bool {
    !advice.importance.is_empty()
}

fn has_edge(advice: &Advice) -> bool {
    advice
        .notes
        .iter()
        .any(|note| matches!(note.finding, Finding::Edge { .. }))
}

fn has_rung(advice: &Advice) -> bool {
    advice
        .notes
        .iter()
        .any(|note| matches!(note.finding, Finding::Rung { .. }))
}

/// With the best `x` at `peak`, the best `y` at 0.4, an idle `z`, and noise.
fn hill(at: &At, peak: f64) -> f64 {
    -(at.get("x") - peak).abs() - 0.5 * (at.get("y") - 0.4).abs() + 0.04 * at.noise
}

const fn case(
    name: &'static str,
    reward: fn(&At) -> f64,
    speaks: fn(&Advice) -> bool,
    is_due: bool,
) -> Case {
    Case {
        name,
        pruner: "",
        reward,
        speaks,
        is_due,
    }
}

const CASES: [Case; 8] = [
    case(
        "importance, pure noise",
        |at| at.noise,
        has_importance,
        false,
    ),
    case("edge, pure noise", |at| at.noise, has_edge, false),
    case("edge, peak at 75%", |at| hill(at, 0.75), has_edge, false),
    Case {
        pruner: ASHA,
        ..case(
            "rung, noisy but faithful",
            |at| hill(at, 0.75),
            has_rung,
            false,
        )
    },
    case(
        "importance, a hill, x first",
        |at| hill(at, 0.75),
        |advice| has_importance(advice) && advice.importance[0].name == "x",
        true,
    ),
    case("edge, peak outside", |at| hill(at, 1.3), has_edge, true),
    Case {
        pruner: ASHA,
        ..case(
            "rung, unrelated",
            |at| {
                if at.step == 1 {
                    at.noise
                } else {
                    hill(at, 0.75)
                }
            },
            has_rung,
            true,
        )
    },
    Case {
        pruner: ASHA,
        ..case(
            "rung, reversed",
            |at| hill(at, 0.75) * if at.step == 1 { -1.0 } else { 1.0 },
            has_rung,
            true,
        )
    },
];

fn rate(case: &Case, sampler: &str, trials: u32, studies: u64) -> f64 {
    let tables = format!("{CUBE}{}[sampler]\nkind = '{sampler}'", case.pruner);
    let speaks = |seed: &u64| {
        (case.speaks)(&advice::of(&crate::assessment::Assessment::of(&search(
            &tables,
            trials,
            *seed,
            case.reward,
        ))))
    };
    (0..studies).filter(speaks).count() as f64 / studies as f64
}

#[test]
fn false_alarms_are_rare_and_true_ones_are_not() {
    for case in &CASES {
        let rate = rate(case, "random", 100, 12);
        assert!(
            if case.is_due { rate > 0.3 } else { rate < 0.1 },
            "{}: {rate}",
            case.name
        );
    }
}

#[test]
fn so_it_is_where_advice_comes_from_the_model_of_a_search() {
    for case in CASES.iter().filter(|case| case.pruner.is_empty()) {
        let rate = rate(case, "auto", 24, 12);
        let is_right = if case.is_due { rate > 0.3 } else { rate < 0.1 };
        assert!(is_right, "{}: {rate}", case.name);
    }
}

#[test]
#[ignore = "takes minutes; prints the rates"]
fn table() {
    for case in &CASES {
        let columns = [
            ("random", 30),
            ("random", 100),
            ("tpe", 100),
            ("auto", 30),
            ("auto", 100),
        ];
        let rates = columns
            .map(|(sampler, trials)| format!("{:.0}%", 100.0 * rate(case, sampler, trials, 100)));
        writeln!(
            std::io::stdout(),
            "| {} | {} |",
            case.name,
            rates.join(" | ")
        )
        .unwrap();
    }
}
