"""Code is what a run really loads: an edit of that must be settled, and any other changes nothing."""

import json
import subprocess
import sys
import sysconfig

import pytest
from harness import PATIENCE, wait_until
from shell_studies import GRID, best, best_config, run, study, warnings

REPORTS = "from tune_client import params, report\nreport(model.BONUS + params()['x'], 1)\n"
# Each way to load `BONUS`: the start of train.py, and the file that holds it.
IMPORTS = {
    "plain": ("import model", "model.py"),
    "package": ("from net.parts import model", "net/parts/model.py"),
    "by name": ("import importlib; model = importlib.import_module('mo' + 'del')", "model.py"),
    "search path": ("import sys; sys.path.insert(0, '../lib'); import model", "../lib/model.py"),
}


def python_study(project, start="import model", module="model.py", python=sys.executable, keys=GRID):
    project.write(module, "BONUS = 100\n")
    project.write("train.py", f"{start}\n{REPORTS}")
    project.write("plots.py", "import model\n")
    project.write("study.toml", f"command = '{python} train.py'\nresources.parallel = 1\nspace.x = [1, 2]\n{keys}")


def assert_refused(project, name, *settings):
    journal = project.root / "study.tune/journal.jsonl"
    before = journal.read_bytes()
    told = run(project, *settings, status=2).stderr
    assert all(part in told for part in (name, "--accept-changes", "--rerun-outdated")), told
    assert journal.read_bytes() == before
    return told


def loaded(project):
    return [sorted(each["code"]["files"]) for each in project.runs()]


@pytest.mark.parametrize("way", IMPORTS)
def test_an_edit_of_an_imported_module_is_refused_until_it_is_settled(project, way):
    start, module = IMPORTS[way]
    python_study(project, start, module)
    run(project)
    assert loaded(project) == [sorted([module, "train.py"])] * 2
    project.write(module, "BONUS = 0\n")
    assert "train.py" not in assert_refused(project, module, "space.x=[1, 2, 3, 4]")
    run(project, "space.x=[1, 2, 3, 4]", flags=["--rerun-outdated"])
    assert (best(project)["score"], warnings(project)) == (4, "")


@pytest.mark.parametrize("python", [f"{sys.executable} -S", "sh wrapper.sh"])
def test_imports_are_read_from_the_script_where_python_does_not_tell_them(project, python):
    python_study(project, "from net import model", "net/model.py", python)
    project.write("wrapper.sh", f'PYTHONPATH="$TUNE_DIR/hidden" {sys.executable} train.py')
    if "wrapper" in python:
        project.write("train.py", "from net import model\nprint('r', model.BONUS)")
        project.write("study.toml", (project.root / "study.toml").read_text() + "metric.pattern = 'r (?<reward>.+)'")
    run(project)
    project.write("net/model.py", "BONUS = 0\n")
    assert_refused(project, "net/model.py")


def test_another_sitecustomize_still_runs_and_a_generated_module_is_no_code(project):
    write = "import os, sys; open('made.py', 'w').write('N = ' + os.environ['TUNE_TRIAL'])"
    python = editable_install(project, "elsewhere")
    site_packages(python).joinpath("sitecustomize.py").write_text("import builtins; builtins.THEIRS = 1")
    python_study(project, f"{write}\nimport made, model\nTHEIRS", python=python)
    run(project)
    assert (loaded(project), warnings(project)) == ([["model.py", "train.py"]] * 2, "")


def site_packages(python):
    base = python.parents[1]
    return base / sysconfig.get_path("purelib", "venv", vars={"base": "."})


def editable_install(project, folder):
    """A Python that has this folder on its path as `pip install -e` puts it there."""
    venv = project.root.parent / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    python = venv / "bin/python"
    site_packages(python).joinpath("__editable__.mine.pth").write_text(f"{project.root / folder}\n")
    return python


@pytest.mark.parametrize("snapshot", ["false", "['**/*.py']"])
def test_an_edit_of_a_package_that_is_installed_as_editable_is_a_new_version(project, snapshot):
    python = editable_install(project, "src")
    python_study(project, "from mine import model", "src/mine/model.py", python, f"{GRID}code.snapshot = {snapshot}")
    run(project)
    project.write("src/mine/model.py", "BONUS = 0\n")
    assert_refused(project, "src/mine/model.py")
    assert "model.py" in project.tune("study.tune", status=2).stderr


def test_an_edit_while_the_study_runs_makes_a_new_version_and_withholds_the_winner(project):
    waits = "import model, os, time\nwhile os.environ['TUNE_TRIAL'] == '1' and not os.path.exists('go'):\n"
    python_study(project, waits + "    open('ready', 'w').close(); time.sleep(0.05)")
    tune = project.start("study.toml", "--set", "space.x=[1, 2, 3, 4]")
    wait_until((project.root / "ready").exists)
    project.write("model.py", "BONUS = 0\n")
    project.write("go", "")
    tune.wait(PATIENCE)
    outcomes = [(each["score"], each["outdated"]) for each in project.runs()]
    assert outcomes == [(101, True), (102, True), (3, False), (4, False)]
    assert project.tune("best", "study.toml", "--format", "json", status=1).stdout == ""
    run(project, "space.x=[1, 2, 3, 4]", flags=["--accept-changes"])
    assert (best_config(project), len(project.runs()), warnings(project)) == ({"x": 2}, 4, "")


