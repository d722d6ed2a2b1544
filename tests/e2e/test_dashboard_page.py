"""What the dashboard shows of each kind of study, in real Chromium."""

import json
import random
import re

import pytest
from browsers import axis, column, described, in_chart, listed, open_file, pixels, point, sort_by
from dashboards import GRID, Served, pruned_search, shell_study, write_shell_study
from harness import Project, wait_until
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
pytest_plugins = ["browsers"]

IMPORT_GLOBALLY = """(path) => new Promise((done) => {
    window.imported = (exports) => done(void Object.assign(window, exports));
    const { nonce } = document.querySelector('script[nonce]');
    const text = `import * as exports from "tune/${path}"; imported(exports);`;
    document.body.append(Object.assign(document.createElement('script'), { type: 'module', nonce, text }));
})"""


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("search") / "project")
    pruned_search(project)
    return project


def test_a_file_draws_every_section_offline_in_both_themes(page, search):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.context.set_offline(True)
    open_file(page, search)
    for scheme in ["light", "dark"]:
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("html")).to_have_attribute("data-theme", scheme)
        for section in ["#curves", "#scatter", "#parallel", "#contour", "#progress"]:
            assert pixels(page, section, "best") > 20, section
        for state in ["completed", "pruned", "failed", "confirmation"]:
            assert pixels(page, "#timeline", state) > 20, state
    expect(page.locator("#winner")).to_contain_text("confirmed score")
    expect(page.locator("#summary")).to_contain_text(re.compile(r"Pruning saved\d+%"))
    expect(page.locator("#failures")).to_contain_text("1 run: exit code 7")
    expect(page.locator("#scatter h3")).to_have_text(["lr", "kind", "depth"])
    assert requests == [page.url]

    page.set_viewport_size({"width": 360, "height": 700})
    wait_until(lambda: page.evaluate("document.documentElement.scrollWidth") <= 360, "the page to fit")


def test_the_leaderboard_sorts_and_opens_trials(page, search):
    open_file(page, search)
    export = search.export()
    assert column(page, "trial")[0] == f"#{export['best']}"
    assert sum(map(bool, column(page, "confirmed"))) == 2
    by_lr = [f"#{trial['id']}" for trial in sorted(export["trials"], key=lambda trial: trial["params"]["lr"])]
    for expected in [by_lr, by_lr[::-1]]:
        sort_by(page, "lr")
        assert column(page, "trial") == expected

    pruned = next(trial for trial in export["trials"] if trial["state"] == "pruned")
    page.locator("#leaderboard").get_by_text(f"#{pruned['id']}", exact=True).click()
    expect(page.locator("#trial")).to_contain_text(re.compile(r"pruned at step \d: rank \d+ of \d+, cutoff"))
    expect(page.locator("#trial .command")).to_contain_text(" ".join(pruned["runs"][0]["command"]))
    expect(page.locator("#trial .log")).to_contain_text(f"hello from trial {pruned['id']}")
    page.keyboard.press("Escape")
    expect(page.locator("#trial")).to_be_hidden()
    page.locator("#failures").get_by_text("#5").click()
    expect(page.locator("#trial")).to_contain_text(re.compile("failed: exit code 7.*it broke", re.DOTALL))


def test_parameters_and_logs_are_text(page, project):
    markup = "</script><!--<img src=x onerror=document.title=1><b id=injected>"
    script = 'printf "%s\\n\\377\\n" "$1"; tune report 1 1'
    project.write("train.sh", script)
    project.write("study.toml", f'command = "sh train.sh"\nmode = "grid"\nspace."<i>name" = ["{markup}", "plain"]')
    project.tune("study.toml")
    open_file(page, project)
    for url in [page.url, Served(project).url]:
        page.goto(f"{url}#trial=0")
        for place in ["#trial .facts", "#trial .command", "#trial .log", "#leaderboard", "#curves .legend"]:
            expect(page.locator(place)).to_contain_text(markup[-20:])
        assert page.locator("img, b, i").count() == 0


