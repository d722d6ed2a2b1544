"""Tells `tune` which of the project's modules and configs a run loads, so that it can tell an edit that matters.

Python imports this file at its start, since its folder is on a run's `PYTHONPATH`. Outside a run it only passes on to
the `sitecustomize` that it hides. It imports nothing that Python has not loaded already, until it has a file to hash.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_OWN_FOLDER = os.path.dirname(__file__)
_NOT_THE_PROJECT = (_STANDARD_LIBRARY, _OWN_FOLDER + os.sep, "/etc/", "/usr/lib/", "/usr/share/", "/proc/", "/sys/")
_CONFIG_ENDINGS = (".yaml", ".yml", ".toml", ".gin", ".ini", ".cfg", ".conf", ".jsonnet", ".py")
# A data set may have a file of these kinds for each example, so only the first few are looked at.
_DATA_ENDINGS = (".json", ".json5", ".xml", ".txt")
_MOST_DATA_FILES = 64
_LARGEST_CONFIG = 256 * 1024
# These packages open a file to copy it or to quote it, and take no setting from it.
_BYSTANDERS = ("shutil", "tarfile", "zipfile", "linecache", "tokenize", "wandb", "mlflow", __name__)
_seen: "set[tuple[str, str]]" = set()
_data_files: "set[str]" = set()


def _sha256(source: bytes) -> str:
    # `hashlib` loads OpenSSL, which takes longer than most scripts need to start.
    for name in ("_sha2", "_sha256", "hashlib"):
        try:
            return str(__import__(name).sha256(source).hexdigest())
        except ImportError:
            continue
    return ""


def _note(use: str, path: str) -> None:
    try:
        path = os.path.abspath(path)
        if "-packages/" in path or path.startswith(_NOT_THE_PROJECT) or "TUNE_LOADED" not in os.environ:
            return
        with open(path, "rb") as file:
            facts = f"{use} {_sha256(file.read())} {os.fstat(file.fileno()).st_mtime_ns} "
        with open(os.environ["TUNE_LOADED"], "ab") as record:
            record.write(facts.encode() + os.fsencode(path) + b"\n")
    except OSError:
        pass


def _note_possible_config(use: str, name: object) -> None:
    if not isinstance(name, (str, bytes, os.PathLike)):
        return
    path = os.fsdecode(name)
    if path.endswith(_DATA_ENDINGS) and len(_data_files) < _MOST_DATA_FILES:
        _data_files.add(path)
    if (use, path) in _seen or not (path.endswith(_CONFIG_ENDINGS) or path in _data_files):
        return
    # To open a pipe a second time would take its contents from the script.
    if os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_CONFIG:
        _seen.add((use, path))
        _note(use, path)


def _note_opening(file: object = None, mode: object = "r", *_: object, **__: object) -> None:
    if any(letter in str(mode) for letter in "wax+"):
        _note_possible_config("written", file)
    elif str(sys._getframe(2).f_globals.get("__name__")).partition(".")[0] not in _BYSTANDERS:
        _note_possible_config("read", file)


def _note_renaming(src: object = None, dst: object = None, **_: object) -> None:
    _note_possible_config("written", dst)


class _Watched:
    """Takes the place of a built-in function, and like one is not bound to a class that holds it.

    An audit hook would see the same calls, but also every `id`, which doubles the time that `copy.deepcopy` takes.
    """

    def __init__(self, module: str, name: str, note: "Callable[..., None]") -> None:
        self.__wrapped__: Callable[..., object] = getattr(sys.modules[module], name)
        self.__module__, self.__name__, self.__qualname__, self.__doc__ = module, name, name, self.__wrapped__.__doc__
        self._note = note
        setattr(sys.modules[module], name, self)

    def __call__(self, *arguments: object, **keywords: object) -> object:
        try:  # noqa: SIM105 (`contextlib` is not loaded yet)
            self._note(*arguments, **keywords)
        except Exception:
            pass
        return self.__wrapped__(*arguments, **keywords)

    def __reduce__(self) -> str:
        return self.__name__

    # Code asks whether a function is in a set such as `os.supports_dir_fd`.
    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)


def _watch_files() -> None:
    vars(sys.modules["builtins"])["open"] = _Watched("io", "open", _note_opening)
    _Watched("os", "rename", _note_renaming)
    _Watched("os", "replace", _note_renaming)


def _watch_imports() -> None:
    # This is `importlib.machinery.SourceFileLoader`, which `import`, `-m` and `spec_from_file_location` all use.
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader
    plain_get_code = loader.get_code

    def get_code(self: object, fullname: str) -> object:
        _note("imported", str(getattr(self, "path", "")))
        return plain_get_code(self, fullname)

    loader.get_code = get_code
    script = getattr(sys, "argv", [""])[0]
    if script.endswith(".py"):
        _note("imported", script)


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
    _watch_files()
