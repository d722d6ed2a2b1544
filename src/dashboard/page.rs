//! Puts the page together from `assets`, under a policy that lets only its own script and styles apply.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

/// How every page begins.
pub const DOCTYPE: &str = "<!doctype html>";

macro_rules! assets {
    ($($name:literal),+) => { concat!($(include_str!(concat!("assets/", $name)), "\n"),+) };
}

const STYLES: &str = assets!(
    "uplot/uPlot.min.css",
    "theme.css",
    "layout.css",
    "parts.css",
    "tables.css",
    "charts.css",
    "trial.css"
);
const BODY: &str = assets!("body.html");
/// The scripts are joined into one scope. While it loads, each may use only those before it.
const SCRIPT: &str = concat!(
    "/*\n",
    assets!("uplot/LICENSE"),
    "*/\n",
    assets!("uplot/uPlot.iife.min.js"),
    "(() => {\n'use strict';\n",
    assets!(
        "format.js",
        "labels.js",
        "dom.js",
        "theme.js",
        "source.js",
        "address.js",
        "study.js",
        "dimensions.js"
    ),
    assets!(
        "filters.js",
        "series.js",
        "colours.js",
        "columns.js",
        "band.js",
        "surface.js"
    ),
    assets!("scales.js", "marks.js", "gestures.js", "plot.js"),
    assets!(
        "toolbar.js",
        "summary.js",
        "findings.js",
        "running.js",
        "curves.js",
        "results.js",
        "pareto.js"
    ),
    assets!(
        "parallel.js",
        "leaderboard.js",
        "compare.js",
        "scatter.js",
        "contour.js",
        "compute.js",
        "trial.js"
    ),
    assets!("main.js"),
    "})();\n",
);

fn policy(connect: &str) -> String {
    let [script, styles] =
        [SCRIPT, STYLES].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{styles}'; img-src data:; \
         connect-src {connect}; base-uri 'none'; form-action 'none'"
    )
}

/// The policy as an HTTP header. Only a header can forbid other sites to put the page in a frame.
pub fn live_policy() -> String {
    policy("'self'") + "; frame-ancestors 'none'"
}

/// The served page holds nothing of the study, and asks the server for that.
pub fn live() -> String {
    assemble(&policy("'self'"), "")
}

/// `details` has a line of JSON per trial, so that the page parses only the one that is opened.
pub fn file(snapshot: &str, details: &str) -> String {
    // In JSON a `<` can only be inside a string, where this escape means the same and cannot end the element.
    let block = |id: &str, json: &str| {
        format!(
            "<script type=\"application/json\" id=\"{id}\">{}</script>\n",
            json.replace('<', "\\u003c")
        )
    };
    assemble(
        &policy("'none'"),
        &(block("snapshot", snapshot) + &block("details", details)),
    )
}

fn assemble(policy: &str, data: &str) -> String {
    format!(
        "{DOCTYPE}\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <link rel=\"icon\" href=\"data:,\">\n<title>tune</title>\n<style>{STYLES}</style>\n\
         {BODY}{data}<script>{SCRIPT}</script>\n</html>\n"
    )
}
