//! Expressions, constraints, weights and nullable parameters.

use super::*;
use crate::space::Value;

fn to_run(text: &str) -> Result<Spec, SpecError> {
    Spec::parse_to_run(&Source {
        name: "study.toml".into(),
        text: text.into(),
        ..Source::default()
    })
}

/// The arguments of every cell.
#[track_caller]
fn cells(rest: &str) -> Vec<String> {
    let spec = to_run(&format!("{GRID}{rest}")).unwrap_or_else(|error| panic!("{error}"));
    let grid = spec.space.grid().unwrap();
    (0..grid.cells())
        .map(|index| argv(&launch(&spec, &grid.cell(index)))[1..].join(" "))
        .collect()
}

#[test]
fn an_expr_may_name_later_entries_and_keeps_its_place() {
    let space = "[space]\nhalf.expr = 'batch / 2'\nbatch.expr = 'num-envs * 3'\nnum-envs = { choice = [1, 4], arg = '' }";
    assert_eq!(
        cells(space),
        ["--half=1.5 --batch=3", "--half=6 --batch=12"]
    );
}

#[test]
fn an_expr_follows_sets_and_conditions() {
    let space = "[space]\nwidth = 8\ndouble.expr = 'width * 2'\nextra = { value = 1, when = { size = 'big' } }\n\
                 more.expr = 'extra + 1'\nsize.sets = { big = { width = 64 }, odd = { double = 5 } }";
    assert_eq!(
        cells(space),
        [
            "--width=64 --double=128 --extra=1 --more=2",
            "--width=8 --double=5"
        ]
    );
}

#[test]
fn a_cell_that_breaks_a_constraint_is_no_cell() {
    let space = "[space]\na = [0, 2, 4]\nb = [0, 2]\nratio.expr = 'a / b'";
    assert_eq!(
        cells(&format!("constraints = ['ratio > 0', 'b != 0']\n{space}")),
        ["--a=2 --b=2 --ratio=1", "--a=4 --b=2 --ratio=2"]
    );
    let conditional = "constraints = 'm < 2'\n[space]\nopt = ['a', 'b']\nm = { choice = [1, 2], nullable = true, when.opt = 'b' }";
    assert_eq!(cells(conditional), ["--opt=a", "--opt=b --m=1", "--opt=b"]);
}

#[test]
fn a_search_is_probed_only_on_what_its_expressions_depend_on() {
    let space = "constraints = ['width > 1']\n[space]\nlr.uniform = [0, 1]\ntwice.expr = 'depth * 2'\ndepth = 1\n\
                 size = { sets = { big = { width = 2 } }, when.net = 'mlp' }\nnet = { value = 'mlp', when.algo = 'a' }\nalgo = ['a']";
    let part = search(space).space.without_unrestricted();
    let expected =
        r#"{"twice": 2, "depth": 1, "size": "big", "width": 2, "net": "mlp", "algo": "a"}"#;
    assert_eq!(
        part.decode(&[], &Params::new()),
        serde_json::from_str::<Params>(expected).unwrap()
    );
}

#[test]
fn none_is_no_argument_but_null_for_hydra_and_in_params() {
    let space =
        "[space]\nclip = { value = 0.5, nullable = true }\ncopy = '{clip}'\nname = 'run-{clip}'";
    assert_eq!(
        cells(space),
        ["--clip=0.5 --copy=0.5 --name=run-0.5", "--name=run-null"]
    );
    assert!(
        cells(&format!("args.style = 'hydra'\n{space}"))[1]
            .starts_with("clip=null copy=null name=run-null")
    );
    let spec = search(
        "[space]\nclip = { uniform = [0, 1], nullable = true }\n[[start]]\nclip = 'None'\n[[start]]\nclip = 1",
    );
    assert_eq!(
        spec.starts
            .iter()
            .map(|start| start["clip"].clone())
            .collect::<Vec<_>>(),
        [Value::Null, Value::Float(1.0)]
    );
    assert_eq!(
        launch(&spec, &spec.starts[0]).params["clip"],
        crate::wire::Param::Json(serde_json::Value::Null)
    );
    let conditional =
        "[space]\na = { choice = [1], nullable = true }\nb = { value = 2, when.a = 'none' }";
    assert_eq!(cells(conditional), ["--a=1", "--b=2"]);
}

#[test]
fn python_booleans_are_capitalised_wherever_they_are_passed() {
    let study = "args = { bools = 'python', lists = 'brackets' }\n[space]\nx = [true, false]\ny.value = [true]\nz.expr = 'not x'";
    assert_eq!(
        cells(study),
        [
            "--x=True --y=[True] --z=False",
            "--x=False --y=[True] --z=True"
        ]
    );
}

