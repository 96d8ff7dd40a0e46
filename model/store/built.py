"""A built directory: what it holds, and reading it back."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from ..carrier.design import CarrierDesign
from ..core.design import Design
from ..errors import BadInput
from ..files.atomic import finish_replacing
from ..files.digest import digest
from ..spec import ResolvedSpec, load_resolved_spec
from ..tone.design import ToneDesign
from .migrations import FORMAT, migrated_design

MANIFEST, DESIGN, SPEC = "core.json", "design.json", "resolved.toml"


def _inside_the_directory(name: str) -> str:
    if Path(name).name != name or name in ("", ".."):
        raise ValueError("must be a plain file name")
    return name


FileName = Annotated[str, AfterValidator(_inside_the_directory)]
Datapath = Literal["sequencer", "buffered sequencer", "pipeline", "correlator", "convolver"]


class Timing(BaseModel):
    model_config = ConfigDict(frozen=True)

    cycles_per_result: PositiveInt
    cycles_per_sample: PositiveInt
    latency_cycles: PositiveInt


class Measured(BaseModel):
    snr_db: float
    trials: int
    rms_error_hz: float
    bound_hz: float
    flagged: float


class Used(BaseModel):
    lut: int
    ff: int
    bram: int
    dsp: int
    fmax_mhz: float | None = None
    exhausted: str | None = None


class Manifest(Timing):
    """The contents of `core.json`."""

    format: int
    name: str
    method: str
    summary: str
    sample_rate: float
    verilog: FileName
    input_width: PositiveInt
    samples_per_result: PositiveInt
    settling_results: Annotated[int, Field(ge=0)]
    datapath: Datapath
    rms_error_hz: float
    flagged_share: float
    bound_hz: float
    band_centre_error_hz: float
    resistor_ohms: float | None = None
    capacitor_farads: float | None = None
    error_against_snr: list[Measured] = []
    resources: dict[str, Used] = {}
    """For each device that the core has been synthesised for."""
    files: dict[FileName, str]
    """The SHA-256 of every other file that the build wrote."""

    def with_files(self, files: Mapping[str, str]) -> "Manifest":
        digests = {name: digest(text) for name, text in files.items()}
        return self.model_copy(update={"files": self.files | digests})

    def text(self) -> str:
        table = {"format": 0, "name": ""} | self.model_dump(exclude_none=True)
        return json.dumps(table, indent=2) + "\n"


@dataclass(frozen=True)
class BuiltCore:
    folder: Path
    manifest: Manifest
    spec: ResolvedSpec
    design: Design
    verilog: str
    """As it was found, edited or not."""

    def verilog_was_edited(self) -> bool:
        return digest(self.verilog) != self.manifest.files.get(self.manifest.verilog)


def read_manifest(folder: Path) -> Manifest:
    finish_replacing(folder)
    path = folder / MANIFEST
    if not path.is_file():
        found = f"it has no {MANIFEST}" if folder.is_dir() else "no such directory"
        raise BadInput(f"{folder} is not a built core: {found}")
    try:
        table = json.loads(_read(path))
        if isinstance(table, dict) and table.get("format", FORMAT) not in range(1, FORMAT + 1):
            raise BadInput(
                f"{path} has format {table['format']!r}, and this hertzforge reads formats "
                f"1 to {FORMAT}: upgrade hertzforge"
            )
        return Manifest.model_validate(table)
    except ValueError as error:
        raise _damaged(path, error) from None


def open_core(folder: Path) -> BuiltCore:
    manifest = read_manifest(folder)
    for name in (SPEC, DESIGN):
        if digest(_read(folder / name)) != manifest.files.get(name):
            raise BadInput(f"{folder / name} was changed after the build: build the core again")
    spec = load_resolved_spec(folder / SPEC)
    try:
        table = migrated_design(json.loads(_read(folder / DESIGN)), manifest.format)
        design = (CarrierDesign if spec.signal.is_complex else ToneDesign).model_validate(table)
    except ValueError as error:
        raise _damaged(folder / DESIGN, error) from None
    for key, value in (("name", spec.name), ("samples_per_result", design.samples_per_result)):
        if getattr(manifest, key) != value:
            raise BadInput(f"{folder / MANIFEST} is damaged: {key} should be {value!r}")
    return BuiltCore(folder, manifest, spec, design, _read(folder / manifest.verilog))


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def _damaged(path: Path, error: ValueError) -> BadInput:
    if isinstance(error, ValidationError):
        fault = error.errors()[0]
        return BadInput(f"{path} is damaged: {'.'.join(map(str, fault['loc']))} {fault['msg']}")
    return BadInput(f"{path} is damaged: {error}")
