"""The process's connection to its attempt's socket, and the lines that go over it.

This uses the C modules under `socket`, `json` and `threading`: importing those would double Python's start.
"""

from __future__ import annotations

import _thread
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket
    from collections.abc import Mapping
    from typing import Any

_STEP_LIMIT = 2**63
_NON_FINITE = {"nan": b"NaN", "inf": b"Infinity", "-inf": b"-Infinity"}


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


def _whole_step(step: Any) -> int:
    number = _number(step, "`step`")
    if not 0 <= number < _STEP_LIMIT or number != int(number):
        raise ValueError(
            f"tune: `step` must be a non-negative integer below 2**63, not {number!r}; the order is (reward, step)"
        )
    return int(number)


def _encode_metrics(metrics: Mapping[str, Any]) -> bytes:
    from _json import encode_basestring_ascii

    if not hasattr(metrics, "items"):
        raise TypeError(f"tune: `metrics` must be a dict of numbers, not {type(metrics).__name__}")
    pairs = []
    for name, value in metrics.items():
        if not isinstance(name, str):
            raise TypeError(f"tune: a metric's name must be a string, not {name!r}")
        pairs.append(encode_basestring_ascii(name).encode() + b":" + _encode_float(value, f"metric `{name}`"))
    return b',"metrics":{%b}' % b",".join(pairs)


class _DecoderSettings:
    """What the C scanner reads from a `json.JSONDecoder`."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


class _Connection:
    def __init__(self, path: str) -> None:
        import _json
        import _socket

        settings: Any = _DecoderSettings
        self._scan = _json.make_scanner(settings)
        # A script may have put back the default action of SIGPIPE, which is to die without a word.
        self.flags: int = getattr(_socket, "MSG_NOSIGNAL", 0)
        self.socket: socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        try:
            # Undoes `socket.setdefaulttimeout`, which download code often calls.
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
        try:
            reply = self._scan(received.decode().strip(), 0)[0]
        except Exception:
            reply = None
        if not isinstance(reply, dict) or not ("decision" in reply or "error" in reply):
            raise ConnectionError(f"it answered {received!r:.80}")
        return reply


class Link:
    """Sends reports, and remembers a verdict to stop. Safe across threads, `fork` and signal handlers."""

    def __init__(self) -> None:
        self._stopped = False
        self._start_afresh()

    def _start_afresh(self) -> None:
        # Reentrant, as a signal handler may report while its own thread is in mid-exchange.
        self._lock = _thread.RLock()
        self._busy = False
        self._connection: _Connection | None = None
        self._next_check = 0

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
            step = _whole_step(step)
        line = b'{"type":"report","reward":%b,"step":%d' % (_encode_float(reward, "`reward`"), step)
        if metrics is not None:
            line += _encode_metrics(metrics)
        self._send(line, step)
        return self._stopped

    def finish(self, reward: Any) -> None:
        if not self._stopped and (self._connection is not None or _socket_path()):
            self._send(b'{"type":"finish","reward":%b' % _encode_float(reward, "`reward`"), _STEP_LIMIT)

    def _send(self, unclosed: bytes, step: int) -> None:
        """Closes the line's brace and sends it, waiting for the reply only if that could be news."""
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

    def _send_aside(self, unclosed: bytes, step: int) -> None:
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


def _socket_path() -> str:
    """Empty outside `tune` and on ranks other than 0. Read late, as launchers may set `RANK` after the import."""
    path = os.environ.get("TUNE_SOCKET", "")
    return path if path and os.environ.get("RANK", "") in ("", "0") else ""


LINK = Link()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=LINK.after_fork)
