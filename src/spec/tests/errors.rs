use super::*;

#[track_caller]
fn refused(text: &str, overrides: &[&str], expected: &str) {
    let message = parse_with(text, overrides)
        .err()
        .unwrap_or_else(|| panic!("accepted: {text}"))
        .to_string();
    assert!(
        message.contains(expected),
        "wanted {expected:?} in\n{message}"
    );
    assert!(
        message.len() < 1500
            && !message.contains(|character: char| character.is_control() && character != '\n')
    );
}

#[test]
fn an_error_shows_the_line_the_cause_and_a_hint() {
    let error = parse_with(
        &format!("{SEARCH}\n[space]\nlr = {{ log_uniform = [0, 0.1] }}\n"),
        &[],
    )
    .unwrap_err();
    let expected = "\
error: `lr` is log-uniform, so its lower bound must be above zero
 --> study.toml:5:23
  |
5 | lr = { log_uniform = [0, 0.1] }
  |                       ^
  |
  = hint: try 1e-6, or use `uniform`";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn mistakes_in_tables() {
    for (rest, expected) in [
        ("trails = 3", "did you mean `trials`?"),
        ("timeout = 3", "belongs in `[run]`"),
        ("[run]\ntarget = 3", "above the first table"),
        ("kind = 'asha'", "belongs in `[sampler]` or `[pruner]`"),
        ("[pruner]\nstep = 3", "did you mean `max_step`?"),
        ("[prunner]", "did you mean `pruner`?"),
        (
            "[resources]\nruns-per-gpu = 2",
            "did you mean `runs_per_gpu`?",
        ),
        ("[resources]\ngpus = 2", "a count or an index"),
        ("[resources]\ngpus = [0, 0]", "listed twice"),
        ("[resources]\ngpus = [0]\ngpus_per_run = 2", "lists only 1"),
        ("[resources]\nparallel = 0", "at least 1"),
        ("[resources]\nidle = { memory = 200 }", "percentage"),
        ("seeds = 3", "must be a table"),
        ("direction = 'maximze'", "did you mean \"maximize\"?"),
        ("time_limit = '5M'", "minutes or months"),
        ("time_limit = -1", "must be a duration"),
        ("target = nan", "finite"),
        ("[grid]", "no effect in a search"),
        ("[pruner]\nkind = 'asha'", "needs `max_step`"),
        ("[pruner]\nmax_step = 5\nmin_step = 6", "above `max_step`"),
        (
            "[pruner]\nmax_step = 5\nreduction_factor = 2.5",
            "whole number",
        ),
        ("[metric]\npattern = '(?<reward>'", "not a valid regex"),
        ("[metric]\npattern = '(.*)'", "no group named `reward`"),
        (
            "[metric]\npattern = '(?<reward>.)'\ntensorboard = 'x'",
            "not both",
        ),
        ("[pruner]\nmax_step = 0", "above zero"),
        (
            "[pruner]\nmax_step = 0.5\nmin_step = 0.75",
            "above `max_step`",
        ),
        ("[metric]\nstep_pattern = '(?<step>.)'", "needs `pattern`"),
        (
            "[metric]\npattern = '(?<reward>.)'\nstep_pattern = '(.)'",
            "no group named `step`",
        ),
        ("[metric]\nfile = 'a.csv'", "needs `reward`"),
        ("[metric]\nreward = 'loss'", "needs `file`"),
        (
            "[metric]\npattern = '(?<reward>.)'\nstep = 'epoch'",
            "use `step_pattern`",
        ),
        (
            "[metric]\nfile = 'a.csv'\nreward = 'r'\ntensorboard = 'x'",
            "not both",
        ),
        (
            "[metric]\nfile = '../a.csv'\nreward = 'r'",
            "outside the run's folder",
        ),
        (
            "[metric]\nfile = '{tune.seed}.csv'\nreward = 'r'",
            "no placeholders",
        ),
        ("[metric]\nfile = '[a'\nreward = 'r'", "not a valid glob"),
        ("[metric]\nrepeats = 'lats'", "did you mean \"last\"?"),
        ("[confirm]\nbaseline = true", "needs a `[[start]]`"),
        ("[confirm]\nmax_step = 9", "no run is given {tune.max_step}"),
        (
            "target = 0.9\n[tasks]\nvalues = ['a', 'b']\nrange.a = [0, 1]",
            "`b` has no `range`",
        ),
        ("[tasks]", "needs `values` or `sets`"),
        ("[tasks]\nvalues = []", "empty list"),
        ("[tasks]\nvalues = [1, '1']", "listed twice"),
        ("[tasks]\nvalues = [[1]]", "one of `sets`"),
        ("[tasks]\nvalues = ['a']\nsets.b = {}", "not both"),
        (
            "[tasks]\nvalues = ['hopper']\nrange.hoper = [0, 1]",
            "did you mean `hopper`?",
        ),
        (
            "[tasks]\nvalues = ['a']\nrange.a = [1, 1]",
            "below the second",
        ),
        ("[tasks]\nvalues = ['a']\nrange.a = 1", "two scores"),
        (
            "[tasks]\nvalues = ['a']\n[space]\ntask = 1",
            "carries the task",
        ),
        (
            "[tasks]\nname = 'seed'\nvalues = [1]\n[seeds]",
            "carries each run's seed",
        ),
        ("[tasks]\nsets.a.task = 1", "both a member and a choice"),
        ("[tasks]\nsets.a.max_step = 'long'", "must be a number"),
        ("[tasks]\nsets.a.on = true", "set `bools`"),
        (
            "[tasks]\nsets = { a = { x = 1 }, b = {} }\n[env]\nX = '{x}'",
            "absent from some",
        ),
        (
            "[tasks]\nsets = { a = { max_step = 1 }, b = {} }\n[env]\nX = '{tune.max_step}'",
            "needs `[pruner] max_step`",
        ),
        ("[seeds]\ncount = 'many'", "a whole number or \"auto\""),
        ("[seeds]\nvalues = [1, 1]", "listed twice"),
        ("[seeds]\ncount = 1e12", "limit of 100000"),
        ("[seeds]\n[space]\nseed = 1", "cannot be in `[space]`"),
        ("[ssh]\nhosts = ['-oProxyCommand=x']", "starts with `-`"),
        ("[ssh]\nhosts = []", "needs `hosts`"),
        ("[ssh]\nhosts = ['a', { name = 'a' }]", "listed twice"),
        ("[ssh]\nhosts = ['a']\n[slurm]", "not both"),
        ("[env]\nCUDA_VISIBLE_DEVICES = 1", "[resources] gpus"),
        ("[env]\nA = [1]", "must be a string"),
        ("[args]\nstyle = 'argparse'", "a template with {value}"),
    ] {
        refused(&format!("{SEARCH}{rest}"), &[], expected);
    }
    refused(GRID, &["seeds.count=auto"], "cannot be \"auto\"");
    refused("", &[], "no `command`");
    refused("command = 'x'", &[], "needs `trials` or `time_limit`");
    refused(
        "command = 'x'\n[space]\ntrials = 5",
        &[],
        "move it above the first table",
    );
    for (rest, expected) in [
        ("trials = 4", "no `trials`"),
        ("[pruner]", "no `[pruner]`"),
        ("[[start]]", "`[[start]]`"),
    ] {
        refused(&format!("{GRID}{rest}"), &[], expected);
    }
}

