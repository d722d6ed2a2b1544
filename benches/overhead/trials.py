"""What starting a trial costs."""

import shutil
import sys
import time
from statistics import median

from bench import CORES, HERE, Bench, script, show

CLIENT = HERE.parents[1] / "python-client"


def measure(bench: Bench) -> None:
    reporter = [str(bench.tune), "report", "1", "1"]
    python = [sys.executable, "-c", f"import sys; sys.path[:0] = ['{CLIENT}']; import tune_client as t; t.report(1, 1)"]
    for name, command, count in [("true", ["true"], 3000), ("tune report", reporter, 3000), ("python", python, 500)]:
        rate_beside_xargs(bench, name, command, count)
    growth(bench)
    first_trial(bench)
    importing(bench)


def rate_beside_xargs(bench: Bench, name: str, command: list[str], count: int) -> None:
    (bench.folder / "lines").write_text("x\n" * count)
    study = bench.study("rate", command, f"trials = {count}", 'sampler.kind = "random"', "run.abort_after = 0")
    theirs, ours = [], []
    for _ in range(3):
        theirs.append(bench.seconds("xargs", "-a", "lines", "-P", CORES, "-I", "LINE", *command))
        # `true` reports nothing, so its trials fail, which is no less work for `tune`.
        ours.append(bench.seconds(bench.tune, study, "--fresh", status=int(name == "true")))
    show(f"trials of `{name}`", count / median(ours), "a second", ("xargs", count / median(theirs)))


def growth(bench: Bench) -> None:
    study = bench.study("growth", [str(bench.tune), "report", "{x}", "10"], "pruner.max_step = 10")
    few, many = (bench.seconds(bench.tune, study, "--fresh", "--set", f"trials={n}") / n * 1e3 for n in (500, 5000))
    show("a trial with the defaults, in a study of 500", few, "ms")
    show("a trial with the defaults, in a study of 5000", many, "ms", ("that of 500", few))


def first_trial(bench: Bench) -> None:
    stamp = ["sh", "-c", "date +%s.%N > began"]
    study = bench.study("first", stamp, "trials = 1")

    def delay(*command: object, status: int) -> float:
        launched = time.time()
        bench.seconds(*command, status=status)
        return (bench.take_numbers("began")[0] - launched) * 1e3

    optuna = median(delay(*script("optuna_study", 1, *stamp), status=0) for _ in range(9))
    show("launch to first trial, Optuna", optuna, "ms")
    ours = median(delay(bench.tune, study, "--fresh", status=1) for _ in range(9))
    show("launch to first trial", ours, "ms", ("Optuna", optuna))


def importing(bench: Bench) -> None:
    client = shutil.copytree(CLIENT, bench.folder / "client")

    def start(code: str) -> float:
        # `-E`, so that PYTHONDONTWRITEBYTECODE cannot make it compile the package each time.
        return bench.seconds(sys.executable, "-E", "-c", f"import sys; sys.path[:0] = ['{client}']; {code}") * 1e3

    pairs = [(start("pass"), start("import tune_client")) for _ in range(60)]
    bare, imported = (median(times) for times in zip(*pairs, strict=True))
    show("Python's start with `import tune_client`", imported, "ms", ("without", bare))
