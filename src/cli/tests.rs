use clap::{CommandFactory, Parser};

use super::{Cli, only_study, shorthand};

fn expanded(line: &str) -> Result<String, String> {
    let words = shorthand::expand(line.split(' ').map(Into::into).collect(), &Cli::command());
    words
        .map(|words| words.join(" ".as_ref()).to_string_lossy().into_owned())
        .map_err(|error| error.0)
}

#[test]
fn a_study_alone_is_run() {
    assert_eq!(
        expanded("tune a.toml --fresh").unwrap(),
        "tune run a.toml --fresh"
    );
    assert_eq!(
        expanded("tune --set trials=3 a.toml").unwrap(),
        "tune run --set trials=3 a.toml"
    );
    for unchanged in [
        "tune",
        "tune --help",
        "tune -V",
        "tune best a.toml",
        "tune help best",
    ] {
        assert_eq!(expanded(unchanged).unwrap(), unchanged);
    }
}

#[test]
fn a_mistyped_or_misplaced_command_is_named() {
    assert!(
        expanded("tune stauts a.toml")
            .unwrap_err()
            .contains("did you mean `tune status`?")
    );
    assert!(
        expanded("tune a.toml best")
            .unwrap_err()
            .contains("`tune best a.toml`")
    );
    assert!(expanded("tune zzz").unwrap_err().contains("tune --help"));
}

#[test]
fn a_study_that_is_left_out_is_filled_in() {
    let filled = |line: &str| {
        let words = line.split(' ').map(Into::into).collect();
        let words = only_study::fill_in(words, &mut Cli::command(), || Ok("only.toml".into()));
        words.unwrap().join(" ".as_ref())
    };
    for line in [
        "tune run only.toml",
        "tune run only.toml --set trials=3",
        "tune best only.toml --top 3",
        "tune show only.toml 3",
        "tune logs only.toml #3 --seed 1",
        "tune add only.toml lr=0.1 gamma=0.9",
        "tune table only.toml --rows lr",
    ] {
        assert_eq!(filled(&line.replace(" only.toml", "")), line);
        let named = line.replace("only", "other");
        assert_eq!(filled(&named), *named);
    }
    for unchanged in ["tune gpus", "tune best --help", "tune best 3", "tune init"] {
        assert_eq!(filled(unchanged), unchanged);
    }
}

#[test]
fn every_help_ends_with_examples_that_parse() {
    let cli = Cli::command();
    for command in cli.get_subcommands().chain([&cli]) {
        let help = command.clone().render_long_help().to_string();
        let examples = help
            .rsplit_once("\nExample")
            .unwrap_or_else(|| panic!("no example in:\n{help}"))
            .1;
        let lines: Vec<&str> = examples
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with("tune "))
            .collect();
        assert!(examples.contains("tune "), "{help}");
        for line in lines.into_iter().filter(|line| !line.contains('$')) {
            let words = shlex::split(line)
                .unwrap()
                .into_iter()
                .take_while(|word| !word.starts_with(['>', '|', '&']));
            let words = shorthand::expand(words.map(Into::into).collect(), &cli).unwrap();
            let words = only_study::fill_in(words, &mut Cli::command(), || Ok("a.toml".into()));
            assert!(Cli::try_parse_from(words.unwrap()).is_ok(), "{line}");
        }
    }
}

#[test]
fn the_manual_names_every_command_and_flag() {
    let manual = include_str!("../../docs/commands.md");
    for command in Cli::command().get_subcommands() {
        let heading = format!("\n## `tune {}", command.get_name());
        let section = manual
            .split_once(&heading)
            .unwrap_or_else(|| panic!("no{heading}"))
            .1;
        let section = section.split("\n## ").next().unwrap_or_default();
        for flag in command
            .get_arguments()
            .filter(|flag| !flag.is_hide_set())
            .filter_map(clap::Arg::get_long)
        {
            assert!(
                section.contains(&format!("--{flag}")),
                "no --{flag} under{heading}"
            );
        }
    }
}
