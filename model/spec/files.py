"""A spec as a TOML file, and its faults as one message."""

import difflib
import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from ..errors import BadInput
from .names import legal_name
from .schema import Core, Goal, Input, Section, Signal, Spec

MAX_BYTES = 1 << 20
SECTIONS: dict[str, type[Section]] = {"signal": Signal, "input": Input, "goal": Goal, "core": Core}
KNOWN_KEYS = [
    *Spec.model_fields,
    *(f"{title}.{key}" for title, section in SECTIONS.items() for key in section.model_fields),
]


def load_spec(path: Path) -> Spec:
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
        return parse_spec({"name": legal_name(path.stem), **table})
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def parse_spec(table: Mapping[str, Any]) -> Spec:
    try:
        return Spec.model_validate(table)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise BadInput(_describe(first)) from None


def spec_to_toml(spec: Spec) -> str:
    return tomli_w.dumps(spec.model_dump(exclude_none=True))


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
    value = fault["input"]
    shown = json.dumps(value, default=str, ensure_ascii=False)
    verb = "holds" if isinstance(fault["loc"][-1], int) else "="
    return f"{key} {verb} {shown[:80]}: {reason}"


def _printable(key: str) -> str:
    return key if key.isidentifier() else json.dumps(key[:80])


def _suggestion(key: str) -> str:
    last = key.rpartition(".")[2].lower()
    by_last = {known.rpartition(".")[2]: known for known in KNOWN_KEYS}
    close = difflib.get_close_matches(last, by_last, n=1)
    return f"; did you mean {by_last[close[0]]}?" if close else ""
