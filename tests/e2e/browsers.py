"""Chromium, and a reader's hands. Any error in the console, or a breach of the page's policy, fails a test.

PYTEST_DONT_REWRITE: tests import this before pytest loads it as a plugin.
"""

import re
import shutil

import pytest
from harness import PATIENCE, require, wait_until
from playwright.sync_api import expect, sync_playwright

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
    # The headless shell is the same engine without the browser's own windows, which cost more than the pages do.
    program = next(filter(None, map(shutil.which, ["chromium-headless-shell", "chromium", "chromium-browser"])), None)
    require(program, "chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


def watched_page(browser, **options):
    page, errors = browser.new_page(**options), []
    page.set_default_timeout(PATIENCE * 1000)
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("console", lambda line: line.type == "error" and "net::" not in line.text and errors.append(line.text))
    yield page
    page.close()
    assert errors == [], errors


@pytest.fixture
def page(browser):
    yield from watched_page(browser, viewport={"width": 1280, "height": 900})


@pytest.fixture
def phone(browser):
    yield from watched_page(browser, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)


def open_file(page, project):
    project.tune("dashboard", "study.toml", "--output", "page.html")
    page.goto((project.root / "page.html").as_uri())
    expect(page.locator("#notice")).to_be_hidden()


def pixels(page, section, colour):
    return page.locator(f"{section} .u-wrap > canvas").first.evaluate(COUNT_PIXELS, colour)


def darkness(page, section, across, down):
    """Of one pixel of a chart. In the light theme, a contour is darkest where it is best."""
    read = """(canvas, [x, y]) => {
        const { left, top } = canvas.getBoundingClientRect();
        return [...canvas.getContext('2d').getImageData(x - left, y - top, 1, 1).data];
    }"""
    spot = in_chart(page, section, across, down)
    return -sum(page.locator(f"{section} .u-wrap > canvas").evaluate(read, list(spot))[:3])


def column(page, title):
    index = page.locator("#leaderboard th").all_text_contents().index(title)
    return page.locator(f"#leaderboard td:nth-child({index + 1})").all_text_contents()


def sort_by(page, title):
    page.locator("#leaderboard th").get_by_role("button", name=re.compile(f"^{title}")).click()


def listed(page):
    """The numbers of the trials in the leaderboard."""
    return [int(text.lstrip("#")) for text in column(page, "trial")]


def described(page, section, pattern):
    """Waits until the section's first chart says this of itself."""
    expect(page.locator(f"{section} .plot").first).to_have_attribute("aria-label", re.compile(pattern))


def point(locator, across=0.5, down=0.5, inner=None):
    """The pixel at these parts of an element's width and height, once it is in the middle of the window.

    `inner` selects a part of it that a live page may replace at any moment.
    """
    measure = """(node, inner) => {
        node = inner ? node.querySelector(inner) : node;
        node?.scrollIntoView({ block: 'center', inline: 'nearest' });
        return node?.getBoundingClientRect().toJSON();
    }"""
    box = wait_until(lambda: locator.evaluate(measure, inner))
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def axis(page, name):
    return page.locator("#parallel .axis").filter(has=page.get_by_title(name, exact=True))


def on_axis(page, name, height):
    """The pixel of a parallel axis at this height: 0 at its foot, and 1 at its top."""
    return point(axis(page, name).locator(".spine"), down=1 - height)


def in_chart(page, section, across, down):
    return point(page.locator(section), across, down, inner=".u-over")


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def swipe(page, start, end):
    """With a finger, which the browser may take as scrolling."""
    session = page.context.new_cdp_session(page)
    for step in range(6):
        x, y = (first + (last - first) * step / 5 for first, last in zip(start, end, strict=True))
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    # A finger that is lifted while it moves starts a fling, and Chromium takes the next tap as stopping that.
    page.wait_for_timeout(200)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
