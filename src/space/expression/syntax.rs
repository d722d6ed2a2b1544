//! Turns the tree of minijinja's parser into a `Term`, and refuses all in it that is not plain computation.

use std::ops::{Range, RangeInclusive};

use minijinja::machinery::ast::{BinOp, BinOpKind, CallArg, CompareOpKind, Expr, UnaryOpKind};
use minijinja::machinery::{Span, parse_expr};
use minijinja::value::ValueKind;

use super::names::Renamed;
use super::term::{Arithmetic, ExpressionError, Operation, Term, TermKind};
use crate::space::value::Value;

/// The limits of one expression, which `docs/study-file.md` states. Few tokens keep the recursion shallow.
const MOST_CHARACTERS: usize = 2000;
const MOST_TOKENS: usize = 200;

type Read = Result<Term, ExpressionError>;

/// Each with the numbers of arguments that it takes.
const FUNCTIONS: [(&str, Operation, RangeInclusive<usize>); 15] = [
    (
        "min",
        Operation::Arithmetic(Arithmetic::Min),
        2..=MOST_TOKENS,
    ),
    (
        "max",
        Operation::Arithmetic(Arithmetic::Max),
        2..=MOST_TOKENS,
    ),
    ("floor", Operation::Arithmetic(Arithmetic::Floor), 1..=1),
    ("ceil", Operation::Arithmetic(Arithmetic::Ceil), 1..=1),
    ("round", Operation::Arithmetic(Arithmetic::Round), 1..=2),
    ("if", Operation::If, 3..=3),
    ("int", Operation::Arithmetic(Arithmetic::Truncate), 1..=1),
    ("float", Operation::Arithmetic(Arithmetic::Float), 1..=1),
    ("abs", Operation::Arithmetic(Arithmetic::Abs), 1..=1),
    ("pow", Operation::Arithmetic(Arithmetic::Power), 2..=2),
    ("sqrt", Operation::Arithmetic(Arithmetic::Sqrt), 1..=1),
    ("exp", Operation::Arithmetic(Arithmetic::Exp), 1..=1),
    ("log", Operation::Arithmetic(Arithmetic::Log), 1..=1),
    ("log2", Operation::Arithmetic(Arithmetic::Log2), 1..=1),
    ("log10", Operation::Arithmetic(Arithmetic::Log10), 1..=1),
];

/// Also returns the names that the term's indices stand for.
pub fn parse(text: &str, known: Option<&[&str]>) -> Result<(Term, Vec<String>), ExpressionError> {
    if text.chars().count() > MOST_CHARACTERS {
        return Err(too_long(0..text.len()));
    }
    let renamed = Renamed::new(text, known)?;
    if renamed.tokens > MOST_TOKENS {
        return Err(too_long(0..text.len()));
    }
    let tree = parse_expr(&renamed.text).map_err(|error| {
        let place = error
            .range()
            .map_or(0..text.len(), |place| renamed.origin(place));
        let (cause, hint) = match (
            text.get(place.clone()).unwrap_or_default(),
            error.detail().unwrap_or_default(),
        ) {
            (_, detail) if detail.contains("recursion") => return too_long(place),
            (_, detail) if detail.contains("end of input") => {
                ("the expression is not finished".to_owned(), None)
            }
            ("=", _) => (
                "`=` is not a comparison".to_owned(),
                Some("write `==`, `<=` or `>=`"),
            ),
            ("!", _) => ("`!` is not an operator".to_owned(), Some("write `not`")),
            ("?", _) => (
                "`?` is not an operator".to_owned(),
                Some("write if(condition, one, other)"),
            ),
            ("{" | "}" | "$", _) => (
                "an expression takes no placeholders".to_owned(),
                Some("write the bare name"),
            ),
            (written, _) => (
                format!("the expression cannot be read at `{}`", written.trim()),
                None,
            ),
        };
        ExpressionError {
            cause,
            hint: hint.map(str::to_owned),
            place,
        }
    })?;
    let term = Reader(&renamed).term(&tree)?;
    Ok((term, renamed.names))
}

fn too_long(place: Range<usize>) -> ExpressionError {
    let limit = format!("{MOST_TOKENS} names, numbers and signs, in {MOST_CHARACTERS} characters");
    let error = ExpressionError::new(
        place,
        format!("the expression is too large: the limit is {limit}"),
    );
    error.hint("give a part of it a name of its own, with `expr` and `arg = \"\"`")
}

struct Reader<'a>(&'a Renamed);

