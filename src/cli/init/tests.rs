use super::draft::Draft;
use super::length::StepsSeen;
use crate::cli::script_help::{Help, Style};
use crate::spec::{Source, Spec};

const SHELL_HELP: &str = "\
usage: train [-lr RATE]
             --needed X
  -lr RATE        the rate (default 0.01), which
                  --other does not change
  -seed N
      --epochs N  [default: 20]
  --max-steps N   (default: -1)
  --step-size N   epochs between drops of the rate (default: 7)
  --gamma G       their factor (default: 0.1)
  --fast          default: False
  --api-key KEY   (default: abcdef)
";

fn draft(command: &str) -> Draft {
    let command = Vec::from_iter(command.split(' ').map(str::to_owned));
    Draft::new(&command, Help::parse(SHELL_HELP))
}

fn spec(text: String) -> Spec {
    let source = Source {
        text,
        ..Source::default()
    };
    Spec::parse_to_run(&source).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn a_help_of_no_known_parser_is_followed_in_its_spelling() {
    assert_eq!(Help::parse(SHELL_HELP).style, Style::Space);
    let text = draft("train -lr 0.05 --epochs=8 -seed 3 data").text();
    for line in [
        r#"command = "train data --epochs {tune.max_step} -seed {tune.seed}""#,
        r#"lr = { log_uniform = [0.005, 0.5], arg = "-{name} {value}" }"#,
        "lr = 0.05",
        "max_step = 8",
        "# api-key =",
    ] {
        assert!(
            text.lines().any(|written| written == line),
            "{line}\n{text}"
        );
    }
    assert_eq!(spec(text).space.parameters.len(), 1);
}

#[test]
fn every_comment_with_a_value_is_a_valid_line() {
    let text = draft("train").text();
    let is_setting = |line: &&str| line.contains(" = ") && !line.contains('`');
    let lines = text
        .lines()
        .map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line));
    assert_eq!(
        spec(Vec::from_iter(lines).join("\n"))
            .space
            .parameters
            .len(),
        5
    );
}

#[test]
fn the_length_is_taken_only_in_the_unit_of_the_reports() {
    let has_pruner = |name: Option<&str>, steps: &[f64], is_whole| {
        let mut draft = draft("train");
        draft.steps = StepsSeen {
            name: name.map(str::to_owned),
            steps: steps.to_vec(),
            is_whole,
            are_counted: false,
        };
        spec(draft.text()).pruner.is_some()
    };
    assert!(has_pruner(Some("Epoch"), &[1.0, 2.0], false));
    assert!(has_pruner(None, &[0.0, 1.0, 2.0], false));
    assert!(has_pruner(Some("step"), &[10.0, 20.0], true));
    assert!(!has_pruner(Some("step"), &[1.0, 2.0], false));
    assert!(!has_pruner(None, &[5.0, 10.0], false));
    assert!(!has_pruner(Some("Epoch"), &[1.0, 2.0], true));
}
