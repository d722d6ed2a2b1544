"""The file in which `optimize` hands a function, with all that it has captured, to the study's runs."""

from __future__ import annotations

import functools
import linecache
import marshal
import os
import pickle
import sys
import traceback
from collections import ChainMap
from collections.abc import Iterable
from types import CodeType, ModuleType
from typing import IO, Any, Callable

from ._import_watch import is_installed

SUFFIX = ".pickle"


def pickler(file: IO[bytes]) -> Any:
    import cloudpickle

    reducers: dict[type, Callable[[Any], Any]] = {
        # cloudpickle would drop the names of the source files, which tracebacks need.
        CodeType: lambda code: (marshal.loads, (marshal.dumps(code),)),
        type(functools.lru_cache(abs)): _reduce_cached,
    }

    class Pickler(cloudpickle.Pickler):
        dispatch_table = ChainMap(reducers, cloudpickle.Pickler.dispatch_table)

    return Pickler(file)


def _reduce_cached(function: Any) -> Any:
    """A function under `functools.cache` is pickled by its name, which a run can look up only in a module."""
    if function.__module__ != "__main__":
        return function.__reduce__()
    settings = function.cache_parameters() if sys.version_info >= (3, 9) else {"maxsize": function.cache_info().maxsize}
    return _cached, (function.__wrapped__, settings)


def _cached(function: Callable[..., Any], settings: dict[str, Any]) -> Any:
    return functools.lru_cache(**settings)(function)


def write(path: str, function: Callable[..., Any], source_files: Iterable[str], definitions: dict[str, Any]) -> None:
    """`definitions` are the functions and classes of the caller's `__main__` that the function uses."""
    import tempfile

    here = os.getcwd()
    folders = [os.path.abspath(folder) for folder in sys.path if not is_installed(folder)]
    header = {
        "python": _python_version(),
        # Relative paths also hold in a snapshot, and on another host.
        "path": [os.path.relpath(path) if (path + os.sep).startswith(here + os.sep) else path for path in folders],
        # A notebook's cells are in no file, and a script may be edited, but a traceback should show the lines.
        "sources": {name: linecache.getlines(name) for name in source_files},
    }
    with tempfile.TemporaryDirectory(dir=os.path.dirname(path)) as unfinished:
        written = os.path.join(unfinished, "function")
        with open(written, "wb") as file:
            pickle.dump(header, file, protocol=4)
            pickler(file).dump((function, definitions))
        os.replace(written, path)


def read(path: str) -> Callable[..., Any]:
    with open(path, "rb") as file:
        header = pickle.load(file)
        if header["python"] != _python_version():
            sys.exit(
                f"tune: the function was stored by Python {header['python']}, and {sys.executable} is "
                f"{_python_version()}; give `optimize` the right one as `python=`"
            )
        sys.path[:0] = [folder for folder in map(os.path.abspath, header["path"]) if folder not in sys.path]
        for name, lines in header["sources"].items():
            linecache.cache[name] = (sum(map(len, lines)), None, lines, name)
        # Before Python 3.13, the default hook takes its lines only from files.
        sys.excepthook = traceback.print_exception
        stored: tuple[Callable[..., Any], dict[str, Any]] = pickle.load(file)
    function, definitions = stored
    # `torch.save` and `multiprocessing` look a class or a function up in the module that defined it.
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(definitions)
    return function


def _python_version() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"
