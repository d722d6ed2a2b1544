//! A results table as a LaTeX `tabular` that compiles with no package, whatever its names hold.

use super::wording::{self, WrittenCell, WrittenColumn};
use crate::view::results::{CellMark, Level, ResultsTable};
use crate::view::text::printable;

/// The rules of `booktabs` if the document loads it, and plain ones if not.
const RULES: &str = r"\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}";

pub fn latex(table: &ResultsTable) -> String {
    let names = &table.row_headings.names;
    let columns = wording::columns(table);
    let usual_seeds = usual_seeds(&columns[..table.column_headings.keys.len()]);
    let line = |cells: Vec<String>| cells.join(" & ") + r" \\";
    let headings = names
        .iter()
        .chain(columns.iter().map(|column| &column.heading))
        .map(|name| escape(name));
    let row = |(place, key): (usize, &Vec<_>)| {
        let labels = key.iter().map(|level: &Level| escape(&level.label));
        let cell = |(number, column): (usize, &WrittenColumn)| {
            let tasks = if number < table.ranges.len() {
                1
            } else {
                table.ranges.len()
            };
            cell(&column.cells[place], usual_seeds * tasks)
        };
        line(labels.chain(columns.iter().enumerate().map(cell)).collect())
    };
    let caption = wording::caption(table, "Bold", "underlining");
    let mut lines: Vec<String> = caption
        .iter()
        .chain(&table.warnings)
        .map(|note| format!("% {}", ascii(note)))
        .collect();
    let width = names.len() + columns.len();
    let statistic = table.statistic.name();
    lines.extend([
        format!(r"\begingroup{RULES}%"),
        format!(r"\begin{{tabular}}{{{}}}", "l".repeat(width)),
        r"\toprule".to_owned(),
        line(headings.collect()),
        r"\midrule".to_owned(),
    ]);
    lines.extend(table.row_headings.keys.iter().enumerate().map(row));
    lines.extend([
        r"\bottomrule".to_owned(),
        format!(r"\multicolumn{{{width}}}{{l}}{{\scriptsize {statistic} [95\% interval], n={usual_seeds}}} \\"),
        r"\end{tabular}\endgroup".to_owned(),
    ]);
    lines.join("\n") + "\n"
}

/// The most seeds that a cell has. To save width it is stated once, and only the cells that differ give their own.
fn usual_seeds(columns: &[WrittenColumn]) -> usize {
    columns
        .iter()
        .flat_map(|column| &column.cells)
        .map(|cell| cell.seeds.n)
        .max()
        .unwrap_or(0)
}

fn cell(cell: &WrittenCell, usual_seeds: usize) -> String {
    let value = match (cell.value.as_deref().map(number), cell.mark) {
        (None, _) => "--".to_owned(),
        (Some(value), None) => value,
        (Some(value), Some(CellMark::Best)) if value.starts_with('$') => {
            format!(r"\textbf{{\boldmath{value}}}")
        }
        (Some(value), Some(CellMark::Best)) => format!(r"\textbf{{{value}}}"),
        (Some(value), Some(CellMark::Tied)) => format!(r"\underline{{{value}}}"),
    };
    let interval = cell
        .interval
        .as_ref()
        .map(|[low, high]| format!("[{}, {}]", number(low), number(high)));
    let is_unusual = cell.seeds.n != usual_seeds || !cell.seeds.exceptions().is_empty();
    let small: Vec<String> = interval
        .into_iter()
        .chain(is_unusual.then(|| cell.seeds()))
        .collect();
    if small.is_empty() {
        value
    } else {
        format!(r"{value} {{\scriptsize {}}}", small.join(" "))
    }
}

/// A minus sign and a power of ten need mathematics.
fn number(written: &str) -> String {
    match written.split_once('e') {
        Some((mantissa, exponent)) => format!(r"${mantissa}{{\times}}10^{{{exponent}}}$"),
        None if written.starts_with('-') => format!("${written}$"),
        None => written.to_owned(),
    }
}

fn ascii(text: &str) -> String {
    printable(text)
        .chars()
        .map(|character| {
            if character.is_ascii() {
                character.into()
            } else {
                code(character)
            }
        })
        .collect()
}

fn code(character: char) -> String {
    format!("(U+{:04X})", u32::from(character))
}

/// Text that prints as it reads, under pdfLaTeX with its default fonts. What those lack is given by its code point.
fn escape(text: &str) -> String {
    const GREEK: &str = "α alpha β beta γ gamma δ delta ε varepsilon ζ zeta η eta θ theta ι iota κ kappa λ lambda μ mu \
        µ mu ν nu ξ xi π pi ρ rho σ sigma τ tau υ upsilon φ varphi χ chi ψ psi ω omega Γ Gamma Δ Delta Θ Theta \
        Λ Lambda Ξ Xi Π Pi Σ Sigma Φ Phi Ψ Psi Ω Omega × times ± pm ≤ leq ≥ geq ∞ infty → to";
    const ACCENTED: &str = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿĆćČčĚěĞğŁłŃńŇňŐőŒœŘřŚśŞşŠšŰűŹźŻżŽž–—";
    let mut escaped = String::new();
    for character in printable(text).chars() {
        let symbol = || {
            GREEK
                .split(' ')
                .skip_while(|word| !word.starts_with(character))
                .nth(1)
        };
        escaped += &match character {
            '#' | '%' | '&' | '_' | '{' | '}' => format!(r"\{character}"),
            // The default text font has other signs in these places, and the typewriter font has the right ones.
            '\\' | '~' | '^' | '"' | '$' | '<' | '>' | '|' => {
                format!(r"\texttt{{\char{}}}", u32::from(character))
            }
            // The end of the row before would take these two for its own arguments.
            '[' | '*' => format!("{{{character}}}"),
            // Pairs such as `--` would join into another sign.
            '-' | '`' | '\'' | ',' if escaped.ends_with([character, '!', '?']) => {
                format!("{{}}{character}")
            }
            _ if character.is_ascii() || ACCENTED.contains(character) => character.into(),
            _ => symbol().map_or_else(|| code(character), |name| format!(r"$\{name}$")),
        };
    }
    escaped
}
