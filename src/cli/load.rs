//! Finds and reads what the user named as `STUDY`.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::AsFd;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail};

use super::Usage;
use crate::journal;
use crate::spec::{self, Source, Spec, limits};
use crate::view::results::study_name;

/// As `STUDY`, this stands for a study file's text on standard input.
pub const STANDARD_INPUT: &str = "-";

pub struct StudyFile {
    pub source: Source,
    pub spec: Spec,
    /// The study file's folder, absolute.
    pub root: PathBuf,
    /// The study directory, absolute. It may not exist yet.
    pub dir: PathBuf,
    /// What to type as `STUDY` in other commands, not yet quoted for a shell.
    pub argument: String,
}

impl StudyFile {
    /// Matches the globs, reads the base config, and parses. The study directory is `usual_dir` unless the source names one.
    pub fn new(mut source: Source, root: PathBuf, usual_dir: &Path) -> anyhow::Result<Self> {
        let patterns = source.glob_patterns()?;
        source.globs = patterns
            .into_iter()
            .map(|pattern| (pattern.clone(), matches(&root, &pattern)))
            .collect();
        source.base_config = base_config(&source, &root)?;
        let mut spec = Spec::parse_to_run(&source)?;
        let dir = resolve(&root, spec.dir.as_ref().map_or(usual_dir, Path::new));
        // `--fresh` moves the study directory aside, and must never take the user's project along.
        if root.starts_with(&dir) {
            let hint = "give it a folder of its own, such as results.tune";
            bail!(Usage(format!(
                "the study directory {} would hold the study's own folder\n  = hint: {hint}",
                dir.display()
            )));
        }
        if uses_study_name(&source) {
            source.study_name = Some(study_name(&dir));
            spec = Spec::parse_to_run(&source)?;
        }
        Ok(Self {
            argument: as_typed(&dir),
            source,
            spec,
            root,
            dir,
        })
    }
}

/// Reads a study file, or the one stored in a study directory, and matches its globs.
pub fn study_file(study: &Path, overrides: &[String]) -> anyhow::Result<StudyFile> {
    let argument = study.to_string_lossy().into_owned();
    if study.is_dir() {
        let dir = stored_dir(study)?;
        let stored = journal::read(&dir)?;
        let root = resolve(&dir, Path::new(&stored.root));
        let mut source = stored.source;
        let stored_base = source.base_config_path()?;
        if let Some(setting) = overrides.iter().find(|setting| sets_dir(setting)) {
            bail!(Usage(format!(
                "`--set {setting}` cannot move a study directory\n  = hint: give the study file"
            )));
        }
        source
            .overrides
            .retain(|earlier| !overrides.contains(earlier));
        source.overrides.extend_from_slice(overrides);
        // The matches stay as stored if they are not to be found from where the directory is now.
        for pattern in source.glob_patterns()? {
            let found = matches(&root, &pattern);
            source
                .globs
                .extend(Some((pattern, found)).filter(|(_, found)| !found.is_empty()));
        }
        // So does the base config.
        let is_the_same_base = source.base_config_path()? == stored_base;
        source.base_config =
            base_config(&source, &root)?.or(source.base_config.take().filter(|_| is_the_same_base));
        if uses_study_name(&source) {
            source.study_name.get_or_insert_with(|| study_name(&dir));
        }
        return Ok(StudyFile {
            spec: Spec::parse_to_run(&source)?,
            source,
            root,
            dir,
            argument,
        });
    }
    let source = Source {
        overrides: overrides.to_vec(),
        ..read(study)?
    };
    if study == Path::new(STANDARD_INPUT) {
        return StudyFile::new(source, root_of(study)?, Path::new("study.tune"));
    }
    let file = StudyFile::new(source, root_of(study)?, &usual_dir(study))?;
    // Other commands read `dir` from the file alone, so they need the directory if a `--set` has moved it.
    let is_moved = overrides.iter().any(|setting| sets_dir(setting));
    Ok(if is_moved {
        file
    } else {
        StudyFile { argument, ..file }
    })
}

/// The absolute study directory, for commands that only read. A study file may have errors in other keys than `dir`.
pub fn study_dir(study: &Path) -> anyhow::Result<PathBuf> {
    if study.is_dir() {
        return stored_dir(study);
    }
    let named = read(study)?.dir()?;
    let dir = resolve(
        &root_of(study)?,
        &named.map_or_else(|| usual_dir(study), PathBuf::from),
    );
    if !journal::path(&dir).exists() {
        let (study, dir) = (study.display(), as_typed(&dir));
        bail!(
            "{study} has not been started: there is no journal in {dir}\n  = hint: `tune {study}` starts it"
        );
    }
    Ok(dir)
}

/// The file that a source was read from, if it is still in the study file's folder.
pub fn path_of(source: &Source, root: &Path) -> PathBuf {
    root.join(Path::new(&source.name).file_name().unwrap_or_default())
}

/// The key of a `--set KEY=VALUE`.
pub fn key_of(setting: &str) -> &str {
    setting.split('=').next().unwrap_or_default().trim()
}

/// Only such a study stores its name, so that no other is edited by being moved.
fn uses_study_name(source: &Source) -> bool {
    let mut texts = source.overrides.iter().chain([&source.text]);
    texts.any(|text| text.contains("{tune.study}"))
}

fn sets_dir(setting: &str) -> bool {
    key_of(setting) == "dir"
}

