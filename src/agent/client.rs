//! The Python client, which the binary embeds so that a training script needs no install.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../python-client/tune_client/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &embedded!(
    "__init__.py",
    "__main__.py",
    "_binary.py",
    "_fingerprint.py",
    "_hydra_plugin.py",
    "_import_watch.py",
    "_link.py",
    "_optimize.py",
    "_optimizer_settings.py",
    "_running.py",
    "_stored_function.py",
    "_study.py",
    "_study_text.py",
    "_worker.py",
    "huggingface.py",
    "lightning.py",
    "py.typed",
    "sb3.py"
);
/// Hydra loads every module of the namespace package `hydra_plugins`.
const HYDRA_PLUGIN: [(&str, &str); 1] = embedded!("_hydra_plugin.py");

/// Writes the package under `dir`, and returns the entry for `PYTHONPATH`.
pub fn install(dir: &Path) -> io::Result<PathBuf> {
    let entry = dir.join("client");
    std::env::join_paths([&entry]).map_err(io::Error::other)?;
    for (name, text) in FILES {
        write(&entry.join("tune_client"), name, text)?;
    }
    let [(_, plugin)] = HYDRA_PLUGIN;
    write(&entry.join("hydra_plugins"), "tune_score.py", plugin)?;
    Ok(entry)
}

fn write(package: &Path, name: &str, text: &str) -> io::Result<()> {
    let path = package.join(name);
    // Writing an unchanged file again would make Python compile it again.
    if fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
        return Ok(());
    }
    fs::create_dir_all(package)?;
    // Runs on other hosts may be importing it, so it is put in place only once it is whole.
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(package)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_of_the_client_is_embedded() {
        let folder = fs::read_dir(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/python-client/tune_client"
        ))
        .unwrap();
        let files = folder.flatten().filter(|entry| entry.path().is_file());
        let mut names: Vec<_> = files
            .map(|entry| entry.file_name().into_string().unwrap())
            .collect();
        names.sort();
        let embedded: Vec<&str> = FILES.iter().map(|(name, _)| *name).collect();
        assert_eq!(names, embedded);
    }
}