def test_a_minimized_grid_with_nan_has_bands(page, project):
    script = (
        "tune report nan 1; tune report $((x + 9)) 2; tune report $([ $x = 3 ] && echo nan || echo $((x + seed))) 3"
    )
    shell_study(
        project, script, "mode = 'grid'\ndirection = 'minimize'\nspace.x = [2, 1, 3]\nseeds.count = 3", status=1
    )
    open_file(page, project)
    assert column(page, "x") == ["1", "2", "3"]
    assert column(page, "score")[0] == "2.000 ± 2.484"
    expect(page.locator("#curves .legend")).to_contain_text("x=1x=2x=3mean ± one standard deviation")
    with_bands = pixels(page, "#curves", "completed")
    page.get_by_text("Each run").click()
    assert with_bands > 2 * pixels(page, "#curves", "completed") > 0
    page.locator("#leaderboard").get_by_text("#2").click()
    expect(page.locator("#trial")).to_contain_text("3 reports, 2 not finite")


def test_huge_scores_can_be_ignored(page, project):
    script = "tune report $([ $x = 1 ] && echo -1.7e308 || echo $x) 1"
    shell_study(project, script, "mode = 'grid'\nspace.x = { int = [1, 10] }")
    open_file(page, project)
    page.get_by_text("Ignore outliers").click()
    expect(page.locator("#scatter .plot")).to_have_attribute("aria-label", re.compile(r"score from 1\.\d+ to 10\.\d+"))


def test_a_study_with_no_reports_or_no_trials_says_so(page, project):
    shell_study(project, "true", "mode = 'grid'\nspace.x = [1, 2, 3]")
    open_file(page, project)
    expect(page.locator("#curves")).to_contain_text("No run has reported")
    assert column(page, "state") == ["completed no score"] * 3
    assert pixels(page, "#timeline", "completed") > 20

    journal = project.root / "study.tune/journal.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:2]))
    open_file(page, project)
    expect(page.locator("#leaderboard")).to_contain_text("No trial has started")
    assert not re.search("NaN|undefined|null|Infinity", page.locator("body").inner_text())


def test_each_task_has_its_score_and_its_own_chart(page, project):
    script = 'for step in 1 2; do echo "r=$((x * step * scale))"; done'
    tables = """
        mode = "grid"
        metric.pattern = 'r=(?P<reward>\\S+)'
        space.x = [1, 2]
        tasks.sets = { small = { scale = 1 }, large = { scale = 1000 } }
    """
    shell_study(project, script, tables)
    open_file(page, project)
    assert (column(page, "small"), column(page, "large")) == (["4.000", "2.000"], ["4000", "2000"])
    expect(page.locator("#curves h3")).to_have_text(["small", "large"])
    expect(page.locator("#results th")).to_have_text(["x", "small", "large", "aggregate"])
    assert [page.locator(section).get_by_text("Log scale").count() for section in ["#curves", "#scatter"]] == [1, 0]
    expect(page.locator("#curves .plot").first).to_have_attribute("aria-label", re.compile(r"to 4\.\d+$"))
    page.locator("#leaderboard").get_by_text("#1").click()
    expect(page.locator("#trial")).to_contain_text(re.compile("small 4 on 1 seed.*large, seed 0", re.DOTALL))


def test_estimates_the_recommendation_and_warnings_are_shown(page, project):
    tables = """
        trials = 14
        metric.pattern = 'r=(?P<reward>\\S+)'
        seeds.count = "auto"
        space.x = { int = [0, 100] }
    """
    script = 'echo "r=$((x + 1000 + seed % 3))"'
    shell_study(project, script, tables)
    open_file(page, project)
    sort_by(page, "trial")
    shown = [float(text.split(" ± ")[0]) for text in column(page, "estimate") if text]
    export = project.export()
    exported = [trial["estimate"]["mean"] for trial in export["trials"] if trial["estimate"]]
    assert shown and shown == pytest.approx(exported, abs=0.5)
    assert export["recommended"]
    expect(page.locator("#winner")).to_contain_text("model recommends")

    write_shell_study(project, "echo r=1; echo r=2", GRID + "space.x = [1]\nseeds.count = 2")
    project.tune("study.toml", "--fresh")
    open_file(page, project)
    expect(page.locator("#warnings")).to_contain_text("seed")


