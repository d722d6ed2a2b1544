//! `tune add`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::run::{self, Flags, earlier, opening};
use super::{Usage, control, load};
use crate::engine::{self, ControlRequest, StudyRequest};
use crate::journal::{self, JournalError};
use crate::sampler::Sampler;
use crate::space::Params;
use crate::spec::Spec;
use crate::study::TrialId;
use crate::view::{normalized, text};

const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tune add study.toml lr=3e-4 batch=256")]
pub struct AddArgs {
    /// A study file or a study directory
    study: PathBuf,
    /// A parameter and its value. What is left out is sampled
    #[arg(value_name = "NAME=VALUE", required = true)]
    values: Vec<String>,
}

pub fn execute(args: AddArgs) -> anyhow::Result<ExitCode> {
    let dir = started_dir(&args)?;
    let _turn = control::wait_for_turn(&dir)?;
    let study = journal::read(&dir)?;
    let after_edit = "\n  = note: an edit of the study file counts only after `tune reload`";
    let fixed =
        checked(&study.spec, &args.values).map_err(|Usage(cause)| Usage(cause + after_edit))?;
    let (earlier, _) = earlier::read(
        &study.spec,
        &study.source,
        &normalized(&dir.join(&study.root)),
        &dir,
        Some(&study),
    )?;
    let mut sampler = Sampler::caught_up(&study, earlier.studies);
    let params = sampler.propose(TrialId(study.trials.len() as u32), &fixed);
    let shown = text::params(&study, &params);
    let done = control::carry_out(
        &dir,
        &ControlRequest::Add {
            params,
            version: study.version(),
        },
    )?;
    let when = if done.is_running {
        ""
    } else {
        "\nit runs first when the study is started"
    };
    Ok(control::tell(&format!("{}: {shown}{when}", done.text)))
}

fn checked(spec: &Spec, words: &[String]) -> Result<Params, Usage> {
    let (fixed, mut random) = (
        spec.values_to_try(words).map_err(Usage)?,
        ChaCha8Rng::seed_from_u64(0),
    );
    match spec.space.draw_allowed(&mut || random.random(), &fixed) {
        Some(_) => Ok(fixed),
        None => Err(Usage(
            "no trial with these values meets the study's `constraints`".to_owned(),
        )),
    }
}

/// The study's directory, which this command or another at the same moment may have to make.
fn started_dir(args: &AddArgs) -> anyhow::Result<PathBuf> {
    let began = Instant::now();
    loop {
        if let Ok(dir) = load::study_dir(&args.study)
            && !matches!(journal::read(&dir), Err(JournalError::Empty(_)))
        {
            return Ok(dir);
        }
        let made = begin(&args.study, &args.values);
        let cause = made.as_ref().err().and_then(anyhow::Error::downcast_ref);
        if !matches!(cause, Some(JournalError::InUse { .. })) || began.elapsed() > PATIENCE {
            return made;
        }
        std::thread::sleep(POLL);
    }
}

/// Makes the directory of a study that has never run.
fn begin(study: &Path, values: &[String]) -> anyhow::Result<PathBuf> {
    let (file, flags) = (load::study_file(study, &[])?, Flags::default());
    checked(&file.spec, values)?;
    let opened = opening::open(&file, &flags)?;
    let start = StudyRequest {
        snapshot: opened.snapshot,
        ..run::request(&file, &flags)
    };
    control::store(
        &file.dir,
        opened.journal,
        &engine::amend(opened.study, &start, None)?.0,
    )?;
    Ok(file.dir)
}
