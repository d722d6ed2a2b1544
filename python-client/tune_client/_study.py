"""`load`: a stored study, as the `tune` program reads it."""

from __future__ import annotations

import html
import json
import os
import subprocess
import tempfile
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _binary

if TYPE_CHECKING:
    from pandas import DataFrame

# Rows take far more memory as Python objects than in a data frame, so only this many are held at once.
_ROWS_AT_ONCE = 100_000


def load(study: str | os.PathLike[str]) -> Study:
    """Opens a study by its directory or its study file. It may still be running.

    Raises `ValueError` if there is no such study, and `RuntimeError` if it has not been started or cannot be read.
    """
    opened = Study(study)
    # Only `tune` can follow a study file to its directory, or say what is amiss, but it reads the whole study for that.
    if not (opened.path / "journal.jsonl").is_file():
        opened._status()
    return opened


class Study:
    """A view of a study directory. Each attribute and method reads the study as it is at that moment."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()

    @property
    def state(self) -> str:
        """As in `tune status`: `"running"`, `"done"`, `"interrupted"` and so on."""
        return str(self._status()["state"])

    @property
    def warnings(self) -> list[str]:
        """Whatever may make a score wrong."""
        return list(self._status()["warnings"])

    @property
    def best_trial(self) -> int:
        """The winner's number. This and the other `best_…` attributes raise `ValueError` while there is no winner."""
        return int(self._best()["id"])

    @property
    def best_params(self) -> dict[str, Any]:
        return dict(self._best()["params"])

    @property
    def best_score(self) -> float:
        """The winner's confirmed mean if it has one, or else its estimate if scores are noisy, or else its score."""
        best = self._best()
        confirmed, estimate = best["confirmed"], best["estimate"]
        if confirmed:
            return float(confirmed["mean"])
        is_noisy = estimate and estimate["interval"][0] != estimate["interval"][1]
        return float(estimate["mean"] if is_noisy else best["score"])

    @property
    def best_dir(self) -> Path:
        """The folder of the winner's run, with whatever that saved."""
        return Path(self._best()["dir"])

    def trials(self) -> DataFrame:
        """A row for each trial, with its rank, its scores, and a column for each parameter and metric."""
        return self._table("--trials")

    def runs(self) -> DataFrame:
        """A row for each run, which is one trial on one seed."""
        return self._table()

    def curves(self) -> DataFrame:
        """A row for each report."""
        return self._table("--curves")

    def dashboard(self, height: int = 800) -> Dashboard:
        """The dashboard as it is now, for a notebook to show. It needs no server, so it also works on a remote one."""
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "dashboard.html")
            _binary.output("dashboard", str(self.path), "--output", str(page))
            return Dashboard(page.read_text(encoding="utf-8"), height)

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def __str__(self) -> str:
        """What `tune status` shows."""
        return _binary.output("status", str(self.path)).decode()

    def _repr_html_(self) -> str:
        return preformatted(str(self))

    def _status(self) -> dict[str, Any]:
        return dict(json.loads(_binary.output("status", str(self.path), "--json", "--top=1")))

    def _best(self) -> dict[str, Any]:
        done = _binary.call("best", str(self.path), "--json", "--top=1")
        if done.returncode == 0:
            return dict(json.loads(done.stdout)["trials"][0])
        # Only the form for people says why.
        done = _binary.call("best", str(self.path))
        raise ValueError((done.stdout + done.stderr).decode(errors="replace").strip())

    def _table(self, *layout: str) -> DataFrame:
        try:
            import pandas
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError("a study's tables need pandas: pip install pandas") from error

        command = [_binary.path(), "export", str(self.path), "--format=python", *layout]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as export:
            assert export.stdout and export.stderr
            columns = json.loads(export.stdout.readline() or "[]")
            parts = []
            while lines := list(islice(export.stdout, _ROWS_AT_ONCE)):
                parts.append(pandas.DataFrame(json.loads(b"[%b]" % b",".join(lines)), columns=columns))
            message = export.stderr.read().decode(errors="replace")
        if export.returncode != 0:
            raise _binary.error(export.returncode, message)
        if len(parts) > 1:
            return pandas.concat(parts, ignore_index=True).infer_objects()
        return parts[0] if parts else pandas.DataFrame(columns=columns)


class Dashboard:
    """One HTML `page` that holds the whole dashboard."""

    def __init__(self, page: str, height: int) -> None:
        self.page = page
        self.height = height

    def _repr_html_(self) -> str:
        style = f"width: 100%; height: {self.height:d}px; border: 0"
        return f'<iframe title="tune dashboard" style="{style}" srcdoc="{html.escape(self.page)}"></iframe>'


def preformatted(text: str) -> str:
    # Those classes keep a notebook from reading dollar signs as mathematics.
    attributes = 'class="tex2jax_ignore mathjax_ignore" style="white-space: pre; overflow-x: auto"'
    return f"<pre {attributes}>{html.escape(text)}</pre>"
