"""Times the dashboard on a made-up study of 10,000 trials: `python benches/dashboard/load.py TUNE FOLDER`.

The study is written into FOLDER as `proto/journal.md` describes, unless it is there already. It needs Playwright and
Chromium. CPU time is printed beside wall time, since only the first means much on a busy machine.
"""

import bisect
import json
import math
import random
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

TRIALS, SLOTS, RUNGS, MAX_STEP = 10_000, 16, [300, 900, 2700], 8100
STUDY = f"""
command = "python train.py"
trials = {TRIALS}
pruner = {{ kind = "asha", min_step = {RUNGS[0]}, max_step = {MAX_STEP} }}
[space]
lr = {{ log_uniform = [1e-5, 1e-1] }}
gamma = {{ uniform = [0.9, 0.99] }}
tau = {{ uniform = [0, 1] }}
layers = {{ int = [1, 8] }}
optimizer = ["adam", "sgd", "lion"]
momentum = {{ uniform = [0, 1], when = {{ optimizer = "sgd" }} }}
"""
# Resolves once the first screen has been drawn and shown.
PAINTED = """() => new Promise(function look(done) {
    requestAnimationFrame(() => (document.querySelector('#curves canvas') ? setTimeout(done) : look(done)));
})"""
SHOWN = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def reward(quality: float, step: int) -> float:
    return quality * (1 - math.exp(-step / 2000))


@cache
def curve(quality: int, length: int) -> str:
    return "".join(f"[{step},{reward(quality, step) + random.gauss(0, 4):.4f}]\n" for step in range(1, length + 1))


def trial(number: int, pools: dict[int, list[float]], folder: Path) -> Iterator[tuple[int, str, object]]:
    """Each event of a trial, with the step at which it happens."""
    power, gamma, optimizer = random.uniform(-5, -1), random.uniform(0.9, 0.99), random.choice(["adam", "sgd", "lion"])
    params = {"lr": 10**power, "gamma": gamma, "tau": random.random(), "layers": random.randint(1, 8)}
    momentum = {"momentum": random.random()} if optimizer == "sgd" else {}
    quality = 200 - 30 * (power + 3) ** 2 + 900 * (gamma - 0.9) - 40 * len(momentum) + random.gauss(0, 15)
    place = {"slot": number % SLOTS, "gpus": [], "command": ["python", "train.py"], "workdir": "/", "dir": "/"}
    yield 0, "trial_created", {"trial": number, "params": {**params, "optimizer": optimizer, **momentum}, "bracket": 0}
    yield 0, "run_created", {"run": number, "trial": number, "seed": number, "replicate": 0, "purpose": "search"}
    yield 0, "attempt_started", {"run": number, "host": "local", "place": place}
    for step in [*RUNGS, MAX_STEP]:
        value, pool = reward(quality, step), pools.setdefault(step, [])
        progress = {"reports": step, "step": step, "score": value, "smoothed": value, "fingerprint": number}
        bisect.insort(pool, -value)
        rank = bisect.bisect_left(pool, -value) + 1
        if step == MAX_STEP:
            break
        decision = "continue" if rank <= max(1, len(pool) // 3) else "prune"
        verdict = {"rung": step, "step": step, "value": value, "rank": rank, "of": len(pool), "decision": decision}
        yield step, "judged", {"run": number, "verdict": verdict, "progress": progress}
        if decision == "prune":
            break
    ending = "completed" if step == MAX_STEP else "pruned"
    yield step, "attempt_ended", {"run": number, "ending": ending, "progress": progress, "retry": False}
    (folder / f"curves/{number}.jsonl").write_text(curve(round(quality), step))


def write_study(folder: Path) -> None:
    random.seed(0)
    (folder / "curves").mkdir(parents=True)
    ladder = {"max_step": MAX_STEP, "reduction_factor": 3, "brackets": [RUNGS], "shares": [1], "adaptive": False}
    source = {"name": "study.toml", "text": STUDY, "overrides": [], "globs": {}}
    records: list[object] = [
        {"format": 1},
        [0, {"configured": {"source": source, "root": "..", "seed": 0, "ladder": ladder}}],
    ]
    pools: dict[int, list[float]] = {}
    free = [0] * SLOTS
    for number in range(TRIALS):
        events = list(trial(number, pools, folder))
        records += [[free[number % SLOTS] + 50 * step, {name: fields}] for step, name, fields in events]
        free[number % SLOTS] += 50 * events[-1][0]
    records.append([max(free), {"closed": {"closing": "done"}}])
    (folder / "journal.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


def time_page(browser: Browser, what: str, url: str) -> None:
    page = browser.new_page(viewport={"width": 1360, "height": 900})
    counters = page.context.new_cdp_session(page)
    counters.send("Performance.enable")

    @contextmanager
    def timed(step: str) -> Iterator[None]:
        def cpu() -> float:
            metrics = counters.send("Performance.getMetrics")["metrics"]
            return float(next(one["value"] for one in metrics if one["name"] == "ProcessTime"))

        began, used = time.perf_counter(), cpu() if page.url != "about:blank" else 0
        yield
        print(f"{what}, {step}: {time.perf_counter() - began:.2f} s, {cpu() - used:.2f} s of the tab's CPU")

    with timed("the first screen"):
        page.goto(url)
        page.evaluate(PAINTED)
    # The charts that are out of sight are drawn last.
    page.wait_for_selector("#timeline canvas")
    page.locator("#parallel").scroll_into_view_if_needed()
    box = page.locator("#parallel .spine").first.bounding_box()
    assert box
    page.mouse.move(box["x"], box["y"] + box["height"] / 4)
    page.mouse.down()
    page.mouse.move(box["x"], box["y"] + box["height"] * 3 / 4)
    page.evaluate(SHOWN)
    with timed("a filter"):
        page.mouse.up()
        page.evaluate(SHOWN)
    assert " of " in page.locator("#count").inner_text()
    page.close()


def main(tune: str, folder: Path) -> None:
    study, file = folder / "large.tune", folder / "large.html"
    if not study.exists():
        write_study(study)
    reports = sum(path.read_bytes().count(b"\n") for path in (study / "curves").iterdir())
    began = time.perf_counter()
    subprocess.run([tune, "dashboard", study, "--output", file], check=True)
    seconds, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{reports} reports to a file of {file.stat().st_size / 1e6:.1f} MB: {seconds:.2f} s, ", end="")
    print(f"{used.ru_utime + used.ru_stime:.2f} s of CPU")
    with (
        sync_playwright() as playwright,
        subprocess.Popen([tune, "dashboard", study], stdout=subprocess.PIPE) as server,
    ):
        try:
            assert server.stdout
            url = server.stdout.readline().decode().strip()
            program = shutil.which("chromium") or shutil.which("chromium-headless-shell")
            browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
            time_page(browser, "the file", file.resolve().as_uri())
            time_page(browser, "served, the first time", url)
            time_page(browser, "served again", url)
        finally:
            server.terminate()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
