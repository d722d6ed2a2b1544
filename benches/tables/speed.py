"""Times `tune table` and `tune plot` on a grid of 1,000 runs: `python benches/tables/speed.py TUNE FOLDER`.

The grid is run in FOLDER, unless it is there already. Each run's curve is then replaced by one of 100,000 reports. To
spare the disk those are hard links to 20 files, so they are read from the page cache.
"""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

REPORTS, DISTINCT_CURVES = 100_000, 20
STUDY = """
command = "sh train.sh"
mode = "grid"
metric.pattern = 'reward (?<reward>\\S+)'
seeds.count = 20
[space]
algo = ["a2c", "ddpg", "ppo", "sac", "td3"]
env = { int = [1, 10] }
"""


def write_study(tune: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "train.sh").write_text("echo reward $((TUNE_TRIAL + TUNE_SEED * 7919 % 101))")
    (folder / "grid.toml").write_text(STUDY)
    subprocess.run([tune, "grid.toml"], cwd=folder, check=True, capture_output=True)
    random.seed(0)
    for number in range(DISTINCT_CURVES):
        steps = [10 * report + random.randrange(10) for report in range(REPORTS)]
        lines = (f"[{step},{number + step**0.5 + random.gauss(0, 50)}]\n" for step in steps)
        (folder / f"curve-{number}").write_text("".join(lines))
    for curve in list((folder / "grid.tune/curves").iterdir()):
        curve.unlink()
        curve.hardlink_to(folder / f"curve-{random.randrange(DISTINCT_CURVES)}")


def measure(tune: Path, folder: Path, words: str) -> None:
    began = time.perf_counter()
    process = subprocess.Popen([tune, *words.split()], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0, f"tune {words} failed"
    seconds, cpu = time.perf_counter() - began, used.ru_utime + used.ru_stime
    print(f"tune {words}: {seconds:.2f} s, {cpu:.2f} s of CPU, {used.ru_maxrss / 1024:.0f} MiB")


def main(tune: Path, folder: Path) -> None:
    if not (folder / "grid.tune").exists():
        write_study(tune, folder)
    for stat in ("mean", "iqm", "median"):
        measure(tune, folder, f"table grid.tune --rows algo --columns env --stat {stat}")
    measure(tune, folder, "plot grid.tune --by algo --facet env --output curves.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
