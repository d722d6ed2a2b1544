"""`optimize`: writes a study for a function or a command, and has `tune` run it."""

from __future__ import annotations

import json
import os
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable

from . import _binary, _running, _stored_function
from ._fingerprint import Fingerprint
from ._import_watch import project_modules
from ._study import Study
from ._study_text import study_text

_FLAGS = ("fresh", "accept_changes", "rerun_outdated", "retry_failed")
# After `tune stop`, or a signal from elsewhere.
_STOPPED = (129, 130, 143)
_TRACEBACK = "Traceback (most recent call last):"
_LOG_LINES_SEARCHED = 300
_LOG_LINES_WITHOUT_TRACEBACK = 20


def optimize(
    objective: Callable[..., Any] | str | Sequence[str | os.PathLike[str]],
    space: Mapping[str, Any] | None = None,
    *,
    dir: str | os.PathLike[str] | None = None,
    fresh: bool = False,
    accept_changes: bool = False,
    rerun_outdated: bool = False,
    retry_failed: bool = False,
    progress: bool = True,
    python: str | None = None,
    **keys: Any,
) -> Study:
    """Runs a study of `objective` to its end, or goes on with the one in `dir`, and returns it.

        study = optimize(objective, space={"lr": {"log_uniform": [1e-4, 1e-1]}}, trials=50, dir="lr.tune")

    `objective` is a function that takes the parameters as keywords and returns its score, or a command. Each run has a
    process of its own. Every further keyword is a key of the study file, with a dict for a table. The score is
    maximised, unless `direction="minimize"`.

    After an edit of the function, `fresh` starts again, `rerun_outdated` keeps the old results only as hints, and
    `accept_changes` says that they still hold. `python` is the interpreter of the runs, by default this one.

    Raises `ValueError` for a study that is refused, and `RuntimeError`, with a run's traceback, for one that fails. An
    interrupt stops the study, keeps its results, and is raised again.
    """
    if "command" in keys:
        raise TypeError("`command` is the first argument of `optimize`, in place of the function")
    name = getattr(objective, "__name__", "")
    study = Study(dir if dir is not None else f"{name if name.isidentifier() else 'objective'}.tune")
    keys = {"space": space, **keys}
    chosen = zip(_FLAGS, (fresh, accept_changes, rerun_outdated, retry_failed))
    flags = [_flag(keyword) for keyword, is_chosen in chosen if is_chosen]
    flags += ["--set", f"dir={json.dumps(str(study.path), ensure_ascii=False)}"]

    function = _FunctionFile(objective, study) if callable(objective) else None
    text = study_text(function.added_to(keys, python) if function else {"command": objective, **keys})
    if function:
        function.write()
    shown = _running.shown_progress(study) if progress else _running.Progress()
    status = _running.run(text, flags, shown)

    error = _in_keywords(shown.error())
    # A refusal comes before anything else is printed, so no run has needed the function's file.
    if error and shown.lines[0].startswith("error"):
        if function and function.is_new:
            function.remove()
            if function.path.name in error:
                error = error.replace("error: ", "the function or a variable that it uses is not as before:\n", 1)
        raise _binary.error(status, error)
    _check_outcome(study, status, error)
    return study


