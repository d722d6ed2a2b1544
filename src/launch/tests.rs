use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::*;
use crate::spec::Slurm;

const SHELLS: [&str; 2] = ["sh", "bash"];
const STAND_IN: &[u8] = b"#!/bin/sh\nread line\necho \"$1 $line ${FROM_SETUP-}\"\n";

/// Plays the coordinator's part, and returns the marks and what the stand-in for the agent printed.
fn converse(shell: &str, home: &Path, script: &StartScript, upload: &[u8]) -> (Vec<Mark>, String) {
    let mut command = Command::new(shell);
    command
        .arg("-s")
        .env("HOME", home)
        .env_remove("XDG_CACHE_HOME")
        .current_dir(home);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take();
    input
        .as_ref()
        .unwrap()
        .write_all(script.text().as_bytes())
        .unwrap();
    let (mut marks, mut printed) = (Vec::new(), String::new());
    for line in BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap)
    {
        let mark = Mark::parse(&line);
        match mark {
            Some(Mark::Upload { .. }) if upload != STAND_IN => {
                input.take().unwrap().write_all(upload).unwrap()
            }
            Some(Mark::Upload { .. }) => input.as_ref().unwrap().write_all(upload).unwrap(),
            Some(Mark::Agent) => input.take().unwrap().write_all(b"ping\n").unwrap(),
            Some(_) => {}
            None => printed += &line,
        }
        marks.extend(mark);
    }
    child.wait().unwrap();
    (marks, printed)
}

fn uploading<'a>(workdir: &'a str, setup: Option<&'a str>) -> StartScript<'a> {
    StartScript {
        creates_workdir: false,
        workdir,
        setup,
        binary: AgentBinary::Uploaded {
            digest: "abc",
            size: STAND_IN.len() as u64,
        },
    }
}

fn asks_for_upload(marks: &[Mark]) -> bool {
    marks.iter().any(|mark| matches!(mark, Mark::Upload { .. }))
}

fn words(command: &Command) -> String {
    command
        .get_args()
        .map(|word| word.to_string_lossy())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_binary_is_uploaded_once_and_again_if_damaged() {
    for shell in SHELLS {
        let home = tempfile::tempdir().unwrap();
        let run = || converse(shell, home.path(), &uploading("~", None), STAND_IN);
        let (marks, printed) = run();
        assert!(asks_for_upload(&marks));
        assert_eq!(printed, "__agent ping ");
        assert!(!asks_for_upload(&run().0));
        std::fs::write(home.path().join(".cache/tune/abc/tune"), "#!").unwrap();
        assert_eq!(run().1, "__agent ping ");
    }
}

#[test]
fn a_broken_upload_leaves_nothing() {
    for shell in SHELLS {
        let home = tempfile::tempdir().unwrap();
        let (marks, _) = converse(shell, home.path(), &uploading("~", None), &STAND_IN[..9]);
        assert!(matches!(marks.last(), Some(Mark::Upload { .. })));
        assert_eq!(
            home.path()
                .join(".cache/tune/abc")
                .read_dir()
                .unwrap()
                .count(),
            0
        );
    }
}

#[test]
fn paths_stay_text() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("it's $(a) `b`; c");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("my tune"), STAND_IN).unwrap();
    std::fs::set_permissions(folder.join("my tune"), PermissionsExt::from_mode(0o700)).unwrap();
    for shell in SHELLS {
        let script = StartScript {
            creates_workdir: false,
            workdir: "~/it's $(a) `b`; c",
            setup: None,
            binary: AgentBinary::Installed("./my tune"),
        };
        let (marks, printed) = converse(shell, home.path(), &script, b"");
        assert_eq!(
            marks[1],
            Mark::Setup {
                root: folder.to_str().unwrap().to_owned()
            }
        );
        assert_eq!(printed, "__agent ping ");
    }
}

#[test]
fn setup_shapes_the_agent_but_cannot_touch_its_stdio() {
    for shell in SHELLS {
        let home = tempfile::tempdir().unwrap();
        let setup = "set -eu\ncat\necho noise\nexport FROM_SETUP='a b'\n[ -d /none ] && echo never # comment";
        assert_eq!(
            converse(shell, home.path(), &uploading("~", Some(setup)), STAND_IN).1,
            "__agent ping a b"
        );
    }
}

#[test]
fn setup_stops_at_a_line_that_fails() {
    let first_lines = [
        "false\ntrue",
        "no-such-command",
        "exit 0",
        "if",
        ". ./missing\ntrue",
        "[ -d / ] && false\ntrue",
    ];
    let lists = [
        "missing && true",
        "cd /none && true\ntrue",
        "true &&\nfalse &&\ntrue",
        "[ -d / ] && false && true",
    ];
    let later_lines = [
        ("# comment\n\nfalse && true\ntrue", 3),
        ("if true\nthen :\nfi\nfalse \\\n && true", 4),
    ];
    for (setup, line) in first_lines
        .into_iter()
        .chain(lists)
        .map(|setup| (setup, 1))
        .chain(later_lines)
    {
        for shell in SHELLS {
            let home = tempfile::tempdir().unwrap();
            let (marks, _) = converse(shell, home.path(), &uploading("~", Some(setup)), STAND_IN);
            assert_eq!(
                marks.last(),
                Some(&Mark::SetupLine(line)),
                "{shell}: {setup}"
            );
        }
    }
}

