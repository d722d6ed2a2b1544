"""`tune check`: one run until its first reports, and what it shows."""

import re
import signal

import pytest
from clusters import ssh_hosts
from harness import wait_until

TRAINS_FOR_EVER = """
    for step in 1 2 3 4; do echo "global_step=${step}0, episodic_return=[$step.5]"; done
    sleep 1000
"""
PATTERN = r"[metric]" "\n" r"pattern = 'global_step=(?<step>\d+), episodic_return=(?<reward>\S+)'"


def study(project, script, rest=PATTERN):
    project.write("train.sh", script)
    project.write(
        "study.toml", f"command = 'sh train.sh'\ntrials = 5\n[space]\nlr = [1, 2, 3]\n[[start]]\nlr = 2\n{rest}"
    )


def test_it_shows_the_command_the_reports_and_stray_files_and_stores_nothing(project):
    study(project, 'echo > model.pt; echo > "$TUNE_DIR/own.pt"' + TRAINS_FOR_EVER)
    shown = project.tune("check").stdout
    assert "sh train.sh --lr=2" in shown and "step 10  reward 1.5" in shown
    assert "overwrite each other: model.pt." in " ".join(shown.split()) and "own.pt" not in shown
    assert sorted(path.name for path in project.root.iterdir()) == ["model.pt", "study.toml", "train.sh"]
    assert project.processes() == {}


def test_a_mistyped_pattern_is_found_while_the_run_goes_on_and_the_offered_lines_work(project):
    study(project, TRAINS_FOR_EVER, PATTERN.replace("episodic", "episode"))
    shown = project.tune("check", "study.toml", status=1).stdout
    [lines] = re.findall(r"\[metric\]\n.*", shown)
    study(project, TRAINS_FOR_EVER.replace("sleep", ":"), lines)
    assert "step 40  reward 4.5" in project.tune("check").stdout


def test_a_training_loss_before_the_first_validation_is_no_fault(project):
    script = "for i in 1 2 3 4; do echo loss=0.$i; done; sleep 7; echo val_acc=0.5"
    study(project, script, r"[metric]" "\n" r"pattern = 'val_acc=(?<reward>\S+)'")
    assert "reward 0.5" in project.tune("check").stdout


def test_logs_inside_and_outside_the_folder_are_offered(project):
    script = r"""
        printf 'epoch,val_loss\n1,0.5\n2,0.4\n' > "$TUNE_DIR/log-17.csv"
        printf '{"step": 1, "eval": {"acc": 0.5}}\n' > shared.jsonl
    """
    study(project, script, "")
    shown = project.tune("check", status=1).stdout
    assert 'file = "**/log-*.csv"\n  reward = "val_loss"\n  step = "epoch"\n  # Put `direction' in shown
    assert 'reward = "eval.acc"\n  step = "step"\n  # Its file must be in the run\'s folder' in shown


@pytest.mark.parametrize(
    ("script", "rest", "cause"),
    [
        ("tune report 1 1; echo no such flag; exit 2", "", "no such flag"),
        ("tune report nan 1", "", "score is NaN"),
        ("tune report 1 500", "[pruner]\nmax_step = 10", "reached step 500"),
        ("tune report 1 9; tune report 1 1", "", "step 1 after step 9"),
        ("tune report 1 1", "[metric]\nrequire = ['latncy < 3']", "`latncy`"),
        ("true", "[run]\nprepare = 'false'", "prepare"),
    ],
)
def test_what_would_fail_a_study_fails_the_check(project, script, rest, cause):
    study(project, script, rest)
    assert cause in project.tune("check", status=1).stdout


def test_a_silent_run_is_waited_for_until_the_timeout_or_ctrl_c(project):
    study(project, "echo > started; sleep 1000")
    assert "Nothing was read" in project.tune("check", "--timeout", "200ms", status=1).stdout
    (project.root / "started").unlink(missing_ok=True)
    check = project.start("check")
    wait_until((project.root / "started").exists)
    check.send_signal(signal.SIGINT)
    assert check.wait() == 130
    assert project.processes() == {} and list(project.root.glob(".tune*")) == []


def test_a_grid_that_only_launches_needs_no_report(project):
    project.write("study.toml", "command = 'true'\nmode = 'grid'\n[space]\nx = [1, 2]")
    assert "no scores" in project.tune("check").stdout


def test_secrets_stay_off_the_screen(project):
    study(project, 'echo "denied: $HF_TOKEN"; exit 1', "[env]\nHF_TOKEN = 'hf_abcdefgh12345'")
    assert "hf_abc" not in project.tune("check", "--set", "command=sh train.sh --api_key=hf_abc987654", status=1).stdout


@pytest.mark.remote
def test_the_run_is_tried_on_the_studys_own_host(project):
    with ssh_hosts() as hosts:
        hosts.on("h1", f"mount -t tmpfs none {project.root}")
        (hosts.home("h1") / "train.sh").write_text(TRAINS_FOR_EVER)
        study(project, "exit 1", hosts.table(["h1"], 'workdir = "~"'))
        assert "episodic_return=(?<reward>" in project.tune("check", status=1).stdout
        assert hosts.leftovers() == []
