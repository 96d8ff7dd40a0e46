"""Holding what Python callers give a command to its signature."""

import functools
import inspect
import reprlib
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ..model.errors import BadInput

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def checks_arguments(command: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """An argument of the wrong type is then `BadInput`, with its name."""
    signature, config = inspect.signature(command), ConfigDict(arbitrary_types_allowed=True)

    @functools.wraps(command)
    def checked(*given: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            bound = signature.bind(*given, **named)
        except TypeError as error:
            raise BadInput(f"{command.__name__}(): {error}") from None
        for name, value in bound.arguments.items():
            wanted = signature.parameters[name].annotation
            try:
                bound.arguments[name] = TypeAdapter(wanted, config=config).validate_python(value)
            except ValidationError:
                shown, found = inspect.formatannotation(wanted), reprlib.repr(value)
                raise BadInput(
                    f"{command.__name__}(): {name} cannot be {found}; it takes {shown}"
                ) from None
        return command(*bound.args, **bound.kwargs)

    return checked
