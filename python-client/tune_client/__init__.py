"""Report from a training script to `tune`, and hear when to stop.

    from tune_client import report

    for step in range(total_steps):
        ...
        report(reward, step)

Outside `tune`, and on every rank but 0, reporting does nothing.

`optimize` runs a study from Python, and `load` reads one.
"""

from __future__ import annotations

import os

from ._link import LINK as _LINK

# Importing `typing` would cost more than the rest of the package.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path
    from typing import Any, SupportsFloat

    from ._optimize import optimize as optimize
    from ._study import Study as Study
    from ._study import load as load
else:
    # Training scripts do not need these, so they are imported on first use.
    _MODULE_OF = {"optimize": "._optimize", "Study": "._study", "load": "._study"}

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(_MODULE_OF[name], __name__), name)

    def __dir__() -> list[str]:
        return [*globals(), *_MODULE_OF]


__all__ = ["Pruned", "device", "finish", "params", "report", "run_dir", "seed", "should_stop", "stop_step"]


class Pruned(SystemExit):
    """The run was told to stop. As a `SystemExit` with code 0, it passes through `except Exception`."""

    def __init__(self, code: int = 0) -> None:
        super().__init__(code)


def report(reward: SupportsFloat, step: SupportsFloat, metrics: Mapping[str, SupportsFloat] | None = None) -> None:
    """Records `reward` at `step`, with any further `metrics`, and raises `Pruned` when the run should stop.

    Raises `TypeError` or `ValueError` for a bad value, and `ConnectionError` when `tune` is gone.
    """
    if _LINK.report(reward, step, metrics):
        raise Pruned


def should_stop(reward: SupportsFloat, step: SupportsFloat, metrics: Mapping[str, SupportsFloat] | None = None) -> bool:
    """Reports like `report`, but returns the verdict. Once true, it stays true. Only rank 0 hears it."""
    return _LINK.report(reward, step, metrics)


def finish(reward: SupportsFloat) -> None:
    """Gives the run's final score, which wins over its reports. It never raises `Pruned`."""
    _LINK.finish(reward)


def params() -> dict[str, Any]:
    """The run's parameters; empty outside `tune`."""
    path = os.environ.get("TUNE_PARAMS")
    if not path:
        return {}
    import json

    with open(path, encoding="utf-8") as file:
        return dict(json.load(file))


def run_dir(default: str | os.PathLike[str] = ".") -> Path:
    """The run's own folder; `default` outside `tune`."""
    from pathlib import Path

    return Path(os.environ.get("TUNE_DIR") or default)


def device(default: str = "cpu") -> str:
    """The device as the run sees it (`cuda:0`, `cuda` or `cpu`); `default` outside `tune`."""
    return os.environ.get("TUNE_DEVICE") or default


def seed(default: int = 0) -> int:
    """The run's seed; `default` outside `tune`."""
    return int(os.environ.get("TUNE_SEED") or default)


def stop_step(default: float = float("inf")) -> float:
    """The step at which this attempt should save and exit, as an `int` if it is whole; `default` if there is none."""
    given = os.environ.get("TUNE_STOP_STEP")
    if not given:
        return default
    step = float(given)
    return int(step) if step.is_integer() else step
