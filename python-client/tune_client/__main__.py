"""`python -m tune_client module:function`: makes a Python function the target of a study."""

from __future__ import annotations

import importlib
import json
import os
import sys
from typing import Any, Callable

from . import finish, params

USAGE = """\
usage: python -m tune_client MODULE:FUNCTION [--NAME=VALUE ...]

Calls the function with the run's parameters as keywords, and hands what it returns, unless None, to `finish`.
Each --NAME=VALUE that is not a parameter of the run is one more keyword, so the command also works outside tune.

example: python -m tune_client experiments.sac:train --lr=0.001"""


class UsageError(Exception):
    pass


def load(target: str) -> Callable[..., Any]:
    module, _, name = target.partition(":")
    if not module or not name or module.startswith(".") or "/" in module:
        raise UsageError(f"expected MODULE:FUNCTION, such as `train:main`, not `{target}`")
    try:
        found: Any = importlib.import_module(module)
    except ModuleNotFoundError as error:
        # When the module is there and one of its own imports is missing, the traceback says more.
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        hint = "; leave out the `.py`" if module.endswith(".py") else ""
        raise UsageError(f"no module `{module}` in {os.getcwd()} or on PYTHONPATH{hint}") from None
    for part in name.split("."):
        found = getattr(found, part, None)
    if not callable(found):
        raise UsageError(f"module `{module}` has no function `{name}`")
    function: Callable[..., Any] = found
    return function


def literal(word: str) -> Any:
    try:
        return json.loads(word)
    except ValueError:
        return word


def options(words: list[str], has_params: bool) -> dict[str, Any]:
    """Reads `--x=1`, `--x 1`, `--x`, `--no-x`, and lists as `--x 1 2`, `--x=1 --x=2` or `--x=[1,2]`."""
    values: dict[str, list[Any]] = {}
    current = None
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            current = values.setdefault(name, [])
            if equals:
                current.append(literal(value))
        elif current is not None:
            current.append(literal(word))
        elif not has_params:
            # Otherwise such a word is a parameter in another `[args] style`.
            raise UsageError(f"expected --NAME=VALUE, not `{word}`")
    found: dict[str, Any] = {}
    for name, given in values.items():
        if given:
            found[name] = given if len(given) > 1 else given[0]
        elif name.startswith("no-"):
            found[name[3:]] = False
        else:
            found[name] = True
    return found


def keywords(words: list[str], inside_run: bool) -> dict[str, Any]:
    """The parameters and the options together. Only the parameters know their types: `1.10` may be a string."""
    stored = params()
    found = options(words, bool(stored) or inside_run)
    for name, value in stored.items():
        kinds = {type(value), type(found.get(name))}
        # A pasted command has both, and its user may have edited an option.
        if inside_run or not (len(kinds) == 1 or kinds == {int, float}):
            found[name] = value
    return found


def main(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help"):
        print(USAGE, file=sys.stdout if words else sys.stderr)
        return 0 if words else 2
    inside_run = bool(os.environ.get("TUNE_SOCKET"))
    # The parameters arrive as keywords, so a parser inside the target must not see them again.
    sys.argv = words[:1]
    try:
        arguments = keywords(words[1:], inside_run)
        function = load(words[0])
    except UsageError as error:
        print(f"tune_client: {error}", file=sys.stderr)
        return 2
    result = function(**arguments)
    if result is not None:
        finish(result)
        if not inside_run:
            print(result)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
