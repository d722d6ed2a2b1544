"""Charts point the right way and say what they leave out, and what was clicked is what opens."""

import json
import re

import pytest
from browsers import axis, column, darkness, described, in_chart, listed, open_file, pixels, point
from dashboards import GRID, shell_study
from harness import Project
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
pytest_plugins = ["browsers"]

WITH_LOSS = "mode = 'grid'\nmetric.pattern = 'r=(?P<reward>\\S+) loss=(?P<loss>\\S+)'\n"


def test_the_contour_of_a_pruned_search_is_best_where_the_scores_are(page, project):
    # The first trial has no rival and so completes. The good ones come last, and most of them are pruned.
    trials = [(0, 0, 15), (9, 9, 102), (8, 9, 99), (9, 8, 98), (8, 8, 97), (7, 9, 96), (0, 9, 5), (9, 0, 6)]
    scores = " ".join(f"{x}{y}) r={score};;" for x, y, score in trials)
    script = f"case $x$y in {scores} esac; tune report $((r / 3)) 1 || exit 0; tune report $r 3"
    tables = f"""
        trials = {len(trials)}
        resources.parallel = 1
        seeds.count = 1
        space = {{ x = {{ int = [0, 9] }}, y = {{ int = [0, 9] }} }}
        start = [{", ".join(f"{{ x = {x}, y = {y} }}" for x, y, _ in trials)}]
        pruner = {{ kind = "asha", min_step = 1, max_step = 3 }}
    """
    shell_study(project, script, tables)
    open_file(page, project)
    page.goto(f"{page.url}#x=x&y=y")
    assert column(page, "state").count("pruned") >= 2
    near_best = darkness(page, "#contour", 0.92, 0.08)
    assert all(near_best > darkness(page, "#contour", *spot) for spot in [(0.08, 0.92), (0.08, 0.08), (0.92, 0.92)])
    expect(page.locator("#contour .legend")).to_contain_text(re.compile(r"typical score: [\d.]+.*its pace"))


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """Each run with `batch` 512 fails, and so does one seed of the best cell. Its `loss` is mostly NaN."""
    project = Project(tmp_path_factory.mktemp("troubled") / "project")
    script = """
        if [ $batch = 512 ]; then
            echo "Error: no display"; seq 400; echo "Traceback (most recent call last):"
            [ $depth = 1 ] && echo "RuntimeError: shapes $seed and 7 differ" || echo "RuntimeError: bad device"
            exit 1
        fi
        [ $batch$depth$seed = 6420 ] && { echo "ValueError: unlucky"; seq -f "wandb: syncing file %g" 40; exit 1; }
        loss=0.5; [ $batch$depth = 321 ] && { [ $seed = 0 ] && loss=0.1 || loss=nan; }
        echo "r=$((batch * depth + seed - 50)) loss=$loss"
    """
    tables = "space = { batch = [32, 64, 512], depth = [2, 1] }\nseeds.count = 3\nresources.parallel = 1"
    shell_study(project, script, WITH_LOSS + tables, status=1)
    return project


def test_failed_trials_are_drawn_and_their_causes_follow_the_filter(page, troubled):
    open_file(page, troubled)
    causes = page.locator("#failures .note")
    expect(causes).to_contain_text(["bad device", "shapes 0 and 7 differ", "ValueError: unlucky"])
    page.mouse.click(*point(axis(page, "depth").get_by_text("1", exact=True)))
    expect(causes).to_have_count(1)
    causes.get_by_role("button").click()
    assert column(page, "batch") == ["512"]
    for section in ["#parallel", "#scatter", "#contour"]:
        described(page, section, ": 1 cell")
        assert pixels(page, section, "failed") > 5
        expect(page.locator(f"{section} .legend")).to_contain_text("failed, with no score")
    causes.get_by_role("link").click()
    expect(page.locator("#trial .log .error")).to_have_text(re.compile("^Traceback"))


