"""The page gives the answer of `tune best`: the same winner, score, interval and command."""

import re
import signal

import pytest
import resumable
from browsers import column, described, listed, open_file, pixels
from dashboards import GRID, Served, shell_study, write_shell_study
from harness import PATIENCE, wait_until
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
pytest_plugins = ["browsers"]

SEARCH = "metric.pattern = 'r=(?P<reward>\\S+)'\nresources.parallel = 1\nspace.x = { int = [1, 9] }\n"


def agrees_with_the_terminal(page, project, *flags):
    """Returns the winner's command."""
    printed = " ".join(project.tune("best", "study.toml", "--full", *flags).stdout.split())
    winner = page.locator("#winner")
    trial = re.search(r"trial=(\d+)", winner.locator("h2 a").get_attribute("href"))[1]
    score, kind = winner.locator(".figure").text_content().split(" ", 1)
    assert re.search(rf"Best: trial {trial}\b.*?, {kind} {re.escape(score)} ", printed)
    caption = winner.locator(".headline .caption").text_content()
    assert caption.startswith("95% interval") and caption in printed
    for note in winner.locator(".note").all_text_contents():
        assert note in printed.replace("`", "")
    *_, command = commands = winner.locator(".command").all_text_contents()
    assert all(f" {line} " in f"{printed} " for line in commands)
    winner.locator("h2 a").click()
    expect(page.locator("#trial .command")).to_have_text(command)
    page.keyboard.press("Escape")
    return command


def test_the_first_screen_has_the_confirmed_winner_its_gain_and_its_long_run(page, project):
    tables = """
        trials = 3
        seeds.count = 1
        space.steps = "{tune.max_step}"
        start = [{ x = 1 }, { x = 9 }, { x = 5 }]
        pruner = { kind = "asha", min_step = 2, max_step = 4 }
        tasks.sets = { near = { scale = 1 }, far = { scale = 100 } }
        confirm = { top = 1, seeds = 3, max_step = 8, baseline = true }
    """
    script = 'for step in $(seq $steps); do echo "r=$((scale * (10 * x * step + seed % 3)))"; done'
    shell_study(project, script, SEARCH + tables)
    open_file(page, project)
    assert "steps=8" in agrees_with_the_terminal(page, project)
    for words in ["x 9", "near 721", "beats the baseline"]:
        expect(page.locator("#winner").get_by_text(words).first).to_be_in_viewport()
    assert float(column(page, "near")[0]) == 721
    page.get_by_label("Compare trial 1").check()
    expect(page.locator("#compare .legend")).to_contain_text("on unseen seeds")
    described(page, "#compare", r"step from \S+ to 8\.")


def test_a_grid_with_a_lost_run_has_one_winner_by_name_and_the_best_on_each_task(page, project):
    script = """
        [ $algo$task$seed = td3B1 ] && exit 1
        case $algo$task in td3*) v=80;; sacA) v=90;; sac*) v=50;; *) v=10;; esac
        echo r=$((v + seed))
    """
    tables = "space.algo = ['ppo', 'sac', 'td3']\nseeds.count = 4\ntasks.values = ['A', 'B']"
    shell_study(project, script, GRID + tables, status=1)
    open_file(page, project)
    agrees_with_the_terminal(page, project)
    expect(page.locator("#winner h2")).to_have_text("Best: algo=td3")
    expect(page.locator("#results tr:has(td.best:last-child) .pinned")).to_have_text("td3")
    expect(page.locator("#findings .leaders a")).to_have_text(["algo=sac", "algo=td3"])


def test_the_panels_that_the_reader_chooses_are_the_environments_of_the_winner_and_the_front(page, project):
    # The reckless method has the highest raw score, and is the worst on two levels of three.
    script = """
        case $m$level in reckless1) v=9000;; reckless*) v=1;; sound1) v=8000;; sound*) v=20;; *) v=10;; esac
        [ $m = cheap ] && cost=1 || cost=2
        echo "r=$((v + seed)) cost=$((cost * level))"
    """
    tables = r"""
        mode = "grid"
        space = { m = ["reckless", "sound", "cheap"], level = [1, 2, 3] }
        seeds.count = 2
        metric.pattern = 'r=(?P<reward>\S+) cost=(?P<cost>\S+)'
        metric.also = { cost = "minimize" }
        metric.require = ["7 > cost"]
    """
    shell_study(project, script, tables)
    open_file(page, project)
    for url in [page.url, Served(project).url]:
        page.goto(url)
        expect(page.locator("#winner h2")).to_have_text("Best: m=reckless level=1")
        page.get_by_label("Panels").select_option("level")
        expect(page.locator("#winner h2")).to_have_text("Best over every level: m=sound")
        agrees_with_the_terminal(page, project, "--columns=level")
        expect(page.locator("#results th")).to_have_text(["m", "level=1", "level=2", "level=3", "aggregate"])
        expect(page.locator("#findings .leaders a")).to_have_text(["m=reckless", "m=sound", "m=sound"])
    page.get_by_text("Ignore outliers").click()
    expect(page.locator("#pareto .legend")).to_contain_text("on the front (2)")
    described(page, "#pareto", r"3 cells, cost .* to 7\.")
    assert pixels(page, "#pareto", "failed") > 20
    expect(page.locator("#pareto .off-scale")).to_be_hidden()


