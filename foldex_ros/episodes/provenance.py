"""Puts a cell, its arms and its policy's manifest into a bag, and gets the cell back."""

from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

import yaml

from foldex_ros.config.arm import ArmConfig
from foldex_ros.config.cell import CellConfig
from foldex_ros.config.mounted import Arm, Cell
from foldex_ros.config.reading import Schema
from foldex_ros.config.setup import Setup
from foldex_ros.config.tailoring import TOOL
from foldex_ros.config.urdf import Urdf
from foldex_ros.episodes.layout import FORMAT_VERSION
from foldex_ros.messages import Provenance
from foldex_ros.resources import share_dir


def provenance(setup: Setup) -> Provenance:
    """The files are as they were used: calibrated, with every default, and the URDFs tailored."""
    files = {"cell.yaml": _text(setup.cell.config)}
    for arm in setup.cell.arms:
        files[f"arms/{arm.name}.yaml"] = _text(arm.config)
        files[f"arms/{arm.name}.urdf"] = ElementTree.tostring(arm.urdf.root, "unicode")
    if setup.cell.catalogue:
        files["catalogue.yaml"] = _text(setup.cell.catalogue)
    if setup.cell.task:
        files["task.yaml"] = _text(setup.cell.task.config)
    if setup.policy:
        files["policy.yaml"] = _text(setup.policy.manifest)
    return Provenance(FORMAT_VERSION, "", software_version(), tuple(files), tuple(files.values()))


def recorded_cell(origin: Provenance, bag: Path) -> Cell:
    """It reads no other file. Raises LookupError, ValueError or SyntaxError."""
    files, arms = dict(zip(origin.file_names, origin.file_texts, strict=True)), list[Arm]()
    config = CellConfig.model_validate(yaml.load(files["cell.yaml"], yaml.CSafeLoader))
    for name, mount in config.arms.items():
        arm = ArmConfig.model_validate(yaml.load(files[f"arms/{name}.yaml"], yaml.CSafeLoader))
        urdf = Urdf(bag, ElementTree.fromstring(files[f"arms/{name}.urdf"]))
        chain, first = urdf.chain(arm.base_link, TOOL, bag), arms[-1].columns.stop if arms else 0
        arms.append(Arm(name, mount, arm, urdf, chain, slice(first, first + len(chain) + 1)))
    return Cell(bag, config, tuple(arms))


def _text(config: Schema) -> str:
    data = config.model_dump(mode="json")
    return yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None)


def software_version() -> str:
    package = share_dir() / "package.xml"  # colcon installs this, and no Python metadata.
    if package.exists():
        return ElementTree.parse(package).findtext("version", "")
    return metadata.version("foldex_ros")
