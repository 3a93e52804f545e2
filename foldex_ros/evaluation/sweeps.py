"""Arranges a campaign's results as its sweeps' curves, and says which of them to compare."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from foldex_ros.config.sweeps import Sweep, entrant, usual, worded


@dataclass(frozen=True)
class Chart:
    axis: str
    values: tuple[Any, ...]
    fixed: str
    curves: dict[str, list[str]]
    """By name: the entrant at each of the values."""

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Each point is compared with its curve's first, and with the other curves' there."""
        for first, *later in self.curves.values():
            yield from ((each, first) for each in later)
        for column in zip(*self.curves.values(), strict=True):
            yield from combinations(column, 2)

    def described(self, policies: dict[str, Any]) -> dict[str, Any]:
        """Return a JSON-ready value, without the points that have had no trial yet."""

        def point(value: Any, name: str) -> dict[str, Any]:
            row = policies[name]["overall"]
            ends = row["intervals"]["success_rate"]
            return {
                "value": value,
                "entrant": name,
                "success_rate": row["success_rate"],
                "interval": ends,
            }

        curves = {
            curve: [
                point(*each) for each in zip(self.values, names, strict=True) if each[1] in policies
            ]
            for curve, names in self.curves.items()
        }
        return {
            "axis": self.axis,
            "values": list(self.values),
            "fixed": self.fixed,
            "curves": curves,
        }


def charts(protocol: dict[str, Any]) -> list[Chart]:
    sweeps, found = list(map(Sweep.model_validate, protocol.get("sweeps", ()))), []
    for sweep in sweeps:
        base = usual(sweeps, protocol)
        varied = {key for key, values in sweep.values.items() if len(values) > 1} | {sweep.axis}
        curves, conditions = defaultdict(list), sweep.conditions(base)
        for policy in protocol["policies"]:
            for condition in conditions:
                own = {key: condition[key] for key in varied - {sweep.axis}}
                curves[entrant(policy, own)].append(entrant(policy, condition))
        fixed = worded({key: value for key, value in conditions[0].items() if key not in varied})
        found.append(Chart(sweep.axis, sweep.values[sweep.axis], ", ".join(fixed), dict(curves)))
    return found
