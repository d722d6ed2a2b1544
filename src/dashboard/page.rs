//! Puts the page together from `assets`, under a policy that lets only its own modules and styles
//! apply.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, json};

/// How every page begins.
pub const DOCTYPE: &str = "<!doctype html>";

macro_rules! asset {
    ($path:literal) => {
        include_str!(concat!("assets/", $path))
    };
}

/// A JavaScript module, and the name by which the others import it.
struct Module {
    name: &'static str,
    text: &'static str,
}

macro_rules! modules {
    ($($path:literal),+ $(,)?) => {
        &[$(Module { name: concat!("tune/", $path), text: asset!($path) }),+]
    };
}

const MODULES: &[Module] = modules![
    "base/address.js",
    "base/controls.js",
    "base/dom.js",
    "base/format.js",
    "base/labels.js",
    "base/theme.js",
    "charts/axes.js",
    "charts/colours.js",
    "charts/contours.js",
    "charts/curves.js",
    "charts/gestures.js",
    "charts/grid.js",
    "charts/marks.js",
    "charts/plot.js",
    "charts/rows.js",
    "charts/scales.js",
    "charts/tooltip.js",
    "charts/trials.js",
    "data/band.js",
    "data/dimensions.js",
    "data/filters.js",
    "data/lineage.js",
    "data/names.js",
    "data/sample.js",
    "data/series.js",
    "data/source.js",
    "data/study.js",
    "data/surface.js",
    "main.js",
    "parts/columns.js",
    "parts/menus.js",
    "parts/trials.js",
    "sections/compare.js",
    "sections/contour.js",
    "sections/curves.js",
    "sections/failures.js",
    "sections/findings.js",
    "sections/heading.js",
    "sections/leaderboard.js",
    "sections/parallel-axes.js",
    "sections/parallel.js",
    "sections/pareto.js",
    "sections/progress.js",
    "sections/results.js",
    "sections/run.js",
    "sections/running.js",
    "sections/scatter.js",
    "sections/summary.js",
    "sections/timeline.js",
    "sections/toolbar.js",
    "sections/trial.js",
    "sections/winner.js",
];

const LIBRARIES: &[Module] = &[
    Module {
        name: "d3-array",
        text: asset!("vendor/d3-array/d3-array.min.mjs"),
    },
    Module {
        name: "d3-contour",
        text: asset!("vendor/d3-contour/d3-contour.min.mjs"),
    },
    // uPlot's only minified build is a plain script.
    Module {
        name: "uplot",
        text: concat!(
            asset!("vendor/uplot/uPlot.iife.min.js"),
            "\nexport default uPlot;"
        ),
    },
];

const LICENCES: &str = concat!(
    "d3-array:\n",
    asset!("vendor/d3-array/LICENSE"),
    "\nd3-contour:\n",
    asset!("vendor/d3-contour/LICENSE"),
    "\nuPlot:\n",
    asset!("vendor/uplot/LICENSE"),
);

const STYLES: &str = concat!(
    asset!("vendor/uplot/uPlot.min.css"),
    asset!("styles/theme.css"),
    asset!("styles/layout.css"),
    asset!("styles/parts.css"),
    asset!("styles/tables.css"),
    asset!("styles/charts.css"),
    asset!("styles/trial.css"),
    asset!("styles/winner.css"),
);

const BODY: &str = asset!("body.html");

/// 128 random bits, in hexadecimal.
pub fn random_word() -> std::io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// Only elements with the `nonce` apply. A hash would not do, since it does not extend to the
/// modules that a script imports.
fn policy(nonce: &str, connect: &str) -> String {
    format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; \
         img-src data:; connect-src {connect}; base-uri 'none'; form-action 'none'"
    )
}

/// The policy as an HTTP header. Only a header can forbid other sites to put the page in a frame.
pub fn live_policy(nonce: &str) -> String {
    policy(nonce, "'self'") + "; frame-ancestors 'none'"
}

/// The served page holds nothing of the study, and asks the server for that.
pub fn live(nonce: &str) -> String {
    assemble(nonce, "'self'", "")
}

/// `details` has a line of JSON per trial, so that the page parses only the one that is opened.
pub fn file(nonce: &str, snapshot: &str, details: &str) -> String {
    // In JSON a `<` can only be inside a string, where this escape means the same and cannot end
    // the element.
    let block = |id: &str, json: &str| {
        format!(
            "<script type=\"application/json\" id=\"{id}\">{}</script>\n",
            json.replace('<', "\\u003c")
        )
    };
    let data = block("snapshot", snapshot) + &block("details", details);
    assemble(nonce, "'none'", &data)
}

/// Each module's address holds its whole text, so that the page is one file.
fn import_map() -> String {
    let mut imports = Map::new();
    for Module { name, text } in MODULES.iter().chain(LIBRARIES) {
        // A browser's tools then show the module's name in place of its address.
        let encoded = BASE64_STANDARD.encode(format!("{text}\n//# sourceURL={name}\n"));
        let address = format!("data:text/javascript;base64,{encoded}");
        imports.insert((*name).to_owned(), address.into());
    }
    json!({"imports": imports}).to_string()
}

fn assemble(nonce: &str, connect: &str, data: &str) -> String {
    let (policy, imports) = (policy(nonce, connect), import_map());
    format!(
        r#"{DOCTYPE}
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>tune</title>
<style nonce="{nonce}">{STYLES}</style>
<script type="importmap" nonce="{nonce}">{imports}</script>
{BODY}{data}<script type="module" nonce="{nonce}">
/*
{LICENCES}*/
import "tune/main.js";
</script>
</html>
"#
    )
}