class _FunctionFile:
    """It is named by its contents, so a changed function is a changed `command`, and never replaces a running one.

    It lies beside the study directory, which `fresh` moves aside and a snapshot leaves out.
    """

    def __init__(self, function: Callable[..., Any], study: Study) -> None:
        try:
            self._fingerprint = Fingerprint(function)
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError("`optimize` needs cloudpickle for a function: pip install cloudpickle") from error
        except TypeError as error:
            advice = "Each run gets a copy of what the function uses, so make this one inside the function"
            raise TypeError(f"{error}. {advice}") from None
        self._function = function
        self.path = Path(f"{study.path}-function", self._fingerprint.text + _stored_function.SUFFIX)
        self.is_new = not self.path.exists()

    def write(self) -> None:
        if self.is_new:
            # The captured data is as private as the study.
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            found = self._fingerprint
            _stored_function.write(str(self.path), self._function, found.source_files, found.definitions)

    def remove(self) -> None:
        with suppress(OSError):
            self.path.unlink()
            self.path.parent.rmdir()

    def added_to(self, keys: dict[str, Any], python: str | None) -> dict[str, Any]:
        """The study's keys, with those that make each run call the function."""
        path = _from_here(self.path) or str(self.path)
        words = [python or _this_python(), "-m", "tune_client", path]
        if "seed" in (keys["space"] or {}):
            words.append("--pass-seed")
        added: dict[str, Any] = {"command": [_without_placeholders(word) for word in words]}
        # The values reach the function with their types, through `params.json`.
        added["args"] = {"style": "none"}
        if (keys.get("run") or {}).get("workdir") and _from_here(self.path):
            added["command"][3] = "{tune.root}/" + added["command"][3]
        if keys.get("ssh"):
            modules = sorted(filter(None, map(_from_here, project_modules())))
            added["code"] = {"snapshot": [_without_wildcards(file) for file in [path, *modules]]}
            snapshot = (keys.get("code") or {}).get("snapshot")
            if isinstance(snapshot, (list, tuple)):
                keys = {**keys, "code": {**keys["code"], "snapshot": [*snapshot, _without_wildcards(path)]}}
        return {**added, **{key: value for key, value in keys.items() if value is not None}}


def _this_python() -> str:
    """By one name, since a start by `python3` in place of `python` must not look like an edit of the command."""
    full_name = Path(sys.executable).with_name(f"python{sys.version_info.major}.{sys.version_info.minor}")
    return str(full_name) if full_name.exists() and full_name.samefile(sys.executable) else sys.executable


def _from_here(path: str | Path) -> str | None:
    relative = os.path.relpath(path)
    return None if relative.startswith(os.pardir + os.sep) else relative


def _without_placeholders(word: str) -> str:
    return re.sub(r"\{[\w.-]+\}", r"{\g<0>}", word)


def _without_wildcards(path: str) -> str:
    return re.sub(r"[*?[]", r"[\g<0>]", path)


def _flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def _in_keywords(message: str) -> str:
    for keyword in _FLAGS:
        message = message.replace(_flag(keyword), f"{keyword}=True")
    if "study file" in message:
        message += "\n  = note: each key of the study file is a keyword of `optimize`"
    return message


def _check_outcome(study: Study, status: int, error: str) -> None:
    """Raises if the study has failed, and warns if some of its runs have."""
    try:
        summary = study._status()
    except (ValueError, RuntimeError):
        raise _binary.error(status, error) from None
    failure = _first_failure(study, summary["failures"]) if summary["failures"] else ""
    if status < 0 or error:
        raise _binary.error(status, f"{error}\n\n{failure}")
    if status != 0 and status not in _STOPPED and summary["best"] is None:
        raise RuntimeError(f"no trial has completed\n\n{failure}".strip())
    if failure:
        count = sum(len(group["runs"]) for group in summary["failures"])
        warnings.warn(f"{count} of the study's runs failed. {failure}", RuntimeWarning, stacklevel=3)


def _first_failure(study: Study, groups: list[dict[str, Any]]) -> str:
    run = groups[0]["runs"][0]
    words = ["logs", str(study.path), str(run["trial"]), f"--seed={run['seed']}"]
    if "task" in run:
        words.append(f"--task={run['task']}")
    lines = _binary.call(*words).stdout.decode(errors="replace").splitlines()[-_LOG_LINES_SEARCHED:]
    starts = [place for place, line in enumerate(lines) if line.endswith(_TRACEBACK)]
    shown = lines[starts[0] if starts else -_LOG_LINES_WITHOUT_TRACEBACK :]
    cause = groups[0]["detail"] or groups[0]["reason"]
    return "\n".join([f"Trial {run['trial']} failed ({cause}):", *shown])