@pytest.mark.parametrize("seeds", ["seeds.count = 3", "space.seed = [0, 1, 2]"])
def test_a_grid_has_a_panel_for_each_environment_and_the_table(page, project, seeds):
    script = """
        [ $algo = sac ] && skill=9 || skill=2
        [ $env = Ant ] && scale=1000 || scale=-1
        for step in 1 2; do echo "r=$((step * (10 * skill + seed) * scale))"; done
    """
    tables = f"""
        mode = "grid"
        metric.pattern = 'r=(?P<reward>\\S+)'
        space.algo = ["ppo", "sac"]
        space.env = ["Ant", "Cliff"]
        {seeds}
    """
    shell_study(project, script, tables)
    printed = json.loads(project.tune("table", "study.toml", "--rows=algo", "--columns=env", "--format=json").stdout)
    open_file(page, project)
    for url in [page.url, Served(project).url]:
        page.goto(url)
        expect(page.locator("#curves h3")).to_have_text(["Ant", "Cliff"])
        expect(page.locator("#curves .legend")).to_contain_text("algo=ppoalgo=sacmean ±")
        # Each panel reaches one standard deviation beyond its own means, and 4% more.
        described(page, "#curves :first-child >", "2 cells.* from 13440 to 190560$")
        described(page, "#curves :last-child >", r"2 cells.* from -190\.6 to -13\.44$")
        cells = page.locator("#results td.opens > :first-child")
        expect(cells).to_have_count(4)
        expected = [cell["value"] for row in printed["rows"] for cell in row["cells"].values()]
        assert [float(text) for text in cells.all_text_contents()] == pytest.approx(expected)
        expect(page.locator("#findings")).to_contain_text("Antalgo=sac182000Cliffalgo=ppo-42")
        expect(page.locator("#winner")).to_contain_text(re.compile("Best over every env.*cannot be told"))
    cells.last.click()
    expect(page.locator("#trial .facts")).to_contain_text("algosacenvCliff")
    page.keyboard.press("Escape")
    page.get_by_label("Panels").select_option("algo")
    expect(page.locator("#curves h3")).to_have_text(["ppo", "sac"])
    expect(page.locator("#results th")).to_have_text(["algo", "Ant", "Cliff", "aggregate"])
    page.get_by_label("Panels").select_option("none")
    expect(page.locator("#winner h2")).to_contain_text("Best over every env")


def test_the_best_of_a_grid_with_a_seed_parameter_is_the_best_mean(page, project):
    script = "v=$((78 + seed)); [ $m = wild ] && v=$((seed == 3 ? 90 : 10)); echo r=$v; echo r=$v"
    shell_study(project, script, GRID + "space = { m = ['steady', 'wild'], seed = [1, 2, 3] }")
    open_file(page, project)
    expect(page.locator("#winner")).to_contain_text(re.compile("Best: m=steady80 score.*3 seeds.*cannot be told"))
    expect(page.locator("#leaderboard .winner")).to_contain_text(["steady"] * 3)
    for name, is_outlined in [("wild", False), ("steady", True)]:
        page.goto(f"{page.url.split('#')[0]}#p.m={name}")
        described(page, "#curves", ": 1 cell")
        assert ("best" in page.locator("#curves .legend").text_content()) == is_outlined


def test_many_environments_all_count_and_a_filter_brings_their_panels(page, project):
    script = "v=10; [ $algo = ppo ] && v=20; [ $algo$env = dqnG7-v5 ] && v=5000; echo r=$v"
    games = [f"G{number}-v5" for number in range(31)]
    shell_study(project, script, f"{GRID}space.algo = ['dqn', 'ppo']\nspace.env = {games}")
    open_file(page, project)
    expect(page.locator("#winner h2")).to_have_text("Best over every env: algo=ppo")
    expect(page.locator("#results th")).to_have_count(33)
    expect(page.locator("#curves h3")).to_have_count(30)
    expect(page.locator("#curves .legend")).to_contain_text("30 of 31 panels drawn")
    page.goto(f"{page.url}#p.env=G30-v5")
    expect(page.locator("#curves h3")).to_have_text(["G30-v5"])


