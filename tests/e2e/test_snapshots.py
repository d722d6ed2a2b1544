"""`[code] snapshot`: every run, confirmation and pasted command uses the code as it was."""

import os
import subprocess
import sys
import tarfile

import pytest
from gated import SCRIPT, GatedSearch
from harness import PATIENCE

# The score is what the imported file says, plus the data.
USES_A_MODULE = ". ../lib/level.sh; set -- $((level + $(cat data/n ../inputs/n ../../beside/n | paste -sd+)))\n"


def git(project, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    return subprocess.run(
        ["git", *identity, *words], cwd=project.root, check=True, capture_output=True, text=True
    ).stdout


@pytest.fixture
def study(project):
    """Its study file is in `experiment`, one folder below the top of a repository, and `project` is that folder."""
    top = project.root
    git(project, "init")
    project.write(".gitignore", "data/\ninputs/\n")
    for name, text in [
        ("lib/level.sh", "level=1"),
        ("experiment/data/n", "10"),
        ("inputs/n", "20"),
        ("../beside/n", "30"),
    ]:
        project.write(name, text + "\n")
    git(project, "add", ".")
    git(project, "commit", "-m", "Begin")
    made = GatedSearch(
        project, trials=2, tables="[seeds]\ncount = 1\n[resources]\nparallel = 1\n[code]\nsnapshot = true\n"
    )
    project.root = top / "experiment"
    made.path = made.path.rename(project.root / "study.toml")
    (top / "train.sh").unlink()
    project.write("train.sh", USES_A_MODULE + SCRIPT)
    return made


def scores(project):
    return [(run["score"], run["outdated"]) for run in project.runs()]


def test_edits_reach_no_run_confirmation_or_pasted_command_and_data_stays_reachable(project, study):
    tune = project.start("study.toml")
    study.wait_for_starts(1)
    commit = git(project, "rev-parse", "HEAD").strip()
    project.write("../lib/level.sh", "level=2")
    project.write("train.sh", "exit 9")
    git(project, "commit", "-am", "Go on working")
    project.tune("reload", "study.toml", "--set", "trials=3")
    study.release()
    assert tune.wait(PATIENCE) == 0, tune.output()
    project.tune("confirm", "study.toml", "--top", 1, "--seeds", 1)
    project.tune("study.tune", "--set", "trials=4")
    assert scores(project) == [(61, False)] * 5
    codes = {(run["code"]["commit"], *run["code"]["files"]) for run in project.runs()}
    assert codes == {(commit, "../lib/level.sh", "train.sh")}

    for path in study.gate.glob("*.up"):
        path.unlink()
    line = project.tune("show", "study.toml", 1).stdout.splitlines()[-1]
    subprocess.run(line, shell=True, env=project.environment(), check=True, timeout=PATIENCE)
    assert study.wait_for_starts(1) == {1: ["61"]}


def test_changed_code_at_a_restart_is_reported_like_an_edit(project, study):
    study.release()
    project.tune("study.toml")
    assert "Snapshot" not in project.tune("study.toml").stderr
    project.write("NOTES.md", "It works.")
    project.tune("study.toml", "--set", "trials=3")
    assert scores(project) == [(61, False)] * 3

    project.write("../lib/level.sh", "level=2")
    assert "../lib/level.sh: edited" in project.tune("study.toml", "--set", "trials=4", status=2).stderr
    project.tune("study.toml", "--set", "trials=4", "--accept-changes")
    assert scores(project) == [(61, False)] * 3 + [(62, False)]


def test_globs_need_no_git_and_a_moved_project_goes_on(project):
    project.write("src/deep/level.sh", "level=1")
    project.write("data/n", "10")
    project.write("train.sh", ". src/deep/level.sh; tune report $((level + $(cat data/n))) 1").chmod(0o755)
    head = "command = 'sh {tune.root}/train.sh'\ntrials = 1\nspace.x = { uniform = [0, 1] }\ndir = 'data/out/a.tune'\n"
    project.write("study.toml", head + "code.snapshot = ['*.sh', 'src/**']")
    ceiling = {"GIT_CEILING_DIRECTORIES": str(project.root.parent)}
    assert "git init" in project.tune("study.toml", "--set", "code.snapshot=true", status=2, env=ceiling).stderr
    assert "matches no code" in project.tune("study.toml", "--set", "code.snapshot=['scr/**']", status=2).stderr
    project.tune("study.toml")
    project.root = project.root.rename(project.root.with_name("moved"))
    project.write("data/n", "20")
    project.write("src/deep/level.sh", "level=2")
    project.tune("data/out/a.tune", "--set", "trials=2")
    assert scores(project) == [(11, False), (21, False)]


def test_a_snapshot_past_the_limit_is_refused_with_its_largest_files(project, study):
    os.truncate(project.write("weights.pt", ""), 101 << 20)
    assert "weights.pt" in project.tune("study.toml", "--dry-run").stderr
    told = project.tune("study.toml", status=2).stderr
    assert "100 MiB" in told and "101.0 MiB  weights.pt" in told.splitlines()[1]


def test_fresh_moves_nothing_aside_if_the_snapshot_is_refused(project, study):
    study.release()
    project.tune("study.toml")
    os.truncate(project.write("weights.pt", ""), 101 << 20)
    project.tune("study.toml", "--fresh", status=2)
    assert [path.name for path in project.root.glob("study.tune*")] == ["study.tune"]
    assert len(project.runs()) == 2


def small_repository(project, command, name="study.toml", keys=""):
    git(project, "init")
    head = f"command = '{command}'\nmode = 'grid'\nspace.x = [1]\nargs.style = 'none'\ncode.snapshot = true\n"
    project.write(name, head + keys)


@pytest.mark.parametrize("way", ["package", "absolute link", "ignored link"])
def test_no_live_code_gets_into_a_snapshot(project, way):
    small_repository(project, f"{sys.executable} train.py")
    project.write("train.py", "import model, tune_client; tune_client.report(model.N, 1)")
    real = project.write("model.py" if way == "package" else "lib/real.py", "N = 1")
    if way != "package":
        (project.root / "model.py").symlink_to(real)
    project.write(".gitignore", "model.py" if way == "ignored link" else "")
    project.tune("study.toml")
    real.write_text("N = 22")
    if way == "package":
        (project.root / "model").mkdir()
        real.rename(project.root / "model/__init__.py")
    project.tune("study.tune", "--set", "space.x=[1, 2]")
    assert scores(project) == [(1, False)] * 2


def test_links_work_however_they_are_written_and_are_no_edit(project):
    far = project.write("far/n", "3").parent
    project.root /= "a/b/c/repository"
    project.write("lib/n", "4")
    small_repository(project, "sh train.sh")
    project.write("train.sh", "tune report $(cat data/n odd/n | paste -sd '') 1")
    (project.root / "data").symlink_to(os.path.relpath(far, project.root))
    os.symlink(".//lib/./", project.root / "odd")
    project.tune("study.toml")
    assert "Snapshot" not in project.tune("study.toml", "--set", "space.x=[1, 2]").stderr
    assert scores(project) == [(34, False)] * 2


def test_studies_and_their_exports_are_never_copied(project):
    for name in "ab":
        small_repository(project, "tune report 1 1", f"{name}.toml", f"dir = 'results/{name}'")
    for name in "abab":
        project.tune(f"{name}.toml")
        for kind in ("json", "csv"):
            project.write(f"{name}.{kind}", project.tune("export", f"{name}.toml", "--format", kind).stdout)
        project.tune("dashboard", f"{name}.toml", "--output", f"{name}.html")
    [archive] = project.root.glob("results/b/code/*.tar")
    with tarfile.open(archive) as copy:
        assert [os.path.basename(path) for path in copy.getnames()] == ["a.toml"]


def test_a_glob_ends_among_folders_that_link_to_each_other(project):
    for folder in range(10):
        project.write(f"d{folder}/own.py", "")
    for folder in range(10):
        for other in range(10):
            (project.root / f"d{folder}/to{other}").symlink_to(f"../d{other}")
    project.write("study.toml", "command = 'tune report 1 1'\nmode = 'grid'\ncode.snapshot = ['**/*.py']")
    assert "of 10 files" in project.tune("study.toml").stderr
