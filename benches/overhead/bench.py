"""Starts studies and peers, and reads what they cost."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))
SPACE = "space = { x = { uniform = [0, 1] }, y = { log_uniform = [1e-4, 1] }, n = { int = [1, 64] } }"


def script(name: str, *arguments: object) -> list[str]:
    """The command for one of the programs in `runs/`."""
    return [sys.executable, str(HERE / "runs" / f"{name}.py"), *map(str, arguments)]


def show(what: str, value: float, unit: str, peer: tuple[str, float] | None = None) -> None:
    ratio = f"{value / peer[1]:6.3f} x {peer[0]}" if peer else ""
    print(f"  {what:58} {value:9.2f} {unit:9}{ratio}", flush=True)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.02)


def children(pid: int) -> list[int]:
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [int(child) for task in tasks for child in (task / "children").read_text().split()]


def megabytes(pid: int, field: str = "VmHWM") -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def cpu_seconds(pid: int) -> float:
    return sum(int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{pid}/task").iterdir()) / 1e9


@dataclass
class Bench:
    tune: Path
    folder: Path

    def study(self, name: str, command: list[str], *lines: str, parallel: int = CORES, space: str = SPACE) -> str:
        head = [f"command = {json.dumps(command)}", space, 'args.style = "none"', "study_seed = 0"]
        slots = f'resources = {{ gpus = "none", parallel = {parallel} }}'
        (self.folder / f"{name}.toml").write_text("\n".join([*head, slots, *lines]))
        return f"{name}.toml"

    def start(self, *command: object) -> "subprocess.Popen[bytes]":
        with (self.folder / "output").open("w") as output:
            return subprocess.Popen(list(map(str, command)), cwd=self.folder, stdout=output, stderr=output)

    def seconds(self, *command: object, status: int = 0) -> float:
        began = time.perf_counter()
        if self.start(*command).wait() != status:
            raise SystemExit(f"{command} failed:\n{(self.folder / 'output').read_text()[-2000:]}")
        return time.perf_counter() - began

    def cpu_time(self, *command: object) -> float:
        """User and system seconds of the command and of the processes that it waited for."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.seconds(*command)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def own_cpu_time(self, *command: object) -> float:
        """The same without its children's, which `/proc` keeps apart until the process is reaped."""
        process = self.start(*command)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        if process.wait():
            raise SystemExit(f"{command} failed:\n{(self.folder / 'output').read_text()[-2000:]}")
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def take_numbers(self, name: str) -> list[float]:
        """What the runs appended to this file."""
        path = self.folder / name
        numbers = [float(word) for word in path.read_text().split()]
        path.unlink()
        return numbers
