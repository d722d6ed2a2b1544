"""Decides whether a process that has loaded a function can stand in for one that loads it anew.

A fork copies memory, but not threads, child processes or a GPU's state, and it keeps whatever the import read about the
run that made it. Where any of that could matter, each run loads the function for itself, which is only slower.
"""

from __future__ import annotations

import fcntl
import gc
import os
import random
import re
import signal
import stat
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any

# The first is the same for all runs of a worker. The others are for `tune` and not for the script.
_HARMLESS_VARIABLES = ("TUNE_DEVICE", "TUNE_LOADED", "TUNE_BINARY")
# With this, `torch.cuda.is_available()` does not start CUDA, which no fork could use.
_FORK_SAFE_CUDA_CHECK = "PYTORCH_NVML_BASED_CUDA_CHECK"
# Arrow's allocator, which pandas loads, has this thread, and handles a fork itself.
_HARMLESS_THREAD = "jemalloc_bg_thd"
# NVIDIA's management library opens the last two. CUDA itself also opens `/dev/nvidia-uvm`, and ROCm `/dev/kfd`.
_HARMLESS_DEVICES = re.compile(r"/dev/(null|zero|u?random|nvidiactl|nvidia\d+)")
_OMP_PAUSE_HARD = 2
# The system gives numpy 128 bits for a seed, and PyTorch 64. People type smaller ones.
_SMALLEST_DRAWN_SEED = 2**32
# An import makes many objects and little garbage, so the usual collections only slow it.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_CLOCKS = (time.time, time.monotonic, time.perf_counter)
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


def is_installed(path: str) -> bool:
    return "/site-packages" in path or "/dist-packages" in path or (path + os.sep).startswith(_STANDARD_LIBRARY)


def project_modules() -> dict[str, dict[str, Any]]:
    """The globals of each loaded module that is the user's own, by the path of its file."""
    found = {}
    for name, module in list(sys.modules.items()):
        if issubclass(type(module), ModuleType) and name.partition(".")[0] not in ("__main__", "tune_client"):
            # A plain attribute would make a lazy module load itself.
            variables = object.__getattribute__(module, "__dict__")
            path = variables.get("__file__")
            if isinstance(path, str) and not is_installed(path) and os.path.isfile(path):
                found[os.path.abspath(path)] = variables
    return found


def open_descriptors() -> dict[int, str]:
    found = {}
    for name in os.listdir("/proc/self/fd"):
        # The listing's own descriptor is closed by now.
        with suppress(OSError):
            found[int(name)] = os.readlink(f"/proc/self/fd/{name}")
    return found


