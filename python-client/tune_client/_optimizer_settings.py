"""Makes changed hyperparameters apply to a PyTorch optimiser, whose checkpoint restores the old ones.

Only what differs from the settings that the checkpoint's run began with is changed. So a run that merely resumes keeps
a rate that has decayed, and a fork goes on at the same point of its schedule.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Dict, List

# For each parameter group of an optimiser.
Settings = List[Dict[str, Any]]

# Where schedulers keep rates: in each parameter group, and in lists of their own with one for each group.
_GROUP_RATES = ("lr", "initial_lr", "max_lr", "min_lr")
_SCHEDULER_RATES = ("base_lrs", "max_lrs", "_last_lr")


def settings_of(optimizer: Any) -> Settings:
    """Of an optimiser that has neither trained nor been restored."""
    settings = []
    for group in optimizer.param_groups:
        numbers = {name: value for name, value in group.items() if _is_numeric(value) and name not in _GROUP_RATES}
        rate = group.get("initial_lr", group.get("lr"))
        settings.append(numbers if rate is None else {**numbers, "lr": float(rate)})
    return settings


def apply_changes(optimizer: Any, schedulers: Iterable[Any], before: Settings, now: Settings) -> None:
    for place, (group, old, new) in enumerate(zip(optimizer.param_groups, before, now)):
        for name, value in new.items():
            if name not in group or _plain(old.get(name, value)) == _plain(value):
                continue
            if name == "lr":
                _scale_rates(group, place, schedulers, old[name], value)
            else:
                group[name] = _plain(value)


def _scale_rates(group: dict[str, Any], place: int, schedulers: Iterable[Any], old: float, new: float) -> None:
    def scaled(rate: Any) -> Any:
        return rate / old * new if old else new

    group.update({name: scaled(group[name]) for name in _GROUP_RATES if group.get(name) is not None})
    pending = list(schedulers)
    while pending:
        scheduler = pending.pop()
        # `SequentialLR` and `ChainedScheduler` are made of others.
        pending.extend(getattr(scheduler, "_schedulers", []))
        for name in _SCHEDULER_RATES:
            rates = list(getattr(scheduler, name, []))
            if place < len(rates):
                rates[place] = scaled(rates[place])
                setattr(scheduler, name, rates)


def _plain(value: Any) -> Any:
    """JSON turns a tuple, such as `betas`, into a list."""
    return tuple(value) if isinstance(value, list) else value


def _is_numeric(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_numeric, value))
    return type(value) in (int, float, bool)
