"""`tune table`, against rliable's numbers and a real TeX."""

import io
import json
import shutil
import subprocess
from functools import cache
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from harness import REPOSITORY, Project, require

ALGOS, ENVS, SEEDS = ["ppo", "sac", "td3"], ["Hopper", "Ant", "Swimmer"], 8
BY_ALGO_AND_ENV = ["--rows", "algo", "--columns", "env"]
# Each run prints the file that is named after it, and fails if there is none.
GRID = """
    command = "sh train.sh"
    mode = "grid"
    args.style = "{name}={value}"
    metric.pattern = 'step (?<step>\\S+) reward (?<reward>\\S+)'
    run = { retries = 0, abort_after = 1000 }
"""


def run_grid(project, curves, tables, study="study.toml"):
    """`curves` has the reports, as pairs of a step and a reward, for each algorithm, environment and seed."""
    for (algo, env, seed), curve in curves.items():
        project.write(f"{algo}-{env}-{seed}", "".join(f"step {step} reward {reward}\n" for step, reward in curve))
    project.write("train.sh", 'for pair; do export "$pair"; done\ncat "$algo-$env-$TUNE_SEED"')
    project.write(study, GRID + tables)
    project.tune(study, status=None)


def run_scores(project, scores, tables, study="study.toml"):
    curves = {(*key, seed): [(1, score)] for key, seeds in scores.items() for seed, score in enumerate(seeds)}
    run_grid(project, curves, tables, study)


def table(project, *arguments, studies=("study.toml",)):
    return json.loads(project.tune("table", *studies, *arguments, "--format", "json").stdout)


def refusal(project, *arguments):
    return project.tune("table", *arguments, status=2).stderr


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """A grid with skewed scores on three scales, in which sac leads and td3 is close behind."""
    project, rng = Project(tmp_path_factory.mktemp("sweep") / "project"), np.random.default_rng(0)
    project.scores = {
        (algo, env): (skill + rng.gamma(2, 0.1, SEEDS)) * scale
        for algo, skill in zip(ALGOS, [0.1, 1, 0.97], strict=True)
        for env, scale in zip(ENVS, [3000, 1, 0.01], strict=True)
    }
    run_scores(project, project.scores, f"space = {{ algo = {ALGOS}, env = {ENVS} }}\nseeds.count = {SEEDS}")
    return project


def test_values_and_intervals_are_rliables(sweep):
    # rliable needs arch 7, which calls this private decorator as pandas 2 had it. It only renames old arguments.
    with mock.patch("pandas.util._decorators.deprecate_kwarg", lambda *_, **__: lambda function: function):
        import rliable.library
        import rliable.metrics

    def check(cell, scores, statistic):
        np.random.seed(0)
        values, ends = rliable.library.get_interval_estimates(
            {0: scores}, lambda x: np.array([statistic(x)]), reps=2000
        )
        low, high = ends[0][:, 0]
        assert cell["value"] == pytest.approx(values[0][0], rel=1e-12)
        # The two draw different random numbers.
        assert cell["interval"] == pytest.approx([low, high], abs=0.07 * (high - low))
        assert (cell["n"], cell["failed"]) == (scores.size, 0)

    for stat in ("mean", "iqm", "median"):
        rows = table(sweep, *BY_ALGO_AND_ENV, "--stat", stat, "--interval", "rliable")["rows"]
        assert [(row["key"], list(row["cells"])) for row in rows] == [({"algo": algo}, ENVS) for algo in ALGOS]
        scores = np.array([[sweep.scores[algo, env] for env in ENVS] for algo in ALGOS]).transpose(0, 2, 1)
        worst, best = scores.min(axis=(0, 1)), scores.max(axis=(0, 1))
        aggregate = getattr(rliable.metrics, f"aggregate_{stat}")
        check(rows[1]["aggregate"], (scores[1] - worst) / (best - worst), aggregate)
        # On a single task, rliable's median of the tasks' means would be a mean.
        check(rows[0]["cells"]["Hopper"], scores[0][:, :1], np.median if stat == "median" else aggregate)


def test_every_format_gives_the_same_table_each_time(sweep):
    @cache
    def written(kind):
        return sweep.tune(
            "table", "study.toml", *BY_ALGO_AND_ENV, "--where=env=Hopper,Ant", "--where=seed=0,1,2", "--format", kind
        ).stdout

    rows = json.loads(written("json"))["rows"]
    marks = [row["cells"]["Hopper"]["mark"] for row in rows]
    assert marks[0] is None and sorted(marks[1:]) == ["best", "tied"]
    best, tied = (f"{rows[marks.index(mark)]['cells']['Hopper']['value']:.0f}" for mark in ("best", "tied"))
    assert all(part in written("text") for part in (f"{best}* [", f"{tied}~ [", "n=3", "aggregate"))
    assert all(part in written("markdown") for part in (f" **{best}** [", f" *{tied}* [", "\n| ---"))
    assert all(part in written("latex") for part in (rf"\textbf{{{best}}}", rf"\underline{{{tied}}}", "n=3"))

    sheet = pd.read_csv(io.StringIO(written("csv")))
    cells = [cell for row in rows for cell in [*row["cells"].values(), row["aggregate"]]]
    expected = np.array([[cell["value"], *cell["interval"]] for cell in cells])
    assert sheet[["value", "low", "high"]].values == pytest.approx(expected, rel=1e-14)
    assert list(sheet.kind) == ["score", "score", "aggregate"] * 3


