"""Ten times the size should cost at most about ten times as much, in whichever way a study grows."""

import json
from collections.abc import Callable
from statistics import median

from bench import Bench, show

SCORE_IS_OUTPUT = "metric.pattern = '(?<reward>.+)'"
CURVE_ROWS = 1_000_000


def tenfold(what: str, smaller: int, cost: Callable[[int], float]) -> None:
    """`cost` gives the CPU seconds at a size."""
    base = cost(smaller) * 1e3
    show(what.format(smaller), base, "ms CPU")
    show(what.format(10 * smaller), cost(10 * smaller) * 1e3, "ms CPU", (f"at {smaller}", base))


def typical(bench: Bench, *arguments: object) -> float:
    return median(bench.cpu_time(bench.tune, *arguments) for _ in range(3))


def planning(bench: Bench) -> None:
    def with_base(parameters: int) -> float:
        (bench.folder / "base.yaml").write_text("".join(f"k{key}: 0\n" for key in range(90 * parameters)))
        space = "\n".join(f"space.k{90 * key} = {{ uniform = [0, 1] }}" for key in range(parameters))
        study = bench.study("base", ["true"], "trials = 10", "args.config.base = 'base.yaml'", space=space)
        return typical(bench, study, "--dry-run")

    def with_tasks(tasks: int) -> float:
        names = json.dumps([f"task-{task}" for task in range(tasks)])
        return typical(bench, bench.study("tasks", ["true"], "trials = 10", f"tasks.values = {names}"), "--dry-run")

    tenfold("`--dry-run`, {} parameters, 90 base keys for each", 100, with_base)
    tenfold("`--dry-run`, {} tasks", 200, with_tasks)


def refusals(bench: Bench) -> None:
    long_text = f"space.text = '{'x' * 900_000}'\nspace.all.expr = '[{'text, ' * 30}]'"
    long_lists = "\n".join(["space.a = [1, 2, 3]", *(f"space.l{at}.expr = '[a] * 1000'" for at in range(990))])
    for what, space in [("a 900 kB text 30 times", long_text), ("990 lists of 1,000", long_lists)]:
        study = bench.study("huge", ["true"], "trials = 10", space=space)
        show(f"refusing an `expr` of {what}", bench.seconds(bench.tune, study, "--dry-run", status=2) * 1e3, "ms")


def objectives(bench: Bench) -> None:
    def search(trials: int) -> float:
        rules = [
            f"trials = {trials}",
            "seeds = { count = 1, name = '' }",
            r"metric.pattern = '(?<reward>\S+) (?<a>\S+) (?<b>\S+) (?<c>\S+)'",
            "metric.also = { a = 'minimize', b = 'maximize', c = 'minimize' }",
        ]
        study = bench.study(f"also-{trials}", ["echo", "{x}", "{y}", "{n}", "{tune.run}"], *rules)
        return bench.own_cpu_time(bench.tune, study)

    tenfold("the coordinator, {} trials with three `also` objectives", 300, search)


def reloads(bench: Bench) -> None:
    def status(count: int) -> float:
        study = bench.study(f"reloaded-{count}", ["echo", "{x}"], "trials = 10", SCORE_IS_OUTPUT)
        bench.seconds(bench.tune, study)
        for turn in range(count):
            bench.seconds(bench.tune, "reload", study, "--set", f"trials={11 + turn}")
        return typical(bench, "status", study)

    tenfold("`tune status` after {} reloads", 100, status)


def long_curve(bench: Bench) -> None:
    rows = (f"{step},{step / CURVE_ROWS},{step % 7},{step % 11}\n" for step in range(1, CURVE_ROWS + 1))
    (bench.folder / "log.csv").write_text("step,reward,loss,entropy\n" + "".join(rows))
    reading = "metric = { file = 'log.csv', reward = 'reward', step = 'step' }"
    study = bench.study("curve", ["cp", "log.csv", "{tune.dir}"], "mode = 'grid'", reading, space="space.x = [1]")
    bench.seconds(bench.tune, study)
    readers = [
        ["export", study, "--format", "json"],
        ["export", study, "--format", "csv"],
        ["export", study, "--format", "optuna"],
        ["show", study, "0"],
        ["plot", study, "--by", "x", "--output", "curve.svg"],
        ["dashboard", study, "--output", "page.html"],
    ]
    for words in readers:
        bench.seconds("/usr/bin/time", "-f", "%M", "-o", "peak", bench.tune, *words)
        shown = " ".join(word for word in words if word != study)
        show(f"`tune {shown}`, {CURVE_ROWS} rows", bench.take_numbers("peak")[0] / 1024, "MB")
