use std::process::Command;

use super::*;

/// A project with a study directory in it.
struct Project {
    folder: tempfile::TempDir,
    identifier: CodeIdentifier,
}

impl Project {
    fn new(files: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let project = Self {
            identifier: CodeIdentifier::new(folder.path(), &folder.path().join("a.tune"), None),
            folder,
        };
        files
            .split_whitespace()
            .for_each(|name| project.write(name, ""));
        project
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    async fn code(&self, line: &str) -> Code {
        let env = [("PYTHONPATH".to_owned(), "lib".to_owned())];
        self.identifier
            .identify(&Invocation {
                argv: &shlex::split(line).unwrap(),
                env: &env,
                workdir: self.folder.path(),
                params: "{}",
                base_config: None,
            })
            .await
    }

    async fn named(&self, line: &str) -> String {
        self.code(line)
            .await
            .files
            .into_keys()
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn git(&self, line: &str) -> String {
        let identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "commit.gpgsign=false",
        ];
        let output = Command::new("git")
            .args(identity)
            .args(line.split(' '))
            .current_dir(&self.folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

#[tokio::test]
async fn scripts_modules_and_configs_are_found() {
    let project = Project::new(
        "train.py run a.yaml configs/b.json configs/best.yaml pkg/__main__.py lib/exp/sac.py sub/inner.py bin/fit",
    );
    let absolute = format!("python {}/sub/../train.py", project.folder.path().display());
    for (line, expected) in [
        ("python -O ./train.py --lr=0.1 a.yaml", "a.yaml train.py"),
        (
            "torchrun train.py --model configs/b.json base=a.yaml",
            "a.yaml configs/b.json train.py",
        ),
        (&absolute, "train.py"),
        ("./run --model configs/best.yaml", "configs/best.yaml run"),
        ("./run --fast", "run"),
        ("bash run -c a.yaml", "a.yaml run"),
        ("bin/fit", "bin/fit"),
        ("python3 -u -m pkg", "pkg/__main__.py"),
        ("python -mtrain", "train.py"),
        ("python -m tune_client exp.sac:train", "lib/exp/sac.py"),
        (
            "bash -euo pipefail -c 'python train.py -c a.yaml;cd sub&&python inner.py|tee log'",
            "a.yaml sub/inner.py train.py",
        ),
        ("sh -c '# a.yaml\n./run'", "run"),
    ] {
        assert_eq!(project.named(line).await, expected, "{line}");
    }
}

#[tokio::test]
async fn what_runs_write_and_what_is_installed_is_left_out() {
    let project = Project::new(
        "train.py made.py x.yaml x.json results.yaml config.json a.tune/runs/0/c.yaml .venv/bin/torchrun",
    );
    for line in [
        "python train.py --out x.yaml --save-config=config.json",
        "python train.py -o x.yaml results.yaml x.json",
        "python train.py --config a.tune/runs/0/c.yaml",
        "sh -c 'echo lr: 1 >x.yaml && python train.py --config x.yaml'",
        "sh -c 'sed -i s/1/2/ x.yaml; python train.py x.yaml'",
        ".venv/bin/torchrun train.py",
        "/bin/sh -c 'python train.py'",
        "python train.py later.yaml",
        "python train.py --language python x.json --out made.py",
    ] {
        assert_eq!(project.named(line).await, "train.py", "{line}");
    }
    project.write("later.yaml", "written by the first run");
    assert_eq!(
        project.named("python train.py later.yaml").await,
        "train.py"
    );
}

#[tokio::test]
async fn shell_scripts_and_configs_are_followed_to_what_they_load() {
    let project = Project::new("train.py plots.py sub/lib.sh base.yaml other.yaml .env");
    let script = r#"
        . "$(dirname "$0")/lib.sh"; source .env
        echo see plots.py; cp plots.py "$TUNE_DIR"  # python plots.py
        python train.py --config sub/a.yaml
    "#;
    project.write("sub/run.sh", script);
    let config = "_BASE_: ../base.yaml  # not other.yaml\nsave_to: other.yaml\nown: a.yaml";
    project.write("sub/a.yaml", config);
    assert_eq!(
        project.named("sh sub/run.sh").await,
        "base.yaml sub/a.yaml sub/lib.sh sub/run.sh train.py"
    );
}

#[tokio::test]
async fn of_hydras_configs_only_those_that_are_composed_count() {
    let project = Project::new("c/db/a.yaml c/db/b.yaml c/opt/adam.yaml c/shared.yaml c/x.yaml");
    project.write(
        "app.py",
        "@hydra.main(config_path='c', config_name = \"main\")",
    );
    project.write(
        "c/main.yaml",
        "defaults:\n  - db: a  # one\n\n  - shared\n  - _self_\nx: 1",
    );
    project.write(
        "c/exp/big.yaml",
        "defaults:\n- override /opt@optimizer: adam",
    );
    for (arguments, expected) in [
        ("lr=1", "c/db/a.yaml c/main.yaml c/shared.yaml"),
        ("db=b", "c/db/b.yaml c/main.yaml c/shared.yaml"),
        ("-cn x +exp=big", "c/exp/big.yaml c/opt/adam.yaml c/x.yaml"),
    ] {
        let named = project.named(&format!("python app.py {arguments}")).await;
        assert_eq!(named, format!("app.py {expected}"));
    }
}

#[tokio::test]
async fn a_digest_follows_the_content_alone() {
    let project = Project::new("");
    let mut digests = Vec::new();
    for text in ["abc", "abc", "other"] {
        project.write("train.py", text);
        digests.push(project.code("python train.py").await.files["train.py"].clone());
    }
    assert_eq!(
        digests[..2],
        ["ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"; 2]
    );
    assert_ne!(digests[2], digests[0]);
}

#[tokio::test]
async fn git_gives_the_commit_and_an_edit_makes_it_dirty() {
    let project = Project::new("train.py untracked.txt");
    let answered = async || loop {
        // On a loaded machine git can take longer than a start waits for it.
        match project.code("python train.py").await {
            Code {
                commit: Some(commit),
                dirty: Some(dirty),
                ..
            } => break (commit, dirty),
            _ => tokio::time::sleep(std::time::Duration::from_millis(50)).await,
        }
    };
    let answered = || tokio::time::timeout(std::time::Duration::from_secs(120), answered());
    for line in ["init -q", "add train.py", "commit -qm first"] {
        project.git(line);
    }
    let commit = project.git("rev-parse HEAD");
    assert_eq!(answered().await.unwrap(), (commit.clone(), false));
    project.write("train.py", "edited");
    assert_eq!(answered().await.unwrap(), (commit, true));
}

#[tokio::test]
async fn a_git_that_hangs_does_not_hold_up_a_start() {
    let project = Project::new("train.py");
    project.git("init -q");
    let config = project.folder.path().join(".git/config");
    std::fs::remove_file(&config).unwrap();
    // git waits for a writer to this pipe, and none comes.
    assert!(
        Command::new("mkfifo")
            .arg(&config)
            .status()
            .unwrap()
            .success()
    );
    let code = project.code("python train.py").await;
    assert_eq!((code.commit, code.files.len()), (None, 1));
}
