"""A spec as a TOML file, and its faults as one message."""

import difflib
import json
import logging
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from pydantic import ValidationError

from ..errors import BadInput
from .asked import AskedCarrierSpec, AskedSpec, AskedToneSpec, Choices
from .names import legal_name
from .resolved import SPEC_OF_METHOD, ResolvedSpec
from .sections import CarrierSignal, Goal, Input, OutputKeys, Spec, ToneSignal
from .values import Section, as_toml

log = logging.getLogger(__name__)

MAX_BYTES = 1 << 20
SECTIONS: dict[str, tuple[type[Section], ...]] = {
    "signal": (ToneSignal, CarrierSignal),
    "input": (Input,),
    "output": (OutputKeys,),
    "goal": (Goal,),
    "core": (Choices,),
}
KNOWN_KEYS = [
    *Spec.model_fields,
    *dict.fromkeys(
        f"{title}.{key}"
        for title, types in SECTIONS.items()
        for one in types
        for key in one.model_fields
    ),
]


def asked_spec(spec: Spec | Mapping[str, Any] | str | PathLike[str]) -> AskedSpec:
    """What a command is given. A resolved spec asks for the same core again."""
    if isinstance(spec, AskedSpec):
        return spec
    if isinstance(spec, Mapping):
        return parse_spec(_as_in_toml(spec))
    return parse_spec(spec.table()) if isinstance(spec, Spec) else load_spec(spec)


def _as_in_toml(value: Any) -> Any:
    """Python's tuples and NumPy's numbers become lists and plain numbers. None is left out."""
    if isinstance(value, Mapping):
        return {str(key): _as_in_toml(one) for key, one in value.items() if one is not None}
    if isinstance(value, list | tuple):
        return [*map(_as_in_toml, value)]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def load_spec(path: str | PathLike[str]) -> AskedSpec:
    if not isinstance(path, str | PathLike):
        raise BadInput(f"load_spec() takes a file's path, not a {type(path).__name__}")
    return _warned(*_loaded(Path(path)))


def parse_spec(table: Mapping[str, Any]) -> AskedSpec:
    return _warned(*_parsed(table))


def load_resolved_spec(path: Path) -> ResolvedSpec:
    """A built directory's. Its idle keys were for `build` to warn of."""
    asked = _loaded(path)[0]
    pace = {"optimize": asked.core.optimize} if asked.signal.kind == "tone" else {}
    try:
        return SPEC_OF_METHOD[asked.core.method or ""].of(asked, **pace)
    except (KeyError, ValidationError):
        raise BadInput(f"{path} is damaged: [core] does not hold every choice") from None


def spec_to_toml(spec: Spec) -> str:
    return tomli_w.dumps(spec.table())


def _warned(spec: AskedSpec, idle: list[str]) -> AskedSpec:
    for remark in idle:
        log.warning("%s", remark)
    return spec


def _loaded(path: Path) -> tuple[AskedSpec, list[str]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path}: too large for a spec, which is at most {MAX_BYTES} bytes")
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8 text, as TOML must be; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: not valid TOML: {error}") from None
    if not table:
        raise BadInput(f"{path}: the spec is empty; it needs sample_rate and band under [signal]")
    try:
        return _parsed({"name": legal_name(path.stem), **table})
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def _parsed(table: Mapping[str, Any]) -> tuple[AskedSpec, list[str]]:
    """Keys of another kind or format are left out, with a remark on any that had been changed."""
    signal = table.get("signal")
    is_carrier = isinstance(signal, dict) and signal.get("kind") == "cfo"
    own, other = (CarrierSignal, ToneSignal) if is_carrier else (ToneSignal, CarrierSignal)
    foreign = {}
    if isinstance(signal, dict):
        foreign = {
            k: v for k, v in signal.items() if k in set(other.model_fields) - set(own.model_fields)
        }
        table = {**table, "signal": {k: v for k, v in signal.items() if k not in foreign}}
    try:
        spec = (AskedCarrierSpec if is_carrier else AskedToneSpec).model_validate(table)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise BadInput(_describe(first)) from None
    port = spec.input
    unused = {key: value for key, value in port if key in port.idle_keys()}
    idle = [
        *_remarks("signal", foreign, other, f"signal.kind = {spec.signal.kind!r}"),
        *_remarks("input", unused, Input, f"input.format = {port.format!r}"),
    ]
    return spec.changed(input=Input(**port.table())), idle


def _remarks(title: str, keys: Mapping[str, Any], section: type[Section], why: str) -> list[str]:
    return [
        f"{title}.{key} = {as_toml(value)} has no effect with {why}"
        for key, value in keys.items()
        if (tuple(value) if isinstance(value, list) else value) != section.model_fields[key].default
    ]


def _describe(fault: Mapping[str, Any]) -> str:
    key = ".".join(_printable(part) for part in fault["loc"] if isinstance(part, str))
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
    if fault["type"] == "extra_forbidden":
        return f"unknown key {key}{_suggestion(key)}"
    if fault["type"] == "missing":
        return "[signal] is missing" if key == "signal" else f"{key} is missing"
    if fault["type"] == "model_type":
        return f"{key} must be a section, written [{key}]"
    if key in ("", *SECTIONS):
        return reason
    verb = "holds" if isinstance(fault["loc"][-1], int) else "="
    return f"{key} {verb} {as_toml(fault['input'])}: {reason}"


def _printable(key: str) -> str:
    return key if key.isidentifier() else json.dumps(key[:80])


def _suggestion(key: str) -> str:
    last = key.rpartition(".")[2].lower()
    by_last = {known.rpartition(".")[2]: known for known in KNOWN_KEYS}
    close = difflib.get_close_matches(last, by_last, n=1)
    return f"; did you mean {by_last[close[0]]}?" if close else ""