#[test]
fn setup_may_span_lines_and_ask_questions() {
    for setup in [
        "cat >file <<END\na && b\nEND\nexport FROM_SETUP=$(cat file)",
        "FROM_SETUP='a && b\n'\nexport \\\n  FROM_SETUP",
        "set -a\nname()\n{\n  FROM_SETUP='a && b'\n}\ntrue &&\n  name\r\n",
        "false && true || true\ntest -f none && . none\nexport FROM_SETUP='a && b'",
        "export FROM_SETUP='a && b'\nfor file in x y; do [ -f $file ] && . $file; done\n[ -d / ] && [ -d /none ] && exit",
    ] {
        for shell in SHELLS {
            let home = tempfile::tempdir().unwrap();
            let (_, printed) = converse(shell, home.path(), &uploading("~", Some(setup)), STAND_IN);
            assert_eq!(printed, "__agent ping a && b", "{shell}: {setup}");
        }
    }
}

#[test]
fn bash_lets_commands_fail_inside_what_setup_sources() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(
        home.path().join("profile"),
        "false\nmodule() { false; export FROM_SETUP=$2; }\n",
    )
    .unwrap();
    let script = uploading("~", Some("source profile\nmodule load cuda"));
    assert_eq!(
        converse("bash", home.path(), &script, STAND_IN).1,
        "__agent ping cuda"
    );
}

#[test]
fn a_host_name_is_never_an_option() {
    let line = words(&ssh_shell(
        "-oProxyCommand=x",
        &["-p".into(), "2222".into()],
    ));
    assert!(line.starts_with("-o BatchMode=yes -p 2222 "), "{line}");
    assert!(line.contains(" -T -- -oProxyCommand=x "), "{line}");
}

#[test]
fn a_job_asks_for_what_the_study_says() {
    let options = vec!["-x".to_owned(), "n[1-3]".to_owned()];
    let mut request = Slurm {
        jobs: 1,
        gpus_per_job: 2,
        time: Some(Duration::from_secs(90)),
        warn: None,
        options,
        setup: None,
    };
    let line = words(&slurm::job_shell(&request, "tune-1", &["n9".into()]));
    assert!(
        line.contains("--time=2 -x n[1-3] --gres=gpu:2 --exclude=n[1-3],n9 -N1 -n1"),
        "{line}"
    );
    request.gpus_per_job = 0;
    assert!(!words(&slurm::job_shell(&request, "tune-1", &[])).contains("gres"));
}

#[test]
fn the_gpus_join_the_users_own_gres_list() {
    for (options, added) in [
        ("--gres=scratch:10", "--gres=scratch:10,gpu:2 "),
        (
            "--gres gpumem:10g,nic --gres-flags=enforce-binding",
            "--gres=gpumem:10g,nic,gpu:2 ",
        ),
        ("--gres=gpu:1 --gres=scratch:10", "--gres=scratch:10,gpu:2 "),
        ("--gres=scratch:10,gpu:a100:1", ""),
        ("--gres=shard:1", ""),
        ("--gres=scratch:10 --gpus-per-node=1", ""),
        ("--tres-per-task=cpu=4,gres/gpu=1", ""),
    ] {
        let listed = options.split(' ').map(str::to_owned).collect();
        let request = Slurm {
            jobs: 1,
            gpus_per_job: 2,
            time: None,
            warn: None,
            options: listed,
            setup: None,
        };
        let line = words(&slurm::job_shell(&request, "tune-1", &[]));
        assert!(line.contains(&format!("{options} {added}-N1")), "{line}");
    }
}

#[test]
fn a_grant_of_cards_is_told_by_slurms_own_variables() {
    for (variables, has_gpus) in [
        ("", Some(false)),
        ("SLURM_JOB_GPUS=0,1", Some(false)),
        ("SLURM_GPUS_ON_NODE=2 ROCR_VISIBLE_DEVICES=0,1", Some(true)),
        ("SLURM_JOB_GPUS=0,1 CUDA_VISIBLE_DEVICES=0,1", Some(true)),
        ("SLURM_GPUS_ON_NODE=2 CUDA_VISIBLE_DEVICES=", None),
        ("CUDA_VISIBLE_DEVICES=1", None),
    ] {
        let grant = Grant {
            job: "7".into(),
            node: "n1".into(),
            has_gpus,
            fewer_cpus: None,
        };
        let mark = Mark::parse(&format!(
            "@tune:folder SLURM_JOB_ID=7 SLURMD_NODENAME=n1 {variables}\n"
        ));
        assert_eq!(mark, Some(Mark::Folder(Some(grant))), "{variables}");
    }
    assert_eq!(
        Mark::parse("@tune:folder SLURM_JOB_ID=7"),
        Some(Mark::Folder(None))
    );
}