@pytest.mark.parametrize("edited", ["train.sh", "lib.sh", "configs/a.yaml", "configs/common.yaml"])
def test_a_finished_grid_is_compared_with_its_scripts_and_configs_at_every_start(project, edited):
    for name, text in [("lib.sh", "n=1"), ("configs/a.yaml", "_BASE_: common.yaml"), ("configs/common.yaml", "")]:
        project.write(name, text + "\n")
    project.write("configs/b.yaml", "")
    study(project, ". ./lib.sh; report $n 1", GRID + "space.config = ['configs/a.yaml', 'configs/b.yaml']")
    run(project)
    project.write(edited, (project.root / edited).read_text() + "# An edit\n")
    assert_refused(project, edited)
    run(project, flags=["--rerun-outdated"])
    assert len(project.runs()) == (3 if edited.endswith(".yaml") else 4)


def test_trials_after_a_fix_are_not_pruned_against_the_scores_of_the_bug(project):
    script = 'for step in 1 2 4; do report "$leak$x" $step || exit 0; done'
    pruner = "pruner = { kind = 'asha', min_step = 1, max_step = 4, reduction_factor = 2 }"
    study(project, f"leak=9; {script}", f"trials = 4\nseeds.count = 1\nspace.x = {{ uniform = [0.1, 1] }}\n{pruner}")
    run(project)
    project.write("train.sh", (project.root / "train.sh").read_text().replace("leak=9", "leak="))
    assert_refused(project, "train.sh", "trials=6")
    run(project, "trials=6", flags=["--rerun-outdated"])
    current = [each for each in project.runs() if not each["outdated"]]
    assert len(current) == 6
    assert best(project)["score"] == max(each["params"]["x"] for each in current)


@pytest.mark.parametrize("snapshot", ["false", "['*.*']"])
def test_an_edit_of_what_no_run_loads_changes_nothing(project, snapshot):
    writes = "import model; open('results.yaml', 'a').write('again: 1')"
    python_study(project, writes, keys=f"{GRID}code.snapshot = {snapshot}")
    for name in ("README.md", "other.toml", "unused.yaml"):
        project.write(name, "")
    run(project)
    for name in ("README.md", "other.toml", "unused.yaml", "plots.py"):
        project.write(name, "# An edit\n")
    project.write("model.py", "BONUS = 100\n")
    run(project, "space.x=[1, 2, 3]")
    assert ([each["outdated"] for each in project.runs()], warnings(project)) == ([False] * 3, "")


COUNTS = "echo >>trained\n"
LOG = r'printf "step,acc,f1\n1,9,0\n2,$x,${x}0\n" >"$TUNE_DIR/m.csv"'


def trainings(project):
    return len((project.root / "trained").read_text())


@pytest.mark.parametrize("mode", [GRID + "space.x = [1, 2]", "trials = 2\nseeds.count = 1\nspace.x.choice = [1, 2]"])
@pytest.mark.parametrize(
    ("script", "keys", "correction"),
    [
        ('echo acc=9; echo "acc=$x"', "metric.pattern = 'ac=(?<reward>.+)!'", "metric.pattern='acc=(?<reward>.+)'"),
        (LOG, "metric = { file = 'm.csv', reward = 'ac', step = 'step' }", "metric.reward=acc"),
    ],
)
def test_a_corrected_metric_scores_the_stored_logs_and_trains_nothing(project, mode, script, keys, correction):
    study(project, COUNTS + script, f"{mode}\n{keys}")
    run(project, status=1)
    assert [each["reason"] for each in project.runs()] == ["no_report"] * 2
    run(project, correction.replace("acc", "acx"), status=1)
    run(project, correction)
    for each in project.runs():
        x = each["params"]["x"]
        assert (each["state"], each["score"], [report[:2] for report in each["reports"]]) == (
            "completed",
            x,
            [[1, 9], [2, x]],
        )
    assert (trainings(project), warnings(project)) == (2, "")


def test_a_corrected_require_is_judged_again_from_the_stored_curves(project):
    line = "from tune_client import report; report($x, 1, {'latency': ${x}0})"
    study(project, f'{COUNTS}{sys.executable} -c "{line}"', GRID + "space.x = [1, 2]")
    run(project, "metric.require=['latncy < 20']", status=1)
    run(project, "metric.require=['latency < 20']", flags=["--retry-failed"])
    assert (best_config(project), trainings(project)) == ({"x": 1}, 2)


def test_another_rule_or_column_scores_finished_runs_again_and_a_typo_loses_nothing(project):
    study(project, COUNTS + LOG, GRID + "space.x = [1, 2]\nmetric = { file = 'm.csv', reward = 'acc', step = 'step' }")
    run(project)
    for setting, score in [("metric.window=2", 5.5), ("metric.reward=f1", 20), ("metric.score=best", 9)]:
        run(project, setting)
        assert (best(project)["score"], warnings(project)) == (score, "")
    assert_refused(project, "metric.reward", "metric.reward=typo")
    assert (best(project)["score"], trainings(project)) == (9, 2)


