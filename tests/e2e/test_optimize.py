"""`tune_client.optimize`, from a script."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cloudpickle
import pytest
from clusters import cluster, ssh_hosts
from fake_gpus import install_gpus
from harness import PATIENCE, REPOSITORY, require, wait_until
from python_users import environment, run_script, start_script
from scripts import copy_example, states

CLOSURE = """
    from dataclasses import dataclass

    @dataclass
    class Bowl:
        names: frozenset
        def depth(self, x): return -((x - 3) ** 2)

    def make(bowl, offset):
        calls = []
        def objective(x, label, widths, flag):
            calls.append(x)
            assert (label, widths, flag, len(calls)) == ("1.10", [64, 32], True, 1)
            return bowl.depth(x) + offset
        return objective

    objective = make(Bowl(frozenset("abcdefgh")), {offset})
    space = {{"x": range({count}), "label": "1.10", "widths": {{"value": (64, 32)}}, "flag": True}}
    study = optimize(objective, space, mode="grid", resources={{"parallel": 1}}, {more})
    print(study.best_params, study.best_score)
"""


def closure(offset=10, count=4, more=""):
    return CLOSURE.format(offset=offset, count=count, more=more)


def check_a_study_that_goes_on_and_is_edited(project, python):
    first = run_script(project, closure(), python=python)
    assert first.stdout == "{'x': 3, 'label': '1.10', 'widths': [64, 32], 'flag': True} 10.0\n"
    assert "Finished" in first.stderr and project.processes() == {}

    # Other line numbers, and another order of the set, are no edit.
    run_script(project, "\n    # A comment.\n" + closure(count=5), python=python)
    assert [run["attempts"] for run in project.runs("objective.tune")] == [1] * 5

    refusal = run_script(project, closure(offset=20), status=1, python=python).stderr
    assert "ValueError: the function or a variable that it uses is not as before" in refusal
    assert "fresh=True" in refusal and "--fresh" not in refusal
    assert len(list(project.root.glob("objective.tune-function/*"))) == 1


def test_a_closure_is_tuned_and_goes_on_until_it_is_edited(project):
    check_a_study_that_goes_on_and_is_edited(project, sys.executable)
    assert run_script(project, closure(offset=20, more="rerun_outdated=True")).stdout.endswith(" 20.0\n")
    assert run_script(project, closure(offset=5, count=2, more="fresh=True")).stdout.endswith(" 1.0\n")
    assert len(project.runs("objective.tune")) == 2


@pytest.mark.parametrize("version", ["3.8", "3.15"])
def test_the_same_holds_on(project, tmp_path, version):
    pythons = filter(None, os.environ.get("TUNE_TEST_PYTHONS", "").split(os.pathsep))
    found = [python for python in pythons if f" {version}." in subprocess.check_output([python, "-V"], text=True)]
    require(found, f"needs Python {version} in TUNE_TEST_PYTHONS")
    # It is pure Python, so one copy serves every version.
    shutil.copytree(cloudpickle.__path__[0], tmp_path / "site-packages/cloudpickle")
    project.env["PYTHONPATH"] = str(tmp_path / "site-packages")
    check_a_study_that_goes_on_and_is_edited(project, found[0])


def test_a_search_prunes_and_confirms_and_gives_the_seed_only_to_a_function_that_names_it(project):
    script = """
        def named(x, seed):
            for step in range(1, 10):
                report(x + seed * 1e-9, step)
            (Path(os.environ["TUNE_DIR"]) / "model").write_text(str(x))

        starts = [{"x": 0.9}, {"x": 0.1}]
        keys = dict(space={"x": {"uniform": [0, 1]}}, trials=2, start=starts, confirm={"top": 1, "seeds": 2})
        keys.update(resources={"parallel": 1}, seeds={"count": 1}, progress=False)
        study = optimize(named, pruner={"kind": "asha", "min_step": 3, "max_step": 9}, **keys)
        print((study.best_dir / "model").read_text(), study.best_trial, study.state, study.warnings)
        print(optimize(lambda **given: len(given), **keys).best_score)
    """
    done = run_script(project, script)
    assert (done.stdout, done.stderr) == ("0.9 0 done []\n1.0\n", "")
    runs = project.runs("named.tune")
    assert states(runs) == ["completed"] * 3 + ["pruned"]
    assert all(run["score"] == pytest.approx(0.9 + run["seed"] * 1e-9, abs=1e-12) for run in runs[:3])
    # The study needs neither the script nor its process.
    (project.root / "main.py").unlink()
    project.tune("confirm", "named.tune", "--seeds", 3)
    assert states(project.runs("named.tune")).count("completed") == 4


def test_the_callers_own_classes_and_functions_work_in_a_run_as_they_do_there(project):
    script = """
        import functools, multiprocessing, pickle

        class Model:
            pass

        @functools.lru_cache(maxsize=None)
        def fibonacci(n):
            return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

        def main(n):
            return fibonacci(n)

        def objective(n, seed):
            assert type(pickle.loads(pickle.dumps(Model()))) is Model and seed == 99
            with multiprocessing.get_context("fork").Pool(1) as pool:
                return pool.apply(main, [n])

        bound = functools.partial(objective, seed=99)
        print(optimize(bound, {"n": [5, 50]}, mode="grid", resources={"parallel": 1}).best_score)
    """
    assert run_script(project, script).stdout == "12586269025.0\n"
    # Another name of the same interpreter is no edit.
    assert run_script(project, script, python=Path(sys.executable).with_name("python3")).stdout == "12586269025.0\n"


def test_a_command_takes_the_place_of_the_function(project):
    project.write("train.sh", 'tune report "${1#--x=}" 1')
    script = """
        for command in ("sh train.sh", ["sh", Path("train.sh")]):
            print(optimize(command, {"x": [1, 5, 2]}, mode="grid", dir="a b/é.tune").best_params)
    """
    assert run_script(project, script).stdout == "{'x': 5}\n" * 2
    assert len(project.runs("a b/é.tune")) == 3


def test_what_cannot_work_is_named_and_leaves_nothing(project):
    script = """
        import threading
        lock, space = threading.Lock(), {"x": {"uniform": [0, 1]}}
        for attempt in [
            lambda: optimize(abs, space, trails=5),
            lambda: optimize(abs, space, trials=5, pruner={"max_stp": 5}),
            lambda: optimize(abs, {"kind": [int, float]}, trials=5),
            lambda: optimize(lambda x: lock, space, trials=5),
            lambda: load("absent.tune"),
        ]:
            try:
                attempt()
            except (TypeError, ValueError) as error:
                print(repr(error))
    """
    said = run_script(project, script).stdout.splitlines()
    for line, named in zip(said, ["`trails`", "max_stp", "`space.kind`", "uses `lock`", "absent.tune"], strict=True):
        assert named in line
    assert [path.name for path in project.root.iterdir()] == ["main.py"]


@pytest.mark.parametrize(("values", "status", "kind"), [([0], 1, "RuntimeError"), ([0, 1], 0, "RuntimeWarning")])
def test_a_failing_functions_traceback_reaches_the_caller(project, values, status, kind):
    script = f"""
        def invert(x):
            return 1 / x
        optimize(lambda x: invert(x), {{"x": {values}}}, mode="grid", progress=False)
    """
    message = run_script(project, script, status).stderr.partition(kind)[2]
    assert "in invert\n    return 1 / x" in message and "ZeroDivisionError" in message


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_the_study_stops_with_its_caller_and_keeps_its_results(project, sent):
    script = """
        import time
        def objective(x):
            while x == 2 and not os.path.exists("go"):
                Path("waiting").touch()
                time.sleep(0.02)
            return x
        print(optimize(objective, {"x": [1, 2]}, mode="grid", resources={"parallel": 1}).best_params)
    """
    caller = start_script(project, script)
    wait_until(lambda: (project.root / "waiting").exists() or caller.poll() is not None)
    os.killpg(caller.pid, sent)
    output, errors = caller.communicate(timeout=PATIENCE)
    assert output == "" and ("KeyboardInterrupt" in errors) == (sent == signal.SIGINT)
    wait_until(lambda: not project.processes(), "every process to end")
    assert json.loads(project.tune("status", "objective.tune", "--json").stdout)["state"] == "interrupted"
    project.write("go", "")
    assert run_script(project, script).stdout == "{'x': 2}\n"
    assert [run["attempts"] for run in project.runs("objective.tune")] == [1, 2]


def test_a_study_that_asks_for_its_direction_goes_on_with_the_answer(project):
    script = """
        def objective(x):
            for step in range(1, 31):
                report(x + 10 / step, step)
        keys = dict(space={"x": range(1, 13)}, mode="grid", progress=False)
        try:
            optimize(objective, **keys)
        except ValueError as error:
            print("direction" in str(error), load("objective.tune").path.with_suffix(".tune-function").exists())
        print(optimize(objective, direction="minimize", **keys).best_params)
    """
    assert run_script(project, script).stdout == "True True\n{'x': 1}\n"


def test_an_edit_of_a_module_that_the_function_uses_is_an_edit_of_the_code(project):
    project.write("lib/helper.py", "def score(x): return x")
    script = """
        sys.path.append("lib")
        from helper import score
        optimize(lambda x: score(x), {"x": [1, 2, 3]}, mode="grid", resources={"parallel": 1})
    """
    run_script(project, script)
    assert all("lib/helper.py" in run["code"]["files"] for run in project.runs("objective.tune"))
    project.write("lib/helper.py", "def score(x): return -x")
    assert "lib/helper.py" in run_script(project, script, status=1).stderr.partition("ValueError")[2]


def test_each_card_has_a_worker_whose_runs_see_only_that_card(project):
    install_gpus(project, "util=0;util=0")
    project.write("helper.py", "import os\nCARD = os.environ.get('CUDA_VISIBLE_DEVICES')\nprint('imported')")
    script = """
        import helper
        def objective(x):
            print(helper.CARD, os.environ["CUDA_VISIBLE_DEVICES"])
            return x
        optimize(objective, {"x": range(8)}, mode="grid", resources={"gpus": "all"})
    """
    run_script(project, script)
    runs = project.runs("objective.tune")
    cards, imports = {}, 0
    for run in runs:
        *before, first, second = (project.root / run["dir"] / "output.log").read_text().split()
        imports += len(before)
        assert first == second == cards.setdefault(run["gpus"][0], first)
    assert len(set(cards.values())) == imports == 2


@pytest.mark.remote
def test_a_function_and_its_modules_reach_an_ssh_host_that_shares_nothing(project):
    project.write("helper.py", "def score(x): return 2 * x")
    with ssh_hosts() as hosts:
        hosts.on("h1", f"mount -t tmpfs none {project.root}")
        script = f"""
            import helper
            ssh = dict(hosts=["h1"], options=["-F", "{hosts.config}"], program=os.environ["TUNE_BINARY"])
            print(optimize(lambda x: helper.score(x), {{"x": [1, 3, 2]}}, mode="grid", ssh=ssh).best_score)
        """
        assert run_script(project, script).stdout == "6.0\n"
        assert {run["host"] for run in project.runs("objective.tune")} == {"h1"}
        assert hosts.leftovers() == []


@pytest.mark.remote
def test_a_function_runs_in_a_slurm_job(project):
    with cluster("with-slurm.sh", {}) as slurm:
        project.env.update(slurm.variables, CUDA_VISIBLE_DEVICES=None)
        script = """
            objective = lambda x: x * ("SLURM_JOB_ID" in os.environ)
            print(optimize(objective, {"x": [1, 3, 2]}, mode="grid", slurm={"jobs": 1}).best_score)
        """
        assert run_script(project, script).stdout == "3.0\n"
        assert slurm.leftovers() == []


def test_the_example_finds_a_good_classifier(project):
    copy_example(project, "optimize")
    command = [sys.executable, "forest.py", "--trials=2"]
    done = subprocess.run(command, cwd=project.root, env=environment(project), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[1]) > 0.8


def test_captured_arrays_and_frames_are_compared_by_value(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "python-client")
    import numpy
    import pandas

    from tune_client._fingerprint import Fingerprint

    def of(data):
        return Fingerprint(lambda: data).text

    grown = pandas.DataFrame({"a": [1.0, 2.0], "name": ["x", "y"]})
    grown["b"] = [3.0, 4.0]
    whole = pandas.DataFrame({"a": [1.0, 2.0], "name": ["x", "y"], "b": [3.0, 4.0]})
    assert of(grown) == of(whole) != of(whole.assign(b=[3.0, 5.0]))
    assert of(numpy.eye(3).T) == of(numpy.eye(3).T) != of(numpy.eye(3)[::2])
    cycle = []
    cycle.append(cycle)
    assert len({of(value) for value in (1, 1.0, True, "1", [1], (1,), {1}, [[1]], {1: 1}, cycle)}) == 10


@pytest.mark.parametrize("page", ["python.md", "how-to/other-tuners.md"])
def test_the_manuals_call_runs(project, page):
    call = re.search(r"```python\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.DOTALL)[1]
    model = "def make_model(lr, *_): return lr\ndef train_one_epoch(model): return model\n"
    check = "assert abs(study.best_score - study.best_params['lr']) < 1e-3\n"
    assert "'lr'" in run_script(project, model + re.sub(r"trials=\d+", "trials=4", call) + check).stdout