def test_a_mean_is_thin_where_seeds_have_ended(page, project):
    script = "for step in $(seq $((seed == 0 ? 11 : 6))); do echo r=1; done"
    shell_study(project, script, GRID + "space.x = [1]\nseeds.count = 3")
    open_file(page, project)
    expect(page.locator("#curves .legend")).to_contain_text("a thin line has only some of its seeds")
    for across, words in [(0.2, "mean of 3 runs"), (0.8, "mean of 1 of 3 runs")]:
        page.mouse.move(*in_chart(page, "#curves", across, 0.5))
        expect(page.locator("#tooltip")).to_contain_text(words)


def test_ignoring_outliers_keeps_the_best_values(page, project):
    script = 'for step in $(seq 10); do echo "r=$((x == 4 ? -9000 : x)) v=$((10 * x + step))"; done'
    tables = "mode = 'grid'\nmetric.pattern = 'r=(?P<reward>\\S+) v=(?P<val_loss>\\S+)'\nspace.x = [1, 2, 3, 4]"
    shell_study(project, script, tables)
    open_file(page, project)
    page.get_by_text("Ignore outliers").click()
    described(page, "#scatter", r"score from 0\.88 to 3\.12$")
    page.goto(f"{page.url}&metric=val_loss&log=0")
    described(page, "#curves", r"val_loss from 9\.6 to 47\.4$")


def test_a_loss_has_its_name_log_scales_and_its_extra_metrics(page, project):
    script = 'for step in 1 2 3; do echo "val_loss=${x}e-$step accuracy=$((100 * step + x))"; done'
    tables = r"""
        mode = "grid"
        direction = "minimize"
        metric.pattern = 'val_loss=(?P<reward>\S+) accuracy=(?P<accuracy>\S+)'
        space.x = { int = [1, 3] }
    """
    shell_study(project, script, tables)
    open_file(page, project)
    for url in [page.url, Served(project).url]:
        page.goto(url)
        for section in ["#curves", "#scatter", "#progress"]:
            described(page, section, r"val_loss \(log\) from 0\.000\d")
        assert "reward" not in page.locator("body").inner_text()
        assert column(page, "accuracy") == ["301.0", "302.0", "303.0"]
        page.locator("#curves").get_by_text("Log scale").click()
        described(page, "#curves", "val_loss from")
        page.locator("#curves").get_by_label("Metric").select_option("accuracy")
        described(page, "#curves", r"3 cells.*accuracy from 92\.92 to 311\.1$")
        described(page, "#scatter", r"accuracy from 300\.9 to 303\.1$")
        page.locator("#leaderboard").get_by_text("#0").click()
        described(page, "#trial", "accuracy from 93 to 309$")


@pytest.mark.parametrize("spelling", ["0.99999999{}", "1.00000{}e-9", "123456789.00{}"])
def test_close_scores_have_the_digits_that_tell_them_apart(page, project, spelling):
    tables = "mode = 'grid'\nmetric.pattern = 'r=(?P<reward>\\S+)'\nspace.x = [1, 2, 3]"
    shell_study(project, f'echo "r={spelling.format("${x}")}"', tables)
    open_file(page, project)
    scores = [float(spelling.format(x)) for x in [3, 2, 1]]
    assert [float(text) for text in column(page, "score")] == scores
    assert float(page.locator("#winner .figure").text_content().split()[0]) == scores[0]
    ticks = page.locator("#parallel .axis").last.locator(".tick").all_text_contents()
    assert len(set(ticks)) == len(ticks) > 2
    page.locator("#leaderboard").get_by_text("#1").click()
    assert float(page.locator("#trial .facts strong").text_content()) == scores[1]


def test_every_kind_of_failure_is_listed_and_an_error_opens_at_its_start(page, project):
    script = """
        [ $x -le 2 ] && exec tune report 1 1
        seq 500
        echo "Traceback (most recent call last):"; seq -f "  File %g" 700
        echo "Kind${x}Error: it begins here $(seq -s ' ' 900) and ends here"; exit 1
    """
    shell_study(project, script, "mode = 'grid'\nspace.x = { int = [1, 11] }\nresources.parallel = 1", status=1)
    open_file(page, project)
    expect(page.locator("#failures strong")).to_have_text([f"exit code 1 (Kind{x}Error)" for x in range(3, 12)])
    page.locator("#failures").get_by_role("button").last.click()
    assert listed(page) == [10]
    page.locator("#failures").get_by_text("#10").click()
    log = page.locator("#trial .log")
    expect(log.locator(".error")).to_have_text(re.compile(r"^Traceback.*Error: it begins here 1 2.*ends here", re.S))
    assert 0 <= log.locator(".error").bounding_box()["y"] - log.bounding_box()["y"] < 20


