"""A campaign's sweeps, and the conditions under which they have each trial repeated."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from foldex_ros.config.manifest import Execution
from foldex_ros.config.reading import Count, Number, Schema
from foldex_ros.config.setup import Protocol
from foldex_ros.config.shifts import Shift
from foldex_ros.messages import NO_SHIFT

Milliseconds = Annotated[Number, Field(ge=0, le=600_000)]
Condition = dict[str, Any]
"""A value for some of a Sweep's keys."""
MAX_VALUES = 32
_Listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_WORDING = {
    "latency_ms": "{:g} ms",
    "execution_horizon": "horizon {}",
    "shift": "shift {}",
    "protocol": "{}",
    "execution": "{}",
}


class Sweep(Schema):
    latency_ms: Annotated[tuple[Milliseconds, ...], _Listed] = Field(
        (), max_length=MAX_VALUES, description="One value or a list, in place of the campaign's."
    )
    execution_horizon: Annotated[tuple[Count, ...], _Listed] = Field(
        (), max_length=MAX_VALUES, description="Likewise, in place of each manifest's."
    )
    shift: Annotated[tuple[Shift, ...], _Listed] = Field((), description="What is held out.")
    protocol: Annotated[tuple[Protocol, ...], _Listed] = Field((), description="As `latency_ms`.")
    execution: Annotated[tuple[Execution, ...], _Listed] = Field(
        (), description="In place of each manifest's."
    )

    @property
    def values(self) -> dict[str, tuple[Any, ...]]:
        """Numbers rise, and words keep their order."""
        given = {key: tuple(dict.fromkeys(values)) for key, values in vars(self).items() if values}
        return {key: v if isinstance(v[0], str) else tuple(sorted(v)) for key, v in given.items()}

    @property
    def axis(self) -> str:
        """What it is plotted against: the first key that has several values."""
        return max(self.values, key=lambda key: len(self.values[key]) > 1)

    def conditions(self, usual: Condition) -> list[Condition]:
        rows = product(*self.values.values())
        return [usual | dict(zip(self.values, row, strict=True)) for row in rows]


def usual(sweeps: Iterable[Sweep], campaign: Mapping[str, Any]) -> Condition:
    """Return the campaign's own values for the keys that some sweep varies, and for its shift."""
    swept = {key for sweep in sweeps for key in sweep.values}
    swept |= {"shift"} if campaign["shift"] != NO_SHIFT else set()
    return {key: campaign[key] for key in _WORDING if key in swept and key in campaign}


def worded(condition: Mapping[str, Any]) -> list[str]:
    return [form.format(condition[key]) for key, form in _WORDING.items() if key in condition]


def entrant(policy: str, condition: Mapping[str, Any]) -> str:
    """Return the name under which a policy's results in that condition are shown."""
    return f"{policy} ({', '.join(worded(condition))})" if condition else policy
