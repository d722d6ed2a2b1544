"""The dashboard in real Chromium. Any error in the console, or a breach of the page's policy, fails a test."""

import re
import shutil

import pytest
from dashboards import Served, pruned_search, shell_study, write_shell_study
from harness import PATIENCE, Project, require, wait_until
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.browser
expect.set_options(timeout=PATIENCE * 1000)

# How many of a chart's pixels have about the colour of this variable of the theme.
COUNT_PIXELS = """(canvas, name) => {
    const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    const wanted = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) {
        count += data[at + 3] > 10 && wanted.every((part, index) => Math.abs(data[at + index] - part) < 14);
    }
    return count;
}"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    require(program, "chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 1280, "height": 900}), []
    page.set_default_timeout(PATIENCE * 1000)
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("console", lambda line: line.type == "error" and "net::" not in line.text and errors.append(line.text))
    yield page
    page.close()
    assert errors == []


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("search") / "project")
    pruned_search(project)
    return project


def open_file(page, project):
    project.tune("dashboard", "study.toml", "--output", "page.html")
    page.goto((project.root / "page.html").as_uri())
    expect(page.locator("#notice")).to_be_hidden()


def pixels(page, section, colour):
    return page.locator(f"{section} .u-wrap > canvas").first.evaluate(COUNT_PIXELS, colour)


def column(page, title):
    index = page.locator("#leaderboard th").all_text_contents().index(title)
    return page.locator(f"#leaderboard td:nth-child({index + 1})").all_text_contents()


def sort_by(page, title):
    page.locator("#leaderboard th").get_by_role("button", name=re.compile(f"^{title}")).click()


def drag(page, section, start, end):
    """Between two places, each given as parts of the chart's width and height."""
    page.locator(f"{section} .plot").scroll_into_view_if_needed()
    box = wait_until(page.locator(f"{section} .u-over").bounding_box)
    for (across, down), then in [(start, page.mouse.down), (end, page.mouse.up)]:
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"], steps=3)
        then()


def test_a_file_draws_every_section_offline_in_both_themes(page, search):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.context.set_offline(True)
    open_file(page, search)
    for scheme in ["light", "dark"]:
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("html")).to_have_attribute("data-theme", scheme)
        for section in ["#curves", "#scatter", "#parallel", "#progress"]:
            assert pixels(page, section, "best") > 20, section
        for state in ["completed", "pruned", "failed", "confirmation"]:
            assert pixels(page, "#timeline", state) > 20, state
    expect(page.locator("#summary")).to_contain_text(re.compile(r"Best confirmed score.*Pruning saved\d+%"))
    expect(page.locator("#findings")).to_contain_text("1 run: exit code 7")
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
    page.locator("#findings").get_by_text("#5").click()
    expect(page.locator("#trial")).to_contain_text(re.compile("failed: exit code 7.*it broke", re.DOTALL))


def test_charts_filter_and_open_trials(page, search):
    open_file(page, search)
    drag(page, "#parallel", (0.02, 0.01), (0.12, 0.4))
    expect(page.locator("#parallel .legend")).to_contain_text(re.compile(r"[a-z]\d of 11 trials"))
    page.locator("#parallel").get_by_text("Reset").click()
    expect(page.locator("#parallel .legend")).to_contain_text("11 of 11 trials")
    # The best trial has the highest `lr` and score, so its line ends at the top of the last axis.
    end = ((3 + 0.24) / 3.48, 0.04 / 1.17)
    drag(page, "#parallel", end, end)
    expect(page.locator("#trial h2")).to_have_text(f"Trial {search.export()['best']}")


def test_a_live_page_keeps_zoom_sort_and_the_open_trial(page, project):
    script = """
        tune report 0 1; tune report "$x" 50
        if [ "$x" = 3 ]; then until [ -e go ]; do sleep 0.05; done; echo "going on"; fi
        tune report "$x" 100
    """
    write_shell_study(project, script, "mode = 'grid'\nspace.x = [1, 2, 3, 4]\nresources.parallel = 1")
    tuner = project.start("study.toml")
    wait_until((project.root / "study.tune/curves/2.jsonl").exists)
    served = Served(project)
    page.goto(served.url)
    expect(page.locator("#summary")).to_contain_text("2 completed, 1 running")
    sort_by(page, "x")
    chart = page.locator("#curves .plot")
    whole = chart.get_attribute("aria-label")
    drag(page, "#curves", (0.2, 0.2), (0.6, 0.8))
    expect(chart).not_to_have_attribute("aria-label", whole)
    zoomed = chart.get_attribute("aria-label")
    page.locator("#leaderboard").get_by_text("#2").click()
    expect(page.locator("#trial > header")).to_contain_text("Trial 2running")

    (project.root / "go").touch()
    assert tuner.wait() == 0
    expect(page.locator("#state")).to_have_text("done")
    expect(page.locator("#trial .log")).to_contain_text("going on")
    expect(page.locator("#trial > header")).to_contain_text("Trial 2completed")
    assert column(page, "x") == ["1", "2", "3", "4"]
    assert chart.get_attribute("aria-label") == zoomed

    served.process.terminate()
    expect(page.locator("#notice")).to_contain_text("has stopped")
    expect(page.locator("#trial")).to_be_visible()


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
    with_bands = pixels(page, "#curves", "best")
    page.get_by_text("Each run").click()
    assert with_bands > 2 * pixels(page, "#curves", "best") > 0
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
    assert column(page, "state") == ["completed"] * 3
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
    expect(page.locator("#curves .plot").first).to_have_attribute("aria-label", re.compile(r"to 4\.\d+$"))
    page.locator("#leaderboard").get_by_text("#1").click()
    expect(page.locator("#trial")).to_contain_text(re.compile("small 4 on 1 seed.*large, seed 0", re.DOTALL))


def test_estimates_warnings_and_results_from_before_an_edit_are_shown(page, project):
    tables = """
        trials = {}
        metric.pattern = 'r=(?P<reward>\\S+)'
        seeds.count = "auto"
        space = {{ x = {{ int = [0, 100] }}, bonus = {} }}
    """
    script = 'echo "r=$((x + bonus + seed % 3))"'
    shell_study(project, script, tables.format(7, 1000))
    write_shell_study(project, script, tables.format(8, 0))
    project.tune("study.toml", "--accept-changes")
    open_file(page, project)
    expect(page.locator("#warnings")).to_contain_text("bonus")
    sort_by(page, "trial")
    assert column(page, "state") == ["completed outdated"] * 7 + ["completed"]
    shown = [float(text.split(" ± ")[0]) for text in column(page, "estimate") if text]
    exported = [trial["estimate"]["mean"] for trial in project.export()["trials"] if trial["estimate"]]
    assert shown and shown == pytest.approx(exported, abs=0.5)
    page.locator("#leaderboard").get_by_text("#0").click()
    expect(page.locator("#trial")).to_contain_text(re.compile("before an edit of .*bonus"))
