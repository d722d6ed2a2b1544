"""Times each of its reports: `timed_reports.py optuna|tune between|rungs COUNT`."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path


def report_to_optuna(reward: float, step: int) -> None:
    print(json.dumps([reward, step]), flush=True)
    sys.stdin.readline()


tuner, kind, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
send: Callable[[float, int], None] = report_to_optuna
if tuner == "tune":
    from tune_client import report

    send = report

times = []
for number in range(count):
    step = 2**number if kind == "rungs" else number + 1
    began = time.perf_counter()
    # Above every finished trial and level with the other timed ones, so that it is never pruned.
    send(2.0 + step / 7, step)
    times.append((time.perf_counter() - began) * 1e6)
with Path("times").open("a") as file:
    print(*times, file=file)
