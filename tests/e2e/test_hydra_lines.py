"""Hydra multirun lines under `tune grid` and `tune search`, compared with real Hydra."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml
from harness import PATIENCE, REPOSITORY
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser

APP = [sys.executable, "app.py"]
LINES = [
    "a=1,2 b.c=x,y +d=true,False ++e=1e-3,1e6,1_000,-.5",
    "a=range(3) b=range(10,1,-4) c=range(start=1,stop=8,step=3)",
    "a=range(0,1,0.1)",
    "a=range(0,0.9,0.3) b=range(-1,1,0.4) c=range(1e-5,5e-5,2e-5)",
    "a=range(1,-0.3,-0.1) b=range(-0.3,1,0.25)",
    "'a=choice(x y, 007)' b=[1,2],[],[[a,null]] c={k:1},{k:[2,x]}",
    shlex.quote(r"""a="1,2","it's",a\,b,"q\"",'é\\'"""),
    "a=null,1 b=null 'c=${x},${oc.env:A,b}/y' d=inf,1 e= \"f='${x} z',''\"",
    "a=sort(3,1,2) b=sort([2,1],reverse=true) c=int(1.9,3) d=str(x,y) e=float(range(2))",
    "a=tag(x,choice(1,2)) b=bool(0,1) c=sort(range(3),reverse=true)",
    "db=mysql,postgres group/sub@x.y=3layer,b ~gone a=1,2 a=3,4",
]


def meaning(words):
    """What a job's overrides say, by Hydra's own parser. `repr` tells 1 from 1.0 and from True."""
    overrides = OverridesParser.create().parse_overrides(words)
    found = [(each.get_key_element(), repr(each.value())) for each in overrides if not each.is_hydra_override()]
    return sorted(found)


@pytest.mark.parametrize("line", LINES)
def test_the_runs_are_the_jobs_of_hydras_own_sweeper(project, line):
    words = shlex.split(line)
    [jobs] = BasicSweeper.split_arguments(OverridesParser.create().parse_overrides(words), None)
    printed = project.tune("grid", "--dry-run", "--", "python", "app.py", "-m", *words).stdout
    runs = [shlex.split(command)[2:] for command in printed.splitlines()]
    assert sorted(map(meaning, runs)) == sorted(map(meaning, jobs))


@pytest.fixture
def app(project):
    shutil.copytree(REPOSITORY / "tests/fixtures/parsers/hydra_app", project.root, dirs_exist_ok=True)
    return project


def composed(folder):
    return sorted(path.read_text() for path in folder.rglob(".hydra/config.yaml"))


def test_a_multirun_composes_the_same_configs_and_main_returns_the_score(app):
    line = [
        *APP,
        "--multirun",
        "model=glob(*,exclude=legacy)",
        "+db=mysql",
        "optim.lr=1e-2,1e-3",
        "~name",
        "-cn",
        "config",
    ]
    subprocess.run(line, cwd=app.root, check=True, timeout=PATIENCE)
    summary = app.tune("grid", "--set", "direction=minimize", "--", *line).stdout
    assert composed(app.root / "app.tune") == composed(app.root / "multirun") != []
    assert sorted(run["score"] for run in app.runs("app.tune")) == [0.25, 0.5, 1.25, 1.5]
    for shown in [summary, app.tune("best").stdout]:
        [path] = [word for word in shown.split() if word.endswith(".hydra/config.yaml")]
        config = yaml.safe_load((app.root / path).read_text())
        assert (config["model"]["error"], config["optim"]["lr"]) == (0.25, 0.01)


def test_a_line_for_the_optuna_sweeper_is_searched_in_its_direction(app):
    sweeps = ["optim.lr=tag(log,interval(1e-4,1))", "x=int(interval(1,3))", "y=${seed}"]
    app.tune("search", "--", *APP, "-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=2", *sweeps)
    exported = app.export("app.tune")
    assert len(exported["trials"]) == 2 and exported["direction"] == "minimize"
    assert json.loads(app.tune("best", "--json").stdout)["trials"][0]["params"]["x"] in [1, 2, 3]


@pytest.mark.parametrize(
    ("line", "metric"), [("report(7, 1)", []), ("print('got 7')", ["--set", "metric.pattern=got (?<reward>.)"])]
)
def test_a_score_that_is_reported_or_read_is_not_replaced(app, line, metric):
    script = (app.root / "app.py").read_text()
    app.write("app.py", script.replace("    return", f"    from tune_client import report\n    {line}\n    return"))
    app.tune("grid", *metric, "--", *APP, "-m", "x=1")
    assert [run["score"] for run in app.runs("app.tune")] == [7]


@pytest.mark.parametrize("command", ["python -m pkg.app a=1,2", "python train.py -m resnet", "python train.py -m"])
def test_another_programs_m_is_left_alone(project, command):
    assert project.tune("grid", "--dry-run", "x=1", "--", *command.split()).stdout == f"{command} --x=1\n"


def test_a_line_in_one_string_with_a_module_and_further_axes(project):
    printed = project.tune("grid", "--dry-run", "--seeds=1", "b=1e-3", "--", "python -m pkg.app a=1,2 -m").stdout
    assert [line.split()[:6] for line in printed.splitlines()] == [
        ["python", "-m", "pkg.app", f"a={a}", "b=1e-3", "seed=0"] for a in [1, 2]
    ]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("-m a=interval(0,1)", "tune search"),
        ("-m a=rang(1,2)", "none of the functions"),
        ("--multirun a=1, 2", "no space after a comma"),
        ("-m a=1,2 hydra/launcher=submitit_slurm", "slurm.jobs"),
    ],
)
def test_what_cannot_be_done_as_typed_is_refused(project, words, expected):
    assert expected in project.tune("grid", "--", *APP, *words.split(), status=2).stderr


def test_a_config_that_asks_for_a_multirun_starts_none_inside_a_run(app):
    with (app.root / "conf/config.yaml").open("a") as config:
        config.write("hydra:\n  mode: MULTIRUN\n  sweeper:\n    params:\n      seed: 1,2\n")
    app.tune("grid", "--", *APP, "-m", "optim.lr=0.01")
    assert [run["score"] for run in app.runs("app.tune")] == [0.5]
    assert not (app.root / "multirun").exists()