#[test]
fn mistakes_in_the_space() {
    for (entries, expected) in [
        ("lr = [0.1, 0.2]", "could be a range"),
        (
            "lr = { loguniform = [1, 2] }",
            "did you mean `log_uniform`?",
        ),
        ("optim.lr = { uniform = [1, 2] }", "\"optim.lr\""),
        ("a.b.c = 1", "\"a.b.c\""),
        ("optim.step = 1", "\"optim.step\""),
        ("m = { sets = { a = { optim.lr = 1 } } }", "\"optim.lr\""),
        (
            "lr = { uniform = [1, 2], stpe = 1 }",
            "did you mean `step`?",
        ),
        ("lr = { uniform = [2, 1] }", "above its upper bound"),
        ("lr = { uniform = [1, 2, 3] }", "two bounds"),
        ("lr = { uniform = [0, 1], int = [0, 1] }", "not both"),
        ("lr = { uniform = [0, 1], step = 0 }", "above zero"),
        ("lr = { uniform = [0, 1], step = 1e-300 }", "too small"),
        ("lr = { choice = [1], points = 2 }", "needs a range"),
        ("n = { int = [0.5, 2] }", "whole number"),
        ("n = []", "empty list"),
        ("c = { glob = '*.json' }", "no path matches"),
        (
            "a = ['x']\nb = { value = 1, when = { aa = 'x' } }",
            "did you mean `a`?",
        ),
        (
            "a = ['x']\nb = { value = 1, when = { a = 'y' } }",
            "`a` is never y",
        ),
        (
            "a = { choice = [1], when = { b = 1 } }\nb = { choice = [1], when = { a = 1 } }",
            "circle",
        ),
        (
            "a = { uniform = [0, 1] }\n[[start]]\na = 2",
            "outside the space",
        ),
        ("rate = 1\n[[start]]\nrat = 1", "did you mean `rate`?"),
        (
            "a = ['x', 'y']\nb = { value = 1, when = { a = 'y' } }\n[[start]]\na = 'x'\nb = 1",
            "absent when",
        ),
        ("fast = [true, false]", "set `bools`"),
        ("layers = { value = [1, 2] }", "set `lists`"),
        (
            "tags = { value = ['a,b'], lists = 'commas' }",
            "holds a comma",
        ),
        ("n = { value = 1, arg = '--n' }", "has no {value}"),
        ("a = '{b}'\nb = '{a}'", "mentions itself"),
        (
            "a = ['x', 'y']\nb = { value = 1, when = { a = 'y' } }\nc = '{b}'",
            "absent from some trials",
        ),
        (
            "m = { sets = { a = { x = 1 }, b = {} } }\nc = '{x}'",
            "absent from some trials",
        ),
    ] {
        refused(&format!("{SEARCH}[space]\n{entries}"), &[], expected);
    }
    refused(
        &format!("{GRID}[space]\nlr = {{ uniform = [0, 1] }}"),
        &[],
        "points = 5",
    );
}

