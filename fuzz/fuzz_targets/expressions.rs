//! Expressions, over parameters and over metrics. One that has a value has a finite one, of a type that was foreseen.
#![no_main]

use tune::space::{Expression, Types, Value};

fn value_of(name: &str) -> Option<Value> {
    match name {
        "n-1" => Some(Value::Int(i64::MIN)),
        "a.b" => Some(Value::Float(0.1)),
        "t" => Some(Value::Text("é".into())),
        "c" => Some(Value::Bool(true)),
        "l" => Some(Value::List(vec![Value::Int(0)])),
        "x" => Some(Value::Null),
        _ => None,
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    for parsed in [
        Expression::parse(text, &["n-1", "a.b", "t", "c", "l", "x"]),
        Expression::parse_over_metrics(text),
    ] {
        let of_name = |name: &str| value_of(name).map_or(Types::NUMBER, |value| Types::of(&value));
        match parsed.and_then(|expression| Ok((expression.types(&of_name)?, expression))) {
            Ok((types, expression)) => {
                if let Ok(value) = expression.evaluate(&value_of) {
                    assert!(
                        types.includes_any(Types::of(&value))
                            && value.as_f64().is_none_or(f64::is_finite)
                    );
                }
                assert!(
                    expression
                        .slack(&|_| Some(1.5))
                        .is_none_or(|slack| slack.margin.is_finite())
                );
            }
            Err(error) => assert!(text.get(error.place).is_some()),
        }
    }
});