#[test]
fn weights_are_normalised_and_a_repeated_value_has_both() {
    let weights = |entry: &str| {
        search(&format!("[space]\nx = {{ {entry} }}"))
            .space
            .parameters[0]
            .weights
            .clone()
            .unwrap()
    };
    assert_eq!(
        weights("choice = ['a', 'b', 'a'], weights = [1, 2, 5]").probabilities(),
        [0.75, 0.25]
    );
    assert_eq!(
        weights("choice = [1, 2, 3], weights = [0, 2, 4], nullable = true").probabilities(),
        [0.0, 0.25, 0.5, 0.25]
    );
    assert_eq!(
        cells("[space]\nx = { choice = [1, 2], weights = [1, 0] }"),
        ["--x=1", "--x=2"]
    );
}

#[test]
fn a_bad_space_is_refused_at_its_place() {
    let ab = "[space]\na = { int = [-1000000, 1000000] }\nb = { uniform = [0, 1] }\nopt = ['adam', 'sgd']\n";
    for (study, cause, marked) in [
        (
            format!("{ab}x.expr = '1 - opts'"),
            "did you mean `opt`?",
            "opts",
        ),
        (format!("{ab}x.expr = '1 - opt'"), "`opt` is text", "opt"),
        (
            format!("{ab}x.expr = 'y + 1'\ny.expr = 'a + z'\nz.expr = 'y'"),
            "y -> z -> y",
            "z",
        ),
        (
            format!("{ab}x.expr = '1 / a'"),
            "`1 / a` divides by zero when a = 0",
            "'1 / a'",
        ),
        (format!("{ab}x.expr = 'a > 0'"), "`x` can be a boolean", "x"),
        (
            format!("{ab}x.expr = 'a'\ny = {{ value = 1, when.x = 1 }}"),
            "`x` is an `expr`",
            "x",
        ),
        (
            format!("{ab}x.expr = 'a'\n[[start]]\nx = 1"),
            "cannot be chosen",
            "x",
        ),
        (
            format!("{ab}x.expr = 'a * 2'\n[tasks.sets]\none = {{ a = 1 }}"),
            "`a` depends on the task",
            "a",
        ),
        (
            format!("{ab}norm = ['none', 'batch']\nx.expr = 'if(norm == none, 1, 2)'"),
            "`norm` is never none",
            "none",
        ),
        (
            format!("constraints = ['a * b']\n{ab}"),
            "must be true or false",
            "'a * b'",
        ),
        (
            format!("constraints = ['opt != \"sdg\"']\n{ab}"),
            "`opt` is never sdg",
            "\"sdg\"",
        ),
        (
            format!("constraints = ['a > 0', 'b < 1e-4']\n{ab}"),
            "the tightest is `b < 1e-4`",
            "'b < 1e-4'",
        ),
        (
            format!("constraints = ['a > 0']\n{ab}[[start]]\na = 0"),
            "this start breaks the constraint `a > 0`",
            "[[start]]",
        ),
        (
            format!("{ab}x = {{ choice = [1, 2], weights = [1] }}"),
            "1 weights for 2 values",
            "[1]",
        ),
        (
            format!("{ab}x = {{ choice = [1, 2], weights = [0, 0] }}"),
            "above zero",
            "[0, 0]",
        ),
        (
            format!("{ab}x = {{ int = [1, 2], weights = [1, 1] }}"),
            "needs `choice`",
            "weights",
        ),
        (
            format!("{ab}x = {{ sets = {{ s = {{}} }}, nullable = true }}"),
            "cannot be nullable",
            "nullable",
        ),
        (
            "metric.require = ['latency']".to_owned(),
            "must be true or false",
            "'latency'",
        ),
        (
            "metric.also.latency = 'low'".to_owned(),
            "`maximize` or `minimize`",
            "'low'",
        ),
    ] {
        let error = to_run(&format!("{SEARCH}{study}")).unwrap_err().to_string();
        let lines: Vec<&str> = error.lines().collect();
        let (line, marks) = lines
            .iter()
            .zip(&lines[1..])
            .find(|(_, next)| next.contains('^'))
            .unwrap();
        assert!(error.contains(cause), "{error}");
        assert_eq!(
            &line[marks.find('^').unwrap()..=marks.rfind('^').unwrap()],
            marked,
            "{error}"
        );
    }
    for (study, cause) in [
        (
            format!("{GRID}constraints = ['a > 5']\n[space]\na = [1, 2]"),
            "no cell of the grid",
        ),
        (
            format!(
                "{GRID}constraints = ['a > b']\n[space]\na.int = [1, 3333]\nb.int = [1, 3000]\nc = 1"
            ),
            "the limit is 8333333",
        ),
        (
            "command = 'train --a {a}'\ntrials = 1\nspace.a = { int = [1, 2], nullable = true }"
                .into(),
            "`command` cannot pass it",
        ),
        (
            format!("{SEARCH}space.a = {{ int = [1, 2], nullable = true, arg = '{{value}}' }}"),
            "would move the others",
        ),
    ] {
        assert!(
            to_run(&study).unwrap_err().to_string().contains(cause),
            "{cause}"
        );
    }
}

