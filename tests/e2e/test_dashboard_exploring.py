"""Filtering, comparing and watching a study in real Chromium, with a mouse and with a finger."""

import functools
import importlib
import re
import signal

import pytest
from browsers import axis, column, darkness, described, drag, in_chart, listed, on_axis, pixels, point, sort_by, swipe
from dashboards import Served, shell_study, write_shell_study
from harness import REPOSITORY, Project, wait_until
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
pytest_plugins = ["browsers"]

CELLS = [(x, y, kind) for x in range(5) for y in range(3) for kind in "ab"]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A grid of `CELLS`, whose score peaks at x = 3 and y = 2."""
    project = Project(tmp_path_factory.mktemp("grid") / "project")
    script = 'echo r=0; echo "r=$((100 - 9 * (x - 3) * (x - 3) + 7 * y)).$([ $kind = a ] && echo 5 || echo 0)"'
    tables = r"""
        mode = "grid"
        metric.pattern = 'r=(?P<reward>\S+)'
        space = { x = { int = [0, 4] }, y = { int = [0, 2] }, kind = ["a", "b"] }
    """
    shell_study(project, script, tables)
    yield Served(project).url
    project.close()


def expect_shown(page, condition):
    ids = [trial for trial, cell in enumerate(CELLS) if condition(*cell)]
    expect(page.locator("#count")).to_have_text(f"{len(ids)} of 30 cells")
    assert sorted(listed(page)) == ids
    for section in ["#curves", "#scatter", "#parallel", "#contour", "#progress", "#timeline"]:
        described(page, section, f": {len(ids)} cells?\\b")


def test_a_drag_down_an_axis_filters_that_axis_and_everything_follows(page, url):
    page.goto(url)
    drag(page, on_axis(page, "y", 0.7), on_axis(page, "y", 0.3))
    expect_shown(page, lambda x, y, kind: y == 1)
    # This one begins beside its axis, drifts toward the next, and ends above the top.
    (left, low), (right, high) = on_axis(page, "x", 0.6), on_axis(page, "y", 1.05)
    drag(page, (left + 40, low), (right - 20, high))
    expect_shown(page, lambda x, y, kind: y == 1 and x >= 3)
    page.mouse.click(*point(axis(page, "kind").get_by_text("b", exact=True)))
    expect_shown(page, lambda x, y, kind: y == 1 and x >= 3 and kind == "b")

    page.get_by_label("Remove the filter on y").click()
    expect_shown(page, lambda x, y, kind: x >= 3 and kind == "b")
    page.go_back()
    expect_shown(page, lambda x, y, kind: y == 1 and x >= 3 and kind == "b")
    page.get_by_text("Clear filters").click()
    expect(page.locator("#count")).to_have_text("30 cells")
    page.mouse.click(*on_axis(page, "score", 1))
    expect(page.locator("#trial h2")).to_have_text(f"Trial {CELLS.index((3, 2, 'a'))}")


def test_a_filter_can_be_typed_and_one_that_nothing_passes_says_so(page, url):
    page.goto(url)
    page.get_by_label("Filter", exact=True).select_option("score")
    page.locator("#filter-editor").get_by_label("from").fill("107.5")
    page.keyboard.press("Enter")
    expect_shown(page, lambda x, y, kind: (x, y) == (3, 2) or (x, y, kind) == (3, 1, "a"))
    # The first end passes the second while both are retyped.
    for label, text in [("to", "108"), ("from", "114"), ("to", "114.2")]:
        page.locator("#filter-editor").get_by_label(label).fill(text)
        page.keyboard.press("Tab")
    expect_shown(page, lambda x, y, kind: (x, y, kind) == (3, 2, "b"))
    for fragment in ["score=500..", "p.x=what&p.gone=1&select=99,x&trial=-1&sort=gone&colour=gone&metric=gone&x=gone"]:
        page.goto(f"{url}#{fragment}")
        for section in ["#curves", "#leaderboard", "#scatter", "#contour"]:
            expect(page.locator(section)).to_contain_text("No cell passes the filters")


def test_selected_trials_stand_side_by_side_and_the_address_keeps_the_view(page, url):
    page.goto(url)
    drag(page, on_axis(page, "x", 0.6), on_axis(page, "x", 0.9))
    best, other = CELLS.index((3, 2, "a")), CELLS.index((3, 0, "a"))
    page.get_by_label(f"Compare trial {other}").check()
    spot = on_axis(page, "score", 1)
    page.keyboard.down("Shift")
    page.mouse.click(*spot)
    page.keyboard.up("Shift")
    sort_by(page, "y")
    page.get_by_label("Up", exact=True).select_option("kind")
    page.locator("#leaderboard").get_by_text(f"#{best}").click()
    bookmark = page.url
    page.goto("about:blank")

    page.goto(bookmark)
    expect_shown(page, lambda x, y, kind: x == 3)
    assert column(page, "y") == ["0", "0", "1", "1", "2", "2"]
    described(page, "#contour", "x from .*kind from")
    expect(page.locator("#trial h2")).to_have_text(f"Trial {best}")
    expect(page.locator("#compare thead a")).to_have_text([f"#{other}", f"#{best}"])
    expect(page.locator("#compare .differs")).to_have_text(["y02"])
    expect(page.locator("#compare .best")).to_have_text(["114.5"])
    described(page, "#compare", "2 cells")


def test_a_reload_keeps_the_theme_and_the_page_and_escape_returns_to_the_row(page, url):
    page.goto(url)
    page.get_by_text("Dark", exact=True).click()
    page.get_by_text("Next", exact=True).click()
    second_page = listed(page)
    page.reload()
    expect(page.locator("#leaderboard .controls")).to_contain_text("16\N{EN DASH}30 of 30")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    assert listed(page) == second_page
    row = page.locator("#leaderboard tbody tr").nth(3)
    page.mouse.click(*point(row.locator(".pill")))
    expect(page.locator("#trial")).to_be_focused()
    page.keyboard.press("Escape")
    expect(row.get_by_role("link")).to_be_focused()


def test_the_contour_is_strongest_at_the_peak_of_any_two_parameters(page, url):
    shade = functools.partial(darkness, page, "#contour")
    page.goto(f"{url}#x=x&y=y")
    assert shade(0.7, 0.1) > shade(0.7, 0.9) > shade(0.1, 0.9)
    page.get_by_label("Across").select_option("y")
    described(page, "#contour", "y from .*x from")
    assert shade(0.9, 0.3) > shade(0.1, 0.3) > shade(0.1, 0.9)


def test_a_finger_filters_opens_zooms_and_still_scrolls(phone, url):
    phone.goto(url)
    phone.touchscreen.tap(*on_axis(phone, "x", 0.75))
    expect_shown(phone, lambda x, y, kind: x == 3)
    phone.touchscreen.tap(*point(axis(phone, "kind").get_by_text("a", exact=True)))
    expect_shown(phone, lambda x, y, kind: x == 3 and kind == "a")
    swipe(phone, on_axis(phone, "y", 0.3), on_axis(phone, "y", 1.05))
    expect_shown(phone, lambda x, y, kind: x == 3 and kind == "a" and y >= 1)

    for spot, cell in [
        (lambda: in_chart(phone, "#scatter", 0.75, 0.08), (3, 2, "a")),
        (lambda: point(phone.locator("#leaderboard tbody .pill").last), (3, 1, "a")),
    ]:
        phone.touchscreen.tap(*spot())
        expect(phone.locator("#trial h2")).to_have_text(f"Trial {CELLS.index(cell)}")
        phone.locator("#trial").get_by_text("Compare").tap()
        phone.locator("#trial").get_by_text("Close").tap()
        expect(phone.locator("#trial")).to_be_hidden()
    expect(phone.locator("#compare thead a")).to_have_count(2)
    expect(phone.locator("#tooltip")).to_be_hidden()
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390

    swipe(phone, in_chart(phone, "#curves", 0.2, 0.5), in_chart(phone, "#curves", 0.8, 0.5))
    described(phone, "#curves", r"step from 1\.[12]\d* to 1\.[78]")
    start, end = in_chart(phone, "#contour", 0.5, 0.1), in_chart(phone, "#contour", 0.5, 0.9)
    before = phone.evaluate("scrollY")
    swipe(phone, start, end)
    wait_until(lambda: phone.evaluate("scrollY") < before - 100, "the page to scroll")
    expect(phone.locator("#contour").get_by_text("Reset zoom")).to_be_hidden()


def test_a_live_page_moves_its_rows_and_keeps_the_view(page, project):
    script = """
        tune report 0 1; tune report "$x" 50
        if [ "$x" = 3 ]; then
            until [ -e more ]; do sleep 0.05; done; tune report 2.5 75
            until [ -e go ]; do sleep 0.05; done; echo "going on"
        fi
        tune report "$x" 100
    """
    write_shell_study(project, script, "mode = 'grid'\nspace.x = [1, 2, 3, 40]\nresources.parallel = 1")
    tuner = project.start("study.toml")
    wait_until((project.root / "study.tune/curves/2.jsonl").exists)
    page.goto(Served(project).url)
    expect(page.locator("#summary")).to_contain_text(re.compile("2 completed, 1 running.*Time leftabout"))
    step, reward, time = (page.locator(f"#running td:nth-child({place})") for place in [2, 3, 4])
    expect(step).to_have_text("50")
    expect(time).not_to_have_text(time.text_content())
    (project.root / "more").touch()
    expect(reward).to_have_text("2.500")
    assert column(page, "step") == ["100", "100", "75"]

    def colours():
        return page.locator("#leaderboard .swatch").evaluate_all("all => all.map((one) => one.style.background)")

    sort_by(page, "x")
    before = colours()
    assert len(set(before)) == 3
    page.get_by_label("Compare trial 0").check()
    chart = page.locator("#curves .plot")
    drag(page, in_chart(page, "#curves", 0.2, 0.2), in_chart(page, "#curves", 0.6, 0.8))
    expect(chart.get_by_text("Reset zoom")).to_be_visible()
    zoomed = chart.get_attribute("aria-label").split("step")[1]
    page.locator("#leaderboard").get_by_text("#2").click()
    expect(page.locator("#trial header")).to_contain_text("Trial 2running")

    (project.root / "go").touch()
    assert tuner.wait() == 0
    expect(page.locator("#state")).to_have_text("done")
    expect(page.locator("#summary")).not_to_contain_text("Time left")
    expect(page.locator("#trial .log")).to_contain_text("going on")
    expect(page.locator("#trial header")).to_contain_text("Trial 2completed")
    assert (column(page, "x"), column(page, "rank")) == (["1", "2", "3", "40"], ["4", "3", "2", "1"])
    described(page, "#curves", f"4 cells, step{re.escape(zoomed)}")
    assert colours()[:3] == before
    # The first trial's colour is the one that the theme also gives to what has completed.
    assert pixels(page, "#curves", "completed") > 100
    expect(page.get_by_label("Compare trial 0")).to_be_checked()


def test_a_page_says_that_it_is_out_of_date_while_its_server_is_suspended_or_gone(page, project):
    shell_study(project, "tune report $x 1", "mode = 'grid'\nspace.x = [1, 2]")
    served = Served(project)
    page.goto(served.url)
    expect(page.locator("#state")).to_have_text("done")
    served.process.send_signal(signal.SIGSTOP)
    page.locator("#timeline").scroll_into_view_if_needed()
    expect(page.locator("#notice")).to_contain_text(re.compile("Out of date since .* does not answer"))
    expect(page.locator("#notice")).to_be_in_viewport()
    expect(page.locator("#state")).to_have_text("out of date")
    page.locator("#leaderboard").get_by_text("#1").click()
    expect(page.locator("#trial")).to_contain_text(re.compile("Out of date since.*Score 2.000", re.DOTALL))

    served.process.send_signal(signal.SIGCONT)
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator("#trial .command")).to_contain_text("x=2")
    served.process.terminate()
    expect(page.locator("#notice")).to_contain_text("has stopped")
    expect(page.locator("#trial .command")).to_be_visible()


def test_a_large_study_draws_a_sample_and_a_filter_brings_the_rest(page, project, monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "benches/dashboard")
    benchmark = importlib.import_module("load")
    for name, value in {"TRIALS": 1500, "RUNGS": [3, 9, 27], "MAX_STEP": 81}.items():
        monkeypatch.setattr(benchmark, name, value)
    benchmark.write_study(project.root / "study.tune")
    project.write("study.toml", benchmark.STUDY)
    page.goto(Served(project).url)
    expect(page.locator("#curves .legend")).to_contain_text(re.compile(r"\d{3} of 1,500 runs drawn"))
    described(page, "#timeline", "1,500 trials")
    page.mouse.click(*point(axis(page, "optimizer").get_by_text("lion")))
    count = sum(trial["params"]["optimizer"] == "lion" for trial in project.export()["trials"])
    expect(page.locator("#count")).to_have_text(f"{count} of 1,500 trials")
    for section in ["#curves", "#scatter", "#timeline"]:
        described(page, section, f": {count} trials")