def test_a_score_from_finish_and_a_prune_outlast_another_window(project):
    project.write("final.py", "from tune_client import finish; finish(42)")
    script = f"{COUNTS}report 0 1; report $x 2 && report $x 4 || exit; [ $x = 3 ] || {sys.executable} final.py"
    keys = "trials = 3\nseeds.count = 1\nspace.x.int = [1, 4]\nstart = [{ x = 3 }, { x = 4 }, { x = 1 }]\n"
    study(project, script, keys + "pruner = { kind = 'asha', min_step = 2, max_step = 4, reduction_factor = 2 }")
    run(project)
    run(project, "metric.window=3")
    outcomes = [(each["state"], each["score"]) for each in project.runs()]
    assert (outcomes, trainings(project)) == ([("completed", 2), ("completed", 42), ("pruned", 0.5)], 3)


def test_a_reload_scores_again_too(project):
    study(project, 'echo "acc=$x"', GRID + "space.x = [1, 2]\nmetric.pattern = 'score=(?<reward>.+)'")
    run(project, status=1)
    project.tune("reload", "study.toml", "--set", "metric.pattern='acc=(?<reward>.+)'")
    assert json.loads(project.tune("best", "study.tune", "--format", "json").stdout) == {"x": 2}


# Each way to read a config that nothing but the script names: the expression, and the file.
OPENINGS = {
    "open": ("open('cfg.yaml').read()", "cfg.yaml"),
    "path": ("(Path(__file__).parent / 'conf' / 'net.json').read_text()", "conf/net.json"),
    "bytes": ("open(b'model.toml', 'rb').read()", "model.toml"),
    "json": ("json.load(open('hyper' + '.json'))", "hyper.json"),
    "exec": ("eval(open('defaults.py').read())", "defaults.py"),
}


@pytest.mark.parametrize("way", OPENINGS)
def test_a_config_that_the_script_opens_by_itself_is_code(project, way):
    expression, config = OPENINGS[way]
    python_study(project, f"import json, model\nfrom pathlib import Path\nmodel.BONUS = int({expression})")
    project.write(config, "100")
    run(project)
    assert loaded(project) == [sorted([config, "model.py", "train.py"])] * 2
    project.write(config, "0")
    assert_refused(project, config, "space.x=[1, 2, 3, 4]")
    run(project, "space.x=[1, 2, 3, 4]", flags=["--rerun-outdated"])
    assert (best(project)["score"], warnings(project)) == (4, "")


OPENS_MUCH = """
import inspect, os, shutil, model
trial = os.environ["TUNE_TRIAL"]
for name in ["data.json", "data/a.json", "words.txt", "secrets.yaml", "pyproject.toml", "board.yaml", "seen.json"]:
    open(name).read()
shutil.copytree("configs", os.environ["TUNE_DIR"] + "/configs")
shutil.copy("plots.py", os.environ["TUNE_DIR"])
if trial == "1":
    open("board.yaml", "a").write("more")
open("seen.new", "w").write(trial)
os.replace("seen.new", "seen.json")
"""


def test_data_secrets_copies_and_files_that_some_run_writes_are_no_code(project):
    python_study(project, OPENS_MUCH)
    others = "data.json data/a.json words.txt secrets.yaml pyproject.toml board.yaml seen.json configs/b.yaml plots.py"
    for name in others.split():
        project.write(name, "1")
    assert "Warning" not in run(project, "space.x=[1, 2, 3]").stderr
    for name in others.split():
        project.write(name, "2")
    run(project, "space.x=[1, 2, 3, 4]")
    assert (best(project)["score"], len(project.runs()), warnings(project)) == (104, 4, "")


def test_what_a_script_in_another_language_includes_is_code(project):
    project.write("train.pl", "require './model.pl';\n# require './plots.pl';\nprint 'r ', $BONUS, qq(\\n);")
    project.write("model.pl", "$BONUS = 100;")
    project.write("plots.pl", "1;")
    keys = "metric.pattern = 'r (?<reward>.+)'"
    project.write("study.toml", f"command = 'perl train.pl'\nspace.x = [1, 2]\n{keys}\n{GRID}")
    run(project)
    assert loaded(project) == [["model.pl", "train.pl"]] * 2
    project.write("model.pl", "$BONUS = 1;")
    assert_refused(project, "model.pl")


def test_a_watched_function_still_acts_as_the_built_in_one(project):
    checks = """
import copy, inspect, io, os, pickle, model
class Holder:
    opener = open
assert Holder().opener(file="model.py", mode="rb").read() == b"BONUS = 100\\n"
assert open is io.open and "encoding" in inspect.signature(open).parameters
assert all(pickle.loads(pickle.dumps(each)) is copy.deepcopy(each) is each for each in (open, os.replace))
assert os.rename in os.supports_dir_fd
assert open(os.open("model.py", os.O_RDONLY)).read()
"""
    python_study(project, checks)
    run(project)
    assert best(project)["score"] == 102
