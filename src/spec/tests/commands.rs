use super::*;
use crate::wire::Param;

fn cells(command: &str, rest: &str) -> Vec<Launch> {
    let spec = spec(&format!("command = {command:?}\nmode = 'grid'\n{rest}"));
    let grid = spec.space.grid().unwrap();
    (0..grid.cells())
        .map(|index| launch(&spec, &grid.cell(index)))
        .collect()
}

/// Each cell's words, parted by `|`.
fn lines(command: &str, rest: &str) -> Vec<String> {
    cells(command, rest)
        .iter()
        .map(|launch| argv(launch).join("|"))
        .collect()
}

fn script(command: &str, space: &str) -> String {
    argv(&cells(command, &format!("shell = true\n[space]\n{space}"))[0])
        .pop()
        .unwrap()
}

#[test]
fn numbers_are_plain_decimals() {
    let space =
        "[space]\na = 1e6\nb = 1e-5\nc = -3.0\nd = { uniform = [2, 2], step = 1 }\ne = 2.5e3";
    assert_eq!(
        lines("t", space),
        ["t|--a=1000000|--b=0.00001|--c=-3.0|--d=2.0|--e=2500"]
    );
}

#[test]
fn what_the_command_passes_whole_is_not_passed_twice() {
    let space = "[space]\nconfig = { glob = '*.yaml' }\nlr = 1\nn = 2\n[seeds]";
    assert_eq!(
        lines("t {config} --rate={lr} run-{n}", space)[1],
        "t|b c.yaml|--rate=1|run-2|--n=2|--seed=2"
    );
    assert_eq!(
        lines("t {tune.args} -s {tune.seed} -- {n}", space)[0],
        "t|--config=a.yaml|--lr=1|-s|2|--|2"
    );
}

