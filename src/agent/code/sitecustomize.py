"""Tells `tune` which of the project's modules a run loads, so that it can tell an edit that matters.

Python imports this file at its start, since its folder is on a run's `PYTHONPATH`. Outside a run it only passes on to
the `sitecustomize` that it hides. It imports nothing that Python has not loaded already, until it has a file to hash.
"""

import os
import sys

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_OWN_FOLDER = os.path.dirname(__file__)


def _sha256(source: bytes) -> str:
    # `hashlib` loads OpenSSL, which takes longer than most scripts need to start.
    for name in ("_sha2", "_sha256", "hashlib"):
        try:
            return str(__import__(name).sha256(source).hexdigest())
        except ImportError:
            continue
    return ""


def _note(path: str) -> None:
    is_installed = "-packages/" in path or path.startswith((_STANDARD_LIBRARY, _OWN_FOLDER + os.sep))
    if is_installed or "TUNE_LOADED" not in os.environ:
        return
    try:
        with open(path, "rb") as module:
            facts = f"{_sha256(module.read())} {os.fstat(module.fileno()).st_mtime_ns} "
        with open(os.environ["TUNE_LOADED"], "ab") as record:
            record.write(facts.encode() + os.fsencode(os.path.abspath(path)) + b"\n")
    except OSError:
        pass


def _watch_imports() -> None:
    # This is `importlib.machinery.SourceFileLoader`, which `import`, `-m` and `spec_from_file_location` all use.
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader
    plain_get_code = loader.get_code

    def get_code(self: object, fullname: str) -> object:
        _note(str(getattr(self, "path", "")))
        return plain_get_code(self, fullname)

    loader.get_code = get_code
    script = getattr(sys, "argv", [""])[0]
    if script.endswith(".py"):
        _note(script)


def _import_the_hidden_one() -> None:
    own_module, search_path = sys.modules.pop(__name__), sys.path[:]
    sys.path[:] = [folder for folder in search_path if folder != _OWN_FOLDER]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own_module)
        if _OWN_FOLDER in search_path:
            sys.path.insert(search_path.index(_OWN_FOLDER), _OWN_FOLDER)


_import_the_hidden_one()
if "TUNE_LOADED" in os.environ:
    _watch_imports()
