"""Finds and calls the `tune` program."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import sysconfig

BAD_USAGE = 2


def path() -> str:
    named = os.environ.get("TUNE_BINARY")
    # A notebook's kernel often runs in an environment that was never activated.
    folders = [sysconfig.get_path("scripts"), os.path.dirname(sys.executable), *os.get_exec_path()]
    folders.append(sysconfig.get_path("scripts", "posix_user"))
    found = shutil.which(named) if named else shutil.which("tune", path=os.pathsep.join(folders))
    if found is not None:
        return os.path.abspath(found)
    if named:
        raise FileNotFoundError(f"TUNE_BINARY is {named}, which is no program")
    raise FileNotFoundError("the `tune` program is neither beside Python nor on PATH; install it, or set TUNE_BINARY")


def call(*words: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([path(), *words], stdin=subprocess.DEVNULL, capture_output=True, check=False)


def output(*words: str) -> bytes:
    done = call(*words)
    if done.returncode != 0:
        raise error(done.returncode, done.stderr.decode(errors="replace"))
    return done.stdout


def error(status: int, message: str) -> Exception:
    message = message.strip() or f"tune ended with status {status}"
    if message.startswith("error: "):
        message = message[len("error: ") :]
    return ValueError(message) if status == BAD_USAGE else RuntimeError(message)
