"""The process's connection to its attempt's socket, and the lines that go over it.

Importing `socket`, `json` and `threading` would double the time that Python takes to start. So the usual lines are
written and read without `json`, the lock comes from `_thread`, which is documented, and `socket` is imported only where
the C module under it is missing.
"""

from __future__ import annotations

import _thread
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from socket import socket
    from typing import Any

_STEP_LIMIT = 2**63
# The protocol allows 256 KiB in a line. This leaves room for the `reply` field.
_LINE_LIMIT = 256 * 1024 - 16
_NON_FINITE = {"nan": b"NaN", "inf": b"Infinity", "-inf": b"-Infinity"}
# What launchers set besides `RANK`: Lightning and DeepSpeed, `srun`, and the `mpirun` of Open MPI and of MPICH.
_OTHER_RANK_VARIABLES = ("LOCAL_RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "PMI_RANK")


def _number(value: Any, what: str) -> int | float:
    """A plain number from a Python, numpy, torch, JAX or TensorFlow scalar."""
    try:
        plain = value.item() if hasattr(value, "item") else value
        if isinstance(plain, int):
            return int(plain)
        # `float` alone would also parse text.
        if hasattr(plain, "__float__") and not isinstance(plain, (str, bytes)):
            return float(plain)
    except (TypeError, ValueError, RuntimeError) as error:
        shape = f" of shape {tuple(value.shape)}" if hasattr(value, "shape") else ""
        raise TypeError(f"tune: {what} must be one number, not {type(value).__name__}{shape}") from error
    shown = "None" if value is None else f"{type(value).__name__} {value!r:.60}"
    raise TypeError(f"tune: {what} must be a number, not {shown}")


def _encode_float(value: Any, what: str) -> bytes:
    text = repr(value if type(value) is float else float(_number(value, what)))
    return _NON_FINITE.get(text) or text.encode()


def _checked_step(step: Any) -> int | float:
    number = _number(step, "`step`")
    if not 0 <= number < _STEP_LIMIT:
        raise ValueError(
            f"tune: `step` must be a non-negative number below 2**63, not {number!r}; the order is (reward, step)"
        )
    return int(number) if number == int(number) else number


def _encode_name(name: Any) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"tune: a metric's name must be a string, not {name!r}")
    if name.isprintable() and '"' not in name and "\\" not in name:
        return b'"%b"' % name.encode()
    import json

    return json.dumps(name).encode()


def _encode_metrics(metrics: Mapping[str, Any]) -> bytes:
    if not hasattr(metrics, "items"):
        raise TypeError(f"tune: `metrics` must be a dict of numbers, not {type(metrics).__name__}")
    pairs = [_encode_name(name) + b":" + _encode_float(value, f"metric `{name}`") for name, value in metrics.items()]
    return b',"metrics":{%b}' % b",".join(pairs)


def _decode_reply(line: bytes) -> dict[str, Any]:
    """Reads the verdicts as `tune` spells them directly, and any other line with `json`."""
    if line.startswith(b'{"decision": "prune", '):
        return {"decision": "prune"}
    if line.startswith(b'{"decision": "continue", '):
        next_check = line.rpartition(b', "next_check": ')[2][:-2]
        if next_check == b"null" or next_check.isdigit():
            return {"decision": "continue", "next_check": None if next_check == b"null" else int(next_check)}
    import json

    try:
        reply = json.loads(line)
    except ValueError:
        reply = None
    if not isinstance(reply, dict) or not ("decision" in reply or "error" in reply):
        raise ConnectionError(f"it answered {line!r:.80}")
    return reply


def _socket_module() -> Any:
    try:
        import _socket

        if hasattr(_socket, "socket") and hasattr(_socket, "AF_UNIX"):
            return _socket
    except ImportError:
        pass
    import socket

    return socket


class _Connection:
    def __init__(self, path: str) -> None:
        module = _socket_module()
        # A script may have put back the default action of SIGPIPE, which is to die without a word.
        self.flags: int = getattr(module, "MSG_NOSIGNAL", 0)
        self.socket: socket = module.socket(module.AF_UNIX, module.SOCK_STREAM)
        try:
            # This undoes `socket.setdefaulttimeout`, which download code often calls.
            self.socket.settimeout(None)
            self.socket.connect(path)
        except BaseException:
            self.socket.close()
            raise

    def ask(self, line: bytes) -> dict[str, Any]:
        self.socket.sendall(line, self.flags)
        received = b""
        while not received.endswith(b"\n"):
            more = self.socket.recv(4096)
            if not more:
                raise ConnectionResetError("it closed the connection")
            received += more
        return _decode_reply(received)


