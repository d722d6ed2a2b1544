//! The Python client, which the binary embeds so that a training script needs no install.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../python-client/tune_client/", $name)))),*] };
}

const FILES: [(&str, &str); 7] = embedded!(
    "__init__.py",
    "__main__.py",
    "_link.py",
    "huggingface.py",
    "lightning.py",
    "py.typed",
    "sb3.py"
);

/// Writes the package under `dir`, and returns the entry for `PYTHONPATH`.
pub fn install(dir: &Path) -> io::Result<PathBuf> {
    let entry = dir.join("client");
    std::env::join_paths([&entry]).map_err(io::Error::other)?;
    let package = entry.join("tune_client");
    fs::create_dir_all(&package)?;
    for (name, text) in FILES {
        let path = package.join(name);
        // Writing an unchanged file again would make Python compile it again.
        if fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
            continue;
        }
        // Runs on other hosts may be importing it, so it is put in place only once it is whole.
        let mut file = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(&package)?;
        file.write_all(text.as_bytes())?;
        file.persist(path)?;
    }
    Ok(entry)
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
        assert_eq!(names, FILES.map(|(name, _)| name));
    }
}