fn stored_dir(folder: &Path) -> anyhow::Result<PathBuf> {
    if journal::path(folder).exists() {
        return folder
            .canonicalize()
            .with_context(|| format!("cannot open {}", folder.display()));
    }
    let hint = match study_files_in(folder).first() {
        Some(file) => format!("did you mean {}?", file.display()),
        None => {
            "give a study file, which `tune init` writes, or the directory that a study has made"
                .to_owned()
        }
    };
    bail!(Usage(format!(
        "{} is a folder that holds no study, not a study file\n  = hint: {hint}",
        folder.display()
    )))
}

/// The TOML files that have a `command` before their first table, sorted. They may have errors.
pub fn study_files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let paths = entries.map(|entry| entry.path());
    let mut files: Vec<PathBuf> = paths.filter(|path| is_study_file(path)).collect();
    files.sort();
    files
}

pub fn is_study_file(path: &Path) -> bool {
    if path.extension() != Some("toml".as_ref()) || !path.is_file() {
        return false;
    }
    let Ok(source) = read(path) else {
        return false;
    };
    let lines = source.text.lines().map(str::trim);
    let mut top_level = lines.take_while(|line| !line.starts_with('['));
    top_level.any(|line| key_of(line).trim_matches(['"', '\'']) == "command")
}

fn read(path: &Path) -> anyhow::Result<Source> {
    let mut name = path.to_string_lossy().into_owned();
    let mut bytes = Vec::new();
    let opened = if name == STANDARD_INPUT {
        name = "study".to_owned();
        std::io::stdin()
            .as_fd()
            .try_clone_to_owned()
            .map(File::from)
    } else {
        File::open(path)
    };
    match opened.and_then(|file| {
        file.take(limits::FILE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
    }) {
        Ok(_) => Ok(Source {
            text: spec::decode(&name, &bytes)?,
            name,
            ..Source::default()
        }),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let with_extension = PathBuf::from(format!("{name}.toml"));
            let hint = match with_extension.is_file() {
                true => format!("did you mean {}?", with_extension.display()),
                false => "`tune init` writes a study file, and `tune --help` lists the commands"
                    .to_owned(),
            };
            bail!(Usage(format!(
                "there is no study file or study directory {name}\n  = hint: {hint}"
            )))
        }
        Err(error) => bail!(Usage(format!("cannot read {name}: {error}"))),
    }
}

/// `None` if there is no such file, which parsing then reports with its line.
fn base_config(source: &Source, root: &Path) -> anyhow::Result<Option<String>> {
    let path = source
        .base_config_path()?
        .map(|written| resolve(root, Path::new(&written)))
        .filter(|path| path.exists());
    let read = |path: PathBuf| {
        text_file(&path).map_err(|cause| Usage(format!("cannot read {}: {cause}", as_typed(&path))))
    };
    Ok(path.map(read).transpose()?)
}

/// The text of a YAML, JSON or TOML file that is not a study file, or why it cannot be read.
pub fn text_file(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| {
        file.take(limits::FILE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
    });
    if read.map_err(|error| error.to_string())? > limits::FILE_BYTES {
        return Err(format!(
            "it is larger than the limit of {} MiB",
            limits::FILE_BYTES >> 20
        ));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err("it is not UTF-8 text; save it as UTF-8".to_owned()),
    }
}

/// A study file that is a link belongs to the folder that the link is in.
pub fn root_of(file: &Path) -> anyhow::Result<PathBuf> {
    let folder = file
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    folder
        .canonicalize()
        .with_context(|| format!("cannot open {}", folder.display()))
}

fn usual_dir(file: &Path) -> PathBuf {
    let mut name = file.file_stem().unwrap_or_default().to_owned();
    name.push(".tune");
    name.into()
}

/// Makes a path absolute, with `~` expanded, and without links or `..` as far as it exists.
pub fn resolve(root: &Path, path: &Path) -> PathBuf {
    let at_home = path
        .strip_prefix("~")
        .ok()
        .and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    let mut resolved = PathBuf::new();
    for component in root.join(at_home.as_deref().unwrap_or(path)).components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}

/// The path as a user would type it: relative to the current folder if it lies below it.
pub fn as_typed(path: &Path) -> String {
    let below = std::env::current_dir()
        .ok()
        .and_then(|here| path.strip_prefix(here).ok());
    let is_plain = |below: &&Path| {
        below
            .to_str()
            .is_some_and(|text| !text.is_empty() && !text.starts_with('-'))
    };
    below
        .filter(is_plain)
        .unwrap_or(path)
        .to_string_lossy()
        .into_owned()
}

/// The sorted matches, spelled as the pattern is. A bad pattern has none, and parsing says why.
fn matches(root: &Path, pattern: &str) -> Vec<String> {
    let at_home = pattern
        .strip_prefix("~/")
        .and_then(|rest| Some((std::env::home_dir()?, rest)));
    let is_relative = at_home.is_none() && !pattern.starts_with('/');
    let (base, rest) = at_home.unwrap_or_else(|| (root.to_owned(), pattern));
    let found = crate::snapshot::globs::matches(&base, Path::new(rest))
        .into_iter()
        .flatten();
    let spelled = |path: PathBuf| {
        path.strip_prefix(root)
            .ok()
            .filter(|_| is_relative)
            .unwrap_or(&path)
            .to_string_lossy()
            .into_owned()
    };
    let mut paths: Vec<String> = found
        .take(limits::VALUES as usize + 1)
        .map(spelled)
        .collect();
    paths.sort();
    paths.dedup();
    paths
}

/// The study file with the overrides that the study last ran with, and then `more`.
pub fn study_file_as_last_run(
    argument: &Path,
    study: crate::study::Study,
    more: &[String],
) -> anyhow::Result<StudyFile> {
    // A study directory brings its overrides along.
    let earlier = if argument.is_dir() {
        Vec::new()
    } else {
        study.source.overrides
    };
    study_file(argument, &[&earlier, more].concat())
}
