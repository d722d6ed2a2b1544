"""The warm worker: a copy of a run that has loaded its function, from which the slot's later runs are forked.

`src/agent/supervisor/worker.rs` is the other end. The worker itself never calls the function.
"""

from __future__ import annotations

import array
import atexit
import gc
import json
import os
import signal
import socket
import sys
from contextlib import suppress
from typing import Any

from ._import_watch import ImportWatch, open_descriptors, quiet_fork

_OUTPUTS = (1, 2)


class Worker:
    def __init__(self, descriptor: int) -> None:
        self._channel = socket.socket(fileno=descriptor)
        self._channel.set_inheritable(False)
        self.watch = ImportWatch()
        # What was open when the function was called, unless the import has left something that needs Python's teardown.
        self._descriptors_at_call: dict[int, str] | None = None

    @staticmethod
    def if_invited() -> Worker | None:
        descriptor = os.environ.pop("TUNE_WORKER_FD", None)
        return None if descriptor is None else Worker(int(descriptor))

    def serve(self, words: list[str]) -> list[str]:
        """Returns in the first run, with its own `words`, and then once in each run that is forked, with that one's."""
        with self._channel:
            reason = self.watch.unfitness()
            if reason is not None:
                self._send({"unfit": reason})
                return words
            # A collection in a run would otherwise write to, and so copy, every page of the import.
            gc.freeze()
            # A file that a run leaves open in a frozen module would never be flushed.
            atexit.register(gc.unfreeze)
            _flush_output()
            imports = _noted_imports()
            self.watch.add_files(_read_files(imports))
            # A handler that the import has installed is meant for the runs.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            if self._fork_to_supervisor():
                request = self._fork_runs()
                os.environ.update(request["env"])
                _note_imports(imports)
                self.watch.restore_in_copy()
                words = request["words"]
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._descriptors_at_call = open_descriptors()
        return words

    def exit_quickly(self) -> None:
        """Ends a run without Python's teardown of every module, which can take longer than a trial.

        It returns if the run has left a thread or an open file, which that teardown would finish.
        """
        threading = sys.modules.get("threading")
        if self._descriptors_at_call is None or (threading is not None and threading.active_count() > 1):
            return
        for descriptor, target in open_descriptors().items():
            if self._descriptors_at_call.get(descriptor) != target and not target.startswith("socket:"):
                return
        atexit._run_exitfuncs()
        _flush_output()
        os._exit(0)

    def _fork_runs(self) -> dict[str, Any]:
        """The worker's life. It returns only in a run."""
        try:
            self._channel.settimeout(None)
            nowhere = os.open(os.devnull, os.O_WRONLY)
            _write_to(nowhere)
            while True:
                log, request = self._receive()
                if self.watch.is_outdated():
                    os._exit(0)
                run = quiet_fork()
                if run == 0:
                    os.setpgid(0, 0)
                    _write_to(log)
                    return request
                os.close(log)
                self._send({"forked": run})
                # The run is reaped last, so that the supervisor inherits its status if this process is killed.
                end: Any = os.waitid(os.P_PID, run, os.WEXITED | os.WNOWAIT)
                self._send({"exited" if end.si_code == os.CLD_EXITED else "killed": end.si_status})
                os.waitpid(run, 0)
        except BaseException:
            # The supervisor then starts the next run in the usual way.
            os._exit(0)

    def _fork_to_supervisor(self) -> bool:
        """Returns whether this is the new process. Its parent exits at once, so the supervisor adopts it."""
        go_between = quiet_fork()
        if go_between != 0:
            os.waitpid(go_between, 0)
            return False
        try:
            child = os.fork()
            if child == 0:
                os.setpgid(0, 0)
                return True
            self._send({"forked": child})
        except OSError:
            self._channel.shutdown(socket.SHUT_RDWR)
        os._exit(0)

    def _send(self, message: dict[str, Any]) -> None:
        self._channel.sendall(json.dumps(message).encode() + b"\n")

    def _receive(self) -> tuple[int, dict[str, Any]]:
        """The next run's log and request. It raises when the supervisor has gone."""
        descriptors = array.array("i")
        _, enclosures, _, _ = self._channel.recvmsg(1, socket.CMSG_SPACE(descriptors.itemsize))
        descriptors.frombytes(enclosures[0][2])
        with self._channel.makefile("rb") as lines:
            return descriptors[0], json.loads(lines.readline())


def _write_to(descriptor: int) -> None:
    for output in _OUTPUTS:
        os.dup2(descriptor, output)
    os.close(descriptor)


def _flush_output() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()  # type: ignore[union-attr]


def _noted_imports() -> bytes:
    """`tune` learns from this file which code a run has loaded, and a forked run has loaded the same."""
    try:
        with open(os.environ["TUNE_LOADED"], "rb") as notes:
            return notes.read()
    except (KeyError, OSError):
        return b""


def _read_files(notes: bytes) -> list[str]:
    return [os.fsdecode(line.split(b" ", 3)[-1]) for line in notes.splitlines() if line.startswith(b"read ")]


def _note_imports(imports: bytes) -> None:
    if imports:
        with suppress(KeyError, OSError), open(os.environ["TUNE_LOADED"], "ab") as notes:
            notes.write(imports)
