"""Reads a YAML file into a schema, and words whatever is wrong with it."""

import difflib
import math
import re
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from foldex_ros.errors import ConfigError
from foldex_ros.resources import share_dir

COMMAND_LINE = "command line"
MAX_BYTES = 256 * 1024
MAX_DEPTH = 16
MAX_VALUES = 20_000  # Counted with aliases expanded.


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("YAML reads this as true or false, and a number is needed")
    return value


def at_most(size: float, why: str) -> AfterValidator:
    def check(value: float) -> float:
        if abs(value) > size:
            raise ValueError(why)
        return value

    return AfterValidator(check)


Number = Annotated[float, BeforeValidator(_not_boolean)]
Positive = Annotated[Number, Field(gt=0)]
Count = Annotated[int, BeforeValidator(_not_boolean), Field(gt=0)]
Vector = tuple[Number, Number, Number]
_Metres = Annotated[Number, at_most(20, "It is too far: give it in metres")]
_Radians = Annotated[Number, at_most(2 * math.pi + 0.01, "It is over a turn: give it in radians")]
Position = tuple[_Metres, _Metres, _Metres]
Angles = tuple[_Radians, _Radians, _Radians]
Version = Annotated[Literal[1], BeforeValidator(lambda value: 1 if value == "1" else value)]
Text = Annotated[str, Field(min_length=1)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
TopicName = Annotated[str, Field(pattern=r"^/?[A-Za-z]\w*(/[A-Za-z]\w*)*$")]

_PATTERN_REMEDY = "Use letters, digits and _, starting with a letter (and / between topic parts)."
_SHAPES = {"tuple_type": "is not a list"} | dict.fromkeys(
    ("dict_type", "model_type"), "is one value, where keys are needed"
)
_SHAPE_REMEDY = "Write a list as [a, b], and keys as {a: 1, b: 2}."


class Schema(BaseModel):
    model_config = ConfigDict(
        defer_build=True,
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )


S = TypeVar("S", bound=Schema)


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads 060 as 48 and 1:30 as 90. Left as text, the schema reads or refuses them."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if node.tag.endswith((":int", ":float")) and re.search(r"^[-+]?0\d|:", str(node.value)):
            return node.value
        return super().construct_object(node, deep)


def suggest(wrong: str, choices: Iterable[str], shown: Callable[[str], str] = str) -> str:
    """Return a remedy that names the nearest choice, if one is near, and lists the rest."""
    by_case = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(wrong.lower(), by_case, n=1)
    listing = f"Use one of: {', '.join(map(shown, sorted(by_case.values())))}."
    return f"Did you mean {by_case[near[0]]!r}? {listing}" if near else listing


def refuse_unknown(
    path: Path, key: str, given: Iterable[str], known: Collection[str], where: object
) -> None:
    for name in (names := list(given)):
        if name not in known:
            spare = [each for each in known if each not in names] or known
            raise ConfigError.at(path, key, f"{name!r} is not in {where}", suggest(name, spare))


def require_each(
    path: Path, key: str, given: Collection[str], wanted: Collection[str], where: object
) -> None:
    refuse_unknown(path, key, given, wanted, where)
    if sorted(given) != sorted(wanted):
        cause = f"it must name each of those in {where} once"
        raise ConfigError.at(path, key, cause, f"List {', '.join(wanted)}.")


def matching(patterns: Iterable[str], names: Collection[str]) -> list[str]:
    return list(dict.fromkeys(n for each in patterns for n in names if fnmatchcase(n, each)))


def bundled(folder: str, suffix: str) -> dict[str, Path]:
    return {file.stem: file for file in sorted((share_dir() / folder).glob(f"*{suffix}"))}


def locate(reference: str, folder: str, suffix: str, source: Path | str, key: str) -> Path:
    """Find a bundled name in `folder`, or a path, relative to the file `source` that names it."""
    if reference in (known := bundled(folder, suffix)):
        return known[reference]
    path = (source.parent if isinstance(source, Path) else Path()) / Path(reference).expanduser()
    if not path.is_file():
        cause = f"{reference!r} is neither a bundled name nor a file ({path.absolute()})"
        near = [f"{reference}{suffix}"] * Path(f"{path}{suffix}").is_file()
        remedy = f"Correct the path. {suggest(reference, [*known, *near])}"
        raise ConfigError.at(source, key, cause, remedy)
    if suffix == ".yaml" and path.suffix in (".onnx", ".urdf", ".safetensors"):
        cause = f"{reference!r} is not a YAML file"
        raise ConfigError.at(source, key, cause, "Name the YAML file that describes it.")
    return path.resolve()


def read(path: Path, schema: type[S]) -> S:
    data = _parse(path)
    if not isinstance(data, dict):
        remedy = f"Write `key: value` lines with the keys {', '.join(schema.model_fields)}."
        raise ConfigError.at(path, "top level", "the file holds no keys", remedy)
    foreign = [key for key in map(str, data) if key.lower() not in schema.model_fields]
    if len(foreign) > max(len(data) / 2, 3):
        cause = f"most of its keys are of another kind of file ({', '.join(foreign):.60})"
        remedy = "Check the file's name, and its place: a manifest, for one, goes after --policy."
        raise ConfigError.at(path, "top level", cause, remedy)
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one: show the misspelling first.
        problems = sorted(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
        # So is a list whose items were refused also too short.
        problems = [each for each in problems if each["type"] != "too_short"] or problems
        lines = [str(_explain(path, schema, problem)) for problem in problems[:10]]
        raise ConfigError("\n".join(lines)) from None


def _parse(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            cause = f"the file is over {MAX_BYTES // 1024} kB"
            raise ConfigError.at(path, "top level", cause, "Check that this is the right file.")
        content = path.read_bytes()
        _check_depth(path, content)
        _check_keys(path, yaml.compose(content, yaml.SafeLoader))
        return yaml.load(content, _Loader)
    except OSError as error:
        raise ConfigError.at(path, "file", str(error.strerror), "Make it readable.") from None
    except yaml.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}" if error.problem_mark else "top level"
        remedy = (
            "Indent with spaces, write `key: value`, put text that holds a colon or a # in quotes, "
            "and start any title with #. The mistake may be on an earlier line."
        )
        raise ConfigError.at(path, where, f"not valid YAML ({error.problem})", remedy) from None
    except yaml.YAMLError:
        raise ConfigError.at(path, "file", "it is not text", "Save it as UTF-8.") from None
    except ValueError as error:
        cause = f"a value looks like a date or number but is none ({error})"
        raise ConfigError.at(path, "file", cause, "Put it in quotes.") from None


def _check_depth(path: Path, content: bytes) -> None:
    depth = 0
    for event in yaml.parse(content, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            cause = f"it nests more than {MAX_DEPTH} deep"
            raise ConfigError.at(path, "top level", cause, "Check that this is the right file.")


def _check_keys(path: Path, root: yaml.Node | None) -> None:
    """Refuse repeated keys, of which YAML would keep the last in silence, and runaway aliases."""
    pending = [root]
    for count, node in enumerate(pending):
        if count + len(pending) > 2 * MAX_VALUES:
            cause = f"it expands to more than {MAX_VALUES} values"
            raise ConfigError.at(path, "top level", cause, "Remove the nested aliases.")
        if isinstance(node, yaml.SequenceNode):
            pending.extend(node.value)
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if str(key.value) in seen:
                    cause = f"it is given again on line {key.start_mark.line + 1}"
                    raise ConfigError.at(path, key.value, cause, "Keep one of the two.")
                seen.add(str(key.value))
                pending.append(value)


def _explain(path: Path, schema: type[Schema], problem: ErrorDetails) -> ConfigError:
    location = [part for part in problem["loc"] if part != "[key]"]
    key = ".".join(map(str, location))
    fields = _owner(schema, location[:-1]).model_fields
    field = fields.get(str(location[-1]))
    meaning = f" {field.description}" if field and field.description else ""
    meaning = re.sub(r"\[([^]]*)\]\((\w+\.md)[^)]*\)", r"\1 (docs/\2)", meaning)
    if problem["type"] == "extra_forbidden":
        return ConfigError.at(path, key, "unknown key", suggest(str(location[-1]), fields))
    if problem["type"] == "missing":
        return ConfigError.at(path, key, "missing", f"Add it.{meaning}")
    if problem["input"] is None:
        return ConfigError.at(path, key, "it has no value", f"Give it one.{meaning}")
    found = f"{problem['input']!r:.60}"
    if problem["type"] in _SHAPES:
        return ConfigError.at(
            path, key, f"{found} {_SHAPES[problem['type']]}", _SHAPE_REMEDY + meaning
        )
    if problem["type"] == "string_pattern_mismatch":
        return ConfigError.at(path, key, f"{found} is not a valid name", _PATTERN_REMEDY)
    need = problem["msg"].removeprefix("Value error, ").split(" or instance of")[0]
    need = re.sub("^(Tuple|Dictionary)", "It", need).replace(" after validation", "")
    return ConfigError.at(path, key, f"{found} is not allowed", f"{need}.{meaning}")


def _owner(schema: type[Schema], location: list[int | str]) -> type[Schema]:
    """Follow an error's location to the schema of the mapping that holds its last key."""
    kind: Any = schema
    for part in location:
        if isinstance(kind, type) and issubclass(kind, Schema):
            schema, kind = kind, kind.model_fields[str(part)].annotation
        elif arguments := [item for item in get_args(kind) if item is not Ellipsis]:
            kind = arguments[-1]
        if get_origin(kind) is Annotated:
            kind = get_args(kind)[0]
        if type(None) in get_args(kind):
            kind = get_args(kind)[0]
    return kind if isinstance(kind, type) and issubclass(kind, Schema) else schema
