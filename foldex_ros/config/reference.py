"""python -m foldex_ros.config.reference: print docs/reference.md from the schemas."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from foldex_ros.config.arm import ArmConfig
from foldex_ros.config.calibration import Calibration
from foldex_ros.config.campaign import CampaignConfig
from foldex_ros.config.catalogue import Catalogue
from foldex_ros.config.cell import CellConfig
from foldex_ros.config.manifest import Manifest
from foldex_ros.config.partitions import Partitions
from foldex_ros.config.reading import MAX_BYTES, MAX_DEPTH, MAX_VALUES, Schema
from foldex_ros.config.task import MovingTask

_INTRODUCTION = f"""\
# File reference

<!-- Generated from the schemas by `make docs`. -->

The files are YAML in UTF-8, of at most {MAX_BYTES // 1024} kB, {MAX_DEPTH} levels and
{MAX_VALUES:,} values. Unknown and repeated keys are errors. Paths are relative to the file that
names them. A NAME is letters, digits and `_`, and starts with a letter. The bundled files in
`config/` are examples to copy.
"""
_BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def _rows(schema: type[Schema], prefix: str = "") -> Iterator[str]:
    for name, field in schema.model_fields.items():
        kinds: list[Any] = [field.annotation]
        for kind in kinds:
            kinds += get_args(kind)
        nested = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Schema)]
        if field.is_required():
            default = "required"
        else:
            default = (
                "" if nested or field.default in (None, "") else f"`{json.dumps(field.default)}`"
            )
        allowed = [
            f"{sign} {getattr(bound, key)}"
            for bound in field.metadata
            for key, sign in _BOUNDS.items()
            if hasattr(bound, key)
        ]
        for kind in kinds:
            if get_origin(kind) is Literal:
                allowed = [f"`{choice}`" for choice in get_args(kind)]
        yield f"| `{prefix}{name}` | {default} | {', '.join(allowed)} | {field.description} |"
        if nested:
            named = "NAME." if get_origin(field.annotation) is dict else ""
            yield from _rows(nested[0], f"{prefix}{name}.{named}")


def reference() -> str:
    lines = [_INTRODUCTION]
    for title, schema in (
        ("Cell", CellConfig),
        ("Arm", ArmConfig),
        ("Policy manifest", Manifest),
        ("Catalogue", Catalogue),
        ("Moving task", MovingTask),
        ("Calibration", Calibration),
        ("Partitions", Partitions),
        ("Campaign", CampaignConfig),
    ):
        lines += [f"## {title}\n", "| Key | Default | Allowed | Meaning |", "|---|---|---|---|"]
        lines += [*_rows(schema), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
