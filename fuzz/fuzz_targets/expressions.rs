//! Expressions: the first line is an `expr`, the second a constraint, and each is also a condition on metrics.
#![no_main]

use serde_json::json;
use tune::space::Expression;
use tune::spec::Source;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (derived, constraint) = input.split_once('\n').unwrap_or((input, "true"));
    for text in [derived, constraint] {
        match Expression::parse_over_metrics(text) {
            Ok(condition) => assert!(condition.slack(&|_| Some(1.5)).is_none_or(|slack| slack.margin.is_finite())),
            Err(error) => assert!(text.get(error.place).is_some()),
        }
    }
    // A JSON string is a TOML string too.
    let (derived, constraint) = (json!(derived), json!(constraint));
    let text = format!(
        "command = 'train'\nmode = 'grid'\nconstraints = [{constraint}]\nargs.style = 'hydra'\n[space]\n\
         n-1 = [0, -9223372036854775808]\n'a.b' = {{ value = 0.1, nullable = true }}\nt = ['é', [1]]\n\
         c = {{ value = true, when.t = 'é' }}\nx.expr = {derived}\n"
    );
    let source = Source { text, ..Source::default() };
    if tune::spec::Spec::parse_to_run(&source).is_ok() {
        tune_fuzz::check_study(source);
    }
});
