"""Writes down the defaults of a script's flags, which argparse and click leave out of `--help` unless asked.

`tune init` has Python import this as `sitecustomize`, for the one start in which it asks for the help.
"""

from __future__ import annotations

import argparse
import atexit
import contextlib
import gc
import importlib
import json
import os
import sys
from typing import Any

_FOLDER = os.path.dirname(__file__)
_print_help = argparse.ArgumentParser.print_help
_defaults: dict[str, Any] = {}


def _note(flags: list[str], default: Any) -> None:
    # What JSON cannot hold is left to the text of the help.
    with contextlib.suppress(TypeError, ValueError):
        json.dumps(default, allow_nan=False)
        _defaults.update(dict.fromkeys(flags, default))


def _note_and_print_help(parser: argparse.ArgumentParser, file: Any = None) -> None:
    for action in parser._actions:
        _note(list(action.option_strings), action.default)
    _print_help(parser, file)


def _write_defaults() -> None:
    option = getattr(sys.modules.get("click"), "Option", None)
    if option is not None:
        for found in gc.get_objects():
            if issubclass(type(found), option):
                _note(found.opts, found.default)
    if _defaults or "tyro" in sys.modules:
        with open(os.path.join(_FOLDER, "defaults.json"), "w", encoding="utf-8") as file:
            json.dump(_defaults, file)


argparse.ArgumentParser.print_help = _note_and_print_help  # type: ignore[assignment, method-assign]
atexit.register(_write_defaults)

# The environment may have a `sitecustomize` of its own, which this one hides.
sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]
_this = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ImportError:
    sys.modules[__name__] = _this
