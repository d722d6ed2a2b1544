"""Finding and reading a study file: as people save it, where they keep it, and what they give by mistake."""

import shutil
import subprocess

import pytest
from harness import TUNE

STUDY = """command = "echo"
mode = "grid"
direction = "maximize"

[space]
"größe" = { uniform = [0.0001, 0.0003], step = 0.0001 }
config = { glob = "meine configs/*.yaml" }
"""
SAVED = {
    "powershell": STUDY.replace("\n", "\r\n").encode("utf-16"),
    "notepad": STUDY.replace("\n", "\r\n").encode("utf-8-sig"),
    "word": STUDY.replace('"echo"', "“echo”").replace("maximize", "Maximise").replace(" = ", "\t= ").encode(),
    "quoted": STUDY.replace("0.0001", '"1e-4"').encode(),
}


def with_configs(project, folder="."):
    for name in ["b.yaml", "a.yaml", ".hidden.yaml", "c.json"]:
        project.write(f"{folder}/meine configs/{name}", "")
    return project.write(f"{folder}/study.toml", STUDY)


def planned(project, study="study.toml", *arguments):
    return project.tune(study, "--dry-run", *arguments).stdout.splitlines()


@pytest.mark.parametrize("editor", SAVED)
def test_a_file_as_an_editor_saves_it_gives_the_same_commands(project, editor):
    study = with_configs(project)
    clean = planned(project)
    assert len(clean) == 6
    assert "größe=0.0003" in clean[-1]
    study.write_bytes(SAVED[editor])
    assert planned(project) == clean


def test_globs_are_relative_to_a_study_file_whose_own_path_looks_like_one(project):
    with_configs(project, "runs [v2] *")
    project.tune("runs [v2] */study.toml")
    trials = project.export("runs [v2] */study.tune")["trials"]
    assert [trial["params"]["config"] for trial in trials[:2]] == ["meine configs/a.yaml", "meine configs/b.yaml"]


def test_a_moved_study_directory_goes_on_from_its_stored_file(project):
    with_configs(project, "old")
    project.tune("old/study.toml")
    shutil.move(project.root / "old", project.root / "new")
    (project.root / "new/study.toml").unlink()
    (project.root / "new/study.tune").rename(project.root / "new/kept")
    project.write("new/meine configs/z.yaml", "")
    project.tune("new/kept", "--set", "seeds.count=2")
    assert [run["state"] for run in project.runs("new/kept")] == ["completed"] * 18
    assert not (project.root / "new/study.tune").exists()


def test_results_can_be_read_while_the_file_is_broken(project):
    study = project.write("study.toml", "command = 'true'\nmode = 'grid'\ndir = 'out'\n")
    assert "has not been started" in project.tune("status", "study.toml", status=1).stderr
    project.tune("study.toml")
    study.write_text(study.read_text() + "trails = 3\n[space\n")
    assert len(project.runs()) == 1


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("sweep.yaml", b"program: train.py\nmethod: bayes\n", "looks like YAML"),
        ("train.py", b"import torch\n", "looks like a Python script"),
        ("model.pt", bytes(range(256)) * 8192, "binary file"),
        ("huge.toml", b"# padding\n" * 200_000, "1 MiB"),
        ("latin.toml", "command = 'café'".encode("latin-1"), "UTF-8"),
        ("empty.toml", b"", "no `command`"),
        ("typo.toml", b"command = 'x'\ntrails = 3\n", "typo.toml:2:1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_gets_a_short_explanation_and_nothing_is_written(project, name, content, expected):
    (project.root / name).write_bytes(content)
    done = project.tune(name, status=2)
    assert expected in done.stderr
    assert done.stdout == ""
    assert len(done.stderr) < 400
    assert [path.name for path in project.root.iterdir()] == [name]


def test_a_folder_or_a_missing_file_points_to_the_study_file(project):
    project.write("lunar/study.toml", "command = 'true'")
    for given in ["lunar", "lunar/study"]:
        assert "did you mean lunar/study.toml?" in project.tune("run", given, status=2).stderr


def test_init_writes_a_study_that_plans_and_never_overwrites(project):
    project.tune("init")
    assert len(planned(project)) == 10
    study = project.write("study.toml", "mine")
    assert "already exists" in project.tune("init", status=2).stderr
    assert study.read_text() == "mine"


def test_constants_that_multiply_a_long_text_are_refused_in_little_memory(project):
    more = "".join(f"c{number} = '{{b}}'\n" for number in range(100))
    space = f"[space]\na = '{'x' * 500_000}'\nb = '{'{a}' * 250}'\n{more}"
    project.write("study.toml", f"command = 'true'\nmode = 'grid'\n{space}")
    script = f"ulimit -d 100000; {TUNE} study.toml"
    done = subprocess.run(script, shell=True, cwd=project.root, env=project.environment(), capture_output=True)
    assert done.returncode == 2
    assert b"the limit is 16 MiB" in done.stderr
    assert len(done.stderr) < 500
    assert not (project.root / "study.tune").exists()


def test_a_million_cells_start_printing_before_they_are_all_made(project):
    axes = "".join(f"p{axis} = {{ int = [0, 9] }}\n" for axis in range(6))
    project.write("study.toml", f"command = 'echo'\nmode = 'grid'\n[space]\n{axes}")
    # A list of the cells would not fit under this bound on memory.
    script = f"ulimit -d 100000; {TUNE} study.toml --dry-run | head -n 2"
    printed = subprocess.check_output(script, shell=True, cwd=project.root, env=project.environment(), text=True)
    assert printed.splitlines()[1] == "echo --p0=0 --p1=0 --p2=0 --p3=0 --p4=0 --p5=1"
    refusal = project.tune("study.toml", "--set", "space.more={ int = [1, 1000] }", status=2).stderr
    assert "1000000000 cells" in refusal
