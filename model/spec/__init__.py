"""What the user asks for: the schema, and its TOML file."""

from .files import load_spec, parse_spec, spec_to_toml
from .schema import Core, Goal, Input, Signal, Spec

__all__ = ["Core", "Goal", "Input", "Signal", "Spec", "load_spec", "parse_spec", "spec_to_toml"]