def test_a_trial_with_no_rank_says_why_and_results_from_before_an_edit_stand_apart(page, project):
    script = '[ $x$seed = 91000001 ] && exit 1; echo "r=$((bonus + 10 * x + seed % 3))"'
    tables = SEARCH + "seeds.count = 1\nconfirm = { top = 2, seeds = 3 }\nstart = [{ x = 9 }, { x = 5 }]\n"
    write_shell_study(project, script, f"{tables}trials = 2\nspace.bonus = 500")
    project.tune("study.toml", status=None)
    open_file(page, project)
    agrees_with_the_terminal(page, project)
    assert dict(zip(listed(page), column(page, "state"), strict=True)) == {1: "completed", 0: "completed failed runs"}
    page.locator("#leaderboard").get_by_text("#0").click()
    expect(page.locator("#trial")).to_contain_text("It cannot be the best: a confirmation run of it failed.")

    write_shell_study(project, script, f"{tables}trials = 2\nspace.bonus = 0")
    project.tune("study.toml", "--rerun-outdated", status=None)
    open_file(page, project)
    assert "bonus=0" in agrees_with_the_terminal(page, project)
    for section in ["#curves", "#parallel", "#scatter"]:
        expect(page.locator(f"{section} .legend")).to_contain_text("from before an edit")
    page.goto(f"{page.url.split('#')[0]}#edit=outdated")
    assert sorted(listed(page)) == [0, 1]
    page.locator("#leaderboard").get_by_text("#1").click()
    expect(page.locator("#trial")).to_contain_text(re.compile("before an edit of .*bonus"))


def test_a_finished_study_with_no_feasible_trial_says_so_in_plain_words(page, project):
    tables = "mode = 'grid'\nspace.x = [1]\nmetric.pattern = 'r=(?P<reward>\\S+) c=(?P<cost>\\S+)'\n"
    write_shell_study(project, "echo r=1 c=9", tables + "metric.require = ['cost < 5']")
    project.tune("study.toml", status=None)
    open_file(page, project)
    expect(page.locator("#winner")).to_contain_text(re.compile(r"^No winner.*none meets \[metric\] require"))
    assert not re.search("`|yet", page.locator("main").inner_text())


def test_a_population_has_its_lineage_and_its_schedule(page, project):
    resumable.write_study(project, resumable.POPULATION + "resources.parallel = 1")
    project.tune("study.toml")
    export = project.export()
    fork = next(trial for trial in export["trials"] if trial["parent"])
    open_file(page, project)
    expect(page.locator("#winner .command")).to_have_text(f"tune confirm study.toml --trial {export['best']}")
    steps = page.locator("#winner .schedule td:first-child")
    expect(steps).to_have_text([str(phase["step"]) for phase in export["trials"][export["best"]]["schedule"] or []])
    page.goto(f"{page.url}#trial={fork['id']}&select={fork['id']},{fork['parent']['trial']}")
    expect(page.locator("#trial")).to_contain_text("went on from trial {trial} at step {step}".format(**fork["parent"]))
    shown = page.locator("#trial .schedule td:last-child").all_text_contents()
    assert list(map(float, shown)) == pytest.approx([phase["params"]["lr"] for phase in fork["schedule"]], rel=0.01)


LINES = """async (fork) => {
    const [{ curvesOf }, { ancestry }, { study }] = await Promise.all(
        ['charts/curves', 'data/lineage', 'data/study'].map((name) => import(`tune/${name}.js`)));
    const { runs } = curvesOf(study.trials);
    const own = runs.find(({ trial }) => trial.id === fork);
    return [own, ...ancestry(own.trial, runs)].map(({ line }) => [Array.from(line.x), Array.from(line.y)]);
}"""


def test_the_line_of_a_fork_begins_on_that_of_its_parent(page, project):
    resumable.write_study(project, resumable.SEARCH)
    project.tune("study.toml")
    project.tune("fork", "study.toml", 0, "lr=9", "--max-step", 8)
    open_file(page, project)
    own, inherited = page.evaluate(LINES, 4)
    assert own == [[6, 7, 8], [24, 33, 42]]
    assert inherited == [[1, 2, 3, 4, 5, 6], [4, 8, 12, 16, 20, 24]]


def test_a_suspended_owner_is_shown_and_a_killed_trial_is_no_saving(page, project):
    script = "tune report $x 1; [ $x = 9 ] && { touch waiting; sleep 600; }; tune report $x 3"
    tables = """
        trials = 2
        start = [{ x = 1 }, { x = 9 }]
        space.x = { int = [1, 9] }
        pruner = { kind = "asha", min_step = 1, max_step = 3 }
        resources.parallel = 1
    """
    write_shell_study(project, script, tables)
    process = project.start("study.toml")
    wait_until((project.root / "waiting").exists)
    served = Served(project)
    page.goto(served.url)
    expect(page.locator("#state")).to_contain_text("running as")
    process.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#state.warning")).to_contain_text("held by", timeout=PATIENCE * 1000)
    finally:
        process.send_signal(signal.SIGCONT)
    project.tune("kill", "study.toml", 1)
    assert process.wait(PATIENCE) == 0, process.output()
    assert served.json()["saving"]["steps"] == 0


def test_a_huge_score_has_few_digits(page, project):
    script = "[ $x = 1 ] && echo r=68377.28846672818 || echo r=0.$x$seed"
    shell_study(project, script, GRID + "direction = 'minimize'\nspace.x = [1, 2, 3]\nseeds.count = 2")
    open_file(page, project)
    expect(page.locator("#results")).to_contain_text("68")
    assert not re.search(r"\d{8}", page.locator("body").inner_text())


def test_an_extended_trial_is_marked_and_has_one_curve(page, project):
    resumable.write_study(project, resumable.SEARCH)
    project.tune("study.toml")
    project.tune("extend", "study.toml", "--max-step", 12)
    open_file(page, project)
    assert column(page, "state") == ["completed extended"] + ["completed"] * 3
    expect(page.locator("#winner .figure")).to_contain_text("48")
    page.locator("#winner h2 a").click()
    expect(page.locator("#trial")).to_contain_text("It trains to step 12")
    described(page, "#trial", r"step from 0\.\d+ to 12\.")