def test_long_names_with_a_common_start_get_labels_that_differ(page, project):
    paths = [f"/data/experiments/resnet{depth}_imagenet_augmented/checkpoints/final.pt" for depth in [50, 101, 152]]
    names = [f"model.transformer.{part}.attention.dropout_probability" for part in ["encoder", "decoder"]]
    tables = f'mode = "grid"\nspace."{names[0]}" = {paths}\nspace."{names[1]}" = [1, 2]'
    project.write("train.sh", "tune report 1 1")
    project.write("study.toml", f'command = "sh train.sh"\n{tables}')
    project.tune("study.toml")
    page.set_viewport_size({"width": 600, "height": 900})
    open_file(page, project)
    for labels, words in [
        (page.locator("#parallel .axis").first.locator(".tick"), ["resnet50", "resnet101", "resnet152"]),
        (page.locator("#parallel .axis button"), ["encoder", "decoder", "score"]),
        (page.locator("#leaderboard th", has_text="coder"), ["encoder", "decoder"]),
        (page.get_by_label("Across").locator("option"), ["encoder", "decoder"]),
    ]:
        expect(labels).to_contain_text(words)
        assert max(map(len, labels.all_text_contents())) < 50
    legend = page.locator("#curves .legend > span", has_text="=").all_text_contents()
    assert len(set(legend)) == len(legend) >= 4


@pytest.mark.parametrize(
    ("window", "value"),
    [("", r"45: the mean of the last 30% of"), ("metric.window = 4", "35: the mean of its latest 4")],
)
def test_a_pruned_trial_says_why_its_value_is_not_its_last_reward(page, project, window, value):
    script = "for step in 1 2 3 4 5 9; do tune report $((10 * step + x)) $step || exit 0; done"
    tables = f"""
        trials = 2
        resources.parallel = 1
        space.x = {{ int = [0, 9] }}
        start = [{{ x = 9 }}, {{ x = 0 }}]
        pruner = {{ min_step = 5, max_step = 9, reduction_factor = 2 }}
        {window}
    """
    shell_study(project, script, tables)
    open_file(page, project)
    page.locator("#leaderboard").get_by_text("#1").click()
    expect(page.locator("#trial")).to_contain_text(re.compile(f"rung 5 was {value}.*differs from its last reward, 50"))


def with_modules(page, project, *paths):
    """Makes the exports of these modules of the page global."""
    open_file(page, project)
    for path in paths:
        page.evaluate(IMPORT_GLOBALLY, path)


def test_a_band_compares_seeds_at_equal_steps_and_invents_no_value(page, search):
    with_modules(page, search, "data/band.js")
    band = page.evaluate("bandOf([{x: [5, 15], y: [2, 6]}, {x: [0, 10, 30], y: [0, 2, 9]}])")
    assert band == {"x": [0, 10, 30], "y": [0, 3, 9], "spread": [0, pytest.approx(2**0.5), 0], "counts": [1, 2, 1]}
    repeated = page.evaluate("bandOf([{x: [1, 1, 2, 2], y: [9, 1, 4, 2]}, {x: [1, 2], y: [7, 5]}])")
    assert (repeated["x"], repeated["y"]) == ([1, 2], [6, 4])


