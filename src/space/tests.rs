use std::collections::HashSet;

use proptest::prelude::*;

use super::*;

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    ProptestConfig {
        cases,
        rng_seed,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn all(domain: &Domain) -> Vec<String> {
    (0..domain.count().unwrap())
        .map(|index| domain.nth(index).to_string())
        .collect()
}

fn ints(values: &[i64]) -> Vec<Value> {
    values.iter().copied().map(Value::Int).collect()
}

fn plain(name: &str, domain: Domain) -> Parameter {
    Parameter::new(name, domain)
}

fn space_of(parameters: Vec<Parameter>) -> Space {
    Space {
        parameters,
        ..Space::default()
    }
}

fn params(json: &str) -> Params {
    serde_json::from_str(json).unwrap()
}

#[test]
fn steps_are_exact_decimals() {
    let stepped = |low, high, step| {
        all(&Domain::Stepped {
            low,
            high,
            step,
            log: false,
        })
    };
    assert_eq!(stepped(0.0, 0.3, 0.1), ["0.0", "0.1", "0.2", "0.3"]);
    assert_eq!(stepped(-0.3, 0.05, 0.15), ["-0.3", "-0.15", "0.0"]);
    assert_eq!(stepped(1e-5, 3e-5, 1e-5), ["0.00001", "0.00002", "0.00003"]);
    assert_eq!(stepped(-1e308, 1e308, 1e308).len(), 3);
    assert_eq!(stepped(1e-300, 2.5, 1.0)[1..], ["1.0", "2.0"]);
}

#[test]
fn points_are_round_and_reach_both_ends() {
    let floats = |low, high, log, count| all(&Domain::Float { low, high, log }.points(count));
    assert_eq!(
        floats(1e-5, 1e-2, true, 4),
        ["0.00001", "0.0001", "0.001", "0.01"]
    );
    assert_eq!(floats(-0.1, 0.2, false, 4), ["-0.1", "0.0", "0.1", "0.2"]);
    let whole = |low, high, log, count| {
        all(&Domain::Int {
            low,
            high,
            step: 1,
            log,
        }
        .points(count))
    };
    assert_eq!(whole(16, 256, true, 5), ["16", "32", "64", "128", "256"]);
    assert_eq!(whole(1, 3, false, 9), ["1", "2", "3"]);
    assert_eq!(
        whole(i64::MIN, i64::MAX, false, 3)[1..],
        ["0", "9223372036854775807"]
    );
}

#[test]
fn numbers_in_a_choice_ascend_in_the_cube_and_keep_their_order_in_a_grid() {
    let choice = Domain::Choice(ints(&[30, 10, 20]).into());
    assert_eq!(
        [0.0, 0.5, 1.0]
            .map(|position| choice.decode(position))
            .to_vec(),
        ints(&[10, 20, 30])
    );
    assert_eq!(all(&choice), ["30", "10", "20"]);
    assert_eq!(choice.encode(&Value::Float(20.0)), Some(0.5));
    assert_eq!(choice.encode(&Value::Int(25)), None);
}

/// How often each value comes up in a thousand evenly spread draws.
fn shares(parameter: &Parameter) -> Vec<(String, usize)> {
    let drawn = |draw: u32| {
        parameter
            .domain
            .decode(parameter.drawn_position((f64::from(draw) + 0.5) / 1000.0))
    };
    let values: Vec<Value> = (0..1000).map(drawn).collect();
    values
        .chunk_by(|one, other| one == other)
        .map(|run| (run[0].to_string(), run.len()))
        .collect()
}

#[test]
fn a_stepped_log_range_draws_on_a_log_scale_and_rounds_to_its_steps() {
    // The shares run from 16 to 48, 80, 112 and 144, and ln(48/16) is half of ln(144/16).
    let batch = plain(
        "batch",
        Domain::Int {
            low: 32,
            high: 140,
            step: 32,
            log: true,
        },
    );
    assert_eq!(
        shares(&batch),
        [("32", 500), ("64", 232), ("96", 154), ("128", 114)].map(|(value, n)| (value.into(), n))
    );
    let rate = Domain::Stepped {
        low: 0.1,
        high: 0.7,
        step: 0.3,
        log: true,
    };
    assert_eq!(all(&rate), ["0.1", "0.4", "0.7"]);
    assert_eq!(
        [0.0, 0.5, 0.6, 1.0].map(|position| rate.decode(position)),
        [0.1, 0.1, 0.4, 0.7].map(Value::Float)
    );
}

#[test]
fn weights_follow_their_values_and_none_has_a_share() {
    let domain = Domain::Nullable(Domain::Choice(ints(&[30, 10, 20]).into()).into());
    assert_eq!(all(&domain), ["30", "10", "20", "null"]);
    let weighted = Parameter {
        weights: Some(Weights::new(&domain, &[0.0, 7.0, 2.0, 1.0])),
        ..plain("x", domain)
    };
    assert_eq!(
        shares(&weighted),
        [("null", 100), ("10", 700), ("20", 200)].map(|(value, n)| (value.into(), n))
    );
    assert_eq!(
        weighted.domain.decode(weighted.drawn_position(1.0)),
        Value::Int(20)
    );
    let wide = plain(
        "x",
        Domain::Nullable(
            Domain::Float {
                low: 0.0,
                high: 1.0,
                log: false,
            }
            .into(),
        ),
    );
    assert_eq!(shares(&wide)[0], ("null".into(), 250));
}

#[test]
fn identity_ignores_order_and_the_type_of_a_number_only() {
    let of = |json| identity(&params(json));
    assert_eq!(
        of(r#"{"a": 1, "b": [2.0, -0.0]}"#),
        of(r#"{"b": [2, 0], "a": 1.0}"#)
    );
    let others = [
        r#"{"a": 1}"#,
        r#"{"a": "1"}"#,
        r#"{"a": [1]}"#,
        r#"{"a": true}"#,
        r#"{"a": "true"}"#,
        "{}",
    ];
    assert_eq!(
        others.map(of).iter().collect::<HashSet<_>>().len(),
        others.len()
    );
}

#[test]
fn a_set_overrides_an_earlier_axis_and_takes_it_out_of_the_cube() {
    let sets = [
        ("wide".to_owned(), params(r#"{"width": 512}"#)),
        ("free".to_owned(), Params::new()),
    ];
    let parameters = vec![
        plain("width", Domain::Choice(ints(&[8, 16]).into())),
        plain("model", Domain::Sets(sets.into())),
    ];
    let space = space_of(parameters);
    let wide = space.decode(&[0.0, 0.0], &Params::new());
    assert_eq!(wide, params(r#"{"width": 512, "model": "wide"}"#));
    assert_eq!(space.encode(&wide), [None, Some(0.25)]);
    assert_eq!(
        space.encode(&space.decode(&[0.0, 0.0], &params(r#"{"model": "free"}"#))),
        [Some(0.25), Some(0.75)]
    );
    assert_eq!(space.grid().unwrap().cells(), 3);
}

#[test]
fn a_huge_grid_is_counted_and_indexed_without_being_listed() {
    let digit = |name: String| {
        plain(
            &name,
            Domain::Int {
                low: 0,
                high: 9,
                step: 1,
                log: false,
            },
        )
    };
    let grid =
        |axes: u32| space_of((0..axes).map(|axis| digit(format!("p{axis}"))).collect()).grid();
    assert_eq!(grid(12).unwrap().cells(), 1_000_000_000_000);
    let digits: String = grid(12)
        .unwrap()
        .cell(123_456_789_012)
        .values()
        .map(Value::to_string)
        .collect();
    assert_eq!(digits, "123456789012");
    assert_eq!(grid(30).unwrap().cells(), u64::MAX);
}

fn finite() -> impl Strategy<Value = f64> {
    prop_oneof![
        proptest::num::f64::NORMAL,
        -10.0..10.0,
        Just(0.0),
        Just(f64::MAX),
        Just(f64::MIN)
    ]
}

fn countable_range() -> impl Strategy<Value = Domain> {
    let int = |low: i64, span: i64, step, log| Domain::Int {
        low,
        high: low.saturating_add(span),
        step,
        log,
    };
    prop_oneof![
        (any::<i64>(), 0..1_i64 << 40, 1..1000_i64)
            .prop_map(move |(low, span, step)| int(low, span, step, false)),
        (1..1000_i64, 0..1_i64 << 30).prop_map(move |(low, span)| int(low, span, 1, true)),
        (1..1000_i64, 0..1_i64 << 30, 1..5000_i64)
            .prop_map(move |(low, span, step)| int(low, span, step, true)),
        (-999..999, 0..9999, 1..99, any::<bool>()).prop_map(|(low, span, step, log)| {
            let [low, high, step] =
                [low, low + span, step].map(|thousandths| f64::from(thousandths) / 1000.0);
            Domain::Stepped {
                low,
                high,
                step,
                log: log && low > 0.0,
            }
        }),
    ]
}

/// Few enough that equal values, and numbers that round to the same float, meet often.
fn small_value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        any::<bool>().prop_map(Value::Bool),
        prop_oneof![-2..3_i64, i64::MAX - 2..=i64::MAX].prop_map(Value::Int),
        prop::sample::select(vec![-1.0, -0.0, 0.5, 2.0, i64::MAX as f64]).prop_map(Value::Float),
        "[ab]{0,2}".prop_map(Value::Text),
    ];
    prop_oneof![4 => scalar.clone(), 1 => prop::collection::vec(scalar, 0..3).prop_map(Value::List)]
}

/// Sets and conditions over few names and values, so that they meet often.
fn tangled_entry(position: usize) -> impl Strategy<Value = Parameter> {
    let member = (0..5, 0..3_i64).prop_map(|(name, value)| (format!("p{name}"), Value::Int(value)));
    let set = prop::collection::vec(member, 0..3).prop_map(Params::from_iter);
    let sets = prop::collection::vec(set, 1..3).prop_map(move |sets| {
        let named = sets
            .into_iter()
            .enumerate()
            .map(|(number, members)| (format!("set{number}"), members));
        plain(&format!("s{position}"), Domain::Sets(named.collect()))
    });
    let when = (position + 1..6, 0..3_i64)
        .prop_map(|(later, value)| (format!("p{later}"), ints(&[value])));
    let choice =
        (1..4_i64, prop::collection::vec(when, 0..2)).prop_map(move |(count, when)| Parameter {
            when,
            ..plain(
                &format!("p{position}"),
                Domain::Choice(Vec::from_iter((0..count).map(Value::Int)).into()),
            )
        });
    prop_oneof![sets, choice]
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn floats_are_plain_decimals_that_read_back(number in finite()) {
        let text = Value::Float(number).to_string();
        prop_assert!(text.contains('.') && !text.contains('e'));
        prop_assert_eq!(text.parse::<f64>().unwrap(), number);
    }

    #[test]
    fn any_float_range_decodes_inside_itself(one in finite(), other in finite(), position in 0.0..=1.0) {
        let (low, high) = (one.min(other), one.max(other));
        for log in [false, low > 0.0] {
            let domain = Domain::Float { low, high, log };
            let back = domain.encode(&domain.decode(position));
            prop_assert!(back.is_some_and(|back| (0.0..=1.0).contains(&back)));
        }
    }

    #[test]
    fn any_int_range_decodes_inside_itself(one: i64, other: i64, step in 1..=i64::MAX, position in 0.0..=1.0) {
        let (low, high) = (one.min(other), one.max(other));
        for (low, high, step) in [(low, high, step), (i64::MIN, i64::MAX, 1)] {
            let domain = Domain::Int { low, high, step, log: false };
            prop_assert!(domain.encode(&domain.decode(position)).is_some());
        }
    }

    #[test]
    fn a_countable_value_survives_its_encoding(domain in countable_range(), position in 0.0..=1.0) {
        for domain in [domain.clone(), Domain::Nullable(domain.into())] {
            let value = domain.decode(position);
            prop_assert_eq!(domain.decode(domain.encode(&value).unwrap()), value);
        }
    }

    #[test]
    fn a_choice_finds_exactly_its_values(values in prop::collection::vec(small_value(), 1..9), wanted in small_value()) {
        let is_listed = values.iter().any(|value| value.same_as(&wanted));
        let choice = Domain::Choice(values.into());
        let found = choice.encode(&wanted).map(|position| choice.decode(position).same_as(&wanted));
        prop_assert_eq!(found, is_listed.then_some(true));
    }

    #[test]
    fn a_grid_lists_each_trial_of_the_space_once(parameters in (0..5).map(tangled_entry).collect::<Vec<_>>()) {
        let space = space_of(parameters);
        let mut points = vec![vec![]];
        for axis in space.axes() {
            let count = axis.domain.count().unwrap();
            let positions = || (0..count).map(|index| vec![(index as f64 + 0.5) / count as f64]);
            let longer = |point: &Vec<f64>| positions().map(|next| [point.clone(), next].concat()).collect::<Vec<_>>();
            points = points.iter().flat_map(longer).collect();
        }
        let expected: HashSet<_> = points.iter().map(|point| identity(&space.decode(point, &Params::new()))).collect();
        let grid = space.grid().unwrap();
        prop_assert_eq!(grid.cells(), expected.len() as u64);
        prop_assert_eq!((0..grid.cells()).map(|index| identity(&grid.cell(index))).collect::<HashSet<_>>(), expected);
    }
}