class Link:
    """Sends reports, and remembers a verdict to stop. Safe across threads, `fork` and signal handlers."""

    def __init__(self) -> None:
        self.has_sent = False
        self._stopped = False
        self._start_afresh()

    def _start_afresh(self) -> None:
        # The lock is reentrant, because a signal handler may report while its own thread waits for a reply.
        self._lock = _thread.RLock()
        self._busy = False
        self._connection: _Connection | None = None
        self._next_check: float = 0

    def after_fork(self) -> None:
        """A child needs a connection of its own, or it could take its parent's replies."""
        self._disconnect()
        self._start_afresh()

    def report(self, reward: Any, step: Any, metrics: Mapping[str, Any] | None) -> bool:
        """Returns whether to stop."""
        if self._stopped:
            return True
        if self._connection is None and not _socket_path():
            return False
        if type(step) is not int or not 0 <= step < _STEP_LIMIT:
            step = _checked_step(step)
        line = b'{"type":"report","reward":%b,"step":%r' % (_encode_float(reward, "`reward`"), step)
        if metrics is not None:
            with_metrics = line + _encode_metrics(metrics)
            if len(with_metrics) <= _LINE_LIMIT:
                line = with_metrics
            elif self._is_accepted(with_metrics):
                return self._stopped
        self._send(line, step)
        return self._stopped

    def _is_accepted(self, unclosed: bytes) -> bool:
        """Offers a line that is probably too long. `tune` warns of one that it refuses, and the reward can follow."""
        try:
            self._send(unclosed, _STEP_LIMIT)
        except ValueError:
            return False
        return True

    def finish(self, reward: Any) -> None:
        if not self._stopped and (self._connection is not None or _socket_path()):
            self._send(b'{"type":"finish","reward":%b' % _encode_float(reward, "`reward`"), _STEP_LIMIT)

    def _send(self, unclosed: bytes, step: float) -> None:
        """Closes the line's brace and sends it, waiting for the reply only if that could be news."""
        self.has_sent = True
        with self._lock:
            if self._busy:
                self._send_aside(unclosed, step)
                return
            try:
                self._busy = True
                connection = self._connection
                if connection is None:
                    connection = self._connection = _Connection(_socket_path())
                if step < self._next_check:
                    connection.socket.sendall(unclosed + b',"reply":false}\n', connection.flags)
                    return
                reply = connection.ask(unclosed + b"}\n")
                self._hear(reply)
            except BaseException as error:
                # Half a line may be out, or a reply unread. A verdict holds on the next connection too.
                self._disconnect()
                # A `TimeoutError` is the script's own, from an alarm: this socket has no timeout.
                if isinstance(error, OSError) and not isinstance(error, TimeoutError):
                    _keep_for_next_attempt(unclosed + b"}")
                    raise ConnectionError(f"tune: cannot reach TUNE_SOCKET ({_socket_path()}): {error}") from None
                raise
            finally:
                self._busy = False
        if "error" in reply:
            raise ValueError(f"tune: {reply['error']}")

    def _hear(self, reply: dict[str, Any]) -> None:
        if "error" in reply:
            return
        if reply["decision"] != "continue":
            self._stopped = True
        next_check = reply.get("next_check", 0)
        self._next_check = _STEP_LIMIT if next_check is None else min(next_check, _STEP_LIMIT)

    def _send_aside(self, unclosed: bytes, step: float) -> None:
        """For a signal handler, which must leave the exchange that it interrupted as it is."""
        aside = Link()
        try:
            aside._send(unclosed, step)
            self._stopped |= aside._stopped
        finally:
            aside._disconnect()

    def _disconnect(self) -> None:
        connection, self._connection, self._next_check = self._connection, None, 0
        if connection is not None:
            connection.socket.close()


def _keep_for_next_attempt(line: bytes) -> None:
    """Adds a line that could not be sent to those that the run's host keeps, if it keeps any."""
    try:
        journal = os.open(os.path.join(os.environ["TUNE_DIR"], ".tune-reports"), os.O_WRONLY | os.O_APPEND)
        with open(journal, "wb") as file:
            # The line before may have been cut off.
            file.write(b"\n" + line + b"\n")
    except (KeyError, OSError):
        pass


def _is_rank_0() -> bool:
    """`tune report` has the same rule. A value such as -1, which scripts use for "not distributed", names no rank."""
    for name in ("RANK", *_OTHER_RANK_VARIABLES):
        rank = os.environ.get(name, "")
        if rank.isdecimal() and (name == "RANK" or int(rank) != 0):
            return int(rank) == 0
    return True


def _socket_path() -> str:
    """Empty outside `tune` and on ranks other than 0. Read late, as launchers may set the rank after the import."""
    path = os.environ.get("TUNE_SOCKET", "")
    return path if path and _is_rank_0() else ""


LINK = Link()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=LINK.after_fork)
