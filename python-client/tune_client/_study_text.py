"""Writes the keywords of `optimize` as a study file. Only `tune` itself judges them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any


def study_text(keys: Mapping[str, Any]) -> str:
    """Each key of a table has a line of its own, so that an error quotes only what is wrong."""
    plain, tables = [], []
    for key, value in keys.items():
        if isinstance(value, Mapping):
            tables += [f"[{_key(key, '')}]", *_entries(value, f"{key}.")]
        else:
            plain += _entries({key: value}, "")
    return "\n".join([*plain, *tables, ""])


def _entries(table: Mapping[Any, Any], prefix: str) -> list[str]:
    """A key whose value is None is left out, so that its default applies."""
    given = [(key, value) for key, value in table.items() if value is not None]
    return [f"{_key(key, prefix)} = {_value(value, prefix + key)}" for key, value in given]


def _key(key: Any, prefix: str) -> str:
    if not isinstance(key, str):
        raise TypeError(f"`{prefix}{key!r}`: a name must be a string")
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _text(key)


def _text(text: str) -> str:
    # JSON's escapes are TOML's too, but JSON leaves DEL as it is.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _value(value: Any, name: str) -> str:
    # Arrays and scalars of numpy, pandas and PyTorch.
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return repr(int(value))
    if isinstance(value, float):
        return repr(float(value))
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, Mapping):
        return "{ " + ", ".join(_entries(value, f"{name}.")) + " }"
    if isinstance(value, (list, tuple, range)):
        return "[" + ", ".join(_value(item, name) for item in value) + "]"
    if value is None:
        raise TypeError(f'`{name}` cannot list None; write {{"choice": [the other values], "nullable": True}}')
    raise TypeError(
        f"`{name}` cannot hold {value!r:.60}: a study holds numbers, strings, booleans and lists. "
        "To choose among other objects, choose among their names, and look each up in the function"
    )
