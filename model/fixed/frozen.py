"""The base of everything that `design.json` holds."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def changed(self, **values: Any) -> Self:
        """Unlike pydantic's own copy, this refuses an unknown key or a value of the wrong type."""
        return self.model_validate(dict(self) | values)