#[test]
fn mistakes_in_the_command() {
    for (command, shell, expected) in [
        ("a && b", false, "shell = true"),
        ("a|b", false, "shell syntax `|`"),
        ("a > log", false, "shell syntax `>`"),
        ("a $(date)", false, "shell syntax `$(`"),
        ("X=1 a", false, "[env]"),
        ("sh -c 'a'", false, "would swallow"),
        (
            "srun /bin/bash -euo pipefail -c 'a'",
            false,
            "would swallow",
        ),
        ("sh -c 'a {tune.args}'", false, "a word of its own"),
        ("a 'b", false, "never closed"),
        ("a --name “b c”", false, "curly quote"),
        ("a –fast", false, "long dash"),
        ("a\u{A0}b", false, "no-break space"),
        ("a {nmae}", false, "did you mean {name}?"),
        ("a {dir}", false, "did you mean {tune.dir}?"),
        ("a {tune.gpu}", false, "mask"),
        ("a {tune.max_step}", false, "max_step"),
        ("a &", true, "{tune.args}"),
        ("a # last", true, "{tune.args}"),
        ("for i in 1; do a; done", true, "{tune.args}"),
        ("a `b {name}`", true, "in backquotes"),
        ("a $((1 + {name}))", true, "cannot be quoted safely"),
        ("a \"$(case b in b) c {name};; esac)\"", true, "`case`"),
        ("a <<END\n{name}\nEND", true, "here-document"),
    ] {
        let command = toml::Value::from(command);
        refused(
            &format!("command = {command}\nshell = {shell}\ntrials = 1\n[space]\nname = 'x'"),
            &[],
            expected,
        );
    }
}

#[test]
fn text_that_is_not_toml() {
    for (text, expected) in [
        ("# sweep\ncommand: train\n", "looks like YAML"),
        ("{\"command\": 1}", "looks like JSON"),
        ("command = python train.py", "need quotes"),
        ("shell = True", "`true` and `false`"),
        ("command = \"a\\d\"", "single quotes"),
        ("command = “a", "curly quotes"),
        ("trials = 1\ntrials = 2", "only once"),
        ("[space]\nα = 1", "needs quotes"),
        ("command = 'caf\u{FFFD}'", "UTF-8"),
        ("command = '\u{1B}[2J'", "not valid TOML"),
    ] {
        refused(text, &[], expected);
    }
    assert!(
        decode("model.pt", b"PK\x03\x04\0\0\x08")
            .unwrap_err()
            .to_string()
            .contains("binary file")
    );
}

