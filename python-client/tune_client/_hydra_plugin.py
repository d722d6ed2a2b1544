"""Makes a Hydra application run one job, and the number that its `main` returns the score of the run.

`tune` gives runs this file as a module of `hydra_plugins`, which Hydra imports by itself. Hydra's own hook, a callback,
would have to be named on every command line, and that line would then not work without `tune`.
"""

from __future__ import annotations

import functools
import importlib
import os
from typing import Any


def _score(returned: Any) -> None:
    from tune_client._link import LINK

    # A run that has reported has said what its score is.
    if LINK.has_sent or isinstance(returned, bool):
        return
    try:
        LINK.finish(returned)
    except TypeError:
        # Many applications return nothing, or something other than a score.
        return


def _score_returned_values(hydra: Any) -> None:
    run = hydra.run

    @functools.wraps(run)
    def run_and_score(*arguments: Any, **keywords: Any) -> Any:
        job = run(*arguments, **keywords)
        _score(job.return_value)
        return job

    hydra.run = run_and_score


def _keep_to_one_job(hydra: Any) -> None:
    """A config for sweeps often sets `hydra.mode: MULTIRUN`, with which every run would start a sweep of its own."""
    get_mode = hydra.get_mode

    @functools.wraps(get_mode)
    def get_single_mode(self: Any, config_name: str | None, overrides: list[str]) -> Any:
        mode = get_mode(self, config_name, overrides)
        keys = {override.partition("=")[0] for override in overrides}
        if getattr(mode, "name", None) != "MULTIRUN" or "hydra.run.dir" not in keys or "hydra.mode" in keys:
            return mode
        # Hydra goes on to compose the job from this very list.
        overrides.append("hydra.mode=RUN")
        return type(mode).RUN

    hydra.get_mode = get_single_mode


if os.environ.get("TUNE_SOCKET"):
    _hydra = importlib.import_module("hydra._internal.hydra").Hydra
    # Hydra has had modes since 1.2.
    if hasattr(_hydra, "get_mode"):
        _keep_to_one_job(_hydra)
    if not os.environ.get("TUNE_READS_METRIC"):
        _score_returned_values(_hydra)
