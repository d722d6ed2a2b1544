"""What `tune` costs, beside Optuna, a bare socket and xargs in the same run. See docs/performance.md."""

import argparse
import tempfile
from pathlib import Path

import crowd
import footprint
import growth
import reports
import scale
import trials
from bench import Bench

PARTS = {
    "reports": reports.measure,
    "trials": trials.measure,
    "footprint": footprint.measure,
    "scale": scale.measure,
    "growth": scale.growth,
    "planning": growth.planning,
    "refusals": growth.refusals,
    "objectives": growth.objectives,
    "reloads": growth.reloads,
    "curve": growth.long_curve,
    "crowd": crowd.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tune", type=Path, help="a release build")
    parser.add_argument("--only", action="append", choices=PARTS, help="measure this part alone")
    args = parser.parse_args()
    for name in args.only or PARTS:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Bench(args.tune.resolve(), Path(folder)))


if __name__ == "__main__":
    main()