def test_a_lost_seed_a_nan_and_a_negative_score_do_not_mislead(page, troubled):
    open_file(page, troubled)
    page.goto(f"{page.url}#x=batch&y=depth&log=1")
    by_score = [(0.4, 0.1), (0.4, 0.6), (0.05, 0.6)]
    best, middle, worst = (darkness(page, "#contour", *spot) for spot in by_score)
    assert best > middle > worst
    losses = dict(zip(listed(page), column(page, "loss"), strict=True))
    assert (losses[1], losses[0]) == ("NaN in 2 of 3 runs", "0.5000")
    expect(page.get_by_text("Log scale")).to_have_count(0)
    described(page, "#scatter", "score from -")
    expect(page.locator("#results td.opens")).to_have_count(6)


def test_an_outlier_and_a_failed_environment_are_not_dropped_in_silence(page, project):
    script = "[ $env = Broken-v0 ] && exit 3; echo r=$((x == 1 ? -9000 : x))"
    tables = "space = { x = [1, 2, 3, 4], env = ['Fine-v0', 'Broken-v0'] }"
    shell_study(project, script, GRID + tables, status=1)
    open_file(page, project)
    expect(page.locator("#curves h3")).to_have_text(["Fine-v0", "Broken-v0"])
    expect(page.locator("#curves .plot").last).to_contain_text("Every cell failed")
    page.get_by_text("Ignore outliers").click()
    for section in ["#curves", "#scatter", "#parallel"]:
        expect(page.locator(section)).to_contain_text("1 cell off the scale")


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("tasks") / "project")
    script = 'for step in 1 2; do echo "r=$((x + seed)) loss=$((100 - x - seed))"; done'
    names = [f"a-task-with-a-long-name-{number}" for number in range(4)]
    shell_study(project, script, f"{WITH_LOSS}space.x = [10]\nseeds.count = 2\ntasks.values = {names}")
    return project


def test_a_cell_or_a_curve_of_one_task_opens_that_task_and_a_reload_keeps_the_seed(page, tasks):
    open_file(page, tasks)
    shown = page.locator("#trial .seeds [aria-pressed=true]")
    page.locator("#results td.opens").nth(2).click()
    expect(shown).to_contain_text("name-2")
    page.keyboard.press("Escape")
    page.mouse.click(*in_chart(page, "#curves .multiples > :nth-child(2)", 0.5, 0.5))
    expect(shown).to_contain_text("name-1")
    page.locator("#trial .seeds button").last.click()
    last = shown.text_content()
    page.reload()
    expect(shown).to_have_text(last)


def test_the_table_follows_the_metric_and_keeps_its_names_in_sight(phone, tasks):
    open_file(phone, tasks)
    phone.locator("#results").get_by_label("Metric").select_option("loss")
    expect(phone.locator("#results h2")).to_have_text("Results: loss")
    expect(phone.locator("#results td.opens").first).to_contain_text("89.5")
    name = phone.locator("#results td.pinned")
    left = name.bounding_box()["x"]
    assert phone.locator("#results .scroller").evaluate("(node) => (node.scrollLeft = 9999) && node.scrollLeft") > 200
    assert name.bounding_box()["x"] == pytest.approx(left, abs=1)


@pytest.mark.parametrize(("direction", "sign"), [("maximize", "-"), ("minimize", "")])
def test_the_contour_and_the_importances_of_a_search_are_its_models(page, project, direction, sign):
    script = f"tune report $(({sign}(3 * (x - 80) * (x - 80) + (y - 20) * (y - 20)))) 1"
    space = "space = { idle = { int = [0, 99] }, y = { int = [0, 99] }, x = { int = [0, 99] } }"
    shell_study(project, script, f"direction = '{direction}'\ntrials = 24\nresources.parallel = 1\n{space}")
    open_file(page, project)
    legend = page.locator("#contour .legend")
    expect(legend).to_contain_text("by the search's model with the best trial's other values")
    corners = [(0.1, 0.1), (0.1, 0.9), (0.9, 0.1)]
    assert all(darkness(page, "#contour", 0.8, 0.8) > darkness(page, "#contour", *spot) for spot in corners)
    page.goto(f"{page.url}#x=y&y=x")
    expect(page.locator("#contour select").first).to_have_value("y")
    assert darkness(page, "#contour", 0.2, 0.2) > darkness(page, "#contour", 0.8, 0.8)
    importance = json.loads(project.tune("best", "study.toml", "--json").stdout)["advice"]["importance"]
    assert [each["name"] for each in importance] == ["x", "y", "idle"]
