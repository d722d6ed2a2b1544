"""`python -m tune_client module:function`: makes a Python function the target of a study."""

from __future__ import annotations

import functools
import importlib
import inspect
import json
import os
import sys
from contextlib import nullcontext
from typing import Any, Callable

from . import Pruned, finish, params, seed
from ._worker import Worker

USAGE = """\
usage: python -m tune_client [--cold] MODULE:FUNCTION [--NAME=VALUE ...]

Calls the function with the run's parameters as keywords, and hands what it returns, unless None, to `finish`.
Each --NAME=VALUE that is not a parameter of the run is one more keyword, so the command also works outside tune.
In a study, the module is imported once for each slot; with --cold, once for each run.

example: python -m tune_client experiments.sac:train --lr=0.001"""


class UsageError(Exception):
    pass


def is_stored(target: str) -> bool:
    """Whether this is the file of a function that was given to `optimize`."""
    return target.endswith(".pickle")


def load(target: str) -> Callable[..., Any]:
    if is_stored(target):
        from . import _stored_function

        return _stored_function.read(target)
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


def with_seed(arguments: dict[str, Any], function_keywords: FunctionKeywords, takes_any: bool) -> dict[str, Any]:
    """Gives `seed` to a function that names it, and takes it from one that has no use for it."""
    if "seed" in function_keywords.names:
        if os.environ.get("TUNE_SEED") or "seed" in function_keywords.required:
            return {"seed": seed(), **arguments}
    elif not (takes_any and function_keywords.is_open):
        return {name: value for name, value in arguments.items() if name != "seed"}
    return arguments


class FunctionKeywords:
    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:
            # Some compiled functions have no signature.
            parameters = [inspect.Parameter("any", inspect.Parameter.VAR_KEYWORD)]
        self.names = {each.name for each in parameters}
        if isinstance(function, functools.partial):
            # A seed that the caller has bound stays as it is.
            self.names -= set(function.keywords)
        self.required = {each.name for each in parameters if each.default is each.empty}
        self.is_open = any(each.kind is each.VAR_KEYWORD for each in parameters)


def main(words: list[str]) -> int:
    worker = Worker.if_invited()
    if words[:1] == ["--cold"]:
        words = words[1:]
    if not words or words[0] in ("-h", "--help"):
        print(USAGE, file=sys.stdout if words else sys.stderr)
        return 0 if words else 2
    target, *words = words
    inside_run = bool(os.environ.get("TUNE_SOCKET"))
    # The parameters arrive as keywords, so a parser inside the target must not see them again.
    sys.argv = [target]
    try:
        with worker.watch.watching() if worker else nullcontext():
            function = load(target)
        function_keywords = FunctionKeywords(function)
        if worker:
            words = worker.serve(words)
        arguments = keywords(words, inside_run)
    except UsageError as error:
        print(f"tune_client: {error}", file=sys.stderr)
        return 2
    # Under `optimize`, `**keywords` holds the space and nothing else, so that it can be passed on to a model.
    takes_any = not is_stored(target) or arguments.pop("pass-seed", False)
    try:
        result = function(**with_seed(arguments, function_keywords, takes_any))
    except Pruned as pruned:
        if pruned.code != 0:
            raise
        result = None
    if result is not None:
        finish(result)
        if not inside_run:
            print(result)
    if worker:
        worker.exit_quickly()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