#[test]
fn only_an_edit_of_an_expr_makes_scores_incomparable() {
    let study = |top: &str, expr: &str, weights: &str| {
        search(&format!(
            "{top}\n[space]\na = {{ choice = [1, 2], weights = {weights} }}\nb.expr = '{expr}'"
        ))
    };
    let changes = |new: Spec| {
        let changes = new.changes_from(&study("", "a + 1", "[1, 1]"));
        changes
            .into_iter()
            .map(|change| (change.key, change.effect != Effect::Nothing))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        changes(study("", "a + 2", "[2, 2]")),
        [("space.b".to_owned(), true)]
    );
    let top = "constraints = ['a < 2']\nwarm_start = 'old.tune'\nmetric = { require = 'ms < 20', also.ms = 'min' }";
    let accepted = [
        "weights of a",
        "space.b",
        "constraints",
        "warm_start",
        "metric.require",
        "metric.also",
    ];
    let mut found = changes(study(top, "(a+1)", "[1, 2]"));
    found.sort_by_key(|(key, _)| accepted.iter().position(|each| each == key));
    assert_eq!(found, accepted.map(|key| (key.to_owned(), false)));
}

/// The mean of each parameter over allowed draws, in a space of `count` parameters of this form.
fn mean_draws(count: usize, form: &str, sign: &str, end: &str) -> Vec<f64> {
    use rand::{RngExt, SeedableRng};
    const DRAWS: usize = 40;
    let names: Vec<String> = (0..count).map(|number| format!("w{number}")).collect();
    let entries: String = names
        .iter()
        .map(|name| format!("{name} = {form}\n"))
        .collect();
    let constraint = names.join(sign) + end;
    let text =
        format!("{SEARCH}constraints = ['{constraint}']\n[space]\nfree = [0, 1, 2]\n{entries}");
    let space = to_run(&text)
        .unwrap_or_else(|error| panic!("{error}"))
        .space;
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let mut means = vec![0.0; count];
    for _ in 0..DRAWS {
        let point = space.draw_allowed(&mut || random.random(), &Params::new());
        let params = space.decode(&point.unwrap(), &Params::new());
        assert!(space.allows(&params));
        for (mean, name) in means.iter_mut().zip(&names) {
            *mean += params[name].as_f64().unwrap() / DRAWS as f64;
        }
    }
    means
}

#[test]
fn a_thin_part_of_a_space_is_drawn_from_evenly() {
    // Each of ten weights has the mean 1/11, and a mean of 40 has the deviation 0.013.
    for mean in mean_draws(10, "{ uniform = [0, 1] }", " + ", " <= 1") {
        assert!((mean - 1.0 / 11.0).abs() < 0.045, "{mean}");
    }
    // The k-th of eight ordered integers has the mean 100 k / 9, with a deviation of at most 2.5.
    for (mean, rank) in mean_draws(8, "{ int = [1, 99] }", " < ", "")
        .iter()
        .zip(1..)
    {
        assert!(
            (mean - 100.0 * f64::from(rank) / 9.0).abs() < 9.0,
            "{rank}: {mean}"
        );
    }
}

#[test]
fn expressions_with_huge_values_are_refused_before_any_is_worked_out() {
    let long = format!("text = '{}'\n", "x".repeat(900_000));
    let lists: String = (0..990)
        .map(|at| format!("l{at}.expr = '[a] * 1000'\n"))
        .collect();
    for space in [
        format!("{long}all.expr = '[{}]'", "text, ".repeat(30)),
        lists,
    ] {
        let text = format!("{SEARCH}args.lists = 'commas'\n[space]\na = [1, 2, 3]\n{space}");
        let refusal = to_run(&text).err().unwrap().to_string();
        assert!(refusal.contains("expressions can reach"), "{refusal:.300}");
    }
}