#[test]
fn an_error_in_an_override_names_the_flag() {
    refused(SEARCH, &["pruner.knd=asha"], "--set pruner.knd=asha");
    refused(SEARCH, &["trials=many"], "--set trials=many");
    refused(SEARCH, &["trials"], "KEY=VALUE");
    refused(SEARCH, &["trials.x=1"], "not a table");
    refused(SEARCH, &["space.a=[x, y]"], "not valid TOML");
}

#[test]
fn text_that_placeholders_would_multiply_is_refused_before_it_is_made() {
    let to_run = |text: &str| {
        Spec::parse_to_run(&Source {
            text: text.into(),
            ..Source::default()
        })
    };
    let (long, many) = (format!("'{}'", "x".repeat(100_000)), "{a}".repeat(250));
    let more = |value: &str| {
        (0..200)
            .map(|number| format!("c{number} = {value}\n"))
            .collect::<String>()
    };
    for text in [
        format!(
            "{SEARCH}[space]\na = {long}\nb = '{many}'\n{}",
            more("'{b}'")
        ),
        format!("{SEARCH}[space]\na = ['short', {long}]\n[env]\nA = '{many}'"),
        format!(
            "{SEARCH}[space]\na = {long}\n{}[args]\nstyle = '{{a}}{{value}}'",
            more("1")
        ),
        format!(
            "{SEARCH}[space]\na = {long}\nl = {{ value = {:?}, lists = 'repeat', arg = '{{a}}{{value}}' }}",
            [1; 200]
        ),
        format!("{SEARCH}[tasks]\nsets.t = {{ a = {long} }}\n[run]\nprepare = 'get {many}'"),
        format!(
            "command = 't{}'\nshell = true\ntrials = 1\n[space]\na = {long}",
            " {tune.args}".repeat(200)
        ),
    ] {
        let message = to_run(&text).unwrap_err().to_string();
        assert!(
            message.contains("the limit is 16 MiB") && message.len() < 500,
            "{message}"
        );
        assert!(
            parse_with(&text, &[]).is_ok(),
            "a stored study must still open"
        );
    }
    assert!(to_run(&format!("{SEARCH}[space]\na = {long}\nb = '{{a}}{{a}}'")).is_ok());
}

#[test]
fn limits_are_refused_briefly() {
    let axes = |count| {
        (0..count)
            .map(|axis| format!("p{axis} = {{ int = [0, 9] }}\n"))
            .collect::<String>()
    };
    refused(
        &format!("{GRID}[space]\n{}", axes(12)),
        &[],
        "1000000000000 cells",
    );
    refused(
        &format!("{GRID}[space]\n{}", axes(40)),
        &[],
        "about 1e40 cells",
    );
    refused(
        &format!("{GRID}[space]\n{}[seeds]\ncount = 1000", axes(6)),
        &[],
        "1000000000 runs",
    );
    refused(
        &format!("{SEARCH}[space]\n{}", axes(1001)),
        &[],
        "the limit is 1000",
    );
    let points = |name| format!("{name} = {{ int = [1, 1e6], points = 6e5 }}\n");
    refused(
        &format!("{SEARCH}[space]\n{}{}", points("a"), points("b")),
        &[],
        "limit is 1000000 in all",
    );
    for depth in [20, 100_000] {
        refused(
            &format!(
                "{SEARCH}[space]\na = {}{}",
                "[".repeat(depth),
                "]".repeat(depth)
            ),
            &[],
            "limit is 16 levels",
        );
        refused(
            &format!("{SEARCH}[space]\n{}a = 1", "a.".repeat(depth)),
            &[],
            "limit is 16 levels",
        );
    }
    refused(&format!("{SEARCH}#{}", "x".repeat(1 << 20)), &[], "1 MiB");
    refused(
        &format!("{SEARCH}{} = 1", "x".repeat(100_000)),
        &[],
        "unknown key",
    );
}
