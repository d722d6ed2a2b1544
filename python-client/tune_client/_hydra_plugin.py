"""Makes the number that a Hydra application's `main` returns the score of its run.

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

    # A run that has reported, or whose study has a `[metric]` to read, has said what its score is.
    if LINK.has_sent or isinstance(returned, bool):
        return
    try:
        LINK.finish(returned)
    except TypeError:
        # Many applications return nothing, or something other than a score.
        return


def _install() -> None:
    hydra = importlib.import_module("hydra._internal.hydra").Hydra
    run = hydra.run

    @functools.wraps(run)
    def run_and_score(*arguments: Any, **keywords: Any) -> Any:
        job = run(*arguments, **keywords)
        _score(job.return_value)
        return job

    hydra.run = run_and_score


if os.environ.get("TUNE_SOCKET") and not os.environ.get("TUNE_READS_METRIC"):
    _install()