class ImportWatch:
    """Made before the function is loaded. It notes what loading does, and undoes what a fork does to the result."""

    def __init__(self) -> None:
        self._began = {clock: clock() for clock in _CLOCKS}
        self._search_path = tuple(os.path.abspath(folder) + os.sep for folder in sys.path)
        self._descriptors = open_descriptors()
        self._variables_read: list[str] = []
        self._has_seeded_random = False
        self._random_state: Any = None
        self._change_times: dict[str, float | None] = {}
        self._offsets: dict[int, int] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        plain_environ, plain_seed = type(os.environ), random.seed

        def read(environ: Any, name: str) -> Any:
            value = plain_environ.__getitem__(environ, name)
            if name.startswith("TUNE_") and name not in _HARMLESS_VARIABLES and _is_project_importing():
                self._variables_read.append(name)
            return value

        def seed(a: Any = None, version: int = 2) -> None:
            self._has_seeded_random = a is not None
            plain_seed(a, version)

        chooses_cuda_check = _FORK_SAFE_CUDA_CHECK not in os.environ
        os.environ.setdefault(_FORK_SAFE_CUDA_CHECK, "1")
        os.environ.__class__ = type("environ", (plain_environ,), {"__getitem__": read})
        random.seed = seed
        thresholds = gc.get_threshold()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        try:
            yield
        finally:
            if gc.get_threshold()[0] == _OBJECTS_BETWEEN_COLLECTIONS:
                gc.set_threshold(*thresholds)
            random.seed = plain_seed
            os.environ.__class__ = plain_environ
            if chooses_cuda_check:
                os.environ.pop(_FORK_SAFE_CUDA_CHECK, None)
        self._random_state = random.getstate()

    def unfitness(self) -> str | None:
        """Why no copy of this process may serve other runs."""
        if self._variables_read:
            return f"its import reads {self._variables_read[0]}"
        return self._check_modules() or self._check_descriptors() or _check_children() or _check_threads()

    def add_files(self, paths: list[str]) -> None:
        """An edit of these configs, which the import has read, outdates it as that of a module does."""
        self._change_times.update({path: _change_time(path) for path in paths})

    def is_outdated(self) -> bool:
        return any(_change_time(path) != changed for path, changed in self._change_times.items())

    def restore_in_copy(self) -> None:
        """Makes the files and the random generators what a new import would have left."""
        for descriptor, offset in self._offsets.items():
            os.lseek(descriptor, offset, os.SEEK_SET)
        # Python seeds `random` anew at a fork, even after a script has seeded it. numpy and PyTorch never do.
        if self._has_seeded_random:
            random.setstate(self._random_state)
        numpy_random = sys.modules.get("numpy.random")
        if numpy_random and _has_drawn_seed(numpy_random.mtrand._rand):
            numpy_random.seed()
        generator = getattr(sys.modules.get("torch"), "default_generator", None)
        if generator is not None and generator.initial_seed() >= _SMALLEST_DRAWN_SEED:
            generator.seed()

    def _check_modules(self) -> str | None:
        for path, variables in project_modules().items():
            changed = _change_time(path)
            if changed is not None and changed >= self._began[time.time]:
                if path.startswith(self._search_path):
                    return f"{path} changed while it was imported"
                # A library has generated it.
                continue
            self._change_times[path] = changed
            for name, value in list(variables.items()):
                if self._is_of_this_run(value):
                    return f"`{name}` in {path} would not be the same in a new import"
        return None

    def _is_of_this_run(self, value: Any) -> bool:
        """A reading of the clock, a generator that may have no seed, or a folder that goes when this run ends."""
        kind = type(value)
        if kind is float:
            return any(began <= value <= clock() for clock, began in self._began.items())
        module = str(kind.__module__)
        if (module, kind.__name__) == ("datetime", "datetime"):
            return value.year > 1970 and bool(self._began[time.time] <= value.timestamp() <= time.time())
        if module.startswith("numpy.random"):
            return _has_drawn_seed(value)
        return kind is random.Random or (module, kind.__name__) == ("tempfile", "TemporaryDirectory")

    def _check_descriptors(self) -> str | None:
        for descriptor, target in open_descriptors().items():
            if self._descriptors.get(descriptor) == target:
                continue
            mode = os.fstat(descriptor).st_mode
            is_read_only = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
            if stat.S_ISREG(mode) and is_read_only:
                self._offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
            elif not _HARMLESS_DEVICES.fullmatch(target):
                return f"its import leaves {target} open"
        return None


def _is_project_importing() -> bool:
    """Whether the innermost import is of the user's code. Libraries look through all variables for their own."""
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame is None or not is_installed(frame.f_code.co_filename)


def _change_time(path: str) -> float | None:
    try:
        return os.stat(path).st_ctime
    except OSError:
        return None


def _has_drawn_seed(generator: Any) -> bool:
    sequence = getattr(getattr(generator, "_bit_generator", None), "_seed_seq", None)
    entropy = getattr(sequence, "entropy", None)
    return isinstance(entropy, int) and entropy >= _SMALLEST_DRAWN_SEED


def _check_children() -> str | None:
    if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
        return "its import ignores SIGCHLD, which would lose the exit status of each run"
    with open(f"/proc/self/task/{os.getpid()}/children") as children:
        return "its import starts a process" if children.read() else None


def _check_threads() -> str | None:
    if not _other_threads():
        return None
    threading = sys.modules.get("threading")
    if threading is None or threading.active_count() == 1:
        _end_idle_pools()
        # The kernel lists a thread for a moment after it has been joined.
        for _ in range(20):
            if not _other_threads():
                return None
            time.sleep(0.005)
    return "its import starts threads, as the first use of a GPU does"


def _other_threads() -> list[str]:
    names = []
    for thread in os.listdir("/proc/self/task"):
        with suppress(OSError), open(f"/proc/self/task/{thread}/comm", errors="replace") as name:
            if int(thread) != os.getpid():
                names.append(name.read().strip())
    return [name for name in names if name != _HARMLESS_THREAD]


def _end_idle_pools() -> None:
    """Ends the threads of GNU OpenMP and OpenBLAS, which both start them again when they next need them."""
    with open("/proc/self/maps", errors="replace") as maps:
        libraries = {line.split(maxsplit=5)[-1].strip() for line in maps if "/libgomp" in line}
    for library in libraries:
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(library).omp_pause_resource_all(_OMP_PAUSE_HARD)
    # OpenBLAS does so before any fork.
    child = quiet_fork()
    if child == 0:
        os._exit(0)
    os.waitpid(child, 0)


def quiet_fork() -> int:
    """Python and JAX warn of a fork beside other threads, which is what this module rules out."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return os.fork()
