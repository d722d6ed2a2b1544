use std::time::Duration;

use super::*;
use crate::primitives::Repeats;
use crate::space::{Domain, Value};
use crate::wire::{Gpus, ReportSource};

const CLEAN: &str = r#"command = "python train.py --name 'a b'"
trials = 1000000
direction = "minimize"
time_limit = "1h 30m"
[space]
lr = { log_uniform = [0.0001, 0.1] } # the rate
shift = { int = [-5, 5] }
"#;

#[test]
fn files_as_people_save_them_mean_the_same() {
    let utf_16 = |text: &str, unit: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(unit).collect::<Vec<u8>>()
    };
    let with = |old, new| CLEAN.replace(old, new).into_bytes();
    let (marked, latin) = (
        format!("\u{FEFF}{CLEAN}"),
        [b"# caf\xE9\n", CLEAN.as_bytes()].concat(),
    );
    let variants = [
        utf_16(&marked.replace('\n', "\r\n"), u16::to_le_bytes),
        utf_16(&marked, u16::to_be_bytes),
        marked.clone().into_bytes(),
        latin,
        format!("```toml\n{CLEAN}```\n").into_bytes(),
        with("\n", "\r\n"),
        with("\n", "\r"),
        with(" = ", "\t=\t"),
        with(" = ", "\u{A0}=\u{A0}"),
        with("\"minimize\"", "“minimize”"),
        with("\"minimize\"", "‘Minimise’"),
        with("minimize", "MIN"),
        with("-5", "−5"),
        with("1000000", "1e6"),
        with("1000000", "1_000_000"),
        with("1000000", "\"1e6\""),
        with("0.0001", "\"1e-4\""),
        with("\"1h 30m\"", "5400"),
        with("1h 30m", "1.5 hours"),
        with("1h 30m", "01:30:00"),
        with(
            "\"python train.py --name 'a b'\"",
            "['python', 'train.py', '--name', 'a b']",
        ),
    ];
    for (number, bytes) in variants.iter().enumerate() {
        assert_eq!(
            spec(&decode("study.toml", bytes).unwrap()),
            spec(CLEAN),
            "variant {number}"
        );
    }
}

#[test]
fn text_in_straight_quotes_is_never_tidied() {
    let text = "“it’s” − #\u{A0}1";
    for quote in ["\"", "'", "\"\"\"", "'''"] {
        let spec = search(&format!("[space]\nnote = {quote}{text}{quote}"));
        assert_eq!(
            spec.space.parameters[0].domain,
            Domain::Constant(Value::Text(text.into()))
        );
    }
}

#[test]
fn defaults() {
    let spec = search("");
    assert_eq!(
        (spec.mode, spec.direction, spec.sampler),
        (Mode::Search, Direction::Maximize, SamplerKind::Auto)
    );
    assert_eq!(
        (spec.pruner, spec.confirm, spec.hosts),
        (None, None, Hosts::Here)
    );
    assert_eq!(
        (spec.run.grace, spec.run.abort_after),
        (Duration::from_secs(10), 5)
    );
    assert_eq!(
        search("[confirm]").confirm,
        Some(Confirm {
            top: 3,
            seeds: 5,
            baseline: false,
            max_step: None
        })
    );
    let unpruned = search("[pruner]\nkind = 'none'\nmax_step = 1e3");
    assert_eq!(
        (unpruned.pruner, unpruned.max_step),
        (None, Some(1000.into()))
    );
}

#[test]
fn report_sources_steps_and_automatic_seeds() {
    let file =
        search("[metric]\nfile = '{tune.dir}/**/m.csv'\nreward = 'val/loss'\nstep = 'epoch'\nrepeats = 'Last'").metric;
    let source = ReportSource::File {
        glob: "**/m.csv".into(),
        reward: "val/loss".into(),
        step: Some("epoch".into()),
    };
    assert_eq!((file.source, file.repeats), (source, Repeats::Last));
    let printed = search("[metric]\npattern = '(?<reward>.)'\nstep_pattern = '(?<step>.)'")
        .metric
        .source;
    assert_eq!(
        printed,
        ReportSource::Pattern {
            pattern: "(?<reward>.)".into(),
            step_pattern: Some("(?<step>.)".into())
        }
    );

    let pruner = search("[pruner]\nmin_step = 0.5\nmax_step = 9007199254740993")
        .pruner
        .unwrap();
    assert_eq!(
        (pruner.min_step, pruner.max_step),
        ("0.5".parse().ok(), 9007199254740993.into())
    );

    let auto = search("[seeds]\ncount = 'auto'");
    assert_eq!(
        auto.seeds,
        Seeds {
            values: None,
            distinct: false,
            auto: true
        }
    );
    assert_eq!(argv(&launch(&auto, &Params::new())), ["train", "--seed=2"]);
}