def test_a_range_says_what_counts_as_0_and_1(sweep):
    only = ["--where", "env=Hopper", "--where", "env=Ant", "--where", "algo=ppo"]
    (row,) = table(sweep, *BY_ALGO_AND_ENV, *only, "--range", "Hopper=0,3000", "--range", "Ant=-1,1")["rows"]
    expected = (sweep.scores["ppo", "Hopper"].mean() / 3000 + (sweep.scores["ppo", "Ant"].mean() + 1) / 2) / 2
    assert row["aggregate"]["value"] == pytest.approx(expected)


def test_a_wrong_name_or_grouping_lists_the_choices(sweep):
    assert "the choices are algo, env, study" in refusal(sweep, "study.toml", "--rows", "alg")
    assert "differ in `algo` (ppo, sac, td3)" in refusal(sweep, "study.toml", "--rows", "env")
    assert "its values are ppo, sac, td3" in refusal(sweep, "study.toml", *BY_ALGO_AND_ENV, "--where", "algo=dqn")
    assert "the columns are Hopper, Ant" in refusal(sweep, "study.toml", *BY_ALGO_AND_ENV, "--range", "Walker=0,1")
    assert "named twice" in refusal(sweep, "study.toml", "--rows", "env", "--columns", "env")
    assert "named twice" in refusal(sweep, "study.toml", "study.tune", *BY_ALGO_AND_ENV)


def test_failed_seeds_are_shown_in_every_format(project):
    scores = {("ppo", "Ant"): [1, 3], ("sac", "Ant"): []}
    run_scores(project, scores, 'space = { algo = ["ppo", "sac"], env = "Ant" }\nseeds.count = 3')
    cells = [row["cells"]["Ant"] for row in table(project, *BY_ALGO_AND_ENV)["rows"]]
    assert [(cell["value"], cell["n"], cell["failed"]) for cell in cells] == [(2, 2, 1), (None, 0, 3)]
    for kind in ("text", "markdown", "latex"):
        written = project.tune("table", "study.toml", *BY_ALGO_AND_ENV, "--format", kind).stdout
        assert "n=2, 1 failed" in written and "n=0, 3 failed" in written
    sheet = project.tune("table", "study.toml", *BY_ALGO_AND_ENV, "--format", "csv")
    assert list(pd.read_csv(io.StringIO(sheet.stdout)).failed) == [1, 3]
    assert "in no value: 4 seeds" in sheet.stderr


def test_several_studies_are_compared_and_pooled_only_on_request(project):
    for name, seeds in [("old", [0, 1]), ("new", [2, 3])]:
        tables = f'space = {{ algo = "ppo", env = ["Ant"] }}\nseeds.values = {seeds}'
        run_scores(project, {("ppo", "Ant"): [1, 2, 5, 8]}, tables, f"{name}.toml")
    both = ["old.toml", "new.tune"]
    rows = table(project, "--rows", "study", studies=both)["rows"]
    assert [(row["key"]["study"], row["cells"]["score"]["value"]) for row in rows] == [("old", 1.5), ("new", 6.5)]
    assert "differ in `study` (old, new)" in refusal(project, *both, "--rows", "algo")
    (row,) = table(project, "--rows", "algo", "--pool", "study", studies=both)["rows"]
    assert (row["aggregate"]["value"], row["aggregate"]["n"]) == (4, 4)


def test_a_study_that_the_first_release_wrote(project):
    stored = shutil.copytree(REPOSITORY / "tests/fixtures/formats/1/stored", project.root / "stored")
    trials = json.loads((REPOSITORY / "tests/fixtures/formats/1/export.json").read_text())["trials"]
    rows = table(project, "--rows", "trial", "--where", "purpose=search", studies=[stored])["rows"]
    for trial, row in zip(trials, rows, strict=True):
        cell = row["cells"]["score"]
        assert cell["value"] == (trial["score"] if trial["state"] == "completed" else None)
        assert (cell["failed"], cell["pruned"]) == (trial["state"] == "failed", trial["state"] == "pruned")


def test_latex_compiles_and_prints_any_name(project):
    require(shutil.which("pdflatex") and shutil.which("pdftotext"), "needs pdflatex and pdftotext")
    plain = ["[x]", "*y", r"\input x", "a&b#c%d", "$e^f~g", '<h>|"i"', "--j---k", "!l?"]
    wide = "".join(map(chr, [*range(0xA1, 0x180), *range(0x391, 0x3CA), 0x2013, 0x2192, 0x4E2D, 0x1F600]))
    names = [*plain, "}m_n{{", "line\nbreak\x7f", "", wide]
    project.write("train.sh", 'echo "step 1 reward -$TUNE_RUN.5e-12"')
    space = f'space = {{ "lr_%" = {json.dumps(names, ensure_ascii=False)}, env = ["a_b", "50%"] }}'
    project.write("study.toml", GRID + space.replace("\x7f", "\\u007f"))
    project.tune("study.toml")
    arguments = ["table", "study.toml", "--rows", "lr_%", "--columns", "env", "--format"]
    project.write("results.tex", project.tune(*arguments, "latex").stdout)
    project.write("paper.tex", r"\documentclass{article}\begin{document}\input{results}\end{document}")
    command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    printed = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=project.root, text=True)
    assert [name for name in plain if name.replace(" ", "") not in printed.replace(" ", "")] == []

    lines = [line for line in project.tune(*arguments, "markdown").stdout.splitlines() if line.startswith("|")]
    assert [line.replace(r"\|", "").count("|") for line in lines] == [5] * (len(names) + 2)
    assert "\n'--j---k," in project.tune(*arguments, "csv").stdout
