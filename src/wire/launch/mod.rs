//! What to start for one attempt, and the one place that turns it into words, paths and `params.json`.

mod quoting;
mod secrets;
mod text;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use quoting::{
    double_quoted, is_shell_name, is_unprintable, shell_quoted, shell_word, shell_words,
};
pub use text::{Hole, HoleValues, Piece, Text, device_name};

/// One entry of `params.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Param {
    Json(serde_json::Value),
    Text(Text),
}

/// A run's own copy of `[args] config`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigCopy {
    /// Relative to the run's folder.
    pub path: String,
    /// The file that it is a copy of: absolute, under `~`, or relative to the root.
    pub base: String,
    pub text: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub trial: u32,
    pub seed: u64,
    /// The run's folder, relative to the study directory.
    pub folder: String,
    /// Never empty. With `shell = true` it is a shell, its options and the script.
    pub argv: Vec<Text>,
    /// Stands in for `argv` if the attempt finds the folder that the attempt before it left.
    pub resumed_argv: Option<Vec<Text>>,
    pub env: IndexMap<String, Text>,
    /// Relative to the root, which is also the default.
    pub workdir: Option<Text>,
    /// A command to finish first, once per host for each distinct filling.
    pub prepare: Option<Vec<Text>>,
    pub params: IndexMap<String, Param>,
    pub config: Option<ConfigCopy>,
}

impl ConfigCopy {
    pub fn base_path(&self, values: &HoleValues, home: Option<PathBuf>) -> PathBuf {
        match home.zip(self.base.strip_prefix("~/")) {
            Some((home, at_home)) => home.join(at_home),
            None => values.root.join(&self.base),
        }
    }

    /// Whether a config file might include the file at this path.
    pub fn could_include(path: &Path) -> bool {
        const EXTENSIONS: [&str; 6] = ["yaml", "yml", "json", "jsonc", "toml", "py"];
        let extension = path.extension().unwrap_or_default();
        EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    }
}

impl Launch {
    pub fn mentions(&self, hole: Hole) -> bool {
        let params = self.params.values().filter_map(|param| match param {
            Param::Text(text) => Some(text),
            Param::Json(_) => None,
        });
        let commands = self
            .argv
            .iter()
            .chain(self.prepare.iter().chain(&self.resumed_argv).flatten());
        let files = params.chain(self.config.iter().map(|config| &config.text));
        commands
            .chain(self.env.values())
            .chain(&self.workdir)
            .chain(files)
            .any(|text| text.mentions(hole))
    }

    /// The folder that the run starts in.
    pub fn filled_workdir(&self, values: &HoleValues) -> PathBuf {
        let workdir = self.workdir.as_ref().map(|workdir| values.fill(workdir));
        values
            .root
            .join(workdir.unwrap_or_default())
            .components()
            .collect()
    }

    /// The text of `params.json`, with a line for each parameter.
    pub fn params_file(&self, values: &HoleValues) -> String {
        let lines: Vec<_> = self
            .json_entries(values)
            .map(|(name, value)| format!("\n  {name}: {value}"))
            .collect();
        format!(
            "{{{}{}}}\n",
            lines.join(","),
            if lines.is_empty() { "" } else { "\n" }
        )
    }

    /// The same JSON on one line.
    pub fn params_line(&self, values: &HoleValues) -> String {
        let entries: Vec<_> = self
            .json_entries(values)
            .map(|(name, value)| format!("{name}:{value}"))
            .collect();
        format!("{{{}}}", entries.join(","))
    }

    fn json_entries(&self, values: &HoleValues) -> impl Iterator<Item = (String, String)> {
        self.params
            .iter()
            .map(|(name, param)| (plain_json(&name.as_str().into()), param.to_json(values)))
    }
}

impl Param {
    pub fn to_json(&self, values: &HoleValues) -> String {
        match self {
            Self::Json(value) => plain_json(value),
            Self::Text(text) => plain_json(&values.fill(text).into()),
        }
    }
}

/// Scripts often load `params.json` with PyYAML, which takes serde_json's `1e-6` for a string. A float is therefore
/// written with a point and no exponent. Rust prints the fewest digits that read back exactly.
fn plain_json(value: &serde_json::Value) -> String {
    match (value.as_array(), value.as_f64().filter(|_| value.is_f64())) {
        (Some(items), _) => format!(
            "[{}]",
            items.iter().map(plain_json).collect::<Vec<_>>().join(",")
        ),
        (_, Some(whole)) if whole.fract() == 0.0 => format!("{whole}.0"),
        (_, Some(float)) => float.to_string(),
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn launch(params: impl IntoIterator<Item = (&'static str, Param)>) -> Launch {
        let empty =
            json!({"trial": 0, "seed": 0, "folder": "", "argv": [], "env": {}, "params": {}});
        let params = params
            .into_iter()
            .map(|(name, param)| (name.to_owned(), param))
            .collect();
        Launch {
            params,
            ..serde_json::from_value(empty).unwrap()
        }
    }

    fn values() -> HoleValues {
        HoleValues::new("/project".into(), "/project/a \"b\"".into())
    }

    #[test]
    fn params_json_has_plain_decimals_and_filled_text() {
        let numbers = Param::Json(json!([1e-9, 1e21, 3, [2.0]]));
        let folder = Param::Text(Text(vec![Piece::Hole(Hole::Dir)]));
        let full = launch([
            ("lr", Param::Json(json!(1e-6))),
            ("all", numbers),
            ("out", folder),
        ]);
        let expected = r#"{
  "lr": 0.000001,
  "all": [0.000000001,1000000000000000000000.0,3,[2.0]],
  "out": "/project/a \"b\""
}
"#;
        assert_eq!(full.params_file(&values()), expected);
        assert_eq!(launch([]).params_file(&values()), "{}\n");
        assert!(full.mentions(Hole::Dir) && !full.mentions(Hole::Port));
    }

    #[test]
    fn a_real_shell_reads_quoted_text_back() {
        let words = [
            "",
            "a b",
            "it's",
            "\"$HOME\" `x` \\",
            "a=b",
            "--a=b",
            "~",
            "*",
            "{a,b}",
            "a^!'\n",
            "é\u{A0}",
        ];
        let script = format!("printf '%s\\0' {}", words.map(shell_quoted).join(" "));
        for shell in ["sh", "bash"] {
            let output = std::process::Command::new(shell)
                .args(["-c", &script])
                .output()
                .unwrap();
            assert_eq!(
                String::from_utf8(output.stdout).unwrap(),
                words.join("\0") + "\0",
                "{shell}: {script}"
            );
        }
        assert_eq!(["a=b", "--a=b"].map(shell_quoted), ["'a=b'", "--a=b"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_float_in_params_json_reads_back_exactly(number in prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL) {
            let line = launch([("x", Param::Json(json!(number)))]).params_line(&values());
            prop_assert!(line.contains('.') && !line.contains('e'));
            prop_assert_eq!(serde_json::from_str::<serde_json::Value>(&line).unwrap(), json!({"x": number}));
        }
    }
}