#[test]
fn parameters_keep_the_order_of_the_file_also_under_headers() {
    let spec = search(
        "[space]\nz = 1\n[space.m.sets.big]\ny = 1\nb = 2\n[space.a]\nint = [1, 2]\n[space.m.sets.a]\n",
    );
    assert_eq!(
        spec.space
            .decode(&[0.0, 0.0], &Params::new())
            .keys()
            .collect::<Vec<_>>(),
        ["z", "m", "y", "b", "a"]
    );
}

#[test]
fn overrides_take_toml_or_bare_text_and_create_tables() {
    let text = format!("{SEARCH}[space]\n'optim.lr' = 1\nwidth = 2");
    let overrides = [
        "trials=1e2",
        "trials=7",
        "pruner.kind=asha",
        "pruner.max_step=81",
        "space.optim.lr={ uniform = [0, 1] }",
        "space.\"a.b=c\"=x=y",
        "command={tune.root}/train --fast",
        "args.style={name}={value}",
        "resources.gpus=0,2",
        "dir=2024",
    ];
    let spec = parse_with(&text, &overrides).unwrap();
    assert_eq!((spec.trials, spec.dir.as_deref()), (Some(7), Some("2024")));
    assert_eq!(
        spec.pruner
            .as_ref()
            .map(|pruner| (pruner.kind, pruner.max_step)),
        Some((PrunerKind::Asha, 81.into()))
    );
    assert_eq!(
        spec.resources.gpus,
        Gpus::Listed(vec!["0".into(), "2".into()])
    );
    let launch = launch(&spec, &spec.space.decode(&[1.0], &Params::new()));
    assert_eq!(
        argv(&launch),
        [
            "<Root>/train",
            "--fast",
            "optim.lr=1.0",
            "width=2",
            "a.b=c=x=y"
        ]
    );
}

#[test]
fn a_start_takes_the_type_of_its_range_and_the_choice_that_it_rests_on() {
    let spec = search(
        "[space]\noptimizer = ['adam', 'sgd']\nmomentum = { uniform = [0, 1], when = { optimizer = 'sgd' } }\n\
         n = { int = [1, 9] }\n[[start]]\nmomentum = 1\n[[start]]\nn = 3.0",
    );
    let starts = serde_json::to_string(&spec.starts).unwrap();
    assert_eq!(starts, r#"[{"momentum":1.0,"optimizer":"sgd"},{"n":3}]"#);
}

#[test]
fn hosts_inherit_what_they_do_not_set() {
    let spec = search(
        "[resources]\nruns_per_gpu = 2\n[ssh]\nworkdir = '~/rl'\nsetup = ['a', 'b']\n\
         hosts = ['one', { name = 'two', runs_per_gpu = 8, workdir = '/rl' }, 'local']",
    );
    let Hosts::Ssh(ssh) = spec.hosts else {
        panic!()
    };
    let seen: Vec<_> = ssh
        .hosts
        .iter()
        .map(|host| {
            (
                host.workdir.as_deref(),
                host.setup.as_deref(),
                host.resources.runs_per_gpu,
            )
        })
        .collect();
    assert_eq!(
        seen,
        [
            (Some("~/rl"), Some("a\nb"), Some(2)),
            (Some("/rl"), Some("a\nb"), Some(8)),
            (None, None, Some(2))
        ]
    );
}

#[test]
fn dir_is_read_past_other_errors() {
    let dir = |text: &str| {
        Source {
            text: text.into(),
            ..Source::default()
        }
        .dir()
    };
    assert_eq!(
        dir("command = 'x'\ntrails = nan\ndir = 'out'\n[space]\nlr = [1,")
            .unwrap()
            .as_deref(),
        Some("out")
    );
    assert_eq!(dir("command = 'x'\n[space\n").unwrap(), None);
    assert!(dir("command = 'x'\ndir = 'out").is_err());
    assert!(dir("command: x").is_err());
}

#[test]
fn the_file_that_init_writes_is_valid_also_with_every_setting_uncommented() {
    let text = include_str!("../../cli/init.toml");
    assert_eq!(spec(text).space.parameters.len(), 3);
    let is_setting = |line: &&str| {
        line.starts_with('[')
            || line
                .split(" = ")
                .next()
                .is_some_and(|key| !key.contains(' '))
    };
    let lines: Vec<_> = text
        .lines()
        .map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line))
        .collect();
    let full = spec(&lines.join("\n"));
    assert!(full.pruner.is_some() && full.starts.len() == 1 && full.run.timeout.is_some());
}