def test_random_names_and_numbers_stay_distinct_when_shortened(page, search):
    with_modules(page, search, "base/format.js", "base/labels.js")
    rng = random.Random(0)
    parts = ["model", "encoder", "encoders", "layer1", "layer11", "a" * 30, "😀", ".", "_", "/"]
    cases = [
        (list({"".join(rng.choices(parts, k=rng.randint(1, 9))) for _ in range(12)}), rng.randint(6, 30))
        for _ in range(200)
    ]
    shortened = page.evaluate("cases => cases.map(([labels, most]) => shortLabels(labels, most))", cases)
    for (labels, most), short in zip(cases, shortened, strict=True):
        assert len(set(short)) == len(labels)
        assert max(map(len, short)) <= most + len(" (12)")

    columns = [
        [size * (1 + gap * step) for step in range(5)] + [rng.choice([0, -size, 1000 * size])]
        for size in [10.0**power * rng.uniform(-9, 9) for power in range(-20, 20)]
        for gap in [1e-2, 1e-5, 1e-9]
    ]
    written = page.evaluate("columns => columns.map((values) => values.map(columnWriter(values).value))", columns)
    for values, texts in zip(columns, written, strict=True):
        assert len(set(texts)) == len(values)
        assert [float(text) for text in texts] == pytest.approx(values, rel=0.01, abs=0)


def test_derived_and_nullable_parameters_are_numbers_on_their_axes(page, project):
    tables = """
        trials = 16
        sampler.kind = "random"
        space.gap = { log_uniform = [1e-3, 0.1] }
        space.gamma = { expr = "1 - gap" }
        space.clip = { log_uniform = [0.1, 10], nullable = true }
        space.norm = { choice = [2, 1], nullable = true, weights = [1, 1] }
    """
    shell_study(project, "tune report $gamma 1", tables)
    open_file(page, project)
    trials = {trial["id"]: trial["params"] for trial in project.export()["trials"]}
    nulls = sorted(trial for trial, params in trials.items() if params["clip"] is None)
    expect(axis(page, "norm").locator(".tick")).to_have_text(["1", "2", "null"])
    described(page, "#scatter :last-child >", r"gamma: 16 trials, x from 0\.\d+ to (0\.99|1\.00)")
    described(page, "#scatter :nth-child(2) >", r"clip: 16 trials, x \(log\)")
    page.mouse.click(*point(axis(page, "clip").get_by_text("none")))
    assert sorted(listed(page)) == nulls != []
    assert set(column(page, "clip")) == {"null"}


def test_the_pareto_front_and_trials_that_break_a_requirement_are_shown(page, project):
    # The cost rises with `x`, and so does the reward, except at 3.
    tables = r"""
        mode = "grid"
        space.x = { int = [1, 5] }
        [metric]
        pattern = 'r=(?P<reward>\S+) cost=(?P<cost>\S+)'
        also = { cost = "minimize" }
        require = ["cost < 45"]
    """
    shell_study(project, 'echo "r=$((x == 3 ? 0 : x)) cost=${x}0"', tables)
    open_file(page, project)
    states = dict(zip(listed(page), column(page, "state"), strict=True))
    front = [trial for trial, state in states.items() if "front" in state]
    assert front == project.export()["pareto"] == [3, 1, 0]
    assert states[4] == "completed infeasible"
    expect(page.locator("#pareto .legend")).to_contain_text("on the front (3)dominated× breaks cost < 45")
    assert pixels(page, "#pareto", "running") > 100
    page.mouse.click(*in_chart(page, "#pareto", 0.963, 0.054))
    expect(page.locator("#trial")).to_contain_text("cannot be the best: it breaks cost < 45 with cost = 50")
    page.keyboard.press("Escape")
    page.get_by_text("Only feasible").click()
    assert listed(page) == [3, 1, 0, 2]
    page.get_by_text("Only the front").click()
    assert listed(page) == front


def test_trials_that_the_user_killed_or_added_say_so(page, project):
    tables = "trials = 1\nspace.x = { int = [0, 9] }\nstart = [{ x = 0 }]\nresources.parallel = 1"
    write_shell_study(project, "tune report 1 1; [ $x = 7 ] || sleep 1000", tables)
    tuner = project.start("study.toml")
    wait_until((project.root / "study.tune/curves/0.jsonl").exists)
    project.tune("add", "study.toml", "x=7")
    project.tune("kill", "study.toml", 0)
    assert tuner.wait() == 0
    open_file(page, project)
    assert column(page, "state") == ["completed added", "pruned killed"]
    page.locator("#leaderboard").get_by_text("#0").click()
    expect(page.locator("#trial")).to_contain_text("ended with tune kill")