#[test]
fn other_braces_are_left_alone_and_values_are_not_filled() {
    let line = lines(
        r#"t '{"a":{"b":{n}}}' ${HOME} {{n}} {} {a,b} {tune.run}/{tune.trial}"#,
        "[space]\nn = 1\nc = ['{n}']",
    );
    assert_eq!(
        line,
        [r#"t|{"a":{"b":1}}|${HOME}|{n}|{}|{a,b}|9/4|--n=1|--c={n}"#]
    );
}

#[test]
fn booleans_and_lists_in_each_spelling() {
    let spelled = |style: &str, keys: &str, values: &str| {
        lines(
            "t",
            &format!("[args]\nstyle = '{style}'\n{keys}\n[space]\nx = {values}"),
        )
    };
    for style in ["--{name}={value}", "--{name} {value}"] {
        assert_eq!(
            spelled(style, "bools = 'flag'", "[true, false]"),
            ["t|--x", "t"]
        );
        assert_eq!(
            spelled(style, "bools = 'no-flag'", "[true, false]"),
            ["t|--x", "t|--no-x"]
        );
        assert_eq!(
            spelled(style, "lists = 'words'", "[[64, 'a b'], []]"),
            ["t|--x|64|a b", "t|--x"]
        );
    }
    assert_eq!(
        spelled("-{name} {value}", "bools = 'value'", "[true]"),
        ["t|-x|true"]
    );
    assert_eq!(
        spelled("--{name}={value}", "lists = 'commas'", "[[1, 2]]"),
        ["t|--x=1,2"]
    );
    assert_eq!(
        spelled("--{name}={value}", "lists = 'brackets'", "[[1, ['a']]]"),
        [r#"t|--x=[1,["a"]]"#]
    );
    assert_eq!(
        spelled("-{name} {value}", "lists = 'repeat'", "[[1, 2]]"),
        ["t|-x|1|-x|2"]
    );
    assert_eq!(
        spelled("{value}", "lists = 'words'", "[['-a', 1]]"),
        ["t|-a|1"]
    );
    assert_eq!(
        spelled("none", "", "{ choice = [true, false], arg = '--fast' }"),
        ["t|--fast", "t"]
    );
    assert_eq!(
        spelled(
            "none",
            "",
            "{ choice = [false], arg = '--fast', bools = 'no-flag' }"
        ),
        ["t|--no-fast"]
    );
    assert_eq!(
        lines(
            "t {x} end",
            "[space]\nx = { value = ['-a', 1], lists = 'words' }"
        ),
        ["t|-a|1|end"]
    );
}

#[test]
fn later_sets_override_and_their_names_only_label() {
    let space = "[space]\ntask = { sets = { hop = { env = 'Hop', lr = 1 } } }\n\
                 group = { sets = { base = {}, fast = { lr = 2, out = '{tune.dir}/{task}' } } }\nlog = '{group}'";
    assert_eq!(
        lines("t", space),
        [
            "t|--env=Hop|--lr=1|--log=base",
            "t|--env=Hop|--lr=2|--out=/my study/4/hop|--log=fast"
        ]
    );
}

#[test]
fn a_condition_leaves_a_parameter_out() {
    let space = "[space]\nm = { choice = [1, 2], when = { o = ['sgd'] } }\no = ['adam', 'sgd']";
    assert_eq!(
        lines("t", space),
        ["t|--o=adam", "t|--m=1|--o=sgd", "t|--m=2|--o=sgd"]
    );
}

#[test]
fn params_json_holds_what_is_passed_as_parameters() {
    let rest = "[args]\nstyle = 'none'\n[seeds]\nname = 'train_seed'\n[space]\nm = { sets = { a = { on = true } } }\n\
                hidden = { value = [1], arg = '' }\nout = '{tune.dir}/{m}'";
    let launch = cells("t", rest).remove(0);
    let entry = |(name, param): (&String, &Param)| match param {
        Param::Json(value) => format!("{name}={value}"),
        Param::Text(text) => format!("{name}={:?}", fill(text)),
    };
    let entries: Vec<_> = launch.params.iter().map(entry).collect();
    assert_eq!(
        entries,
        [
            "on=true",
            "hidden=[1]",
            "out=\"/my study/4/a\"",
            "train_seed=2"
        ]
    );
    assert_eq!(argv(&launch), ["t"]);
}

#[test]
fn filled_params_show_constants_as_the_run_got_them() {
    let spec = search(
        "[space]\nlr = 0.5\nname = 'run-{lr}'\nm = { sets = { a = { out = '{tune.dir}/{m}' } } }\nc = ['{lr}']",
    );
    let params = spec.space.decode(&[], &Params::new());
    let run = RunFacts {
        steps: Default::default(),
        trial: 0,
        run: 0,
        seed: 0,
        confirming: true,
        task: None,
        folder: "",
        params: &params,
    };
    let filled =
        serde_json::to_string(&spec.filled_params(run, &|_| "/dir".into(), false)).unwrap();
    assert_eq!(
        filled,
        r#"{"lr":0.5,"name":"run-0.5","m":"a","out":"/dir/a","c":"{lr}"}"#
    );
}

#[test]
fn only_a_confirmation_passes_the_seed_of_a_study_without_seeds() {
    let passed = |rest: &str, confirming| {
        let spec = search(rest);
        let params = spec.space.decode(&[], &Params::new());
        argv(&spec.launch(RunFacts {
            steps: Default::default(),
            trial: 0,
            run: 0,
            seed: 7,
            confirming,
            task: None,
            folder: "",
            params: &params,
        }))
        .join(" ")
    };
    assert_eq!(
        [passed("", false), passed("", true)],
        ["train", "train --seed=7"]
    );
    assert_eq!(passed("[confirm]", false), "train --seed=7");
    assert_eq!(passed("[seeds]\nname = ''", true), "train");
    assert_eq!(
        [false, true].map(|confirming| passed("[space]\nseed = 1", confirming)),
        ["train --seed=1", "train --seed=7"]
    );
}

#[test]
fn hydra_gets_quoted_text_and_bare_numbers() {
    let rest = "[args]\nstyle = 'hydra'\n[space]\n'a.b' = 'x,y=z'\nn = '7'\nl = { value = [1, 'p q', true] }\n\
                w = 'adam'\njob = '{tune.run}'\nport = '{tune.port}'\nnew = { value = 'null', arg = '+{name}={value}' }\n\
                raw = { value = '${a.b}', quote = false }";
    let expected = "t|name='x,y=z'|n='7'|l=[1,'p q',true]|w=adam|job=9|port=29500|+new='null'|raw=${a.b}|\
                    hydra.run.dir='/my study/4'";
    assert_eq!(lines("t name={a.b}", rest), [expected]);
}

#[test]
fn a_script_gets_each_value_as_one_piece_of_text() {
    let space = "x = \"a 'b\"\nn = 3";
    assert_eq!(script("cd y && t", space), r#"cd y && t "--x=a 'b" --n=3"#);
    assert_eq!(
        script("t {x} \"<{x}>\" '<{x}>' \"{n}\"", space),
        r#"t "a 'b" "<""a 'b"">" '<'"a 'b"'>' "3""#
    );
    assert_eq!(
        script(
            "# it's {x}\nt \"$(u {x})\" $(({n} + 1)) {tune.args} | v",
            "x = ';'\nn = 3"
        ),
        "# it's {x}\nt \"$(u ';')\" $((3 + 1)) '--x=;' --n=3 | v"
    );
    assert_eq!(
        script("t $A{n} \"$A{n}\" $(u {n} v)", "n = 3"),
        r#"t $A""3 "$A""3" $(u 3 v) --n=3"#
    );
    assert_eq!(script("t {tune.dir}/log\n", ""), "t '/my study/4'/log");
}

#[test]
fn a_shell_that_hands_its_arguments_on_is_allowed() {
    assert_eq!(
        lines(r#"sh -c 'run "$@"' sh"#, "[space]\nn = 1"),
        [r#"sh|-c|run "$@"|sh|--n=1"#]
    );
    assert_eq!(
        lines("sh -c 'run {n}'", "[space]\nn = 1\n[args]\nstyle = 'none'"),
        ["sh|-c|run 1"]
    );
}

#[test]
fn the_environment_prepare_and_workdir_are_filled() {
    let rest = "[space]\nc = { glob = '*.yaml' }\ntask = 'a b'\n[env]\nN = 1e3\nON = true\nT = '{task}!'\n\
                [run]\nprepare = 'get {task}'\nworkdir = '{tune.dir}'";
    let launch = cells("t", rest).remove(0);
    assert_eq!(
        launch.env.values().map(fill).collect::<Vec<_>>(),
        ["1000", "true", "a b!"]
    );
    assert_eq!(
        launch
            .prepare
            .iter()
            .flatten()
            .map(fill)
            .collect::<Vec<_>>(),
        ["get", "a b"]
    );
    assert_eq!(
        launch.workdir.as_ref().map(fill).as_deref(),
        Some("/my study/4")
    );
    assert_eq!(argv(&launch)[1], "--c=<Root>/a.yaml");
}

#[test]
fn a_trial_from_an_earlier_version_still_has_a_command() {
    let spec = spec("command = 't {new}'\ntrials = 1\n[space]\nnew = { int = [1, 3] }\nout = 'x'");
    let old: Params =
        serde_json::from_str(r#"{"on": true, "l": [1], "out": "{out}{out}{gone}"}"#).unwrap();
    assert_eq!(
        argv(&launch(&spec, &old))[..4],
        ["t", "2", "--on=true", "--l=[1]"]
    );
}
