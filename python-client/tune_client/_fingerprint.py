"""A digest of a function and of all that it has captured, which tells an edit from a mere restart.

A pickle cannot serve: it also holds the names of notebook cells, line numbers, memory addresses and the order of sets.
"""

from __future__ import annotations

import dis
import hashlib
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from ._stored_function import pickler

_DIGITS = 16
# Only a class that was made by a `class` statement has this among its `__flags__`.
_HEAP_TYPE = 1 << 9
_SCALARS = (type(None), bool, int, float, complex)
_BUFFERS = (bytes, bytearray, pickle.PickleBuffer)
# Python fills these in by itself, some of them only on first use.
_CLASS_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__doc__", "__module__", "__firstlineno__", "__slotnames__", "_abc_impl"),
    *("__annotations__", "__annotations_cache__", "__annotate_func__"),
}


class Fingerprint:
    def __init__(self, function: object) -> None:
        # The files and cells in which the code that travels with the function was written.
        self.source_files: set[str] = set()
        # The functions and classes of `__main__` among that code, by name.
        self.definitions: dict[str, Any] = {}
        self._pickler = pickler(BytesIO())
        # Each value is kept beside its digest, so that no other can get its `id`.
        self._known: dict[int, tuple[object, bytes]] = {}
        self.text = hashlib.sha256(self._digest(function)).hexdigest()[:_DIGITS]
        self._known.clear()

    def _digest(self, value: Any) -> bytes:
        kind = type(value)
        if kind in _SCALARS or kind is str:
            return repr(value).encode() + b"\n"
        if kind in _BUFFERS:
            return hashlib.sha256(pickle.PickleBuffer(value).raw()).digest()
        if id(value) not in self._known:
            self._known[id(value)] = (value, b"a cycle")
            digests = list(map(self._digest, self._parts(value)))
            if isinstance(value, (set, frozenset)):
                digests.sort()
            self._known[id(value)] = (value, hashlib.sha256(b"".join([kind.__name__.encode(), *digests])).digest())
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Any:
        """What makes the value what it is."""
        kind = type(value)
        if kind in (list, tuple) or isinstance(value, (set, frozenset)):
            return value
        if kind is dict:
            return [*value, *value.values()]
        if kind is CodeType:
            counts = value.co_argcount, value.co_kwonlyargcount
            return value.co_code, value.co_consts, value.co_names, value.co_varnames, counts
        if isinstance(value, (ModuleType, TypeVar)):
            return [value.__name__]
        if kind is FunctionType or isinstance(value, type):
            is_built_in = kind is not FunctionType and not value.__flags__ & _HEAP_TYPE
            if is_built_in or self._pickler.reducer_override(value) is NotImplemented:
                # The runs import it, and `tune` itself notices an edit of its file.
                return value.__module__, value.__qualname__
            if value.__module__ == "__main__" and value.__qualname__.isidentifier():
                self.definitions[value.__qualname__] = value
            return self._function_parts(value) if kind is FunctionType else _class_parts(value)
        return _array_parts(value) or self._pickled_parts(value)

    def _function_parts(self, function: FunctionType) -> list[Any]:
        code = function.__code__
        self.source_files.add(code.co_filename)
        captured = {name: function.__globals__[name] for name in _global_names(code) if name in function.__globals__}
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            # A cell is empty until its variable is first assigned.
            with suppress(ValueError):
                captured[name] = cell.cell_contents
        for name, value in captured.items():
            try:
                self._digest(value)
            except (TypeError, RuntimeError, pickle.PicklingError) as error:
                raise TypeError(f"`{function.__name__}` uses `{name}`: {error}") from None
        return [code, captured, function.__defaults__, function.__kwdefaults__, function.__dict__]

    def _pickled_parts(self, value: Any) -> list[Any]:
        reducer = self._pickler.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(5)
        if isinstance(reduced, str):
            return [getattr(value, "__module__", None), reduced]
        # The fourth and the fifth part, if there are any, iterate over a container's items.
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and not instruction.argval.startswith("__"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _class_parts(kind: type) -> list[Any]:
    members = {name: value for name, value in sorted(vars(kind).items()) if name not in _CLASS_BOOKKEEPING}
    return [kind.__name__, kind.__bases__, members]


def _array_parts(value: Any) -> list[Any] | None:
    """A tensor's pickle holds its address, and a data frame's the way in which its columns happen to be grouped."""
    torch, pandas = sys.modules.get("torch"), sys.modules.get("pandas")
    if torch is not None and isinstance(value, torch.Tensor) and value.layout == torch.strided:
        flat = value.detach().cpu().contiguous().flatten()
        contents = pickle.PickleBuffer(flat.view(torch.uint8).numpy())
        return [str(value.dtype), str(value.device), tuple(value.shape), value.requires_grad, contents]
    if pandas is not None and type(value) is pandas.DataFrame:
        return [value.index, value.columns, [column.to_numpy().copy() for _, column in value.items()]]
    return None
