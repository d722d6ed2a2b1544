"""Runs `tune` on a study until it ends, shows its progress, and passes interrupts on."""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import suppress

from . import _binary
from ._study import Study, preformatted

# An error is the last thing that `tune` prints, and fits in this many lines.
_LINES_KEPT = 200
_LINES_IN_NOTEBOOK = 5
# After these words `tune` repeats its own command line, which is of no use without its input.
_ADVICE = {"Go on with": "the same call", "Retry with": "retry_failed=True"}
_REFRESH_SECONDS = 1.0
# Reading a large study for the display may take this share of the time at most.
_REFRESH_SHARE = 0.05
# Its input ends only if Python is killed, as at a kernel's restart. The study would otherwise go on unseen.
_STOP_WHEN_ORPHANED = 'read -r _; kill -TERM "$0"'


class Progress:
    """Shows nothing."""

    def __init__(self) -> None:
        self.lines: deque[str] = deque(maxlen=_LINES_KEPT)

    def add(self, line: str) -> None:
        self.lines.append(line)

    def refresh(self) -> None:
        pass

    def close(self) -> None:
        pass

    def error(self) -> str:
        lines = list(self.lines)
        starts = [place for place, line in enumerate(lines) if line.startswith("error")]
        return "\n".join(lines[starts[-1] :]) if starts else ""


class PrintedProgress(Progress):
    """Passes the lines of `tune` on, up to an error, which becomes an exception."""

    _has_failed = False

    def add(self, line: str) -> None:
        super().add(line)
        self._has_failed |= line.startswith("error")
        if not self._has_failed:
            print(line, file=sys.stderr, flush=True)


class NotebookProgress(Progress):
    """One output that is redrawn: the study's status, and its latest lines."""

    def __init__(self, study: Study) -> None:
        super().__init__()
        self._study = study
        self._output = sys.modules["IPython.display"].display({"text/plain": "Starting"}, raw=True, display_id=True)
        self._next_refresh = time.monotonic() + _REFRESH_SECONDS

    def add(self, line: str) -> None:
        super().add(line)
        # These would scroll out of sight.
        if line.lstrip().startswith("Warning "):
            print(line.strip(), file=sys.stderr, flush=True)

    def refresh(self) -> None:
        began = time.monotonic()
        if began >= self._next_refresh:
            self._draw("\n".join(list(self.lines)[-_LINES_IN_NOTEBOOK:]))
            self._next_refresh = began + max(_REFRESH_SECONDS, (time.monotonic() - began) / _REFRESH_SHARE)

    def close(self) -> None:
        self._draw("")

    def _draw(self, latest: str) -> None:
        # Until the study has begun there is no status, and this is empty.
        status = _binary.call("status", str(self._study.path)).stdout.decode()
        text = f"{status}\n{latest}".strip("\n")
        self._output.update({"text/plain": text, "text/html": preformatted(text)}, raw=True)


def shown_progress(study: Study) -> Progress:
    shell = sys.modules["IPython"].get_ipython() if "IPython.display" in sys.modules else None
    return NotebookProgress(study) if hasattr(shell, "kernel") else PrintedProgress()


def run(text: str, flags: list[str], progress: Progress) -> int:
    """Returns the exit status. After an interrupt it waits for the study to stop, and raises that again."""
    # Commands then find this environment's `python`, also in a kernel whose environment was never activated.
    environment = {**os.environ, "PATH": os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])}
    with tempfile.TemporaryFile() as study_file:
        study_file.write(text.encode())
        study_file.seek(0)
        # In a session of its own it hears each Ctrl-C once, from here. A second one would kill its runs.
        tune = subprocess.Popen(
            [_binary.path(), "run", "-", *flags],
            stdin=study_file,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            start_new_session=True,
        )
    watch = ["/bin/sh", "-c", _STOP_WHEN_ORPHANED, str(tune.pid)]
    with subprocess.Popen(watch, stdin=subprocess.PIPE, start_new_session=True) as watchdog, tune:
        try:
            _follow_through_interrupts(tune, progress)
        finally:
            tune.terminate()
            watchdog.kill()
    return tune.returncode


def _follow_through_interrupts(tune: subprocess.Popen[bytes], progress: Progress) -> None:
    interrupt = None
    while tune.returncode is None:
        try:
            _follow(tune, progress)
        except KeyboardInterrupt as error:
            interrupt = error
            tune.send_signal(signal.SIGINT)
    with suppress(KeyboardInterrupt):
        progress.close()
    if interrupt is not None:
        raise interrupt.with_traceback(None)


def _follow(tune: subprocess.Popen[bytes], progress: Progress) -> None:
    assert tune.stdout
    unfinished = b""
    with selectors.DefaultSelector() as selector:
        selector.register(tune.stdout, selectors.EVENT_READ)
        while True:
            if selector.select(_REFRESH_SECONDS):
                more = os.read(tune.stdout.fileno(), 1 << 16)
                if not more:
                    break
                *lines, unfinished = (unfinished + more).split(b"\n")
                for line in lines:
                    progress.add(_for_python(line.decode(errors="replace")))
            elif tune.poll() is not None:
                # What a hook has left running may still hold the pipe.
                break
            progress.refresh()
    tune.wait()


def _for_python(line: str) -> str:
    for words, advice in _ADVICE.items():
        if line.lstrip().startswith(words):
            return f"{words:>12} {advice}"
    return line
