"""The file in which `optimize` hands a function, with all that it has captured, to the study's runs."""

from __future__ import annotations

import linecache
import marshal
import os
import pickle
import sys
import traceback
from collections import ChainMap
from collections.abc import Iterable
from types import CodeType
from typing import Any, Callable

from ._import_watch import is_installed

SUFFIX = ".pickle"


def write(path: str, function: Callable[..., Any], source_files: Iterable[str]) -> None:
    import tempfile

    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        # cloudpickle would drop the names of the source files, which tracebacks need.
        dispatch_table = ChainMap(
            {CodeType: lambda code: (marshal.loads, (marshal.dumps(code),))}, cloudpickle.Pickler.dispatch_table
        )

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
            Pickler(file).dump(function)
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
        function: Callable[..., Any] = pickle.load(file)
    return function


def _python_version() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"
