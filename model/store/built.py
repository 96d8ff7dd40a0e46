"""A built directory: what it holds, and reading it back."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from ..carrier.design import CarrierDesign
from ..carrier.spectral.design import SpectralDesign
from ..core.accuracy import BandPart
from ..core.challenge import Challenge
from ..core.design import Design
from ..core.interface import Interface, ResultField
from ..errors import BadInput
from ..files.atomic import finish_replacing
from ..files.digest import digest
from ..spec import ResolvedSpec, load_resolved_spec
from ..tone.design import ToneDesign
from ..tone.synchrophasor.conformance import Margin
from ..tone.synchrophasor.design import SynchrophasorDesign
from .migrations import FORMAT, migrated_design, migrated_manifest

MANIFEST, DESIGN, SPEC = "core.json", "design.json", "resolved.toml"


def _inside_the_directory(name: str) -> str:
    if Path(name).name != name or name in ("", ".."):
        raise ValueError("must be a plain file name")
    return name


FileName = Annotated[str, AfterValidator(_inside_the_directory)]
Datapath = Literal[
    "sequencer",
    "buffered sequencer",
    "streamed loop",
    "lanes",
    "pipeline",
    "mixer",
    "correlator",
    "convolver",
    "line search",
]


class Timing(BaseModel):
    model_config = ConfigDict(frozen=True)

    cycles_per_result: PositiveInt
    cycles_per_sample: PositiveInt
    latency_cycles: PositiveInt
    cycles_in_a_packet: PositiveInt | None = None
    """Between its samples, where the spec lets the core work through the pauses, and it can."""


class Measured(BaseModel):
    snr_db: float
    trials: int
    rms_error_hz: float
    bound_hz: float
    flagged: float
    unflagged_error_hz: float | None = None
    field_errors: dict[str, float] = {}


class Used(BaseModel):
    lut: int
    ff: int
    bram: int
    dsp: int
    spram: int = 0
    placed_cells: int | None = None
    fmax_mhz: float | None = None
    exhausted: str | None = None


class Estimate(BaseModel):
    cells: int
    bram: int = 0
    dsp: int = 0
    spram: int = 0


class Block(BaseModel):
    """Of the block diagram."""

    name: str
    detail: str = ""
    inputs: dict[str, int] = {}
    """For each block that feeds it, the bits of the widest word."""


class MemorySize(BaseModel):
    name: str
    words: int
    bits: int


class Listing(BaseModel):
    """What `core.json` has in every format."""

    format: int
    files: dict[FileName, str]
    """The SHA-256 of every other file that the build wrote."""


class Manifest(Timing, Listing):
    """The contents of `core.json`. An earlier format gains today's keys as it is read."""

    name: str
    method: str
    summary: str
    sample_rate: float
    verilog: FileName
    input_width: PositiveInt
    samples_per_result: PositiveInt
    window_samples: PositiveInt
    delay_samples: float
    fields: list[ResultField]
    settling_results: Annotated[int, Field(ge=0)]
    datapath: str
    rms_error_hz: float
    flagged_share: float
    bound_hz: float
    band_centre_error_hz: float
    resistor_ohms: float | None = None
    capacitor_farads: float | None = None
    error_against_snr: list[Measured] = []
    max_error_hz: float | None = None
    clear_snr_db: float | None = None
    error_against_frequency: list[BandPart] = []
    """At the worst SNR."""
    clear_error_against_frequency: list[BandPart] = []
    challenges: list[Challenge] = []
    conformance: list[Margin] = []
    warnings: list[str] = []
    blocks: list[Block] = []
    memories: list[MemorySize] = []
    estimates: dict[str, Estimate] = {}
    smallest_device: str | None = None
    resources: dict[str, Used] = {}
    """For each device that the core has been synthesised for."""

    def with_files(self, files: Mapping[str, str]) -> "Manifest":
        digests = {name: digest(text) for name, text in files.items()}
        return self.model_copy(update={"files": self.files | digests})

    def text(self) -> str:
        table = {"format": 0, "name": ""} | self.model_dump(exclude_none=True)
        table["files"] = table.pop("files")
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


def stated_interface(interface: Interface) -> dict[str, Any]:
    """As keys of `core.json`."""
    return {
        "sample_rate": interface.input.sample_rate,
        "input_width": interface.input.width,
        "samples_per_result": interface.hop,
        "window_samples": interface.window,
        "delay_samples": interface.delay,
        "fields": list(interface.fields),
        "settling_results": interface.settling_results,
    }


def read_listing(folder: Path) -> Listing:
    table = _manifest_table(folder)
    with _blaming(folder / MANIFEST):
        return Listing.model_validate(table)


def _manifest_table(folder: Path) -> Any:
    finish_replacing(folder)
    path = folder / MANIFEST
    if not path.is_file():
        found = f"it has no {MANIFEST}" if folder.is_dir() else "no such directory"
        raise BadInput(f"{folder} is not a built core: {found}")
    with _blaming(path):
        table = json.loads(_read(path))
    if isinstance(table, dict) and table.get("format", FORMAT) not in range(1, FORMAT + 1):
        raise BadInput(
            f"{path} has format {table['format']!r}, and this hertzforge reads formats 1 to "
            f"{FORMAT}: upgrade hertzforge"
        )
    return table


def open_core(folder: Path) -> BuiltCore:
    table = _manifest_table(folder)
    with _blaming(folder / MANIFEST):
        listing = Listing.model_validate(table)
    for name in (SPEC, DESIGN):
        if digest(_read(folder / name)) != listing.files.get(name):
            raise BadInput(f"{folder / name} was changed after the build: build the core again")
    spec = load_resolved_spec(folder / SPEC)
    with _blaming(folder / DESIGN):
        stored = migrated_design(json.loads(_read(folder / DESIGN)), listing.format, spec)
        design = _type_of(spec).model_validate(stored)
    derived = stated_interface(design.interface)
    with _blaming(folder / MANIFEST):
        manifest = Manifest.model_validate(migrated_manifest(table, derived))
    for key, value in (derived | {"name": spec.name}).items():
        if getattr(manifest, key) != value:
            raise BadInput(f"{folder / MANIFEST} is damaged: {key} should be {value!r}")
    return BuiltCore(folder, manifest, spec, design, _read(folder / manifest.verilog))


def _type_of(spec: ResolvedSpec) -> type[Design]:
    if spec.signal.kind == "cfo":
        return SpectralDesign if spec.core.method == "spectral" else CarrierDesign
    return SynchrophasorDesign if spec.goal.standard else ToneDesign


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise BadInput(f"{path} is damaged: {place} {fault['msg']}") from None
    except ValueError as error:
        raise BadInput(f"{path} is damaged: {error}") from None