impl Reader<'_> {
    fn place(&self, span: Span) -> Range<usize> {
        self.0
            .origin(span.start_offset as usize..span.end_offset as usize)
    }

    fn term(&self, tree: &Expr) -> Read {
        let place = self.place(tree.span());
        let term = match tree {
            Expr::Const(literal) => Term::leaf(
                TermKind::Literal(self.literal(&literal.value, literal.span())?),
                place,
            ),
            Expr::Var(name) => match name
                .id
                .strip_prefix('_')
                .and_then(|index| index.parse().ok())
            {
                Some(index) => Term::leaf(TermKind::Name(index), place),
                None => {
                    return Err(ExpressionError::new(
                        place,
                        format!("a value must stand before `{}`", name.id),
                    ));
                }
            },
            Expr::UnaryOp(unary) => match unary.op {
                UnaryOpKind::Not => self.apply(Operation::Not, [&unary.expr])?,
                UnaryOpKind::Neg => {
                    self.apply(Operation::Arithmetic(Arithmetic::Negate), [&unary.expr])?
                }
            },
            Expr::BinOp(binary) => self.binary(binary, place)?,
            Expr::Compare(chain) => {
                let (mut left, mut links) = (self.term(&chain.expr)?, Vec::new());
                for link in &chain.ops {
                    let right = self.term(&link.expr)?;
                    links.push(comparison(
                        &link.op,
                        std::mem::replace(&mut left, right.clone()),
                        right,
                    ));
                }
                Term::apply(Operation::And, links)
            }
            Expr::IfExpr(choice) => match &choice.false_expr {
                Some(other) => {
                    self.apply(Operation::If, [&choice.test_expr, &choice.true_expr, other])?
                }
                None => return Err(ExpressionError::new(place, "this `if` has no `else`")),
            },
            Expr::Test(test) if test.name.eq_ignore_ascii_case("none") && test.args.is_empty() => {
                Term::apply(
                    Operation::Equal,
                    vec![
                        self.term(&test.expr)?,
                        Term::leaf(TermKind::Literal(Value::Null), place),
                    ],
                )
            }
            Expr::List(list) => Term {
                place,
                ..self.apply(Operation::List, &list.items)?
            },
            Expr::Tuple(list) => Term {
                place,
                ..self.apply(Operation::List, &list.items)?
            },
            Expr::Call(call) => self.call(&call.expr, &call.args)?,
            _ => return Err(unsupported(place)),
        };
        // A chain of comparisons repeats its inner operands, so the length of the text alone does not bound the size.
        if term.size > 4 * MOST_TOKENS {
            Err(too_long(term.place))
        } else {
            Ok(term)
        }
    }

    fn apply<'a>(
        &self,
        operation: Operation,
        operands: impl IntoIterator<Item = &'a Expr<'a>>,
    ) -> Read {
        Ok(Term::apply(
            operation,
            operands
                .into_iter()
                .map(|operand| self.term(operand))
                .collect::<Result<_, _>>()?,
        ))
    }

    /// A whole number that is written with an exponent is an integer, as it is everywhere in a study file.
    fn literal(&self, value: &minijinja::Value, span: Span) -> Result<Value, ExpressionError> {
        let written = self
            .0
            .text
            .get(span.start_offset as usize..span.end_offset as usize)
            .unwrap_or_default();
        let read = match value.kind() {
            ValueKind::Bool => Some(Value::Bool(value.is_true())),
            ValueKind::String => value
                .as_str()
                .filter(|text| !text.contains('\0'))
                .map(|text| Value::Text(text.into())),
            ValueKind::Number if value.is_integer() => value.as_i64().map(Value::Int),
            ValueKind::Number => f64::try_from(value.clone())
                .ok()
                .filter(|number| number.is_finite())
                .map(|number| {
                    let number = Value::Float(number);
                    number
                        .as_i64()
                        .filter(|_| written.contains(['e', 'E']))
                        .map_or(number, Value::Int)
                }),
            _ => Some(Value::Null),
        };
        read.ok_or_else(|| {
            ExpressionError::new(
                self.place(span),
                "this is too large a number, or text with a NUL",
            )
        })
    }

    fn binary(&self, BinOp { op, left, right }: &BinOp, place: Range<usize>) -> Read {
        let compared = |kind| Ok(comparison(&kind, self.term(left)?, self.term(right)?));
        let arithmetic = match op {
            BinOpKind::Eq => return compared(CompareOpKind::Eq),
            BinOpKind::Ne => return compared(CompareOpKind::Ne),
            BinOpKind::Lt => return compared(CompareOpKind::Lt),
            BinOpKind::Lte => return compared(CompareOpKind::Lte),
            BinOpKind::Gt => return compared(CompareOpKind::Gt),
            BinOpKind::Gte => return compared(CompareOpKind::Gte),
            BinOpKind::In => return compared(CompareOpKind::In),
            BinOpKind::ScAnd => return self.apply(Operation::And, [left, right]),
            BinOpKind::ScOr => return self.apply(Operation::Or, [left, right]),
            BinOpKind::Concat => return Err(unsupported(place)),
            BinOpKind::Add => Arithmetic::Add,
            BinOpKind::Sub => Arithmetic::Subtract,
            BinOpKind::Mul => Arithmetic::Multiply,
            BinOpKind::Div => Arithmetic::Divide,
            BinOpKind::FloorDiv => Arithmetic::FloorDivide,
            BinOpKind::Rem => Arithmetic::Remainder,
            // Jinja and Python group `-a ** b` and `a ** b ** c` in opposite ways.
            BinOpKind::Pow
                if matches!(left, Expr::UnaryOp(_) | Expr::BinOp(_))
                    && !self.is_bracketed(left) =>
            {
                let error = ExpressionError::new(place, "this power can be read in two ways");
                return Err(error.hint("add brackets, as in -(a ** b) or a ** (b ** c)"));
            }
            BinOpKind::Pow => Arithmetic::Power,
        };
        self.apply(Operation::Arithmetic(arithmetic), [left, right])
    }

    fn is_bracketed(&self, left_operand: &Expr) -> bool {
        let after = self
            .0
            .text
            .get(left_operand.span().end_offset as usize..)
            .unwrap_or_default();
        after.trim_start().starts_with(')')
    }

    fn call(&self, function: &Expr, arguments: &[CallArg]) -> Read {
        let place = self.place(function.span());
        let name = if let Expr::Var(name) = function {
            name.id
        } else {
            ""
        };
        let Some((_, operation, counts)) = FUNCTIONS.iter().find(|(known, ..)| *known == name)
        else {
            let hint = format!(
                "the functions are {}",
                FUNCTIONS.map(|(name, ..)| name).join(", ")
            );
            let cause = if name.is_empty() || name.starts_with('_') {
                "this".to_owned()
            } else {
                format!("`{name}`")
            };
            return Err(
                ExpressionError::new(place, format!("{cause} is not a function")).hint(hint),
            );
        };
        if !counts.contains(&arguments.len()) {
            let wanted = match (counts.start(), counts.end()) {
                (1, 1) => "1 argument".to_owned(),
                (least, &MOST_TOKENS) => format!("at least {least} arguments"),
                (least, most) if least < most => format!("{least} or {most} arguments"),
                (count, _) => format!("{count} arguments"),
            };
            return Err(ExpressionError::new(
                place,
                format!("`{name}` takes {wanted}, not {}", arguments.len()),
            ));
        }
        let operand = |argument: &CallArg| match argument {
            CallArg::Pos(operand) => self.term(operand),
            _ => Err(ExpressionError::new(
                place.clone(),
                format!("`{name}` takes plain arguments"),
            )),
        };
        Ok(Term::apply(
            *operation,
            arguments.iter().map(operand).collect::<Result<_, _>>()?,
        ))
    }
}

fn comparison(kind: &CompareOpKind, left: Term, right: Term) -> Term {
    match kind {
        CompareOpKind::Eq => Term::apply(Operation::Equal, vec![left, right]),
        CompareOpKind::Lt => Term::apply(Operation::Less, vec![left, right]),
        CompareOpKind::Lte => Term::apply(Operation::LessOrEqual, vec![left, right]),
        CompareOpKind::Gt => Term::apply(Operation::Less, vec![right, left]),
        CompareOpKind::Gte => Term::apply(Operation::LessOrEqual, vec![right, left]),
        CompareOpKind::In => Term::apply(Operation::In, vec![left, right]),
        CompareOpKind::Ne => Term::apply(
            Operation::Not,
            vec![comparison(&CompareOpKind::Eq, left, right)],
        ),
        CompareOpKind::NotIn => Term::apply(
            Operation::Not,
            vec![comparison(&CompareOpKind::In, left, right)],
        ),
    }
}

fn unsupported(place: Range<usize>) -> ExpressionError {
    let error = ExpressionError::new(place, "an expression cannot do this");
    error.hint("it has arithmetic, comparisons, `and`, `or`, `not`, `in`, lists, and functions such as `min` and `if`")
}
