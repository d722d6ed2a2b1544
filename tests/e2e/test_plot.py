"""`tune plot`: the numbers drawn, and the three kinds of picture."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from harness import Project, require
from PIL import Image
from test_table import GRID, run_grid

BY_ALGO_AND_ENV = ["--by", "algo", "--facet", "env"]
BLUE, VERMILION = (0x00, 0x72, 0xB2), (0xD5, 0x5E, 0x00)


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Straight lines, sampled at steps that differ by seed. sac ends halfway, and one of its seeds fails on Ant."""
    project, rng = Project(tmp_path_factory.mktemp("sweep") / "project"), np.random.default_rng(0)
    curves = {}
    for algo, slope, end in [("ppo", 1, 100_000), ("sac", 3, 50_000)]:
        for env, scale in [("Hopper", 1), ("Ant", 1e-6)]:
            for seed in range(3):
                steps = np.cumsum(rng.integers(50, 400, 1000))
                curves[algo, env, seed] = [(step, scale * (slope * step + 1000 * seed)) for step in steps[steps <= end]]
    del curves["sac", "Ant", 2]
    run_grid(project, curves, 'space = { algo = ["ppo", "sac"], env = ["Hopper", "Ant"] }\nseeds.count = 3')
    return project


def plot(project, name, *arguments):
    project.stderr = project.tune("plot", "study.toml", *arguments, "--output", name).stderr
    return project.root / name


def texts(path):
    return [element.text.strip() for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_seeds_are_compared_at_equal_steps_and_a_band_ends_with_them(sweep):
    drawn = plot(sweep, "curves.csv", *BY_ALGO_AND_ENV, "--bins", 40, "--interval", "rliable")
    lines = dict(list(pd.read_csv(drawn).groupby(["algo", "env"])))
    ppo, sac, short = lines["ppo", "Hopper"], lines["sac", "Hopper"], lines["sac", "Ant"]
    # At the two ends a seed has only its own bin's mean to offer.
    assert list(ppo.value[1:-1]) == pytest.approx(list(ppo.step[1:-1] + 1000))
    assert list(sac.value[1:-1]) == pytest.approx(list(3 * sac.step[1:-1] + 1000))
    assert list((ppo.high - ppo.low)[1:-1]) == pytest.approx([2000] * 38)
    assert 48_000 < sac.step.max() <= 50_000 and 98_000 < ppo.step.max() <= 100_000
    assert (set(sac.n), set(short.n), set(short.failed)) == ({3}, {2}, {1})
    assert "sac on Ant: 1 failed of 3 seeds" in sweep.stderr


def test_the_svg_has_a_panel_for_each_environment_and_one_legend(sweep):
    words = texts(plot(sweep, "curves.svg", *BY_ALGO_AND_ENV, "--bins", 10, "--stat", "iqm"))
    assert [words.count(word) for word in ("Hopper", "Ant", "ppo", "sac", "reward (IQM)")] == [1] * 5
    assert {"80k", "100000", "0.10", "sac on Ant: 1 failed of 3 seeds."} <= set(words)


def check_lines_and_lettering(path, inches):
    pixels = np.array(Image.open(path).convert("RGB"))
    assert pixels.shape[1] == inches * 300
    assert all((pixels == colour).all(axis=2).sum() > 1000 for colour in (BLUE, VERMILION))
    label_of_rewards = pixels[:, :50]
    assert (label_of_rewards < 64).all(axis=2).sum() > 300


def test_the_png_and_the_pdf_have_lines_and_lettering(sweep):
    check_lines_and_lettering(plot(sweep, "curves.png", "--by", "algo", "--where", "env=Ant", "--bins", 10), 3.25)

    require(shutil.which("pdftoppm"), "needs pdftoppm")
    path = plot(sweep, "curves.pdf", *BY_ALGO_AND_ENV, "--bins", 10, "--width", 5.5, "--log", "--x-label", "Frames")
    subprocess.run(["pdftoppm", "-r", "300", "-singlefile", path, sweep.root / "printed"], check=True)
    check_lines_and_lettering(sweep.root / "printed.ppm", 5.5)


def test_names_stay_text_and_are_never_cut(project):
    long = "experiments/" + "a-very-long-common-start/" * 4
    names = ["</text><script>&", "中\x1b[31m\uffff", f"{long}one", f"{long}two"]
    project.write("train.sh", 'echo "step 1 reward 1e308"; echo "step 2 reward nan"; echo "step 3 reward -1e308"')
    project.write("study.toml", GRID + f"space.algo = {json.dumps(names)}")
    project.tune("study.toml")
    written = "".join(texts(plot(project, "curves.svg", "--by", "algo")))
    assert all(name in written for name in (names[0], *names[2:]))
    assert "not drawn: 4 reports" in project.stderr
    plot(project, "curves.pdf", "--by", "algo")
    assert "The font lacks 中" in project.stderr
    assert "above zero" in project.tune("plot", "study.toml", "--by=algo", "--log", "-o", "log.svg", status=2).stderr


def test_a_mistake_is_named_and_nothing_is_written(sweep):
    def refusal(*arguments):
        return sweep.tune("plot", "study.toml", *arguments, status=2).stderr

    before = (sweep.root / "study.toml").read_text()
    assert ".svg, .pdf, .png or .csv" in refusal(*BY_ALGO_AND_ENV, "--output", "study.toml")
    assert "no folder figures" in refusal(*BY_ALGO_AND_ENV, "--output", "figures/a.svg")
    assert "differ in `algo` (ppo, sac)" in refusal("--by", "env", "--output", "mistake.svg")
    assert "the choices are algo, env" in refusal("--by", "algo", "--facet", "task", "--output", "mistake.svg")
    assert (sweep.root / "study.toml").read_text() == before and not (sweep.root / "mistake.svg").exists()
